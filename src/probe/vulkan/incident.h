/* incident.h: records a hang or a loss of the device, with the state of all work around it. */
#ifndef FL_VULKAN_INCIDENT_H
#define FL_VULKAN_INCIDENT_H

#include "probe/vulkan/queues.h"

/* Hold the device's lock. */
void fl_vk_record_stall(fl_vk_device *device, const fl_vk_queue *queue,
                        fl_incident_event *incident);

/* Records the loss, unless it has been. Returns its outcome, or NULL if there was no room. */
fl_outcome_event *fl_vk_note_loss(fl_vk_device *device);

#endif
