/* vulkan_cause.h: why a Vulkan call failed. */
#ifndef FL_ANALYSIS_VULKAN_CAUSE_H
#define FL_ANALYSIS_VULKAN_CAUSE_H

#include "analysis/facts.h"

/* NULL if nothing is known beyond the code. It may also add a hint and a resource to the finding.
 */
json_t *fl_vulkan_cause(const fl_failure *failure);

#endif
