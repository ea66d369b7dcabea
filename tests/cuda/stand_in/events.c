/* events.c: the stand-in's events. Its clock has another origin than the host's. */
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "stand_in.h"

struct CUevent_st {
    atomic_int pending;
    uint64_t ns;
};

uint64_t device_time(void) {
    return fl_clock_ns(CLOCK_MONOTONIC) + 86400ULL * FL_NS_A_SECOND;
}

static void pass(void *argument) {
    CUevent event = argument;
    event->ns = device_time();
    event->pending--;
}

CUresult cuEventCreate(CUevent *event, unsigned flags) {
    *event = calloc(1, sizeof **event);
    return CUDA_SUCCESS;
}

CUresult cuEventDestroy_v2(CUevent event) {
    if (!event->pending)
        free(event);
    return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
    event->pending++;
    return cuLaunchHostFunc(stream, pass, event);
}

CUresult cuEventQuery(CUevent event) {
    return sticky || !event->pending ? sticky : CUDA_ERROR_NOT_READY;
}

CUresult cuEventSynchronize(CUevent event) {
    while (cuEventQuery(event) == CUDA_ERROR_NOT_READY)
        usleep(50);
    return sticky;
}

CUresult cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end) {
    CUresult result = cuEventQuery(start) ? cuEventQuery(start) : cuEventQuery(end);
    *milliseconds = (float)((double)(int64_t)(end->ns - start->ns) / 1e6);
    return result;
}
