/* misuse.h: findings for what the Khronos validation layer says. */
#ifndef FL_ANALYSIS_MISUSE_H
#define FL_ANALYSIS_MISUSE_H

#include "analysis/process.h"

/* Call it after the finders of bad accesses: it leaves out what their findings already say. */
void fl_find_misuse(fl_process *process, json_t *findings);

#endif
