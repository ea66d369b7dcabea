/* region.h: an allocation that bears on a failed call or a fault, from an FL_EVENT_REGION. */
#ifndef FL_ANALYSIS_REGION_H
#define FL_ANALYSIS_REGION_H

#include "analysis/process.h"

const char *fl_space_name(uint32_t space);

/* In the shape of a finding's `resource`. */
json_t *fl_region_describe(fl_process *process, const fl_event *region);

/* Makes it the finding's resource, and notes where it was made and freed. */
void fl_region_blame(fl_process *process, const fl_event *region, uint64_t address,
                     json_t *finding);

/* " at main.cu:12", or "" if that stack has no line. */
json_t *fl_region_place(fl_process *process, const fl_event *region, int part);

#endif
