/* mapped.h: buffers of the layer's own, which the host and the device's queues share. */
#ifndef FL_VULKAN_MAPPED_H
#define FL_VULKAN_MAPPED_H

#include "probe/vulkan/layer.h"

typedef struct {
    uint32_t items[FL_VK_MOST_FAMILIES], count;
} fl_vk_families;

/* The queue families that a device is made with, in order. */
fl_vk_families fl_vk_used_families(const VkDeviceCreateInfo *info);

typedef struct {
    VkDeviceSize size;
    VkBufferUsageFlags usage;
    const fl_vk_families *families;
    /* Gives memory that is visible to the host and coherent, or VK_NULL_HANDLE. */
    VkDeviceMemory (*allocate)(const fl_vk_device *device, const VkMemoryRequirements *needs);
} fl_vk_mapped_info;

typedef struct {
    VkBuffer buffer;
    VkDeviceMemory memory;
    void *host;
} fl_vk_mapped;

/* False, with nothing to close, if memory ran out. */
bool fl_vk_open_mapped(const fl_vk_device *device, const fl_vk_mapped_info *info,
                       fl_vk_mapped *out);
void fl_vk_close_mapped(const fl_vk_device *device, const fl_vk_mapped *mapped);

#endif
