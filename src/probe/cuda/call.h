/* call.h: a call on its way from the program to the driver, and how to hook it.
 *
 *     FL_CUDA_HOOK(memory, cuMemFree_v2) {
 *         CUresult result = FL_CUDA_PASS(memory, cuMemFree_v2);
 *         if (!result) forget(dptr);
 *         return result;
 *     }
 *
 * A hook has `call` and the parameters that cuda.h names, and also gets the function's _ptsz or
 * _ptds variant. Its first word is a layer, by custom the file's name: see generate.py. */
#ifndef FL_CUDA_CALL_H
#define FL_CUDA_CALL_H

#include "base/hot.h"
#include "probe/common/labels.h"
#include "probe/common/stack.h"
#include "probe/cuda/headers.h"

typedef struct fl_cuda_launch fl_cuda_launch;

typedef struct {
    void *target;    /* the driver's function */
    uint32_t id;     /* an fl_cuda_id */
    bool per_thread; /* stream 0 is the thread's own */
    unsigned dumps;  /* fl_cuda_dumps, as the call began */
} fl_cuda_call;

extern bool fl_cuda_checking;
#define FL_IF_CHECKING(hook, driver, ...) \
    (__builtin_expect(fl_cuda_checking, 0) ? hook(__VA_ARGS__) : driver(__VA_ARGS__))

#include "cuda_functions.h"

#define FL_CUDA_HOOK(layer, name) CUresult fl_hook_##layer##_##name(FL_PARAMETERS_##name)
/* Goes on to the next layer or the driver, with the hook's parameters as they now stand. */
#define FL_CUDA_PASS(layer, name) FL_AFTER_##layer##_##name
/* Passes the call on, and then does `action` if `when` holds. Both may read `result`. */
#define FL_CUDA_AFTER_HOOK(layer, name, when, action) \
    FL_CUDA_HOOK(layer, name) {                       \
        CUresult result = FL_CUDA_PASS(layer, name);  \
        if (when)                                     \
            (action);                                 \
        return result;                                \
    }

/* The driver's own functions, for the probe's use. Those that it lacks are NULL. */
extern fl_cuda_functions fl_cuda_driver;
#define FL_CU(name, ...) \
    (fl_cuda_driver.name ? fl_cuda_driver.name(__VA_ARGS__) : CUDA_ERROR_NOT_SUPPORTED)

static inline int fl_cuda_driver_version(void) {
    int version = 0;
    FL_CU(cuDriverGetVersion, &version);
    return version;
}

typedef struct {
    const char *name;
    const char *parameters; /* their names, joined by commas */
    void *wrapper;
} fl_cuda_function;
/* By id, which is in order of name. */
extern const fl_cuda_function fl_cuda_table[FL_CUDA_FUNCTION_COUNT];

#define FL_THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))

/* Odd while a fault is being dumped. The program's calls are held until it is
 * recorded, and its true code is known. */
extern atomic_uint fl_cuda_dumps;
static inline bool fl_cuda_no_dump_since(unsigned dumps) {
    return dumps % 2 == 0 && dumps == fl_cuda_dumps;
}
void fl_cuda_hold_calls(void);
void fl_cuda_release_calls(void);
/* Whether a dump overlapped the call, so that its result cannot be trusted. Waits for its end. */
bool fl_cuda_overlapped(fl_cuda_call *call);

/* Makes the calling thread the probe's own: what the driver calls on it is not intercepted, and
 * its calls do not disturb the program's stream captures. */
void fl_cuda_adopt_thread(void);

/* Loads the driver and fills fl_cuda_driver, once. False if there is no driver. */
bool fl_cuda_load_driver(void);
/* A symbol of the driver that is not in the table. */
void *fl_cuda_driver_symbol(const char *name);

/* The stream that a handle means in this call. It is never 0. */
static inline CUstream fl_cuda_stream(const fl_cuda_call *call, CUstream stream) {
    if (stream)
        return stream;
    return call->per_thread ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
}

static inline bool fl_cuda_is_default_stream(CUstream stream) {
    return (uintptr_t)stream <= (uintptr_t)CU_STREAM_PER_THREAD;
}

#endif
