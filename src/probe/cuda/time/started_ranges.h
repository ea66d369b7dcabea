/* started_ranges.h: NVTX ranges that are started and ended. Unlike a pushed range, one holds the
 * work of every thread, may end on another thread, and need not nest. */
#ifndef FL_CUDA_TIME_STARTED_RANGES_H
#define FL_CUDA_TIME_STARTED_RANGES_H

#include "probe/cuda/time/journal.h"

/* Returns an id for its end, or 0 if it is not timed. Both accept what NVTX does. */
uint64_t fl_time_start_range(const char *text);
void fl_time_end_range(uint64_t id);

/* These need fl_time_reading. */

/* Gives the ranges a journal's entries from `first` up to `end`, which are about to retire. */
void fl_started_ranges_cover(fl_time_journal *journal, uint64_t first, uint64_t end);
/* Keeps out of the next writing those that may hold a call between these times. */
void fl_started_ranges_hold(uint64_t first_ns, uint64_t last_ns);
/* Writes those that ended by that time. Entries from before it have retired, or been held for. */
void fl_started_ranges_write(uint64_t until_ns);

#endif
