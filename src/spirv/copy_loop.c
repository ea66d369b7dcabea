#include "spirv/copy_loop.h"

#include <spirv/unified1/GLSL.std.450.h>

#include "spirv/branch.h"
#include "spirv/clone.h"

bool fl_spv_needs_peers(fl_spv_module *m, const fl_spv_inst *inst) {
    if (inst->op == SpvOpFunctionCall)
        return fl_spv_function_of(m, inst->args[0])->needs_peers;
    if (fl_spv_is_glsl(m, inst))
        return inst->args[1] >= GLSLstd450InterpolateAtCentroid &&
               inst->args[1] <= GLSLstd450InterpolateAtOffset;
    return !(inst->traits & FL_SPV_SOLO) && inst->op != SpvOpMemoryBarrier;
}

/* A value that is used after its loop needs a phi there, once the loop has two copies. The merge
 * block's own phis are copied with the loop. */
void fl_spv_note_escapes(fl_spv_module *m, fl_spv_inst *inst, void *unused) {
    (void)unused;
    FL_SPV_EACH_ID (id, inst) {
        const fl_spv_inst *def = fl_spv_def(m, *id);
        if (!def->type || !def->block || def->block->function != inst->block->function)
            continue;
        for (fl_spv_loop *loop = def->block->loop; loop && !fl_spv_loop_holds(loop, inst->block);
             loop = loop->parent) {
            fl_spv_shape shape = fl_spv_shape_of(m, def->type);
            if (inst->op == SpvOpPhi && inst->block == loop->merge)
                break;
            loop->pinned |= shape.opaque || shape.storage_only;
            FL_PUSH(m->arena, loop->escaping, *id);
        }
    }
}

/* The phi takes over the value's id, so that nothing after the loop has to change. */
static void join_copies(fl_spv_module *m, const fl_spv_loop *loop, fl_spv_blocks blocks,
                        fl_id fast_exit, fl_spv_block *after) {
    fl_id slow_exit = loop->merge->label->result;
    fl_spv_insts phis = {0};
    FL_EACH (id, loop->escaping) {
        fl_spv_inst *def = fl_spv_def(m, *id);
        if (def->block == after)
            continue;
        def->result = fl_spv_new_id(m);
        fl_spv_info(m, def->result)->def = def;
        fl_spv_copy_notes(m, *id, def->result);
        fl_spv_info(m, *id)->notes.count = 0;
        fl_spv_inst *phi =
            fl_spv_new_inst(m, SpvOpPhi, def->type, *id,
                            FL_WORDS(fl_spv_copy_of(m, *id), fast_exit, def->result, slow_exit));
        fl_spv_insert(after, after->first, phi);
        FL_PUSH(m->arena, phis, phi);
    }
    m->stamp++;
    FL_EACH (phi, phis)
        fl_spv_set_copy(m, (*phi)->result, (*phi)->args[2]);
    FL_EACH (block, blocks)
        FL_SPV_EACH_INST (inst, *block)
            fl_spv_use_copies(m, inst);
}

/* Splits the merge block after its phis, which are copied with the loop. */
static fl_spv_block *split_exit(fl_spv_module *m, fl_spv_loop *loop) {
    fl_spv_builder b = fl_spv_before(m, loop->merge->first);
    for (; b.before->op == SpvOpPhi; b.before = b.before->next)
        FL_PUSH(m->arena, loop->escaping, b.before->result);
    fl_spv_block *after = fl_spv_split(&b);
    fl_spv_emit_branch(m, b.block, after);
    return after;
}

static void clone_without_checks(fl_spv_module *m, const fl_spv_loop_plan *plan,
                                 fl_spv_blocks blocks, fl_spv_block *after) {
    uint32_t *sites = FL_NEW(m->arena, uint32_t, plan->covered.count);
    for (uint32_t i = 0; i < plan->covered.count; i++) {
        sites[i] = plan->covered.items[i]->site;
        plan->covered.items[i]->site = 0;
    }
    fl_spv_clone_blocks(m, blocks, after);
    for (uint32_t i = 0; i < plan->covered.count; i++)
        plan->covered.items[i]->site = sites[i];
}

/* Makes `enter` an if, whose arms meet at `after`. */
static void choose(fl_spv_module *m, fl_spv_inst *enter, fl_id condition, fl_id yes, fl_id no,
                   const fl_spv_block *after) {
    fl_spv_builder b = fl_spv_before(m, enter);
    fl_spv_op(&b, SpvOpSelectionMerge, 0, after->label->result, SpvSelectionControlMaskNone);
    fl_spv_change(m, enter, SpvOpBranchConditional, FL_WORDS(condition, yes, no));
}

/* if (ok) <fast copy>;  if (!ok || it strayed) { restore; <checked copy> }
 * Returns the block between the two, which then stands for the fast copy's exit. */
static fl_id chain_copies(fl_spv_module *m, const fl_spv_loop_plan *plan,
                          const fl_spv_block *after) {
    const fl_spv_loop *loop = plan->loop;
    fl_id test = plan->enter->block->label->result;
    fl_spv_block *exit = fl_spv_block_of(m, fl_spv_copy_of(m, loop->merge->label->result));
    fl_spv_builder between = {m, fl_spv_new_block(m, exit->function, exit, 0)};
    fl_spv_builder again = {m, fl_spv_new_block(m, exit->function, between.block, 0)};
    fl_id middle = between.block->label->result;
    exit->last->args[0] = middle;
    choose(m, plan->enter, plan->ok, fl_spv_copy_of(m, loop->header->label->result), middle,
           between.block);
    FL_EACH (id, loop->escaping) {
        const fl_spv_inst *copy = fl_spv_def(m, fl_spv_copy_of(m, *id));
        if (copy->block == between.block)
            continue;
        fl_id nothing = fl_spv_global(m, SpvOpUndef, copy->type, NULL, 0);
        fl_spv_set_copy(m, *id,
                        fl_spv_op(&between, SpvOpPhi, copy->type, copy->result, exit->label->result,
                                  nothing, test));
    }
    fl_id sound =
        fl_spv_math_n(&between, SpvOpIEqual, fl_spv_load(&between, plan->speculation->strayed), 0);
    sound = fl_spv_math(&between, SpvOpLogicalAnd, sound, plan->ok);
    fl_spv_emit_branch(m, between.block, after);
    choose(m, between.block->last, sound, after->label->result, again.block->label->result, after);
    fl_spv_restore_variables(&again, plan->speculation);
    fl_spv_emit_branch(m, again.block, loop->header);
    fl_spv_rename_predecessor(m, loop->header, test, again.block->label->result);
    return middle;
}

void fl_spv_copy_loop(fl_spv_module *m, const fl_spv_loop_plan *plan) {
    fl_spv_loop *loop = plan->loop;
    fl_spv_block *after = split_exit(m, loop);
    fl_spv_builder b = fl_spv_before(m, plan->enter);
    fl_spv_block *test = fl_spv_split(&b);
    if (plan->speculation)
        fl_spv_save_variables(&b, plan->speculation);
    fl_spv_emit_branch(m, b.block, test);

    fl_spv_blocks blocks = loop->blocks;
    FL_PUSH(m->arena, blocks, loop->merge);
    clone_without_checks(m, plan, blocks, test);
    FL_EACH (block, loop->blocks)
        (*block)->exact = true;
    fl_id header = loop->header->label->result;
    fl_id fast_exit = fl_spv_copy_of(m, loop->merge->label->result);
    if (plan->speculation) {
        fl_spv_clamp_copies(m, plan->speculation);
        fast_exit = chain_copies(m, plan, after);
    } else {
        choose(m, plan->enter, plan->ok, fl_spv_copy_of(m, header), header, after);
    }
    join_copies(m, loop, blocks, fast_exit, after);
}
