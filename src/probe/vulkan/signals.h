/* signals.h: asks a fence or a timeline semaphore whether a run that lacks marks has ended. Hold
 * the device's lock. */
#ifndef FL_VULKAN_SIGNALS_H
#define FL_VULKAN_SIGNALS_H

#include "probe/vulkan/batches.h"
#include "probe/vulkan/queues.h"

/* What a call's last batch signals once all its work has ended, or zero. It needs no lock. */
fl_vk_signal fl_vk_last_signal(fl_vk_device *device, const fl_vk_batches *all);
/* Nor does this. A binary semaphore cannot be asked, and is never reached. */
bool fl_vk_is_reached(fl_vk_device *device, VkSemaphore semaphore, uint64_t value);

void fl_vk_start_polling(fl_vk_device *device, fl_vk_run *run, fl_vk_signal signal);
/* Accepts a run that is not polled. */
void fl_vk_stop_polling(fl_vk_device *device, fl_vk_run *run);
void fl_vk_poll_signal(fl_vk_device *device, fl_vk_run *run);
void fl_vk_poll_signals(fl_vk_device *device);

/* An unsignalled fence of the layer's own, for a call that signals nothing. VK_NULL_HANDLE if the
 * queue's last one is still in use. */
VkFence fl_vk_spare_fence(fl_vk_device *device, fl_vk_queue *queue);
void fl_vk_release_spare_fence(const fl_vk_device *device, const fl_vk_queue *queue);

#endif
