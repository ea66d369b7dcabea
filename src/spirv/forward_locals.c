/* forward_locals.c: replaces a load of a local integer, vector or address by the value that was
 * stored, where one store certainly reaches it. Unoptimised code keeps every index in such a
 * variable. Leaves each plain variable with the list of its stores.
 *   before:  OpStore %i %sum ... %x = OpLoad %i
 *   after:   OpStore %i %sum ... %x = OpCopyObject %sum */
#include "spirv/builder.h"
#include "spirv/flow.h"
#include "spirv/passes.h"

static bool holds_index_or_address(fl_spv_module *m, const fl_spv_inst *variable) {
    const fl_spv_inst *type = fl_spv_component_type(m, fl_spv_pointee_of(m, variable->result));
    return type->op == SpvOpTypeInt ||
           (type->op == SpvOpTypePointer && type->args[0] == SpvStorageClassPhysicalStorageBuffer);
}

/* The local vector of which a pointer is one fixed component, or NULL. */
static const fl_spv_inst *vector_of(fl_spv_module *m, const fl_spv_inst *pointer, uint32_t *lane) {
    const fl_spv_inst *variable = pointer->op == SpvOpAccessChain && pointer->count == 2
                                      ? fl_spv_def(m, pointer->args[0])
                                      : NULL;
    bool found = variable && variable->op == SpvOpVariable && variable->block != &m->globals &&
                 holds_index_or_address(m, variable) && fl_spv_constant(m, pointer->args[1], lane);
    return found ? variable : NULL;
}

static void load_whole_vector(fl_spv_module *m, fl_spv_inst *inst, void *context) {
    (void)context;
    uint32_t lane;
    const fl_spv_inst *variable =
        inst->op == SpvOpLoad ? vector_of(m, fl_spv_def(m, inst->args[0]), &lane) : NULL;
    fl_spv_builder b = fl_spv_before(m, inst);
    fl_id whole = variable ? fl_spv_load(&b, variable->result) : 0;
    if (whole)
        fl_spv_change(m, inst, SpvOpCompositeExtract, FL_WORDS(whole, lane));
}

static void note_uses(fl_spv_module *m, fl_spv_inst *inst, void *context) {
    (void)context;
    if (inst->op == SpvOpVariable)
        fl_spv_info(m, inst->result)->plain_variable =
            inst->count == 1 && holds_index_or_address(m, inst);
    uint32_t lane;
    if (vector_of(m, inst, &lane)) /* only its own uses count */
        return;
    FL_SPV_EACH_ID (id, inst) {
        const fl_spv_inst *vector = vector_of(m, fl_spv_def(m, *id), &lane);
        fl_spv_id *info = fl_spv_info(m, vector ? vector->result : *id);
        if (vector || id != inst->args || (inst->op != SpvOpLoad && inst->op != SpvOpStore))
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
        fl_spv_visit_function(m, function, load_whole_vector, NULL);
        const fl_spv_flow *flow = fl_spv_analyse_flow(m, function);
        fl_spv_visit_function(m, function, note_uses, NULL);
        FL_SPV_EACH_BLOCK (block, function)
            forward_in_block(m, flow, block);
    }
}
