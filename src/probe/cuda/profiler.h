/* profiler.h: makes way for a profiler that uses CUPTI, which cannot share a process with dumps. */
#ifndef FL_CUDA_PROFILER_H
#define FL_CUDA_PROFILER_H

#include "probe/cuda/context.h"

/* Call when CUPTI is about to attach to the driver. */
void fl_cuda_profiler_arrives(void);
/* Call when a profiler turns out to follow the runtime's calls. */
void fl_cuda_profiler_listens(void);

/* Call before work is queued in a context. */
void fl_cuda_yield_to_profiler(fl_cuda_context *context);
/* Whether a fault in the context would look like a hang. */
bool fl_cuda_faults_would_hang(const fl_cuda_context *context);

#endif
