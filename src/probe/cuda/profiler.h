/* profiler.h: notes a profiler that uses CUPTI, after which the driver writes no dump. */
#ifndef FL_CUDA_PROFILER_H
#define FL_CUDA_PROFILER_H

#include "probe/cuda/context.h"

/* Call when CUPTI attaches to the driver, or is found to have. */
void fl_cuda_profiler_arrives(void);
/* Whether a fault in the context may look like a hang. */
bool fl_cuda_faults_would_hang(const fl_cuda_context *context);

#endif
