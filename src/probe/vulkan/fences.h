/* fences.h: what waits and fences tell of the runs that have ended. Hold the device's lock. */
#ifndef FL_VULKAN_FENCES_H
#define FL_VULKAN_FENCES_H

#include "probe/vulkan/queues.h"

/* Notes that a run has ended, and so all before it on its queue. Accepts NULL. */
void fl_vk_confirm(fl_vk_device *device, fl_vk_run *run);

/* For a run that lacks a mark at one of its ends. The second accepts one that is not polled. */
void fl_vk_start_polling(fl_vk_device *device, fl_vk_run *run, VkFence fence);
void fl_vk_stop_polling(fl_vk_device *device, fl_vk_run *run);
void fl_vk_poll_fences(fl_vk_device *device);

/* On a lost device a wait may succeed though its work never ended. So a fence is only believed,
 * after a loss, if the device was seen sound later. This notes what the marks show of that. */
void fl_vk_note_soundness(fl_vk_device *device);

/* An unsignalled fence of the layer's own, for a brief run that was given none. VK_NULL_HANDLE if
 * the queue's last one is still in use. */
VkFence fl_vk_spare_fence(fl_vk_device *device, fl_vk_queue *queue);
void fl_vk_release_spare_fence(const fl_vk_device *device, const fl_vk_queue *queue);

#endif
