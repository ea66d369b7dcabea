/* slice.h: a stretch of a log's text, and the kinds of byte in it. The locale has no say. */
#ifndef FL_LOGS_SLICE_H
#define FL_LOGS_SLICE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* `at` is NULL for none. */
typedef struct {
    const char *at, *end;
} fl_slice;

static inline size_t fl_length(fl_slice s) {
    return (size_t)(s.end - s.at);
}

static inline fl_slice fl_slice_of(const char *text) {
    return (fl_slice){text, text + strlen(text)};
}

static inline bool fl_is_digit(char c) {
    return (unsigned char)(c - '0') < 10;
}

static inline bool fl_is_upper(char c) {
    return (unsigned char)(c - 'A') < 26;
}

static inline bool fl_is_letter(char c) {
    return (unsigned char)((c | 0x20) - 'a') < 26;
}

extern const bool fl_word_bytes[256];

static inline bool fl_is_word(char c) {
    return fl_word_bytes[(unsigned char)c];
}

/* Tabs have become spaces by the time that anything asks. */
static inline bool fl_is_blank(char c) {
    return c == ' ' || c == '\n';
}

__attribute__((always_inline)) static inline bool fl_is_one_of(char c, const char *set) {
    /* Of a literal set, the compiler makes a few comparisons or a test of one bit. */
#pragma GCC unroll 16
    for (size_t i = 0; i < strlen(set); i++)
        if (c == set[i])
            return true;
    return false;
}

static inline char fl_lower(char c) {
    return (char)(fl_is_upper(c) ? c | 0x20 : c);
}

static inline fl_slice fl_trim(fl_slice s) {
    while (s.at < s.end && fl_is_blank(*s.at))
        s.at++;
    while (s.at < s.end && fl_is_blank(s.end[-1]))
        s.end--;
    return s;
}

static inline bool fl_starts_with(fl_slice s, const char *text) {
    return fl_length(s) >= strlen(text) && !memcmp(s.at, text, strlen(text));
}

static inline bool fl_ends_with(fl_slice s, const char *text) {
    return fl_length(s) >= strlen(text) && !memcmp(s.end - strlen(text), text, strlen(text));
}

static inline bool fl_equal(fl_slice a, fl_slice b) {
    return fl_length(a) == fl_length(b) && (!a.at || !memcmp(a.at, b.at, fl_length(a)));
}

/* The word that starts at `at`, and the one that ends at `end`. Either may be empty. */
static inline fl_slice fl_word_at(const char *at) {
    const char *end = at;
    while (fl_is_word(*end))
        end++;
    return (fl_slice){at, end};
}

static inline fl_slice fl_word_before(const char *end) {
    const char *at = end;
    while (fl_is_word(at[-1]))
        at--;
    return (fl_slice){at, end};
}

/* What is not a digit is passed over, and too many digits wrap. */
static inline int64_t fl_number(fl_slice s, int base) {
    uint64_t value = 0;
    for (const char *at = s.at; at < s.end; at++) {
        int digit = fl_is_digit(*at) ? *at - '0' : (unsigned char)(fl_lower(*at) - 'a') + 10;
        value = digit < base ? value * (unsigned)base + (unsigned)digit : value;
    }
    return (int64_t)(fl_length(s) && *s.at == '-' ? -value : value);
}

#endif
