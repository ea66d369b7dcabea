/* submit.c: makes a lap of each command buffer, label and frame that a queue is given. */
#include <stdlib.h>
#include <unistd.h>

#include "probe/vulkan/batches.h"
#include "probe/vulkan/commands.h"
#include "probe/vulkan/time/timer.h"

/* One call of the program's. */
typedef struct {
    fl_vk_timer *timer;
    fl_vk_timed_queue *queue;
    fl_vk_call call;
    fl_vk_batches batches;
    fl_vk_lap *first;
    fl_vk_relay *last_relay;
} submission;

static fl_vk_call this_call(void) {
    static _Thread_local uint32_t thread;
    thread = thread ? thread : (uint32_t)gettid();
    return (fl_vk_call){fl_now_ns(), thread};
}

static fl_vk_timed_queue *find_queue(fl_vk_timer *timer, VkQueue handle) {
    fl_vk_timed_queue *queue = timer->queues;
    while (queue && queue->handle != handle)
        queue = queue->next;
    return queue;
}

static void add_cue(fl_vk_timer *timer, fl_vk_timed_queue *queue, fl_vk_cue cue) {
    fl_vk_lap *lap = queue ? fl_vk_new_lap(queue, NULL, cue, this_call()) : NULL;
    if (!lap) {
        fl_vk_count_missing(timer, FL_VK_GAP_MEMORY, cue.type == FL_VK_CLOSE);
        return;
    }
    lap->handed_over = true;
    pthread_mutex_lock(&timer->lock);
    fl_vk_list_lap(timer, lap);
    pthread_mutex_unlock(&timer->lock);
}

void fl_vk_add_timed_queue(fl_vk_timer *timer, VkQueue handle, uint32_t family, uint32_t index) {
    pthread_mutex_lock(&timer->lock);
    fl_vk_timed_queue *queue = handle && family < FL_VK_MOST_FAMILIES && !find_queue(timer, handle)
                                   ? calloc(1, sizeof *queue)
                                   : NULL;
    if (queue) {
        queue->next = timer->queues;
        queue->handle = handle;
        queue->family = family;
        queue->index = index;
        timer->queues = queue;
    }
    pthread_mutex_unlock(&timer->lock);
    add_cue(timer, queue, (fl_vk_cue){FL_VK_OPEN, FL_VK_FRAMES, .name = fl_timing_name("frame")});
}

static bool needs_relay(const submission *s, const fl_vk_plan *plan) {
    return plan && plan->stamp_count && s->timer->families[s->queue->family].copies_queries &&
           (plan->simultaneous || s->timer->always_relays);
}

/* Returns the lap's relay, if it has one. */
static fl_vk_relay *add_lap(submission *s, const fl_vk_commands *commands, bool may_relay) {
    if (!commands)
        return NULL;
    fl_vk_plan *plan = commands->stamper.plan;
    if (plan && !plan->cues.count)
        return NULL;
    const char *name = fl_vk_name(commands);
    fl_vk_cue opening = {FL_VK_OPEN, FL_VK_SUBMITS,
                         .name = fl_timing_name(name ? name : "command buffer")};
    fl_vk_lap *lap = plan ? fl_vk_new_lap(s->queue, plan, opening, s->call) : NULL;
    if (!lap) {
        fl_vk_count_missing(s->timer, FL_VK_GAP_MEMORY, plan ? plan->span_count + 1 : 1);
        return NULL;
    }
    if (!lap->gap && needs_relay(s, plan) &&
        !(may_relay && (lap->relay = fl_vk_record_relay(s->timer, s->queue, plan))))
        lap->gap = FL_VK_GAP_MEMORY;
    s->first = s->first ? s->first : lap;
    pthread_mutex_lock(&s->timer->lock);
    fl_vk_list_lap(s->timer, lap);
    pthread_mutex_unlock(&s->timer->lock);
    s->last_relay = lap->relay ? lap->relay : s->last_relay;
    return lap->relay;
}

static const fl_vk_plan *plan_at(fl_vk_batch b, uint32_t i) {
    const fl_vk_commands *commands = fl_vk_commands_at(b, i);
    return commands ? commands->stamper.plan : NULL;
}

/* Nothing may come between the command buffers that a suspended render pass runs through. */
static uint32_t end_of_chain(fl_vk_batch b, uint32_t first) {
    bool suspended = false;
    do {
        const fl_vk_plan *plan = plan_at(b, first++);
        if (plan && plan->cues.count)
            suspended = fl_vk_leaves_suspended(plan, suspended);
    } while (suspended && first < b.count);
    return first;
}

static bool needs_relays(const submission *s, fl_vk_batch b) {
    for (uint32_t i = 0; i < b.count; i++)
        if (needs_relay(s, plan_at(b, i)))
            return true;
    return false;
}

static void add_batch(submission *s, uint32_t at) {
    fl_vk_batches *all = &s->batches;
    fl_vk_batch given = fl_vk_batch_at(all, at);
    fl_vk_relay **relays =
        needs_relays(s, given) ? FL_NEW(&all->arena, fl_vk_relay *, given.count) : NULL;
    bool relayed = relays && fl_vk_empty_batch(all, at, 3 * given.count);
    for (uint32_t i = 0; i < given.count; i++) {
        fl_vk_relay *relay = add_lap(s, fl_vk_commands_at(given, i), relayed);
        if (relayed)
            relays[i] = relay;
    }
    for (uint32_t first = 0, end; relayed && first < given.count; first = end) {
        end = end_of_chain(given, first);
        for (uint32_t i = first; i < end; i++)
            if (relays[i])
                fl_vk_append_own(all, at, relays[i]->resets);
        for (uint32_t i = first; i < end; i++)
            fl_vk_append_given(all, at, given, i);
        for (uint32_t i = first; i < end; i++)
            if (relays[i])
                fl_vk_append_own(all, at, relays[i]->copies);
    }
}

static submission begin(VkQueue handle, fl_vk_batches batches) {
    fl_vk_timer *timer = fl_vk_device_of(handle)->timer;
    submission s = {timer, find_queue(timer, handle), this_call(), batches};
    for (uint32_t at = 0; s.queue && at < batches.count; at++)
        add_batch(&s, at);
    return s;
}

/* A relay that cannot be known to have ended is never used again. */
static VkResult end(submission *s, VkResult result) {
    const fl_vk_device_table *vk = &s->timer->device->next;
    bool fenced = result == VK_SUCCESS && s->queue && s->last_relay &&
                  vk->QueueSubmit(s->queue->handle, 0, NULL, s->last_relay->fence) == VK_SUCCESS;
    pthread_mutex_lock(&s->timer->lock);
    for (fl_vk_lap *lap = s->first; lap; lap = lap->next) {
        if (!lap->plan)
            continue;
        lap->handed_over = true;
        lap->refused = result != VK_SUCCESS;
        if (lap->relay && fenced) {
            lap->relay->ended = s->last_relay->fence;
        } else if (lap->relay && (!lap->refused || result == VK_ERROR_DEVICE_LOST)) {
            lap->relay = NULL;
            lap->gap = FL_VK_GAP_MEMORY;
        }
    }
    pthread_mutex_unlock(&s->timer->lock);
    fl_arena_release(&s->batches.arena);
    return result;
}

static VKAPI_ATTR VkResult VKAPI_CALL hook_QueueSubmit(VkQueue queue, uint32_t count,
                                                       const VkSubmitInfo *infos, VkFence fence) {
    submission s = begin(queue, (fl_vk_batches){infos, count});
    return end(&s, s.timer->device->next.QueueSubmit(queue, count, s.batches.infos, fence));
}

static VKAPI_ATTR VkResult VKAPI_CALL hook_QueueSubmit2(VkQueue queue, uint32_t count,
                                                        const VkSubmitInfo2 *infos, VkFence fence) {
    submission s = begin(queue, (fl_vk_batches){infos, count, true});
    return end(&s, s.timer->device->next.QueueSubmit2(queue, count, s.batches.infos, fence));
}

static VKAPI_ATTR void VKAPI_CALL
hook_QueueBeginDebugUtilsLabelEXT(VkQueue queue, const VkDebugUtilsLabelEXT *label) {
    fl_vk_device *device = fl_vk_device_of(queue);
    uint64_t name = fl_timing_name(label->pLabelName ? label->pLabelName : "");
    add_cue(device->timer, find_queue(device->timer, queue),
            (fl_vk_cue){FL_VK_OPEN, FL_VK_QUEUE_LABELS, .name = name});
    device->next.QueueBeginDebugUtilsLabelEXT(queue, label);
}

static VKAPI_ATTR void VKAPI_CALL hook_QueueEndDebugUtilsLabelEXT(VkQueue queue) {
    fl_vk_device *device = fl_vk_device_of(queue);
    add_cue(device->timer, find_queue(device->timer, queue),
            (fl_vk_cue){FL_VK_CLOSE, FL_VK_QUEUE_LABELS});
    device->next.QueueEndDebugUtilsLabelEXT(queue);
}

/* A queue that does nothing but present has no frames of its own: they go to one that draws. */
static VKAPI_ATTR VkResult VKAPI_CALL hook_QueuePresentKHR(VkQueue handle,
                                                           const VkPresentInfoKHR *info) {
    fl_vk_timer *timer = fl_vk_device_of(handle)->timer;
    fl_vk_timed_queue *presenting = find_queue(timer, handle);
    fl_vk_timed_queue *queue = presenting;
    pthread_mutex_lock(&timer->lock);
    for (fl_vk_timed_queue *other = timer->queues; other && presenting && !presenting->has_work;
         other = other->next)
        if (other->has_work && timer->families[other->family].draws)
            queue = other;
    pthread_mutex_unlock(&timer->lock);
    add_cue(timer, queue, (fl_vk_cue){FL_VK_CLOSE, FL_VK_FRAMES});
    return timer->device->next.QueuePresentKHR(handle, info);
}

const fl_vk_hook fl_vk_timed_queue_hooks[] = {FL_VK_HOOK(QueueSubmit),
                                              FL_VK_HOOK(QueueSubmit2),
                                              FL_VK_HOOK(QueueBeginDebugUtilsLabelEXT),
                                              FL_VK_HOOK(QueueEndDebugUtilsLabelEXT),
                                              FL_VK_HOOK(QueuePresentKHR),
                                              {0}};
