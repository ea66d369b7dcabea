/* context.h: the contexts that were given work, and their lanes. */
#ifndef FL_CUDA_CONTEXT_H
#define FL_CUDA_CONTEXT_H

#include <pthread.h>

#include "probe/common/lane.h"
#include "probe/cuda/call.h"

enum { FL_CUDA_MOST_LANES = 4096 };

/* Host memory that the context's streams write to. */
typedef struct {
    volatile uint32_t markers[FL_CUDA_MOST_LANES];
} fl_cuda_board;

typedef struct fl_cuda_lane {
    struct fl_cuda_context *context;
    _Atomic(struct fl_cuda_lane *) next;
    _Atomic(void *) thread;   /* NULL once its thread or its stream has gone */
    _Atomic(CUstream) stream; /* NULL once it cannot be asked about */
    CUdeviceptr marker;
    unsigned assignments;  /* to a stream and a thread, so far */
    unsigned tokens, tick; /* see queue.c */
    unsigned changes_marked, change_tick;
    uint64_t seen; /* by the watcher: `queued`, when it last looked */
    _Atomic(struct fl_time_journal *) journal;
    fl_lane lane; /* Last, since it ends in large tables. */
} fl_cuda_lane;

/* The watcher's view of the oldest unfinished work. */
typedef struct {
    fl_cuda_lane *lane;
    uint64_t completed, order;
    uint64_t since_ns;

    uint64_t progress; /* items done, in all lanes */
    bool warned;
} fl_cuda_front;

/* It is never freed, but a later context takes over one that has ended. */
typedef struct fl_cuda_context {
    _Atomic(CUcontext) handle; /* NULL once it has ended */
    _Atomic(struct fl_cuda_context *) next;
    CUdevice device;
    unsigned number; /* from 0 */
    fl_cuda_board *board;
    CUdeviceptr board_address; /* 0 if the device cannot reach it */
    CUstream own_stream;       /* idle, to ask whether the context lives */
    _Atomic(fl_cuda_lane *) lanes;
    uint32_t lane_count;
    _Atomic(CUresult) loss;              /* the error that it died of */
    _Atomic(fl_outcome_event *) outcome; /* of that */
    fl_cuda_front front;
    struct fl_time_clock *clock;
} fl_cuda_context;

extern _Atomic(fl_cuda_context *) fl_cuda_contexts;

/* Held to add or end a context or a lane, to begin or end a capture, and by the probe's own threads
 * while they use the program's contexts and streams. */
extern pthread_mutex_t fl_cuda_lifetimes;
extern atomic_int fl_cuda_captures;            /* that are under way */
extern atomic_bool fl_cuda_per_thread_streams; /* one has been given work */

/* NULL if memory ran out. */
void *fl_cuda_map_zeros(size_t size);

/* The context of a stream as fl_cuda_stream gives it. NULL if it has none. */
fl_cuda_context *fl_cuda_context_of(CUstream stream);
/* NULL if it was never given work. A NULL handle is the thread's current context. */
fl_cuda_context *fl_cuda_find_context(CUcontext handle);
int fl_cuda_live_contexts(void);
/* The error that the thread's context died of, or 0. */
CUresult fl_cuda_current_loss(void);

/* A lane that no thread has; the caller gets it. NULL if there is no room. */
fl_cuda_lane *fl_cuda_claim_lane(fl_cuda_context *context, CUstream stream, void *thread);
/* Queues a marker after the lane's last item, unless it has one. For the lane's own thread, with
 * the lane's context current and its stream not capturing. */
void fl_cuda_mark(fl_cuda_lane *lane);

#endif
