/* compile.h: rewrites a kernel, and has the driver compile and load that. The kernel's lock must be
 * held, and its context be current. */
#ifndef FL_CHECK_COMPILE_H
#define FL_CHECK_COMPILE_H

#include "probe/cuda/check/kernels.h"

/* For its `needs` and `tuning`. On failure it has no `function`. */
void fl_build_variant(fl_variant *variant, fl_error *why);
bool fl_compiler_takes_hints(void);

#endif
