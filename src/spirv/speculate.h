/* speculate.h: lets a loop that only reads run without branches, whatever its indices are.
 *
 * Its fast copy clamps each index that could not be bounded beforehand, and notes whether that
 * changed any. If so, its work is thrown away and the checked copy runs from the start. */
#ifndef FL_SPIRV_SPECULATE_H
#define FL_SPIRV_SPECULATE_H

#include "spirv/scope.h"

typedef struct {
    fl_spv_insts loads;
    fl_ids limits;    /* the highest index of each */
    fl_ids variables; /* that the loop writes */
    fl_ids saved;     /* their values before it */
    fl_id strayed;    /* a variable that is not 0 once an index was clamped */
} fl_spv_speculation;

/* Takes on all the sites that the scope's test does not cover, and adds to that test. NULL if the
 * loop cannot be run twice, or a site is not a load with one variable index. */
fl_spv_speculation *fl_spv_plan_speculation(fl_spv_scope *scope, fl_spv_insts uncovered);

/* These are, in order: before the loop, once it is copied, and before its checked copy. */
void fl_spv_save_variables(fl_spv_builder *b, fl_spv_speculation *s);
void fl_spv_clamp_copies(fl_spv_module *m, const fl_spv_speculation *s);
void fl_spv_restore_variables(fl_spv_builder *b, const fl_spv_speculation *s);

#endif
