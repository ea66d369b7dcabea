/* events.c: the stand-in's events. Its clock has another origin than the host's. */
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "stand_in.h"

struct CUevent_st {
    atomic_int pending;
    uint64_t ns;
};

uint64_t device_time(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)(now.tv_sec + 86400) * 1000000000 + (uint64_t)now.tv_nsec;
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
