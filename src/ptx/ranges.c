/* ranges.c: the form of each integer value, from the instruction or phi that makes it. A helper
 * that returns NULL knows nothing. */
#include "ptx/prover.h"

typedef struct {
    fl_prover *p;
    const fl_inst *inst;
    fl_point at;
} step;

static const fl_form *constant(fl_prover *p, int64_t value) {
    return fl_form_constant(p->arena, value);
}

static const fl_form *index_below(fl_prover *p, const fl_form **slot, uint32_t count) {
    if (!*slot)
        *slot = fl_any_within(p, 0, (fl_interval){0, (fl_wide)count - 1});
    return *slot;
}

static const fl_form *special_register(fl_prover *p, fl_span name, uint32_t block) {
    if (fl_span_is(name, "WARP_SZ"))
        return constant(p, 32);
    if (fl_span_is(name, "%laneid"))
        return fl_any_within(p, block, (fl_interval){0, 31});
    if (fl_span_is(name, "%dynamic_smem_size"))
        return constant(p, p->launch->dynamic_shared);
    unsigned axis = (unsigned)(name.at[name.size - 1] - 'x');
    if (axis > 2 || name.size < 3)
        return NULL;
    name.size -= 1;
    if (fl_span_is(name, "%tid."))
        return index_below(p, &p->thread[axis], p->launch->block[axis]);
    if (fl_span_is(name, "%ctaid."))
        return index_below(p, &p->block[axis], p->launch->grid[axis]);
    if (fl_span_is(name, "%ntid."))
        return constant(p, p->launch->block[axis]);
    return fl_span_is(name, "%nctaid.") ? constant(p, p->launch->grid[axis]) : NULL;
}

static const fl_form *any_multiple(fl_prover *p, int64_t of, int64_t below) {
    return fl_form_of(p->arena, fl_new_atom(p, 0, 0, below / of), of);
}

const fl_form *fl_address_of(fl_prover *p, const fl_symbol *variable) {
    FL_EACH (known, p->placements)
        if (known->symbol == variable)
            return known->address;
    const fl_form *address = any_multiple(p, variable->align & -variable->align,
                                          1LL << (fl_is_window(variable->space) ? 30 : 57));
    FL_PUSH(p->arena, p->placements, (fl_placement){variable, address});
    return address;
}

const fl_form *fl_window_of(fl_prover *p, fl_state_space space) {
    if (!p->windows[space])
        p->windows[space] =
            space == FL_IN_GLOBAL ? constant(p, 0) : any_multiple(p, 4096, 1LL << 57);
    return p->windows[space];
}

const fl_form *fl_form_of_operand(fl_prover *p, const fl_operand *operand, uint32_t block) {
    const fl_token *base = operand->base;
    const fl_form *form = NULL;
    if (!operand->simple)
        return fl_anything(p, block);
    if (!base)
        return constant(p, operand->offset);
    if (base->value)
        form = fl_form_of_value(p, base->value);
    else if (base->symbol && !base->symbol->function && base->symbol->space != FL_IN_PARAM)
        form = fl_address_of(p, base->symbol);
    else if (!base->reg && !base->symbol)
        form = special_register(p, base->text, block);
    if (form && operand->offset)
        form = fl_form_wrapping(p->arena, 1, form, 0, form, operand->offset);
    return form ? form : fl_anything(p, block);
}

/* An operand modulo its width, and as a number of the instruction's type. */
static const fl_form *bits(const step *s, uint32_t i) {
    return fl_form_reduce(s->p->arena, fl_form_of_operand(s->p, &s->inst->operands[i], s->at.block),
                          s->inst->type.bits);
}

static const fl_form *number(const step *s, uint32_t i) {
    return fl_number_of(s->p, &s->inst->operands[i], s->inst->type, s->at);
}

static const fl_form *linear(const step *s, int64_t x, const fl_form *a, int64_t y,
                             const fl_form *b, int64_t c) {
    return fl_form_wrapping(s->p->arena, x, a, y, b, c);
}

static const fl_form *within(const step *s, fl_wide low, fl_wide high) {
    return fl_any_within(s->p, s->at.block, (fl_interval){low, high});
}

static fl_interval range(const step *s, const fl_form *form) {
    return form ? fl_range_at(s->p, form, s->at) : (fl_interval){-FL_INFINITE, FL_INFINITE};
}

static const fl_form *product(const step *s, const fl_form *a, const fl_form *b) {
    if (!a || !b)
        return NULL;
    if (!a->count || !b->count)
        return a->count ? linear(s, b->constant, a, 0, a, 0) : linear(s, a->constant, b, 0, b, 0);
    fl_interval x = range(s, a);
    fl_interval y = range(s, b);
    fl_spread all = {{-FL_INFINITE, FL_INFINITE},
                     0,
                     FL_MIN(fl_form_alignment(a), 4096) * FL_MIN(fl_form_alignment(b), 4096)};
    if (fl_is_small(x) && fl_is_small(y)) {
        fl_wide corners[] = {x.low * y.low, x.low * y.high, x.high * y.low, x.high * y.high};
        all.range = (fl_interval){corners[0], corners[0]};
        for (int i = 1; i < 4; i++)
            all.range = (fl_interval){FL_MIN(all.range.low, corners[i]),
                                      FL_MAX(all.range.high, corners[i])};
    }
    return fl_any_of(s->p, s->at.block, &all);
}

static const fl_form *multiply(const step *s) {
    const fl_inst *inst = s->inst;
    if (inst->op == FL_OP_MUL24) {
        fl_type narrow = {24, inst->type.kind};
        return fl_ptx_has(inst, "lo ") ? product(s, fl_unwrapped(s->p, bits(s, 1), narrow, s->at),
                                                 fl_unwrapped(s->p, bits(s, 2), narrow, s->at))
                                       : NULL;
    }
    if (fl_ptx_has(inst, "lo "))
        return product(s, bits(s, 1), bits(s, 2));
    if (inst->type.bits > 32)
        return NULL;
    const fl_form *a = number(s, 1);
    const fl_form *b = number(s, 2);
    if (fl_ptx_has(inst, "wide "))
        return product(s, a, b);
    const fl_form *whole =
        a && b && !b->count ? fl_form_scale(s->p->arena, b->constant, a, 0) : NULL;
    return whole ? fl_divide(s->p, whole, 1LL << inst->type.bits, s->at).quotient : NULL;
}

static const fl_form *divide(const step *s, bool remainder) {
    const fl_form *a = number(s, 1);
    const fl_form *b = number(s, 2);
    fl_interval x = range(s, a);
    fl_interval y = range(s, b);
    if (!b || y.low < 1 || !fl_is_small_range(y))
        return NULL;
    if (!a || !fl_is_small(x))
        return remainder ? within(s, s->inst->type.kind == 's' ? 1 - y.high : 0, y.high - 1) : NULL;
    if (!b->count && x.low >= 0) {
        fl_division d = fl_divide(s->p, a, b->constant, s->at);
        return remainder ? d.remainder : d.quotient;
    }
    if (!a->count && !b->count)
        return constant(s->p, remainder ? a->constant % b->constant : a->constant / b->constant);
    if (remainder)
        return within(s, FL_MAX(FL_MIN(x.low, 0), 1 - y.high),
                      FL_MIN(FL_MAX(x.high, 0), y.high - 1));
    return within(s, x.low / (x.low < 0 ? y.low : y.high), x.high / (x.high < 0 ? y.high : y.low));
}

static const fl_form *shift(const step *s) {
    fl_type type = s->inst->type;
    fl_interval by = range(s, fl_number_of(s->p, &s->inst->operands[2], (fl_type){32, 'u'}, s->at));
    if (by.low < 0 || by.low > by.high || by.high >= type.bits)
        return NULL;
    if (s->inst->op == FL_OP_SHL)
        return by.high < 63 ? product(s, bits(s, 1), within(s, 1LL << by.low, 1LL << by.high))
                            : NULL;
    const fl_form *a = number(s, 1);
    if (!a)
        return by.low ? within(s, 0, UINT64_MAX >> by.low) : NULL;
    if (by.low == by.high && by.low < 63)
        return fl_divide(s->p, a, 1LL << by.low, s->at).quotient;
    fl_interval x = range(s, a);
    return within(s, x.low >> (x.low < 0 ? by.low : by.high),
                  x.high >> (x.high < 0 ? by.high : by.low));
}

static bool is_power_of_two(uint64_t value) {
    return value && !(value & (value - 1)) && value <= INT64_MAX;
}

static const fl_form *low_bits(const step *s, const fl_form *a, int64_t modulus) {
    const fl_form *rest = a ? fl_divide(s->p, a, modulus, s->at).remainder : NULL;
    return rest ? rest : within(s, 0, modulus - 1);
}

static const fl_form *mask(const step *s) {
    const fl_form *a = bits(s, 1);
    const fl_form *b = bits(s, 2);
    if (!a->count && !b->count)
        return constant(s->p, a->constant & b->constant);
    if (!a->count || !b->count) {
        const fl_form *x = a->count ? a : b;
        int64_t m = a->count ? b->constant : a->constant;
        uint64_t lowest = (uint64_t)m & -(uint64_t)m;
        /* A run of ones is the difference of two remainders. */
        if (is_power_of_two(lowest) && m > 0 && is_power_of_two((uint64_t)m + lowest)) {
            const fl_form *low = low_bits(s, x, m + (int64_t)lowest);
            return linear(s, (int64_t)lowest, fl_divide(s->p, low, (int64_t)lowest, s->at).quotient,
                          0, low, 0);
        }
        if (is_power_of_two(lowest) && (uint64_t)m == -lowest)
            return linear(s, (int64_t)lowest, fl_divide(s->p, x, (int64_t)lowest, s->at).quotient,
                          0, x, 0);
    }
    fl_spread all = {{0, FL_INFINITE}, 0, FL_MAX(fl_form_alignment(a), fl_form_alignment(b))};
    for (int i = 0; i < 2; i++) {
        fl_interval r = range(s, i ? a : b);
        if (r.low >= 0)
            all.range.high = FL_MIN(all.range.high, r.high);
    }
    return fl_any_of(s->p, s->at.block, &all);
}

static const fl_form *merge_bits(const step *s) {
    const fl_form *a = bits(s, 1);
    const fl_form *b = bits(s, 2);
    if (!a->count && !b->count)
        return constant(s->p, s->inst->op == FL_OP_OR ? a->constant | b->constant
                                                      : a->constant ^ b->constant);
    if (fl_fits(s->p, b, (fl_interval){0, fl_form_alignment(a) - 1}, s->at) ||
        fl_fits(s->p, a, (fl_interval){0, fl_form_alignment(b) - 1}, s->at))
        return linear(s, 1, a, 1, b, 0);
    fl_interval x = range(s, a);
    fl_interval y = range(s, b);
    fl_spread all = {{0, FL_INFINITE}, 0, FL_MIN(fl_form_alignment(a), fl_form_alignment(b))};
    if (x.low >= 0 && y.low >= 0 && fl_is_small(x) && fl_is_small(y)) {
        fl_wide ones = (fl_wide)(UINT64_MAX >> __builtin_clzll((uint64_t)(x.high | y.high) | 1));
        all.range.high = FL_MIN(ones, x.high + y.high);
    }
    return fl_any_of(s->p, s->at.block, &all);
}

/* x ^ (x >> 31) is x or -x - 1, whichever is not negative. Image filters reflect an index so. */
static const fl_form *fold_sign(const step *s, uint32_t x, uint32_t sign) {
    const fl_value *value = fl_operand_value(&s->inst->operands[x]);
    const fl_inst *shift = fl_ptx_definition(fl_operand_value(&s->inst->operands[sign]));
    fl_type type = {s->inst->type.bits, 's'};
    if (!value || !shift || shift->op != FL_OP_SHR || shift->operand_count != 3 ||
        shift->type.kind != 's' || shift->type.bits != type.bits ||
        fl_operand_value(&shift->operands[1]) != value || !fl_is_number(&shift->operands[2]) ||
        shift->operands[2].offset != type.bits - 1)
        return NULL;
    const fl_form *a = fl_number_of(s->p, &s->inst->operands[x], type, s->at);
    fl_interval r = range(s, a);
    return r.low >= 0 ? a : within(s, 0, FL_MAX(r.high, -r.low - 1));
}

static const fl_form *exclusive_or(const step *s) {
    const fl_form *folded = fold_sign(s, 1, 2);
    folded = folded ? folded : fold_sign(s, 2, 1);
    return folded ? folded : merge_bits(s);
}

static const fl_form *count_bits(const step *s) {
    const fl_form *a = bits(s, 1);
    uint64_t all = UINT64_MAX >> (64 - s->inst->type.bits);
    return a->count || s->inst->op == FL_OP_CLZ
               ? within(s, 0, s->inst->type.bits)
               : constant(s->p, __builtin_popcountll((uint64_t)a->constant & all));
}

static const fl_form *extreme(const step *s) {
    int64_t sign = s->inst->op == FL_OP_MIN ? 1 : -1;
    fl_arena *arena = s->p->arena;
    const fl_form *a = number(s, 1);
    const fl_form *b = number(s, 2);
    const fl_form *margin = fl_form_sum(arena, sign, b, -sign, a, 0);
    fl_interval x = range(s, a);
    fl_interval y = range(s, b);
    fl_interval lead = range(s, margin);
    if (lead.low >= 0 || lead.high <= 0)
        return lead.low >= 0 ? a : b;
    fl_interval r = sign > 0 ? (fl_interval){FL_MIN(x.low, y.low), FL_MIN(x.high, y.high)}
                             : (fl_interval){FL_MAX(x.low, y.low), FL_MAX(x.high, y.high)};
    /* The lesser of two is at most their mean, which bounds min(i, 2 * n - 1 - i). */
    if (sign > 0)
        r.high =
            FL_MIN(r.high, fl_floor_divide(range(s, fl_form_sum(arena, 1, a, 1, b, 0)).high, 2));
    r.low = s->inst->type.kind == 's' ? r.low : FL_MAX(r.low, 0);
    if (!fl_is_small_range(r))
        return NULL;
    fl_atom *atom = fl_new_atom(s->p, s->at.block, (int64_t)r.low, (int64_t)r.high);
    const fl_form *result = fl_form_of(arena, atom, 1);
    atom->facts = fl_premise_add(arena, NULL, fl_form_sum(arena, sign, a, -sign, result, 0));
    atom->facts = fl_premise_add(arena, atom->facts, fl_form_sum(arena, sign, b, -sign, result, 0));
    return result;
}

typedef struct {
    const fl_form *form;
    fl_path path;
} option;

/* Keeps the terms that all options share, and the range of the rest. */
static const fl_form *one_of(fl_prover *p, uint32_t block, const option *options, uint32_t count) {
    const fl_form *common = NULL;
    bool same = true;
    for (uint32_t i = 0; i < count; i++) {
        same &= fl_form_equal(options[0].form, options[i].form);
        common = fl_form_common(p->arena, common ? common : options[i].form, options[i].form);
    }
    if (same)
        return count ? options[0].form : NULL;
    fl_spread rest = {0};
    for (uint32_t i = 0; i < count; i++)
        fl_spread_add(p, &rest, fl_form_wrapping(p->arena, 1, options[i].form, -1, common, 0),
                      (fl_point){block, &options[i].path});
    return fl_form_wrapping(p->arena, 1, common, 1, fl_any_of(p, block, &rest), 0);
}

static const fl_form *selection(const step *s) {
    option options[2];
    uint32_t count = 0;
    for (uint32_t i = 1; i <= 2; i++) {
        fl_path path = fl_assume(s->p, *fl_path_at(s->p, s->at), &s->inst->operands[3], i == 1,
                                 s->at.block, NULL);
        if (!path.dead)
            options[count++] = (option){bits(s, i), path};
    }
    return one_of(s->p, s->at.block, options, count);
}

static const fl_form *convert(const step *s) {
    fl_type to = s->inst->type;
    fl_type from = s->inst->source_type;
    const fl_operand *source = &s->inst->operands[1];
    if (!fl_is_integer(from))
        return NULL;
    const fl_form *form = to.bits > from.bits ? fl_number_of(s->p, source, from, s->at)
                                              : fl_form_of_operand(s->p, source, s->at.block);
    /* A register that is wider than the result holds it extended. */
    if (form && s->inst->operands[0].base->reg->bits > to.bits)
        return fl_unwrapped(s->p, form, to, s->at);
    return form;
}

static const fl_form *field(const step *s) {
    const fl_operand *in = s->inst->operands;
    if (s->inst->type.kind != 'u' || !fl_is_number(&in[2]) || !fl_is_number(&in[3]) ||
        (uint64_t)in[2].offset > 31 || (uint64_t)in[3].offset > 31 - (uint64_t)in[2].offset)
        return NULL;
    return low_bits(s, fl_divide(s->p, bits(s, 1), 1LL << in[2].offset, s->at).quotient,
                    1LL << in[3].offset);
}

static const fl_form *magnitude(const step *s) {
    const fl_form *a = number(s, 1);
    fl_interval x = range(s, a);
    return x.low >= 0 ? a : within(s, 0, FL_MAX(-x.low, x.high));
}

static const fl_form *compute(const step *s) {
    static const uint8_t operand_counts[FL_OP_SELP + 1] = {
        [FL_OP_MOV] = 2,  [FL_OP_NEG] = 2, [FL_OP_NOT] = 2, [FL_OP_ABS] = 2,
        [FL_OP_POPC] = 2, [FL_OP_CLZ] = 2, [FL_OP_CVT] = 2, [FL_OP_CVTA] = 2,
        [FL_OP_MAD] = 4,  [FL_OP_BFE] = 4, [FL_OP_SELP] = 4};
    const fl_inst *inst = s->inst;
    if (inst->operand_count != (operand_counts[inst->op] ? operand_counts[inst->op] : 3U) ||
        fl_ptx_has(inst, "sat relu pack "))
        return NULL;
    switch (inst->op) {
    case FL_OP_MOV:
        return bits(s, 1);
    case FL_OP_ADD:
    case FL_OP_SUB:
        return linear(s, 1, bits(s, 1), inst->op == FL_OP_ADD ? 1 : -1, bits(s, 2), 0);
    case FL_OP_NEG:
    case FL_OP_NOT:
        return linear(s, -1, bits(s, 1), 0, bits(s, 1), inst->op == FL_OP_NOT ? -1 : 0);
    case FL_OP_MUL:
    case FL_OP_MUL24:
        return multiply(s);
    case FL_OP_MAD:
        return linear(s, 1, multiply(s), 1,
                      fl_form_of_operand(s->p, &inst->operands[3], s->at.block), 0);
    case FL_OP_DIV:
    case FL_OP_REM:
        return divide(s, inst->op == FL_OP_REM);
    case FL_OP_SHL:
    case FL_OP_SHR:
        return shift(s);
    case FL_OP_AND:
        return mask(s);
    case FL_OP_OR:
        return merge_bits(s);
    case FL_OP_XOR:
        return exclusive_or(s);
    case FL_OP_MIN:
    case FL_OP_MAX:
        return extreme(s);
    case FL_OP_ABS:
        return magnitude(s);
    case FL_OP_BFE:
        return field(s);
    case FL_OP_POPC:
    case FL_OP_CLZ:
        return count_bits(s);
    case FL_OP_CVT:
        return convert(s);
    case FL_OP_CVTA:
        return linear(s, 1, bits(s, 1), fl_ptx_has(inst, "to ") ? -1 : 1,
                      fl_window_of(s->p, fl_ptx_inst_space(inst)), 0);
    case FL_OP_SELP:
        return selection(s);
    default:
        return NULL;
    }
}

/* A load extends its type to the width of the register. */
static const fl_form *load(fl_prover *p, const fl_value *value) {
    fl_type type = value->inst->type;
    int64_t offset;
    const fl_symbol *parameter = fl_ptx_parameter_read(value, &offset);
    if (parameter && p->f->symbol->entry) {
        uint64_t raw = 0;
        memcpy(&raw, (const char *)p->launch->parameters + parameter->offset + offset,
               type.bits / 8);
        return constant(p,
                        type.kind == 's' ? fl_sign_extend((int64_t)raw, type.bits) : (int64_t)raw);
    }
    if (type.bits >= value->reg->bits || value->inst->guard.count)
        return NULL;
    return fl_any_of_type(p, value->block, type);
}

const fl_form *fl_form_entering(fl_prover *p, const fl_value *phi, bool back) {
    const fl_function *f = p->f;
    const fl_nodes *from = &f->nodes[phi->block].predecessors;
    option *options = FL_NEW(p->arena, option, from->count);
    uint32_t count = 0;
    for (uint32_t i = 0; i < from->count; i++) {
        if (!fl_reachable(&f->nodes[from->items[i]]) ||
            fl_is_back_edge(f, from->items[i], phi->block) != back)
            continue;
        fl_path path = fl_path_along(p, from->items[i], phi->block);
        if (path.dead)
            continue;
        if (!phi->incoming[i])
            return fl_anything(p, phi->block);
        options[count++] = (option){
            fl_form_reduce(p->arena, fl_form_of_value(p, phi->incoming[i]), phi->reg->bits), path};
    }
    /* What enters a loop is fixed before the loop. */
    const fl_form *form =
        one_of(p, back ? phi->block : f->nodes[phi->block].parent, options, count);
    return form ? form : fl_anything(p, phi->block);
}

static const fl_form *evaluate(fl_prover *p, const fl_value *value) {
    const fl_inst *inst = value->inst;
    if (!fl_is_followed(value))
        return NULL;
    if (!inst) {
        const fl_loop *loop = fl_loop_headed_by(p->f, value->block);
        if (p->f->irreducible)
            return NULL;
        if (!loop)
            return fl_form_entering(p, value, false);
        fl_solve_loop(p, loop);
        return p->forms[value->index];
    }
    if (!fl_is_integer(inst->type))
        return NULL;
    if (inst->op == FL_OP_LD || inst->op == FL_OP_LDU)
        return load(p, value);
    if (inst->op > FL_OP_SELP || !fl_ptx_definition(value))
        return NULL;
    return compute(&(step){p, inst, {value->block}});
}

const fl_form *fl_form_of_value(fl_prover *p, const fl_value *value) {
    const void **slot = &p->forms[value->index];
    if (*slot)
        return *slot;
    const fl_form *form = NULL;
    if (++p->depth < FL_DEEPEST_PROOF && --p->fuel > 0)
        form = evaluate(p, value);
    p->depth--;
    if (*slot)
        return *slot;
    if (!form)
        form = fl_any_of_type(p, value->block, (fl_type){FL_MIN(value->reg->bits, 64), 's'});
    return fl_remember(p, slot, value->block, form);
}
