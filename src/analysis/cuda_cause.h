/* cuda_cause.h: why a CUDA call failed, in numbers. */
#ifndef FL_ANALYSIS_CUDA_CAUSE_H
#define FL_ANALYSIS_CUDA_CAUSE_H

#include "analysis/facts.h"

/* NULL if the facts show no cause. It may also add a hint and a resource to the finding. */
json_t *fl_cuda_cause(const fl_failure *failure);

#endif
