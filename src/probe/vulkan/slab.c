#include "probe/vulkan/slab.h"

#include <stdlib.h>
#include <utlist.h>

enum { BLOCK_SLOTS = 1024 };

typedef struct fl_vk_slab_block {
    struct fl_vk_slab_block *next;
    fl_vk_mapped mapped;
    fl_vk_slot slots[BLOCK_SLOTS];
} block;

void fl_vk_slab_release(const fl_vk_device *device, fl_vk_slab *slab) {
    for (block *b; (b = slab->blocks); free(b)) {
        slab->blocks = b->next;
        fl_vk_close_mapped(device, &b->mapped);
    }
}

/* The host's own memory comes first: a reset of the device leaves it alone. */
static uint32_t choose_memory(const fl_vk_device *device, uint32_t allowed) {
    VkMemoryPropertyFlags needed =
        VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    uint32_t best = 0;
    int best_score = 0;
    for (uint32_t type = 0; type < device->memory.memoryTypeCount; type++) {
        VkMemoryPropertyFlags has = device->memory.memoryTypes[type].propertyFlags;
        int score = 1 + !(has & VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT);
        if ((allowed >> type & 1) && (has & needed) == needed && score > best_score &&
            !(has & VK_MEMORY_PROPERTY_DEVICE_COHERENT_BIT_AMD)) {
            best = type;
            best_score = score;
        }
    }
    return best;
}

static VkDeviceMemory allocate(const fl_vk_device *device, const VkMemoryRequirements *needs) {
    VkMemoryAllocateInfo info = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, NULL, needs->size,
                                 choose_memory(device, needs->memoryTypeBits)};
    VkDeviceMemory memory;
    VkResult result = device->next.AllocateMemory(device->handle, &info, NULL, &memory);
    return result == VK_SUCCESS ? memory : VK_NULL_HANDLE;
}

static void add_block(const fl_vk_device *device, fl_vk_slab *slab) {
    block *b = calloc(1, sizeof *b);
    fl_vk_mapped_info info = {(VkDeviceSize)BLOCK_SLOTS * slab->slot_size,
                              VK_BUFFER_USAGE_TRANSFER_DST_BIT | slab->usage, &slab->families,
                              allocate};
    if (!b || !fl_vk_open_mapped(device, &info, &b->mapped)) {
        free(b);
        return;
    }
    LL_PREPEND(slab->blocks, b);
    for (uint32_t i = 0; i < BLOCK_SLOTS; i++) {
        uint32_t offset = i * slab->slot_size;
        b->slots[i] =
            (fl_vk_slot){slab->free, (char *)b->mapped.host + offset, b->mapped.buffer, offset};
        slab->free = &b->slots[i];
    }
}

fl_vk_slot *fl_vk_slab_take(const fl_vk_device *device, fl_vk_slab *slab) {
    pthread_mutex_lock(&slab->lock);
    if (!slab->free)
        add_block(device, slab);
    fl_vk_slot *slot = slab->free;
    if (slot) {
        slab->free = slot->next;
        slot->next = NULL;
    }
    pthread_mutex_unlock(&slab->lock);
    return slot;
}

void fl_vk_slab_give_back(fl_vk_slab *slab, fl_vk_slot *slots) {
    if (!slots)
        return;
    pthread_mutex_lock(&slab->lock);
    LL_CONCAT(slots, slab->free);
    slab->free = slots;
    pthread_mutex_unlock(&slab->lock);
}
