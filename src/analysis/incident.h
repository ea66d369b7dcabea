/* incident.h: findings for faults of a device, and for work that hangs. */
#ifndef FL_ANALYSIS_INCIDENT_H
#define FL_ANALYSIS_INCIDENT_H

#include "analysis/process.h"

void fl_find_incidents(fl_process *process, json_t *findings);

#endif
