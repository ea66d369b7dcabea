/* tracer.h: times work by CUPTI's activity records. */
#ifndef FL_CUDA_TIME_TRACER_H
#define FL_CUDA_TIME_TRACER_H

#include "probe/cuda/time/journal.h"

/* Call before there is a context. Returns why it cannot start, or NULL. */
const char *fl_tracer_start(void);
/* The entry that the calling thread is about to queue, and NULL once it has. */
void fl_tracer_expect(fl_time_entry *entry);

/* Takes the full buffers that CUPTI has given back. Unlike a flush, it never holds up a launch. */
void fl_tracer_read(void);
/* Takes the buffers whose work is all done, or with `forced` all: the rest then gets no time. */
void fl_tracer_flush(bool forced);
/* Ends the tracing of new work. */
void fl_tracer_pause(void);
/* Lets go of CUPTI for a profiler, given a function of the copy that it uses, or NULL. */
void fl_tracer_stop(const void *their_function);

#endif
