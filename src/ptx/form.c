#include "ptx/form.h"

#include <string.h>

enum { MOST_STEPS = 8, MOST_FACTS = 48 };

/* A form on the stack. */
typedef union {
    fl_form form;
    char room[sizeof(fl_form) + FL_MOST_TERMS * sizeof(fl_term)];
} draft;

static const fl_form zero;

static size_t size_of(const fl_form *a) {
    return sizeof *a + a->count * sizeof(fl_term);
}

static const fl_form *keep(fl_arena *arena, const fl_form *a) {
    return fl_arena_copy(arena, a, 1, size_of(a));
}

static void append(fl_form *a, const fl_atom *atom, int64_t factor) {
    if (factor)
        a->terms[a->count++] = (fl_term){atom, factor};
}

const fl_form *fl_form_constant(fl_arena *arena, int64_t value) {
    return value ? keep(arena, &(fl_form){value}) : &zero;
}

const fl_form *fl_form_of(fl_arena *arena, const fl_atom *atom, int64_t factor) {
    draft d = {{0}};
    append(&d.form, atom, factor);
    return keep(arena, &d.form);
}

static bool combine(fl_form *out, bool wrap, int64_t x, const fl_form *a, int64_t y,
                    const fl_form *b, int64_t c) {
    fl_wide value = (fl_wide)x * a->constant + c;
    if (__builtin_add_overflow(value, (fl_wide)y * b->constant, &value) && !wrap)
        return false;
    bool fits = value == (int64_t)value;
    out->constant = (int64_t)value;
    out->count = 0;
    for (uint32_t i = 0, j = 0; i < a->count || j < b->count;) {
        bool from_a =
            j == b->count || (i < a->count && a->terms[i].atom->id <= b->terms[j].atom->id);
        const fl_atom *atom = from_a ? a->terms[i].atom : b->terms[j].atom;
        value = from_a ? (fl_wide)x * a->terms[i++].factor : 0;
        if (j < b->count && b->terms[j].atom == atom)
            fits &= !__builtin_add_overflow(value, (fl_wide)y * b->terms[j++].factor, &value);
        fits &= value == (int64_t)value;
        if ((int64_t)value && out->count == FL_MOST_TERMS)
            return false;
        append(out, atom, (int64_t)value);
    }
    return fits || wrap;
}

const fl_form *fl_form_wrapping(fl_arena *arena, int64_t x, const fl_form *a, int64_t y,
                                const fl_form *b, int64_t c) {
    draft d;
    return a && b && combine(&d.form, true, x, a, y, b, c) ? keep(arena, &d.form) : NULL;
}

const fl_form *fl_form_sum(fl_arena *arena, int64_t x, const fl_form *a, int64_t y,
                           const fl_form *b, int64_t c) {
    draft d;
    return a && b && combine(&d.form, false, x, a, y, b, c) ? keep(arena, &d.form) : NULL;
}

const fl_form *fl_form_scale(fl_arena *arena, int64_t x, const fl_form *a, int64_t c) {
    return fl_form_sum(arena, x, a, 0, &zero, c);
}

const fl_form *fl_form_reduce(fl_arena *arena, const fl_form *a, unsigned bits) {
    if (bits >= 64)
        return a;
    draft d;
    d.form = (fl_form){fl_sign_extend(a->constant, bits)};
    for (uint32_t i = 0; i < a->count; i++)
        append(&d.form, a->terms[i].atom, fl_sign_extend(a->terms[i].factor, bits));
    return fl_form_equal(a, &d.form) ? a : keep(arena, &d.form);
}

const fl_form *fl_form_whole_part(fl_arena *arena, const fl_form *a, int64_t divisor) {
    draft d = {{(int64_t)fl_floor_divide(a->constant, divisor)}};
    for (uint32_t i = 0; i < a->count; i++)
        if (a->terms[i].factor % divisor == 0)
            append(&d.form, a->terms[i].atom, a->terms[i].factor / divisor);
    return keep(arena, &d.form);
}

const fl_form *fl_form_common(fl_arena *arena, const fl_form *a, const fl_form *b) {
    draft d = {{0}};
    for (uint32_t i = 0; i < a->count; i++)
        if (fl_form_factor(b, a->terms[i].atom) == a->terms[i].factor)
            append(&d.form, a->terms[i].atom, a->terms[i].factor);
    return keep(arena, &d.form);
}

int64_t fl_form_factor(const fl_form *a, const fl_atom *atom) {
    for (uint32_t i = 0; i < a->count; i++)
        if (a->terms[i].atom == atom)
            return a->terms[i].factor;
    return 0;
}

bool fl_form_equal(const fl_form *a, const fl_form *b) {
    return a->constant == b->constant && a->count == b->count &&
           !memcmp(a->terms, b->terms, a->count * sizeof(fl_term));
}

static uint64_t magnitude(int64_t value) {
    return value < 0 ? -(uint64_t)value : (uint64_t)value;
}

static uint64_t gcd(uint64_t a, uint64_t b) {
    while (b && a != 1) {
        uint64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

uint64_t fl_form_stride(const fl_form *a) {
    uint64_t stride = 0;
    for (uint32_t i = 0; i < a->count; i++)
        stride = gcd(stride, magnitude(a->terms[i].factor));
    return stride;
}

int64_t fl_form_alignment(const fl_form *a) {
    uint64_t bits = (uint64_t)a->constant | 1ULL << 62;
    for (uint32_t i = 0; i < a->count; i++)
        bits |= (uint64_t)a->terms[i].factor;
    return (int64_t)(bits & -bits);
}

const fl_premise *fl_premise_add(fl_arena *arena, const fl_premise *facts, const fl_form *form) {
    if (!form)
        return facts;
    uint64_t stride = fl_form_stride(form);
    if (stride > 1 && stride <= INT64_MAX)
        form = fl_form_whole_part(arena, form, (int64_t)stride);
    return fl_arena_copy(arena, &(fl_premise){form, facts}, 1, sizeof(fl_premise));
}

/* The largest value of sign * a. */
static fl_wide ceiling(const fl_form *a, int sign) {
    const fl_wide huge = FL_INFINITE / 32;
    fl_wide total = (fl_wide)sign * a->constant;
    for (uint32_t i = 0; i < a->count; i++) {
        fl_wide factor = (fl_wide)sign * a->terms[i].factor;
        fl_wide part = factor * (factor > 0 ? a->terms[i].atom->high : a->terms[i].atom->low);
        if (part > huge)
            return FL_INFINITE;
        total += FL_MAX(part, -huge);
    }
    return total;
}

fl_interval fl_form_interval(const fl_form *a) {
    return (fl_interval){-ceiling(a, -1), ceiling(a, 1)};
}

/* The target is at most form / scale. */
typedef struct {
    int64_t scale;
    fl_wide bound;
    const fl_form *used; /* the fact that led here */
    draft d;
} estimate;

/* Adding a multiple of something that is not negative can only raise a form. Tries each multiple
 * that cancels an atom. */
static void try_fact(const estimate *now, const fl_form *fact, estimate *best) {
    for (uint32_t i = fact->count; i--;) {
        int64_t ours = fl_form_factor(&now->d.form, fact->terms[i].atom);
        int64_t theirs = fact->terms[i].factor;
        if (!ours || (ours < 0) == (theirs < 0) || ours == INT64_MIN || theirs == INT64_MIN)
            continue;
        uint64_t shared = gcd(magnitude(theirs), magnitude(ours));
        int64_t x = (int64_t)(magnitude(theirs) / shared);
        estimate next;
        if (__builtin_mul_overflow(now->scale, x, &next.scale) ||
            !combine(&next.d.form, false, x, &now->d.form, (int64_t)(magnitude(ours) / shared),
                     fact, 0))
            continue;
        next.bound = ceiling(&next.d.form, 1);
        if (next.bound < FL_INFINITE)
            next.bound = fl_floor_divide(next.bound, next.scale);
        next.used = fact;
        if (next.bound < best->bound || (next.bound == best->bound && !best->used))
            *best = next;
    }
}

static void try_facts(const estimate *now, const fl_premise *facts, const fl_form *const *used,
                      int used_count, estimate *best) {
    for (int tried = 0; facts && tried < MOST_FACTS; facts = facts->next, tried++) {
        bool fresh = true;
        for (int i = 0; i < used_count; i++)
            fresh &= used[i] != facts->form;
        if (fresh)
            try_fact(now, facts->form, best);
    }
}

/* Greedy: takes the fact that lowers the bound most, until none does. */
static fl_wide search(const fl_form *a, int sign, const fl_premise *facts, fl_wide enough) {
    estimate now;
    now.scale = 1;
    now.bound = ceiling(a, sign);
    if (now.bound <= enough || !a->count || !combine(&now.d.form, false, sign, a, 0, &zero, 0))
        return now.bound;
    fl_wide anchor = now.d.form.constant;
    fl_wide stride = fl_form_stride(a);
    fl_wide result = now.bound;
    const fl_form *used[MOST_STEPS];
    for (int step = 0; step < MOST_STEPS && result > enough; step++) {
        estimate best;
        best.bound = now.bound;
        best.used = NULL;
        try_facts(&now, facts, used, step, &best);
        for (uint32_t i = 0; i < now.d.form.count; i++)
            try_facts(&now, now.d.form.terms[i].atom->facts, used, step, &best);
        if (!best.used)
            break;
        used[step] = best.used;
        now = best;
        if (now.bound < FL_INFINITE)
            result = anchor + fl_floor_divide(now.bound - anchor, stride) * stride;
    }
    return result;
}

fl_wide fl_form_most(const fl_form *a, const fl_premise *facts, fl_wide enough) {
    return search(a, 1, facts, enough);
}

fl_wide fl_form_least(const fl_form *a, const fl_premise *facts, fl_wide enough) {
    return -search(a, -1, facts, -enough);
}
