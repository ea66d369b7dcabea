/* sizes.c: how many bytes an access may use.
 *
 * For a descriptor, the host keeps that in the table of its set. The host does not see into
 * descriptor buffers, but there the driver knows the size of a storage buffer: OpArrayLength on a
 * second variable at the same binding gives it. */
#include "spirv/channel_code.h"

static uint32_t index_of(fl_spv_module *m, const fl_spv_address *address) {
    return fl_spv_info(m, address->path.root->result)->binding - 1;
}

const fl_spv_binding *fl_spv_binding_of(fl_spv_module *m, const fl_spv_address *address) {
    return &m->result->bindings.items[index_of(m, address)];
}

void fl_spv_note_descriptor_access(fl_spv_module *m, const fl_spv_address *address) {
    fl_spv_bound *bound = &m->channel->bindings.items[index_of(m, address)];
    const fl_spv_binding *binding = fl_spv_binding_of(m, address);
    bound->used = true;
    bound->flagged = address->anywhere && binding->tracked && binding->count &&
                     (uint64_t)binding->first + binding->count <= FL_CHANNEL_FLAGGED;
    if (address->shape.smallest_scalar && address->shape.smallest_size < bound->grain_size) {
        bound->grain = address->shape.smallest_scalar;
        bound->grain_size = address->shape.smallest_size;
    }
}

static void declare_alias(fl_spv_module *m, fl_spv_bound *bound, const fl_spv_binding *binding) {
    SpvStorageClass storage = bound->variable->args[0];
    SpvDecoration kind =
        storage == SpvStorageClassUniform ? SpvDecorationBufferBlock : SpvDecorationBlock;
    fl_id type = fl_spv_array_block(m, kind, bound->grain ? bound->grain : fl_spv_uint(m),
                                    bound->grain_size, true);
    bound->alias_block = fl_spv_pointer(m, storage, type);
    const fl_spv_inst *array = fl_spv_def(m, fl_spv_pointee_of(m, bound->variable->result));
    if (binding->arrayed)
        type = fl_spv_global(m, array->op, 0, (uint32_t[]){type, array->args[1]},
                             array->op == SpvOpTypeArray ? 2 : 1);
    bound->alias = fl_spv_variable(m, storage, type);
    fl_spv_decorate(m, bound->alias, SpvDecorationDescriptorSet, binding->set);
    fl_spv_decorate(m, bound->alias, SpvDecorationBinding, binding->number);
}

/* Its index among the result's sets. */
static uint32_t add_set(fl_spv_module *m, uint32_t set) {
    fl_spv_result *result = m->result;
    uint32_t index = 0;
    while (index < result->sets.count && result->sets.items[index] != set)
        index++;
    if (index == result->sets.count) {
        FL_PUSH(&result->arena, result->sets, set);
        FL_PUSH(m->arena, m->channel->tables, 0);
    }
    return index;
}

static void declare_table(fl_spv_module *m, fl_spv_bound *bound, uint32_t set) {
    uint32_t index = add_set(m, set);
    if (!m->channel->tables.items[index])
        m->channel->tables.items[index] = fl_spv_fixed_variable(m, fl_spv_uints(m, 2));
    bound->table = m->channel->tables.items[index];
    bound->pushed = index < m->channel->spare_cells;
}

void fl_spv_declare_sizes(fl_spv_module *m) {
    enum { WIDE_INDICES = 5426 }; /* Shader64BitIndexingEXT, which the oldest headers lack */
    fl_spv_result *result = m->result;
    m->far_offsets = m->options->far_offsets || fl_spv_has_capability(m, WIDE_INDICES);
    for (uint32_t sets = m->options->layout_sets; sets; sets &= sets - 1)
        add_set(m, (uint32_t)__builtin_ctz(sets));
    for (uint32_t i = 0; i < result->bindings.count; i++) {
        const fl_spv_binding *binding = &result->bindings.items[i];
        fl_spv_bound *bound = &m->channel->bindings.items[i];
        if (!bound->used)
            continue;
        if (binding->tracked)
            declare_table(m, bound, binding->set);
        else
            declare_alias(m, bound, binding);
        if (bound->flagged || !binding->arrayed || (binding->tracked && !binding->count))
            bound->size = fl_spv_fixed_variable(m, fl_spv_uint(m));
    }
    result->pushed_tables = FL_MIN(result->sets.count, m->channel->spare_cells);
    result->has_push_row = m->channel->moved_variable || fl_spv_traces_rays(m);
    result->first_set_row = 1 + (result->has_push_row ? FL_CHANNEL_PUSH_ROW : FL_CHANNEL_SLOTS_ROW);
    bool has_ranges = fl_spv_traces_rays(m);
    FL_EACH (site, result->sites)
        has_ranges |= site->check == FL_SPV_CHECK_POINTER;
    result->pushes_ranges = has_ranges && result->pushed_tables < m->channel->spare_cells;
    if (has_ranges && !result->pushes_ranges)
        result->ranges_row = result->first_set_row++;
}

static fl_id ask_driver(fl_spv_builder *b, const fl_spv_bound *bound, fl_id element,
                        bool non_uniform) {
    fl_id block = element
                      ? fl_spv_op(b, SpvOpAccessChain, bound->alias_block, bound->alias, element)
                      : bound->alias;
    if (non_uniform)
        fl_spv_decorate(b->m, block, SpvDecorationNonUniform);
    fl_id grains = fl_spv_op(b, SpvOpArrayLength, fl_spv_uint(b->m), block, 0);
    fl_id size = fl_spv_math_n(b, SpvOpIMul, grains, bound->grain_size);
    /* A null descriptor has no length, and NVIDIA's driver gives none to 2 GiB or more. */
    fl_id null = fl_spv_math_n(b, SpvOpIEqual, size, 0);
    return fl_spv_select(b, null, fl_spv_number(b->m, FL_CHANNEL_ANY_SIZE), size);
}

static fl_id read_table(fl_spv_builder *b, const fl_spv_bound *bound, fl_id word) {
    return fl_spv_emit_read(b, FL_SPV_READ_WORDS, fl_spv_load(b, bound->table), word);
}

static fl_id read_size_variable(fl_spv_builder *b, const fl_spv_binding *binding,
                                const fl_spv_bound *bound) {
    uint32_t word = bound->flagged ? FL_CHANNEL_FLAGS_WORD : binding->word + !binding->arrayed;
    return read_table(b, bound, fl_spv_number(b->m, word));
}

/* 1 if the descriptor can be used, and else 0. */
static fl_id pick_flag(fl_spv_builder *b, const fl_spv_binding *binding, fl_id flags,
                       fl_id element) {
    flags = fl_spv_math_n(b, SpvOpShiftRightLogical, flags, binding->first);
    if (element) {
        element = fl_spv_as_uint(b, element);
        element = fl_spv_min(b, element, fl_spv_number(b->m, binding->count));
        flags = fl_spv_math_n(b, SpvOpBitwiseAnd, flags, (1U << binding->count) - 1);
        flags = fl_spv_math(b, SpvOpShiftRightLogical, flags, element);
    }
    return fl_spv_math_n(b, SpvOpBitwiseAnd, flags, 1);
}

bool fl_spv_size_is_always_safe(fl_spv_module *m, const fl_spv_address *address) {
    return !address->element || fl_spv_binding_of(m, address)->tracked;
}

fl_id fl_spv_emit_size(fl_spv_builder *b, const fl_spv_address *address) {
    if (address->check != FL_SPV_CHECK_DESCRIPTOR)
        return address->bounds[FL_SPV_BOUND_ROOM];
    const fl_spv_binding *binding = fl_spv_binding_of(b->m, address);
    const fl_spv_bound *bound = &b->m->channel->bindings.items[index_of(b->m, address)];
    if (bound->flagged || !address->element) {
        /* To read it again spares a register all through the loop. */
        fl_id word = address->late && bound->pushed ? read_size_variable(b, binding, bound)
                                                    : fl_spv_load(b, bound->size);
        return bound->flagged ? pick_flag(b, binding, word, address->element) : word;
    }
    if (!binding->tracked)
        return ask_driver(b, bound, address->element, address->path.non_uniform);
    fl_id count = bound->size ? fl_spv_load(b, bound->size) : fl_spv_number(b->m, binding->count);
    fl_id element = fl_spv_min(b, fl_spv_as_uint(b, address->element), count);
    return read_table(b, bound, fl_spv_math_n(b, SpvOpIAdd, element, binding->word + 1));
}

void fl_spv_fetch_sizes(fl_spv_module *m) {
    fl_spv_builder b = fl_spv_at_start(m, m->entry);
    for (uint32_t i = 0; i < m->channel->tables.count; i++)
        if (m->channel->tables.items[i])
            fl_spv_store(&b, m->channel->tables.items[i], fl_spv_emit_table(&b, i));
    for (uint32_t i = 0; i < m->channel->bindings.count; i++) {
        const fl_spv_binding *binding = &m->result->bindings.items[i];
        const fl_spv_bound *bound = &m->channel->bindings.items[i];
        if (bound->size && binding->tracked)
            fl_spv_store(&b, bound->size, read_size_variable(&b, binding, bound));
        else if (bound->size)
            fl_spv_store(&b, bound->size, ask_driver(&b, bound, 0, false));
    }
}
