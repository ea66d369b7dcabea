/* CUPTI numbers each call, and gives that number to a callback and to the call's records. That ties
 * a record to its entry, which has the host's side: no records of calls are needed. */
#include "probe/cuda/time/tracer.h"

#include <dlfcn.h>
#include <fnmatch.h>
#include <stdlib.h>

#include "base/arena.h"
#include "probe/cuda/time/cupti/library.h"
#include "record/timing.h"

enum {
    BUFFER_BYTES = 256 << 10,
    SPARE_BUFFERS = 8,
    CALLS = 1 << 18,
    STREAMS = 1024,
    MOST_FUNCTIONS = 2048,
};

/* Small, since CUPTI clears each on the launching thread, and since a journal must hold all the
 * work and ranges of one that is not full yet. */
typedef struct buffer {
    uint8_t records[BUFFER_BYTES];
    size_t filled;
    struct buffer *next;
} buffer;

typedef struct {
    const char *name;
    uint64_t start, end;
    uint32_t device, stream, correlation;
    fl_span_type type;
} activity;

/* With the last, a graph's replay is one record. Without it, each of its nodes is. */
static const CUpti_ActivityKind kinds[] = {
    CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMCPY2,
    CUPTI_ACTIVITY_KIND_MEMSET, CUPTI_ACTIVITY_KIND_GRAPH_TRACE};

static fl_cupti_functions cupti;
static CUpti_SubscriberHandle subscriber;
static FL_THREAD_LOCAL fl_time_entry *expected;
static _Atomic(fl_time_entry *) by_correlation[CALLS];
static _Atomic(buffer *) spare_buffers[SPARE_BUFFERS], full_buffers;
static struct {
    uint32_t id;
    uint64_t track;
} streams[STREAMS]; /* CUPTI's, for work that has no entry */

FL_HOT void fl_tracer_expect(fl_time_entry *entry) {
    expected = entry;
}

static FL_HOT void note_call(void *data, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                             const void *call) {
    (void)data, (void)domain, (void)id;
    if (!expected)
        return;
    uint32_t correlation = ((const CUpti_CallbackData *)call)->correlationId;
    atomic_store_explicit(&expected->correlation, correlation, memory_order_relaxed);
    atomic_store_explicit(&by_correlation[correlation % CALLS], expected, memory_order_release);
    __builtin_prefetch(&by_correlation[(correlation + 16) % CALLS], 1);
    expected = NULL;
}

static fl_time_entry *find_entry(uint32_t correlation) {
    fl_time_entry *entry = by_correlation[correlation % CALLS];
    fl_cuda_lane *lane = entry ? entry->lane : NULL;
    if (!lane)
        return NULL;
    const fl_time_journal *journal = lane->journal;
    uint64_t ahead = ((uint64_t)(entry - journal->entries) - journal->retired) % FL_JOURNAL_ENTRIES;
    return ahead < journal->written - journal->retired && entry->correlation == correlation ? entry
                                                                                            : NULL;
}

static const char *name_copy(uint8_t kind) {
    switch (kind) {
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOD:
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOA:
        return "copy to the device";
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOH:
    case CUPTI_ACTIVITY_MEMCPY_KIND_ATOH:
        return "copy to the host";
    case CUPTI_ACTIVITY_MEMCPY_KIND_PTOP:
        return "copy to a peer";
    default:
        return "copy";
    }
}

#define READ_AS(layout, title, span_type)                                                \
    {                                                                                    \
        const layout *r = (const void *)record; /* NOLINT(bugprone-macro-parentheses) */ \
        return (activity){title,       r->start,         r->end,   r->deviceId,          \
                          r->streamId, r->correlationId, span_type};                     \
    }

static activity read_record(const CUpti_Activity *record) {
    switch (record->kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
        READ_AS(CUpti_ActivityKernel10, r->name, FL_SPAN_KERNEL)
    case CUPTI_ACTIVITY_KIND_MEMCPY:
        READ_AS(CUpti_ActivityMemcpy6, name_copy(r->copyKind), FL_SPAN_COPY)
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
        READ_AS(CUpti_ActivityMemcpyPtoP4, name_copy(r->copyKind), FL_SPAN_COPY)
    case CUPTI_ACTIVITY_KIND_MEMSET:
        READ_AS(CUpti_ActivityMemset4, "fill", FL_SPAN_COPY)
    case CUPTI_ACTIVITY_KIND_GRAPH_TRACE:
        READ_AS(CUpti_ActivityGraphTrace2, "graph", FL_SPAN_GRAPH)
    default:
        return (activity){0};
    }
}

static void write_stray(const activity *a) {
    __typeof__(*streams) *known = &streams[a->stream % STREAMS];
    if (!known->track || known->id != a->stream) {
        known->id = a->stream;
        known->track = fl_time_track((CUdevice)a->device, "other streams");
    }
    fl_time_write(&(fl_span){a->start, a->end, .name = fl_timing_name(a->name),
                             .track = known->track, .type = a->type});
}

static void take(activity a, uint64_t clock_offset) {
    if (!a.name || !a.start || a.end < a.start)
        return;
    fl_time_entry *entry = find_entry(a.correlation);
    a.start += clock_offset;
    a.end += clock_offset;
    if (!entry || entry->type != a.type) {
        write_stray(&a);
    } else if (!entry->by_events) {
        streams[a.stream % STREAMS].id = a.stream;
        streams[a.stream % STREAMS].track = entry->track;
        fl_journal_time(entry, fl_timing_name(a.type == FL_SPAN_GRAPH ? entry->name : a.name),
                        a.start, a.end);
    }
}

/* A clock of the probe's choice would stay in force for the program's profiler. */
static uint64_t find_clock_offset(void) {
    uint64_t offset = 0;
    for (uint64_t tries = 0, best = UINT64_MAX; tries < 3; tries++) {
        uint64_t theirs = 0;
        uint64_t before = fl_now_ns();
        cupti.cuptiGetTimestamp(&theirs);
        uint64_t took = fl_now_ns() - before;
        if (took < best)
            offset = before + took / 2 - theirs;
        best = FL_MIN(best, took);
    }
    return offset;
}

static void lend_buffer(uint8_t **records, size_t *size, size_t *most_records) {
    buffer *b = NULL;
    for (int i = 0; !b && i < SPARE_BUFFERS; i++)
        b = atomic_exchange(&spare_buffers[i], NULL);
    b = b ? b : malloc(sizeof *b);
    *records = b ? b->records : NULL;
    *size = b ? sizeof b->records : 0;
    *most_records = 0;
}

/* CUPTI holds its locks here, so the records are read later. */
static void take_buffer(CUcontext context, uint32_t stream, uint8_t *records, size_t size,
                        size_t filled) {
    (void)size;
    size_t dropped = 0;
    if (!cupti.cuptiActivityGetNumDroppedRecords(context, stream, &dropped) && dropped)
        fl_record_lost(dropped);
    buffer *b = (buffer *)records;
    if (!b)
        return;
    b->filled = filled;
    b->next = full_buffers;
    while (!atomic_compare_exchange_weak(&full_buffers, &b->next, b))
        ;
}

static void read_buffer(buffer *b) {
    uint64_t clock_offset = find_clock_offset();
    pthread_mutex_lock(&fl_time_reading);
    for (CUpti_Activity *r = NULL; !cupti.cuptiActivityGetNextRecord(b->records, b->filled, &r);)
        take(read_record(r), clock_offset);
    pthread_mutex_unlock(&fl_time_reading);
    for (int i = 0; b && i < SPARE_BUFFERS; i++)
        b = atomic_exchange(&spare_buffers[i], b);
    free(b);
}

static void follow_calls(void) {
    const CUpti_CallbackDomain domain = CUPTI_CB_DOMAIN_DRIVER_API;
    for (uint32_t id = 1; id < MOST_FUNCTIONS; id++) {
        const char *name = NULL;
        if (!cupti.cuptiGetCallbackName(domain, id, &name) && name &&
            !fnmatch("cu@(Launch|Memcpy|Memset|GraphLaunch)*", name, FNM_EXTMATCH))
            cupti.cuptiEnableCallback(1, subscriber, domain, id);
    }
}

const char *fl_tracer_start(void) {
    static const char refused[] = "CUPTI is in use, or cannot trace with this driver";
    if (fl_cupti_is_in_program())
        return "the program has CUPTI linked in";
    if (!fl_cupti_load(&cupti))
        return "no CUPTI for this driver was found";
    if (cupti.cuptiSubscribe(&subscriber, note_call, NULL))
        return refused;
    if (cupti.cuptiActivityRegisterCallbacks(lend_buffer, take_buffer) ||
        cupti.cuptiActivityEnable(kinds[0])) {
        cupti.cuptiUnsubscribe(subscriber);
        return refused;
    }
    for (size_t i = 1; i < FL_COUNT(kinds); i++)
        cupti.cuptiActivityEnable(kinds[i]);
    follow_calls();
    return NULL;
}

void fl_tracer_read(void) {
    for (buffer *b = atomic_exchange(&full_buffers, NULL), *next; b; b = next) {
        next = b->next;
        read_buffer(b);
    }
}

void fl_tracer_flush(bool forced) {
    cupti.cuptiActivityFlushAll(forced ? CUPTI_ACTIVITY_FLAG_FLUSH_FORCED : 0);
    fl_tracer_read();
}

void fl_tracer_pause(void) {
    for (size_t i = 0; i < FL_COUNT(kinds); i++)
        cupti.cuptiActivityDisable(kinds[i]);
}

/* To detach is not safe while other threads call the driver, so only another copy gets that. */
void fl_tracer_stop(const void *their_function) {
    Dl_info ours;
    Dl_info theirs;
    fl_tracer_flush(true);
    cupti.cuptiUnsubscribe(subscriber);
    if (!dladdr(their_function, &theirs) || !dladdr((void *)cupti.cuptiFinalize, &ours) ||
        ours.dli_fbase != theirs.dli_fbase) {
        cupti.cuptiFinalize();
        fl_timing_note(
            "The program's profiler has its own copy of CUPTI, which may refuse to start "
            "after another: if so, use --no-cupti.");
    }
}
