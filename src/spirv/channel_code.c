/* channel_code.c: reaches the channel's memory by device address, without 64-bit integers. */
#include "spirv/channel_code.h"

#include <string.h>

static const struct {
    uint32_t words;
    bool read_only;
} views[] = {[FL_SPV_READ_WORDS] = {1, true},
             [FL_SPV_READ_CELLS] = {2, true},
             [FL_SPV_WORDS] = {1},
             [FL_SPV_QUADS] = {4}};

void fl_spv_enable_addresses(fl_spv_module *m) {
    static const char extension[] = "SPV_KHR_physical_storage_buffer";
    m->memory_model.first->args[0] = SpvAddressingModelPhysicalStorageBuffer64;
    if (!fl_spv_has_capability(m, SpvCapabilityPhysicalStorageBufferAddresses))
        fl_spv_op(&((fl_spv_builder){m, &m->capabilities}), SpvOpCapability, 0,
                  SpvCapabilityPhysicalStorageBufferAddresses);
    FL_SPV_EACH_INST (inst, &m->extensions)
        if (!strcmp(fl_spv_string(m, inst, 0), extension))
            return;
    fl_ids name = {0};
    fl_spv_push_string(m, &name, extension);
    if (m->version < 0x10500)
        fl_spv_emit(&(fl_spv_builder){m, &m->extensions}, SpvOpExtension, 0, name.items,
                    name.count);
}

fl_id fl_spv_emit_record(fl_spv_builder *b) {
    fl_spv_module *m = b->m;
    fl_id type = fl_spv_vector(m, fl_spv_uint(m), 2);
    fl_id member = fl_spv_number(m, m->channel->push_member);
    fl_id pointer =
        fl_spv_op(b, SpvOpAccessChain, fl_spv_pointer(m, SpvStorageClassPushConstant, type),
                  m->channel->push_variable, member);
    return fl_spv_op(b, SpvOpLoad, type, pointer);
}

fl_id fl_spv_emit_element(fl_spv_builder *b, fl_spv_view view, fl_id address, fl_id index) {
    fl_spv_module *m = b->m;
    fl_id element = fl_spv_vector(m, fl_spv_uint(m), views[view].words);
    fl_id *type = &m->channel->views[view];
    if (!*type)
        *type = fl_spv_pointer(m, SpvStorageClassPhysicalStorageBuffer,
                               fl_spv_array_block(m, SpvDecorationBlock, element,
                                                  4 * views[view].words, views[view].read_only));
    fl_id block = fl_spv_op(b, SpvOpBitcast, *type, address);
    fl_id member = fl_spv_number(m, 0);
    return fl_spv_op(b, SpvOpAccessChain,
                     fl_spv_pointer(m, SpvStorageClassPhysicalStorageBuffer, element), block,
                     member, index);
}

fl_id fl_spv_emit_read(fl_spv_builder *b, fl_spv_view view, fl_id address, fl_id index) {
    fl_id pointer = fl_spv_emit_element(b, view, address, index);
    return fl_spv_op(b, SpvOpLoad, fl_spv_type_of(b->m, pointer)->args[1], pointer,
                     SpvMemoryAccessAlignedMask, 4 * views[view].words);
}

fl_id fl_spv_emit_cell(fl_spv_builder *b, uint32_t row) {
    const fl_spv_options *options = b->m->options;
    fl_id record = fl_spv_emit_record(b);
    return fl_spv_emit_read(b, FL_SPV_READ_CELLS, record,
                            fl_spv_number(b->m, row * options->columns + options->column));
}
