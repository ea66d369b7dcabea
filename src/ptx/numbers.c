/* numbers.c: when a form is the very number in its register, and what follows from that. */
#include "ptx/prover.h"

enum { DIVISIONS_SEARCHED = 64 };

const void *fl_remember(fl_prover *p, const void **slot, uint32_t block, const void *result) {
    FL_PUSH(p->arena, p->trail, (fl_memo){slot, block});
    return *slot = result;
}

fl_atom *fl_new_atom(fl_prover *p, uint32_t block, int64_t low, int64_t high) {
    return fl_arena_copy(p->arena, &(fl_atom){low, high, p->atoms++, block}, 1, sizeof(fl_atom));
}

const fl_form *fl_anything(fl_prover *p, uint32_t block) {
    return fl_form_of(p->arena, fl_new_atom(p, block, INT64_MIN, INT64_MAX), 1);
}

const fl_form *fl_any_within(fl_prover *p, uint32_t block, fl_interval range) {
    if (!fl_is_small_range(range))
        return fl_anything(p, block);
    if (range.low == range.high)
        return fl_form_constant(p->arena, (int64_t)range.low);
    return fl_form_of(p->arena, fl_new_atom(p, block, (int64_t)range.low, (int64_t)range.high), 1);
}

static fl_interval range_of(fl_type type) {
    fl_wide count = (fl_wide)1 << type.bits;
    return type.kind == 's' ? (fl_interval){-count / 2, count / 2 - 1}
                            : (fl_interval){0, count - 1};
}

const fl_form *fl_any_of_type(fl_prover *p, uint32_t block, fl_type type) {
    return fl_any_within(p, block, range_of(type));
}

fl_interval fl_range_at(fl_prover *p, const fl_form *form, fl_point at) {
    if (!form->count)
        return fl_form_interval(form);
    const fl_premise *facts = fl_path_at(p, at)->facts;
    p->fuel -= 8;
    return (fl_interval){fl_form_least(form, facts, FL_INFINITE),
                         fl_form_most(form, facts, -FL_INFINITE)};
}

bool fl_fits(fl_prover *p, const fl_form *form, fl_interval range, fl_point at) {
    fl_interval plain = fl_form_interval(form);
    if (plain.low >= range.low && plain.high <= range.high)
        return true;
    if (!form->count)
        return false;
    const fl_premise *facts = fl_path_at(p, at)->facts;
    p->fuel -= 8;
    return fl_form_most(form, facts, range.high) <= range.high &&
           fl_form_least(form, facts, range.low) >= range.low;
}

const fl_form *fl_unwrapped(fl_prover *p, const fl_form *form, fl_type type, fl_point at) {
    fl_interval range = range_of(type);
    form = fl_form_reduce(p->arena, form, type.bits);
    if (fl_fits(p, form, range, at))
        return form;
    /* It may have wrapped the same number of times in every thread. */
    fl_interval plain = fl_form_interval(form);
    fl_wide count = range.high - range.low + 1;
    fl_wide shift = fl_floor_divide(plain.low - range.low, count) * count;
    if (!fl_is_small_range(plain) || plain.high - shift > range.high || -shift != (int64_t)-shift)
        return NULL;
    return fl_form_scale(p->arena, 1, form, (int64_t)-shift);
}

const fl_form *fl_number_of(fl_prover *p, const fl_operand *operand, fl_type type, fl_point at) {
    const fl_form *form = fl_form_of_operand(p, operand, at.block);
    const fl_form *number = fl_unwrapped(p, form, type, at);
    fl_interval range = range_of(type);
    if (number || !fl_is_small_range(range))
        return number;
    const fl_value *value = fl_operand_value(operand);
    bool whole = value && !operand->offset && value->reg->bits == type.bits;
    const void **slot = whole ? &p->numbers[2 * value->index + (type.kind == 's')] : NULL;
    if (slot && *slot)
        return *slot;
    int64_t step = FL_MIN(fl_form_alignment(form), 1LL << (type.bits - 2));
    uint32_t block = whole ? value->block : at.block;
    number = fl_form_of(
        p->arena, fl_new_atom(p, block, (int64_t)range.low / step, (int64_t)range.high / step),
        step);
    return slot ? fl_remember(p, slot, block, number) : number;
}

/* The two new atoms are shared by every division of the same form, so their ranges must not rest
 * on the facts of any one place. */
static fl_division new_division(fl_prover *p, const fl_form *dividend, int64_t divisor,
                                uint32_t block) {
    fl_arena *arena = p->arena;
    for (uint32_t i = p->divisions.count - FL_MIN(p->divisions.count, DIVISIONS_SEARCHED);
         i < p->divisions.count; i++)
        if (p->divisions.items[i].divisor == divisor &&
            fl_form_equal(p->divisions.items[i].dividend, dividend))
            return p->divisions.items[i];
    fl_interval plain = fl_form_interval(dividend);
    fl_interval range = {fl_floor_divide(plain.low, divisor), fl_floor_divide(plain.high, divisor)};
    if (!fl_is_small_range(range) || plain.low == -FL_INFINITE || plain.high == FL_INFINITE)
        return (fl_division){0};
    fl_atom *q = fl_new_atom(p, block, (int64_t)range.low, (int64_t)range.high);
    fl_division d = {dividend, fl_form_of(arena, q, 1), NULL, divisor};
    const fl_form *rest = fl_form_sum(arena, 1, dividend, -divisor, d.quotient, 0);
    q->facts = fl_premise_add(arena, fl_premise_add(arena, NULL, rest),
                              fl_form_scale(arena, -1, rest, divisor - 1));
    /* The remainder is a multiple of whatever divides both. */
    int64_t step = FL_MIN(fl_form_alignment(dividend), divisor & -divisor);
    fl_atom *r = fl_new_atom(p, block, 0, (divisor - 1) / step);
    d.remainder = fl_form_of(arena, r, step);
    r->equals = step == 1 ? rest : NULL;
    r->facts = fl_premise_add(
        arena, fl_premise_add(arena, NULL, fl_form_sum(arena, 1, rest, -1, d.remainder, 0)),
        fl_form_sum(arena, -1, rest, 1, d.remainder, 0));
    FL_PUSH(arena, p->divisions, d);
    return d;
}

fl_division fl_divide(fl_prover *p, const fl_form *dividend, int64_t divisor, fl_point at) {
    const fl_form *whole = fl_form_whole_part(p->arena, dividend, divisor);
    const fl_form *rest = fl_form_sum(p->arena, 1, dividend, -divisor, whole, 0);
    if (rest && fl_fits(p, rest, (fl_interval){0, divisor - 1}, at))
        return (fl_division){dividend, whole, rest, divisor};
    /* Dividing the rest alone is as exact, and lets more places share the result. */
    fl_division d = rest ? new_division(p, rest, divisor, at.block) : (fl_division){0};
    d.quotient = fl_form_sum(p->arena, 1, d.quotient, 1, whole, 0);
    return d;
}

void fl_spread_add(fl_prover *p, fl_spread *spread, const fl_form *form, fl_point at) {
    fl_interval range = fl_range_at(p, form, at);
    if (!spread->stride)
        *spread = (fl_spread){range, form->constant, 1LL << 62};
    const fl_form *moved =
        fl_form_wrapping(p->arena, 1, form, -1, fl_form_constant(p->arena, spread->anchor), 0);
    spread->stride = FL_MIN(spread->stride, fl_form_alignment(moved));
    spread->range.low = FL_MIN(spread->range.low, range.low);
    spread->range.high = FL_MAX(spread->range.high, range.high);
}

const fl_form *fl_any_of(fl_prover *p, uint32_t block, const fl_spread *spread) {
    if (!spread->stride)
        return fl_anything(p, block);
    int64_t rest = spread->anchor & (spread->stride - 1);
    fl_interval steps = {-fl_floor_divide(rest - spread->range.low, spread->stride),
                         fl_floor_divide(spread->range.high - rest, spread->stride)};
    if (!fl_is_small_range(spread->range))
        steps = (fl_interval){INT64_MIN, INT64_MAX};
    const fl_form *count = fl_any_within(p, block, steps);
    return fl_form_wrapping(p->arena, spread->stride, count, 0, count, rest);
}
