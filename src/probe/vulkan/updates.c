/* updates.c: writes, copies and templates that change descriptors. */
#include "probe/vulkan/descriptors.h"

/* A write is a template entry whose data is an array. */
static void apply(fl_vk_device *device, fl_vk_set *set,
                  const VkDescriptorUpdateTemplateEntry *entry, const void *data) {
    uint32_t count = entry->descriptorCount;
    if (!fl_vk_holds_buffers(entry->descriptorType))
        return;
    fl_vk_descriptor *descriptors =
        fl_vk_descriptors_at(set, entry->dstBinding, entry->dstArrayElement, &count);
    for (uint32_t i = 0; i < count; i++) {
        VkDescriptorBufferInfo info;
        memcpy(&info, (const char *)data + entry->offset + i * entry->stride, sizeof info);
        VkDeviceSize size = info.buffer ? info.range : 0;
        if (size == VK_WHOLE_SIZE) {
            const fl_vk_buffer *buffer = fl_vk_find(device, BUFFER, info.buffer);
            size = buffer && buffer->size > info.offset ? buffer->size - info.offset : 0;
        }
        descriptors[i] = (fl_vk_descriptor){info.buffer, info.offset, size};
    }
    if (count)
        set->version++;
}

void fl_vk_apply_write(fl_vk_device *device, fl_vk_set *set, const VkWriteDescriptorSet *write) {
    VkDescriptorUpdateTemplateEntry entry = {write->dstBinding,
                                             write->dstArrayElement,
                                             write->descriptorCount,
                                             write->descriptorType,
                                             0,
                                             sizeof *write->pBufferInfo};
    apply(device, set, &entry, write->pBufferInfo);
}

void fl_vk_apply_template(fl_vk_device *device, fl_vk_set *set, const fl_vk_template *template,
                          const void *data) {
    for (uint32_t i = 0; i < template->count; i++)
        apply(device, set, &template->entries[i], data);
}

static void apply_copy(fl_vk_device *device, const VkCopyDescriptorSet *copy) {
    fl_vk_set *set = fl_vk_find(device, DESCRIPTOR_SET, copy->dstSet);
    uint32_t count = copy->descriptorCount;
    fl_vk_descriptor *to =
        fl_vk_descriptors_at(set, copy->dstBinding, copy->dstArrayElement, &count);
    uint32_t known = count;
    const fl_vk_descriptor *from =
        fl_vk_descriptors_at(fl_vk_find(device, DESCRIPTOR_SET, copy->srcSet), copy->srcBinding,
                             copy->srcArrayElement, &known);
    for (uint32_t i = 0; i < count; i++)
        to[i] = i < known ? from[i] : (fl_vk_descriptor){0};
    if (count)
        set->version++;
}

static VKAPI_ATTR void VKAPI_CALL hook_UpdateDescriptorSets(VkDevice handle, uint32_t write_count,
                                                            const VkWriteDescriptorSet *writes,
                                                            uint32_t copy_count,
                                                            const VkCopyDescriptorSet *copies) {
    fl_vk_device *device = fl_vk_device_of(handle);
    for (uint32_t i = 0; i < write_count; i++)
        fl_vk_apply_write(device, fl_vk_find(device, DESCRIPTOR_SET, writes[i].dstSet), &writes[i]);
    for (uint32_t i = 0; i < copy_count; i++)
        apply_copy(device, &copies[i]);
    device->next.UpdateDescriptorSets(handle, write_count, writes, copy_count, copies);
}

static VKAPI_ATTR VkResult VKAPI_CALL hook_CreateDescriptorUpdateTemplate(
    VkDevice handle, const VkDescriptorUpdateTemplateCreateInfo *info,
    const VkAllocationCallbacks *allocator, VkDescriptorUpdateTemplate *out) {
    fl_vk_device *device = fl_vk_device_of(handle);
    VkResult result = device->next.CreateDescriptorUpdateTemplate(handle, info, allocator, out);
    if (result != VK_SUCCESS)
        return result;
    size_t size = info->descriptorUpdateEntryCount * sizeof *info->pDescriptorUpdateEntries;
    fl_vk_template *template =
        fl_vk_track(device, FL_VK_KEY(DESCRIPTOR_UPDATE_TEMPLATE, *out), sizeof *template + size);
    if (!template) { /* its updates would leave stale sizes behind */
        device->next.DestroyDescriptorUpdateTemplate(handle, *out, allocator);
        return VK_ERROR_OUT_OF_HOST_MEMORY;
    }
    template->point = info->pipelineBindPoint;
    template->count = info->descriptorUpdateEntryCount;
    if (size)
        memcpy(template->entries, info->pDescriptorUpdateEntries, size);
    return result;
}

static VKAPI_ATTR void VKAPI_CALL hook_UpdateDescriptorSetWithTemplate(
    VkDevice handle, VkDescriptorSet set, VkDescriptorUpdateTemplate update, const void *data) {
    fl_vk_device *device = fl_vk_device_of(handle);
    const fl_vk_template *template = fl_vk_find(device, DESCRIPTOR_UPDATE_TEMPLATE, update);
    if (template)
        fl_vk_apply_template(device, fl_vk_find(device, DESCRIPTOR_SET, set), template, data);
    device->next.UpdateDescriptorSetWithTemplate(handle, set, update, data);
}

FL_VK_DESTROY_HOOK(DestroyDescriptorUpdateTemplate, VkDescriptorUpdateTemplate,
                   DESCRIPTOR_UPDATE_TEMPLATE)

const fl_vk_hook fl_vk_update_hooks[] = {FL_VK_HOOK(UpdateDescriptorSets),
                                         FL_VK_HOOK(CreateDescriptorUpdateTemplate),
                                         FL_VK_HOOK(UpdateDescriptorSetWithTemplate),
                                         FL_VK_HOOK(DestroyDescriptorUpdateTemplate),
                                         {0}};
