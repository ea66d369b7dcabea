/* flatten.c: turns a short `if` or `if`-`else` around checked accesses into guarded instructions.
 * The compiler does that to the original, but the checks make the arms too long for it, and then
 * the threads of a warp take them in turn.
 *   before:  @%p bra skip;                after:      add.s32 %r2, %r1, 4;
 *                add.s32 %r2, %r1, 4;            @!%p ld.shared.f32 %f1, [%r2];
 *                ld.shared.f32 %f1, [%r2];
 *            skip: */
#include "ptx/writer.h"

enum { LONGEST_ARMS = 14, MOST_BLOCKS = 4 };

/* Sums and products stay behind their branch, which decides what is fused. */
static bool can_guard(const fl_writer *w, const fl_inst *inst, const fl_register *condition) {
    FL_EACH_TOKEN (token, inst)
        if (token->written && (token->reg == condition || fl_shadow_made_by(w, token->value)))
            return false;
    if (inst->guard.count)
        return false;
    return inst->op == FL_OP_LABEL || inst->op == FL_OP_BRA || inst->op == FL_OP_MOV ||
           (inst->op >= FL_OP_LD && inst->op <= FL_OP_RED && inst->access_count) ||
           (fl_is_integer_work(inst) && inst->op != FL_OP_DIV && inst->op != FL_OP_REM);
}

/* The blocks that run only on one side of a branch. The compiler may have put them anywhere. */
typedef struct {
    fl_inst *branch;
    fl_nodes arms;
    uint32_t untaken; /* how many of them, from the first, run if it is not taken */
    uint32_t join;
} diamond;

static uint32_t follow_arm(fl_writer *w, diamond *d, uint32_t block) {
    const fl_flow_node *nodes = w->f->nodes;
    for (; d->arms.count < MOST_BLOCKS && nodes[block].predecessors.count == 1 &&
           nodes[block].successors.count == 1;
         block = nodes[block].successors.items[0])
        FL_PUSH(w->arena, d->arms, block);
    return block;
}

static bool find_arms(fl_writer *w, diamond *d) {
    const fl_function *f = w->f;
    uint32_t head = d->branch->block;
    d->join = follow_arm(w, d, head + 1);
    d->untaken = d->arms.count;
    return d->join == follow_arm(w, d, fl_ptx_target(f, d->branch)) &&
           f->blocks[d->join].loop == f->blocks[head].loop && !fl_loop_headed_by(f, d->join) &&
           !fl_only_exits(f, d->join);
}

static bool is_worthwhile(const fl_writer *w, const diamond *d) {
    const fl_function *f = w->f;
    uint32_t length = 0;
    bool checked = false;
    FL_EACH (phi, f->blocks[d->join].phis)
        if (fl_shadow_made_by(w, *phi))
            return false;
    FL_EACH (arm, d->arms) {
        FL_EACH_INST (inst, f, *arm) {
            length += inst->op < FL_OP_BRA;
            if (length > LONGEST_ARMS || !can_guard(w, inst, d->branch->guard.base->reg))
                return false;
            checked |= w->deferred[inst->index] || (w->defers_arguments && fl_is_checked(w, inst));
        }
    }
    return checked;
}

/* What is read only in its own arm may as well be computed for both. */
static bool needs_guard(const fl_inst *inst) {
    FL_EACH_TOKEN (token, inst)
        if (token->written && token->reg->values > 1)
            return true;
    return inst->access_count;
}

static void add_guard(fl_arena *arena, fl_inst *inst, const fl_token *condition, bool negated) {
    fl_token *tokens = FL_NEW(arena, fl_token, inst->token_count + 1);
    tokens[0] = *condition;
    memcpy(tokens + 1, inst->tokens, inst->token_count * sizeof *tokens);
    inst->tokens = tokens;
    inst->token_count++;
    inst->guard = (fl_operand){tokens, 1, tokens, .simple = true, .negated = negated};
}

static void drop(fl_inst *inst) {
    *inst = (fl_inst){FL_OP_NOTHING, .index = inst->index, .block = inst->block};
}

/* Whether nothing else leads to the join, or lies before it. */
static bool runs_on(const fl_writer *w, const diamond *d) {
    uint32_t head = d->branch->block;
    uint32_t block = head + 1;
    while (block < d->join && block - head <= MOST_BLOCKS && w->moved[block])
        block++;
    return block == d->join && w->f->nodes[d->join].predecessors.count == 2;
}

static void jump(fl_arena *arena, fl_inst *branch, const fl_inst *label) {
    fl_token target = {FL_TOKEN_WORD, .label = label->index + 1};
    branch->tokens = fl_arena_copy(arena, &target, 1, sizeof target);
    branch->token_count = 1;
    branch->guard = (fl_operand){0};
}

static void flatten(fl_writer *w, const diamond *d) {
    const fl_function *f = w->f;
    const fl_operand *test = &d->branch->guard;
    for (uint32_t i = 0; i < d->arms.count; i++) {
        w->moved[d->arms.items[i]] = true;
        FL_EACH_INST (inst, f, d->arms.items[i]) {
            if (inst->op == FL_OP_LABEL || inst->op == FL_OP_BRA)
                drop(inst);
            else if (needs_guard(inst))
                add_guard(w->arena, inst, test->base, (i >= d->untaken) == test->negated);
        }
    }
    w->arms[d->branch->block] = d->arms;
    fl_inst *label = &f->insts.items[f->blocks[d->join].first];
    if ((w->continues[d->join] = runs_on(w, d))) {
        drop(d->branch);
        drop(label);
    } else {
        jump(w->arena, d->branch, label);
    }
}

/* The kernel is shared, so the changes go into a copy. */
static fl_function *copy_function(fl_arena *arena, const fl_function *original) {
    fl_function *f = fl_arena_copy(arena, original, 1, sizeof *f);
    f->insts.items = fl_arena_copy(arena, f->insts.items, f->insts.count, sizeof(fl_inst));
    f->accesses.items =
        fl_arena_copy(arena, f->accesses.items, f->accesses.count, sizeof(fl_access));
    FL_EACH (access, f->accesses)
        access->inst = &f->insts.items[access->inst->index];
    return f;
}

void fl_flatten(fl_writer *w) {
    w->arms = FL_NEW(w->arena, fl_nodes, w->f->block_count);
    w->moved = FL_NEW(w->arena, bool, w->f->block_count + 1);
    w->continues = FL_NEW(w->arena, bool, w->f->block_count + 1);
    if (!w->slots.count || w->kernel->info.debug)
        return;
    fl_function *f = copy_function(w->arena, w->f);
    w->f = f;
    for (uint32_t head = 1; head + 1 < f->block_count; head++) {
        fl_inst *branch = &f->insts.items[f->blocks[head].end - 1];
        bool splits = branch->op == FL_OP_BRA && branch->guard.count && branch->guard.base &&
                      fl_reachable(&f->nodes[head]) && fl_ptx_target(f, branch) != head + 1;
        diamond d = {branch};
        if (splits && find_arms(w, &d) && is_worthwhile(w, &d))
            flatten(w, &d);
    }
}
