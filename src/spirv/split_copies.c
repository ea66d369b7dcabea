/* split_copies.c: makes a copy to or from a buffer or the push constants two accesses.
 *   before:  OpCopyMemory %to %from
 *   after:   %value = OpLoad %from;  OpStore %to %value */
#include "spirv/address.h"
#include "spirv/passes.h"

static void split_copy(fl_spv_module *m, fl_spv_inst *inst, void *context) {
    (void)context;
    /* One with memory operands stays, and is counted as unchecked. */
    if (inst->op != SpvOpCopyMemory || (inst->count > 2 && inst->args[2]))
        return;
    SpvStorageClass from = fl_spv_storage_of(m, inst->args[1]);
    const fl_spv_inst *type = fl_spv_type_of(m, inst->args[1]);
    if (type->op != SpvOpTypePointer ||
        (from != SpvStorageClassPushConstant && !fl_spv_is_buffer_storage(from) &&
         !fl_spv_is_buffer_storage(fl_spv_storage_of(m, inst->args[0]))))
        return;
    fl_spv_builder b = fl_spv_before(m, inst);
    fl_id value = fl_spv_load(&b, inst->args[1]);
    inst->prev->place = inst->place;
    inst->prev->number = inst->number;
    fl_spv_change(m, inst, SpvOpStore, FL_WORDS(inst->args[0], value));
}

void fl_spv_split_copies(fl_spv_module *m) {
    fl_spv_visit(m, split_copy, NULL);
}
