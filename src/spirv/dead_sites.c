/* dead_sites.c: removes the checks of code that constants rule out, as specialisation does with
 * much of a large shader. They would take part in merged tests, and make those fail. */
#include "spirv/branch.h"
#include "spirv/passes.h"

enum { DEEPEST_CONDITION = 6 };

static bool is_reached(fl_spv_module *m, fl_id label) {
    return fl_spv_info(m, label)->stamp == m->stamp;
}

static bool evaluate(fl_spv_module *m, fl_id id, int depth, uint32_t *value) {
    const fl_spv_inst *def = fl_spv_origin(m, id);
    uint32_t x;
    uint32_t y;
    fl_spv_spend(m, 1);
    if (fl_spv_plain_constant(m, id, value))
        return true;
    if (!depth || !(def->traits & FL_SPV_COMPUTES) || def->count < 1 || def->count > 2 ||
        !def->is_id[0] || !def->is_id[def->count - 1])
        return false;
    return evaluate(m, def->args[0], depth - 1, &x) &&
           evaluate(m, def->args[def->count - 1], depth - 1, &y) &&
           fl_spv_fold(def->op, x, y, value);
}

/* The one way that a branch can take, or 0. */
static fl_id only_target(fl_spv_module *m, const fl_spv_inst *branch) {
    uint32_t value;
    if ((branch->op != SpvOpBranchConditional && branch->op != SpvOpSwitch) ||
        !evaluate(m, branch->args[0], DEEPEST_CONDITION, &value))
        return 0;
    if (branch->op == SpvOpBranchConditional)
        return branch->args[value ? 1 : 2];
    for (uint32_t i = 2; i + 1 < branch->count; i += 2)
        if (branch->args[i] == value)
            return branch->args[i + 1];
    return branch->args[1];
}

static void reach(fl_spv_module *m, fl_spv_blocks *work, fl_spv_block *block) {
    if (!is_reached(m, block->label->result))
        FL_PUSH(m->arena, *work, block);
    fl_spv_info(m, block->label->result)->stamp = m->stamp;
}

static void follow(fl_spv_module *m, fl_spv_blocks *work, const fl_spv_block *block) {
    FL_SPV_EACH_INST (inst, block)
        if (inst->op == SpvOpFunctionCall)
            reach(m, work, fl_spv_function_of(m, inst->args[0])->first);
    fl_id target = only_target(m, block->last);
    fl_spv_blocks successors = fl_spv_successors(m, block);
    FL_EACH (successor, successors)
        if (!target || (*successor)->label->result == target)
            reach(m, work, *successor);
}

static void drop_if_dead(fl_spv_module *m, fl_spv_inst *inst, void *context) {
    (void)context;
    uint32_t *sites[] = {&inst->site, &inst->texel_site};
    for (size_t i = 0; i < FL_COUNT(sites) && !is_reached(m, inst->block->label->result); i++) {
        if (*sites[i])
            m->result->sites.items[*sites[i] - 1].proved = true;
        *sites[i] = 0;
    }
}

void fl_spv_drop_dead_sites(fl_spv_module *m) {
    fl_spv_blocks work = {0};
    m->stamp++;
    reach(m, &work, m->entry->first);
    while (work.count)
        follow(m, &work, work.items[--work.count]);
    fl_spv_visit(m, drop_if_dead, NULL);
}
