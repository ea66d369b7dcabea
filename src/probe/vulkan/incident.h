/* incident.h: records a hang or a loss of the device, with the state of all work around it. */
#ifndef FL_VULKAN_INCIDENT_H
#define FL_VULKAN_INCIDENT_H

#include "probe/vulkan/survey.h"

/* Hold the device's lock. */
void fl_vk_record_stall(fl_vk_device *device, const fl_vk_queue *queue,
                        fl_incident_event *incident);

/* Records the loss, unless it has been. Returns its outcome, or NULL if there was no room. */
fl_outcome_event *fl_vk_note_loss(fl_vk_device *device);

/* work_items.c: returns the order of the first pass in flight, or 0. */
uint64_t fl_vk_record_work(fl_arena *arena, fl_vk_device *device, const fl_vk_queue *queue,
                           uint64_t incident, const fl_vk_entry *entries);

#endif
