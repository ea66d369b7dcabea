#include "probe/vulkan/queues.h"

#include <stdlib.h>
#include <utlist.h>

#include "probe/vulkan/brevity.h"
#include "probe/vulkan/confirmation.h"
#include "probe/vulkan/hot_stack.h"
#include "probe/vulkan/lockstep.h"
#include "probe/vulkan/signals.h"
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
    if (!queue)
        return;
    DL_DELETE(queue->runs, run);
    fl_vk_stop_polling(run->commands->device, run);
    run->queue = NULL;
}

/* What its marks say of the work before it is kept. */
void fl_vk_retire(fl_vk_commands *commands) {
    fl_vk_device *device = commands->device;
    fl_vk_run *run = &commands->run;
    pthread_mutex_lock(&device->lock);
    bool matters = run->queue && run != run->queue->runs;
    fl_vk_reading reading = fl_vk_read_slot(matters ? commands->slot : NULL);
    if (matters && reading.valid && reading.passed) {
        fl_vk_confirm(device, run->prev);
        run->prev->confirmed_at = 0;
    }
    fl_vk_unlist(run);
    commands->recording = ++device->recordings;
    pthread_mutex_unlock(&device->lock);
}

void fl_vk_release_queues(fl_vk_device *device) {
    for (fl_vk_queue *queue; (queue = device->queues); free(queue)) {
        device->queues = queue->next;
        fl_vk_release_spare_fence(device, queue);
        if (queue->preludes)
            device->next.DestroyCommandPool(device->handle, queue->preludes, NULL);
    }
}

fl_vk_queue *fl_vk_find_queue(const fl_vk_device *device, VkQueue handle) {
    fl_vk_queue *queue;
    LL_SEARCH_SCALAR(device->queues, queue, handle, handle);
    return queue;
}

static void add_queue(fl_vk_device *device, VkQueue handle, uint32_t family, uint32_t index) {
    pthread_mutex_lock(&device->lock);
    fl_vk_queue *queue = handle && !fl_vk_find_queue(device, handle) ? malloc(sizeof *queue) : NULL;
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
    fl_vk_batches batches;
    fl_vk_queue *queue; /* once it has work */
    bool waits_again;   /* for a semaphore, after its first batch */
    bool has_long, has_brief, has_leader;
} submission;

/* This comes before the driver's call, since the device may be lost before that returns. */
static void list(submission *s, fl_vk_commands *commands) {
    fl_vk_run *run = &commands->run;
    fl_vk_queue *queue = fl_vk_find_queue(s->device, s->handle);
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
    s->has_leader |= commands->trail.leads;
    s->queue = queue;
    s->has_long |= !fl_vk_is_short(&commands->trail);
    s->has_brief |= fl_vk_lacks_marks(&commands->trail);
}

static void submit(submission *s, fl_vk_commands *commands) {
    if (!commands)
        return;
    fl_vk_publish_addresses(s->device);
    fl_vk_submit_labels(s->device, s->handle, commands);
    pthread_mutex_lock(&s->device->lock);
    list(s, commands);
    pthread_mutex_unlock(&s->device->lock);
}

/* That is the fence, or else what the last batch signals. One that also waits for other work,
 * or for a later semaphore, would pass that off as a hang. */
static void choose_signal(submission *s) {
    fl_vk_signal signal =
        s->fence ? (fl_vk_signal){s->fence} : fl_vk_last_signal(s->device, &s->batches);
    pthread_mutex_lock(&s->device->lock);
    fl_vk_queue *queue = s->queue;
    bool signals = signal.fence || signal.semaphore;
    fl_vk_note_brevity(s->device, queue->family, signals && !s->has_long && !s->waits_again,
                       s->has_brief);
    if (s->has_brief && !signals)
        signals = (signal.fence = s->fence = fl_vk_spare_fence(s->device, queue));
    for (fl_vk_run *run = signals && !s->waits_again ? fl_vk_newest_run(queue) : NULL;
         run && run->submit > queue->submits && fl_vk_lacks_marks(&run->commands->trail);
         run = fl_vk_run_before(run))
        fl_vk_start_polling(s->device, run, signal);
    pthread_mutex_unlock(&s->device->lock);
}

static submission begin(VkQueue handle, fl_vk_batches batches, VkFence fence) {
    fl_record_work(batches.count);
    submission s = {fl_vk_device_of(handle), handle, fence,
                    batches.count ? fl_vk_hot_stack(0) : NULL, batches};
    for (uint32_t at = 0; at < batches.count; at++) {
        fl_vk_batch batch = fl_vk_batch_at(&batches, at);
        s.waits_again |= at && batch.waits;
        for (uint32_t i = 0; i < batch.count; i++)
            submit(&s, fl_vk_commands_at(batch, i));
    }
    if (s.queue && s.device->allows_brevity)
        choose_signal(&s);
    if (s.has_leader)
        fl_vk_start_leaders(s.device, s.queue, &s.batches);
    return s;
}

/* A fence stands for all that its queue was given before, so the newest run takes it. A call that
 * fails without losing the device has submitted nothing. */
static VkResult end(submission *s, VkResult result) {
    pthread_mutex_lock(&s->device->lock);
    fl_vk_queue *queue = fl_vk_find_queue(s->device, s->handle);
    if (queue && result != VK_SUCCESS && result != VK_ERROR_DEVICE_LOST) {
        while (queue->runs && fl_vk_newest_run(queue)->submit > queue->submits)
            fl_vk_unlist(fl_vk_newest_run(queue));
    } else if (queue) {
        queue->submits++;
        if (s->fence && queue->runs)
            fl_vk_newest_run(queue)->fence = s->fence;
        if (s->has_leader && result == VK_SUCCESS && !s->device->lost)
            fl_vk_poll_leader(s->device, queue);
    }
    pthread_mutex_unlock(&s->device->lock);
    fl_arena_release(&s->batches.arena);
    return result;
}

static VKAPI_ATTR VkResult VKAPI_CALL hook_QueueSubmit(VkQueue queue, uint32_t count,
                                                       const VkSubmitInfo *infos, VkFence fence) {
    submission s = begin(queue, (fl_vk_batches){infos, count}, fence);
    return end(&s, s.device->checked.QueueSubmit(queue, count, s.batches.infos, s.fence));
}

static VKAPI_ATTR VkResult VKAPI_CALL hook_QueueSubmit2(VkQueue queue, uint32_t count,
                                                        const VkSubmitInfo2 *infos, VkFence fence) {
    submission s = begin(queue, (fl_vk_batches){infos, count, true}, fence);
    return end(&s, s.device->checked.QueueSubmit2(queue, count, s.batches.infos, s.fence));
}

const fl_vk_hook fl_vk_queue_hooks[] = {FL_VK_HOOK(GetDeviceQueue),
                                        FL_VK_HOOK(GetDeviceQueue2),
                                        FL_VK_HOOK(QueueSubmit),
                                        FL_VK_HOOK(QueueSubmit2),
                                        {0}};
