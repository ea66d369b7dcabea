#include "probe/vulkan/mapped.h"

fl_vk_families fl_vk_used_families(const VkDeviceCreateInfo *info) {
    fl_vk_families families = {0};
    for (uint32_t family = 0; family < FL_VK_MOST_FAMILIES; family++) {
        bool used = false;
        for (uint32_t i = 0; i < info->queueCreateInfoCount; i++)
            used |= info->pQueueCreateInfos[i].queueFamilyIndex == family;
        if (used)
            families.items[families.count++] = family;
    }
    return families;
}

bool fl_vk_open_mapped(const fl_vk_device *device, const fl_vk_mapped_info *info,
                       fl_vk_mapped *out) {
    const fl_vk_device_table *vk = &device->next;
    VkBufferCreateInfo buffer = {VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                 .size = info->size,
                                 .usage = info->usage,
                                 .sharingMode = info->families->count > 1
                                                    ? VK_SHARING_MODE_CONCURRENT
                                                    : VK_SHARING_MODE_EXCLUSIVE,
                                 .queueFamilyIndexCount = info->families->count,
                                 .pQueueFamilyIndices = info->families->items};
    if (vk->CreateBuffer(device->handle, &buffer, NULL, &out->buffer) != VK_SUCCESS)
        return false;
    VkMemoryRequirements needs;
    vk->GetBufferMemoryRequirements(device->handle, out->buffer, &needs);
    out->memory = info->allocate(device, &needs);
    if (out->memory &&
        vk->BindBufferMemory(device->handle, out->buffer, out->memory, 0) == VK_SUCCESS &&
        vk->MapMemory(device->handle, out->memory, 0, VK_WHOLE_SIZE, 0, &out->host) == VK_SUCCESS)
        return true;
    fl_vk_close_mapped(device, out);
    return false;
}

void fl_vk_close_mapped(const fl_vk_device *device, const fl_vk_mapped *mapped) {
    device->next.DestroyBuffer(device->handle, mapped->buffer, NULL);
    device->next.FreeMemory(device->handle, mapped->memory, NULL);
}
