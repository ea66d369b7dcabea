#include "probe/vulkan/markers.h"

#include <stdlib.h>
#include <utlist.h>

#include "base/hash.h"

enum { BLOCK_SLOTS = 1024, MOST_FAMILIES = 32, MARK_BITS = 12 };

struct fl_vk_slot {
    struct fl_vk_slot *next;
    volatile uint32_t *words; /* reached, passed */
    VkBuffer buffer;
    uint32_t offset;
};

typedef struct block {
    struct block *next;
    VkBuffer buffer;
    VkDeviceMemory memory;
    fl_vk_slot slots[BLOCK_SLOTS];
} block;

typedef struct fl_vk_markers {
    pthread_mutex_t lock;
    block *blocks;
    fl_vk_slot *free;
    uint32_t families[MOST_FAMILIES], family_count; /* that can write marks */
} markers;

void fl_vk_open_markers(fl_vk_device *device, const VkDeviceCreateInfo *info,
                        VkPhysicalDevice physical) {
    markers *m = device->markers = calloc(1, sizeof *m);
    VkQueueFamilyProperties families[MOST_FAMILIES];
    uint32_t count = MOST_FAMILIES;
    device->instance->next.GetPhysicalDeviceQueueFamilyProperties(physical, &count, families);
    /* Vulkan 1.0 cannot fill a buffer on a queue that only transfers. Video queues have scopes,
     * like render passes, that are not followed. */
    VkQueueFlags able = VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT;
    VkQueueFlags video = VK_QUEUE_VIDEO_DECODE_BIT_KHR | VK_QUEUE_VIDEO_DECODE_BIT_KHR << 1;
    if (device->buffer_markers || device->api_version >= VK_API_VERSION_1_1)
        able |= VK_QUEUE_TRANSFER_BIT;
    for (uint32_t family = 0; m && family < count; family++) {
        bool used = false;
        for (uint32_t i = 0; i < info->queueCreateInfoCount; i++)
            used |= info->pQueueCreateInfos[i].queueFamilyIndex == family;
        if (used && (families[family].queueFlags & able) && !(families[family].queueFlags & video))
            m->families[m->family_count++] = family;
    }
}

static void free_block(const fl_vk_device *device, block *b) {
    device->next.DestroyBuffer(device->handle, b->buffer, NULL);
    device->next.FreeMemory(device->handle, b->memory, NULL);
    free(b);
}

void fl_vk_release_markers(fl_vk_device *device) {
    for (block *b; device->markers && (b = device->markers->blocks);) {
        device->markers->blocks = b->next;
        free_block(device, b);
    }
    free(device->markers);
    device->markers = NULL;
}

/* The host's own memory comes first: a reset of the device leaves it alone. */
static uint32_t choose_memory(const fl_vk_device *device, uint32_t allowed) {
    VkMemoryPropertyFlags needed =
        VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    uint32_t best = 0;
    int best_score = 0;
    for (uint32_t type = 0; type < device->memory.memoryTypeCount; type++) {
        VkMemoryPropertyFlags has = device->memory.memoryTypes[type].propertyFlags;
        int score = 1 + !(has & VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT);
        if ((allowed >> type & 1) && (has & needed) == needed && score > best_score &&
            !(has & VK_MEMORY_PROPERTY_DEVICE_COHERENT_BIT_AMD)) {
            best = type;
            best_score = score;
        }
    }
    return best;
}

static void add_block(const fl_vk_device *device, markers *m) {
    const fl_vk_device_table *vk = &device->next;
    block *b = calloc(1, sizeof *b);
    VkBufferCreateInfo info = {VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                               .size = BLOCK_SLOTS * sizeof(uint32_t[2]),
                               .usage = VK_BUFFER_USAGE_TRANSFER_DST_BIT,
                               .sharingMode = m->family_count > 1 ? VK_SHARING_MODE_CONCURRENT
                                                                  : VK_SHARING_MODE_EXCLUSIVE,
                               .queueFamilyIndexCount = m->family_count,
                               .pQueueFamilyIndices = m->families};
    if (!b || vk->CreateBuffer(device->handle, &info, NULL, &b->buffer) != VK_SUCCESS) {
        free(b);
        return;
    }
    VkMemoryRequirements needs;
    vk->GetBufferMemoryRequirements(device->handle, b->buffer, &needs);
    VkMemoryAllocateInfo allocation = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, NULL, needs.size,
                                       choose_memory(device, needs.memoryTypeBits)};
    uint32_t *words;
    if (vk->AllocateMemory(device->handle, &allocation, NULL, &b->memory) != VK_SUCCESS)
        b->memory = VK_NULL_HANDLE;
    if (!b->memory || vk->BindBufferMemory(device->handle, b->buffer, b->memory, 0) != VK_SUCCESS ||
        vk->MapMemory(device->handle, b->memory, 0, VK_WHOLE_SIZE, 0, (void **)&words) !=
            VK_SUCCESS) {
        free_block(device, b);
        return;
    }
    LL_PREPEND(m->blocks, b);
    for (uint32_t i = 0; i < BLOCK_SLOTS; i++) {
        b->slots[i] = (fl_vk_slot){m->free, words + 2 * i, b->buffer, i * sizeof(uint32_t[2])};
        m->free = &b->slots[i];
    }
}

fl_vk_slot *fl_vk_take_slot(fl_vk_device *device, uint32_t family) {
    markers *m = device->markers;
    bool able = false;
    for (uint32_t i = 0; m && i < m->family_count; i++)
        able |= m->families[i] == family;
    if (!able)
        return NULL;
    pthread_mutex_lock(&m->lock);
    if (!m->free)
        add_block(device, m);
    fl_vk_slot *slot = m->free;
    m->free = slot ? slot->next : NULL;
    pthread_mutex_unlock(&m->lock);
    return slot;
}

void fl_vk_return_slot(fl_vk_device *device, fl_vk_slot *slot) {
    if (!slot)
        return;
    pthread_mutex_lock(&device->markers->lock);
    LL_PREPEND(device->markers->free, slot);
    pthread_mutex_unlock(&device->markers->lock);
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
    vk->CmdFillBuffer(commands, slot->buffer, slot->offset, sizeof(uint32_t[2]), value);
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
    if (meanings & FL_VK_REACHED)
        vk->CmdWriteBufferMarkerAMD(commands, VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT, slot->buffer,
                                    slot->offset, value);
    if (meanings & FL_VK_PASSED)
        vk->CmdWriteBufferMarkerAMD(commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, slot->buffer,
                                    slot->offset + sizeof value, value);
}

void fl_vk_clear_slot(fl_vk_slot *slot) {
    slot->words[0] = slot->words[1] = encode(slot, 0);
}

fl_vk_reading fl_vk_read_slot(const fl_vk_slot *slot) {
    if (!slot)
        return (fl_vk_reading){0};
    uint32_t passed = slot->words[1];
    uint32_t reached = slot->words[0];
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
