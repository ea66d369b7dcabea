#include "probe/vulkan/batches.h"

#include "probe/vulkan/chain.h"
#include "probe/vulkan/commands.h"

#define GROUP_INFO VK_STRUCTURE_TYPE_DEVICE_GROUP_SUBMIT_INFO

fl_vk_batch fl_vk_batch_at(const fl_vk_batches *all, uint32_t at) {
    if (all->are_2) {
        const VkSubmitInfo2 *info = (const VkSubmitInfo2 *)all->infos + at;
        return (fl_vk_batch){info->pCommandBufferInfos, info->commandBufferInfoCount,
                             info->waitSemaphoreInfoCount > 0, true};
    }
    const VkSubmitInfo *info = (const VkSubmitInfo *)all->infos + at;
    return (fl_vk_batch){info->pCommandBuffers, info->commandBufferCount,
                         info->waitSemaphoreCount > 0};
}

fl_vk_commands *fl_vk_commands_at(fl_vk_batch batch, uint32_t i) {
    return fl_vk_commands_of(batch.are_infos
                                 ? ((const VkCommandBufferSubmitInfo *)batch.items)[i].commandBuffer
                                 : ((const VkCommandBuffer *)batch.items)[i]);
}

static size_t item_size(const fl_vk_batches *all) {
    return all->are_2 ? sizeof(VkCommandBufferSubmitInfo) : sizeof(VkCommandBuffer);
}

static bool copy_infos(fl_vk_batches *all) {
    size_t size = all->are_2 ? sizeof(VkSubmitInfo2) : sizeof(VkSubmitInfo);
    void *copy = all->is_copy ? NULL : fl_arena_copy(&all->arena, all->infos, all->count, size);
    if (copy)
        all->infos = copy;
    return all->is_copy |= copy != NULL;
}

/* A device of one GPU may still be given a mask for each command buffer. */
static bool widen_masks(fl_arena *arena, VkSubmitInfo *info, uint32_t room) {
    if (!fl_vk_chain_find(info->pNext, GROUP_INFO))
        return true;
    VkDeviceGroupSubmitInfo *group = fl_vk_chain_edit(arena, &info->pNext, GROUP_INFO);
    uint32_t *masks = group ? FL_NEW(arena, uint32_t, room) : NULL;
    for (uint32_t i = 0; masks && i < room; i++)
        masks[i] = 1;
    if (masks)
        group->pCommandBufferDeviceMasks = masks;
    return masks;
}

/* For a batch that is a copy, chain and all. */
static void set_batch(fl_vk_batches *all, uint32_t at, const void *items, uint32_t count) {
    if (all->are_2) {
        VkSubmitInfo2 *info = (VkSubmitInfo2 *)all->infos + at;
        info->pCommandBufferInfos = items;
        info->commandBufferInfoCount = count;
        return;
    }
    VkSubmitInfo *info = (VkSubmitInfo *)all->infos + at;
    VkDeviceGroupSubmitInfo *group = (void *)fl_vk_chain_find(info->pNext, GROUP_INFO);
    info->pCommandBuffers = items;
    info->commandBufferCount = count;
    if (group)
        group->commandBufferCount = count;
}

bool fl_vk_empty_batch(fl_vk_batches *all, uint32_t at, uint32_t room) {
    void *items = copy_infos(all) ? fl_arena_alloc(&all->arena, room, item_size(all)) : NULL;
    if (!items || !(all->are_2 || widen_masks(&all->arena, (VkSubmitInfo *)all->infos + at, room)))
        return false;
    set_batch(all, at, items, 0);
    return true;
}

static void append(fl_vk_batches *all, uint32_t at, const void *item) {
    fl_vk_batch batch = fl_vk_batch_at(all, at);
    memcpy((char *)batch.items + batch.count * item_size(all), item, item_size(all));
    set_batch(all, at, batch.items, batch.count + 1);
}

void fl_vk_append_given(fl_vk_batches *all, uint32_t at, fl_vk_batch given, uint32_t i) {
    append(all, at, (const char *)given.items + i * item_size(all));
}

void fl_vk_append_own(fl_vk_batches *all, uint32_t at, VkCommandBuffer own) {
    VkCommandBufferSubmitInfo info = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_SUBMIT_INFO, NULL, own};
    append(all, at, all->are_2 ? (const void *)&info : (const void *)&own);
}

VkCommandBuffer fl_vk_new_own_commands(const fl_vk_device *device, VkCommandPool *pool,
                                       uint32_t family) {
    VkCommandPoolCreateInfo made = {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, NULL,
                                    VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT, family};
    if (!*pool && device->next.CreateCommandPool(device->handle, &made, NULL, pool) != VK_SUCCESS)
        *pool = VK_NULL_HANDLE;
    VkCommandBufferAllocateInfo info = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                        .commandPool = *pool, .commandBufferCount = 1};
    VkCommandBuffer own;
    if (!*pool || device->next.AllocateCommandBuffers(device->handle, &info, &own) != VK_SUCCESS)
        return NULL;
    /* The loader does this for the program's, and the layers below look for it. */
    *(uintptr_t *)own = fl_vk_key(device->handle);
    return own;
}

bool fl_vk_begin_own_commands(const fl_vk_device *device, VkCommandBuffer own) {
    static const VkCommandBufferBeginInfo once = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO, NULL,
                                                  VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
    return device->next.BeginCommandBuffer(own, &once) == VK_SUCCESS;
}
