/* trips.c: how often a loop can repeat, and what its variables are in round k.
 *
 * Each question is asked under an assumption about the header's phis. Whatever was worked out
 * inside the loop under one assumption is forgotten before the next. */
#include "ptx/prover.h"

enum { MOST_SIMULATED = 66 };

typedef struct {
    const fl_value *phi;
    const fl_form *first; /* its value on entry */
    const fl_form *other; /* if it is no counter: what it is assumed to be; NULL for anything */
    int64_t step;
    bool counter; /* it is first + step * k */
    fl_spread seen, next;
} variable;

typedef struct {
    fl_prover *p;
    const fl_loop *loop;
    fl_path entry;
    FL_ARRAY(variable) variables;
    uint32_t trail_start;
    void (*visit)(void *context); /* called in each round of a simulation; may be NULL */
    void *context;
} solver;

static void forget(solver *s) {
    fl_prover *p = s->p;
    uint32_t kept = s->trail_start;
    for (uint32_t i = kept; i < p->trail.count; i++) {
        fl_memo memo = p->trail.items[i];
        if (fl_ptx_in_loop(p->f, memo.block, s->loop))
            *memo.slot = NULL;
        else
            p->trail.items[kept++] = memo;
    }
    p->trail.count = kept;
}

static const fl_loop_facts *assume(solver *s, const fl_form *round, fl_loop_facts facts) {
    fl_prover *p = s->p;
    uint32_t header = s->loop->header;
    forget(s);
    FL_EACH (v, s->variables) {
        const fl_form *form =
            v->counter ? fl_form_wrapping(p->arena, 1, v->first, v->step, round, 0) : v->other;
        fl_remember(p, &p->forms[v->phi->index], header,
                    form ? form : fl_any_of_type(p, header, (fl_type){v->phi->reg->bits, 's'}));
    }
    return fl_remember(p, &p->loops[s->loop->index], header,
                       fl_arena_copy(p->arena, &facts, 1, sizeof facts));
}

static const fl_atom *assume_rounds(solver *s, uint64_t trips) {
    fl_atom *k = fl_new_atom(s->p, s->loop->header, 0, (int64_t)FL_MIN(trips, INT64_MAX));
    assume(s, fl_form_of(s->p->arena, k, 1), (fl_loop_facts){FL_UNBOUNDED});
    return k;
}

static bool find_step(solver *s, const variable *v, int64_t *step) {
    fl_prover *p = s->p;
    const fl_nodes *from = &p->f->nodes[s->loop->header].predecessors;
    bool found = false;
    for (uint32_t i = 0; i < from->count; i++) {
        if (!fl_ptx_in_loop(p->f, from->items[i], s->loop))
            continue;
        const fl_value *next = v->phi->incoming[i];
        const fl_form *change = next ? fl_form_wrapping(p->arena, 1, fl_form_of_value(p, next), -1,
                                                        p->forms[v->phi->index], 0)
                                     : NULL;
        change = change ? fl_form_reduce(p->arena, change, v->phi->reg->bits) : NULL;
        if (!change || change->count || (found && change->constant != *step))
            return false;
        *step = change->constant;
        found = true;
    }
    return found;
}

static bool is_invariant(const solver *s, const fl_form *form) {
    for (uint32_t i = 0; i < form->count; i++)
        if (fl_ptx_in_loop(s->p->f, form->terms[i].atom->block, s->loop))
            return false;
    return true;
}

static bool is_multiple(fl_arena *arena, const fl_form *form, int64_t of) {
    for (int steps = 0; form && steps < 4; steps++) {
        if (fl_form_stride(form) % (uint64_t)of == 0 && form->constant % of == 0)
            return true;
        uint32_t i = form->count;
        while (i && !(form->terms[i - 1].atom->equals && form->terms[i - 1].factor % of))
            i--;
        if (!i)
            return false;
        fl_term term = form->terms[i - 1];
        form = fl_form_sum(
            arena, 1, form, term.factor,
            fl_form_sum(arena, 1, term.atom->equals, -1, fl_form_of(arena, term.atom, 1), 0), 0);
    }
    return false;
}

/* The loop repeats only while `margin`, which falls with k, is not negative; or, if `exact`, only
 * while it is not zero. */
static void limit_by(solver *s, const fl_form *margin, bool exact, const fl_atom *k,
                     fl_loop_facts *best) {
    fl_arena *arena = s->p->arena;
    int64_t slope = margin ? fl_form_factor(margin, k) : 0;
    if (slope >= 0 || slope == INT64_MIN)
        return;
    int64_t fall = -slope;
    const fl_form *start = fl_form_sum(arena, 1, margin, fall, fl_form_of(arena, k, 1), 0);
    if (!start)
        return;
    fl_interval range = fl_range_at(s->p, start, (fl_point){s->loop->header, &s->entry});
    bool fixed = is_invariant(s, start);
    if (exact && !(fixed && range.low > -fall && is_multiple(arena, start, fall)))
        return;
    fl_wide trips = FL_MAX(fl_floor_divide(range.high, fall) + !exact, 0);
    if (trips >= INT64_MAX || (uint64_t)trips >= best->trips)
        return;
    /* Round k runs because round k - 1 passed the test. Round 0 may need more room. */
    fl_wide slack = exact ? 0 : FL_MAX(fall, -range.low);
    *best = (fl_loop_facts){(uint64_t)trips, fixed && slack <= INT64_MAX
                                                 ? fl_form_scale(arena, 1, margin, (int64_t)slack)
                                                 : NULL};
}

static void limit_by_exit(solver *s, uint32_t block, const fl_atom *k, fl_loop_facts *best) {
    const fl_function *f = s->p->f;
    const fl_inst *last = fl_ptx_terminator(f, block);
    if (!last || !last->guard.count || last->op == FL_OP_BRX || f->blocks[block].loop != s->loop)
        return;
    FL_EACH (latch, s->loop->latches)
        if (!fl_dominates(&f->nodes[block], &f->nodes[*latch]))
            return;
    bool taken_stays = last->op == FL_OP_BRA && fl_ptx_in_loop(f, fl_ptx_target(f, last), s->loop);
    if (taken_stays == (block + 1 < f->block_count && fl_ptx_in_loop(f, block + 1, s->loop)))
        return;
    const fl_form *unequal = NULL;
    fl_path stay = fl_assume(s->p, s->entry, &last->guard, taken_stays, block, &unequal);
    if (stay.dead)
        *best = (fl_loop_facts){0};
    if (unequal) {
        limit_by(s, unequal, true, k, best);
        limit_by(s, fl_form_scale(s->p->arena, -1, unequal, 0), true, k, best);
    }
    for (const fl_premise *fact = stay.facts; fact != s->entry.facts; fact = fact->next)
        limit_by(s, fact->form, false, k, best);
}

static fl_loop_facts limit(solver *s, const fl_atom *k) {
    const fl_function *f = s->p->f;
    fl_loop_facts best = {FL_UNBOUNDED};
    for (uint32_t block = s->loop->latches.items[0]; fl_ptx_in_loop(f, block, s->loop);
         block = f->nodes[block].parent)
        limit_by_exit(s, block, k, &best);
    return best;
}

static bool can_repeat(solver *s) {
    FL_EACH (latch, s->loop->latches)
        if (!fl_path_along(s->p, *latch, s->loop->header).dead)
            return true;
    return false;
}

/* Records the range that a variable has in one round. True unless it has grown wider. */
static bool observe(solver *s, variable *v, const fl_form *form, const fl_path *path) {
    fl_point at = {s->loop->header, path};
    fl_spread before = v->next;
    form = fl_form_reduce(s->p->arena, form, v->phi->reg->bits);
    v->next = (fl_spread){0};
    fl_spread_add(s->p, &v->next, form, at);
    fl_spread_add(s->p, &v->seen, form, at);
    fl_wide width = v->next.range.high - v->next.range.low;
    return width < 1 << 24 && (!before.stride || width <= before.range.high - before.range.low);
}

/* Follows variables that double or halve, round by round. Returns the number of repeats. */
static uint64_t simulate(solver *s) {
    fl_prover *p = s->p;
    bool hopeful = false;
    FL_EACH (v, s->variables)
        hopeful |= !v->counter && observe(s, v, v->first, &s->entry);
    for (uint64_t round = 0; hopeful && round < MOST_SIMULATED && p->fuel > 0; round++) {
        FL_EACH (v, s->variables)
            v->other = v->counter ? NULL : fl_any_of(p, s->loop->header, &v->next);
        assume(s, fl_form_constant(p->arena, (int64_t)round), (fl_loop_facts){FL_UNBOUNDED});
        if (s->visit)
            s->visit(s->context);
        if (!can_repeat(s))
            return round;
        fl_path again = s->loop->latches.count == 1
                            ? fl_path_along(p, s->loop->latches.items[0], s->loop->header)
                            : s->entry;
        hopeful = false;
        FL_EACH (v, s->variables)
            hopeful |= !v->counter && observe(s, v, fl_form_entering(p, v->phi, true), &again);
    }
    return FL_UNBOUNDED;
}

static void find_variables(solver *s) {
    fl_prover *p = s->p;
    s->entry = fl_path_entering(p, s->loop->header);
    FL_EACH (phi, p->f->blocks[s->loop->header].phis)
        if (fl_is_followed(*phi) && !p->forms[(*phi)->index])
            FL_PUSH(p->arena, s->variables, (variable){*phi, fl_form_entering(p, *phi, false)});
    s->trail_start = p->trail.count;
    assume(s, NULL, (fl_loop_facts){FL_UNBOUNDED});
    FL_EACH (v, s->variables)
        v->counter = find_step(s, v, &v->step);
}

bool fl_visit_rounds(fl_prover *p, const fl_loop *loop, void (*visit)(void *context),
                     void *context) {
    solver s = {p, loop, .visit = visit, context};
    forget(&s);
    find_variables(&s);
    bool whole = simulate(&s) != FL_UNBOUNDED;
    forget(&s);
    return whole;
}

static const fl_loop_facts *solve(solver *s) {
    fl_prover *p = s->p;
    find_variables(s);
    /* Guess from the first round, where nothing has overflowed yet; then prove it by induction:
     * if no earlier round breaks the guess, neither does this one. */
    fl_loop_facts facts = limit(s, assume_rounds(s, 0));
    uint64_t guess = facts.trips;
    const fl_atom *k = NULL;
    if (guess != FL_UNBOUNDED)
        facts = limit(s, k = assume_rounds(s, guess));
    if (facts.trips > guess)
        facts = (fl_loop_facts){FL_UNBOUNDED};

    uint64_t simulated =
        facts.trips < MOST_SIMULATED || facts.trips == FL_UNBOUNDED ? simulate(s) : FL_UNBOUNDED;
    FL_EACH (v, s->variables)
        v->other = simulated == FL_UNBOUNDED ? NULL : fl_any_of(p, s->loop->header, &v->seen);
    if (facts.trips == FL_UNBOUNDED)
        k = fl_new_atom(p, s->loop->header, 0, (int64_t)FL_MIN(simulated, INT64_MAX));
    facts.trips = FL_MIN(facts.trips, simulated);
    facts.simulated = simulated != FL_UNBOUNDED;
    return assume(s, fl_form_of(p->arena, k, 1), facts);
}

const fl_loop_facts *fl_solve_loop(fl_prover *p, const fl_loop *loop) {
    static const fl_loop_facts unknown = {FL_UNBOUNDED};
    const void **slot = &p->loops[loop->index];
    if (*slot)
        return *slot;
    if (p->f->irreducible || p->depth >= FL_DEEPEST_PROOF || p->fuel <= 0)
        return fl_remember(p, slot, loop->header, &unknown);
    /* Its outer loops are settled first, since settling them forgets what is inside. */
    if (loop->parent && !p->loops[loop->parent->index]) {
        fl_solve_loop(p, loop->parent);
        return fl_solve_loop(p, loop);
    }
    p->depth += 4;
    const fl_loop_facts *facts = solve(&(solver){p, loop});
    p->depth -= 4;
    return facts;
}
