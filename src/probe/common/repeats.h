/* repeats.h: a failure is recorded once for each place, and then only counted. */
#ifndef FL_PROBE_REPEATS_H
#define FL_PROBE_REPEATS_H

#include "record/writer.h"

/* Counts a failure at `site`. True if it is the first there and should be recorded. `loss` is the
 * outcome that it passes on, or NULL; only the first few such echoes are recorded. */
bool fl_count_failure(uint64_t site, fl_outcome_event *loss);
/* Says where the site's repeats are counted: in its event, or nowhere if that is NULL. */
void fl_count_repeats_in(uint64_t site, fl_failure_event *event);

#endif
