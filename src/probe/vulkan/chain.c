#include "probe/vulkan/chain.h"

const void *fl_vk_chain_find(const void *chain, VkStructureType type) {
    const VkBaseInStructure *item = chain;
    while (item && item->sType != type)
        item = item->pNext;
    return item;
}

static size_t size_of(VkStructureType type) {
    static const struct {
        VkStructureType type;
        uint32_t size;
    } sizes[] = {
#define FL_VK_STRUCT(type, name) {type, sizeof(name)},
        FL_VK_STRUCT(VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO, VkLayerDeviceCreateInfo)
#include "vk_structs.inc"
    };
    for (size_t i = 0; i < FL_COUNT(sizes); i++)
        if (sizes[i].type == type)
            return sizes[i].size;
    return 0;
}

void *fl_vk_chain_edit(fl_arena *arena, const void **chain, VkStructureType type) {
    VkBaseOutStructure *previous = NULL;
    for (const VkBaseInStructure *item = *chain; item; item = item->pNext) {
        size_t size = size_of(item->sType);
        VkBaseOutStructure *copy = size ? fl_arena_copy(arena, item, 1, size) : NULL;
        if (!copy)
            break;
        if (previous)
            previous->pNext = copy;
        else
            *chain = copy;
        if (copy->sType == type)
            return copy;
        previous = copy;
    }
    return NULL;
}

void *fl_vk_chain_link(const void *chain, VkStructureType type) {
    /* Both kinds start alike. */
    const VkLayerDeviceCreateInfo *link = fl_vk_chain_find(chain, type);
    while (link && link->function != VK_LAYER_LINK_INFO)
        link = fl_vk_chain_find(link->pNext, type);
    return (void *)link;
}
