/* scalarise.c: takes integer vectors apart where a component is used, so that the range of an index
 * can be followed through them.
 *   before:  ivec2 at = clamp(centre + step, low, high);  ... at.x
 *   after:   ... clamp(centre.x + step.x, low.x, high.x) */
#include "spirv/builder.h"
#include "spirv/passes.h"

enum { DEEPEST = 12, MOST_COMPONENTS = 4 };

static bool is_int_vector(fl_spv_module *m, fl_id id) {
    const fl_spv_inst *type = fl_spv_type_of(m, id);
    return type->op == SpvOpTypeVector && type->args[1] <= MOST_COMPONENTS &&
           fl_spv_is_int32(fl_spv_def(m, type->args[0]));
}

/* The index of its first operand that is a vector, if it works on each component alone; else -1. */
static int first_lane_operand(fl_spv_module *m, const fl_spv_inst *inst) {
    if (fl_spv_is_clamp(m, inst))
        return 2;
    bool arithmetic = inst->op >= SpvOpIAdd && inst->op <= SpvOpSMod;
    bool bitwise = inst->op >= SpvOpShiftRightLogical && inst->op <= SpvOpBitwiseAnd;
    return arithmetic || bitwise || inst->op == SpvOpBitcast || inst->op == SpvOpCopyObject ? 0
                                                                                            : -1;
}

static fl_id component(fl_spv_builder *b, fl_id vector, uint32_t lane, unsigned depth) {
    fl_spv_module *m = b->m;
    const fl_spv_inst *def = fl_spv_def(m, vector);
    const fl_spv_inst *type = fl_spv_type_of(m, vector);
    fl_spv_spend(m, 1);
    bool of_scalars = def->op == SpvOpCompositeConstruct || def->op == SpvOpConstantComposite ||
                      def->op == SpvOpSpecConstantComposite;
    if (of_scalars && def->count == type->args[1] && lane < def->count)
        return def->args[lane];
    if (def->op == SpvOpVectorShuffle && depth < DEEPEST &&
        def->args[2 + lane] < fl_spv_type_of(m, def->args[0])->args[1] &&
        is_int_vector(m, def->args[0]))
        return component(b, def->args[0], def->args[2 + lane], depth + 1);

    int first = depth < DEEPEST && def->count <= FL_SPV_SAFE_ARGS ? first_lane_operand(m, def) : -1;
    for (int i = first; first >= 0 && i < (int)def->count; i++)
        if (!is_int_vector(m, def->args[i]))
            first = -1;
    if (first < 0)
        return fl_spv_op(b, SpvOpCompositeExtract, type->args[0], vector, lane);
    uint32_t args[FL_SPV_SAFE_ARGS];
    for (int i = 0; i < (int)def->count; i++)
        args[i] =
            i < first ? def->args[i] : component(b, def->args[i], lane, depth + def->count - first);
    return fl_spv_emit(b, def->op, type->args[0], args, def->count);
}

static void scalarise(fl_spv_module *m, fl_spv_inst *inst, void *context) {
    (void)context;
    if (inst->op != SpvOpCompositeExtract || inst->count != 2 || inst->args[1] >= MOST_COMPONENTS ||
        !is_int_vector(m, inst->args[0]))
        return;
    fl_spv_builder b = fl_spv_before(m, inst);
    fl_id scalar = component(&b, inst->args[0], inst->args[1], 0);
    fl_spv_change(m, inst, SpvOpCopyObject, &scalar, 1);
}

void fl_spv_scalarise(fl_spv_module *m) {
    fl_spv_visit(m, scalarise, NULL);
}
