#include "probe/cuda/context.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "base/hash.h"
#include "probe/cuda/arming.h"
#include "probe/cuda/watch.h"

_Atomic(fl_cuda_context *) fl_cuda_contexts;
pthread_mutex_t fl_cuda_lifetimes = PTHREAD_MUTEX_INITIALIZER;
atomic_int fl_cuda_captures;
atomic_bool fl_cuda_per_thread_streams;

fl_cuda_context *fl_cuda_find_context(CUcontext handle) {
    if (!handle)
        FL_CU(cuCtxGetCurrent, &handle);
    fl_cuda_context *context = handle ? fl_cuda_contexts : NULL;
    while (context && context->handle != handle)
        context = context->next;
    return context;
}

int fl_cuda_live_contexts(void) {
    int count = 0;
    for (const fl_cuda_context *context = fl_cuda_contexts; context; context = context->next)
        count += context->handle != NULL;
    return count;
}

CUresult fl_cuda_current_loss(void) {
    const fl_cuda_context *context = fl_cuda_find_context(NULL);
    return context ? context->loss : CUDA_SUCCESS;
}

static void record_device(CUdevice device) {
    char name[256] = "";
    char driver[32];
    char bus[32] = "";
    if (!fl_record_first_time(fl_hash_word(FL_EVENT_DEVICE, (uint64_t)device)))
        return;
    FL_CU(cuDeviceGetName, name, sizeof name - 1, device);
    FL_CU(cuDeviceGetPCIBusId, bus, sizeof bus - 1, device);
    int version = fl_cuda_driver_version();
    snprintf(driver, sizeof driver, "CUDA %d.%d", version / 1000, version % 1000 / 10);
    fl_device_event event = {.api = FL_API_CUDA};
    fl_record(&(fl_new_event){FL_EVENT_DEVICE, FL_BODY(event),
                              .parts = {[FL_DEVICE_NAME] = fl_text_part(name),
                                        [FL_DEVICE_DRIVER] = fl_text_part(driver),
                                        [FL_DEVICE_BUS] = fl_text_part(bus)}});
}

void *fl_cuda_map_zeros(size_t size) {
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return memory == MAP_FAILED ? NULL : memory;
}

static fl_cuda_context *spare_context(void) {
    fl_cuda_context *context = fl_cuda_contexts;
    while (context && context->handle)
        context = context->next;
    if (context || !(context = calloc(1, sizeof *context)))
        return context;
    if (!(context->board = fl_cuda_map_zeros(sizeof *context->board))) {
        free(context);
        return NULL;
    }
    /* A fork must not move the parent to a copy of the pages that the device writes to. */
    madvise(context->board, sizeof *context->board, MADV_DONTFORK);
    context->next = fl_cuda_contexts;
    context->number = context->next ? context->next->number + 1 : 0;
    return fl_cuda_contexts = context;
}

/* The board is the probe's own memory, so it stays readable whatever befalls the context. */
static void set_up(fl_cuda_context *context, CUcontext handle) {
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    context->board_address = 0;
    context->own_stream = NULL;
    context->loss = CUDA_SUCCESS;
    context->outcome = NULL;
    context->front = (fl_cuda_front){0};
    FL_CU(cuThreadExchangeStreamCaptureMode, &mode);
    if (!FL_CU(cuCtxPushCurrent_v2, handle)) {
        FL_CU(cuCtxGetDevice, &context->device);
        if (!FL_CU(cuMemHostRegister_v2, context->board, sizeof *context->board,
                   CU_MEMHOSTREGISTER_DEVICEMAP))
            FL_CU(cuMemHostGetDevicePointer_v2, &context->board_address, context->board, 0);
        FL_CU(cuStreamCreate, &context->own_stream, CU_STREAM_NON_BLOCKING);
        fl_cuda_check_armed();
        FL_CU(cuCtxPopCurrent_v2, &handle);
        record_device(context->device);
    }
    FL_CU(cuThreadExchangeStreamCaptureMode, &mode);
    context->handle = handle;
}

fl_cuda_context *fl_cuda_context_of(CUstream stream) {
    CUcontext handle = NULL;
    if (FL_CU(cuStreamGetCtx, stream, &handle) || !handle)
        return NULL;
    fl_cuda_context *context = fl_cuda_find_context(handle);
    if (context)
        return context;
    fl_cuda_watch_start(); /* before another thread can find the context */
    pthread_mutex_lock(&fl_cuda_lifetimes);
    if (!(context = fl_cuda_find_context(handle)) && (context = spare_context()))
        set_up(context, handle);
    pthread_mutex_unlock(&fl_cuda_lifetimes);
    return context;
}

static fl_cuda_lane *spare_lane(fl_cuda_context *context) {
    fl_cuda_lane *lane = context->lanes;
    while (lane && (lane->thread || fl_lane_completed(&lane->lane) < lane->lane.begun))
        lane = lane->next;
    if (lane || context->lane_count == FL_CUDA_MOST_LANES ||
        !(lane = fl_cuda_map_zeros(sizeof *lane)))
        return lane;
    lane->context = context;
    lane->lane.marker = &context->board->markers[context->lane_count++];
    lane->next = context->lanes;
    return context->lanes = lane;
}

fl_cuda_lane *fl_cuda_claim_lane(fl_cuda_context *context, CUstream stream, void *thread) {
    pthread_mutex_lock(&fl_cuda_lifetimes);
    fl_cuda_lane *lane = spare_lane(context);
    if (lane) {
        ptrdiff_t offset = (const volatile char *)lane->lane.marker - (char *)context->board;
        lane->marker = context->board_address ? context->board_address + (CUdeviceptr)offset : 0;
        fl_lane_assign(&lane->lane, (uintptr_t)context->handle, (uintptr_t)stream);
        if (stream == CU_STREAM_PER_THREAD)
            fl_cuda_per_thread_streams = true;
        lane->assignments++;
        lane->stream = stream;
        lane->thread = thread;
    }
    pthread_mutex_unlock(&fl_cuda_lifetimes);
    return lane;
}

/* Before CUDA 11.7, stream writes need an option of the kernel module. A fill does not. */
FL_HOT void fl_cuda_mark(fl_cuda_lane *lane) {
    uint32_t number = (uint32_t)lane->lane.queued;
    if (!lane->marker || lane->lane.marked == lane->lane.queued)
        return;
    if (!FL_CU(cuStreamWriteValue32_v2, lane->stream, lane->marker, number, 0) ||
        !FL_CU(cuMemsetD32Async, lane->marker, number, 1, lane->stream))
        fl_lane_mark(&lane->lane);
}
