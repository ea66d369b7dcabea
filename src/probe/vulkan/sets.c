/* sets.c: the life of descriptor sets. */
#include "probe/vulkan/chain.h"
#include "probe/vulkan/descriptors.h"

fl_vk_descriptor *fl_vk_descriptors_at(fl_vk_set *set, uint32_t binding, uint32_t element,
                                       uint32_t *count) {
    const fl_vk_binding *found = set ? fl_vk_find_binding(set->layout, binding) : NULL;
    uint64_t first =
        found && fl_vk_holds_buffers(found->type) ? (uint64_t)found->first + element : UINT64_MAX;
    if (!found || first >= set->count) {
        *count = 0;
        return NULL;
    }
    *count = FL_MIN(*count, set->count - (uint32_t)first);
    return &set->descriptors[first];
}

/* Only the last binding can have a count that is chosen for each set. */
static uint32_t descriptor_count(const fl_vk_set_layout *layout, uint32_t chosen) {
    const fl_vk_binding *last =
        layout->binding_count ? &layout->bindings[layout->binding_count - 1] : NULL;
    if (last && fl_vk_holds_buffers(last->type) &&
        (last->flags & VK_DESCRIPTOR_BINDING_VARIABLE_DESCRIPTOR_COUNT_BIT))
        return last->first + FL_MIN(chosen, last->count);
    return layout->descriptor_count;
}

static VKAPI_ATTR VkResult VKAPI_CALL hook_AllocateDescriptorSets(
    VkDevice handle, const VkDescriptorSetAllocateInfo *info, VkDescriptorSet *out) {
    fl_vk_device *device = fl_vk_device_of(handle);
    VkResult result = device->next.AllocateDescriptorSets(handle, info, out);
    const VkDescriptorSetVariableDescriptorCountAllocateInfo *chosen = fl_vk_chain_find(
        info->pNext, VK_STRUCTURE_TYPE_DESCRIPTOR_SET_VARIABLE_DESCRIPTOR_COUNT_ALLOCATE_INFO);
    for (uint32_t i = 0; result == VK_SUCCESS && i < info->descriptorSetCount; i++) {
        const fl_vk_set_layout *layout = fl_vk_set_layout_of(device, info->pSetLayouts[i]);
        if (!layout)
            continue;
        uint32_t count = descriptor_count(
            layout, chosen && i < chosen->descriptorSetCount ? chosen->pDescriptorCounts[i] : 0);
        fl_vk_set *set =
            fl_vk_track_member(device, FL_VK_KEY(DESCRIPTOR_POOL, info->descriptorPool),
                               FL_VK_KEY(DESCRIPTOR_SET, out[i]), fl_vk_set_size(count));
        if (set) {
            set->layout = layout;
            set->count = count;
        }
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
