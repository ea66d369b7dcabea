/* forward_locals.c: replaces a load of a local integer or address by the value that was stored,
 * where one store certainly reaches it. Unoptimised code keeps every index in such a variable.
 * Leaves each plain variable with the list of its stores. before:  OpStore %i %sum ... %x = OpLoad
 * %i after: OpStore %i %sum ... %x = OpCopyObject %sum */
#include "spirv/builder.h"
#include "spirv/flow.h"
#include "spirv/passes.h"

static bool holds_index_or_address(fl_spv_module *m, const fl_spv_inst *variable) {
    const fl_spv_inst *type = fl_spv_def(m, fl_spv_def(m, variable->type)->args[1]);
    return type->op == SpvOpTypeInt ||
           (type->op == SpvOpTypePointer && type->args[0] == SpvStorageClassPhysicalStorageBuffer);
}

static void note_uses(fl_spv_module *m, fl_spv_inst *inst, void *context) {
    (void)context;
    if (inst->op == SpvOpVariable)
        fl_spv_info(m, inst->result)->plain_variable =
            inst->count == 1 && holds_index_or_address(m, inst);
    FL_SPV_EACH_ID (id, inst) {
        fl_spv_id *info = fl_spv_info(m, *id);
        if (id != inst->args || (inst->op != SpvOpLoad && inst->op != SpvOpStore))
            info->plain_variable = false;
        else if (inst->op == SpvOpStore && info->plain_variable)
            FL_PUSH(m->arena, info->stores, inst);
    }
}

static void forward_in_block(fl_spv_module *m, const fl_spv_flow *flow, fl_spv_block *block) {
    m->stamp++;
    FL_SPV_EACH_INST (inst, block) {
        fl_spv_id *variable =
            inst->op == SpvOpLoad || inst->op == SpvOpStore ? fl_spv_info(m, inst->args[0]) : NULL;
        if (!variable || !variable->plain_variable)
            continue;
        const fl_spv_inst *only = variable->stores.count == 1 ? variable->stores.items[0] : NULL;
        if (inst->op == SpvOpStore) {
            variable->copy_stamp = m->stamp;
            variable->copy = inst->args[1];
        } else if (variable->copy_stamp == m->stamp) {
            fl_spv_change(m, inst, SpvOpCopyObject, &variable->copy, 1);
        } else if (only && only->block != block && fl_spv_dominates(flow, only->block, block) &&
                   fl_spv_loop_holds(only->block->loop, block)) {
            fl_spv_change(m, inst, SpvOpCopyObject, &only->args[1], 1);
        }
    }
}

void fl_spv_forward_locals(fl_spv_module *m) {
    for (fl_spv_function *function = m->functions; function; function = function->next) {
        const fl_spv_flow *flow = fl_spv_analyse_flow(m, function);
        fl_spv_visit_function(m, function, note_uses, NULL);
        FL_SPV_EACH_BLOCK (block, function)
            forward_in_block(m, flow, block);
    }
}
