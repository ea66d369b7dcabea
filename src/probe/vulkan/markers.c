#include "probe/vulkan/markers.h"

#include <stdlib.h>

#include "base/hash.h"

enum { MARK_BITS = 12 };

/* The words of a slot. */
enum { REACHED, PASSED, WORDS };

void fl_vk_open_markers(fl_vk_device *device, const VkDeviceCreateInfo *info,
                        VkPhysicalDevice physical) {
    fl_vk_slab *m = device->markers = calloc(1, sizeof *m);
    if (!m)
        return;
    m->slot_size = sizeof(uint32_t[WORDS]);
    VkQueueFamilyProperties families[FL_VK_MOST_FAMILIES];
    uint32_t count = FL_VK_MOST_FAMILIES;
    device->instance->next.GetPhysicalDeviceQueueFamilyProperties(physical, &count, families);
    /* Vulkan 1.0 cannot fill a buffer on a queue that only transfers. Video queues have scopes,
     * like render passes, that are not followed. */
    VkQueueFlags able = VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT;
    VkQueueFlags video = VK_QUEUE_VIDEO_DECODE_BIT_KHR | VK_QUEUE_VIDEO_DECODE_BIT_KHR << 1;
    if (device->buffer_markers || device->api_version >= VK_API_VERSION_1_1)
        able |= VK_QUEUE_TRANSFER_BIT;
    fl_vk_families used = fl_vk_used_families(info);
    for (uint32_t i = 0; i < used.count && used.items[i] < count; i++) {
        VkQueueFlags flags = families[used.items[i]].queueFlags;
        if ((flags & able) && !(flags & video))
            m->families.items[m->families.count++] = used.items[i];
        if (flags & VK_QUEUE_GRAPHICS_BIT)
            device->drawing_families |= 1u << used.items[i];
        if (!(flags & (VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT)))
            device->transfer_families |= 1u << used.items[i];
    }
}

void fl_vk_release_markers(fl_vk_device *device) {
    if (device->markers)
        fl_vk_slab_release(device, device->markers);
    free(device->markers);
    device->markers = NULL;
}

fl_vk_slot *fl_vk_take_slot(fl_vk_device *device, uint32_t family) {
    fl_vk_slab *m = device->markers;
    bool able = false;
    for (uint32_t i = 0; m && i < m->families.count; i++)
        able |= m->families.items[i] == family;
    return able ? fl_vk_slab_take(device, m) : NULL;
}

/* Neither all zeros nor all ones is ever valid. */
static uint32_t encode(const fl_vk_slot *slot, uint32_t mark) {
    uint32_t check = (uint32_t)fl_hash_word((uintptr_t)slot, mark) >> 2 | 1u << 30;
    return check >> MARK_BITS << MARK_BITS | mark;
}

static void *checkpoint(const fl_vk_slot *slot, uint32_t mark) {
    return (void *)((uintptr_t)slot << MARK_BITS | mark);
}

/* Any driver can do this. Both barriers are needed to make the mark true: the first for the work
 * before it, the second so that work after it cannot hang while it is still unwritten. */
static void fill_between_barriers(const fl_vk_device_table *vk, VkCommandBuffer commands,
                                  const fl_vk_slot *slot, uint32_t value) {
    static const VkMemoryBarrier written = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL,
                                            VK_ACCESS_TRANSFER_WRITE_BIT,
                                            VK_ACCESS_TRANSFER_WRITE_BIT | VK_ACCESS_HOST_READ_BIT};
    vk->CmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                           VK_PIPELINE_STAGE_TRANSFER_BIT, 0, 0, NULL, 0, NULL, 0, NULL);
    vk->CmdFillBuffer(commands, slot->buffer, slot->offset, sizeof(uint32_t[WORDS]), value);
    vk->CmdPipelineBarrier(commands, VK_PIPELINE_STAGE_TRANSFER_BIT,
                           VK_PIPELINE_STAGE_ALL_COMMANDS_BIT | VK_PIPELINE_STAGE_HOST_BIT, 0, 1,
                           &written, 0, NULL, 0, NULL);
}

void fl_vk_write_mark(const fl_vk_device *device, VkCommandBuffer commands, const fl_vk_slot *slot,
                      uint16_t mark, unsigned meanings) {
    const fl_vk_device_table *vk = &device->next;
    uint32_t value = encode(slot, mark);
    if (!device->buffer_markers) {
        fill_between_barriers(vk, commands, slot, value);
        if (device->checkpoints)
            vk->CmdSetCheckpointNV(commands, checkpoint(slot, mark));
        return;
    }
    /* NVIDIA's marker at the bottom of the pipe drains dispatches as a barrier does, and then takes
     * 0.7 µs more. One at the top takes no time. */
    bool drain = device->on_nvidia && (meanings & FL_VK_PASSED) && (meanings & FL_VK_MAY_DRAIN);
    if (drain)
        vk->CmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                               VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 0, NULL, 0, NULL, 0, NULL);
    if (meanings & FL_VK_REACHED)
        vk->CmdWriteBufferMarkerAMD(commands, VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT, slot->buffer,
                                    slot->offset, value);
    if (meanings & FL_VK_PASSED)
        vk->CmdWriteBufferMarkerAMD(commands,
                                    drain ? VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT
                                          : VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT,
                                    slot->buffer, slot->offset + sizeof value, value);
}

void fl_vk_clear_slot(fl_vk_slot *slot) {
    volatile uint32_t *words = slot->memory;
    words[REACHED] = words[PASSED] = encode(slot, 0);
}

fl_vk_reading fl_vk_read_slot(const fl_vk_slot *slot) {
    if (!slot)
        return (fl_vk_reading){0};
    const volatile uint32_t *words = slot->memory;
    uint32_t passed = words[PASSED];
    uint32_t reached = words[REACHED];
    fl_vk_reading reading = {reached & FL_VK_LAST_MARK, passed & FL_VK_LAST_MARK};
    reading.valid =
        reached == encode(slot, reading.reached) && passed == encode(slot, reading.passed);
    reading.reached = FL_MAX(reading.reached, reading.passed);
    return reading;
}

fl_vk_checkpoints fl_vk_get_checkpoints(const fl_vk_device *device, VkQueue queue) {
    fl_vk_checkpoints found = {.count = device->checkpoints ? FL_COUNT(found.items) : 0};
    for (uint32_t i = 0; i < found.count; i++)
        found.items[i].sType = VK_STRUCTURE_TYPE_CHECKPOINT_DATA_NV;
    if (found.count)
        device->next.GetQueueCheckpointDataNV(queue, &found.count, found.items);
    return found;
}

/* A checkpoint follows a mark's barriers, so at whatever stage it shows, the mark was passed. */
fl_vk_reading fl_vk_read_checkpoints(const fl_vk_checkpoints *checkpoints, const fl_vk_slot *slot) {
    fl_vk_reading reading = {0};
    for (uint32_t i = 0; slot && i < checkpoints->count; i++) {
        const void *marker = checkpoints->items[i].pCheckpointMarker;
        uint16_t mark = (uintptr_t)marker & FL_VK_LAST_MARK;
        if (marker == checkpoint(slot, mark) && mark > reading.passed)
            reading = (fl_vk_reading){mark, mark, true};
    }
    return reading;
}
