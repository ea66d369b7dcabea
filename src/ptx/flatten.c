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

/* The block where the arms after `head` meet again, or 0. */
static uint32_t find_join(const fl_function *f, uint32_t head) {
    uint32_t join = head + 1;
    while (join < f->block_count && join - head <= MOST_BLOCKS &&
           f->nodes[join].predecessors.count == 1 && f->nodes[join].predecessors.items[0] >= head &&
           f->nodes[join].predecessors.items[0] < join)
        join++;
    if (join == head + 1 || join == f->block_count ||
        f->blocks[join].loop != f->blocks[head].loop || fl_loop_headed_by(f, join) ||
        fl_only_exits(f, join))
        return 0;
    for (uint32_t block = head; block < join; block++)
        FL_EACH (next, f->nodes[block].successors)
            if (*next <= block || *next > join)
                return 0;
    return join;
}

static bool is_worthwhile(const fl_writer *w, const fl_inst *branch, uint32_t join) {
    const fl_function *f = w->f;
    uint32_t length = 0;
    bool checked = false;
    FL_EACH (phi, f->blocks[join].phis)
        if (fl_shadow_made_by(w, *phi))
            return false;
    for (const fl_inst *inst = branch + 1; inst < f->insts.items + f->blocks[join].first; inst++) {
        length += inst->op < FL_OP_BRA;
        if (length > LONGEST_ARMS || !can_guard(w, inst, branch->guard.base->reg))
            return false;
        checked |= w->deferred[inst->index] || (w->defers_arguments && fl_is_checked(w, inst));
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

static void flatten(fl_writer *w, fl_function *f, fl_inst *branch, uint32_t join) {
    uint32_t head = branch->block;
    bool taken[MOST_BLOCKS + 1] = {0};
    for (uint32_t block = head + 1; block < join; block++) {
        uint32_t from = f->nodes[block].predecessors.items[0];
        taken[block - head] = from == head ? block != head + 1 : taken[from - head];
    }
    for (fl_inst *inst = branch + 1; inst < f->insts.items + f->blocks[join].first; inst++) {
        if (inst->op == FL_OP_LABEL || inst->op == FL_OP_BRA)
            drop(inst);
        else if (needs_guard(inst))
            add_guard(w->arena, inst, branch->guard.base,
                      taken[inst->block - head] == branch->guard.negated);
    }
    drop(branch);
    bool closed = true;
    FL_EACH (from, f->nodes[join].predecessors)
        closed &= *from >= head && *from < join;
    for (uint32_t block = head + 1; block < join + closed; block++)
        w->continues[block] = true;
    if (closed)
        drop(&f->insts.items[f->blocks[join].first]);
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
    w->continues = FL_NEW(w->arena, bool, w->f->block_count + 1);
    if (!w->slots.count || w->kernel->info.debug)
        return;
    fl_function *f = copy_function(w->arena, w->f);
    w->f = f;
    for (uint32_t head = 1; head < f->block_count; head++) {
        fl_inst *branch = &f->insts.items[f->blocks[head].end - 1];
        bool splits = branch->op == FL_OP_BRA && branch->guard.count && branch->guard.base &&
                      fl_reachable(&f->nodes[head]) && fl_ptx_target(f, branch) != head + 1;
        uint32_t join = splits ? find_join(f, head) : 0;
        if (join && is_worthwhile(w, branch, join))
            flatten(w, f, branch, join);
    }
}
