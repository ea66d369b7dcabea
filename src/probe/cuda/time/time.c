/* time.c: chooses how work is timed, and reads the times on a thread of its own. */
#include "probe/cuda/time/time.h"

#include <stdio.h>
#include <unistd.h>

#include "probe/common/guest.h"
#include "probe/cuda/arming.h"
#include "probe/cuda/profiler.h"
#include "probe/cuda/time/events.h"
#include "probe/cuda/time/tracer.h"
#include "record/settings.h"
#include "record/timing.h"

enum { TICK_US = 10000, HANDOVER_TICKS = 200, TICKS_A_FLUSH = 10, BACKLOG = 4096 };

_Atomic(fl_time_source) fl_time_by;

/* Held while CUPTI is started, flushed or given up. It comes after fl_cuda_lifetimes. */
static pthread_mutex_t tracing_lock = PTHREAD_MUTEX_INITIALIZER;
static bool tracing;
static atomic_bool program_profiles;
static _Atomic pid_t owner;

FL_HOT void fl_time_begin(fl_cuda_item *item, const fl_cuda_thread *thread) {
    fl_time_entry *signpost = item->work.type == FL_WORK_SIGNPOST
                                  ? fl_journal_add(item, thread, fl_time_by == FL_TIME_BY_EVENTS)
                                  : NULL;
    if (signpost)
        signpost->state = FL_ENTRY_SIGNPOST;
    if (item->work.type > FL_WORK_COPY)
        return;
    bool by_events = fl_time_by == FL_TIME_BY_EVENTS;
    fl_tracer_expect(item->entry = fl_journal_add(item, thread, by_events));
    if (item->entry && by_events)
        fl_events_begin(item);
    else if (!item->entry && by_events)
        fl_record_lost(1);
    else if (!item->entry)
        fl_timing_note("Some work came too fast to be tied to its call, and is in no range.");
}

FL_HOT void fl_time_end(const fl_cuda_item *item, CUresult result) {
    fl_time_entry *entry = item->entry;
    fl_tracer_expect(NULL);
    if (entry->by_events)
        fl_events_end(item, result);
    else
        fl_journal_queued(entry, result ? FL_ENTRY_VOID : FL_ENTRY_TRACED);
}

static void flush_tracer(bool forced) {
    pthread_mutex_lock(&tracing_lock);
    if (tracing)
        fl_tracer_flush(forced);
    pthread_mutex_unlock(&tracing_lock);
}

/* Needs fl_cuda_lifetimes. */
static void read_events(const fl_cuda_context *only, bool last) {
    if (fl_time_by != FL_TIME_BY_EVENTS)
        return;
    pthread_mutex_lock(&fl_time_reading);
    for (fl_cuda_context *context = fl_cuda_contexts; context; context = context->next)
        if (!only || context == only)
            fl_events_read(context, last);
    pthread_mutex_unlock(&fl_time_reading);
}

static void read_tracer(void) {
    pthread_mutex_lock(&tracing_lock);
    if (tracing)
        fl_tracer_read();
    pthread_mutex_unlock(&tracing_lock);
}

static uint64_t retire(void) {
    pthread_mutex_lock(&fl_time_reading);
    uint64_t waiting = fl_journals_retire();
    pthread_mutex_unlock(&fl_time_reading);
    return waiting;
}

static void *read_times(void *unused) {
    fl_cuda_adopt_thread();
    for (unsigned tick = 1;; tick++) {
        usleep(TICK_US);
        read_tracer();
        pthread_mutex_lock(&fl_cuda_lifetimes);
        read_events(NULL, false);
        pthread_mutex_unlock(&fl_cuda_lifetimes);
        if (retire() > BACKLOG || tick % TICKS_A_FLUSH == 0) {
            flush_tracer(false);
            retire();
        }
    }
    return unused;
}

void fl_time_start_reading(void) {
    pthread_t thread;
    if (fl_time_by)
        fl_start_thread(&thread, "faultline-time", read_times, NULL);
}

void fl_time_before_end(fl_cuda_context *context) {
    if (!fl_time_by || !context)
        return;
    flush_tracer(false);
    read_events(context, true);
}

void fl_time_after_end(fl_cuda_context *context) {
    if (!fl_time_by || !context)
        return;
    pthread_mutex_lock(&fl_time_reading);
    fl_journals_close(context);
    fl_events_forget(context);
    pthread_mutex_unlock(&fl_time_reading);
}

/* The driver is about to be torn down, so CUPTI is not called again. */
void fl_time_finish(void) {
    if (!fl_time_by)
        return;
    pthread_mutex_lock(&fl_cuda_lifetimes);
    flush_tracer(true);
    read_events(NULL, true);
    pthread_mutex_lock(&fl_time_reading);
    fl_journals_close(NULL);
    pthread_mutex_unlock(&fl_time_reading);
    pthread_mutex_lock(&tracing_lock);
    tracing = false;
    pthread_mutex_unlock(&tracing_lock);
    pthread_mutex_unlock(&fl_cuda_lifetimes);
}

static bool traced_work_is_left;

static void look_for_traced_work(fl_time_journal *journal) {
    for (uint64_t next = journal->retired; next < journal->written; next++)
        traced_work_is_left |= !fl_journal_entry(journal, next)->by_events &&
                               fl_journal_misses_time(fl_journal_entry(journal, next));
}

/* False if some is still to come. */
static bool read_traced_work(void) {
    fl_tracer_flush(false);
    pthread_mutex_lock(&fl_time_reading);
    traced_work_is_left = false;
    fl_journal_each(NULL, look_for_traced_work);
    pthread_mutex_unlock(&fl_time_reading);
    return !traced_work_is_left;
}

/* New work goes between events. CUPTI keeps what it has begun, for a while. */
void fl_time_give_way(const void *their_function) {
    program_profiles = true;
    if (owner != getpid())
        return;
    pthread_mutex_lock(&tracing_lock);
    if (tracing) {
        fl_time_by = FL_TIME_BY_EVENTS;
        fl_cuda_profiler_arrives();
        fl_timing_note("The program then began to use CUPTI, and later work was timed between "
                       "events, which add microseconds to each launch.");
        fl_tracer_pause();
        for (int ticks = 0; !read_traced_work() && ticks < HANDOVER_TICKS; ticks++)
            usleep(TICK_US);
        fl_tracer_stop(their_function);
        tracing = false;
    }
    pthread_mutex_unlock(&tracing_lock);
}

static const char *find_obstacle(void) {
    if (fl_settings_get()->no_cupti)
        return "--no-cupti was given";
    if (program_profiles || fl_cuda_another_tool_is_attached())
        return "another profiler or tool is attached";
    fl_time_by = FL_TIME_BY_CUPTI; /* so that it is not taken for the program's profiler */
    return fl_tracer_start();
}

static void start(void) {
    char note[160];
    owner = getpid();
    fl_journal_start();
    pthread_mutex_lock(&tracing_lock);
    const char *obstacle = find_obstacle();
    tracing = !obstacle;
    fl_time_by = tracing ? FL_TIME_BY_CUPTI : FL_TIME_BY_EVENTS;
    pthread_mutex_unlock(&tracing_lock);
    if (obstacle) {
        snprintf(note, sizeof note,
                 "CUDA work was timed between events, which add microseconds to each launch: %s.",
                 obstacle);
        fl_timing_note(note);
    } else {
        fl_cuda_no_dump = "`time` uses CUPTI, and the driver then writes no dump; for the line, "
                          "use `faultline run` or --no-cupti";
        fl_timing_note("CUDA work was timed by CUPTI, so a fault has a kernel but no line.");
    }
}

/* This layer lies inside the one that arms the dump, and so has its say first. */
FL_CUDA_HOOK(time, cuInit) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    CUresult result = FL_CUDA_PASS(time, cuInit);
    if (!result && fl_settings_get()->mode == FL_MODE_TIME)
        pthread_once(&once, start);
    return result;
}
