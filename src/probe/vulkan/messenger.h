/* messenger.h: what the validation layer, the loader and the driver say. */
#ifndef FL_VULKAN_MESSENGER_H
#define FL_VULKAN_MESSENGER_H

#include "probe/vulkan/layer.h"

VkDebugUtilsMessengerCreateInfoEXT fl_vk_messenger_info(fl_vk_instance *instance);
void fl_vk_listen_to_layer(fl_vk_instance *instance);
/* Only the first call counts. It must come after vkCreateInstance has returned, since older loaders
 * then set aside every messenger that they know of. */
void fl_vk_listen_to_driver(fl_vk_instance *instance);
void fl_vk_stop_listening(fl_vk_instance *instance);

/* misuse.c */
void fl_vk_record_misuse(const fl_vk_instance *instance,
                         const VkDebugUtilsMessengerCallbackDataEXT *data);

#endif
