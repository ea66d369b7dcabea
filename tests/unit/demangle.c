#include "analysis/kernel_source.h"
#include "analysis/symbols.h"
#include "base/arena.h"
#include "unit.h"

static void assert_name(json_t *name, const char *expected) {
    assert_string_equal(json_string_value(name), expected);
    json_decref(name);
}

TEST(names_of_cpp_and_rust) {
    static const char *const pairs[][2] = {
        {"f", "f"},
        {"_Z5scalePfi", "scale(float*, int)"},
        {"_Z4fillIfEvPT_", "void fill<float>(float*)"},
        {"_ZN4core3ptr23drop_in_place$LT$u8$GT$17h0123456789abcdefE",
         "core::ptr::drop_in_place<u8>"},
        {"_RNvCs15kBYyAo9fc_7mycrate7example", "mycrate::example"},
        {"_Znot mangled", "_Znot mangled"},
    };
    for (size_t i = 0; i < FL_COUNT(pairs); i++)
        assert_name(fl_demangle(pairs[i][0]), pairs[i][1]);
}

TEST(kernel_names) {
    static const char *const pairs[][2] = {
        {"f", "f"},
        {"_Z5scalePfi", "scale"},
        {"_Z3addIfEvPT_", "add<float>"},
        {"_Z4jumpPFvvE", "jump"},
        {"_ZN12_GLOBAL__N_14fillEv", "(anonymous namespace)::fill"},
        {"_ZN20_INTERNAL_1_4_a_cu_25innerEv", "inner"},
        {"odd)", "odd)"},
    };
    for (size_t i = 0; i < FL_COUNT(pairs); i++)
        assert_name(fl_kernel_name(pairs[i][0]), pairs[i][1]);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(names_of_cpp_and_rust),
                                       cmocka_unit_test(kernel_names)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
