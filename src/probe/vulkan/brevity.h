/* brevity.h: which command buffers leave it to a fence or semaphore to tell that they ended.
 *
 * On NVIDIA's driver the mark at the end takes up to 1 µs, and the two on a queue that only
 * transfers take 2 µs, which is much of a short submission. Marks are recorded before the signal is
 * known, so this goes by what the queue family was lately given. */
#ifndef FL_VULKAN_BREVITY_H
#define FL_VULKAN_BREVITY_H

#include "probe/vulkan/commands.h"

/* These are for the start of a recording. */
bool fl_vk_expects_brevity(const fl_vk_commands *commands);
bool fl_vk_follows_brevity(const fl_vk_commands *commands);

/* Whether it is for one submission, resumes no pass, and has few commands so far. */
bool fl_vk_is_short(const fl_vk_trail *trail);

/* Such a command buffer has no mark at its end, and none at all if its queue only transfers. */
static inline bool fl_vk_is_brief(const fl_vk_trail *trail) {
    return trail->expects_brevity && fl_vk_is_short(trail);
}

/* A transfer or a leader that grew long after all has only lost its first mark. */
static inline bool fl_vk_lacks_marks(const fl_vk_trail *trail) {
    return fl_vk_is_brief(trail) || trail->starts_unmarked || trail->leads;
}

/* Call the first for each call that submits work, and the second at each tick of the watcher, with
 * the device's lock. A call `fits` if all its command buffers are short, and it has a signal that
 * waits for nothing else. */
void fl_vk_note_brevity(fl_vk_device *device, uint32_t family, bool fits, bool has_brief);
void fl_vk_ease_brevity(fl_vk_device *device);

#endif
