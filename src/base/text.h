/* text.h: what <string.h> lacks. */
#ifndef FL_BASE_TEXT_H
#define FL_BASE_TEXT_H

#include <stdbool.h>
#include <string.h>

static inline bool fl_has_prefix(const char *text, const char *start) {
    return !strncmp(text, start, strlen(start));
}

static inline bool fl_has_suffix(const char *text, const char *end) {
    size_t size = strlen(text);
    return size >= strlen(end) && !strcmp(text + size - strlen(end), end);
}

/* The length of the longest start that has at most that many bytes, and ends between characters. */
static inline size_t fl_fitting_length(const char *text, size_t most) {
    size_t length = strnlen(text, most);
    while (length && (text[length] & 0xc0) == 0x80)
        length--;
    return length;
}

/* Changes a path from Windows in place, and returns it. */
static inline char *fl_forward_slashes(char *path) {
    for (char *at = path; (at = strchr(at, '\\'));)
        *at = '/';
    return path;
}

#endif
