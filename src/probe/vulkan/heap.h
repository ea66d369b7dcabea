/* heap.h: memory that both the host and shaders can reach, handed out in chunks. */
#ifndef FL_VULKAN_HEAP_H
#define FL_VULKAN_HEAP_H

#include "probe/vulkan/layer.h"

/* The host should only write here, and seldom read: the memory may be across the bus. */
typedef struct {
    void *host;
    VkDeviceAddress address;
} fl_vk_span;

typedef struct fl_vk_chunk {
    struct fl_vk_chunk *next; /* in its owner's list, or a free list */
    fl_vk_span start;
    uint32_t size, used;
    _Atomic(struct fl_vk_command *) commands; /* whose records lie here, newest first */
} fl_vk_chunk;

bool fl_vk_open_heap(fl_vk_device *device, const VkDeviceCreateInfo *info);
void fl_vk_release_heap(fl_vk_device *device);

/* Takes `size` bytes, aligned to 16, from the first chunk of a list, after putting a new chunk
 * there if it has to. Only that takes a lock. `host` is NULL if memory ran out. */
fl_vk_span fl_vk_take(fl_vk_device *device, fl_vk_chunk **list, size_t size);
/* Returns a list of chunks. Hold the device's lock if they have commands. */
void fl_vk_give_back(fl_vk_device *device, fl_vk_chunk **list);

/* Memory that is returned on its own, with the size that was asked for. */
fl_vk_span fl_vk_take_piece(fl_vk_device *device, size_t size);
void fl_vk_return_piece(fl_vk_device *device, fl_vk_span piece, size_t size);

/* The chunk that holds an address, or NULL. */
const fl_vk_chunk *fl_vk_chunk_at(fl_vk_device *device, VkDeviceAddress address);

#endif
