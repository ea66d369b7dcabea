/* flow.h: the dominators and loops of a function, as it stands when they are analysed. */
#ifndef FL_SPIRV_FLOW_H
#define FL_SPIRV_FLOW_H

#include "base/dominators.h"
#include "spirv/module.h"

struct fl_spv_loop {
    fl_spv_loop *parent;
    FL_ARRAY(fl_spv_loop *) children;
    fl_spv_block *header, *merge;
    fl_spv_block *entry, *latch; /* the header's two predecessors; both NULL if it has others */
    fl_spv_blocks blocks;        /* in the function's order, without the merge block */
    /* copy_loop.c: its values that are used after it, and whether one cannot pass through a phi. */
    FL_ARRAY(fl_id) escaping;
    bool pinned;
    /* counters.c: the test that bounds the loop, and what it gives in one scope. */
    uint32_t stamp;
    bool counted;
    const fl_spv_block *after_test;
    const struct fl_spv_range *iterations;
};

typedef struct {
    fl_spv_blocks blocks;
    fl_flow_node *nodes; /* by a block's index */
    fl_spv_loop root;    /* its children are the outermost loops */
} fl_spv_flow;

/* Also sets each block's index, rank in reverse postorder and innermost loop. */
fl_spv_flow *fl_spv_analyse_flow(fl_spv_module *m, fl_spv_function *function);

bool fl_spv_dominates(const fl_spv_flow *flow, const fl_spv_block *a, const fl_spv_block *b);
/* Whether `a` comes before `b` in one pass through the code, ignoring back edges. */
bool fl_spv_precedes(const fl_spv_inst *a, const fl_spv_inst *b);
/* Accepts a NULL block. */
bool fl_spv_loop_holds(const fl_spv_loop *loop, const fl_spv_block *block);

#endif
