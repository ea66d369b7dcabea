/* launches.c: swaps a checked variant in for the program's kernel. */
#include <alloca.h>

#include "probe/cuda/check/arguments.h"
#include "probe/cuda/check/canaries.h"
#include "probe/cuda/check/captures.h"
#include "probe/cuda/check/launch_notes.h"
#include "probe/cuda/check/plan.h"
#include "probe/cuda/check/pools.h"
#include "probe/cuda/check/tables.h"
#include "probe/cuda/graph.h"
#include "probe/cuda/incident.h"
#include "probe/cuda/queue.h"

/* NULL if the program has no pools, since its graphs are then judged only as they are launched. */
static fl_check_device *device_for_capture(CUstream stream) {
    if (!fl_pools_version())
        return NULL;
    fl_pools_note_capture(stream);
    return fl_current_device();
}

typedef struct {
    fl_check_kernel *kernel;
    fl_cuda_lane *lane;
    CUstream stream;
    CUfunction function; /* the variant's */
    void **arguments;
    bool captured;
    fl_canary_watch watch;
} swap;

/* Returns the bytes of stack that `prepare` needs, or 0 to launch the original. A launch that is
 * being captured goes into the graph as it is. */
static FL_HOT size_t begin(swap *s, const fl_cuda_call *call, const fl_cuda_launch *launch) {
    s->stream = fl_cuda_stream(call, launch->stream);
    s->captured = fl_cuda_is_capturing(s->stream);
    s->lane = NULL;
    fl_check_device *device =
        s->captured ? device_for_capture(s->stream) : fl_device_for_stream(s->stream, &s->lane);
    s->kernel = NULL;
    s->watch.launch = 0;
    if (!device || !(s->kernel = fl_meet_kernel(device, launch->function)))
        return 0;
    const fl_ptx_info *info = s->kernel->info;
    if (!info && !s->kernel->left_out)
        fl_begin_watch(&s->watch, s->kernel, launch, s->stream, s->lane, s->captured);
    if (!info || s->captured)
        return 0;
    return fl_context_size(info) + (info->parameters.count + 1) * sizeof(void *) +
           info->parameter_size;
}

static FL_HOT bool prepare(swap *s, const fl_cuda_launch *launch, void *room) {
    const fl_ptx_info *info = s->kernel->info;
    fl_ptx_context *context = room;
    s->arguments = (void **)((char *)room + fl_context_size(info));
    char *flat = (char *)(s->arguments + info->parameters.count + 1);
    const fl_variant *variant = fl_flatten_arguments(info, launch, flat)
                                    ? fl_plan_launch(s->kernel, launch, flat, NULL, context)
                                    : NULL;
    if (!variant)
        return false;
    if (variant->searches && !fl_use_table(s->kernel->device, s->stream, s->lane, context)) {
        fl_note_weakness(s->kernel, "a launch ran unchecked, for lack of memory");
        return false;
    }
    context->launch = fl_note_launch(s->kernel, launch, s->lane);
    fl_list_arguments(info, flat, context, s->arguments);
    s->function = variant->function;
    return true;
}

static FL_HOT CUresult ran_unchanged(swap *s, const fl_cuda_launch *launch, CUresult result) {
    if (!result && s->captured && s->watch.launch) /* Its node is about to stop being the last. */
        fl_cuda_note_capture(s->stream, fl_cuda_stack(0));
    fl_end_watch(&s->watch, !result);
    if (!result && s->captured && s->kernel && s->kernel->info)
        fl_note_captured_pieces(s->stream, s->kernel->info, launch);
    return result;
}

/* If the variant is refused, the original gets to give its own error. */
#define LAUNCH_HOOK(layer, name, ...)                                                       \
    FL_HOT FL_CUDA_HOOK(layer, name) {                                                      \
        fl_cuda_launch launch = {.function = f, __VA_ARGS__};                               \
        swap s;                                                                             \
        size_t room = begin(&s, call, &launch);                                             \
        if (!room || !prepare(&s, &launch, alloca(room))) {                                 \
            f = fl_cuda_resolve(f, s.lane, s.stream);                                       \
            return ran_unchanged(&s, &launch, FL_CUDA_PASS(layer, name));                   \
        }                                                                                   \
        f = s.function;                                                                     \
        kernelParams = s.arguments;                                                         \
        SET_EXTRA(NULL);                                                                    \
        CUresult result = FL_CUDA_PASS(layer, name);                                        \
        if (!result || fl_cuda_is_loss(result))                                             \
            return result;                                                                  \
        f = launch.function;                                                                \
        kernelParams = launch.parameters;                                                   \
        SET_EXTRA(launch.extra);                                                            \
        if (!(result = FL_CUDA_PASS(layer, name)))                                          \
            fl_note_weakness(s.kernel,                                                      \
                             "the driver refused a launch with checks, so it ran without"); \
        return result;                                                                      \
    }

static bool is_cooperative(const CUlaunchConfig *config) {
    for (unsigned i = 0; config && config->attrs && i < config->numAttrs; i++)
        if (config->attrs[i].id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE &&
            config->attrs[i].value.cooperative)
            return true;
    return false;
}

#define SET_EXTRA(value) extra = (value)
LAUNCH_HOOK(check_launches, cuLaunchKernel, FL_LAUNCH_SHAPE(), .extra = extra)
LAUNCH_HOOK(check_launches, cuLaunchKernelEx, FL_LAUNCH_SHAPE(fl_config_or_empty(config)->),
            .extra = extra, .cooperative = is_cooperative(config))
#undef SET_EXTRA
#define SET_EXTRA(value) (void)(value)
LAUNCH_HOOK(check_launches, cuLaunchCooperativeKernel, FL_LAUNCH_SHAPE(), .cooperative = true)
