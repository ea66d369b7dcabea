#include "unit.h"

#include "analysis/excerpt.h"
#include "report/value.h"

static void assert_line(const char *text, const char *file, int line, const char *expected) {
    json_t *rows = fl_excerpt_from_text("a.comp", text, file, line);
    assert_string_equal(fl_get_text(json_array_get(rows, json_array_size(rows) - 1), "text"),
                        expected);
    json_decref(rows);
}

TEST(every_line_ending_counts_alike) {
    assert_line("one\ntwo\nthree", "a.comp", 3, "three");
    assert_line("\xef\xbb\xbfone\r\ntwo\r\n", "a.comp", 1, "one");
    assert_line("one\r\n\r\nthree\r\n", "a.comp", 3, "three");
    assert_line("one\n", "a.comp", 2, "");
}

TEST(line_directives_renumber_and_rename) {
    const char *text = "// prologue\n#line 1\nfirst\n  #  line 40 \"b.glsl\"\nforty\n#line 7 "
                       "\"a.comp\"\nseventh\n";
    assert_line(text, "a.comp", 1, "first");
    assert_line(text, "b.glsl", 40, "forty");
    assert_line(text, "a.comp", 7, "seventh");
    assert_line(text, "a.comp", 40, "");
}

TEST(a_number_that_two_lines_have_gives_no_excerpt) {
    assert_line("one\n#line 1\nagain\n", "a.comp", 1, "");
}

TEST(a_comment_in_python_renumbers_nothing) {
    const char *text =
        "import torch\n# line 1 of the paper's algorithm\nfirst()\nsecond()\nthird()\n";
    json_t *rows = fl_excerpt_from_text("train.py", text, "train.py", 3);
    assert_string_equal(fl_get_text(json_array_get(rows, 1), "text"), "first()");
    json_decref(rows);
}

TEST(bytes_that_are_not_utf8_are_replaced) {
    assert_line("x = 1; // caf\xe9 \xc3\xa9\n", "a.comp", 1, "x = 1; // caf\xef\xbf\xbd \xc3\xa9");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_line_ending_counts_alike),
        cmocka_unit_test(line_directives_renumber_and_rename),
        cmocka_unit_test(a_number_that_two_lines_have_gives_no_excerpt),
        cmocka_unit_test(a_comment_in_python_renumbers_nothing),
        cmocka_unit_test(bytes_that_are_not_utf8_are_replaced),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
