/* launch.c: follows kernel launches. */
#include "probe/cuda/launch.h"

#include "probe/cuda/device_facts.h"
#include "probe/cuda/graph.h"
#include "probe/cuda/kernel.h"
#include "probe/cuda/queue.h"
#include "probe/cuda/runtime.h"

typedef struct {
    fl_cuda_item item;
    _Atomic(CUfunction) *resolved;
} passage;

/* The runtime launches a CUkernel, whose function for the context the driver looks up each time.
 * With a framework's cold caches that costs over half as much as the probe, so it is looked up
 * once. A function may only be launched in the current context. */
static FL_HOT _Atomic(CUfunction) *place_of_function(fl_cuda_kernel *kernel,
                                                     const fl_cuda_lane *lane, CUstream stream) {
    if (!kernel || !kernel->in_library || !lane)
        return NULL;
    const fl_cuda_context *context = lane->context;
    CUcontext current = context->handle;
    if (!fl_cuda_is_default_stream(stream)) /* whose lane was chosen by the current context */
        FL_CU(cuCtxGetCurrent, &current);
    return current == context->handle && context->number < FL_CUDA_RESOLVED_CONTEXTS
               ? &kernel->functions[context->number]
               : NULL;
}

static CUfunction function_at(_Atomic(CUfunction) *place, CUfunction otherwise) {
    CUfunction function = place ? *place : NULL;
    return function ? function : otherwise;
}

CUfunction fl_cuda_resolve(CUfunction handle, const fl_cuda_lane *lane, CUstream stream) {
    return function_at(place_of_function(fl_cuda_kernel_of(handle), lane, stream), handle);
}

/* Returns the handle to pass on. The checks know a kernel by the program's. */
static FL_HOT CUfunction begin(passage *p, const fl_cuda_call *call, const fl_cuda_launch *launch) {
    fl_cuda_kernel *kernel = fl_cuda_kernel_of(launch->function);
    fl_cuda_item *item = &p->item;
    /* Set apart, since a compiler clears a larger struct with a slow string instruction. */
    item->work = (fl_work){.type = FL_WORK_KERNEL, .name = kernel ? kernel->name : ""};
    memcpy(item->work.grid, launch->grid, sizeof launch->grid);
    memcpy(item->work.block, launch->block, sizeof launch->block);
    item->stream = fl_cuda_stream(call, launch->stream);
    item->alone = false;
    if (kernel && !fl_cuda_is_capturing(item->stream))
        item->work.nth = atomic_fetch_add_explicit(&kernel->launches, 1, memory_order_relaxed) + 1;
    fl_cuda_queue_begin(item);
    p->resolved = place_of_function(kernel, item->lane, item->stream);
    return fl_cuda_checking ? launch->function : function_at(p->resolved, launch->function);
}

/* Only a launch that succeeded is resolved, so the driver loads code, or fails to, as it would. */
static FL_HOT CUresult end(passage *p, const fl_cuda_launch *launch, CUresult result) {
    CUfunction function;
    if (result)
        fl_cuda_note_launch(launch, result);
    else
        fl_cuda_runtime_launched();
    if (!result && p->item.captured)
        fl_cuda_note_capture(p->item.stream, p->item.work.stack);
    if (!result && p->resolved && !*p->resolved &&
        !FL_CU(cuKernelGetFunction, &function, (CUkernel)launch->function))
        *p->resolved = function;
    return fl_cuda_queue_end(&p->item, result);
}

#define LAUNCH_HOOK(layer, name, ...)                         \
    FL_HOT FL_CUDA_HOOK(layer, name) {                        \
        fl_cuda_launch launch = {.function = f, __VA_ARGS__}; \
        passage p;                                            \
        f = begin(&p, call, &launch);                         \
        return end(&p, &launch, FL_CUDA_PASS(layer, name));   \
    }

LAUNCH_HOOK(launch, cuLaunchKernel, FL_LAUNCH_SHAPE(), .extra = extra)
LAUNCH_HOOK(launch, cuLaunchCooperativeKernel, FL_LAUNCH_SHAPE(), .cooperative = true)
LAUNCH_HOOK(launch, cuLaunchKernelEx, FL_LAUNCH_SHAPE(fl_config_or_empty(config)->), .extra = extra)
