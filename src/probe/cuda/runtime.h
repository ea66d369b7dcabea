/* runtime.h: sees the calls of the CUDA runtime, static or shared, and the errors that it raises
 * without calling the driver. */
#ifndef FL_CUDA_RUNTIME_H
#define FL_CUDA_RUNTIME_H

#include <stdbool.h>

/* Whether this thread is inside a call of the runtime whose end will be seen. */
bool fl_cuda_in_runtime(void);

/* Call after a launch that succeeded. */
void fl_cuda_runtime_launched(void);
/* Has the runtime report its launches again: for a while after a failure, or for good. */
void fl_cuda_runtime_show_launches(bool for_good);
/* Whether the failure may be that of an unreported launch, which the runtime answers by making its
 * context current. */
bool fl_cuda_runtime_may_retry(int code);

/* Call with the CUDA version of each function that is looked up. */
void fl_cuda_runtime_asks_for(int version);

#endif
