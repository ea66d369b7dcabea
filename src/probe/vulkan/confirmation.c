#include "probe/vulkan/confirmation.h"

#include "probe/vulkan/survey.h"

void fl_vk_confirm(fl_vk_device *device, fl_vk_run *run) {
    if (run && !run->confirmed && (!run->next || run->next->submit != run->submit))
        run->queue->ended = FL_MAX(run->queue->ended, run->submit);
    for (; run && !run->confirmed; run = fl_vk_run_before(run)) {
        run->confirmed = true;
        run->confirmed_at = ++device->runs;
    }
}

void fl_vk_confirm_wait(fl_vk_device *device, fl_vk_run *run) {
    if (run && !run->confirmed && run->queue->family < FL_VK_MOST_FAMILIES)
        device->awaited_families |= 1u << run->queue->family;
    fl_vk_confirm(device, run);
}

void fl_vk_note_soundness(fl_vk_device *device) {
    for (const fl_vk_queue *queue = device->queues; queue; queue = queue->next)
        for (const fl_vk_run *run = fl_vk_newest_run(queue); run && run->order > device->sound_at;
             run = fl_vk_run_before(run)) {
            fl_vk_reading reading = fl_vk_read_run(run);
            if (reading.valid && reading.reached > (run->start == FL_VK_START_INFERRED) &&
                !run->earlier)
                device->sound_at = run->order;
        }
}

/* Confirms the runs of one queue, or of all if that is NULL; those with one fence, or all. */
static VkResult confirm(fl_vk_device *device, VkQueue only, VkFence fence, VkResult result) {
    if (result != VK_SUCCESS)
        return result;
    pthread_mutex_lock(&device->lock);
    for (fl_vk_queue *queue = device->queues; queue; queue = queue->next) {
        fl_vk_run *run = !only || only == queue->handle ? fl_vk_newest_run(queue) : NULL;
        while (run && fence && run->fence != fence && !run->confirmed)
            run = fl_vk_run_before(run);
        fl_vk_confirm_wait(device, run);
    }
    pthread_mutex_unlock(&device->lock);
    return result;
}

static VKAPI_ATTR VkResult VKAPI_CALL hook_QueueWaitIdle(VkQueue queue) {
    fl_vk_device *device = fl_vk_device_of(queue);
    return confirm(device, queue, VK_NULL_HANDLE, device->checked.QueueWaitIdle(queue));
}

static VKAPI_ATTR VkResult VKAPI_CALL hook_DeviceWaitIdle(VkDevice handle) {
    fl_vk_device *device = fl_vk_device_of(handle);
    return confirm(device, NULL, VK_NULL_HANDLE, device->checked.DeviceWaitIdle(handle));
}

static VKAPI_ATTR VkResult VKAPI_CALL hook_GetFenceStatus(VkDevice handle, VkFence fence) {
    fl_vk_device *device = fl_vk_device_of(handle);
    return confirm(device, NULL, fence, device->checked.GetFenceStatus(handle, fence));
}

static VKAPI_ATTR VkResult VKAPI_CALL hook_WaitForFences(VkDevice handle, uint32_t count,
                                                         const VkFence *fences, VkBool32 all,
                                                         uint64_t timeout) {
    fl_vk_device *device = fl_vk_device_of(handle);
    VkResult result = device->checked.WaitForFences(handle, count, fences, all, timeout);
    for (uint32_t i = 0; i < count && (all || count == 1); i++)
        confirm(device, NULL, fences[i], result);
    return result;
}

const fl_vk_hook fl_vk_confirming_hooks[] = {FL_VK_HOOK(QueueWaitIdle),
                                             FL_VK_HOOK(DeviceWaitIdle),
                                             FL_VK_HOOK(GetFenceStatus),
                                             FL_VK_HOOK(WaitForFences),
                                             {0}};
