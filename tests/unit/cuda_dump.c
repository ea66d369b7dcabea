/* Dumps come from a driver that we do not control, and may be cut short. */
#include "unit.h"

#include <stdio.h>
#include <stdlib.h>

#include "analysis/cuda_place.h"
#include "base/arena.h"
#include "report/value.h"

static fl_bytes load(const char *kernel) {
    static char data[1 << 18];
    char path[64];
    snprintf(path, sizeof path, "cuda/dumps/%s.nvcudmp", kernel);
    FILE *in = fopen(path, "rb");
    if (!in)
        abort();
    size_t size = fread(data, 1, sizeof data, in);
    fclose(in);
    return (fl_bytes){data, size};
}

/* From a copy of just that size, so that a sanitizer sees any read past it. */
static bool shows_fault(const char *data, size_t size) {
    char *copy = malloc(size + !size);
    memcpy(copy, data, size);
    json_t *place = fl_cuda_place_fault((fl_bytes){copy, size});
    json_decref(fl_cuda_place_running((fl_bytes){copy, size}));
    json_decref(place);
    free(copy);
    return place;
}

TEST(a_running_kernel_is_no_fault) {
    fl_bytes dump = load("spin");
    assert_false(shows_fault(dump.data, dump.size));
    json_t *running = fl_cuda_place_running(dump);
    assert_int_equal(json_object_size(running), 1);
    assert_int_equal(fl_get_int(json_object_get(running, "spin"), "all_threads"), 64);
    json_decref(running);
}

/* One thread spins; the rest of its warp, and three other warps, wait at the barrier after it. */
TEST(the_line_of_a_hang_is_not_the_barrier) {
    json_t *running = fl_cuda_place_running(load("barrier"));
    const json_t *place = json_object_get(running, "_Z4spinPVil");
    const json_t *others = json_object_get(place, "elsewhere");
    long long line = fl_get_int(json_array_get(json_object_get(place, "frames"), 0), "line");
    assert_int_equal(fl_get_int(place, "threads"), 1);
    assert_int_equal(fl_get_int(place, "all_threads"), 128);
    assert_true(line > 0 && line < fl_get_int(json_array_get(others, 0), "line"));
    json_decref(running);
}

TEST(a_cut_dump_gives_the_right_place_or_none) {
    fl_bytes dump = load("load");
    fl_cuda_culprit whole;
    fl_cuda_culprit cut;
    assert_true(fl_cuda_dump_fault(dump, &whole));
    for (size_t size = 0; size < dump.size; size += 97) {
        assert_int_equal(fl_cuda_dump_fault((fl_bytes){dump.data, size}, &cut),
                         shows_fault(dump.data, size));
        assert_true(!cut.pc || cut.pc == whole.pc);
    }
}

TEST(damage_never_crashes) {
    static const char *const kernels[] = {"load", "store", "check", "recurse", "spin"};
    uint64_t seed = 1;
    int survived = 0;
    for (int round = 0; round < 2000; round++) {
        fl_bytes dump = load(kernels[round % FL_COUNT(kernels)]);
        for (uint32_t hits = 1 + random_below(&seed, 200); hits; hits--)
            ((char *)dump.data)[random_below(&seed, (uint32_t)dump.size)] =
                (char)(random_below(&seed, 2) ? 0xff : random_below(&seed, 256));
        survived += shows_fault(dump.data, dump.size);
    }
    assert_in_range(survived, 500, 1990);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_running_kernel_is_no_fault),
        cmocka_unit_test(the_line_of_a_hang_is_not_the_barrier),
        cmocka_unit_test(a_cut_dump_gives_the_right_place_or_none),
        cmocka_unit_test(damage_never_crashes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
