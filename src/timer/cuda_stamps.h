/* cuda_stamps.h: pooled CUDA events as timestamps that are read late. `faultline time` and the
 * library's timers both stand on this. Nothing here takes a lock, or needs the CUDA headers. */
#ifndef FL_TIMER_CUDA_STAMPS_H
#define FL_TIMER_CUDA_STAMPS_H

#include <stdbool.h>
#include <stdint.h>

struct CUstream_st;
typedef struct CUevent_st *fl_cuda_stamp;

/* Results are CUresults, so the driver's functions fit these without a cast. */
typedef struct {
    unsigned (*EventCreate)(fl_cuda_stamp *event, unsigned flags);
    unsigned (*EventDestroy)(fl_cuda_stamp event);
    unsigned (*EventRecord)(fl_cuda_stamp event, struct CUstream_st *stream);
    unsigned (*EventQuery)(fl_cuda_stamp event);
    unsigned (*EventElapsedTime)(float *milliseconds, fl_cuda_stamp from, fl_cuda_stamp to);
} fl_cuda_stamp_api;

/* The spare events of one context. Only `api` need be set. */
typedef struct {
    const fl_cuda_stamp_api *api;
    fl_cuda_stamp *spares;
    uint32_t spare_count, capacity;
} fl_cuda_stamps;

/* Queues a stamp, with the stream's context current. It allocates only if there is no spare. */
unsigned fl_cuda_stamps_write(fl_cuda_stamps *stamps, struct CUstream_st *stream,
                              fl_cuda_stamp *stamp);
/* Nanoseconds from one stamp to another, or CUDA_ERROR_NOT_READY; it never waits. The
 * driver gives 24 bits, so measure from a stamp that is near: a second away, the step is 60 ns. */
unsigned fl_cuda_stamps_read(const fl_cuda_stamps *stamps, fl_cuda_stamp from, fl_cuda_stamp to,
                             int64_t *ns);
/* Makes a stamp a spare. Accepts NULL. */
void fl_cuda_stamps_give_back(fl_cuda_stamps *stamps, fl_cuda_stamp stamp);
/* Frees the spares. The events of a context that has ended went with it. */
void fl_cuda_stamps_release(fl_cuda_stamps *stamps, bool context_lives);

#endif
