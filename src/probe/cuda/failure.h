/* failure.h: records failed calls, with the numbers that explain them.
 *
 * A hook notes what only it knows. That evidence belongs to the calling thread, and goes into the
 * record of the call that the program made. */
#ifndef FL_CUDA_FAILURE_H
#define FL_CUDA_FAILURE_H

#include "probe/cuda/call.h"

void fl_cuda_note_fact(const char *name, uint64_t value);
void fl_cuda_note_subject(const char *name);
/* The runtime knows a kernel or variable by the address of its twin on the host. */
void fl_cuda_note_symbol(const void *address);
void fl_cuda_forget_evidence(void);
/* Set while the probe asks the driver for facts, so that what the driver logs then is not kept. */
extern FL_THREAD_LOCAL bool fl_cuda_is_asking;

/* Returns the code for the program. */
CUresult fl_cuda_driver_failed(const fl_cuda_call *call, CUresult code, const uint64_t *arguments);
/* `arguments` are those of the runtime's call, and may be none. */
void fl_cuda_runtime_failed(const char *call, int code, const fl_fact *arguments, size_t count);

#endif
