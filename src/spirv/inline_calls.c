/* inline_calls.c: inlines the small functions that index memory, as a driver would anyway, so
 * that the passes which remove checks see an index and its loop together. */
#include "spirv/branch.h"
#include "spirv/clone.h"
#include "spirv/passes.h"

enum { LARGEST = 600, MOST_GROWTH = 50000 }; /* instructions */

typedef struct {
    uint32_t size, returns;
    bool indexes, awkward;
} survey;

static void look(fl_spv_module *m, fl_spv_inst *inst, void *context) {
    survey *s = context;
    s->size++;
    s->returns += inst->op == SpvOpReturn || inst->op == SpvOpReturnValue;
    s->indexes |= inst->op == SpvOpAccessChain || inst->op == SpvOpInBoundsAccessChain;
    /* An initialiser runs at each call, and a continue construct may not end the invocation. */
    s->awkward |= (inst->op == SpvOpVariable && inst->count > 1) || fl_spv_may_end_invocation(inst);
    fl_spv_spend(m, 1);
}

/* Only a return outside every construct can become a plain branch. */
static bool returns_at_top_level(fl_spv_module *m, const fl_spv_function *function, uint32_t size) {
    const fl_spv_block *block = function->first;
    for (; size && (fl_spv_merge_of(block) || block->last->op == SpvOpBranch); size--) {
        const fl_spv_inst *merge = fl_spv_merge_of(block);
        block = fl_spv_block_of(m, (merge ? merge : block->last)->args[0]);
    }
    return block->last->op == SpvOpReturn || block->last->op == SpvOpReturnValue;
}

/* The call's result keeps its id, as a copy of the value that is returned. */
static void adopt(fl_spv_module *m, fl_spv_inst *inst, fl_spv_inst *call, fl_id after) {
    if (inst->op == SpvOpVariable) {
        fl_spv_block *top = inst->block->function->first;
        fl_spv_remove(inst);
        fl_spv_insert(top, top->first, inst);
    }
    if (inst->op == SpvOpReturnValue)
        fl_spv_change(m, call, SpvOpCopyObject, inst->args, 1);
    if (inst->op == SpvOpReturn)
        fl_spv_remove(call);
    if (inst->op == SpvOpReturn || inst->op == SpvOpReturnValue)
        fl_spv_change(m, inst, SpvOpBranch, &after, 1);
}

static void inline_call(fl_spv_module *m, fl_spv_inst *call, const fl_spv_function *callee) {
    if (callee->parameters.count != call->count - 1)
        fl_spv_damaged(m);
    fl_spv_builder b = fl_spv_before(m, call);
    fl_spv_block *after = fl_spv_split(&b);
    fl_spv_clone_blocks(m, fl_spv_blocks_of(m, callee), b.block);
    fl_spv_emit_branch(m, b.block, b.block->next);
    for (uint32_t i = 0; i < callee->parameters.count; i++)
        fl_spv_set_copy(m, callee->parameters.items[i]->result, call->args[1 + i]);
    for (fl_spv_block *block = b.block->next; block != after; block = block->next) {
        for (fl_spv_inst *inst = block->first, *next; inst; inst = next) {
            next = inst->next;
            fl_spv_use_copies(m, inst);
            adopt(m, inst, call, after->label->result);
        }
    }
}

static void collect_calls(fl_spv_module *m, fl_spv_inst *inst, void *context) {
    fl_spv_insts *calls = context;
    if (inst->op == SpvOpFunctionCall)
        FL_PUSH(m->arena, *calls, inst);
}

void fl_spv_inline_calls(fl_spv_module *m) {
    uint32_t growth = 0;
    for (fl_spv_function *function = m->functions; function; function = function->next) {
        fl_spv_insts calls = {0};
        fl_spv_visit_function(m, function, collect_calls, &calls);
        /* From the last, so that each split moves few instructions. */
        for (uint32_t i = calls.count; i-- && growth < MOST_GROWTH;) {
            const fl_spv_function *callee = fl_spv_function_of(m, calls.items[i]->args[0]);
            if (callee->inline_size)
                inline_call(m, calls.items[i], callee);
            growth += callee->inline_size;
        }
        survey s = {0};
        fl_spv_visit_function(m, function, look, &s);
        if (s.indexes && !s.awkward && s.returns == 1 && s.size <= LARGEST &&
            returns_at_top_level(m, function, s.size))
            function->inline_size = s.size;
    }
    fl_spv_drop_dead_functions(m);
}
