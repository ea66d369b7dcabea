/* context_end.c: follows the calls that may end a context. */
#include "base/map.h"
#include "probe/common/allocations.h"
#include "probe/cuda/check/device.h"
#include "probe/cuda/kernel.h"
#include "probe/cuda/time/time.h"
#include "probe/cuda/watch.h"

enum { MOST_DEVICES = 256 };

static struct {
    _Atomic(CUcontext) handle;
    atomic_int retains;
} primaries[MOST_DEVICES];

/* Work that the context's end would cut short is given time to finish, or to fault. */
static fl_cuda_context *begin_end(CUcontext handle, bool certain) {
    fl_cuda_context *context = handle ? fl_cuda_find_context(handle) : NULL;
    if (context && certain)
        fl_cuda_drain(context);
    pthread_mutex_lock(&fl_cuda_lifetimes);
    fl_cuda_doubt_kernels();
    fl_check_before_end(handle);
    fl_time_before_end(context);
    return context;
}

static void finish_end(fl_cuda_context *context, CUcontext handle, bool ended) {
    if (context && ended) {
        context->handle = NULL;
        fl_time_after_end(context);
        for (fl_cuda_lane *lane = context->lanes; lane; lane = lane->next) {
            fl_lane_confirm(&lane->lane, lane->lane.begun);
            lane->thread = lane->stream = NULL;
        }
    }
    if (ended)
        fl_check_after_end(handle);
    fl_cuda_doubt_kernels();
    pthread_mutex_unlock(&fl_cuda_lifetimes);
    if (handle && ended)
        fl_allocations_free_owned(handle, fl_stack_here());
}

#define DESTROY_HOOK(layer, name)                        \
    FL_CUDA_HOOK(layer, name) {                          \
        fl_cuda_context *context = begin_end(ctx, true); \
        CUresult result = FL_CUDA_PASS(layer, name);     \
        finish_end(context, ctx, !result);               \
        return result;                                   \
    }
DESTROY_HOOK(context_end, cuCtxDestroy)
DESTROY_HOOK(context_end, cuCtxDestroy_v2)

/* Returns how many other uses the context had before. */
static uintptr_t count_attachments(CUcontext handle, int change) {
    static fl_map counts;
    pthread_mutex_lock(&fl_cuda_lifetimes);
    uintptr_t before = (uintptr_t)fl_map_take(&counts, (uintptr_t)handle);
    if ((intptr_t)before + change > 0)
        fl_map_put(&counts, (uintptr_t)handle, (void *)(before + (uintptr_t)change));
    pthread_mutex_unlock(&fl_cuda_lifetimes);
    return before;
}

FL_CUDA_AFTER_HOOK(context_end, cuCtxAttach, !result, count_attachments(*pctx, 1))

FL_CUDA_HOOK(context_end, cuCtxDetach) {
    bool last = !count_attachments(ctx, -1);
    fl_cuda_context *context = begin_end(ctx, last);
    CUresult result = FL_CUDA_PASS(context_end, cuCtxDetach);
    finish_end(context, ctx, last && !result);
    return result;
}

FL_CUDA_HOOK(context_end, cuGreenCtxDestroy) {
    CUcontext handle = NULL;
    FL_CU(cuCtxFromGreenCtx, &handle, hCtx);
    fl_cuda_context *context = begin_end(handle, true);
    if (context && context->board_address)
        FL_CU(cuMemHostUnregister, context->board);
    CUresult result = FL_CUDA_PASS(context_end, cuGreenCtxDestroy);
    finish_end(context, NULL, true);
    return result;
}

FL_CUDA_HOOK(context_end, cuDevicePrimaryCtxRetain) {
    CUresult result = FL_CUDA_PASS(context_end, cuDevicePrimaryCtxRetain);
    if (!result && (unsigned)dev < MOST_DEVICES) {
        primaries[dev].handle = *pctx;
        primaries[dev].retains++;
    }
    return result;
}

static bool is_active(CUdevice device) {
    unsigned flags;
    int active = 0;
    FL_CU(cuDevicePrimaryCtxGetState, device, &flags, &active);
    return active;
}

#define PRIMARY_HOOK(layer, name, ends)                                                 \
    FL_CUDA_HOOK(layer, name) {                                                         \
        CUcontext handle = (unsigned)dev < MOST_DEVICES ? primaries[dev].handle : NULL; \
        fl_cuda_context *context = begin_end(handle, handle && (ends));                 \
        CUresult result = FL_CUDA_PASS(layer, name);                                    \
        finish_end(context, handle, handle && !is_active(dev));                         \
        return result;                                                                  \
    }
PRIMARY_HOOK(context_end, cuDevicePrimaryCtxReset, true)
PRIMARY_HOOK(context_end, cuDevicePrimaryCtxReset_v2, true)
PRIMARY_HOOK(context_end, cuDevicePrimaryCtxRelease, --primaries[dev].retains <= 0)
PRIMARY_HOOK(context_end, cuDevicePrimaryCtxRelease_v2, --primaries[dev].retains <= 0)
