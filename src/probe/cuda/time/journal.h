/* journal.h: a lane's timed work and ranges, from their calls until their times are known.
 *
 * The lane's thread adds entries without a lock. Later, under fl_time_reading, events or CUPTI give
 * each its times, and the entries retire in order, which is when ranges get theirs. */
#ifndef FL_CUDA_TIME_JOURNAL_H
#define FL_CUDA_TIME_JOURNAL_H

#include "probe/cuda/queue.h"
#include "probe/cuda/time/spans.h"
#include "timer/cuda_stamps.h"

enum { FL_JOURNAL_ENTRIES = 1 << 14 };

typedef enum {
    FL_ENTRY_CALLED,  /* the call is not back */
    FL_ENTRY_TRACED,  /* it waits for CUPTI's record */
    FL_ENTRY_STAMPED, /* it waits for its events */
    FL_ENTRY_TIMED,
    FL_ENTRY_VOID,
    FL_ENTRY_RANGE,    /* opens a range */
    FL_ENTRY_SIGNPOST, /* all that its range holds; it stands where the work before it ends */
} fl_entry_state;

typedef struct fl_time_entry {
    uint64_t call_ns;
    union {
        const char *name; /* lasts as long as the process */
        uint64_t range_name;
    };
    uint64_t start_ns, end_ns;
    fl_cuda_stamp start, end;
    uint64_t track;
    fl_cuda_lane *lane;
    _Atomic uint32_t correlation;
    uint32_t thread;
    _Atomic uint8_t state;
    uint8_t type;  /* an fl_span_type */
    uint8_t depth; /* of the ranges around it */
    bool by_events;
} fl_time_entry;

typedef struct fl_time_journal {
    /* The lane's thread's. */
    _Atomic uint64_t written;
    uint64_t freed; /* entries whose stamps it has taken back */
    uint64_t track, label_changes;
    uint32_t assignment, thread, depth;
    uint64_t pushed_ns[FL_LABEL_DEPTH];
    fl_cuda_stamps stamps;
    /* The reader's. */
    _Alignas(64) _Atomic uint64_t retired;
    uint64_t last_end_ns;
    uint64_t reached_ns; /* by the entries that have retired */
    uint32_t open_count;
    fl_span open[FL_LABEL_DEPTH];

    _Alignas(64) fl_time_entry entries[FL_JOURNAL_ENTRIES];
} fl_time_journal;

static inline fl_time_entry *fl_journal_entry(fl_time_journal *journal, uint64_t index) {
    return &journal->entries[index % FL_JOURNAL_ENTRIES];
}

/* Call once, before the rest. */
void fl_journal_start(void);
/* Adds an entry for an item that has begun in its lane. NULL if there is no room. */
fl_time_entry *fl_journal_add(const fl_cuda_item *item, const fl_cuda_thread *thread,
                              bool by_events);
/* Once the entry's call is back. */
void fl_journal_queued(fl_time_entry *entry, fl_entry_state state);

/* All that follows needs fl_time_reading. */

/* Gives an entry its times, and writes its span. */
void fl_journal_time(fl_time_entry *entry, uint64_t name, uint64_t start_ns, uint64_t end_ns);
/* Whether it was queued, is sure to get a time, and has none yet. */
bool fl_journal_misses_time(const fl_time_entry *entry);
/* Retires the entries that wait for nothing. Returns the most that a journal has left. */
uint64_t fl_journals_retire(void);
/* Retires every entry of a context, or of all if it is NULL, and ends the open ranges. */
void fl_journals_close(const fl_cuda_context *only);

/* Calls `visit` on each journal of a context, or of all if it is NULL. */
void fl_journal_each(const fl_cuda_context *only, void (*visit)(fl_time_journal *journal));

#endif
