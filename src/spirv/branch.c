#include "spirv/branch.h"

fl_spv_inst *fl_spv_merge_of(const fl_spv_block *block) {
    fl_spv_inst *inst = block->last ? block->last->prev : NULL;
    return inst && (inst->op == SpvOpLoopMerge || inst->op == SpvOpSelectionMerge) ? inst : NULL;
}

fl_spv_inst *fl_spv_after_phis(const fl_spv_block *block) {
    fl_spv_inst *inst = block->first;
    while (inst->op == SpvOpPhi)
        inst = inst->next;
    return inst;
}

fl_spv_builder fl_spv_before_branch(fl_spv_module *m, fl_spv_inst *last) {
    fl_spv_inst *merge = fl_spv_merge_of(last->block);
    return fl_spv_before(m, merge ? merge : last);
}

fl_spv_blocks fl_spv_successors(fl_spv_module *m, const fl_spv_block *block) {
    fl_spv_blocks found = {0};
    if (block->last)
        FL_SPV_EACH_ID (id, block->last)
            if (fl_spv_def(m, *id)->op == SpvOpLabel)
                FL_PUSH(m->arena, found, fl_spv_block_of(m, *id));
    return found;
}

void fl_spv_rename_predecessor(fl_spv_module *m, const fl_spv_block *block, fl_id from, fl_id to) {
    for (fl_spv_inst *phi = block->first; phi && phi->op == SpvOpPhi; phi = phi->next) {
        fl_spv_spend(m, phi->count);
        for (uint32_t i = 1; i < phi->count; i += 2)
            if (phi->args[i] == from)
                phi->args[i] = to;
    }
}

static fl_spv_block *move_tail(fl_spv_module *m, fl_spv_block *block, fl_spv_inst *first) {
    fl_spv_block *tail = fl_spv_new_block(m, block->function, block, 0);
    for (fl_spv_inst *inst = first, *next; inst; inst = next) {
        next = inst->next;
        fl_spv_spend(m, 1);
        fl_spv_remove(inst);
        fl_spv_insert(tail, NULL, inst);
    }
    fl_spv_blocks successors = fl_spv_successors(m, tail);
    FL_EACH (successor, successors)
        fl_spv_rename_predecessor(m, *successor, block->label->result, tail->label->result);
    return tail;
}

void fl_spv_emit_branch(fl_spv_module *m, fl_spv_block *from, const fl_spv_block *to) {
    fl_spv_op(&((fl_spv_builder){m, from}), SpvOpBranch, 0, to->label->result);
}

/* A loop of one block gets a continue block of its own. */
static void add_continue_block(fl_spv_module *m, fl_spv_block *header, fl_spv_block *body,
                               fl_spv_inst *merge) {
    fl_spv_block *latch = fl_spv_new_block(m, header->function, body, 0);
    fl_spv_emit_branch(m, latch, header);
    merge->args[1] = latch->label->result;
    FL_SPV_EACH_ID (target, body->last)
        if (*target == header->label->result)
            *target = latch->label->result;
    fl_spv_rename_predecessor(m, header, body->label->result, latch->label->result);
}

/* A two-way branch that neither breaks nor continues needs a merge, now that it has left the
 * header. One that is never reached leaves the flow as it was. */
static void add_selection_merge(fl_spv_module *m, fl_spv_block *body, const fl_spv_inst *loop) {
    const fl_spv_inst *end = body->last;
    if (end->op != SpvOpBranchConditional || end->args[1] == end->args[2])
        return;
    for (int i = 1; i <= 2; i++)
        if (end->args[i] == loop->args[0] || end->args[i] == loop->args[1])
            return;
    fl_spv_block *never = fl_spv_new_block(m, body->function, body, 0);
    fl_spv_emit(&(fl_spv_builder){m, never}, SpvOpUnreachable, 0, NULL, 0);
    fl_spv_builder b = fl_spv_before(m, body->last);
    fl_spv_op(&b, SpvOpSelectionMerge, 0, never->label->result, SpvSelectionControlMaskNone);
}

/* OpLoopMerge must stay in the block that the back edge targets, so the rest moves out first. */
static void leave_loop_header(fl_spv_builder *b, fl_spv_inst *merge) {
    fl_spv_block *header = b->block;
    if (b->before == merge)
        b->before = merge->next;
    fl_spv_remove(merge);
    b->block = move_tail(b->m, header, fl_spv_after_phis(header));
    fl_spv_insert(header, NULL, merge);
    fl_spv_emit_branch(b->m, header, b->block);
    if (merge->args[1] == header->label->result)
        add_continue_block(b->m, header, b->block, merge);
    add_selection_merge(b->m, b->block, merge);
}

fl_spv_block *fl_spv_split(fl_spv_builder *b) {
    fl_spv_inst *merge = fl_spv_merge_of(b->block);
    if (merge && merge->op == SpvOpLoopMerge)
        leave_loop_header(b, merge);
    if (b->before && b->before->block != b->block) /* a phi after other instructions */
        fl_spv_damaged(b->m);
    fl_spv_block *tail = move_tail(b->m, b->block, b->before);
    b->before = NULL;
    return tail;
}

fl_spv_if fl_spv_emit_if(fl_spv_builder *b, fl_id condition) {
    fl_spv_module *m = b->m;
    fl_spv_block *after = fl_spv_split(b);
    fl_spv_block *yes = fl_spv_new_block(m, after->function, b->block, 0);
    fl_spv_block *no = fl_spv_new_block(m, after->function, yes, 0);
    fl_spv_op(b, SpvOpSelectionMerge, 0, after->label->result, SpvSelectionControlMaskNone);
    fl_spv_op(b, SpvOpBranchConditional, 0, condition, yes->label->result, no->label->result);
    fl_spv_emit_branch(m, yes, after);
    fl_spv_emit_branch(m, no, after);
    *b = (fl_spv_builder){m, after, after->first};
    return (fl_spv_if){fl_spv_before(m, yes->last), fl_spv_before(m, no->last)};
}

fl_spv_builder fl_spv_emit_loop_while_set(fl_spv_builder *b, fl_id variable) {
    fl_spv_module *m = b->m;
    fl_spv_block *after = fl_spv_split(b);
    fl_spv_builder header = {m, fl_spv_new_block(m, after->function, b->block, 0)};
    fl_spv_block *body = fl_spv_new_block(m, after->function, header.block, 0);
    fl_spv_block *latch = fl_spv_new_block(m, after->function, body, 0);
    fl_spv_emit_branch(m, b->block, header.block);
    fl_id more = fl_spv_math_n(&header, SpvOpINotEqual, fl_spv_load(&header, variable), 0);
    fl_spv_op(&header, SpvOpLoopMerge, 0, after->label->result, latch->label->result,
              SpvLoopControlDontUnrollMask);
    fl_spv_op(&header, SpvOpBranchConditional, 0, more, body->label->result, after->label->result);
    fl_spv_emit_branch(m, body, latch);
    fl_spv_emit_branch(m, latch, header.block);
    *b = (fl_spv_builder){m, after, after->first};
    return fl_spv_before(m, body->last);
}

fl_id fl_spv_emit_join(fl_spv_builder *b, const fl_spv_if *arms, fl_id yes, fl_id no) {
    return fl_spv_op(b, SpvOpPhi, fl_spv_def(b->m, yes)->type, yes, arms->yes.block->label->result,
                     no, arms->no.block->label->result);
}
