/* sets.c: the life of descriptor sets. */
#include "probe/vulkan/chain.h"
#include "probe/vulkan/descriptors.h"

/* Only the last binding can have a count that is chosen for each set. */
static uint32_t descriptor_count(const fl_vk_set_layout *layout, uint32_t chosen) {
    const fl_vk_binding *last =
        layout->binding_count ? &layout->bindings[layout->binding_count - 1] : NULL;
    return last && last->variable ? last->first + FL_MIN(chosen, last->count)
                                  : layout->descriptor_count;
}

static void release(void *object) {
    fl_vk_set *set = object;
    pthread_mutex_lock(&set->device->lock);
    fl_vk_empty_set(set);
    pthread_mutex_unlock(&set->device->lock);
    fl_vk_return_piece(set->device, set->table, fl_vk_table_size(set->layout, set->count));
}

/* A set that is not tracked has its accesses let through. */
static void track(fl_vk_device *device, VkDescriptorPool pool, VkDescriptorSet handle,
                  const fl_vk_set_layout *layout, uint32_t count) {
    size_t size = fl_vk_table_size(layout, count);
    fl_vk_span table = size ? fl_vk_take_piece(device, size) : (fl_vk_span){0};
    if (!table.host)
        return;
    fl_vk_set *set = fl_vk_track_member(device, FL_VK_KEY(DESCRIPTOR_POOL, pool),
                                        FL_VK_KEY(DESCRIPTOR_SET, handle), fl_vk_set_size(count));
    if (!set) {
        fl_vk_return_piece(device, table, size);
        return;
    }
    set->member.object.release = release;
    set->device = device;
    set->layout = layout;
    set->table = table;
    set->count = count;
    fl_vk_start_table(layout, count, 0, table.host);
}

static VKAPI_ATTR VkResult VKAPI_CALL hook_AllocateDescriptorSets(
    VkDevice handle, const VkDescriptorSetAllocateInfo *info, VkDescriptorSet *out) {
    fl_vk_device *device = fl_vk_device_of(handle);
    VkResult result = device->next.AllocateDescriptorSets(handle, info, out);
    const VkDescriptorSetVariableDescriptorCountAllocateInfo *chosen = fl_vk_chain_find(
        info->pNext, VK_STRUCTURE_TYPE_DESCRIPTOR_SET_VARIABLE_DESCRIPTOR_COUNT_ALLOCATE_INFO);
    for (uint32_t i = 0; result == VK_SUCCESS && i < info->descriptorSetCount; i++) {
        const fl_vk_set_layout *layout = fl_vk_set_layout_of(device, info->pSetLayouts[i]);
        uint32_t count =
            chosen && i < chosen->descriptorSetCount ? chosen->pDescriptorCounts[i] : 0;
        if (layout)
            track(device, info->descriptorPool, out[i], layout, descriptor_count(layout, count));
    }
    return result;
}

static VKAPI_ATTR VkResult VKAPI_CALL hook_FreeDescriptorSets(VkDevice handle,
                                                              VkDescriptorPool pool, uint32_t count,
                                                              const VkDescriptorSet *sets) {
    fl_vk_device *device = fl_vk_device_of(handle);
    for (uint32_t i = 0; i < count; i++)
        fl_vk_forget_member(device, FL_VK_KEY(DESCRIPTOR_SET, sets[i]));
    return device->next.FreeDescriptorSets(handle, pool, count, sets);
}

static VKAPI_ATTR VkResult VKAPI_CALL hook_ResetDescriptorPool(VkDevice handle,
                                                               VkDescriptorPool pool,
                                                               VkDescriptorPoolResetFlags flags) {
    fl_vk_device *device = fl_vk_device_of(handle);
    fl_vk_empty_pool(device, FL_VK_KEY(DESCRIPTOR_POOL, pool));
    return device->next.ResetDescriptorPool(handle, pool, flags);
}

FL_VK_DESTROY_POOL_HOOK(DestroyDescriptorPool, VkDescriptorPool, DESCRIPTOR_POOL)

const fl_vk_hook fl_vk_set_hooks[] = {FL_VK_HOOK(AllocateDescriptorSets),
                                      FL_VK_HOOK(FreeDescriptorSets),
                                      FL_VK_HOOK(ResetDescriptorPool),
                                      FL_VK_HOOK(DestroyDescriptorPool),
                                      {0}};
