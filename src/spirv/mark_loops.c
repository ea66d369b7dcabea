/* mark_loops.c: notes where each instruction stands among the loops, and changes no code. For
 * defer.c, how many counted loops it is in, those of its callers included: in a loop that is not
 * counted, none. For sizes.c, whether it comes after one. */
#include "spirv/passes.h"
#include "spirv/scope.h"

static void mark_loop(fl_spv_module *m, const fl_spv_flow *flow, fl_spv_loop *loop,
                      uint32_t repeats) {
    if (loop->header) {
        fl_spv_scope scope = fl_spv_open_loop_scope(m, flow, loop);
        repeats = fl_spv_loop_is_counted(&scope) ? FL_MIN(repeats + 1, FL_SPV_MOST_REPEATS) : 0;
    }
    FL_EACH (block, loop->header ? loop->blocks : flow->blocks)
        FL_SPV_EACH_INST (inst, *block)
            inst->repeats = (uint8_t)repeats;
    FL_EACH (child, loop->children)
        if (repeats || !loop->header)
            mark_loop(m, flow, *child, repeats);
}

static void mark_late(const fl_spv_flow *flow) {
    bool passed_loop = false;
    FL_EACH (block, flow->blocks) {
        passed_loop |= (*block)->loop != &flow->root;
        FL_SPV_EACH_INST (inst, *block)
            inst->late = passed_loop && (*block)->loop == &flow->root;
    }
}

static void mark_callee(fl_spv_module *m, fl_spv_inst *inst, void *context) {
    (void)context;
    fl_spv_function *callee =
        inst->op == SpvOpFunctionCall ? fl_spv_function_of(m, inst->args[0]) : NULL;
    if (callee)
        callee->repeats = FL_MAX(callee->repeats, inst->repeats);
}

void fl_spv_mark_loops(fl_spv_module *m) {
    FL_ARRAY(fl_spv_function *) functions = {0};
    for (fl_spv_function *function = m->functions; function; function = function->next)
        if (!function->exact && !function->own)
            FL_PUSH(m->arena, functions, function);
    /* From the last, so that callers come first. */
    for (uint32_t i = functions.count; i--;) {
        fl_spv_flow *flow = fl_spv_analyse_flow(m, functions.items[i]);
        mark_loop(m, flow, &flow->root, functions.items[i]->repeats);
        if (functions.items[i] == m->entry)
            mark_late(flow);
        fl_spv_visit_function(m, functions.items[i], mark_callee, NULL);
    }
}
