/* features.h: what the layer needs of a device. */
#ifndef FL_VULKAN_FEATURES_H
#define FL_VULKAN_FEATURES_H

#include "probe/vulkan/extensions.h"

/* Adds to `info`, a copy of the program's, the extension and features that checks use, and notes in
 * `device` what it will have. Returns NULL, or why this device cannot be checked. */
const char *fl_vk_enable_checks(fl_arena *arena, const fl_vk_instance *instance,
                                VkPhysicalDevice physical, fl_vk_offers offers,
                                VkDeviceCreateInfo *info, fl_vk_device *device);

/* evidence.c: the same for those that tell where a loss or a hang happened, and those that `time`
 * uses, as far as the device has them. */
void fl_vk_enable_evidence(fl_arena *arena, VkPhysicalDevice physical, fl_vk_offers offers,
                           VkDeviceCreateInfo *info, fl_vk_device *device);

bool fl_vk_is_group(const VkDeviceCreateInfo *info);

#endif
