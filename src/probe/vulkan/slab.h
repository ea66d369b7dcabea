/* slab.h: small pieces of host memory that the device writes with transfers, and the host reads. */
#ifndef FL_VULKAN_SLAB_H
#define FL_VULKAN_SLAB_H

#include "probe/vulkan/mapped.h"

typedef struct fl_vk_slot {
    struct fl_vk_slot *next; /* for its holder to use */
    void *memory;
    VkBuffer buffer;
    uint32_t offset;
} fl_vk_slot;

/* Safe under threads. Start from zero, with what comes before the lock set. */
typedef struct fl_vk_slab {
    uint32_t slot_size;
    VkBufferUsageFlags usage; /* besides being written by transfers */
    fl_vk_families families;  /* whose queues may write */
    pthread_mutex_t lock;
    struct fl_vk_slab_block *blocks;
    fl_vk_slot *free;
} fl_vk_slab;

/* NULL if memory ran out. */
fl_vk_slot *fl_vk_slab_take(const fl_vk_device *device, fl_vk_slab *slab);
/* Takes back a slot and those that follow it. Accepts NULL. */
void fl_vk_slab_give_back(fl_vk_slab *slab, fl_vk_slot *slots);
void fl_vk_slab_release(const fl_vk_device *device, fl_vk_slab *slab);

#endif
