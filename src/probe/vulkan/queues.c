#include "probe/vulkan/queues.h"

#include <stdlib.h>
#include <utlist.h>

#include "probe/vulkan/commands.h"
#include "probe/vulkan/hot_stack.h"
#include "probe/vulkan/time/timer.h"

fl_vk_commands *fl_vk_secondary_of(const fl_vk_commands *owner, const fl_vk_step *step) {
    fl_vk_commands *secondary = step->type == FL_VK_STEP_SECONDARY
                                    ? fl_vk_commands_of((VkCommandBuffer)(uintptr_t)step->subject)
                                    : NULL;
    bool nested = secondary && !secondary->primary && secondary != owner;
    return nested && secondary->recording == step->recording ? secondary : NULL;
}

void fl_vk_unlist(fl_vk_run *run) {
    fl_vk_queue *queue = run->queue;
    if (queue)
        DL_DELETE(queue->runs, run);
    run->queue = NULL;
}

/* What its marks say of the work before it is kept. */
void fl_vk_retire(fl_vk_commands *commands) {
    fl_vk_device *device = commands->device;
    fl_vk_run *run = &commands->run;
    pthread_mutex_lock(&device->lock);
    bool matters = run->queue && run != run->queue->runs && !run->prev->confirmed;
    fl_vk_reading reading = fl_vk_read_slot(matters ? commands->slot : NULL);
    if (matters && reading.valid && reading.passed)
        run->prev->confirmed = true;
    fl_vk_unlist(run);
    commands->recording = ++device->recordings;
    pthread_mutex_unlock(&device->lock);
}

void fl_vk_release_queues(fl_vk_device *device) {
    for (fl_vk_queue *queue; (queue = device->queues); free(queue))
        device->queues = queue->next;
}

static fl_vk_queue *find_queue(const fl_vk_device *device, VkQueue handle) {
    fl_vk_queue *queue;
    LL_SEARCH_SCALAR(device->queues, queue, handle, handle);
    return queue;
}

static void add_queue(fl_vk_device *device, VkQueue handle, uint32_t family, uint32_t index) {
    pthread_mutex_lock(&device->lock);
    fl_vk_queue *queue = handle && !find_queue(device, handle) ? malloc(sizeof *queue) : NULL;
    if (queue) {
        *queue = (fl_vk_queue){.handle = handle, .family = family, .index = index};
        LL_APPEND(device->queues, queue);
    }
    pthread_mutex_unlock(&device->lock);
    if (device->timer)
        fl_vk_add_timed_queue(device->timer, handle, family, index);
}

static VKAPI_ATTR void VKAPI_CALL hook_GetDeviceQueue(VkDevice handle, uint32_t family,
                                                      uint32_t index, VkQueue *out) {
    fl_vk_device *device = fl_vk_device_of(handle);
    device->checked.GetDeviceQueue(handle, family, index, out);
    add_queue(device, *out, family, index);
}

static VKAPI_ATTR void VKAPI_CALL hook_GetDeviceQueue2(VkDevice handle,
                                                       const VkDeviceQueueInfo2 *info,
                                                       VkQueue *out) {
    fl_vk_device *device = fl_vk_device_of(handle);
    device->checked.GetDeviceQueue2(handle, info, out);
    add_queue(device, *out, info->queueFamilyIndex, info->queueIndex);
}

static void clear_slots(fl_vk_commands *commands) {
    if (commands->slot)
        fl_vk_clear_slot(commands->slot);
    if (!commands->trail.has_secondaries)
        return;
    for (const fl_vk_step *step = commands->trail.first; step; step = step->next) {
        fl_vk_commands *secondary = fl_vk_secondary_of(commands, step);
        if (secondary)
            clear_slots(secondary);
    }
}

typedef struct {
    fl_vk_device *device;
    VkQueue handle;
    VkFence fence;
    const fl_stack *stack;
} submission;

/* This comes before the driver's call, since the device may be lost before that returns. */
static void list(const submission *s, fl_vk_commands *commands) {
    fl_vk_run *run = &commands->run;
    fl_vk_queue *queue = find_queue(s->device, s->handle);
    if (!queue || !commands->trail.count)
        return;
    bool overlaps = run->queue && commands->trail.simultaneous && !run->confirmed &&
                    (run->earlier || fl_vk_read_slot(commands->slot).passed != FL_VK_LAST_MARK);
    fl_vk_unlist(run);
    *run = (fl_vk_run){.commands = commands,
                       .queue = queue,
                       .stack = s->stack,
                       .order = ++s->device->runs,
                       .submit = queue->submits + 1,
                       .earlier = overlaps ? run->earlier + 1 : 0};
    DL_APPEND(queue->runs, run);
    if (!overlaps)
        clear_slots(commands);
    fl_vk_add_load(s->device, &commands->trail);
}

static void submit(const submission *s, VkCommandBuffer handle) {
    fl_vk_commands *commands = fl_vk_commands_of(handle);
    if (!commands)
        return;
    fl_vk_publish_addresses(s->device);
    fl_vk_submit_labels(s->device, s->handle, commands);
    pthread_mutex_lock(&s->device->lock);
    list(s, commands);
    pthread_mutex_unlock(&s->device->lock);
}

static submission begin(VkQueue handle, uint32_t count, VkFence fence) {
    fl_record_work(count);
    return (submission){fl_vk_device_of(handle), handle, fence, count ? fl_vk_hot_stack(0) : NULL};
}

/* A fence stands for all that its queue was given before, so the newest run takes it. A call that
 * fails without losing the device has submitted nothing. */
static VkResult end(const submission *s, VkResult result) {
    pthread_mutex_lock(&s->device->lock);
    fl_vk_queue *queue = find_queue(s->device, s->handle);
    if (queue && result != VK_SUCCESS && result != VK_ERROR_DEVICE_LOST) {
        while (queue->runs && fl_vk_newest_run(queue)->submit > queue->submits)
            fl_vk_unlist(fl_vk_newest_run(queue));
    } else if (queue) {
        queue->submits++;
        if (s->fence && queue->runs)
            fl_vk_newest_run(queue)->fence = s->fence;
    }
    pthread_mutex_unlock(&s->device->lock);
    return result;
}

static VKAPI_ATTR VkResult VKAPI_CALL hook_QueueSubmit(VkQueue queue, uint32_t count,
                                                       const VkSubmitInfo *infos, VkFence fence) {
    submission s = begin(queue, count, fence);
    for (uint32_t i = 0; i < count; i++)
        for (uint32_t n = 0; n < infos[i].commandBufferCount; n++)
            submit(&s, infos[i].pCommandBuffers[n]);
    return end(&s, s.device->checked.QueueSubmit(queue, count, infos, fence));
}

static VKAPI_ATTR VkResult VKAPI_CALL hook_QueueSubmit2(VkQueue queue, uint32_t count,
                                                        const VkSubmitInfo2 *infos, VkFence fence) {
    submission s = begin(queue, count, fence);
    for (uint32_t i = 0; i < count; i++)
        for (uint32_t n = 0; n < infos[i].commandBufferInfoCount; n++)
            submit(&s, infos[i].pCommandBufferInfos[n].commandBuffer);
    return end(&s, s.device->checked.QueueSubmit2(queue, count, infos, fence));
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
        for (; run && !run->confirmed; run = fl_vk_run_before(run))
            run->confirmed = true;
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

const fl_vk_hook fl_vk_queue_hooks[] = {
    FL_VK_HOOK(GetDeviceQueue), FL_VK_HOOK(GetDeviceQueue2), FL_VK_HOOK(QueueSubmit),
    FL_VK_HOOK(QueueSubmit2),   FL_VK_HOOK(QueueWaitIdle),   FL_VK_HOOK(DeviceWaitIdle),
    FL_VK_HOOK(GetFenceStatus), FL_VK_HOOK(WaitForFences),   {0}};
