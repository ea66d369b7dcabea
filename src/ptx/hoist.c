/* hoist.c: gathers the checked accesses of a block into runs that share one branch.
 *
 * A GPU hides latency by having several loads in flight, and a branch between two loads makes the
 * second wait. So later loads move up, with the integer arithmetic that they need, to join the
 * first. Floating-point instructions never move, which leaves the compiler's fusing as it was. */
#include "ptx/writer.h"

enum { WINDOW = 96, MOST_BASES = 4 };

bool fl_is_checked(const fl_writer *w, const fl_inst *inst) {
    for (uint32_t i = 0; !w->deferred[inst->index] && i < inst->access_count; i++)
        if (w->needs[fl_access_of(w, inst, i)->site])
            return true;
    return false;
}

static bool is_plain(const fl_inst *inst, fl_op op) {
    return inst->op == op && !fl_ptx_has(inst, "volatile relaxed acquire release mmio async cv ") &&
           (op != FL_OP_ST || fl_ptx_inst_space(inst) != FL_IN_PARAM);
}

static bool may_move(const fl_writer *w, const fl_inst *inst) {
    if (inst->op == FL_OP_LD)
        return !fl_is_checked(w, inst) && !w->deferred[inst->index];
    return fl_is_integer_work(inst);
}

static bool is_memory(const fl_inst *inst) {
    return inst->op == FL_OP_LD || inst->op == FL_OP_ST;
}

static bool may_overlap(const fl_inst *a, const fl_inst *b) {
    if (!is_memory(a) || !is_memory(b) || (a->op == FL_OP_LD && b->op == FL_OP_LD))
        return false;
    fl_state_space x = fl_ptx_inst_space(a);
    fl_state_space y = fl_ptx_inst_space(b);
    /* A read-only load may follow a store to the same place in practice; keep their order. */
    return x == y || x == FL_IN_GENERIC || y == FL_IN_GENERIC;
}

/* A guarded access is a branch to the compiler, and may be what keeps a product from being fused.
 */
static bool must_follow(const fl_inst *later, const fl_inst *earlier) {
    return later->guard.count && earlier->op == FL_OP_MUL && earlier->type.kind == 'f';
}

static bool share_a_register(const fl_inst *a, const fl_inst *b) {
    FL_EACH_TOKEN (x, a) {
        if (!x->reg)
            continue;
        FL_EACH_TOKEN (y, b)
            if (x->reg == y->reg && (x->written || y->written))
                return true;
    }
    return false;
}

typedef struct {
    const fl_writer *w;
    const fl_inst **order;
    uint32_t start, end; /* of the run */
} grouper;

/* Moves order[candidate] to the end of the run, and what it depends on to before the run. */
static void try_to_join(grouper *g, uint32_t candidate) {
    const fl_inst *joiner = g->order[candidate];
    const fl_inst *moving[WINDOW + 1] = {joiner};
    const fl_inst *staying[WINDOW];
    uint32_t moving_count = 1;
    uint32_t staying_count = 0;
    for (uint32_t i = candidate; i-- > g->start;) {
        const fl_inst *inst = g->order[i];
        bool member = i < g->end;
        bool tied = false;
        for (uint32_t j = 0; j < moving_count && !tied; j++)
            tied = share_a_register(inst, moving[j]) || must_follow(moving[j], inst) ||
                   ((j || !member) && may_overlap(inst, moving[j]));
        if (tied && (member || !may_move(g->w, inst)))
            return;
        if (tied)
            moving[moving_count++] = inst;
        else
            staying[staying_count++] = inst;
    }
    uint32_t members = g->end - g->start;
    const fl_inst **out = g->order + g->start;
    g->start += moving_count - 1;
    g->end = g->start + members + 1;
    while (moving_count > 1)
        *out++ = moving[--moving_count];
    for (; members && staying_count; members--)
        *out++ = staying[--staying_count];
    *out++ = joiner;
    while (staying_count)
        *out++ = staying[--staying_count];
}

/* Each address with a base of its own takes two registers until the whole run is tested. */
static uint32_t count_bases(const grouper *g) {
    uint32_t count = 0;
    const fl_value *last = NULL;
    for (uint32_t i = g->start; i < g->end; i++) {
        const fl_inst *inst = g->order[i];
        const fl_value *base =
            fl_operand_value(fl_access_of(g->w, inst, inst->access_count - 1)->address);
        count += base != last;
        last = base;
    }
    return count;
}

static void grow(grouper *g, uint32_t count) {
    const fl_inst *first = g->order[g->start];
    if (!fl_is_copy(first) && !(is_memory(first) && is_plain(first, first->op)))
        return;
    for (uint32_t i = g->end; i < count && i - g->start <= WINDOW &&
                              g->end - g->start < FL_LONGEST_RUN && count_bases(g) < MOST_BASES;
         i++) {
        const fl_inst *inst = g->order[i];
        bool passable = fl_is_copy(first) ? fl_is_copy(inst)
                                          : is_plain(inst, FL_OP_LD) || is_plain(inst, FL_OP_ST);
        if (!passable && !fl_only_computes(inst))
            return;
        if (inst->op == first->op && fl_is_checked(g->w, inst))
            try_to_join(g, i);
    }
}

fl_runs fl_group_accesses(fl_writer *w, const fl_inst **insts, uint32_t count) {
    grouper g = {w, insts};
    fl_runs runs = {0};
    for (uint32_t done = 0; done < count; done = g.end) {
        for (g.start = done; g.start < count && !fl_is_checked(w, g.order[g.start]);)
            g.start++;
        g.end = FL_MIN(g.start + 1, count);
        if (g.start < count)
            grow(&g, count);
        FL_PUSH(w->arena, runs, (fl_run){g.order + done, g.start - done});
        if (g.start < count)
            FL_PUSH(w->arena, runs, (fl_run){g.order + g.start, g.end - g.start, true});
    }
    return runs;
}
