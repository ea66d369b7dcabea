/* chain.h: pNext chains, which belong to the program and are never written to. */
#ifndef FL_VULKAN_CHAIN_H
#define FL_VULKAN_CHAIN_H

#include "probe/vulkan/layer.h"

const void *fl_vk_chain_find(const void *chain, VkStructureType type);

/* Points `*chain` at a copy of the chain up to its struct of that type, and returns that struct's
 * copy. NULL if there is none, if one before it is not known, or if memory ran out. */
void *fl_vk_chain_edit(fl_arena *arena, const void **chain, VkStructureType type);

/* The loader's link to the next layer: a VkLayerInstanceCreateInfo or VkLayerDeviceCreateInfo. */
void *fl_vk_chain_link(const void *chain, VkStructureType type);

#endif
