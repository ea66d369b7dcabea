/* facts.h: a failed call, and what was recorded with it. */
#ifndef FL_ANALYSIS_FACTS_H
#define FL_ANALYSIS_FACTS_H

#include "analysis/process.h"

typedef struct {
    fl_process *process;
    const fl_event *event;
    fl_failure_event body;
    json_t *finding;
} fl_failure;

/* Its arguments come first, and then the limits. False past the last. */
bool fl_fact_at(const fl_failure *failure, size_t index, fl_fact *fact);

bool fl_has_fact(const fl_failure *failure, const char *name);

/* 0 for one that was not recorded. */
uint64_t fl_fact_of(const fl_failure *failure, const char *name);

/* The kernel or variable that the call was about: {"function", "size"}, or NULL. */
json_t *fl_failure_symbol(fl_process *process, const fl_event *event);

/* The allocation that an argument points into, or NULL. */
const fl_event *fl_failure_region(const fl_failure *failure, const char *argument,
                                  fl_region_event *region);

/* Gives the finding the size of an allocation that failed, or a hint if that is no size. */
void fl_failure_add_request(const fl_failure *failure, uint64_t bytes);

#endif
