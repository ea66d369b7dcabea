/* spans.h: the way from times that were read to the timing stream. */
#ifndef FL_CUDA_TIME_SPANS_H
#define FL_CUDA_TIME_SPANS_H

#include <pthread.h>

#include "probe/cuda/call.h"
#include "record/span.h"

/* The track of a device's stream with that name. */
uint64_t fl_time_track(CUdevice device, const char *name);

/* Held for all that follows. Never call CUPTI to flush with it. */
extern pthread_mutex_t fl_time_reading;

/* A range's span grows to cover its work, and is written only if it has any. */
fl_span fl_empty_range(uint64_t name, uint64_t call_ns, uint64_t track, uint32_t thread);
void fl_range_cover(fl_span *range, uint64_t start_ns, uint64_t end_ns);
void fl_range_write(fl_span *range);

/* Spans are gathered, and written by the batch. */
void fl_time_write(const fl_span *span);
void fl_time_flush(void);

#endif
