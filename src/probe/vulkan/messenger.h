/* messenger.h: what the validation layer, the loader and the driver say. */
#ifndef FL_VULKAN_MESSENGER_H
#define FL_VULKAN_MESSENGER_H

#include "probe/vulkan/layer.h"

VkDebugUtilsMessengerCreateInfoEXT fl_vk_messenger_info(fl_vk_instance *instance);
void fl_vk_start_messenger(fl_vk_instance *instance);
void fl_vk_stop_messenger(fl_vk_instance *instance);

#endif
