/* cuda_cause.h: why a CUDA call failed, in numbers. */
#ifndef FL_ANALYSIS_CUDA_CAUSE_H
#define FL_ANALYSIS_CUDA_CAUSE_H

#include "analysis/failure.h"

/* The recorded class, unless it depends on a call of the runtime that only the symbols show. */
fl_error_class fl_cuda_class(const fl_failure *failure);

/* NULL if the facts show no cause. It may also add a hint and a resource to the finding. */
json_t *fl_cuda_cause(const fl_failure *failure);

#endif
