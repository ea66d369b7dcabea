/* buffers.c: the size of each buffer. */
#include "probe/vulkan/objects.h"

static VKAPI_ATTR VkResult VKAPI_CALL hook_CreateBuffer(VkDevice handle,
                                                        const VkBufferCreateInfo *info,
                                                        const VkAllocationCallbacks *allocator,
                                                        VkBuffer *out) {
    fl_vk_device *device = fl_vk_device_of(handle);
    VkResult result = device->next.CreateBuffer(handle, info, allocator, out);
    fl_vk_buffer *buffer =
        result == VK_SUCCESS ? fl_vk_track(device, FL_VK_KEY(BUFFER, *out), sizeof *buffer) : NULL;
    if (buffer)
        buffer->size = info->size;
    return result;
}

FL_VK_DESTROY_HOOK(DestroyBuffer, VkBuffer, BUFFER)

const fl_vk_hook fl_vk_buffer_hooks[] = {FL_VK_HOOK(CreateBuffer), FL_VK_HOOK(DestroyBuffer), {0}};
