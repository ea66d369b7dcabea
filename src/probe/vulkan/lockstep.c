#include "probe/vulkan/lockstep.h"

#include "probe/vulkan/chain.h"
#include "probe/vulkan/signals.h"

bool fl_vk_take_lead(const fl_vk_commands *commands) {
    fl_vk_device *device = commands->device;
    pthread_mutex_lock(&device->lock);
    bool is_idle = (device->awaited_families & ~device->unsteady_families) >> commands->family & 1;
    device->awaited_families &= ~(1u << commands->family);
    for (const fl_vk_queue *queue = device->queues; queue && is_idle; queue = queue->next)
        is_idle = queue->family != commands->family ||
                  (queue->ended == queue->submits && !queue->has_unlisted_work);
    pthread_mutex_unlock(&device->lock);
    return is_idle;
}

static fl_vk_signal *make_waits(fl_vk_run *leader, uint32_t count) {
    leader->wait_count = count;
    return leader->waits =
               count ? fl_vk_keep(leader->commands, NULL, count * sizeof *leader->waits) : NULL;
}

void fl_vk_keep_waits(fl_vk_run *leader, const VkSubmitInfo *batch) {
    const VkTimelineSemaphoreSubmitInfo *values =
        fl_vk_chain_find(batch->pNext, VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO);
    fl_vk_signal *waits = make_waits(leader, batch->waitSemaphoreCount);
    for (uint32_t i = 0; waits && i < batch->waitSemaphoreCount; i++) {
        waits[i].semaphore = batch->pWaitSemaphores[i];
        if (values && i < values->waitSemaphoreValueCount)
            waits[i].value = values->pWaitSemaphoreValues[i];
    }
}

void fl_vk_keep_waits_2(fl_vk_run *leader, const VkSubmitInfo2 *batch) {
    fl_vk_signal *waits = make_waits(leader, batch->waitSemaphoreInfoCount);
    for (uint32_t i = 0; waits && i < batch->waitSemaphoreInfoCount; i++)
        waits[i] = (fl_vk_signal){.semaphore = batch->pWaitSemaphoreInfos[i].semaphore,
                                  batch->pWaitSemaphoreInfos[i].value};
}

bool fl_vk_is_leader(const fl_vk_run *run) {
    return run->commands->trail.starts_unmarked && !fl_vk_only_transfers(run->commands);
}

static bool is_free_to_start(fl_vk_device *device, const fl_vk_run *leader) {
    const fl_vk_run *before = fl_vk_run_before(leader);
    bool is_free = leader->queue->ended + 1 == leader->submit &&
                   !leader->queue->has_unlisted_work &&
                   !(before && before->submit == leader->submit);
    for (uint32_t i = 0; is_free && i < leader->wait_count; i++)
        is_free = leader->waits && fl_vk_is_reached(device, leader->waits[i]);
    return is_free;
}

/* That a leader's signal has not come yet shows that the device outlived the work before it. */
void fl_vk_judge_lead(fl_vk_device *device, fl_vk_queue *queue) {
    for (fl_vk_run *run = fl_vk_newest_run(queue); run && run->submit == queue->submits;
         run = fl_vk_run_before(run)) {
        if (!fl_vk_is_leader(run) || run->confirmed)
            continue;
        run->has_begun = run->is_polled && is_free_to_start(device, run);
        device->unsteady_families |= (uint32_t)!run->has_begun << queue->family;
        if (run->is_polled)
            fl_vk_poll_signal(device, run);
    }
}

void fl_vk_note_starts(fl_vk_device *device) {
    for (fl_vk_run *run = device->polled; run; run = run->next_polled)
        if (fl_vk_is_leader(run) && !run->has_begun && run->submit <= run->queue->submits)
            run->has_begun = is_free_to_start(device, run);
}

/* These may hold a queue up, and nothing tells for how long. */
#define UNLISTED_WORK_HOOK(name)                                                 \
    static VKAPI_ATTR VkResult VKAPI_CALL hook_##name(FL_VK_PARAMETERS_##name) { \
        return note_unlisted_work(queue)->checked.name(FL_VK_ARGUMENTS_##name);  \
    }

static fl_vk_device *note_unlisted_work(VkQueue handle) {
    fl_vk_device *device = fl_vk_device_of(handle);
    pthread_mutex_lock(&device->lock);
    fl_vk_queue *queue = fl_vk_find_queue(device, handle);
    if (queue)
        queue->has_unlisted_work = true;
    pthread_mutex_unlock(&device->lock);
    return device;
}

UNLISTED_WORK_HOOK(QueueBindSparse)
UNLISTED_WORK_HOOK(QueuePresentKHR)

const fl_vk_hook fl_vk_lockstep_hooks[] = {
    FL_VK_HOOK(QueueBindSparse), FL_VK_HOOK(QueuePresentKHR), {0}};
