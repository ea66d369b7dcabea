/* in_step.c: finds the loops that a whole group must run equally often, as its barriers and its
 * cooperative products demand. A test of their length is the same for all of its invocations. */
#include "spirv/scope.h"

static bool involves_group(fl_spv_module *m, const fl_spv_inst *inst) {
    enum { COOPERATIVE_PRODUCT = 4459 }; /* newer than the oldest headers that we build with */
    fl_id extent = inst->op == SpvOpControlBarrier   ? inst->args[0]
                   : inst->op == COOPERATIVE_PRODUCT ? fl_spv_def(m, inst->type)->args[1]
                                                     : 0;
    uint32_t value;
    return extent && fl_spv_constant(m, extent, &value) && value == SpvScopeWorkgroup;
}

static bool runs_every_time(fl_spv_scope *scope, const fl_spv_block *block) {
    for (fl_spv_loop *loop; (loop = block->loop) != scope->loop; block = loop->entry) {
        int64_t last = fl_spv_interval_of(scope->b.m, fl_spv_iterations(scope, loop), false).high;
        if (!last || last == UINT32_MAX || !fl_spv_dominates(scope->flow, block, loop->latch))
            return false;
    }
    return fl_spv_dominates(scope->flow, block, scope->loop->latch);
}

bool fl_spv_loop_is_in_step(fl_spv_scope *scope) {
    const fl_spv_loop *loop = scope->loop;
    bool in_step = false;
    if (!loop->latch || scope->flow->nodes[loop->merge->index].predecessors.count != 1)
        return false;
    FL_EACH (block, loop->blocks) {
        if (!scope->flow->nodes[(*block)->index].successors.count)
            return false;
        FL_SPV_EACH_INST (inst, *block)
            in_step =
                in_step || (involves_group(scope->b.m, inst) && runs_every_time(scope, *block));
    }
    return in_step;
}
