/* hoist.c: tests the whole reach of a loop's accesses once, before the loop.
 *   before:  for (k = 0; k < n; k++) sum += a[row * n + k];
 *   after:   if (a holds row * n .. row * n + n - 1) <the loop, unchecked> else <the loop, checked>
 * A failed test reports nothing: the loop may end early, or skip the access. */
#include <spirv/unified1/GLSL.std.450.h>

#include "spirv/branch.h"
#include "spirv/clone.h"
#include "spirv/passes.h"
#include "spirv/scope.h"

typedef struct {
    fl_spv_loop *loop;
    fl_spv_builder test;
    fl_id ok;
    fl_spv_insts covered;
} plan;
typedef FL_ARRAY(plan) plans;

typedef struct {
    fl_spv_module *m;
    const fl_spv_flow *flow;
    plans chosen;
} hoister;

/* Invocations may take different copies of a loop, which such an instruction would notice. */
static bool needs_peers(fl_spv_module *m, const fl_spv_inst *inst) {
    if (inst->op == SpvOpFunctionCall)
        return fl_spv_function_of(m, inst->args[0])->needs_peers;
    if (fl_spv_is_extended(m, inst, "GLSL.std.450"))
        return inst->args[1] >= GLSLstd450InterpolateAtCentroid &&
               inst->args[1] <= GLSLstd450InterpolateAtOffset;
    return !(inst->traits & FL_SPV_SOLO) && inst->op != SpvOpMemoryBarrier;
}

static void note_peers(fl_spv_module *m, fl_spv_inst *inst, void *context) {
    (void)context;
    inst->block->function->needs_peers |= needs_peers(m, inst);
}

static bool entered_from_inside(const hoister *h, const fl_spv_loop *loop,
                                const fl_spv_block *block) {
    FL_EACH (from, h->flow->nodes[block->index].predecessors)
        if (!fl_spv_loop_holds(loop, h->flow->blocks.items[*from]))
            return false;
    return true;
}

static bool can_copy(const hoister *h, const fl_spv_loop *loop) {
    const fl_spv_inst *outer = loop->parent->header ? fl_spv_merge_of(loop->parent->header) : NULL;
    if (!loop->entry || loop->entry->last->op != SpvOpBranch || loop->pinned ||
        loop->header->named || loop->merge->loop != loop->parent ||
        !fl_reachable(&h->flow->nodes[loop->merge->index]) ||
        !entered_from_inside(h, loop, loop->merge) ||
        (outer && outer->args[1] == loop->merge->label->result))
        return false;
    FL_EACH (block, loop->blocks) {
        if (*block != loop->header && !entered_from_inside(h, loop, *block))
            return false;
        FL_SPV_EACH_INST (inst, *block)
            if (needs_peers(h->m, inst))
                return false;
    }
    return true;
}

static plan try_loop(const hoister *h, fl_spv_loop *loop) {
    plan p = {loop};
    if (!can_copy(h, loop))
        return p;
    fl_spv_scope scope = fl_spv_open_loop_scope(h->m, h->flow, loop);
    FL_EACH (block, loop->blocks)
        FL_SPV_EACH_INST (inst, *block)
            if (inst->site && fl_spv_cover(&scope, inst))
                FL_PUSH(h->m->arena, p.covered, inst);
    p.ok = fl_spv_emit_test(&scope);
    p.test = scope.b;
    return p;
}

/* In a nest, the outermost loop that serves all that its inner loops could. */
static void choose(hoister *h, fl_spv_loop *loop) {
    uint32_t first = h->chosen.count;
    FL_EACH (child, loop->children)
        choose(h, *child);
    if (!loop->header)
        return;
    plan p = try_loop(h, loop);
    uint32_t inner = 0;
    uint32_t shared = 0;
    for (uint32_t i = first; i < h->chosen.count; i++) {
        inner += h->chosen.items[i].covered.count;
        fl_spv_spend(h->m, p.covered.count);
        FL_EACH (access, p.covered)
            shared += fl_spv_loop_holds(h->chosen.items[i].loop, (*access)->block);
    }
    if (p.covered.count && shared >= inner) {
        h->chosen.count = first;
        FL_PUSH(h->m->arena, h->chosen, p);
    }
}

/* A value that is used after its loop needs a phi there, once the loop has two copies. The merge
 * block's own phis are copied with the loop. */
static void note_escapes(fl_spv_module *m, fl_spv_inst *inst, void *context) {
    (void)context;
    FL_SPV_EACH_ID (id, inst) {
        const fl_spv_inst *def = fl_spv_def(m, *id);
        if (!def->type || !def->block || def->block->function != inst->block->function)
            continue;
        for (fl_spv_loop *loop = def->block->loop; loop && !fl_spv_loop_holds(loop, inst->block);
             loop = loop->parent) {
            fl_spv_shape shape = fl_spv_shape_of(m, (fl_spv_layout){def->type});
            if (inst->op == SpvOpPhi && inst->block == loop->merge)
                break;
            loop->pinned |= shape.opaque || shape.storage_only;
            FL_PUSH(m->arena, loop->escaping, *id);
        }
    }
}

/* The phi takes over the value's id, so that nothing after the loop has to change. */
static void join_copies(fl_spv_module *m, const fl_spv_loop *loop, fl_spv_blocks blocks,
                        fl_spv_block *after) {
    fl_id slow_exit = loop->merge->label->result;
    fl_id fast_exit = fl_spv_copy_of(m, slow_exit);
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
    fl_spv_op(&b, SpvOpBranch, 0, after->label->result);
    return after;
}

static void copy_loop(fl_spv_module *m, const plan *p, fl_spv_inst *enter) {
    fl_spv_loop *loop = p->loop;
    fl_spv_block *after = split_exit(m, loop);
    fl_spv_builder b = fl_spv_before(m, enter);
    fl_spv_block *test = fl_spv_split(&b);
    fl_spv_op(&b, SpvOpBranch, 0, test->label->result);

    fl_spv_blocks blocks = loop->blocks;
    FL_PUSH(m->arena, blocks, loop->merge);
    uint32_t *sites = FL_NEW(m->arena, uint32_t, p->covered.count);
    for (uint32_t i = 0; i < p->covered.count; i++) {
        sites[i] = p->covered.items[i]->site;
        p->covered.items[i]->site = 0;
    }
    fl_spv_clone_blocks(m, blocks, test);
    for (uint32_t i = 0; i < p->covered.count; i++)
        p->covered.items[i]->site = sites[i];
    FL_EACH (block, loop->blocks)
        (*block)->exact = true;

    fl_id header = loop->header->label->result;
    b = fl_spv_before(m, enter);
    fl_spv_op(&b, SpvOpSelectionMerge, 0, after->label->result, SpvSelectionControlMaskNone);
    fl_spv_change(m, enter, SpvOpBranchConditional,
                  FL_WORDS(p->ok, fl_spv_copy_of(m, header), header));
    join_copies(m, loop, blocks, after);
}

static void hoist_function(fl_spv_module *m, fl_spv_function *function) {
    fl_spv_flow *flow = fl_spv_analyse_flow(m, function);
    hoister h = {m, flow};
    fl_spv_visit_function(m, function, note_escapes, NULL);
    choose(&h, &flow->root);
    /* A test may use what an earlier loop computed, so all are in place before any loop is copied.
     */
    fl_spv_insts entries = {0};
    FL_EACH (p, h.chosen) {
        fl_spv_block *entry = p->loop->entry;
        fl_spv_inst *first = p->test.block->first;
        fl_spv_builder b = fl_spv_before_branch(m, entry->last);
        fl_spv_commit(&b, &p->test);
        for (fl_spv_inst *inst = first; inst; inst = inst->next)
            note_escapes(m, inst, NULL);
        FL_PUSH(m->arena, entries, entry->last);
    }
    for (uint32_t i = 0; i < entries.count; i++)
        if (!h.chosen.items[i].loop->pinned)
            copy_loop(m, &h.chosen.items[i], entries.items[i]);
}

void fl_spv_hoist(fl_spv_module *m) {
    fl_spv_visit(m, note_peers, NULL);
    for (fl_spv_function *function = m->functions; function; function = function->next)
        if (!function->exact)
            hoist_function(m, function);
}
