/* chain.h: pNext chains and lists of extensions, which belong to the program and are never written
 * to. */
#ifndef FL_VULKAN_CHAIN_H
#define FL_VULKAN_CHAIN_H

#include "probe/vulkan/layer.h"

const void *fl_vk_chain_find(const void *chain, VkStructureType type);

/* Points `*chain` at a copy of the chain up to its struct of that type, and returns that struct's
 * copy. NULL if there is none, if one before it is not known, or if memory ran out. */
void *fl_vk_chain_edit(fl_arena *arena, const void **chain, VkStructureType type);

/* The loader's link to the next layer: a VkLayerInstanceCreateInfo or VkLayerDeviceCreateInfo. */
void *fl_vk_chain_link(const void *chain, VkStructureType type);

bool fl_vk_listed(const char *const *names, size_t count, const char *name);
/* Adds a name to a copy of a list, unless it is there. False if memory ran out. */
bool fl_vk_add_name(fl_arena *arena, const char *const **names, uint32_t *count, const char *name);
#define FL_VK_ADD_EXTENSION(arena, info, name) \
    fl_vk_add_name(arena, &(info)->ppEnabledExtensionNames, &(info)->enabledExtensionCount, name)

#endif
