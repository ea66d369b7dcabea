/* records.c: writes the record that a command's shaders read, as spirv/channel.h lays it out. */
#include "probe/vulkan/commands.h"
#include "spirv/channel.h"

static const VkDescriptorBindingFlags may_change_late =
    VK_DESCRIPTOR_BINDING_UPDATE_AFTER_BIND_BIT |
    VK_DESCRIPTOR_BINDING_UPDATE_UNUSED_WHILE_PENDING_BIT;

static fl_vk_span take(fl_vk_commands *commands, size_t size) {
    fl_vk_span span = fl_vk_take(commands->device, &commands->chunks, size);
    commands->out_of_memory |= !span.host;
    return span;
}

static void write_sizes(fl_vk_set *set, const fl_vk_binding *binding, uint32_t count,
                        uint32_t *sizes) {
    uint32_t known = binding ? count : 0;
    const fl_vk_descriptor *descriptors =
        binding ? fl_vk_descriptors_at(set, binding->number, 0, &known) : NULL;
    for (uint32_t i = 0; i < count; i++) {
        VkDeviceSize size = i < known ? descriptors[i].size : 0;
        if (binding && binding->type == VK_DESCRIPTOR_TYPE_INLINE_UNIFORM_BLOCK)
            size = binding->count;
        sizes[i] = size ? (uint32_t)FL_MIN(size, FL_CHANNEL_ANY_SIZE) : FL_CHANNEL_ANY_SIZE;
    }
}

static void fill(fl_vk_commands *commands, const fl_vk_bound_set *bound, fl_vk_set *set,
                 const fl_vk_binding *binding, uint32_t count, uint32_t *where) {
    write_sizes(set, binding, count, where);
    if (binding && (binding->flags & may_change_late)) {
        fl_vk_sizes late = {commands->late_sizes, bound->handle, binding->number, count,
                            set->version,         where};
        commands->late_sizes = fl_vk_keep(commands, &late, sizeof late);
    }
}

void fl_vk_refresh_sizes(fl_vk_commands *commands) {
    for (fl_vk_sizes *late = commands ? commands->late_sizes : NULL; late; late = late->next) {
        fl_vk_set *set = fl_vk_find(commands->device, DESCRIPTOR_SET, late->set);
        if (set && set->version != late->version) {
            late->version = set->version;
            write_sizes(set, fl_vk_find_binding(set->layout, late->binding), late->count,
                        late->where);
        }
    }
}

/* The commands of a command buffer share one table for each array. */
static VkDeviceAddress table_for(fl_vk_commands *commands, const fl_vk_bound_set *bound,
                                 fl_vk_set *set, const fl_vk_binding *binding) {
    uint64_t key = fl_hash_word(fl_hash_word(0, (uintptr_t)set), (uintptr_t)binding);
    VkDeviceAddress address = (uintptr_t)fl_map_get(&commands->tables, key);
    if (address)
        return address;
    uint32_t count = binding ? binding->count : 0;
    if (binding)
        fl_vk_descriptors_at(set, binding->number, 0, &count);
    fl_vk_span table = take(commands, ((size_t)count + 2) * sizeof(uint32_t));
    uint32_t *words = table.host;
    if (words) {
        words[0] = count;
        fill(commands, bound, set, binding, count, words + 1);
        words[count + 1] = FL_CHANNEL_ANY_SIZE;
        fl_map_put(&commands->tables, key, (void *)(uintptr_t)table.address);
    }
    return table.address;
}

static void write_column(fl_vk_commands *commands, const fl_vk_point *point,
                         const fl_vk_shader *shader, uint64_t *cells, size_t columns) {
    static const fl_vk_bound_set nothing;
    cells[FL_CHANNEL_SLOTS_ROW * columns] = shader->slots.address;
    if (shader->info.moved_push_constants) {
        fl_vk_span copy = take(commands, commands->device->push_range.size);
        if (copy.host && point->push_values)
            memcpy(copy.host, point->push_values, point->push_end);
        cells[FL_CHANNEL_PUSH_ROW * columns] = copy.address;
    }
    FL_EACH (buffer, shader->info.buffers) {
        if (!buffer->uniform)
            continue;
        const fl_vk_bound_set *bound = !shader->untracked && buffer->set < FL_VK_MOST_SETS
                                           ? &point->sets[buffer->set]
                                           : &nothing;
        fl_vk_set *set = fl_vk_resolve_set(commands->device, bound);
        const fl_vk_binding *binding =
            set ? fl_vk_find_binding(set->layout, buffer->binding) : NULL;
        uint64_t *cell = &cells[buffer->row * columns];
        if (buffer->arrayed)
            *cell = table_for(commands, bound, set, binding);
        else
            fill(commands, bound, set, binding, 1, (uint32_t *)cell);
    }
}

VkDeviceAddress fl_vk_write_record(fl_vk_commands *commands, const fl_vk_point *point,
                                   uint32_t rows, fl_vk_chunk **chunk) {
    size_t columns = point == &commands->points[FL_VK_COMPUTE] ? 1 : FL_CHANNEL_GRAPHICS_COLUMNS;
    fl_vk_span record = take(commands, rows * columns * sizeof(uint64_t));
    *chunk = commands->chunks;
    for (int stage = 0; record.host && stage < FL_STAGE_COUNT; stage++) {
        const fl_vk_shader *shader = point->stages[stage];
        if (shader)
            write_column(commands, point, shader, (uint64_t *)record.host + shader->column,
                         columns);
    }
    return record.address;
}
