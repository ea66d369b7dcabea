/* stand_in.h: a CUDA driver for machines without a GPU. Its memory is the host's, each stream is a
 * thread, and every kernel that is not PTX takes the parameters (int action, long value, int
 * *target).
 *
 * Like a real driver, it runs on for a while after a dump that it wrote whole. The dump
 * is the file that STAND_IN_DUMP names. With OLD_DRIVER it has only what CUDA 11.4 has. */
#ifndef STAND_IN_H
#define STAND_IN_H

#include "probe/cuda/headers.h"

enum {
    DO_NOTHING,
    DO_STORE, /* sets *target to value */
    DO_FAULT, /* kills the context with error `value`; if it runs on, it sets *target to 1 */
    DO_SPIN,  /* for `value` milliseconds */
    DO_SPIN_THEN_FAULT,
};

enum { STAND_IN_MEMORY = 1 << 30 };

#ifdef STAND_IN_DRIVER
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

#pragma GCC visibility push(default)
extern _Atomic(CUresult) sticky;
extern _Thread_local CUcontext current;
extern pthread_mutex_t contexts_lock; /* A dump that fails keeps it. */

struct CUctx_st {
    bool reaches_peer;
};

/* A module's functions. One named `heavy` uses 128 registers. */
struct CUfunc_st {
    char name[256];
    CUmodule module;
    const struct fl_ptx_kernel *kernel; /* if its module is PTX */
    CUcontext context;                  /* if it is a library's, and only until that is unloaded */
    bool of_library;
};

/* What a launch of that CUfunction or CUkernel runs. It aborts if the handle cannot be used. */
CUfunction function_to_launch(CUfunction handle);
bool is_kernel(CUfunction handle);

/* Logs a reason, as drivers do from CUDA 12.9 on, and returns CUDA_ERROR_INVALID_VALUE. */
CUresult refuse(const char *reason);
bool is_allocated(CUdeviceptr address, size_t size);
CUresult check_launch(CUfunction f, const unsigned grid[3], const unsigned block[3],
                      unsigned shared);
CUresult launch_ptx(CUfunction f, const unsigned grid[3], const unsigned block[3], CUstream stream,
                    void **parameters);
/* Dumps if it should, and kills the context. True if the device runs on for now. */
bool fault(CUresult code);
uint64_t device_time(void);

/* What CUPTI does around a kernel, a graph, or else a copy to the host. */
typedef struct {
    void *(*begin)(CUstream stream, const char *kernel, bool is_graph);
    void (*end)(CUstream stream, void *begun);
} stand_in_tracer;
extern _Atomic(const stand_in_tracer *) tracer;

/* Whether the user asked for a dump, which has then been written. */
bool take_triggered_dump(void);
#pragma GCC visibility pop
#endif

#endif
