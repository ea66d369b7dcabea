/* markers.h: how a command buffer tells the host which of its marks the device has come to.
 *
 * Each command buffer has a slot of two words in host memory. A word holds a mark's number and a
 * check, since mapped memory is undefined once the device is lost. */
#ifndef FL_VULKAN_MARKERS_H
#define FL_VULKAN_MARKERS_H

#include "probe/vulkan/slab.h"

enum {
    FL_VK_REACHED = 1,   /* the commands after the mark may have begun */
    FL_VK_PASSED = 2,    /* all that the queue was given before the mark is done */
    FL_VK_MAY_DRAIN = 4, /* a barrier here would cost little, which next to draws it may not */
    FL_VK_LAST_MARK = 4095,
};

typedef struct {
    uint16_t reached, passed;
    bool valid;
} fl_vk_reading;

/* Without this, or without memory for it, no command buffer gets a slot. */
void fl_vk_open_markers(fl_vk_device *device, const VkDeviceCreateInfo *info,
                        VkPhysicalDevice physical);
void fl_vk_release_markers(fl_vk_device *device);

/* From the device's `markers`. NULL if that family cannot write marks, or memory ran out. */
fl_vk_slot *fl_vk_take_slot(fl_vk_device *device, uint32_t family);

/* Outside a render pass only. `meanings` has FL_VK_REACHED, FL_VK_PASSED or both, and may
 * have FL_VK_MAY_DRAIN. */
void fl_vk_write_mark(const fl_vk_device *device, VkCommandBuffer commands, const fl_vk_slot *slot,
                      uint16_t mark, unsigned meanings);

/* Call before each execution. */
void fl_vk_clear_slot(fl_vk_slot *slot);
/* Accepts NULL, which gives no valid reading. */
fl_vk_reading fl_vk_read_slot(const fl_vk_slot *slot);

/* After a loss: what a queue's last checkpoints say of a slot. Not valid if they are elsewhere. */
typedef struct {
    VkCheckpointDataNV items[8];
    uint32_t count;
} fl_vk_checkpoints;
fl_vk_checkpoints fl_vk_get_checkpoints(const fl_vk_device *device, VkQueue queue);
fl_vk_reading fl_vk_read_checkpoints(const fl_vk_checkpoints *checkpoints, const fl_vk_slot *slot);

#endif
