#include "probe/cuda/time/spans.h"

#include "base/arena.h"
#include "record/timing.h"

enum { BATCH = 1024 };

pthread_mutex_t fl_time_reading = PTHREAD_MUTEX_INITIALIZER;
static fl_span batch[BATCH];
static size_t batch_count;

uint64_t fl_time_track(CUdevice device, const char *name) {
    char device_name[256] = "";
    FL_CU(cuDeviceGetName, device_name, sizeof device_name - 1, device);
    return fl_timing_track(FL_API_CUDA, (uint32_t)device, device_name, name);
}

void fl_time_flush(void) {
    if (batch_count)
        fl_timing_add(batch, batch_count);
    batch_count = 0;
}

void fl_time_write(const fl_span *span) {
    batch[batch_count++] = *span;
    if (batch_count == BATCH)
        fl_time_flush();
}

fl_span fl_empty_range(uint64_t name, uint64_t call_ns, uint64_t track, uint32_t thread) {
    return (fl_span){UINT64_MAX, 0, call_ns, name, track, thread, FL_SPAN_LABEL};
}

void fl_range_cover(fl_span *range, uint64_t start_ns, uint64_t end_ns) {
    range->start_ns = FL_MIN(range->start_ns, start_ns);
    range->end_ns = FL_MAX(range->end_ns, end_ns);
}

void fl_range_write(fl_span *range) {
    range->call_ns = FL_MIN(range->call_ns, range->start_ns);
    if (range->end_ns)
        fl_time_write(range);
}
