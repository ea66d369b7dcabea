#include "probe/cuda/time/journal.h"

#include <stdio.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/map.h"
#include "probe/cuda/graph.h"
#include "probe/cuda/time/started_ranges.h"
#include "record/timing.h"

static _Atomic int64_t unrecorded;
static _Atomic int64_t *unread = &unrecorded;
static uint32_t settled; /* of those, since the last flush */

/* The driver reuses handles, so a program that makes streams without end has few tracks. */
static uint64_t track_of(const fl_cuda_lane *lane, CUstream stream) {
    static fl_map numbers;
    static atomic_uint count;
    char name[32] = "default stream";
    uint64_t key = stream == CU_STREAM_PER_THREAD ? (uintptr_t)lane : (uintptr_t)stream;
    if (stream != CU_STREAM_LEGACY) {
        if (!fl_map_get(&numbers, key))
            fl_map_put(&numbers, key, (void *)(uintptr_t)++count);
        snprintf(name, sizeof name, "stream %u", (unsigned)(uintptr_t)fl_map_get(&numbers, key));
    }
    return fl_time_track(lane->context->device, name);
}

static fl_time_journal *journal_of(fl_cuda_lane *lane, CUstream stream) {
    if (!lane->journal)
        lane->journal = fl_cuda_map_zeros(sizeof(fl_time_journal));
    fl_time_journal *journal = lane->journal;
    if (journal && journal->assignment != lane->assignments) {
        journal->assignment = lane->assignments;
        journal->track = track_of(lane, stream);
        journal->thread = (uint32_t)gettid();
        journal->label_changes = journal->depth = 0;
    }
    return journal;
}

static FL_HOT fl_time_entry *append(fl_time_journal *journal, fl_time_entry entry) {
    uint64_t index = atomic_load_explicit(&journal->written, memory_order_relaxed);
    entry.track = journal->track;
    entry.thread = journal->thread;
    entry.depth = (uint8_t)journal->depth;
    memcpy(fl_journal_entry(journal, index), &entry, sizeof entry);
    __builtin_prefetch(fl_journal_entry(journal, index + 2), 1);
    __builtin_prefetch(&fl_journal_entry(journal, index + 2)->state, 1);
    atomic_store_explicit(&journal->written, index + 1, memory_order_release);
    return fl_journal_entry(journal, index);
}

/* A range enters a journal with its first work there. The time of its push tells it from others. */
static void follow_ranges(fl_time_journal *journal, const fl_cuda_thread *thread) {
    uint32_t depth = (uint32_t)FL_MIN(thread->labels.depth, FL_LABEL_DEPTH);
    uint32_t same = 0;
    while (same < FL_MIN(depth, journal->depth) &&
           journal->pushed_ns[same] == thread->pushed_ns[same])
        same++;
    for (journal->depth = same; journal->depth < depth; journal->depth++) {
        uint32_t level = journal->depth;
        journal->pushed_ns[level] = thread->pushed_ns[level];
        append(journal,
               (fl_time_entry){.call_ns = thread->pushed_ns[level],
                               .range_name = fl_timing_name(thread->labels.labels[level].text),
                               .state = FL_ENTRY_RANGE});
    }
    journal->label_changes = thread->labels.changes;
}

static bool make_room(fl_time_journal *journal, bool by_events) {
    uint64_t retired = journal->retired;
    for (; by_events && journal->freed < retired; journal->freed++) {
        fl_cuda_stamps_give_back(&journal->stamps,
                                 fl_journal_entry(journal, journal->freed)->start);
        fl_cuda_stamps_give_back(&journal->stamps, fl_journal_entry(journal, journal->freed)->end);
    }
    journal->freed = retired;
    return journal->written - retired + FL_LABEL_DEPTH < FL_JOURNAL_ENTRIES;
}

FL_HOT fl_time_entry *fl_journal_add(const fl_cuda_item *item, const fl_cuda_thread *thread,
                                     bool by_events) {
    static const uint8_t types[] = {[FL_WORK_KERNEL] = FL_SPAN_KERNEL,
                                    [FL_WORK_GRAPH] = FL_SPAN_GRAPH,
                                    [FL_WORK_COPY] = FL_SPAN_COPY,
                                    [FL_WORK_SIGNPOST] = FL_SPAN_LABEL};
    const fl_work *work = &item->work;
    fl_time_journal *journal = item->lane ? journal_of(item->lane, item->stream) : NULL;
    if (!journal || !make_room(journal, by_events))
        return NULL;
    if (journal->label_changes != thread->labels.changes)
        follow_ranges(journal, thread);
    return append(journal, (fl_time_entry){.call_ns = fl_now_ns(),
                                           .name = work->type == FL_WORK_GRAPH
                                                       ? fl_cuda_graph_title(work->detail)
                                                       : work->name,
                                           .lane = item->lane,
                                           .type = types[work->type],
                                           .by_events = by_events});
}

static bool is_due(const fl_time_entry *entry, fl_entry_state state) {
    return state == FL_ENTRY_STAMPED || (state == FL_ENTRY_TRACED && entry->type != FL_SPAN_COPY);
}

/* The count is kept in the recording, so that it holds however the process ends. */
void fl_journal_start(void) {
    fl_missing_times_event *event =
        fl_timing_missing("it was not read before a fault, or the end of its context or process");
    unread = event ? &event->count : unread;
}

void fl_journal_queued(fl_time_entry *entry, fl_entry_state state) {
    uint8_t called = FL_ENTRY_CALLED; /* unless its record has come already */
    if (atomic_compare_exchange_strong(&entry->state, &called, state) && is_due(entry, state))
        ++*unread;
}

void fl_journal_time(fl_time_entry *entry, uint64_t name, uint64_t start_ns, uint64_t end_ns) {
    /* The clocks agree only to some microseconds, and no arrow may point back in time. */
    fl_time_write(&(fl_span){start_ns, end_ns, FL_MIN(entry->call_ns, start_ns), name, entry->track,
                             entry->thread, entry->type});
    entry->start_ns = entry->state == FL_ENTRY_TIMED ? FL_MIN(entry->start_ns, start_ns) : start_ns;
    entry->end_ns = entry->state == FL_ENTRY_TIMED ? FL_MAX(entry->end_ns, end_ns) : end_ns;
    settled += is_due(entry, atomic_exchange(&entry->state, FL_ENTRY_TIMED));
}

static void close_ranges(fl_time_journal *journal, uint32_t depth) {
    while (journal->open_count > depth) {
        fl_span *range = &journal->open[--journal->open_count];
        fl_range_write(range);
        if (journal->open_count)
            fl_range_cover(range - 1, range->start_ns, range->end_ns);
    }
}

static void retire(fl_time_journal *journal, const fl_time_entry *entry) {
    close_ranges(journal, entry->depth);
    if (entry->state == FL_ENTRY_RANGE)
        journal->open[journal->open_count++] =
            fl_empty_range(entry->range_name, entry->call_ns, entry->track, entry->thread);
    if (entry->state != FL_ENTRY_TIMED && entry->state != FL_ENTRY_SIGNPOST)
        return;
    bool timed = entry->state == FL_ENTRY_TIMED;
    journal->reached_ns = FL_MAX(journal->reached_ns, timed ? entry->end_ns : entry->call_ns);
    if (journal->open_count)
        fl_range_cover(&journal->open[journal->open_count - 1],
                       timed ? entry->start_ns : journal->reached_ns,
                       timed ? entry->end_ns : journal->reached_ns);
}

/* Some copies get no record from CUPTI, and it may drop others. Neither blocks a journal for good.
 */
static bool waits(const fl_time_entry *entry, uint64_t behind) {
    uint64_t patience =
        FL_JOURNAL_ENTRIES - FL_JOURNAL_ENTRIES / (entry->type == FL_SPAN_COPY ? 2 : 16);
    return entry->state == FL_ENTRY_CALLED || entry->state == FL_ENTRY_STAMPED ||
           (entry->state == FL_ENTRY_TRACED && behind < patience);
}

bool fl_journal_misses_time(const fl_time_entry *entry) {
    return is_due(entry, entry->state);
}

static void retire_up_to(fl_time_journal *journal, uint64_t end) {
    fl_started_ranges_cover(journal, journal->retired, end);
    for (uint64_t next = journal->retired; next < end; next++)
        retire(journal, fl_journal_entry(journal, next));
    journal->retired = end;
}

static void flush(void) {
    fl_time_flush();
    if (settled)
        *unread -= settled;
    settled = 0;
}

static uint64_t most_waiting;

static void retire_finished(fl_time_journal *journal) {
    uint64_t written = journal->written;
    uint64_t end = journal->retired;
    while (end < written && !waits(fl_journal_entry(journal, end), written - end))
        end++;
    if (end < written)
        fl_started_ranges_hold(fl_journal_entry(journal, end)->call_ns,
                               fl_journal_entry(journal, written - 1)->call_ns);
    most_waiting = FL_MAX(most_waiting, written - end);
    retire_up_to(journal, end);
}

uint64_t fl_journals_retire(void) {
    uint64_t now = fl_now_ns();
    most_waiting = 0;
    fl_journal_each(NULL, retire_finished);
    fl_started_ranges_write(now);
    flush();
    return most_waiting;
}

static void retire_all(fl_time_journal *journal) {
    retire_up_to(journal, journal->written);
    close_ranges(journal, 0);
}

void fl_journals_close(const fl_cuda_context *only) {
    fl_journal_each(only, retire_all);
    if (!only)
        fl_started_ranges_write(UINT64_MAX);
    flush();
}

void fl_journal_each(const fl_cuda_context *only, void (*visit)(fl_time_journal *journal)) {
    for (const fl_cuda_context *context = fl_cuda_contexts; context; context = context->next)
        for (fl_cuda_lane *lane = context->lanes; lane && (!only || context == only);
             lane = lane->next)
            if (lane->journal)
                visit(lane->journal);
}
