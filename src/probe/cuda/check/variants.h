/* variants.h: chooses the checked copy of a kernel that a launch gets, and has more built. The
 * kernel's lock must be held. */
#ifndef FL_CHECK_VARIANTS_H
#define FL_CHECK_VARIANTS_H

#include "probe/cuda/check/kernels.h"
#include "probe/cuda/launch.h"

/* One with at least these checks, that fits the launch. NULL if there is none, which is recorded.
 */
fl_variant *fl_variant_for(fl_check_kernel *kernel, const uint8_t *needs,
                           const fl_cuda_launch *launch);
void fl_free_variants(fl_check_kernel *kernel);

#endif
