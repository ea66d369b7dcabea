/* stretches.c: makes a loop that runs once of each stretch with many array checks, as a filter has
 * whose taps are written out. hoist.c can then give them one test.
 *   before:  x = s[i]; if (c) y = s[i + 1]; ...
 *   after:   do { x = s[i]; if (c) y = s[i + 1]; ... } while (false);
 * A stretch lies outside all loops and switches, and has none in it. */
#include "spirv/branch.h"
#include "spirv/copy_loop.h"

enum { LEAST_CHECKS = 12, DEEPEST_IF = 8 };

typedef struct {
    fl_spv_inst *first, *after;
} stretch;

/* An instruction, or a whole if from its OpSelectionMerge. */
typedef struct {
    stretch place;
    fl_spv_insts insts;
    uint32_t checks;
    bool awkward;
} statement;

typedef struct {
    fl_spv_module *m;
    const fl_spv_flow *flow;
    FL_ARRAY(stretch) found;
    stretch open;
    fl_spv_scope scope;
    uint32_t covered;
} finder;

static bool checks_array(const fl_spv_module *m, const fl_spv_inst *inst) {
    return inst->site && fl_spv_site_of(m, inst)->check == FL_SPV_CHECK_ARRAY;
}

static void add(fl_spv_module *m, statement *s, fl_spv_inst *inst) {
    fl_spv_spend(m, 1);
    FL_PUSH(m->arena, s->insts, inst);
    s->checks += checks_array(m, inst);
    s->awkward |=
        inst->op == SpvOpLoopMerge || inst->op == SpvOpSwitch || fl_spv_needs_peers(m, inst);
}

static bool heads_loop(const fl_spv_block *block) {
    return block->loop->header == block;
}

static statement read_if(const finder *f, fl_spv_inst *merge) {
    const fl_spv_block *end = fl_spv_block_of(f->m, merge->args[0]);
    statement s = {{merge, fl_spv_after_phis(end)}};
    s.awkward = heads_loop(end) || !fl_reachable(&f->flow->nodes[end->index]);
    add(f->m, &s, merge->next);
    for (const fl_spv_block *block = merge->block->next; block && block != end; block = block->next)
        FL_SPV_EACH_INST (inst, block)
            add(f->m, &s, inst);
    return s;
}

static void close_stretch(finder *f) {
    if (f->covered >= LEAST_CHECKS)
        FL_PUSH(f->m->arena, f->found, f->open);
    f->open = (stretch){0};
    f->covered = 0;
}

/* False if the stretch's test could cover none of the statement's checks. */
static bool extend(finder *f, const statement *s) {
    if (!f->open.first) {
        f->open.first = s->place.first;
        f->scope = fl_spv_open_scope(f->m);
    }
    uint32_t before = f->covered;
    FL_EACH (inst, s->insts) {
        fl_spv_scope_add(&f->scope, *inst);
        f->covered += checks_array(f->m, *inst) && fl_spv_cover(&f->scope, *inst);
    }
    if (f->covered > before)
        f->open.after = s->place.after;
    return f->covered > before || !s->checks;
}

/* Where the indices are worked out only within a stretch, one that starts later does better. */
static void take(finder *f, const statement *s) {
    if (s->awkward) {
        close_stretch(f);
    } else if ((f->open.first || s->checks) && !extend(f, s) && f->covered < LEAST_CHECKS) {
        close_stretch(f);
        extend(f, s);
    }
}

static void follow(finder *f, const fl_spv_block *block, unsigned depth);

/* NULL if other blocks lead there too, but for a loop's own. */
static const fl_spv_block *successor(const finder *f, fl_id label) {
    const fl_spv_block *block = fl_spv_block_of(f->m, label);
    uint32_t ways = f->flow->nodes[block->index].predecessors.count;
    return !block->named && ways == 1U + heads_loop(block) ? block : NULL;
}

/* An if with enough checks has stretches of its own, which can use what it works out. */
static void take_if(finder *f, fl_spv_inst *merge, unsigned depth) {
    statement s = read_if(f, merge);
    if (s.checks < LEAST_CHECKS) {
        take(f, &s);
        return;
    }
    close_stretch(f);
    for (int arm = 1; merge->next->op == SpvOpBranchConditional && arm <= 2; arm++)
        if (depth < DEEPEST_IF)
            follow(f, successor(f, merge->next->args[arm]), depth + 1);
}

static void follow(finder *f, const fl_spv_block *block, unsigned depth) {
    while (block && fl_reachable(&f->flow->nodes[block->index])) {
        fl_spv_inst *merge = fl_spv_merge_of(block);
        const fl_spv_inst *end = merge ? merge : block->last;
        for (fl_spv_inst *inst = block->first; !heads_loop(block) && inst != end;
             inst = inst->next) {
            statement s = {{inst, inst->next}};
            add(f->m, &s, inst);
            take(f, &s);
        }
        if (heads_loop(block))
            close_stretch(f);
        else if (merge)
            take_if(f, merge, depth);
        block = merge                    ? fl_spv_block_of(f->m, merge->args[0])
                : end->op == SpvOpBranch ? successor(f, end->args[0])
                                         : NULL;
    }
    close_stretch(f);
}

static void wrap(fl_spv_module *m, const stretch *s) {
    fl_spv_builder end = fl_spv_before(m, s->after);
    const fl_spv_block *after = fl_spv_split(&end);
    fl_spv_builder latch = {m, fl_spv_new_block(m, after->function, end.block, 0)};
    fl_spv_emit_branch(m, end.block, latch.block);
    fl_spv_builder start = fl_spv_before(m, s->first);
    const fl_spv_block *body = fl_spv_split(&start);
    fl_spv_builder header = {m, fl_spv_new_block(m, after->function, start.block, 0)};
    fl_spv_emit_branch(m, start.block, header.block);
    fl_spv_op(&header, SpvOpLoopMerge, 0, after->label->result, latch.block->label->result,
              SpvLoopControlMaskNone);
    fl_spv_emit_branch(m, header.block, body);
    fl_spv_op(&latch, SpvOpBranchConditional, 0, fl_spv_truth(m, false),
              header.block->label->result, after->label->result);
}

void fl_spv_wrap_stretches(fl_spv_module *m, fl_spv_function *function) {
    finder f = {m, fl_spv_analyse_flow(m, function)};
    follow(&f, function->first, 0);
    /* From the last, so that each split moves few instructions. */
    for (uint32_t i = f.found.count; i--;)
        wrap(m, &f.found.items[i]);
}
