/* sizes.c: the size of the range that is bound to each buffer.
 *
 * For a storage buffer the driver knows it: OpArrayLength on a second variable at the same binding
 * gives it, however the descriptor got there. A uniform buffer has no length, so the host puts its
 * size in the record. */
#include "spirv/channel_code.h"

static uint32_t index_of(fl_spv_module *m, const fl_spv_address *address) {
    return fl_spv_info(m, address->path.root->result)->buffer - 1;
}

void fl_spv_channel_note_access(fl_spv_module *m, const fl_spv_address *address) {
    uint32_t index = index_of(m, address);
    if (index == m->channel->buffers.count)
        FL_PUSH(m->arena, m->channel->buffers,
                (fl_spv_bound_buffer){address->path.root, .grain_size = 4});
    fl_spv_bound_buffer *buffer = &m->channel->buffers.items[index];
    if (address->shape.smallest_scalar && address->shape.smallest_size < buffer->grain_size) {
        buffer->grain = address->shape.smallest_scalar;
        buffer->grain_size = address->shape.smallest_size;
    }
}

static void declare_alias(fl_spv_module *m, fl_spv_bound_buffer *bound,
                          const fl_spv_buffer *buffer) {
    SpvStorageClass storage = bound->variable->args[0];
    SpvDecoration kind =
        storage == SpvStorageClassUniform ? SpvDecorationBufferBlock : SpvDecorationBlock;
    fl_id type = fl_spv_array_block(m, kind, bound->grain ? bound->grain : fl_spv_uint(m),
                                    bound->grain_size, true);
    bound->alias_block = fl_spv_pointer(m, storage, type);
    const fl_spv_inst *array = fl_spv_def(m, fl_spv_def(m, bound->variable->type)->args[1]);
    if (buffer->arrayed)
        type = fl_spv_global(m, array->op, 0, (uint32_t[]){type, array->args[1]},
                             array->op == SpvOpTypeArray ? 2 : 1);
    bound->alias = fl_spv_variable(m, storage, type);
    fl_spv_decorate(m, bound->alias, SpvDecorationDescriptorSet, buffer->set);
    fl_spv_decorate(m, bound->alias, SpvDecorationBinding, buffer->binding);
}

void fl_spv_declare_sizes(fl_spv_module *m) {
    fl_spv_result *result = m->result;
    result->rows = 1 + (result->moved_push_constants ? FL_CHANNEL_PUSH_ROW : FL_CHANNEL_SLOTS_ROW);
    for (uint32_t i = 0; i < result->buffers.count; i++) {
        fl_spv_buffer *buffer = &result->buffers.items[i];
        fl_spv_bound_buffer *bound = &m->channel->buffers.items[i];
        if (buffer->uniform)
            buffer->row = result->rows++;
        else
            declare_alias(m, bound, buffer);
        if (!buffer->arrayed)
            bound->size = fl_spv_variable(m, SpvStorageClassPrivate, fl_spv_uint(m));
    }
}

static fl_id ask_driver(fl_spv_builder *b, const fl_spv_bound_buffer *bound, fl_id element,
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

static fl_id ask_host(fl_spv_builder *b, const fl_spv_buffer *buffer, fl_id element) {
    fl_id cell = fl_spv_emit_cell(b, buffer->row);
    if (!element)
        return fl_spv_op(b, SpvOpCompositeExtract, fl_spv_uint(b->m), cell, 0);
    fl_id count = fl_spv_emit_read(b, FL_SPV_READ_WORDS, cell, fl_spv_number(b->m, 0));
    fl_id index = fl_spv_as_uint(b, element);
    index = fl_spv_select(b, fl_spv_math(b, SpvOpULessThan, index, count), index, count);
    return fl_spv_emit_read(b, FL_SPV_READ_WORDS, cell, fl_spv_math_n(b, SpvOpIAdd, index, 1));
}

static fl_id fetch(fl_spv_builder *b, uint32_t index, fl_id element, bool non_uniform) {
    const fl_spv_buffer *buffer = &b->m->result->buffers.items[index];
    return buffer->uniform
               ? ask_host(b, buffer, element)
               : ask_driver(b, &b->m->channel->buffers.items[index], element, non_uniform);
}

fl_id fl_spv_emit_size(fl_spv_builder *b, const fl_spv_address *address) {
    uint32_t index = index_of(b->m, address);
    if (address->element)
        return fetch(b, index, address->element, address->path.non_uniform);
    return fl_spv_op(b, SpvOpLoad, fl_spv_uint(b->m), b->m->channel->buffers.items[index].size);
}

void fl_spv_fetch_sizes(fl_spv_module *m) {
    fl_spv_builder b = fl_spv_at_start(m, m->entry);
    for (uint32_t i = 0; i < m->channel->buffers.count; i++) {
        fl_id variable = m->channel->buffers.items[i].size;
        fl_id size = variable ? fetch(&b, i, 0, false) : 0;
        if (size)
            fl_spv_op(&b, SpvOpStore, 0, variable, size);
    }
}
