/* error.h: why something failed, in words for the user. */
#ifndef FL_BASE_ERROR_H
#define FL_BASE_ERROR_H

#include <stdbool.h>

typedef struct {
    char text[1024];
} fl_error;

__attribute__((format(printf, 2, 3))) void fl_error_set(fl_error *err, const char *format, ...);

/* Sets the text, and is false. */
#define fl_fail(err, ...) (fl_error_set(err, __VA_ARGS__), fl_false())
static inline bool fl_false(void) {
    return false;
}

#endif
