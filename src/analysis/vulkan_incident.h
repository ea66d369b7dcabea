/* vulkan_incident.h: what is Vulkan's own in a finding for a lost device or a hang. */
#ifndef FL_ANALYSIS_VULKAN_INCIDENT_H
#define FL_ANALYSIS_VULKAN_INCIDENT_H

#include "analysis/work.h"

/* Whether the work in flight is known to be the cause. A device may also be lost to another
 * process's work, so that takes a faulting address, and no work in an unknown state. */
bool fl_vulkan_is_to_blame(const fl_work_list *work, const fl_incident_event *incident);

/* "pass `blur`", or as much as is known. */
json_t *fl_vulkan_culprit(const fl_suspects *suspects);

/* Adds the command buffers, the signposts and the faulting address, and words a loss. */
void fl_vulkan_explain(const fl_work_list *work, const fl_event *incident, const char *culprit,
                       json_t *finding);

#endif
