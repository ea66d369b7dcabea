/* validation.h: puts the Khronos validation layer between the front tier and the layer's other
 * hooks, where it judges the program's own calls and none of the layer's changes. */
#ifndef FL_VULKAN_VALIDATION_H
#define FL_VULKAN_VALIDATION_H

#include "probe/vulkan/layer.h"

/* Sets `validate` or `listens`, or records why misuse is not checked. Returns whether the user has
 * enabled that layer. */
bool fl_vk_choose_validation(fl_vk_instance *instance, const VkLayerInstanceLink *below);
/* False, with the reason recorded, if the program uses what that layer is too old to know. */
bool fl_vk_can_validate(fl_vk_instance *instance, VkPhysicalDevice physical,
                        const VkDeviceCreateInfo *info);

VkResult fl_vk_open_validated_instance(fl_vk_instance *instance, const VkLayerInstanceLink *below,
                                       const VkInstanceCreateInfo *info,
                                       const VkAllocationCallbacks *allocator, VkInstance *out);
VkResult fl_vk_open_validated_device(VkPhysicalDevice physical, const VkDeviceCreateInfo *info,
                                     const VkAllocationCallbacks *allocator, VkDevice *out);
/* Whether command buffers' labels go round that layer, so that its messages lack them. */
bool fl_vk_hides_labels(const fl_vk_instance *instance);

/* That layer calls these in turn. */
VKAPI_ATTR VkResult VKAPI_CALL fl_vk_resume_instance(const VkInstanceCreateInfo *info,
                                                     const VkAllocationCallbacks *allocator,
                                                     VkInstance *out);
VKAPI_ATTR VkResult VKAPI_CALL fl_vk_resume_device(VkPhysicalDevice physical,
                                                   const VkDeviceCreateInfo *info,
                                                   const VkAllocationCallbacks *allocator,
                                                   VkDevice *out);

#endif
