/* queue.h: the steps around every call that puts work into a stream. */
#ifndef FL_CUDA_QUEUE_H
#define FL_CUDA_QUEUE_H

#include "probe/cuda/thread.h"

typedef struct {
    fl_work work;    /* the caller fills in all but `stack` and `order` */
    CUstream stream; /* as fl_cuda_stream gives it */
    bool alone;      /* it needs a marker on both sides */
    /* fl_cuda_queue_begin sets the rest. */
    bool captured; /* it goes into a graph, and does not run now */
    fl_cuda_lane *lane;
    struct fl_time_entry *entry; /* if it is timed */
} fl_cuda_item;

void fl_cuda_queue_begin(fl_cuda_item *item);
/* Returns `result`. */
CUresult fl_cuda_queue_end(fl_cuda_item *item, CUresult result);

/* Whether a stream as fl_cuda_stream gives it must not be given work of the probe's. */
static inline bool fl_cuda_is_capturing(CUstream stream) {
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    return fl_cuda_captures && (FL_CU(cuStreamIsCapturing, stream, &status) || status);
}

/* No other thread can ask about a per-thread stream, so its last work is marked before a wait. */
void fl_cuda_mark_own_stream(void);

/* The watcher adds one for each of its rounds. */
extern atomic_uint fl_cuda_tick;

#endif
