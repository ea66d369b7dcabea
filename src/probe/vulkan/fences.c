#include "probe/vulkan/fences.h"

#include <utlist.h>

#include "probe/vulkan/survey.h"

enum { LAST_WAIT_NS = 100000000 };

void fl_vk_confirm(fl_vk_device *device, fl_vk_run *run) {
    for (; run && !run->confirmed; run = fl_vk_run_before(run)) {
        run->confirmed = true;
        run->confirmed_at = ++device->runs;
    }
}

void fl_vk_start_polling(fl_vk_device *device, fl_vk_run *run, VkFence fence) {
    run->fence = fence;
    run->is_polled = true;
    device->polled_count++;
    DL_APPEND2(device->polled, run, prev_polled, next_polled);
}

void fl_vk_stop_polling(fl_vk_device *device, fl_vk_run *run) {
    if (!run->is_polled)
        return;
    run->is_polled = false;
    device->polled_count--;
    DL_DELETE2(device->polled, run, prev_polled, next_polled);
}

static void ask(fl_vk_device *device, fl_vk_run *run) {
    VkResult status =
        run->confirmed ? VK_SUCCESS : device->next.GetFenceStatus(device->handle, run->fence);
    if (status == VK_SUCCESS) {
        fl_vk_confirm(device, run);
        fl_vk_stop_polling(device, run);
    } else if (status == VK_NOT_READY) {
        run->polls++;
        device->sound_at = device->runs;
    }
}

/* A fence is left alone until the call that submits it has returned. */
void fl_vk_poll_fences(fl_vk_device *device) {
    fl_vk_run *run;
    fl_vk_run *next;
    DL_FOREACH_SAFE2 (device->polled, run, next, next_polled)
        if (run->submit <= run->queue->submits)
            ask(device, run);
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

/* The fence is about to stop standing for the work that it was given with. */
static void let_go(fl_vk_device *device, VkFence fence) {
    fl_vk_run *run;
    fl_vk_run *next;
    DL_FOREACH_SAFE2 (device->polled, run, next, next_polled)
        if (run->fence == fence) {
            ask(device, run);
            fl_vk_stop_polling(device, run);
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

/* A program may have waited for that work by a semaphore, which is signalled sooner. */
void fl_vk_release_spare_fence(const fl_vk_device *device, const fl_vk_queue *queue) {
    if (!queue->spare_fence)
        return;
    device->next.WaitForFences(device->handle, 1, &queue->spare_fence, VK_TRUE, LAST_WAIT_NS);
    device->next.DestroyFence(device->handle, queue->spare_fence, NULL);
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

static VKAPI_ATTR VkResult VKAPI_CALL hook_ResetFences(FL_VK_PARAMETERS_ResetFences) {
    return let_go_of(device, fenceCount, pFences)->ResetFences(FL_VK_ARGUMENTS_ResetFences);
}

/* A fence that is shared can be reset out of sight. */
#define SHARING_HOOK(name, info)                                                   \
    static VKAPI_ATTR VkResult VKAPI_CALL hook_##name(FL_VK_PARAMETERS_##name) {   \
        fl_vk_device_of(device)->allows_brevity = false;                           \
        return let_go_of(device, 1, &(info)->fence)->name(FL_VK_ARGUMENTS_##name); \
    }
SHARING_HOOK(GetFenceFdKHR, pGetFdInfo)
SHARING_HOOK(ImportFenceFdKHR, pImportFenceFdInfo)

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
