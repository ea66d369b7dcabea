#include "probe/vulkan/signals.h"

#include <utlist.h>

#include "probe/vulkan/chain.h"
#include "probe/vulkan/confirmation.h"
#include "probe/vulkan/objects.h"

enum { LAST_WAIT_NS = 100000000 };

/* Only timeline semaphores are tracked. */
static fl_vk_signal signal_of(fl_vk_device *device, const VkSubmitInfo *batch) {
    const VkTimelineSemaphoreSubmitInfo *values =
        fl_vk_chain_find(batch->pNext, VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO);
    uint32_t count =
        values ? FL_MIN(batch->signalSemaphoreCount, values->signalSemaphoreValueCount) : 0;
    for (uint32_t i = 0; i < count; i++)
        if (fl_vk_find(device, SEMAPHORE, batch->pSignalSemaphores[i]))
            return (fl_vk_signal){.semaphore = batch->pSignalSemaphores[i],
                                  values->pSignalSemaphoreValues[i]};
    return (fl_vk_signal){0};
}

static fl_vk_signal signal_of_2(fl_vk_device *device, const VkSubmitInfo2 *batch) {
    VkPipelineStageFlags2 whole =
        VK_PIPELINE_STAGE_2_ALL_COMMANDS_BIT | VK_PIPELINE_STAGE_2_BOTTOM_OF_PIPE_BIT;
    for (uint32_t i = 0; i < batch->signalSemaphoreInfoCount; i++) {
        const VkSemaphoreSubmitInfo *info = &batch->pSignalSemaphoreInfos[i];
        if ((info->stageMask & whole) && fl_vk_find(device, SEMAPHORE, info->semaphore))
            return (fl_vk_signal){.semaphore = info->semaphore, info->value};
    }
    return (fl_vk_signal){0};
}

fl_vk_signal fl_vk_last_signal(fl_vk_device *device, const fl_vk_batches *all) {
    return all->are_2 ? signal_of_2(device, (const VkSubmitInfo2 *)all->infos + all->count - 1)
                      : signal_of(device, (const VkSubmitInfo *)all->infos + all->count - 1);
}

void fl_vk_start_polling(fl_vk_device *device, fl_vk_run *run, fl_vk_signal signal) {
    run->signal = signal;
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

/* Some drivers give a lost device's semaphores the largest value. */
static VkResult status_of(const fl_vk_device *device, fl_vk_signal signal) {
    if (signal.fence)
        return device->next.GetFenceStatus(device->handle, signal.fence);
    uint64_t value;
    if (device->next.GetSemaphoreCounterValue(device->handle, signal.semaphore, &value) ||
        (value == UINT64_MAX && signal.value != UINT64_MAX))
        return VK_ERROR_DEVICE_LOST;
    return value >= signal.value ? VK_SUCCESS : VK_NOT_READY;
}

bool fl_vk_is_reached(fl_vk_device *device, VkSemaphore semaphore, uint64_t value) {
    return fl_vk_find(device, SEMAPHORE, semaphore) &&
           status_of(device, (fl_vk_signal){.semaphore = semaphore, value}) == VK_SUCCESS;
}

void fl_vk_poll_signal(fl_vk_device *device, fl_vk_run *run) {
    VkResult status = run->confirmed ? VK_SUCCESS : status_of(device, run->signal);
    if (status == VK_SUCCESS) {
        fl_vk_confirm(device, run);
        fl_vk_stop_polling(device, run);
    } else if (status == VK_NOT_READY) {
        run->polls++;
        device->sound_at = device->runs;
    }
}

/* A fence is left alone until the call that submits it has returned. */
void fl_vk_poll_signals(fl_vk_device *device) {
    fl_vk_run *run;
    fl_vk_run *next;
    DL_FOREACH_SAFE2 (device->polled, run, next, next_polled)
        if (run->submit <= run->queue->submits)
            fl_vk_poll_signal(device, run);
}

/* That fence or semaphore is about to stop standing for the work that it was given with. */
static void let_go(fl_vk_device *device, fl_vk_signal signal) {
    fl_vk_run *run;
    fl_vk_run *next;
    DL_FOREACH_SAFE2 (device->polled, run, next, next_polled)
        if (run->signal.fence == signal.fence && run->signal.semaphore == signal.semaphore) {
            fl_vk_poll_signal(device, run);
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
    let_go(device, (fl_vk_signal){queue->spare_fence});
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

static fl_vk_device *let_go_of(VkDevice handle, fl_vk_signal signal) {
    fl_vk_device *device = fl_vk_device_of(handle);
    if (device->on_nvidia) {
        pthread_mutex_lock(&device->lock);
        let_go(device, signal);
        pthread_mutex_unlock(&device->lock);
    }
    return device;
}

static VKAPI_ATTR VkResult VKAPI_CALL hook_ResetFences(FL_VK_PARAMETERS_ResetFences) {
    for (uint32_t i = 0; i < fenceCount; i++)
        let_go_of(device, (fl_vk_signal){pFences[i]});
    return fl_vk_device_of(device)->checked.ResetFences(FL_VK_ARGUMENTS_ResetFences);
}

/* A fence that is shared can be reset out of sight. */
#define SHARING_HOOK(name, info)                                                 \
    static VKAPI_ATTR VkResult VKAPI_CALL hook_##name(FL_VK_PARAMETERS_##name) { \
        fl_vk_device *own = let_go_of(device, (fl_vk_signal){(info)->fence});    \
        own->allows_brevity = false;                                             \
        return own->checked.name(FL_VK_ARGUMENTS_##name);                        \
    }
SHARING_HOOK(GetFenceFdKHR, pGetFdInfo)
SHARING_HOOK(ImportFenceFdKHR, pImportFenceFdInfo)

static VKAPI_ATTR void VKAPI_CALL hook_DestroyFence(FL_VK_PARAMETERS_DestroyFence) {
    let_go_of(device, (fl_vk_signal){fence})->checked.DestroyFence(FL_VK_ARGUMENTS_DestroyFence);
}

static VKAPI_ATTR VkResult VKAPI_CALL hook_CreateSemaphore(FL_VK_PARAMETERS_CreateSemaphore) {
    fl_vk_device *own = fl_vk_device_of(device);
    const VkSemaphoreTypeCreateInfo *type =
        fl_vk_chain_find(pCreateInfo->pNext, VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO);
    VkResult result = own->checked.CreateSemaphore(FL_VK_ARGUMENTS_CreateSemaphore);
    if (!result && own->allows_brevity && type && type->semaphoreType == VK_SEMAPHORE_TYPE_TIMELINE)
        fl_vk_track(own, FL_VK_KEY(SEMAPHORE, *pSemaphore), sizeof(fl_vk_object));
    return result;
}

static VKAPI_ATTR VkResult VKAPI_CALL hook_WaitSemaphores(FL_VK_PARAMETERS_WaitSemaphores) {
    fl_vk_device *own = fl_vk_device_of(device);
    VkResult result = own->checked.WaitSemaphores(FL_VK_ARGUMENTS_WaitSemaphores);
    if (result || !own->allows_brevity ||
        (pWaitInfo->flags & VK_SEMAPHORE_WAIT_ANY_BIT && pWaitInfo->semaphoreCount > 1))
        return result;
    pthread_mutex_lock(&own->lock);
    for (fl_vk_run *run = own->polled; run; run = run->next_polled)
        for (uint32_t i = 0; i < pWaitInfo->semaphoreCount; i++)
            if (run->signal.semaphore == pWaitInfo->pSemaphores[i] &&
                run->signal.value <= pWaitInfo->pValues[i])
                fl_vk_confirm_wait(own, run);
    pthread_mutex_unlock(&own->lock);
    return result;
}

static VKAPI_ATTR VkResult VKAPI_CALL
hook_ImportSemaphoreFdKHR(VkDevice device, const VkImportSemaphoreFdInfoKHR *info) {
    return let_go_of(device, (fl_vk_signal){.semaphore = info->semaphore})
        ->checked.ImportSemaphoreFdKHR(device, info);
}

static VKAPI_ATTR void VKAPI_CALL hook_DestroySemaphore(FL_VK_PARAMETERS_DestroySemaphore) {
    fl_vk_device *own = let_go_of(device, (fl_vk_signal){.semaphore = semaphore});
    fl_vk_forget(own, FL_VK_KEY(SEMAPHORE, semaphore));
    own->checked.DestroySemaphore(FL_VK_ARGUMENTS_DestroySemaphore);
}

const fl_vk_hook fl_vk_signal_hooks[] = {
    FL_VK_HOOK(ResetFences),          FL_VK_HOOK(GetFenceFdKHR),    FL_VK_HOOK(ImportFenceFdKHR),
    FL_VK_HOOK(DestroyFence),         FL_VK_HOOK(CreateSemaphore),  FL_VK_HOOK(WaitSemaphores),
    FL_VK_HOOK(ImportSemaphoreFdKHR), FL_VK_HOOK(DestroySemaphore), {0}};
