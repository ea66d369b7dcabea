/* tables.c: a set's descriptors, and the table of their sizes that spirv/channel.h describes. */
#include <utlist.h>

#include "probe/vulkan/descriptors.h"
#include "spirv/channel.h"

size_t fl_vk_table_size(const fl_vk_set_layout *layout, uint32_t count) {
    return ((size_t)layout->word_count - (layout->descriptor_count - count)) * sizeof(uint32_t);
}

void fl_vk_start_table(const fl_vk_set_layout *layout, uint32_t count, uint32_t size,
                       uint32_t *words) {
    words[FL_CHANNEL_FLAGS_WORD] = size ? UINT32_MAX : 0;
    for (const fl_vk_binding *b = layout->bindings; b < layout->bindings + layout->binding_count;
         b++) {
        uint32_t length = b->inline_size ? 1 : FL_MIN(b->count, count - b->first);
        if (!b->inline_size && !b->count)
            continue;
        words[b->word] = length;
        for (uint32_t i = 1; i <= length; i++)
            words[b->word + i] = b->inline_size ? b->inline_size : size;
        words[b->word + length + 1] = 0;
    }
}

uint32_t fl_vk_binding_count(const fl_vk_set *set, const fl_vk_binding *binding) {
    return FL_MIN(binding->count, set->count - FL_MIN(binding->first, set->count));
}

fl_vk_place fl_vk_place_in(fl_vk_set *set, uint32_t binding, uint32_t element) {
    const fl_vk_binding *found = set ? fl_vk_find_binding(set->layout, binding) : NULL;
    return found && fl_vk_holds_resources(found->type) ? (fl_vk_place){set, found, element}
                                                       : (fl_vk_place){0};
}

fl_vk_descriptor *fl_vk_next_descriptor(fl_vk_place *place) {
    fl_vk_set *set = place->set;
    if (!set || (uint64_t)place->binding->first + place->element >= set->count)
        return NULL;
    for (; place->element >= place->binding->count; place->binding++)
        place->element -= place->binding->count;
    return &set->descriptors[place->binding->first + place->element++];
}

static void publish(fl_vk_set *set, const fl_vk_descriptor *descriptor, uint32_t *entry,
                    uint32_t size) {
    ptrdiff_t index = descriptor - set->descriptors;
    uint32_t flag = index < FL_CHANNEL_FLAGGED ? 1U << index : 0;
    uint32_t flags = size ? set->flags | flag : set->flags & ~flag;
    *entry = size;
    if (flags != set->flags)
        ((uint32_t *)set->table.host)[FL_CHANNEL_FLAGS_WORD] = set->flags = flags;
}

void fl_vk_publish_descriptor(const fl_vk_descriptor *descriptor) {
    VkDeviceSize size =
        descriptor->size ? FL_MIN(descriptor->size, FL_CHANNEL_ANY_SIZE) : FL_CHANNEL_ANY_SIZE;
    publish(descriptor->set, descriptor, descriptor->entry,
            fl_vk_flaw(descriptor->resource) ? 0 : (uint32_t)size);
}

static void let_go(fl_vk_descriptor *descriptor) {
    if (descriptor->resource)
        DL_DELETE(descriptor->resource->users, descriptor);
    fl_vk_drop(descriptor->resource);
}

bool fl_vk_write_descriptor(fl_vk_place *place, const fl_vk_descriptor *value) {
    fl_vk_descriptor *descriptor = fl_vk_next_descriptor(place);
    if (!descriptor)
        return false;
    uint32_t *entry = (uint32_t *)place->set->table.host + place->binding->word + place->element;
    fl_vk_descriptor fresh = {0};
    if (value)
        fresh = (fl_vk_descriptor){.set = place->set,
                                   .entry = entry,
                                   .resource = fl_vk_hold(value->resource),
                                   .offset = value->offset,
                                   .size = value->size};
    let_go(descriptor);
    *descriptor = fresh;
    place->set->written = true;
    if (fresh.resource)
        DL_APPEND(fresh.resource->users, descriptor);
    if (value)
        fl_vk_publish_descriptor(descriptor);
    else
        publish(place->set, descriptor, entry, 0);
    return true;
}

void fl_vk_empty_set(fl_vk_set *set) {
    for (uint32_t i = 0; set->written && i < set->count; i++)
        let_go(&set->descriptors[i]);
}
