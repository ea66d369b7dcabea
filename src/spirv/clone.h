/* clone.h: copies of blocks and functions. */
#ifndef FL_SPIRV_CLONE_H
#define FL_SPIRV_CLONE_H

#include "spirv/builder.h"

/* Each of these takes a new stamp. Until the next one, fl_spv_copy_of gives the copy of an id that
 * was defined in the original, and any other id as it is. */
void fl_spv_clone_blocks(fl_spv_module *m, fl_spv_blocks blocks, fl_spv_block *after);
fl_spv_function *fl_spv_clone_function(fl_spv_module *m, fl_spv_function *function);

fl_id fl_spv_copy_of(fl_spv_module *m, fl_id id);
/* Makes `copy` the copy of `id` for the current stamp. */
void fl_spv_set_copy(fl_spv_module *m, fl_id id, fl_id copy);
/* Replaces each operand by its copy. */
void fl_spv_use_copies(fl_spv_module *m, fl_spv_inst *inst);

#endif
