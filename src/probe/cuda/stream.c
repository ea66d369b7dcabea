/* stream.c: follows how streams wait, are waited for, are captured and end. */
#include "probe/cuda/queue.h"

static atomic_bool shares_events;

#define ITEM_HOOK(layer, name, on, what, kind, is_alone)            \
    FL_CUDA_HOOK(layer, name) {                                     \
        fl_cuda_item item = {.work = {(what), .type = (kind)},      \
                             .stream = fl_cuda_stream(call, on),    \
                             .alone = (is_alone)};                  \
        fl_cuda_queue_begin(&item);                                 \
        return fl_cuda_queue_end(&item, FL_CUDA_PASS(layer, name)); \
    }
/* These stand alone, so that the time they take is never charged to a kernel. */
#define HOST_HOOK(layer, name, on, what) ITEM_HOOK(layer, name, on, what, FL_WORK_HOST, true)

HOST_HOOK(stream, cuLaunchHostFunc, hStream, "host function")
HOST_HOOK(stream, cuStreamAddCallback, hStream, "host function")
HOST_HOOK(stream, cuStreamWaitValue32, stream, "wait for a value")
HOST_HOOK(stream, cuStreamWaitValue32_v2, stream, "wait for a value")
HOST_HOOK(stream, cuStreamWaitValue64, stream, "wait for a value")
HOST_HOOK(stream, cuStreamWaitValue64_v2, stream, "wait for a value")
HOST_HOOK(stream, cuStreamBatchMemOp, stream, "batch of waits and writes")
HOST_HOOK(stream, cuStreamBatchMemOp_v2, stream, "batch of waits and writes")
HOST_HOOK(stream, cuWaitExternalSemaphoresAsync, stream, "wait for a semaphore")
/* So does a wait that another context or process may hold up. */
ITEM_HOOK(stream, cuStreamWaitEvent, hStream, "wait for an event", FL_WORK_WAIT,
          shares_events || fl_cuda_live_contexts() > 1)
FL_CUDA_AFTER_HOOK(stream, cuIpcOpenEventHandle, !result, shares_events = true)

/* These are asked again after a dump, so that they never pass over its fault. */
#define ASK_HOOK(layer, name, before, after)    \
    FL_CUDA_HOOK(layer, name) {                 \
        CUresult result;                        \
        before;                                 \
        do                                      \
            result = FL_CUDA_PASS(layer, name); \
        while (fl_cuda_overlapped(call));       \
        if (!result)                            \
            (after);                            \
        return result;                          \
    }

static void confirm_stream(CUstream stream) {
    fl_cuda_lane *lane = fl_cuda_find_lane(fl_cuda_this_thread(), stream);
    if (lane)
        fl_lane_confirm(&lane->lane, lane->lane.queued);
}

static void confirm_context(CUcontext handle) {
    const fl_cuda_context *context = fl_cuda_find_context(handle);
    const fl_cuda_thread *thread = fl_cuda_this_thread();
    for (fl_cuda_lane *lane = context ? context->lanes : NULL; lane; lane = lane->next)
        if (lane->thread == thread)
            fl_lane_confirm(&lane->lane, lane->lane.queued);
}

ASK_HOOK(stream, cuCtxSynchronize, fl_cuda_mark_own_stream(), confirm_context(NULL))
ASK_HOOK(stream, cuCtxSynchronize_v2, fl_cuda_mark_own_stream(), confirm_context(ctx))
ASK_HOOK(stream, cuStreamSynchronize, fl_cuda_mark_own_stream(),
         confirm_stream(fl_cuda_stream(call, hStream)))
ASK_HOOK(stream, cuStreamQuery, fl_cuda_mark_own_stream(),
         confirm_stream(fl_cuda_stream(call, hStream)))
ASK_HOOK(stream, cuEventSynchronize, fl_cuda_mark_own_stream(), (void)0)
ASK_HOOK(stream, cuEventQuery, fl_cuda_mark_own_stream(), (void)0)
ASK_HOOK(stream, cuEventElapsedTime, (void)0, (void)0)
ASK_HOOK(stream, cuEventElapsedTime_v2, (void)0, (void)0)

/* A destroyed stream finishes its work, and only a marker can then tell when. */
static void let_go(CUstream stream) {
    pthread_mutex_lock(&fl_cuda_lifetimes);
    for (fl_cuda_context *context = fl_cuda_contexts; context; context = context->next) {
        for (fl_cuda_lane *lane = context->lanes; lane; lane = lane->next) {
            if (lane->stream != stream)
                continue;
            if (fl_lane_completed(&lane->lane) < lane->lane.queued && !fl_cuda_is_capturing(stream))
                fl_cuda_mark(lane);
            lane->thread = lane->stream = NULL;
        }
    }
    pthread_mutex_unlock(&fl_cuda_lifetimes);
}

#define DESTROY_HOOK(layer, name)                \
    FL_CUDA_HOOK(layer, name) {                  \
        if (!fl_cuda_is_default_stream(hStream)) \
            let_go(hStream);                     \
        return FL_CUDA_PASS(layer, name);        \
    }
DESTROY_HOOK(stream, cuStreamDestroy)
DESTROY_HOOK(stream, cuStreamDestroy_v2)

/* A question from the watcher would break a capture, so it asks none while there is one. */
#define CAPTURE_HOOK(layer, name)                    \
    FL_CUDA_HOOK(layer, name) {                      \
        pthread_mutex_lock(&fl_cuda_lifetimes);      \
        fl_cuda_captures++;                          \
        pthread_mutex_unlock(&fl_cuda_lifetimes);    \
        CUresult result = FL_CUDA_PASS(layer, name); \
        fl_cuda_captures -= result != CUDA_SUCCESS;  \
        return result;                               \
    }
CAPTURE_HOOK(stream, cuStreamBeginCapture)
CAPTURE_HOOK(stream, cuStreamBeginCapture_v2)
CAPTURE_HOOK(stream, cuStreamBeginCaptureToGraph)

FL_CUDA_HOOK(stream, cuStreamEndCapture) {
    bool before = fl_cuda_is_capturing(fl_cuda_stream(call, hStream));
    CUresult result = FL_CUDA_PASS(stream, cuStreamEndCapture);
    fl_cuda_captures -= before && !fl_cuda_is_capturing(fl_cuda_stream(call, hStream));
    return result;
}
