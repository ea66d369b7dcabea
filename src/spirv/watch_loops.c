/* watch_loops.c: makes each loop that has no small bound look at the host's clock now and then.
 *   before:  while (c) { ... }
 *   after:   while (c && !(--left == 0 && has timed out)) { ... }
 * A loop reports each level that its age reaches. It leaves through one of its own exits, and only
 * if the options ask for that. A loop with a barrier leaves only with its whole group. */
#include "spirv/branch.h"
#include "spirv/channel_code.h"
#include "spirv/flow.h"
#include "spirv/passes.h"

enum { INNER_PERIOD = 1024, OUTER_PERIOD = 64, SHARED_SLACK = 256 };

typedef struct {
    const fl_spv_loop *loop;
    uint32_t site;
    fl_spv_inst *enter;
    fl_spv_inst *test; /* a branch that every iteration passes */
    int exit;          /* its operand that leaves the loop, or 0 if the loop is never ended */
    bool barriers;
} watch;

static bool has_barrier(fl_spv_module *m, const fl_spv_inst *inst) {
    return inst->op == SpvOpControlBarrier ||
           (inst->op == SpvOpFunctionCall && fl_spv_function_of(m, inst->args[0])->has_barrier);
}

static void note_barriers(fl_spv_module *m, fl_spv_inst *inst, void *context) {
    (void)context;
    inst->block->function->has_barrier |= has_barrier(m, inst);
}

static bool has_shared_room(fl_spv_module *m) {
    uint64_t used = SHARED_SLACK;
    FL_SPV_EACH_INST (inst, &m->globals)
        if (inst->op == SpvOpVariable && inst->args[0] == SpvStorageClassWorkgroup)
            used += fl_spv_shape_of(m, fl_spv_pointee_of(m, inst->result)).extent;
    return used <= m->options->shared_limit &&
           !fl_spv_has_capability(m, SpvCapabilityWorkgroupMemoryExplicitLayoutKHR);
}

/* Marks, by the stamp of their labels, the blocks from which the loop can go round again. */
static void mark_staying(fl_spv_module *m, const fl_spv_flow *flow, const fl_spv_loop *loop) {
    fl_spv_blocks work = {0};
    m->stamp++;
    FL_PUSH(m->arena, work, loop->latch);
    while (work.count) {
        const fl_spv_block *block = work.items[--work.count];
        fl_spv_id *info = fl_spv_info(m, block->label->result);
        fl_spv_spend(m, 1);
        if (info->stamp == m->stamp)
            continue;
        info->stamp = m->stamp;
        if (block != loop->header)
            FL_EACH (from, flow->nodes[block->index].predecessors)
                FL_PUSH(m->arena, work, flow->blocks.items[*from]);
    }
}

static watch plan(fl_spv_module *m, const fl_spv_flow *flow, const fl_spv_loop *loop,
                  uint32_t site) {
    watch w = {loop, site, loop->entry->last, loop->latch->last};
    /* If every iteration has a barrier, the group's invocations count alike. */
    bool in_step = false;
    FL_EACH (block, loop->blocks) {
        FL_SPV_EACH_INST (inst, *block) {
            w.barriers |= has_barrier(m, inst);
            in_step |=
                inst->op == SpvOpControlBarrier && fl_spv_dominates(flow, *block, loop->latch);
        }
    }
    if (!m->options->end_loops || (w.barriers && !(in_step && has_shared_room(m))))
        return w;
    mark_staying(m, flow, loop);
    FL_EACH (block, loop->blocks) {
        fl_spv_inst *branch = (*block)->last;
        if ((*block)->loop != loop || branch->op != SpvOpBranchConditional ||
            !fl_spv_dominates(flow, *block, loop->latch))
            continue;
        for (int side = 1; side <= 2; side++)
            if (fl_spv_info(m, branch->args[side])->stamp != m->stamp)
                return (watch){loop, site, w.enter, branch, side, w.barriers};
    }
    return w;
}

/* True for the whole group if it is true for any of it. */
static fl_id emit_vote(fl_spv_builder *b, fl_id mine) {
    fl_spv_module *m = b->m;
    if (!m->channel->vote)
        m->channel->vote = fl_spv_variable(m, SpvStorageClassWorkgroup, fl_spv_uint(m));
    fl_id box = m->channel->vote;
    fl_id zero = fl_spv_number(m, 0);
    fl_id group = fl_spv_number(m, SpvScopeWorkgroup);
    fl_id ordered = fl_spv_number(m, SpvMemorySemanticsAcquireReleaseMask |
                                         SpvMemorySemanticsWorkgroupMemoryMask);
    fl_id ballots[] = {zero, fl_spv_select(b, mine, fl_spv_number(m, 1), zero), zero};
    SpvOp steps[] = {SpvOpAtomicExchange, SpvOpAtomicOr, SpvOpAtomicOr};
    fl_id outcome = 0;
    for (size_t i = 0; i < FL_COUNT(steps); i++) {
        outcome = fl_spv_op(b, steps[i], fl_spv_uint(m), box, group, zero, ballots[i]);
        fl_spv_op(b, SpvOpControlBarrier, 0, group, group, ordered);
    }
    return fl_spv_math(b, SpvOpINotEqual, outcome, zero);
}

static void emit_watch(fl_spv_module *m, const watch *w) {
    fl_spv_function *function = w->loop->header->function;
    fl_id left = fl_spv_local_variable(m, function);
    fl_id state = fl_spv_local_variable(m, function);
    fl_id period =
        fl_spv_number(m, w->loop->children.count || w->barriers ? OUTER_PERIOD : INNER_PERIOD);
    fl_spv_builder b = fl_spv_before_branch(m, w->enter);
    fl_spv_store(&b, left, period);
    fl_spv_store(&b, state, fl_spv_number(m, 0));

    b = fl_spv_before_branch(m, w->test);
    fl_id fewer = fl_spv_math_n(&b, SpvOpISub, fl_spv_load(&b, left), 1);
    fl_spv_store(&b, left, fewer);
    fl_spv_if arms = fl_spv_emit_if(&b, fl_spv_math_n(&b, SpvOpIEqual, fewer, 0));
    fl_id seen = fl_spv_emit_look_at_clock(&arms.yes, w->site, state);
    fl_spv_store(&arms.yes, left, period);
    if (!w->exit)
        return;
    m->result->sites.items[w->site].can_end = true;
    fl_id stop = fl_spv_emit_timed_out(&arms.yes, seen);
    if (w->barriers)
        stop = emit_vote(&arms.yes, stop);
    stop = fl_spv_emit_join(&b, &arms, stop, fl_spv_truth(m, false));
    w->test->args[0] = fl_spv_select(&b, stop, fl_spv_truth(m, w->exit == 1), w->test->args[0]);
}

typedef FL_ARRAY(watch) watches;

static void find_loops(fl_spv_module *m, const fl_spv_flow *flow, const fl_spv_loop *loop,
                       watches *found) {
    const fl_spv_inst *merge = loop->header ? fl_spv_merge_of(loop->header) : NULL;
    if (merge && merge->site && loop->latch) {
        watch w = plan(m, flow, loop, merge->site - 1);
        FL_PUSH(m->arena, *found, w);
    }
    FL_EACH (child, loop->children)
        find_loops(m, flow, *child, found);
}

void fl_spv_watch_loops(fl_spv_module *m) {
    watches found = {0};
    fl_spv_visit(m, note_barriers, NULL);
    for (fl_spv_function *function = m->functions; function; function = function->next) {
        const fl_spv_flow *flow = fl_spv_analyse_flow(m, function);
        find_loops(m, flow, &flow->root, &found);
    }
    FL_EACH (w, found)
        emit_watch(m, w);
}
