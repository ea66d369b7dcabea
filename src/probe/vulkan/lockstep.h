/* lockstep.h: brief command buffers without any mark, for a program that waits for each one.
 *
 * A first mark says that the work before has ended and that this has begun. If the program has seen
 * the former, the host can tell both: nothing but semaphores can hold the work up. A command buffer
 * that counts on this is a leader. That is a guess as it is recorded. Where it proves wrong, a
 * prelude of the layer's own writes the mark, and the queue family has no more leaders. */
#ifndef FL_VULKAN_LOCKSTEP_H
#define FL_VULKAN_LOCKSTEP_H

#include "probe/vulkan/batches.h"
#include "probe/vulkan/commands.h"

/* For the start of a recording that expects brevity. Only the first after a wait may get true. */
bool fl_vk_take_lead(const fl_vk_commands *commands);

/* Just before the driver gets a call that has a leader. */
void fl_vk_start_leaders(fl_vk_device *device, fl_vk_queue *queue, fl_vk_batches *batches);
/* With the device's lock, once the driver has taken a call. */
void fl_vk_poll_leader(fl_vk_device *device, const fl_vk_queue *queue);

#endif
