/* A range is only two times on the host's clock, so it costs a launch nothing: the reader matches
 * it with the times of the calls. */
#include "probe/cuda/time/started_ranges.h"

#include <stdlib.h>
#include <unistd.h>
#include <utlist.h>

#include "base/map.h"
#include "record/settings.h"
#include "record/timing.h"

/* Each open range is matched with every launch. */
enum { MOST_OPEN = 256, MOST_KEPT = 1 << 17 };

/* The part of a range on one stream. */
typedef struct part {
    struct part *next;
    fl_span span;
} part;

typedef struct range {
    struct range *prev, *next;
    uint64_t started_ns, ended_ns;
    uint64_t work_before;
    uint32_t thread;
    bool held;
    part *parts;
    fl_label label;
} range;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static range *ranges; /* in order of their starts */
static unsigned kept;
static fl_map open_ranges;

static void forget_in_child(void) {
    pthread_mutex_init(&lock, NULL);
    ranges = NULL;
    kept = 0;
    open_ranges = (fl_map){0};
}

static void watch_forks(void) {
    pthread_atfork(NULL, NULL, forget_in_child);
}

static void drop(range *r) {
    DL_DELETE(ranges, r); /* NOLINT(clang-analyzer-core.NullDereference) */
    kept--;
    free(r);
}

uint64_t fl_time_start_range(const char *text) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    static uint64_t last_id;
    if (fl_settings_get()->mode != FL_MODE_TIME)
        return 0;
    pthread_once(&once, watch_forks);
    pthread_mutex_lock(&lock);
    range *r = open_ranges.count < MOST_OPEN && kept < MOST_KEPT ? malloc(sizeof *r) : NULL;
    uint64_t id = r && fl_map_put(&open_ranges, last_id + 1, r) ? ++last_id : 0;
    if (id) {
        *r = (range){.started_ns = fl_now_ns(),
                     .ended_ns = UINT64_MAX,
                     .work_before = fl_record_work(0),
                     .thread = (uint32_t)gettid()};
        fl_label_set(&r->label, text);
        DL_APPEND(ranges, r);
        kept++;
    } else {
        free(r);
        fl_timing_note("Some started NVTX ranges have no time, since too many were open at once.");
    }
    pthread_mutex_unlock(&lock);
    return id;
}

void fl_time_end_range(uint64_t id) {
    if (!id)
        return;
    pthread_mutex_lock(&lock);
    range *r = fl_map_take(&open_ranges, id);
    if (r && !r->parts && r->work_before == fl_record_work(0))
        drop(r);
    else if (r)
        r->ended_ns = fl_now_ns();
    pthread_mutex_unlock(&lock);
}

static void cover(range *r, const fl_time_entry *entry) {
    part *p;
    LL_SEARCH_SCALAR(r->parts, p, span.track, entry->track);
    if (!p && (p = malloc(sizeof *p))) {
        p->span =
            fl_empty_range(fl_timing_name(r->label.text), r->started_ns, entry->track, r->thread);
        LL_PREPEND(r->parts, p);
    }
    if (p)
        fl_range_cover(&p->span, entry->start_ns, entry->end_ns);
}

void fl_started_ranges_cover(fl_time_journal *journal, uint64_t first, uint64_t end) {
    pthread_mutex_lock(&lock);
    for (range *r = ranges; r && first < end; r = r->next) {
        while (first < end && fl_journal_entry(journal, first)->call_ns < r->started_ns)
            first++;
        for (uint64_t n = first; n < end && fl_journal_entry(journal, n)->call_ns <= r->ended_ns;
             n++)
            if (fl_journal_entry(journal, n)->state == FL_ENTRY_TIMED)
                cover(r, fl_journal_entry(journal, n));
    }
    pthread_mutex_unlock(&lock);
}

void fl_started_ranges_hold(uint64_t first_ns, uint64_t last_ns) {
    pthread_mutex_lock(&lock);
    for (range *r = ranges; r && r->started_ns <= last_ns; r = r->next)
        r->held |= r->ended_ns >= first_ns;
    pthread_mutex_unlock(&lock);
}

/* Writing may wait for the disk, so the program's own calls are let in first. */
void fl_started_ranges_write(uint64_t until_ns) {
    part *due = NULL;
    pthread_mutex_lock(&lock);
    for (range *r = ranges, *next; r; r = next) {
        bool held = r->held;
        next = r->next;
        r->held = false;
        if (held || r->ended_ns > until_ns)
            continue;
        LL_CONCAT(r->parts, due);
        due = r->parts;
        r->parts = NULL;
        if (r->ended_ns != UINT64_MAX)
            drop(r);
    }
    pthread_mutex_unlock(&lock);
    for (part *next; due; due = next) {
        next = due->next;
        fl_range_write(&due->span);
        free(due);
    }
}
