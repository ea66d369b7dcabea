/* range.c: emits code that bounds an index before the stretch that computes it. */
#include <spirv/unified1/GLSL.std.450.h>

#include "spirv/scope.h"

typedef const fl_spv_range *range;

enum { COUNTER_DEPTH = FL_SPV_DEEPEST / 8 }; /* for the starts of counters that are counters */

range fl_spv_new_range(fl_spv_scope *scope, fl_id low, fl_id span, fl_id ok) {
    return fl_arena_copy(scope->b.m->arena, &(fl_spv_range){low, span, ok}, 1,
                         sizeof(fl_spv_range));
}

range fl_spv_range_add(fl_spv_scope *scope, range x, range y) {
    if (!x || !y)
        return NULL;
    fl_spv_builder *b = &scope->b;
    fl_id low = fl_spv_math(b, SpvOpIAdd, x->low, y->low);
    fl_id span = fl_spv_math(b, SpvOpIAdd, x->span, y->span);
    fl_id ok = fl_spv_math(b, SpvOpLogicalAnd, x->ok, y->ok);
    if (span != y->span)
        fl_spv_require(b, &ok, SpvOpULessThanEqual, x->span, span);
    return fl_spv_new_range(scope, low, span, ok);
}

range fl_spv_range_negate(fl_spv_scope *scope, range x) {
    if (!x)
        return NULL;
    fl_id high = fl_spv_math(&scope->b, SpvOpIAdd, x->low, x->span);
    fl_id low = fl_spv_math(&scope->b, SpvOpISub, fl_spv_number(scope->b.m, 0), high);
    return fl_spv_new_range(scope, low, x->span, x->ok);
}

static void require_exact_product(fl_spv_builder *b, fl_id *ok, fl_id x, fl_id y) {
    uint32_t value;
    bool first = fl_spv_constant(b->m, x, &value);
    if (first || fl_spv_constant(b->m, y, &value)) {
        if (value > 1)
            fl_spv_require(b, ok, SpvOpULessThanEqual, first ? y : x,
                           fl_spv_number(b->m, UINT32_MAX / value));
        return;
    }
    fl_id uint = fl_spv_uint(b->m);
    fl_id pair = fl_spv_global(b->m, SpvOpTypeStruct, 0, FL_WORDS(uint, uint));
    fl_id product = fl_spv_op(b, SpvOpUMulExtended, pair, x, y);
    fl_id high = fl_spv_op(b, SpvOpCompositeExtract, uint, product, 1);
    fl_spv_require(b, ok, SpvOpIEqual, high, fl_spv_number(b->m, 0));
}

range fl_spv_range_scale(fl_spv_scope *scope, range x, fl_id factor) {
    fl_spv_builder *b = &scope->b;
    uint32_t value;
    if (!x)
        return NULL;
    if (fl_spv_constant(b->m, factor, &value) && value > 1U << 31)
        return fl_spv_range_negate(scope,
                                   fl_spv_range_scale(scope, x, fl_spv_number(b->m, -value)));
    fl_id ok = x->ok;
    require_exact_product(b, &ok, x->span, factor);
    fl_id low = fl_spv_math(b, SpvOpIMul, x->low, factor);
    return fl_spv_new_range(scope, low, fl_spv_math(b, SpvOpIMul, x->span, factor), ok);
}

/* An operand as an unsigned invariant, or 0. */
static fl_id fixed(fl_spv_scope *scope, fl_id operand) {
    fl_id value =
        fl_spv_is_int32(fl_spv_type_of(scope->b.m, operand)) ? fl_spv_invariant(scope, operand) : 0;
    return value ? fl_spv_as_uint(&scope->b, value) : 0;
}

/* For an operation that commutes: its invariant operand, and which one the other is. */
static fl_id either_fixed(fl_spv_scope *scope, const uint32_t *operands, fl_id *other) {
    fl_id second = fixed(scope, operands[1]);
    *other = operands[second ? 0 : 1];
    return second ? second : fixed(scope, operands[0]);
}

static range up_to(fl_spv_scope *scope, fl_id high) {
    fl_id zero = fl_spv_number(scope->b.m, 0);
    return high ? fl_spv_new_range(scope, zero, high, fl_spv_truth(scope->b.m, true)) : NULL;
}

/* Division keeps the order of values from 0 to `largest`. */
static range divide(fl_spv_scope *scope, range x, uint32_t divisor, uint32_t largest) {
    if (!x || !divisor || divisor > largest)
        return NULL;
    fl_spv_builder *b = &scope->b;
    fl_id high = fl_spv_math(b, SpvOpIAdd, x->low, x->span);
    fl_id ok = x->ok;
    fl_spv_require(b, &ok, SpvOpULessThanEqual, x->low, high);
    fl_spv_require(b, &ok, SpvOpULessThanEqual, high, fl_spv_number(b->m, largest));
    fl_id low = fl_spv_math_n(b, SpvOpUDiv, x->low, divisor);
    high = fl_spv_math_n(b, SpvOpUDiv, high, divisor);
    return fl_spv_new_range(scope, low, fl_spv_math(b, SpvOpISub, high, low), ok);
}

static range of_clamp(fl_spv_scope *scope, const fl_spv_inst *inst) {
    const uint32_t *operands = inst->args + 2;
    uint32_t function = inst->args[1];
    fl_id other;
    if (function == GLSLstd450UMin)
        return up_to(scope, either_fixed(scope, operands, &other));
    fl_id low = function == GLSLstd450UClamp || function == GLSLstd450SClamp
                    ? fixed(scope, operands[1])
                    : 0;
    fl_id high = low ? fixed(scope, operands[2]) : 0;
    if (!high)
        return NULL;
    fl_id ok = fl_spv_math(&scope->b,
                           function == GLSLstd450UClamp ? SpvOpULessThanEqual : SpvOpSLessThanEqual,
                           low, high);
    return fl_spv_new_range(scope, low, fl_spv_math(&scope->b, SpvOpISub, high, low), ok);
}

/* An operation whose second operand must be a constant. */
static range of_constant_step(fl_spv_scope *scope, const fl_spv_inst *inst) {
    uint32_t value;
    bool shift = inst->op != SpvOpUDiv && inst->op != SpvOpSDiv;
    if (!fl_spv_constant(scope->b.m, inst->args[1], &value) || (shift && value > 31))
        return NULL;
    value = shift ? 1U << value : value;
    range x = fl_spv_range_of(scope, inst->args[0], inst->block);
    if (inst->op == SpvOpShiftLeftLogical)
        return fl_spv_range_scale(scope, x, fl_spv_number(scope->b.m, value));
    return divide(scope, x, value,
                  inst->op == SpvOpUDiv || inst->op == SpvOpShiftRightLogical ? UINT32_MAX
                                                                              : INT32_MAX);
}

static range of_operation(fl_spv_scope *scope, const fl_spv_inst *inst) {
    const fl_spv_block *at = inst->block;
    fl_id other;
    fl_id value;
    range x = fl_spv_is_constant_scope(scope) ? fl_spv_interval_operation(scope, inst) : NULL;
    range y;
    if (x)
        return x;
    switch (inst->op) {
    case SpvOpIAdd:
    case SpvOpISub:
        x = fl_spv_range_of(scope, inst->args[0], at);
        y = x ? fl_spv_range_of(scope, inst->args[1], at) : NULL;
        return fl_spv_range_add(scope, x,
                                inst->op == SpvOpISub ? fl_spv_range_negate(scope, y) : y);
    case SpvOpIMul:
        value = either_fixed(scope, inst->args, &other);
        return value ? fl_spv_range_scale(scope, fl_spv_range_of(scope, other, at), value) : NULL;
    case SpvOpShiftLeftLogical:
    case SpvOpShiftRightLogical:
    case SpvOpShiftRightArithmetic:
    case SpvOpUDiv:
    case SpvOpSDiv:
        return of_constant_step(scope, inst);
    case SpvOpBitwiseAnd:
        return up_to(scope, either_fixed(scope, inst->args, &other));
    case SpvOpUMod: /* a divisor of 0 gives the whole range */
        value = fixed(scope, inst->args[1]);
        return value ? up_to(scope, fl_spv_math_n(&scope->b, SpvOpISub, value, 1)) : NULL;
    default:
        return fl_spv_is_glsl(scope->b.m, inst) ? of_clamp(scope, inst) : NULL;
    }
}

static range of_value(fl_spv_scope *scope, fl_id id, const fl_spv_block *at) {
    fl_spv_module *m = scope->b.m;
    const fl_spv_inst *def = fl_spv_origin(m, id);
    fl_spv_id *info = fl_spv_info(m, def->result);
    fl_spv_spend(m, 1);
    if (info->range_stamp == m->stamp)
        return info->range;
    fl_id value = fl_spv_invariant(scope, def->result);
    bool followed =
        fl_spv_is_int32(fl_spv_type_of(m, def->result)) && scope->depth < FL_SPV_DEEPEST;
    /* Elsewhere the position itself is known, which is better than its range. */
    uint32_t positions = fl_spv_is_constant_scope(scope) ? fl_spv_positions_in_group(m, def) : 0;
    if (positions)
        return up_to(scope, fl_spv_number(m, positions - 1));
    /* A counter's range depends on where it is used, so it is not remembered. */
    if (!value && followed && (def->op == SpvOpPhi || def->op == SpvOpLoad)) {
        scope->depth += COUNTER_DEPTH;
        range counted = fl_spv_counter_range(scope, def, def->op == SpvOpPhi ? at : def->block);
        scope->depth -= COUNTER_DEPTH;
        return counted;
    }

    info->range_stamp = m->stamp;
    info->range = NULL;
    scope->depth++;
    if (value) {
        fl_id low = fl_spv_as_uint(&scope->b, value);
        fl_id zero = fl_spv_number(m, 0);
        info->range = fl_spv_new_range(scope, low, zero, fl_spv_truth(m, true));
    } else if (followed) {
        info->range = of_operation(scope, def);
    }
    scope->depth--;
    return info->range;
}

range fl_spv_range_of(fl_spv_scope *scope, fl_id id, const fl_spv_block *at) {
    range whole = of_value(scope, id, at);
    return fl_spv_is_constant_scope(scope) ? fl_spv_narrow(scope, whole, id, at) : whole;
}
