/* flow.c: basic blocks, dominators and natural loops. */
#include "ptx/ir.h"

enum { DEEPEST_LOOP = 64 };

const fl_inst *fl_ptx_terminator(const fl_function *f, uint32_t block) {
    const fl_block *b = &f->blocks[block];
    return b->first < b->end && fl_ends_block(&f->insts.items[b->end - 1])
               ? &f->insts.items[b->end - 1]
               : NULL;
}

uint32_t fl_ptx_target(const fl_function *f, const fl_inst *branch) {
    return f->insts.items[branch->tokens[branch->token_count - 1].label - 1].block;
}

bool fl_only_exits(const fl_function *f, uint32_t block) {
    const fl_inst *inst = &f->insts.items[f->blocks[block].first];
    const fl_inst *end = &f->insts.items[f->blocks[block].end];
    while (inst < end && inst->op == FL_OP_LABEL)
        inst++;
    return inst < end && !inst->guard.count && fl_leaves(inst);
}

bool fl_falls_through(const fl_function *f, uint32_t block) {
    const fl_inst *last = fl_ptx_terminator(f, block);
    return !last || last->guard.count;
}

uint32_t fl_edge_number(const fl_function *f, uint32_t from, uint32_t to) {
    uint32_t edge = 0;
    while (f->nodes[to].predecessors.items[edge] != from)
        edge++;
    return edge;
}

bool fl_ptx_in_loop(const fl_function *f, uint32_t block, const fl_loop *loop) {
    const fl_loop *inner = f->blocks[block].loop;
    while (inner && inner->depth > loop->depth)
        inner = inner->parent;
    return inner == loop;
}

static void split_blocks(fl_arena *arena, fl_function *f) {
    FL_ARRAY(fl_block) blocks = {0};
    FL_PUSH(arena, blocks, (fl_block){0});
    FL_EACH (inst, f->insts) {
        if (!inst->index || inst->op == FL_OP_LABEL || fl_ends_block(inst - 1))
            FL_PUSH(arena, blocks, (fl_block){inst->index});
        inst->block = blocks.count - 1;
        blocks.items[inst->block].end = inst->index + 1;
    }
    f->blocks = blocks.items;
    f->block_count = blocks.count;
}

static void add_edges(fl_ptx_kernel *kernel, fl_function *f, uint32_t block) {
    const fl_inst *last = fl_ptx_terminator(f, block);
    if (last && (last->op == FL_OP_BRA || last->op == FL_OP_BRX)) {
        if (!last->operand_count || !last->tokens[last->token_count - 1].label)
            fl_ptx_refuse(kernel, "it branches to a label that it does not define");
        const fl_inst *list = last;
        if (last->op == FL_OP_BRX)
            list = &f->insts.items[last->tokens[last->token_count - 1].label - 1];
        for (uint32_t i = 0; i < list->token_count; i++)
            if (list->tokens[i].label)
                fl_add_edge(&kernel->arena, f->nodes, block,
                            f->insts.items[list->tokens[i].label - 1].block);
    }
    if (fl_falls_through(f, block) && block + 1 < f->block_count)
        fl_add_edge(&kernel->arena, f->nodes, block, block + 1);
}

/* Walks back from the latches. Inner loops exist already, and are stepped over whole. */
static void gather_loop(fl_arena *arena, fl_function *f, fl_loop *loop) {
    fl_nodes work = {0};
    f->blocks[loop->header].loop = loop;
    FL_EACH (latch, loop->latches)
        FL_PUSH(arena, work, *latch);
    while (work.count) {
        uint32_t block = work.items[--work.count];
        fl_loop *inner = f->blocks[block].loop;
        while (inner && inner->parent)
            inner = inner->parent;
        if (inner == loop || !fl_reachable(&f->nodes[block]))
            continue;
        if (inner) {
            inner->parent = loop;
            loop->has_inner = true;
            block = inner->header;
        } else {
            f->blocks[block].loop = loop;
        }
        FL_EACH (from, f->nodes[block].predecessors)
            FL_PUSH(arena, work, *from);
    }
}

static void find_loops(fl_ptx_kernel *kernel, fl_function *f) {
    fl_arena *arena = &kernel->arena;
    for (uint32_t rank = f->order.count; rank--;) {
        fl_loop loop = {f->order.items[rank], f->loops.count};
        FL_EACH (from, f->nodes[loop.header].predecessors) {
            if (fl_dominates(&f->nodes[loop.header], &f->nodes[*from]))
                FL_PUSH(arena, loop.latches, *from);
            else if (fl_reachable(&f->nodes[*from]) && f->blocks[*from].rank >= rank)
                f->irreducible = true;
        }
        if (loop.latches.count)
            gather_loop(arena, f,
                        *FL_PUSH(arena, f->loops, fl_arena_copy(arena, &loop, 1, sizeof loop)));
    }
    for (uint32_t i = f->loops.count; i--;) {
        fl_loop *loop = f->loops.items[i];
        loop->depth = loop->parent ? loop->parent->depth + 1 : 0;
        if (loop->depth >= DEEPEST_LOOP)
            fl_ptx_refuse(kernel, "its loops nest more than %d deep", DEEPEST_LOOP);
    }
}

void fl_ptx_find_flow(fl_ptx_kernel *kernel, fl_function *f) {
    split_blocks(&kernel->arena, f);
    f->nodes = FL_NEW(&kernel->arena, fl_flow_node, f->block_count);
    for (uint32_t block = 0; block < f->block_count; block++)
        add_edges(kernel, f, block);
    f->order = fl_find_dominators(&kernel->arena, f->nodes, f->block_count);
    for (uint32_t rank = 0; rank < f->order.count; rank++)
        f->blocks[f->order.items[rank]].rank = rank;
    find_loops(kernel, f);
}
