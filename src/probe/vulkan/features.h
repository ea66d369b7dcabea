/* features.h: what checking needs of a device. */
#ifndef FL_VULKAN_FEATURES_H
#define FL_VULKAN_FEATURES_H

#include "probe/vulkan/layer.h"

/* Adds to `info`, a copy of the program's, the extension and features that checks use, and notes in
 * `device` what it will have. Returns NULL, or why this device cannot be checked. */
const char *fl_vk_enable_checks(fl_arena *arena, const fl_vk_instance *instance,
                                VkPhysicalDevice physical, VkDeviceCreateInfo *info,
                                fl_vk_device *device);

#endif
