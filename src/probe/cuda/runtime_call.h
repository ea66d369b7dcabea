/* runtime_call.h: what the runtime tells a tool of one of its calls. runtime.c says how. */
#ifndef FL_CUDA_RUNTIME_CALL_H
#define FL_CUDA_RUNTIME_CALL_H

#include <stdint.h>

typedef struct {
    uint32_t size;
    uint64_t unused[4];
    const int *result;
    const char *name;
    const void *arguments; /* as in a structure */
    void *context, *stream;
    uint32_t id, leaving;
    const char *kernel; /* only for launches */
    uint64_t more[3];
} fl_runtime_call;

/* Records a call that is leaving with a result that is not zero, if that is its own error. */
void fl_runtime_note_failure(const fl_runtime_call *call);

#endif
