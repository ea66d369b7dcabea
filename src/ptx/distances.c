/* distances.c: tells the distance between two pointers, which may lead from one allocation into
 * another, from the difference of two 64-bit indices. What addresses have only multiples of,
 * without a division before, counts elements. Needs origins. */
#include "ptx/ir.h"

enum { LARGEST_SHIFT = 16 };

/* What a value is to an address. The terms of a difference may be pointers whatever it is, and a
 * compiler may scale them in its place. */
enum {
    BYTES = 1,
    TERM_OF_BYTES = 2,
    INDEX = 4,
    TERM_OF_INDEX = 8,
    DISGUISED = 16, /* bytes, after an operation that is not followed */
    UNSCALED = BYTES | TERM_OF_BYTES | DISGUISED,
};

static uint8_t scaled(uint8_t roles) {
    return (roles & DISGUISED) | (roles & (BYTES | INDEX) ? INDEX : 0) |
           (roles & (TERM_OF_BYTES | TERM_OF_INDEX) ? TERM_OF_INDEX : 0);
}

static uint8_t as_term(uint8_t roles) {
    return (roles & ~(BYTES | INDEX)) | (roles & BYTES ? TERM_OF_BYTES : 0) |
           (roles & INDEX ? TERM_OF_INDEX : 0);
}

static uint8_t disguised(uint8_t roles) {
    return roles & UNSCALED ? DISGUISED : 0;
}

typedef struct {
    fl_arena *arena;
    fl_values work;
} walk;

static void give_roles(walk *w, fl_value *value, uint8_t roles) {
    if (!value || value->reg->bits == 1 || !(roles & ~value->roles))
        return;
    value->roles |= roles;
    if ((roles & INDEX) && value->origin)
        value->origin->counts = true;
    FL_PUSH(w->arena, w->work, value);
}

/* An exact division is compiled as a product with a huge number. */
static uint8_t roles_of_factor(const fl_inst *inst, const fl_operand *other, uint8_t roles) {
    if (fl_ptx_has(inst, "hi ") || (inst->op == FL_OP_SHL && other == &inst->operands[1]))
        return disguised(roles);
    if (!fl_is_number(other))
        return roles;
    int64_t largest = inst->op == FL_OP_SHL ? LARGEST_SHIFT : 1 << LARGEST_SHIFT;
    if (other->offset > largest || other->offset < -largest)
        return disguised(roles);
    return other->offset > (inst->op != FL_OP_SHL) || other->offset < -1 ? scaled(roles) : roles;
}

static uint8_t roles_of_operand(const fl_inst *inst, uint32_t i, uint8_t roles) {
    switch (fl_is_floating(inst) ? FL_OP_OTHER : inst->op) {
    case FL_OP_SHL:
    case FL_OP_MUL:
    case FL_OP_MAD:
        return i < 3 && inst->operand_count > 2
                   ? roles_of_factor(inst, &inst->operands[3 - i], roles)
                   : roles;
    case FL_OP_SUB:
        return as_term(roles);
    case FL_OP_MOV:
    case FL_OP_ADD:
    case FL_OP_MIN:
    case FL_OP_MAX:
    case FL_OP_CVT:
    case FL_OP_CVTA:
    case FL_OP_SELP:
        return roles;
    default:
        return inst->op <= FL_OP_SELP ? disguised(roles) : 0;
    }
}

void fl_ptx_find_indices(fl_ptx_kernel *kernel, fl_function *f) {
    walk w = {&kernel->arena};
    FL_EACH (access, f->accesses)
        give_roles(&w, fl_operand_value(access->address), BYTES);
    FL_EACH (argument, f->passed)
        give_roles(&w, fl_operand_value(*argument), DISGUISED);
    while (w.work.count) {
        const fl_value *value = w.work.items[--w.work.count];
        const fl_inst *inst = value->inst;
        for (uint32_t i = 0; !inst && i < f->nodes[value->block].predecessors.count; i++)
            give_roles(&w, value->incoming[i], value->roles);
        for (uint32_t i = 1; inst && i < inst->operand_count; i++)
            give_roles(&w, fl_operand_value(&inst->operands[i]),
                       roles_of_operand(inst, i, value->roles));
    }
}

bool fl_ptx_is_loose(const fl_function *f, const fl_value *value) {
    const fl_inst *inst = value->inst;
    for (uint32_t i = 0; !inst && i < f->nodes[value->block].predecessors.count; i++)
        if (value->incoming[i] && value->incoming[i]->loose)
            return true;
    if (!inst || inst->op > FL_OP_SELP || value->reg->bits == 1)
        return false;
    uint32_t origins = 0;
    bool counts = value->roles;
    for (uint32_t i = 1; i < inst->operand_count; i++) {
        const fl_value *in = fl_operand_value(&inst->operands[i]);
        const fl_origin *origin = fl_ptx_origin_of(f, &inst->operands[i]);
        bool masks = inst->op == FL_OP_AND || inst->op == FL_OP_REM;
        origins += origin != NULL;
        counts |= origin && origin->counts;
        /* A pointer that turns into a number may turn another pointer into its own. */
        if ((in && in->loose) || (fl_is_sure(origin) && !value->origin && !masks))
            return true;
    }
    return inst->op == FL_OP_SUB && origins == 2 && (!counts || (value->roles & UNSCALED));
}
