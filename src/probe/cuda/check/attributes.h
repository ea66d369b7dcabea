/* attributes.h: gives a variant the attributes that the program has set on its kernel. */
#ifndef FL_CHECK_ATTRIBUTES_H
#define FL_CHECK_ATTRIBUTES_H

#include "probe/cuda/check/kernels.h"
#include "probe/cuda/kernel.h"

/* Rises whenever an attribute of that kernel may have been set. */
const atomic_uint *fl_attribute_changes_of(const fl_cuda_kernel *kernel);
void fl_copy_attributes(fl_variant *variant);

#endif
