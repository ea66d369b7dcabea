/* error_class.h: whether a failed call is a bug, from a table that each API fills in. */
#ifndef FL_PROBE_ERROR_CLASS_H
#define FL_PROBE_ERROR_CLASS_H

#include "probe/common/stack.h"

enum { FL_ANY_CODE = INT32_MIN };

typedef struct {
    int32_t code;
    fl_error_class error_class;
    const char *call;   /* an extended glob; NULL for any */
    const char *caller; /* the same, for the file name of the library that made the call */
} fl_error_rule;

/* The first rule that matches decides. If none does, the failure is a bug. */
fl_error_class fl_classify_error(const fl_error_rule *rules, size_t count, int32_t code,
                                 const char *call, const fl_stack *stack);

#endif
