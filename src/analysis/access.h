/* access.h: findings for the accesses that a check blocked. */
#ifndef FL_ANALYSIS_ACCESS_H
#define FL_ANALYSIS_ACCESS_H

#include "analysis/process.h"

void fl_find_bad_accesses(fl_process *process, json_t *findings);

#endif
