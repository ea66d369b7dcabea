/* feature_structs.h: reads and edits the structs of features that a device is made with. */
#ifndef FL_VULKAN_FEATURE_STRUCTS_H
#define FL_VULKAN_FEATURE_STRUCTS_H

#include "probe/common/labels.h"
#include "probe/vulkan/layer.h"

/* These two edit `info`, a copy of the program's. They fail as fl_vk_chain_edit does. */
VkPhysicalDeviceFeatures *fl_vk_edit_core_features(fl_arena *arena, VkDeviceCreateInfo *info);
/* Sets the first feature of a struct. One that Vulkan 1.2 took in has a second home, at offset
 * `in_1_2`, and only one of them may be in the chain. */
bool fl_vk_set_feature(fl_arena *arena, VkDeviceCreateInfo *info, VkStructureType type,
                       size_t in_1_2);
#define FL_VK_IN_1_2(feature) offsetof(VkPhysicalDeviceVulkan12Features, feature)

/* Whether the device has the first feature of a struct. */
bool fl_vk_offers_feature(const fl_vk_instance *instance, VkPhysicalDevice physical,
                          VkStructureType type);
/* The name of a feature that the program asks for and the device lacks, or "". */
fl_label fl_vk_missing_feature(const fl_vk_instance *instance, VkPhysicalDevice physical,
                               const VkDeviceCreateInfo *info);

#endif
