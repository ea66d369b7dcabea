#include "probe/vulkan/lockstep.h"

#include "probe/vulkan/chain.h"
#include "probe/vulkan/signals.h"

/* A family's queues may share an engine. */
static bool is_idle(const fl_vk_device *device, uint32_t family) {
    for (const fl_vk_queue *queue = device->queues; queue; queue = queue->next)
        if (queue->family == family && (queue->ended != queue->submits || queue->has_unlisted_work))
            return false;
    return true;
}

/* Without a first mark, the last checkpoint might be of an earlier recording in the same slot. */
bool fl_vk_take_lead(const fl_vk_commands *commands) {
    fl_vk_device *device = commands->device;
    pthread_mutex_lock(&device->lock);
    bool leads = (device->awaited_families & ~device->unsteady_families) >> commands->family & 1;
    device->awaited_families &= ~(1u << commands->family);
    leads = leads && !device->checkpoints && is_idle(device, commands->family);
    pthread_mutex_unlock(&device->lock);
    return leads;
}

static bool are_waits_over(fl_vk_device *device, const VkSubmitInfo *batch) {
    const VkTimelineSemaphoreSubmitInfo *values =
        fl_vk_chain_find(batch->pNext, VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO);
    for (uint32_t i = 0; i < batch->waitSemaphoreCount; i++)
        if (!values || i >= values->waitSemaphoreValueCount ||
            !fl_vk_is_reached(device, batch->pWaitSemaphores[i], values->pWaitSemaphoreValues[i]))
            return false;
    return true;
}

static bool are_waits_over_2(fl_vk_device *device, const VkSubmitInfo2 *batch) {
    for (uint32_t i = 0; i < batch->waitSemaphoreInfoCount; i++) {
        const VkSemaphoreSubmitInfo *wait = &batch->pWaitSemaphoreInfos[i];
        if (!fl_vk_is_reached(device, wait->semaphore, wait->value))
            return false;
    }
    return true;
}

/* The leader at that place, if it has yet to be given a start. */
static fl_vk_commands *leader_at(fl_vk_batch batch, uint32_t i) {
    fl_vk_commands *commands = i < batch.count ? fl_vk_commands_at(batch, i) : NULL;
    bool leads = commands && commands->trail.leads && commands->trail.count;
    return leads && commands->run.start != FL_VK_START_INFERRED ? commands : NULL;
}

static void infer_start(fl_vk_device *device, const fl_vk_batches *all) {
    fl_vk_commands *leader = leader_at(fl_vk_batch_at(all, 0), 0);
    if (!leader ||
        !(all->are_2 ? are_waits_over_2(device, all->infos) : are_waits_over(device, all->infos)))
        return;
    pthread_mutex_lock(&device->lock);
    if (leader->run.is_polled && is_idle(device, leader->family))
        leader->run.start = FL_VK_START_INFERRED;
    pthread_mutex_unlock(&device->lock);
}

/* It lasts as long as the device: a family has few, since the first ends its leaders. */
static VkCommandBuffer record_prelude(fl_vk_queue *queue, const fl_vk_commands *leader) {
    const fl_vk_device *device = leader->device;
    VkCommandBuffer prelude = fl_vk_new_own_commands(device, &queue->preludes, queue->family);
    if (!prelude || !fl_vk_begin_own_commands(device, prelude))
        return NULL;
    fl_vk_write_first_mark(leader, prelude);
    return device->next.EndCommandBuffer(prelude) == VK_SUCCESS ? prelude : NULL;
}

static void add_preludes(fl_vk_device *device, fl_vk_queue *queue, fl_vk_batches *all,
                         uint32_t at) {
    fl_vk_batch given = fl_vk_batch_at(all, at);
    uint32_t leaders = 0;
    for (uint32_t i = 0; i < given.count; i++)
        leaders += leader_at(given, i) != NULL;
    if (!leaders)
        return;
    pthread_mutex_lock(&device->lock);
    device->unsteady_families |= 1u << queue->family;
    pthread_mutex_unlock(&device->lock);
    bool has_room = fl_vk_empty_batch(all, at, given.count + leaders);
    for (uint32_t i = 0; i < given.count; i++) {
        fl_vk_commands *leader = leader_at(given, i);
        VkCommandBuffer prelude = leader && has_room ? record_prelude(queue, leader) : NULL;
        if (prelude) {
            fl_vk_append_own(all, at, prelude);
        } else if (leader) {
            pthread_mutex_lock(&device->lock);
            leader->run.start = FL_VK_START_UNKNOWN;
            pthread_mutex_unlock(&device->lock);
        }
        if (has_room)
            fl_vk_append_given(all, at, given, i);
    }
}

void fl_vk_start_leaders(fl_vk_device *device, fl_vk_queue *queue, fl_vk_batches *batches) {
    infer_start(device, batches);
    for (uint32_t at = 0; at < batches->count; at++)
        add_preludes(device, queue, batches, at);
}

/* That its signal has not come yet shows that the device outlived the work before it. */
void fl_vk_poll_leader(fl_vk_device *device, const fl_vk_queue *queue) {
    for (fl_vk_run *run = fl_vk_newest_run(queue); run && run->submit == queue->submits;
         run = fl_vk_run_before(run))
        if (run->start == FL_VK_START_INFERRED && run->is_polled)
            fl_vk_poll_signal(device, run);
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
