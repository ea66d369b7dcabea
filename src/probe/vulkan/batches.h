/* batches.h: the batches of one call that submits, and how command buffers of the layer's own join
 * them. What the program passed is never written to. */
#ifndef FL_VULKAN_BATCHES_H
#define FL_VULKAN_BATCHES_H

#include "probe/vulkan/layer.h"

/* Give it the first three members, and release its arena after the driver's call. */
typedef struct {
    const void *infos;
    uint32_t count;
    bool are_2; /* VkSubmitInfo2, and not VkSubmitInfo */
    bool is_copy;
    fl_arena arena;
} fl_vk_batches;

/* The command buffers of one batch. */
typedef struct {
    const void *items;
    uint32_t count;
    bool waits;     /* for a semaphore */
    bool are_infos; /* VkCommandBufferSubmitInfo, and not VkCommandBuffer */
} fl_vk_batch;

fl_vk_batch fl_vk_batch_at(const fl_vk_batches *all, uint32_t at);
/* NULL for one of the layer's own. */
struct fl_vk_commands *fl_vk_commands_at(fl_vk_batch batch, uint32_t i);

/* Empties a batch, so that the next two can fill it with up to `room` command buffers. False, and
 * it stays as it was, if memory ran out or its chain cannot be copied. */
bool fl_vk_empty_batch(fl_vk_batches *all, uint32_t at, uint32_t room);
void fl_vk_append_given(fl_vk_batches *all, uint32_t at, fl_vk_batch given, uint32_t i);
void fl_vk_append_own(fl_vk_batches *all, uint32_t at, VkCommandBuffer own);

/* Makes `*pool` too, if that is VK_NULL_HANDLE. Gives NULL if memory ran out. */
VkCommandBuffer fl_vk_new_own_commands(const fl_vk_device *device, VkCommandPool *pool,
                                       uint32_t family);
/* For one submission. */
bool fl_vk_begin_own_commands(const fl_vk_device *device, VkCommandBuffer own);

#endif
