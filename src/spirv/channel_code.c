/* channel_code.c: reaches the channel's memory by device address, without 64-bit integers. */
#include "spirv/channel_code.h"

#include <string.h>

#include "spirv/branch.h"

static const struct {
    uint32_t words;
    bool read_only;
} views[] = {[FL_SPV_READ_WORDS] = {1, true},
             [FL_SPV_READ_CELLS] = {2, true},
             [FL_SPV_READ_QUADS] = {4, true},
             [FL_SPV_VOLATILE_WORDS] = {1},
             [FL_SPV_WORDS] = {1},
             [FL_SPV_QUADS] = {4}};

void fl_spv_enable_addresses(fl_spv_module *m) {
    static const char extension[] = "SPV_KHR_physical_storage_buffer";
    m->memory_model.first->args[0] = SpvAddressingModelPhysicalStorageBuffer64;
    fl_spv_add_capability(m, SpvCapabilityPhysicalStorageBufferAddresses);
    FL_SPV_EACH_INST (inst, &m->extensions)
        if (!strcmp(fl_spv_string(m, inst, 0), extension))
            return;
    fl_ids name = {0};
    fl_spv_push_string(m, &name, extension);
    if (m->version < 0x10500)
        fl_spv_emit(&(fl_spv_builder){m, &m->extensions}, SpvOpExtension, 0, name.items,
                    name.count);
}

static fl_id emit_pushed(fl_spv_builder *b, uint32_t cell) {
    fl_spv_module *m = b->m;
    fl_id type = fl_spv_uints(m, 2);
    fl_id member = fl_spv_number(m, m->channel->push_member + cell);
    fl_id pointer =
        fl_spv_op(b, SpvOpAccessChain, fl_spv_pointer(m, SpvStorageClassPushConstant, type),
                  m->channel->push_variable, member);
    return fl_spv_load(b, pointer);
}

fl_id fl_spv_emit_record(fl_spv_builder *b) {
    return emit_pushed(b, fl_spv_cells_below(b->m));
}

fl_id fl_spv_emit_ranges(fl_spv_builder *b) {
    const fl_spv_result *result = b->m->result;
    return result->pushes_ranges ? emit_pushed(b, result->pushed_tables)
                                 : fl_spv_emit_cell(b, result->ranges_row);
}

fl_id fl_spv_emit_table(fl_spv_builder *b, uint32_t index) {
    const fl_spv_result *result = b->m->result;
    return index < result->pushed_tables
               ? emit_pushed(b, index)
               : fl_spv_emit_cell(b, result->first_set_row + index - result->pushed_tables);
}

fl_id fl_spv_emit_element(fl_spv_builder *b, fl_spv_view view, fl_id address, fl_id index) {
    fl_spv_module *m = b->m;
    fl_id element = fl_spv_uints(m, views[view].words);
    fl_id *type = &m->channel->views[view];
    if (!*type) {
        fl_id array = fl_spv_array_block(m, SpvDecorationBlock, element, 4 * views[view].words,
                                         views[view].read_only);
        if (view == FL_SPV_VOLATILE_WORDS && !fl_spv_has_vulkan_model(m)) {
            fl_spv_decorate_member(m, array, 0, SpvDecorationVolatile);
            fl_spv_decorate_member(m, array, 0, SpvDecorationCoherent);
        }
        *type = fl_spv_pointer(m, SpvStorageClassPhysicalStorageBuffer, array);
    }
    fl_id block = fl_spv_op(b, SpvOpBitcast, *type, address);
    fl_id member = fl_spv_number(m, 0);
    return fl_spv_op(b, SpvOpAccessChain,
                     fl_spv_pointer(m, SpvStorageClassPhysicalStorageBuffer, element), block,
                     member, index);
}

fl_id fl_spv_emit_read(fl_spv_builder *b, fl_spv_view view, fl_id address, fl_id index) {
    fl_id pointer = fl_spv_emit_element(b, view, address, index);
    uint32_t args[] = {pointer, SpvMemoryAccessAlignedMask, 4 * views[view].words, 0};
    if (view == FL_SPV_VOLATILE_WORDS)
        args[1] |= SpvMemoryAccessVolatileMask;
    if (view == FL_SPV_VOLATILE_WORDS && fl_spv_has_vulkan_model(b->m)) {
        args[1] |= SpvMemoryAccessMakePointerVisibleMask | SpvMemoryAccessNonPrivatePointerMask;
        args[3] = fl_spv_number(b->m, SpvScopeQueueFamily);
    }
    return fl_spv_emit(b, SpvOpLoad, fl_spv_pointee_of(b->m, pointer), args, args[3] ? 4 : 3);
}

void fl_spv_emit_write(fl_spv_builder *b, fl_id address, fl_id word, fl_id value) {
    fl_id pointer = fl_spv_emit_element(b, FL_SPV_WORDS, address, word);
    fl_spv_op(b, SpvOpStore, 0, pointer, value, SpvMemoryAccessAlignedMask, sizeof(uint32_t));
}

void fl_spv_emit_write_quad(fl_spv_builder *b, fl_id address, fl_id index, const fl_id *words) {
    fl_id quad = fl_spv_emit(b, SpvOpCompositeConstruct, fl_spv_uints(b->m, 4), words, 4);
    fl_id pointer = fl_spv_emit_element(b, FL_SPV_QUADS, address, index);
    fl_spv_op(b, SpvOpStore, 0, pointer, quad, SpvMemoryAccessAlignedMask, 4 * sizeof(uint32_t));
}

fl_id fl_spv_emit_atomic(fl_spv_builder *b, SpvOp op, fl_id address, fl_id word, uint32_t member,
                         fl_id value) {
    fl_spv_module *m = b->m;
    /* Under the Vulkan memory model, device scope needs a feature of its own. */
    fl_id scope =
        fl_spv_number(m, fl_spv_has_vulkan_model(m) ? SpvScopeQueueFamily : SpvScopeDevice);
    fl_id relaxed = fl_spv_number(m, SpvMemorySemanticsMaskNone);
    fl_id pointer =
        fl_spv_emit_element(b, FL_SPV_WORDS, address, fl_spv_math_n(b, SpvOpIAdd, word, member));
    return fl_spv_op(b, op, fl_spv_uint(m), pointer, scope, relaxed, value);
}

fl_id fl_spv_emit_slot_word(fl_spv_builder *b, fl_id site, uint32_t member) {
    fl_id slot = fl_spv_math_n(b, SpvOpIMul, site, sizeof(fl_channel_slot) / sizeof(uint32_t));
    return fl_spv_math_n(b, SpvOpIAdd, slot, FL_SPV_WORD(fl_channel_slots, slots) + member);
}

fl_id fl_spv_emit_cell(fl_spv_builder *b, uint32_t row) {
    const fl_spv_options *options = b->m->options;
    fl_id record = fl_spv_emit_record(b);
    return fl_spv_emit_read(b, FL_SPV_READ_CELLS, record,
                            fl_spv_number(b->m, row * options->columns + options->column));
}

fl_id fl_spv_emit_slots(fl_spv_builder *b) {
    fl_spv_module *m = b->m;
    fl_id top = fl_spv_emit_cell(b, FL_CHANNEL_SLOTS_ROW);
    if (!fl_spv_traces_rays(m))
        return top;
    if (!m->channel->seat)
        m->channel->seat = fl_spv_global(m, SpvOpConstant, fl_spv_uint(m), FL_WORDS(0));
    return fl_spv_emit_read(b, FL_SPV_READ_CELLS, top, m->channel->seat);
}

/* lavapipe runs a short arm even when no invocation takes it, and its loads from uniform addresses
 * with it. An arm with a branch of its own is skipped. This one is never taken: records are
 * aligned. */
void fl_spv_keep_branch(fl_spv_builder *b) {
    if (!b->m->options->eager_loads)
        return;
    fl_id record = fl_spv_emit_record(b);
    fl_id low = fl_spv_op(b, SpvOpCompositeExtract, fl_spv_uint(b->m), record, 0);
    fl_spv_builder never = fl_spv_emit_if(b, fl_spv_math_n(b, SpvOpIEqual, low, 1)).yes;
    fl_spv_emit_write(&never, record, fl_spv_number(b->m, 0), low);
}
