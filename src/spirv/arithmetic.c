/* arithmetic.c: the builder's integer arithmetic, which folds constants. */
#include "spirv/builder.h"

bool fl_spv_is_int32(const fl_spv_inst *type) {
    return type->op == SpvOpTypeInt && type->args[0] == 32;
}

fl_spv_inst *fl_spv_origin(fl_spv_module *m, fl_id id) {
    fl_spv_inst *def = fl_spv_def(m, id);
    for (unsigned depth = 0; depth < FL_SPV_DEEPEST; depth++) {
        bool recast = def->op == SpvOpBitcast && fl_spv_is_int32(fl_spv_def(m, def->type)) &&
                      fl_spv_is_int32(fl_spv_type_of(m, def->args[0]));
        if (def->op != SpvOpCopyObject && !recast)
            break;
        def = fl_spv_def(m, def->args[0]);
    }
    return def;
}

bool fl_spv_constant(fl_spv_module *m, fl_id id, uint32_t *value) {
    const fl_spv_inst *def = fl_spv_origin(m, id);
    if (def->op != SpvOpConstant && def->op != SpvOpConstantNull)
        return false;
    const fl_spv_inst *type = fl_spv_def(m, def->type);
    uint32_t width = type->args[0];
    *value = def->args[0];
    return type->op == SpvOpTypeInt &&
           (width == 32 || (!def->args[1] && !(*value >> (FL_MIN(width, 32) - 1) % 32)));
}

bool fl_spv_plain_constant(fl_spv_module *m, fl_id id, uint32_t *value) {
    SpvOp op = fl_spv_origin(m, id)->op;
    *value = op == SpvOpConstantTrue;
    return op == SpvOpConstantTrue || op == SpvOpConstantFalse ||
           (fl_spv_is_int32(fl_spv_type_of(m, id)) && fl_spv_constant(m, id, value));
}

fl_id fl_spv_fits_32_bits(fl_spv_builder *b, const fl_id *words) {
    fl_id carry = fl_spv_math_n(b, SpvOpShiftRightLogical, words[0], 31);
    return fl_spv_math_n(b, SpvOpIEqual, fl_spv_math(b, SpvOpIAdd, words[1], carry), 0);
}

static fl_id clamp_to_32_bits(fl_spv_builder *b, fl_id index) {
    fl_id words[2];
    fl_spv_split_words(b, fl_spv_op(b, SpvOpBitcast, fl_spv_uints(b->m, 2), index), 2, words);
    fl_id fits = fl_spv_fits_32_bits(b, words);
    fl_id negative = fl_spv_math_n(b, SpvOpShiftRightLogical, words[1], 31);
    return fl_spv_select(b, fits, words[0], fl_spv_math_n(b, SpvOpIAdd, negative, INT32_MAX));
}

fl_id fl_spv_as_uint(fl_spv_builder *b, fl_id index) {
    uint32_t value;
    if (fl_spv_constant(b->m, index, &value))
        return fl_spv_number(b->m, value);
    const fl_spv_inst *type = fl_spv_type_of(b->m, index);
    fl_id uint = fl_spv_uint(b->m);
    if (type->op != SpvOpTypeInt)
        fl_spv_damaged(b->m);
    if (type->result == uint)
        return index;
    if (type->args[0] > 32)
        return clamp_to_32_bits(b, index);
    return fl_spv_op(b, type->args[0] == 32 ? SpvOpBitcast : SpvOpSConvert, uint, index);
}

bool fl_spv_fold(SpvOp op, uint32_t x, uint32_t y, uint32_t *result) {
    /* Signed division is folded where it agrees with unsigned. */
    bool divides = y && (op == SpvOpUDiv || op == SpvOpUMod || (x | y) <= INT32_MAX);
#define FOLD(name, possible, value)         \
    case SpvOp##name:                       \
        *result = (possible) ? (value) : 0; \
        return possible
    switch (op) {
        FOLD(IAdd, true, x + y);
        FOLD(ISub, true, x - y);
        FOLD(IMul, true, x * y);
    case SpvOpSDiv:
        FOLD(UDiv, divides, x / y);
    case SpvOpSMod:
        FOLD(UMod, divides, x % y);
        FOLD(ShiftLeftLogical, y < 32, x << y);
        FOLD(ShiftRightLogical, y < 32, x >> y);
    case SpvOpLogicalAnd:
        FOLD(BitwiseAnd, true, x & y);
    case SpvOpLogicalOr:
        FOLD(BitwiseOr, true, x | y);
        FOLD(BitwiseXor, true, x ^ y);
        FOLD(LogicalNot, true, !x);
    case SpvOpLogicalEqual:
        FOLD(IEqual, true, x == y);
    case SpvOpLogicalNotEqual:
        FOLD(INotEqual, true, x != y);
        FOLD(ULessThan, true, x < y);
        FOLD(UGreaterThan, true, x > y);
        FOLD(ULessThanEqual, true, x <= y);
        FOLD(UGreaterThanEqual, true, x >= y);
        FOLD(SLessThan, true, (int32_t)x < (int32_t)y);
        FOLD(SGreaterThan, true, (int32_t)x > (int32_t)y);
        FOLD(SGreaterThanEqual, true, (int32_t)x >= (int32_t)y);
        FOLD(SLessThanEqual, true, (int32_t)x <= (int32_t)y);
    default:
        return false;
    }
}

/* The operand that is also the result, or 0. */
static fl_id identity(fl_spv_module *m, SpvOp op, fl_id x, fl_id y) {
    uint32_t value;
    bool keeps_zero = op == SpvOpIAdd || op == SpvOpISub || op == SpvOpBitwiseXor;
    bool keeps_one = op == SpvOpIMul || op == SpvOpUDiv;
    if (op == SpvOpLogicalAnd) {
        SpvOp constant = fl_spv_def(m, y)->op;
        return constant == SpvOpConstantTrue ? x : constant == SpvOpConstantFalse ? y : 0;
    }
    if (!fl_spv_constant(m, y, &value))
        return 0;
    if (op == SpvOpIMul && !value)
        return y;
    return (keeps_zero && value == 0) || (keeps_one && value == 1) ? x : 0;
}

fl_id fl_spv_math(fl_spv_builder *b, SpvOp op, fl_id x, fl_id y) {
    fl_spv_module *m = b->m;
    uint32_t first;
    uint32_t second;
    fl_id known = 0;
    bool logical = op >= SpvOpLogicalEqual && op <= SpvOpSLessThanEqual;
    if (fl_spv_constant(m, x, &first) && fl_spv_constant(m, y, &second) &&
        fl_spv_fold(op, first, second, &first))
        known = logical ? fl_spv_truth(m, first) : fl_spv_number(m, first);
    if (!known)
        known = identity(m, op, x, y);
    if (!known && (op == SpvOpIAdd || op == SpvOpIMul || op == SpvOpLogicalAnd))
        known = identity(m, op, y, x);
    if (!known && op == SpvOpULessThanEqual && x == y)
        known = fl_spv_truth(m, true);
    return known ? known : fl_spv_op(b, op, logical ? fl_spv_bool(m) : fl_spv_uint(m), x, y);
}

fl_id fl_spv_math_n(fl_spv_builder *b, SpvOp op, fl_id x, uint32_t y) {
    return fl_spv_math(b, op, x, fl_spv_number(b->m, y));
}

fl_id fl_spv_select(fl_spv_builder *b, fl_id condition, fl_id yes, fl_id no) {
    SpvOp constant = fl_spv_def(b->m, condition)->op;
    if (constant == SpvOpConstantTrue || constant == SpvOpConstantFalse)
        return constant == SpvOpConstantTrue ? yes : no;
    return fl_spv_op(b, SpvOpSelect, fl_spv_def(b->m, yes)->type, condition, yes, no);
}

fl_id fl_spv_min(fl_spv_builder *b, fl_id x, fl_id y) {
    return fl_spv_select(b, fl_spv_math(b, SpvOpULessThan, x, y), x, y);
}

void fl_spv_split_words(fl_spv_builder *b, fl_id vector, uint32_t count, fl_id *words) {
    for (uint32_t i = 0; i < count; i++)
        words[i] = fl_spv_op(b, SpvOpCompositeExtract, fl_spv_uint(b->m), vector, i);
}

void fl_spv_subtract_wide(fl_spv_builder *b, const fl_id *x, const fl_id *y, fl_id *difference) {
    fl_id borrows = fl_spv_math(b, SpvOpULessThan, x[0], y[0]);
    difference[0] = fl_spv_math(b, SpvOpISub, x[0], y[0]);
    fl_id high = fl_spv_math(b, SpvOpISub, x[1], y[1]);
    difference[1] = fl_spv_select(b, borrows, fl_spv_math_n(b, SpvOpISub, high, 1), high);
}

void fl_spv_require(fl_spv_builder *b, fl_id *ok, SpvOp op, fl_id x, fl_id y) {
    *ok = fl_spv_math(b, SpvOpLogicalAnd, *ok, fl_spv_math(b, op, x, y));
}
