/* profiler.h: makes way for a profiler that uses CUPTI, which cannot share a process with dumps. */
#ifndef FL_CUDA_PROFILER_H
#define FL_CUDA_PROFILER_H

/* Call when CUPTI, loaded from `path`, is about to attach to the driver. */
void fl_cuda_profiler_arrives(const char *path);

#endif
