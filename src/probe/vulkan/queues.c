/* queues.c: submissions. */
#include "probe/vulkan/commands.h"

static void submit(fl_vk_device *device, VkQueue queue, VkCommandBuffer handle) {
    fl_vk_commands *commands = fl_vk_commands_of(handle);
    if (!commands)
        return;
    fl_vk_publish_addresses(device);
    fl_vk_submit_labels(device, queue, commands);
}

static VKAPI_ATTR VkResult VKAPI_CALL hook_QueueSubmit(VkQueue queue, uint32_t count,
                                                       const VkSubmitInfo *infos, VkFence fence) {
    fl_vk_device *device = fl_vk_device_of(queue);
    fl_record_work(count);
    for (uint32_t i = 0; device->checking && i < count; i++)
        for (uint32_t n = 0; n < infos[i].commandBufferCount; n++)
            submit(device, queue, infos[i].pCommandBuffers[n]);
    return device->checked.QueueSubmit(queue, count, infos, fence);
}

static VKAPI_ATTR VkResult VKAPI_CALL hook_QueueSubmit2(VkQueue queue, uint32_t count,
                                                        const VkSubmitInfo2 *infos, VkFence fence) {
    fl_vk_device *device = fl_vk_device_of(queue);
    fl_record_work(count);
    for (uint32_t i = 0; device->checking && i < count; i++)
        for (uint32_t n = 0; n < infos[i].commandBufferInfoCount; n++)
            submit(device, queue, infos[i].pCommandBufferInfos[n].commandBuffer);
    return device->checked.QueueSubmit2(queue, count, infos, fence);
}

const fl_vk_hook fl_vk_queue_hooks[] = {FL_VK_HOOK(QueueSubmit), FL_VK_HOOK(QueueSubmit2), {0}};
