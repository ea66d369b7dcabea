/* lockstep.h: brief command buffers without any mark, for a program that waits for each one.
 *
 * A first mark says that the work before has ended and that this has begun. If the program has seen
 * the former, the host can tell both: nothing but semaphores can hold the work up. Such a command
 * buffer is a leader. That is guessed as it is recorded, and one wrong guess ends it for the queue
 * family. */
#ifndef FL_VULKAN_LOCKSTEP_H
#define FL_VULKAN_LOCKSTEP_H

#include "probe/vulkan/commands.h"

/* For the start of a recording that expects brevity. Only the first after a wait may get true. */
bool fl_vk_take_lead(const fl_vk_commands *commands);

/* Call one before a leader is submitted, with the first batch of that call. */
void fl_vk_keep_waits(fl_vk_run *leader, const VkSubmitInfo *batch);
void fl_vk_keep_waits_2(fl_vk_run *leader, const VkSubmitInfo2 *batch);

/* The rest need the device's lock. */
bool fl_vk_is_leader(const fl_vk_run *run);
/* Call it once the driver has taken a submission. */
void fl_vk_judge_lead(fl_vk_device *device, fl_vk_queue *queue);
/* Notes the leaders that were held up, and no longer are. */
void fl_vk_note_starts(fl_vk_device *device);

#endif
