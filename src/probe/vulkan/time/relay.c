/* relay.c: command buffers that reset a plan's queries before it runs, and copy them out after. */
#include <stdlib.h>
#include <utlist.h>

#include "probe/vulkan/batches.h"
#include "probe/vulkan/time/timer.h"

#define UNWRITTEN UINT64_MAX

static fl_vk_relay *make_relay(const fl_vk_device *device, fl_vk_timed_queue *queue) {
    VkFenceCreateInfo fence = {VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
    fl_vk_relay *relay = calloc(1, sizeof *relay);
    if (!relay || !(relay->resets = fl_vk_new_own_commands(device, &queue->pool, queue->family)) ||
        !(relay->copies = fl_vk_new_own_commands(device, &queue->pool, queue->family)) ||
        device->next.CreateFence(device->handle, &fence, NULL, &relay->fence) != VK_SUCCESS) {
        free(relay);
        return NULL;
    }
    LL_PREPEND2(queue->made_relays, relay, next_made);
    return relay;
}

static bool record(fl_vk_timer *timer, fl_vk_relay *relay, const fl_vk_plan *plan) {
    const fl_vk_device_table *vk = &timer->device->next;
    if (!fl_vk_begin_own_commands(timer->device, relay->resets) ||
        !fl_vk_begin_own_commands(timer->device, relay->copies))
        return false;
    bool whole = true;
    fl_vk_slot **tray = &relay->trays;
    FL_EACH (series, plan->series) {
        if (!(whole = (*tray = fl_vk_slab_take(timer->device, &timer->trays))))
            break;
        fl_vk_reset_series(plan, relay->resets, series);
        fl_vk_copy_series(plan, relay->copies, series, *tray);
        relay->last_tick = (uint64_t *)(*tray)->memory + series->count - 1;
        *relay->last_tick = UNWRITTEN;
        tray = &(*tray)->next;
    }
    whole &= vk->EndCommandBuffer(relay->resets) == VK_SUCCESS;
    return vk->EndCommandBuffer(relay->copies) == VK_SUCCESS && whole;
}

fl_vk_relay *fl_vk_record_relay(fl_vk_timer *timer, fl_vk_timed_queue *queue,
                                const fl_vk_plan *plan) {
    pthread_mutex_lock(&timer->lock);
    fl_vk_relay *relay = queue->free_relays;
    queue->free_relays = relay ? relay->next_free : NULL;
    pthread_mutex_unlock(&timer->lock);
    if (!relay)
        relay = make_relay(timer->device, queue);
    if (!relay || record(timer, relay, plan))
        return relay;
    pthread_mutex_lock(&timer->lock);
    fl_vk_give_back_relay(timer, queue, relay);
    pthread_mutex_unlock(&timer->lock);
    return NULL;
}

bool fl_vk_has_copied(const fl_vk_relay *relay) {
    return *relay->last_tick != UNWRITTEN;
}

void fl_vk_give_back_relay(fl_vk_timer *timer, fl_vk_timed_queue *queue, fl_vk_relay *relay) {
    if (relay->ended == relay->fence)
        timer->device->next.ResetFences(timer->device->handle, 1, &relay->fence);
    fl_vk_slab_give_back(&timer->trays, relay->trays);
    relay->trays = NULL;
    relay->ended = VK_NULL_HANDLE;
    LL_PREPEND2(queue->free_relays, relay, next_free);
}

void fl_vk_release_relays(const fl_vk_device *device, fl_vk_timed_queue *queue) {
    for (fl_vk_relay *relay; (relay = queue->made_relays); free(relay)) {
        queue->made_relays = relay->next_made;
        device->next.DestroyFence(device->handle, relay->fence, NULL);
    }
    device->next.DestroyCommandPool(device->handle, queue->pool, NULL);
}
