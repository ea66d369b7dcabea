/* freeze_constants.c: gives 32-bit integer and Boolean specialisation constants their values, so
 * that array lengths, group sizes and loop bounds can take part in proofs. */
#include "spirv/builder.h"
#include "spirv/passes.h"

static bool evaluate(fl_spv_module *m, const fl_spv_inst *inst, uint32_t *value) {
    SpvOp op = inst->args[0];
    const uint32_t *operands = inst->args + 1;
    uint32_t x;
    uint32_t y;
    if (op == SpvOpCompositeExtract) {
        const fl_spv_inst *whole = fl_spv_def(m, operands[0]);
        return inst->count == 3 && whole->op == SpvOpSpecConstantComposite &&
               operands[1] < whole->count &&
               fl_spv_plain_constant(m, whole->args[operands[1]], value);
    }
    if (!fl_spv_def(m, operands[0])->type)
        return false; /* the length of a cooperative matrix has a type as its operand */
    if (op == SpvOpSelect)
        return fl_spv_plain_constant(m, operands[0], &x) &&
               fl_spv_plain_constant(m, operands[x ? 1 : 2], value);
    return (inst->count == 2 || inst->count == 3) && fl_spv_plain_constant(m, operands[0], &x) &&
           fl_spv_plain_constant(m, operands[inst->count - 2], &y) && fl_spv_fold(op, x, y, value);
}

/* Takes the constant's SpecId away. */
static uint32_t specialise(fl_spv_module *m, const fl_spv_inst *inst) {
    uint32_t value =
        inst->op == SpvOpSpecConstant ? inst->args[0] : inst->op == SpvOpSpecConstantTrue;
    const uint32_t *id = fl_spv_decoration(m, inst->result, SpvDecorationSpecId);
    if (id && m->options->specialise)
        m->options->specialise(*id, &value, m->options->context);
    fl_spv_info(m, inst->result)->notes.count = 0;
    return value;
}

void fl_spv_freeze_constants(fl_spv_module *m) {
    FL_SPV_EACH_INST (inst, &m->globals) {
        bool plain = inst->op >= SpvOpSpecConstantTrue && inst->op <= SpvOpSpecConstant;
        if (!plain && inst->op != SpvOpSpecConstantOp)
            continue;
        const fl_spv_inst *type = fl_spv_def(m, inst->type);
        uint32_t value = 0;
        if ((type->op != SpvOpTypeBool && !fl_spv_is_int32(type)) ||
            (!plain && !evaluate(m, inst, &value)))
            continue;
        if (plain)
            value = specialise(m, inst);
        if (type->op == SpvOpTypeBool)
            fl_spv_change(m, inst, value ? SpvOpConstantTrue : SpvOpConstantFalse, NULL, 0);
        else
            fl_spv_change(m, inst, SpvOpConstant, &value, 1);
    }
}
