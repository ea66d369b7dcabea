#include "probe/vulkan/fences.h"

#include "probe/vulkan/survey.h"

void fl_vk_confirm(fl_vk_device *device, fl_vk_run *run) {
    for (; run && !run->confirmed; run = fl_vk_run_before(run)) {
        run->confirmed = true;
        run->confirmed_at = ++device->runs;
    }
}

/* True if it has not ended. */
static bool poll(fl_vk_device *device, fl_vk_run *run) {
    VkResult status = device->next.GetFenceStatus(device->handle, run->fence);
    if (status == VK_SUCCESS)
        fl_vk_confirm(device, run);
    return status == VK_NOT_READY;
}

void fl_vk_poll_fences(fl_vk_device *device) {
    bool sound = false;
    for (fl_vk_queue *queue = device->queues; queue; queue = queue->next)
        for (fl_vk_run *run = fl_vk_newest_run(queue); run && !run->confirmed;
             run = fl_vk_run_before(run))
            if (run->is_polled && poll(device, run)) {
                run->polls++;
                sound = true;
            }
    if (sound)
        device->sound_at = device->runs;
}

void fl_vk_note_soundness(fl_vk_device *device) {
    for (const fl_vk_queue *queue = device->queues; queue; queue = queue->next)
        for (const fl_vk_run *run = fl_vk_newest_run(queue); run && run->order > device->sound_at;
             run = fl_vk_run_before(run)) {
            fl_vk_reading reading = fl_vk_read_run(run);
            if (reading.valid && reading.reached && !run->earlier)
                device->sound_at = run->order;
        }
}

/* The fence is about to stop standing for the work that it was given with. If that has not ended,
 * as when the fence is exported, this program's fences will not do in place of marks. */
static void let_go(fl_vk_device *device, VkFence fence) {
    for (fl_vk_queue *queue = device->queues; queue; queue = queue->next)
        for (fl_vk_run *run = fl_vk_newest_run(queue); run && !run->confirmed;
             run = fl_vk_run_before(run))
            if (run->is_polled && run->fence == fence) {
                run->is_polled = false;
                if (poll(device, run))
                    device->allows_brevity = false;
            }
}

VkFence fl_vk_spare_fence(fl_vk_device *device, fl_vk_queue *queue) {
    static const VkFenceCreateInfo info = {VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
    const fl_vk_device_table *vk = &device->next;
    VkFence made;
    if (!queue->spare_fence)
        return vk->CreateFence(device->handle, &info, NULL, &made) ? VK_NULL_HANDLE
                                                                   : (queue->spare_fence = made);
    if (vk->GetFenceStatus(device->handle, queue->spare_fence))
        return VK_NULL_HANDLE;
    let_go(device, queue->spare_fence);
    return vk->ResetFences(device->handle, 1, &queue->spare_fence) ? VK_NULL_HANDLE
                                                                   : queue->spare_fence;
}

static const fl_vk_device_table *let_go_of(VkDevice handle, uint32_t count, const VkFence *fences) {
    fl_vk_device *device = fl_vk_device_of(handle);
    for (uint32_t i = 0; device->on_nvidia && i < count; i++) {
        pthread_mutex_lock(&device->lock);
        let_go(device, fences[i]);
        pthread_mutex_unlock(&device->lock);
    }
    return &device->checked;
}

#define LETTING_GO_HOOK(name, count, fences)                                     \
    static VKAPI_ATTR VkResult VKAPI_CALL hook_##name(FL_VK_PARAMETERS_##name) { \
        return let_go_of(device, count, fences)->name(FL_VK_ARGUMENTS_##name);   \
    }
LETTING_GO_HOOK(ResetFences, fenceCount, pFences)
LETTING_GO_HOOK(GetFenceFdKHR, 1, &pGetFdInfo->fence)
LETTING_GO_HOOK(ImportFenceFdKHR, 1, &pImportFenceFdInfo->fence)

static VKAPI_ATTR void VKAPI_CALL hook_DestroyFence(FL_VK_PARAMETERS_DestroyFence) {
    let_go_of(device, 1, &fence)->DestroyFence(FL_VK_ARGUMENTS_DestroyFence);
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
        fl_vk_confirm(device, run);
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

const fl_vk_hook fl_vk_fence_hooks[] = {
    FL_VK_HOOK(ResetFences),    FL_VK_HOOK(GetFenceFdKHR), FL_VK_HOOK(ImportFenceFdKHR),
    FL_VK_HOOK(DestroyFence),   FL_VK_HOOK(QueueWaitIdle), FL_VK_HOOK(DeviceWaitIdle),
    FL_VK_HOOK(GetFenceStatus), FL_VK_HOOK(WaitForFences), {0}};
