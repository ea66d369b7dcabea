#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

void fl_error_set(fl_error *err, const char *format, ...) {
    va_list args;
    va_start(args, format);
    vsnprintf(err->text, sizeof err->text, format, args);
    va_end(args);
}
