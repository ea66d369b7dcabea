/* roll_loops.c: asks the driver not to unroll the loops that run only after a merged test has
 * failed. Each copy of an access would bring a copy of its report, which is most of what there is
 * to compile. */
#include "spirv/address.h"
#include "spirv/flow.h"
#include "spirv/passes.h"

/* An array stays in registers only if unrolling makes its indices constants, and the fast code may
 * share it. */
static bool needs_unrolling(fl_spv_module *m, const fl_spv_inst *inst) {
    if (inst->op == SpvOpFunctionCall)
        return true;
    SpvStorageClass storage =
        fl_spv_is_chain(inst) ? fl_spv_storage_of(m, inst->result) : FL_SPV_NO_POINTER;
    if (storage != SpvStorageClassPrivate &&
        (storage != SpvStorageClassFunction || inst->block->function->exact))
        return false;
    fl_spv_path path = fl_spv_path_of(m, inst->result);
    return fl_spv_path_varies(m, &path);
}

static bool can_roll(fl_spv_module *m, const fl_spv_loop *loop) {
    FL_EACH (block, loop->blocks) {
        FL_SPV_EACH_INST (inst, *block) {
            fl_spv_spend(m, 1);
            if (needs_unrolling(m, inst))
                return false;
        }
    }
    return true;
}

void fl_spv_roll_loops(fl_spv_module *m) {
    for (fl_spv_function *function = m->functions; function; function = function->next) {
        fl_spv_analyse_flow(m, function);
        FL_SPV_EACH_BLOCK (block, function) {
            fl_spv_inst *merge = block->last->prev;
            if (block->loop->header == block && (function->exact || block->exact) &&
                can_roll(m, block->loop))
                fl_spv_change(
                    m, merge, SpvOpLoopMerge,
                    FL_WORDS(merge->args[0], merge->args[1], SpvLoopControlDontUnrollMask));
        }
    }
}
