#include "spirv/flow.h"

#include <stdlib.h>

#include "spirv/branch.h"

bool fl_spv_dominates(const fl_spv_flow *flow, const fl_spv_block *a, const fl_spv_block *b) {
    return fl_dominates(&flow->nodes[a->index], &flow->nodes[b->index]);
}

bool fl_spv_precedes(const fl_spv_inst *a, const fl_spv_inst *b) {
    return a->block == b->block ? a->position < b->position : a->block->rank < b->block->rank;
}

bool fl_spv_loop_holds(const fl_spv_loop *loop, const fl_spv_block *block) {
    const fl_spv_loop *around = block ? block->loop : NULL;
    while (around && around != loop)
        around = around->parent;
    return around;
}

static int by_index(const void *a, const void *b) {
    return (int)(*(fl_spv_block *const *)a)->index - (int)(*(fl_spv_block *const *)b)->index;
}

static void take(fl_spv_module *m, fl_spv_loop *loop, fl_spv_block *block) {
    if (block == loop->merge || block->loop == loop)
        return;
    if (block->loop != loop->parent)
        fl_spv_damaged(m);
    block->loop = loop;
    FL_PUSH(m->arena, loop->blocks, block);
}

/* Merge and continue blocks belong to their construct even when nothing branches to them. */
static void collect_blocks(fl_spv_module *m, const fl_spv_flow *flow, fl_spv_loop *loop) {
    if (loop->header == loop->merge)
        fl_spv_damaged(m);
    loop->header->loop = loop;
    FL_PUSH(m->arena, loop->blocks, loop->header);
    for (uint32_t i = 0; i < loop->blocks.count; i++) {
        const fl_spv_block *block = loop->blocks.items[i];
        const fl_spv_inst *merge = fl_spv_merge_of(block);
        FL_EACH (successor, flow->nodes[block->index].successors)
            take(m, loop, flow->blocks.items[*successor]);
        if (merge)
            FL_SPV_EACH_ID (target, merge)
                take(m, loop, fl_spv_block_of(m, *target));
    }

    qsort(loop->blocks.items, loop->blocks.count, sizeof *loop->blocks.items, by_index);
}

static void add_loop(fl_spv_module *m, fl_spv_flow *flow, fl_spv_block *header,
                     const fl_spv_inst *merge) {
    fl_spv_loop *loop = FL_NEW(m->arena, fl_spv_loop, 1);
    *loop = (fl_spv_loop){
        .parent = header->loop, .header = header, .merge = fl_spv_block_of(m, merge->args[0])};
    if (!loop->parent)
        fl_spv_damaged(m);
    unsigned depth = 0;
    for (const fl_spv_loop *outer = loop->parent; outer; outer = outer->parent)
        fl_spv_check_depth(m, ++depth);
    FL_PUSH(m->arena, loop->parent->children, loop);
    collect_blocks(m, flow, loop);
    const fl_nodes *from = &flow->nodes[header->index].predecessors;
    for (uint32_t i = 0; from->count == 2 && i < 2; i++) {
        fl_spv_block *one = flow->blocks.items[from->items[i]];
        fl_spv_block *other = flow->blocks.items[from->items[1 - i]];
        if (one->loop == loop && other->loop != loop) {
            loop->latch = one;
            loop->entry = other;
        }
    }
}

fl_spv_flow *fl_spv_analyse_flow(fl_spv_module *m, fl_spv_function *function) {
    fl_spv_flow *flow = FL_NEW(m->arena, fl_spv_flow, 1);
    FL_SPV_EACH_BLOCK (block, function) {
        uint32_t position = 0;
        FL_SPV_EACH_INST (inst, block)
            inst->position = position++;
        block->index = flow->blocks.count;
        block->rank = UINT32_MAX;
        block->loop = &flow->root;
        FL_PUSH(m->arena, flow->blocks, block);
    }
    flow->nodes = FL_NEW(m->arena, fl_flow_node, flow->blocks.count);
    FL_SPV_EACH_BLOCK (block, function) {
        fl_spv_blocks successors = fl_spv_successors(m, block);
        FL_EACH (successor, successors)
            fl_add_edge(m->arena, flow->nodes, block->index, (*successor)->index);
    }
    fl_nodes order = fl_find_dominators(m->arena, flow->nodes, flow->blocks.count);
    for (uint32_t rank = 0; rank < order.count; rank++) {
        fl_spv_block *block = flow->blocks.items[order.items[rank]];
        const fl_spv_inst *merge = fl_spv_merge_of(block);
        block->rank = rank;
        if (merge)
            FL_SPV_EACH_ID (target, merge)
                fl_spv_block_of(m, *target)->named |= *target != block->label->result;
        if (merge && merge->op == SpvOpLoopMerge)
            add_loop(m, flow, block, merge);
    }
    return flow;
}
