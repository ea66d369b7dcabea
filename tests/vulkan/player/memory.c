/* memory.c: buffers, back to back in one allocation with room after the last, so that a small
 * overrun lands in live memory.
 *
 * "buffers": [{"name", "size", "show": true to print its words, and one of
 *              "words": [...], "fill": word, "step": of a ramp, "below": of random words,
 *              "floats": true for random ones;
 *              "texels": true for a view, "unbound": true for no memory, "destroy": true,
 *              "late": true to ask for its address only when others are destroyed}] */
#include "player.h"

#include "base/hash.h"

enum { ALIGNMENT = 256, ROOM_AFTER = 1 << 16 };
#define CANARY 0xcdcdcdcdU

uint32_t read_words(const scene *s, const json_t *values, uint32_t *words, size_t room) {
    uint32_t count = 0;
    size_t i;
    json_t *value;
    json_array_foreach (values, i, value) {
        bool wide = json_is_object(value);
        uint64_t bits = wide ? address_of(s->g, s->buffers[number(value, "address_of", 0)]) +
                                   number(value, "plus", 0)
                             : (uint64_t)json_integer_value(value);
        for (int half = 0; half <= wide && count < room; half++)
            words[count++] = (uint32_t)(bits >> 32 * half);
    }
    return count;
}

static void fill(const scene *s, const json_t *buffer, uint32_t *words, size_t count,
                 uint64_t seed) {
    uint64_t below = number(buffer, "below", 0);
    uint32_t start = (uint32_t)number(buffer, "fill", 0);
    uint32_t step = (uint32_t)number(buffer, "step", 0);
    bool floats = flag(buffer, "floats");
    for (size_t i = 0; i < count; i++) {
        uint32_t random = (uint32_t)fl_hash_word(fl_hash_word(seed << 40, i), 0);
        words[i] = floats  ? 0x3f000000 | (random & 0x7fffff)
                   : below ? (uint32_t)(random * below >> 32)
                           : start + (uint32_t)i * step;
    }
    read_words(s, json_object_get(buffer, "words"), words, count);
}

static void copy(const scene *s, VkBuffer from, VkBuffer to) {
    VkCommandBuffer commands = gpu_begin(s->g, NULL);
    full_barrier(commands);
    vkCmdCopyBuffer(commands, from, to, 1, &(VkBufferCopy){.size = s->size});
    full_barrier(commands);
    gpu_run(s->g, commands);
}

void create_buffers(scene *s, bool addresses) {
    const json_t *buffers = json_object_get(s->json, "buffers");
    VkBufferUsageFlags usage =
        VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT |
        VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT | VK_BUFFER_USAGE_STORAGE_TEXEL_BUFFER_BIT |
        VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;
    VkBufferUsageFlags extra = addresses ? VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT : 0;
    size_t i;
    json_t *buffer;
    json_array_foreach (buffers, i, buffer) {
        s->offsets[i] = s->size;
        s->sizes[i] = number(buffer, "size", 0);
        s->size += (s->sizes[i] + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
        s->buffers[i] = gpu_buffer(s->g, s->sizes[i], usage | extra);
        gpu_name(s->g, VK_OBJECT_TYPE_BUFFER, (uint64_t)s->buffers[i], text(buffer, "name"));
    }
    s->size += ROOM_AFTER;
    s->whole = gpu_buffer(s->g, s->size, usage);
    s->staging = gpu_buffer(s->g, s->size, usage);
    s->memory = back(s->g, s->whole, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, addresses);
    s->staging_memory =
        back(s->g, s->staging,
             VK_MEMORY_PROPERTY_HOST_COHERENT_BIT | VK_MEMORY_PROPERTY_HOST_CACHED_BIT, false);
    MUST(vkMapMemory(s->g->device, s->staging_memory, 0, VK_WHOLE_SIZE, 0, (void **)&s->host));
    memset(s->host, CANARY & 0xff, s->size);
    json_array_foreach (buffers, i, buffer) {
        if (!flag(buffer, "unbound"))
            MUST(vkBindBufferMemory(s->g->device, s->buffers[i], s->memory, s->offsets[i]));
        if (addresses && !flag(buffer, "unbound") && !flag(buffer, "late"))
            address_of(s->g, s->buffers[i]); /* as programs do for every such buffer */
        VkBufferViewCreateInfo view = {VK_STRUCTURE_TYPE_BUFFER_VIEW_CREATE_INFO,
                                       NULL,
                                       0,
                                       s->buffers[i],
                                       VK_FORMAT_R32_UINT,
                                       0,
                                       VK_WHOLE_SIZE};
        if (flag(buffer, "texels"))
            MUST(vkCreateBufferView(s->g->device, &view, NULL, &s->texel_views[i]));
    }
    json_array_foreach (buffers, i, buffer)
        fill(s, buffer, s->host + s->offsets[i] / 4, s->sizes[i] / 4, i);
    copy(s, s->staging, s->whole);
}

/* For each buffer a hash, whether the bytes after it are untouched, and perhaps its words. */
json_t *read_buffers(const scene *s) {
    copy(s, s->whole, s->staging);
    const json_t *buffers = json_object_get(s->json, "buffers");
    json_t *all = json_array();
    size_t i;
    json_t *buffer;
    json_array_foreach (buffers, i, buffer) {
        const uint32_t *words = s->host + s->offsets[i] / 4;
        VkDeviceSize next = i + 1 < json_array_size(buffers) ? s->offsets[i + 1] : s->size;
        bool intact = true;
        for (VkDeviceSize at = s->offsets[i] + s->sizes[i]; at < next; at++)
            intact &= ((const uint8_t *)s->host)[at] == (CANARY & 0xff);
        json_t *shown = json_array();
        for (size_t n = 0; flag(buffer, "show") && n < s->sizes[i] / 4; n++)
            json_array_append_new(shown, json_integer(words[n]));
        json_array_append_new(all, json_pack("{s:I, s:b, s:o}", "hash",
                                             (json_int_t)(fl_hash(0, words, s->sizes[i]) >> 1),
                                             "intact_after", intact, "words", shown));
    }
    return all;
}

void destroy_buffers_early(scene *s) {
    size_t i;
    json_t *buffer;
    json_array_foreach (json_object_get(s->json, "buffers"), i, buffer) {
        if (flag(buffer, "late"))
            address_of(s->g, s->buffers[i]);
        if (flag(buffer, "destroy")) {
            vkDestroyBuffer(s->g->device, s->buffers[i], NULL); /* too early */
            s->buffers[i] = VK_NULL_HANDLE;
        }
    }
}

void destroy_buffers(const scene *s) {
    for (int i = 0; i < MOST; i++) {
        vkDestroyBufferView(s->g->device, s->texel_views[i], NULL);
        vkDestroyBuffer(s->g->device, s->buffers[i], NULL);
    }
    vkDestroyBuffer(s->g->device, s->whole, NULL);
    vkDestroyBuffer(s->g->device, s->staging, NULL);
    vkFreeMemory(s->g->device, s->memory, NULL);
    vkFreeMemory(s->g->device, s->staging_memory, NULL);
}
