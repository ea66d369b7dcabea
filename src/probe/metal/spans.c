#include "probe/metal/spans.h"

#include "base/arena.h"
#include "base/clock.h"
#include "platform/platform.h"
#include "probe/metal/metal.h"
#include "probe/metal/samples.h"
#include "record/timing.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static fl_span gathered[256];
static size_t count;

uint64_t fl_mtl_span_name(id labelled, const char *unlabelled) {
    void *pool = objc_autoreleasePoolPush();
    const char *label = fl_label_of(labelled);
    uint64_t name = fl_timing_name(*label ? label : unlabelled);
    objc_autoreleasePoolPop(pool);
    return name;
}

static uint64_t track_of(id command_buffer) {
    id device = FL_SEND(id, command_buffer, "device");
    id queue = FL_SEND(id, command_buffer, "commandQueue");
    const fl_mtl_samples *samples = fl_mtl_samples_of(device);
    const char *label = fl_label_of(queue);
    return fl_timing_track(FL_API_METAL, samples ? samples->index : 0,
                           fl_utf8(FL_SEND(id, device, "name")), *label ? label : "queue");
}

/* Metal gives seconds by mach_absolute_time, which has another origin than fl_now_ns. */
bool fl_mtl_buffer_span(const fl_mtl_buffer *buffer, fl_span *span) {
    double start = FL_SEND(double, buffer->object, "GPUStartTime");
    double end = FL_SEND(double, buffer->object, "GPUEndTime");
    if (start <= 0 || end < start || fl_mtl_status(buffer->object) == MTLCommandBufferStatusError)
        return false;
    double ago_ns = (double)fl_clock_ns(FL_AWAKE_CLOCK) - start * 1e9;
    uint64_t start_ns = fl_now_ns() - (uint64_t)(int64_t)ago_ns;
    *span = (fl_span){.start_ns = start_ns,
                      .end_ns = start_ns + (uint64_t)((end - start) * 1e9),
                      .call_ns = buffer->commit_ns,
                      .name = fl_mtl_span_name(buffer->object, "command buffer"),
                      .track = track_of(buffer->object),
                      .type = FL_SPAN_SUBMIT};
    return true;
}

static void write_gathered(void) {
    fl_timing_add(gathered, count);
    count = 0;
}

void fl_mtl_add_span(const fl_span *span) {
    pthread_mutex_lock(&lock);
    gathered[count++] = *span;
    if (count == FL_COUNT(gathered))
        write_gathered();
    pthread_mutex_unlock(&lock);
}

void fl_mtl_flush_spans(void) {
    pthread_mutex_lock(&lock);
    write_gathered();
    pthread_mutex_unlock(&lock);
}
