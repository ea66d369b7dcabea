/* What must hold for any log: how it is cut, prefixed, wrapped or padded changes nothing, and a
 * message that is cut short never gives a wrong place. */
#include <stdio.h>
#include <stdlib.h>

#include "base/arena.h"
#include "logs/log.h"
#include "report/value.h"
#include "unit.h"

typedef struct {
    const char *text;
    int first_line; /* of the message, from 0 */
    const char *kind, *file;
    int line;
} sample;

static const sample samples[] = {
    {"Invalid device store at offset 8256, executing kernel function: \"fill_rows\"\n"
     "buffer: row table, length:8192, resident:Read Write\n"
     "pipeline: \"fill\", UID: \"6C1F0A93D27E44B8A05D3E71C9F2B684\" encoder: \"Rows\", dispatch: "
     "3\n"
     "\t* frame #0: fill_rows() - /srv/shaders/Rows.metal:412:19\n",
     0, "oob-global", "/srv/shaders/Rows.metal", 412},
    {"Traceback (most recent call last):\n"
     "  File \"/srv/train.py\", line 120, in <module>\n"
     "    step()\n"
     "  File \"/srv/net.py\", line 57, in step\n"
     "    total += loss.item()\n"
     "RuntimeError: CUDA error: too many resources requested for launch\n",
     5, "api-error", "/srv/net.py", 57},
    {"========= Invalid __shared__ write of size 4 bytes\n"
     "=========     at tile(float *)+0x1b0 in /srv/tile.cu:270\n"
     "=========     by thread (231,0,0) in block (3,0,0)\n"
     "=========     Address 0x61e80 is misaligned\n",
     0, "misaligned", "/srv/tile.cu", 270},
    {"vkAllocateMemory failed: VK_ERROR_OUT_OF_DEVICE_MEMORY at src/pool.cpp:33\n", 0,
     "out-of-memory", "src/pool.cpp", 33},
};

static const json_t *place_of(const json_t *finding) {
    const json_t *shader = json_object_get(finding, "shader");
    return shader ? shader : json_array_get(json_object_get(finding, "host_stack"), 0);
}

static void assert_is(const json_t *finding, const sample *s) {
    assert_non_null(finding);
    assert_string_equal(fl_get_text(finding, "kind"), s->kind);
    assert_string_equal(fl_get_text(place_of(finding), "file"), s->file);
    assert_int_equal(fl_get_int(place_of(finding), "line"), s->line);
}

static json_t *report_in_pieces(const char *text, size_t size, uint64_t *seed, uint32_t longest) {
    fl_log *log = fl_log_new();
    for (size_t at = 0, piece; at < size; at += piece) {
        piece = 1 + random_below(seed, longest);
        piece = FL_MIN(piece, size - at);
        fl_log_feed(log, text + at, piece);
    }
    json_t *report = fl_log_report(log);
    fl_log_free(log);
    return report;
}

static int put_lines(FILE *out, const char *text, const char *prefix, const char *ending) {
    int count = 0;
    for (size_t length; *text; text += length + 1, count++) {
        length = strcspn(text, "\n");
        fprintf(out, "%s%.*s%s", prefix, (int)length, text, ending);
    }
    return count;
}

/* Several megabytes, so that messages fall across every kind of border. */
TEST(each_message_of_a_long_log_counts_once) {
    static const char *const prefixes[] = {"", "[rank2]: ", "2026-03-01T10:15:02.1Z ",
                                           "\033[31m> "};
    static const char *const endings[] = {"\n", "\r\n", "\n", "\r\n", "\r"};
    for (uint64_t round = 1; round <= FL_COUNT(endings); round++) {
        const char *ending = endings[round - 1];
        uint64_t seed = round << 32;
        char *text;
        size_t size;
        FILE *out = open_memstream(&text, &size);
        long long counts[FL_COUNT(samples)] = {0};
        long long first_lines[FL_COUNT(samples)] = {0};
        for (int n = 0, lines = 0; n < 12000; n++) {
            uint32_t which =
                n < (int)FL_COUNT(samples) ? (uint32_t)n : random_below(&seed, FL_COUNT(samples));
            for (uint32_t left = random_below(&seed, 2 * (uint32_t)round - 1); left;
                 left--, lines++)
                fprintf(out, "step %0*u%s", random_below(&seed, 500) ? 9 : 40000, left,
                        ending + (ending[1] != 0));
            if (!counts[which]++)
                first_lines[which] = lines + samples[which].first_line + 1;
            lines += put_lines(out, samples[which].text,
                               prefixes[random_below(&seed, FL_COUNT(prefixes))], ending);
        }
        fclose(out);
        json_t *report = report_in_pieces(text, size, &seed, 300000);
        json_t *again = report_in_pieces(text, size, &seed, 40);
        const json_t *findings = json_object_get(report, "findings");
        assert_true(json_equal(report, again));
        assert_int_equal(json_array_size(findings), FL_COUNT(samples));
        for (size_t i = 0; i < FL_COUNT(samples); i++) {
            assert_is(json_array_get(findings, i), &samples[i]);
            assert_int_equal(fl_get_int(json_array_get(findings, i), "count"), counts[i]);
            assert_int_equal(fl_get_int(json_array_get(findings, i), "log_line"), first_lines[i]);
        }
        json_decref(report);
        json_decref(again);
        free(text);
    }
}

TEST(a_wrapped_message_gives_the_same) {
    const sample *s = &samples[0];
    for (int width = 30; width < 100; width++) {
        char text[1024];
        char *to = text;
        int column = 0;
        for (const char *at = s->text; *at; column = *at++ == '\n' ? 0 : column + 1) {
            if (column == width && *at != '\n') {
                *to++ = '\n';
                column = 0;
            }
            *to++ = *at;
        }
        *to = '\0';
        json_t *finding = fl_log_message(text);
        assert_is(finding, s);
        assert_string_equal(fl_get_text(place_of(finding), "function"), "fill_rows");
        json_decref(finding);
    }
}

/* The search takes many bytes at a time, and sieves places by their first few. */
TEST(a_message_is_found_at_any_offset_and_with_any_break) {
    static const char words[] = "Out of GPU memory trying to allocate";
    for (int offset = 0; offset < 140; offset++) {
        char text[256];
        int cut = offset % (int)sizeof words;
        snprintf(text, sizeof text, "x%*s %.*s%s%s", offset, "", cut, words,
                 offset % 2 ? "\n" : "  \n", words + cut);
        json_t *finding = fl_log_message(text);
        assert_string_equal(fl_get_text(finding, "kind"), "out-of-memory");
        json_decref(finding);
    }
}

/* Also when another message follows, whose place it must not take. */
TEST(a_cut_message_gives_its_own_place_or_none) {
    const sample *s = &samples[0];
    for (int length = (int)strlen("Invalid device store"); s->text[length]; length++) {
        char text[1024];
        snprintf(text, sizeof text,
                 "%.*s\nNull texture access executing kernel function: \"b\"\n"
                 "\t* frame #0: b() - /srv/Other.metal:7:7\n",
                 length, s->text);
        json_t *finding = fl_log_message(text);
        const json_t *place = place_of(finding);
        assert_string_equal(fl_get_text(finding, "kind"), s->kind);
        assert_true(!*fl_get_text(place, "function") ||
                    !strcmp(fl_get_text(place, "function"), "fill_rows"));
        assert_true(!*fl_get_text(place, "file") || !strcmp(fl_get_text(place, "file"), s->file));
        assert_true(!fl_get_int(place, "line") || fl_get_int(place, "line") == s->line);
        json_decref(finding);
    }
}

TEST(a_live_log_goes_on_after_a_report) {
    fl_log *log = fl_log_new();
    for (size_t i = 0; i < 2 * FL_COUNT(samples); i++) {
        const sample *s = &samples[i / 2];
        fl_log_feed(log, s->text, strlen(s->text));
        json_t *report = fl_log_report(log);
        const json_t *findings = json_object_get(report, "findings");
        assert_int_equal(json_array_size(findings), i / 2 + 1);
        assert_is(json_array_get(findings, i / 2), s);
        assert_int_equal(fl_get_int(json_array_get(findings, i / 2), "count"), i % 2 + 1);
        json_decref(report);
    }
    fl_log_free(log);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_message_of_a_long_log_counts_once),
        cmocka_unit_test(a_wrapped_message_gives_the_same),
        cmocka_unit_test(a_message_is_found_at_any_offset_and_with_any_break),
        cmocka_unit_test(a_cut_message_gives_its_own_place_or_none),
        cmocka_unit_test(a_live_log_goes_on_after_a_report),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
