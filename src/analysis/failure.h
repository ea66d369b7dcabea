/* failure.h: findings for API calls that failed. */
#ifndef FL_ANALYSIS_FAILURE_H
#define FL_ANALYSIS_FAILURE_H

#include "analysis/process.h"

void fl_find_failed_calls(fl_process *process, json_t *findings);

/* The call as the program made it: {"call", "code", "stack"}. */
json_t *fl_failure_site(fl_process *process, const fl_event *event);

/* The same for all findings with one call, code and line. */
uint64_t fl_failure_identity(const json_t *finding);

#endif
