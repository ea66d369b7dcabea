/* guest.h: what every probe does to, or says about, the process that it lives in. */
#ifndef FL_PROBE_GUEST_H
#define FL_PROBE_GUEST_H

#include "base/thread.h"
#include "record/writer.h"

/* Call after recording an error. Under --break, the first call raises SIGTRAP. */
void fl_break_on_error(void);

typedef struct {
    fl_unchecked_event event;
    const char *function, *shader_name, *reason, *remedy;
} fl_unchecked;

/* These two record each distinct fact once, however often they are called. */
void fl_record_unchecked(const fl_unchecked *unchecked);
/* Returns the record, which may be updated in place, or NULL if it is not new. */
fl_coverage_event *fl_record_coverage(const fl_coverage_event *coverage);

/* The count of a site's failures, to be updated in place, or NULL. */
fl_tally_event *fl_record_tally(uint64_t site);

#endif
