#include "logs/prefix.h"

#include "logs/pattern.h"
#include "logs/vocabulary.h"

enum { LONGEST_TAG = 48, MOST_PREFIXES = 12 };

/* Each of these takes a line that is not empty, and gives the end of its prefix or NULL. */

/* A date or a time, such as 2026-03-18T09:41:02.655Z or 1773826862.655, and any number after one.
 */
static const char *skip_stamp(fl_slice s, uint32_t *rank, bool dated) {
    const char *at = s.at;
    unsigned signs = 0;
    for (; at < s.end; at++) {
        if ((unsigned char)(*at - '+') > ':' - '+' && *at != 'T' && *at != 'Z')
            break;
        signs += !fl_is_digit(*at);
    }
    if (at < s.end && *at != ' ')
        return NULL;
    if (signs == 1 && (at[-1] == ':') && at - s.at < 7) /* srun --label */
        *rank = (uint32_t)fl_number((fl_slice){s.at, at}, 10) + 1;
    else if (!dated && (signs < 2 ? !signs || at - s.at < 12 : at - s.at < 5))
        return NULL;
    return at;
}

/* A tag that names an API, a failure or a file is part of the message. */
static bool is_plain_tag(fl_slice tag) {
    for (const char *at = tag.at; at < tag.end; at++)
        if (!fl_is_word(*at) && *at != '-' && *at != ' ')
            return false;
    return !fl_starts_with(tag, "cu") && !fl_starts_with(tag, "vk") && !fl_starts_with(tag, "V") &&
           !fl_starts_with(tag, "CU") && !fl_starts_with(tag, "METAL") &&
           !fl_starts_with(tag, "SYNC-") && !fl_starts_with(tag, "UNASSIGNED-") &&
           !(fl_word_meaning(fl_word_at(tag.at)) &
             (FL_WORD_FAILURE | FL_WORD_CUDA | FL_WORD_VULKAN));
}

/* Sun Mar  1 10:15:02 2026, but not E main.cc:30 */
static bool is_date(fl_slice tag) {
    return fl_is_digit(tag.end[-1]) && !memchr(tag.at, '.', fl_length(tag));
}

/* [rank3], [default3], and mpirun's [1,3]<stderr> */
static const char *skip_rank(fl_slice tag, const char *end, uint32_t *rank) {
    fl_slice digits = {tag.end, tag.end};
    while (digits.at > tag.at && fl_is_digit(digits.at[-1]))
        digits.at--;
    bool is_stream = *end == '<' && fl_starts_with((fl_slice){end, end + 4}, "<std");
    if (!fl_length(digits) || !(is_stream || fl_starts_with(tag, "rank") ||
                                fl_starts_with(tag, "Rank") || fl_starts_with(tag, "default")))
        return NULL;
    *rank = (uint32_t)fl_number(digits, 10) + 1;
    return is_stream ? end + strlen("<stderr>") : end;
}

static const char *skip_tag(fl_slice s, uint32_t *rank) {
    const char *close = memchr(s.at, ']', fl_length(s) < LONGEST_TAG ? fl_length(s) : LONGEST_TAG);
    if (!close)
        return NULL;
    fl_slice tag = fl_trim((fl_slice){s.at + 1, close});
    const char *end = skip_rank(tag, close + 1, rank);
    if (!end && !fl_is_digit(*tag.at) && !is_date(tag) && !is_plain_tag(tag))
        return NULL;
    end = end ? end : close + 1;
    return end + (end < s.end && *end == ':');
}

/* What may follow a date: a process, a host, or the columns of `log stream` and logcat. */
static const char *skip_source(fl_slice s) {
    const char *end = memchr(s.at, ' ', fl_length(s));
    fl_slice first = {s.at, end ? end : s.end};
    if (fl_length(first) <= 2 && fl_is_upper(*s.at) && fl_is_one_of(*s.at, "VDIWEF"))
        return first.end;
    if (fl_starts_with(s, "stderr ") || fl_starts_with(s, "stdout "))
        return first.end;
    if (fl_starts_with(first, "0x"))
        return fl_match(s.at, "0x%x_ %w_ 0x%x_ %d_ %d_ %s_: {(%s_)|}", NULL);
    for (int word = 0; word < 2 && first.at < s.end; word++) {
        if (fl_equal(first, fl_slice_of("kernel:")) ||
            ((first.end[-1] == ']' || fl_ends_with(first, "]:")) && *first.at != '[' &&
             fl_match(first.at, "%s_[%d_{:%x_|}]", NULL)))
            return first.end;
        first.at = fl_trim((fl_slice){first.end, s.end}).at;
        end = memchr(first.at, ' ', (size_t)(s.end - first.at));
        first.end = end ? end : s.end;
    }
    return NULL;
}

/* Docker Compose: "trainer-1  | " */
static const char *skip_service(fl_slice s) {
    const char *bar = memchr(s.at, '|', fl_length(s) < LONGEST_TAG ? fl_length(s) : LONGEST_TAG);
    const char *at = s.at;
    while (bar && (fl_is_word(*at) || *at == '-'))
        at++;
    return at > s.at && *at == ' ' && !fl_length(fl_trim((fl_slice){at, bar})) ? bar + 1 : NULL;
}

/* vLLM: "INFO 03-18 09:41:02 [core.py:61]". Most lines that start with a level go on in words. */
static const char *skip_level_and_date(fl_slice s) {
    const char *after = fl_word_at(s.at).end;
    if (*after == ' ' && fl_is_letter(after[1]))
        return NULL;
    return fl_match(s.at, "{DEBUG|INFO|WARNING|ERROR} %d_-%d_ %d_:%d_:%d_{ [%s_]| %s_]|}", NULL);
}

static const char *skip_one(fl_slice s, uint32_t *rank, bool *dated) {
    const char *end = NULL;
    if (*s.at == '>')
        return s.at + 1 < s.end && s.at[1] != ' ' ? NULL : s.at + 1;
    if (*s.at == '[')
        return skip_tag(s, rank);
    if (*s.at == '(')
        return fl_match(s.at, "(%w_ pid=%d_{, ip=%s_|})", NULL);
    if (*s.at == '<') /* dmesg --raw */
        return fl_match(s.at, "<%d_>", NULL);
    if (*s.at == '-' && *dated) /* Python's logging */
        return fl_match(s.at, "- {%s_ - |}{DEBUG|INFO|WARNING|ERROR|CRITICAL} -", NULL);
    if (fl_is_upper(*s.at) && s.at[1] == '/') /* logcat -v brief */
        return fl_match(s.at, "%w_/%s_ ( %d_):", NULL);
    if (*s.at == '=')
        return fl_starts_with(s, "========= ") ? s.at + 9 : NULL;
    if (fl_length(s) > 20 && s.at[2] == '-' && s.at[5] == ' ' && /* logcat */
        (end = fl_match(s.at, "%d_-%d_ %d_:%d_:%d_.%d_ {%d_ %d_ %w_ |%w_/}%l_:", NULL)))
        return end;
    if (fl_is_one_of(*s.at, "DIWE") && fl_is_upper(s.at[1]) && (end = skip_level_and_date(s)))
        return end;
    if (fl_is_digit(*s.at))
        end = skip_stamp(s, rank, *dated);
    else if (fl_length(s) > 15 && s.at[3] == ' ' && s.at[9] == ':' && s.at[12] == ':')
        end = fl_match(s.at, "%w_ %d_ %d_:%d_:%d_{.%d_|}", NULL);
    if (end)
        *dated = true;
    else if (*dated && (end = skip_source(s)))
        *dated = end - s.at <= 2 || fl_starts_with(s, "std");
    return end ? end : skip_service(s);
}

const char *fl_skip_prefix(fl_slice line, uint32_t *rank) {
    bool dated = false;
    for (int count = 0;; count++) {
        while (line.at < line.end && *line.at == ' ')
            line.at++;
        const char *end =
            line.at < line.end && count < MOST_PREFIXES ? skip_one(line, rank, &dated) : NULL;
        if (!end || end > line.end)
            return line.at;
        line.at = end;
    }
}
