/* extensions.h: lists of extensions: those that a device offers, and those of the program, which
 * are never written to. */
#ifndef FL_VULKAN_EXTENSIONS_H
#define FL_VULKAN_EXTENSIONS_H

#include "probe/vulkan/layer.h"

bool fl_vk_listed(const char *const *names, size_t count, const char *name);

static inline bool fl_vk_enables(const VkDeviceCreateInfo *info, const char *extension) {
    return fl_vk_listed(info->ppEnabledExtensionNames, info->enabledExtensionCount, extension);
}

/* Adds a name to a copy of a list, unless it is there. False if memory ran out. */
bool fl_vk_add_name(fl_arena *arena, const char *const **names, uint32_t *count, const char *name);
#define FL_VK_ADD_EXTENSION(arena, info, name) \
    fl_vk_add_name(arena, &(info)->ppEnabledExtensionNames, &(info)->enabledExtensionCount, name)

typedef struct {
    VkExtensionProperties *items;
    uint32_t count;
} fl_vk_offers;

/* Empty if they could not be listed. */
fl_vk_offers fl_vk_list_offers(fl_arena *arena, const fl_vk_instance *instance,
                               VkPhysicalDevice physical);
bool fl_vk_is_offered(fl_vk_offers offers, const char *extension);

#endif
