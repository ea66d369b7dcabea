/* confirmation.h: the runs that the host has seen end. Hold the device's lock. */
#ifndef FL_VULKAN_CONFIRMATION_H
#define FL_VULKAN_CONFIRMATION_H

#include "probe/vulkan/queues.h"

/* Notes that a run has ended, and so all before it on its queue. Accepts NULL. */
void fl_vk_confirm(fl_vk_device *device, fl_vk_run *run);
/* The same, where it is the program that has waited for it. */
void fl_vk_confirm_wait(fl_vk_device *device, fl_vk_run *run);

/* On a lost device a wait may succeed though its work never ended. So a signal is only believed,
 * after a loss, if the device was seen sound later. This notes what the marks show of that. */
void fl_vk_note_soundness(fl_vk_device *device);

#endif
