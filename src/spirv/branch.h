/* branch.h: splits blocks and builds if-else, keeping the control flow structured. */
#ifndef FL_SPIRV_BRANCH_H
#define FL_SPIRV_BRANCH_H

#include "spirv/builder.h"

/* The block's OpLoopMerge or OpSelectionMerge, or NULL. */
fl_spv_inst *fl_spv_merge_of(const fl_spv_block *block);
/* The block's first instruction that is no phi. */
fl_spv_inst *fl_spv_after_phis(const fl_spv_block *block);
/* Before a block's last instruction, and the merge instruction that goes with it. */
fl_spv_builder fl_spv_before_branch(fl_spv_module *m, fl_spv_inst *last);
/* The blocks that a block branches to. */
fl_spv_blocks fl_spv_successors(fl_spv_module *m, const fl_spv_block *block);

/* Changes the block's phis. */
void fl_spv_rename_predecessor(fl_spv_module *m, const fl_spv_block *block, fl_id from, fl_id to);

/* Moves what follows the cursor into a new block, and returns that. The cursor's block is left
 * without a last instruction, with the cursor at its end. The cost is that of what moves. */
fl_spv_block *fl_spv_split(fl_spv_builder *b);

/* Ends a block that has no last instruction. */
void fl_spv_emit_branch(fl_spv_module *m, fl_spv_block *from, const fl_spv_block *to);

typedef struct {
    fl_spv_builder yes, no; /* before the branches that end the two arms */
} fl_spv_if;

/* Puts an if-else at the cursor, which moves to just after it. */
fl_spv_if fl_spv_emit_if(fl_spv_builder *b, fl_id condition);
/* Puts at the cursor a loop that runs while a variable is not 0. Returns a cursor in its body. */
fl_spv_builder fl_spv_emit_loop_while_set(fl_spv_builder *b, fl_id variable);
/* Right after an if-else: the value that its arms gave. */
fl_id fl_spv_emit_join(fl_spv_builder *b, const fl_spv_if *arms, fl_id yes, fl_id no);

#endif
