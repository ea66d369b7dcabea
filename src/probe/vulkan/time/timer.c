#include "probe/vulkan/time/timer.h"

#include <stdlib.h>

void fl_vk_count_missing(fl_vk_timer *timer, fl_vk_time_gap why, int64_t count) {
    if (count && timer->missing[why])
        timer->missing[why]->count += count;
}

static void learn_families(fl_vk_timer *timer, VkPhysicalDevice physical) {
    const fl_vk_device *device = timer->device;
    VkQueueFamilyProperties families[FL_VK_MOST_FAMILIES];
    uint32_t count = FL_VK_MOST_FAMILIES;
    device->instance->next.GetPhysicalDeviceQueueFamilyProperties(physical, &count, families);
    for (uint32_t i = 0; i < count; i++) {
        VkQueueFlags flags = families[i].queueFlags;
        bool copies = flags & (VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT);
        uint32_t bits = copies || timer->api.ResetQueryPool ? families[i].timestampValidBits : 0;
        timer->families[i] =
            (fl_vk_timed_family){FL_MIN(bits, 64), copies, flags & VK_QUEUE_GRAPHICS_BIT};
        timer->clock.stated.valid_bits =
            FL_MAX(timer->clock.stated.valid_bits, timer->families[i].valid_bits);
    }
}

void fl_vk_open_timer(fl_vk_device *device, VkPhysicalDevice physical,
                      const VkPhysicalDeviceProperties *properties) {
#define AS_TEXT(id, text) [FL_VK_GAP_##id] = (text),
    static const char *const reasons[] = {FL_VK_TIME_GAPS(AS_TEXT)};
    static atomic_uint devices;
    const fl_vk_device_table *vk = &device->next;
    fl_vk_timer *timer = device->timer = device->markers ? calloc(1, sizeof *timer) : NULL;
    if (!timer) {
        fl_timing_note(
            "A Vulkan device is not timed: it is a group of several GPUs, or memory ran out.");
        return;
    }
    timer->device = device;
    timer->number = devices++;
    fl_label_set(&timer->device_name, properties->deviceName);
    timer->api = (fl_vk_stamp_api){device->handle,
                                   vk->CreateQueryPool,
                                   vk->DestroyQueryPool,
                                   vk->GetQueryPoolResults,
                                   vk->CmdWriteTimestamp,
                                   vk->CmdResetQueryPool,
                                   device->host_reset ? vk->ResetQueryPool : NULL};
    timer->queries.api = &timer->api;
    timer->always_relays = device->is_cpu || !timer->api.ResetQueryPool;
    timer->trays.slot_size = FL_VK_BLOCK_QUERIES * sizeof(uint64_t);
    timer->trays.usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT;
    timer->trays.families = device->markers->families;
    timer->clock.stated.period = properties->limits.timestampPeriod;
    learn_families(timer, physical);
    for (int why = FL_VK_NO_GAP + 1; why < FL_VK_GAP_COUNT; why++)
        timer->missing[why] = fl_timing_missing(reasons[why]);
}

void fl_vk_close_timer(fl_vk_device *device) {
    fl_vk_timer *timer = device->timer;
    if (!timer)
        return;
    fl_vk_collect_last_times(device);
    for (fl_vk_timed_queue *queue; (queue = timer->queues); free(queue)) {
        timer->queues = queue->next;
        for (fl_vk_lap *lap; (lap = queue->laps); fl_vk_free_lap(timer, lap))
            queue->laps = lap->next;
        fl_vk_release_relays(device, queue);
    }
    fl_vk_stamps_release(&timer->queries);
    fl_vk_slab_release(device, &timer->trays);
    free(timer->free_blocks.items);
    free(timer);
    device->timer = NULL;
}
