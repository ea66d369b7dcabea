/* distances.c: tells the distance between two pointers, which may lead from one allocation into
 * another, from the difference of two 64-bit indices. What an address has a multiple of, without a
 * division before, counts elements and is no pointer. Needs origins. */
#include "ptx/ir.h"

enum { LARGEST_SHIFT = 16 };

/* What a value is to an address. Pointers may lie behind a difference that is an index. */
enum { BYTES = 1, INDEX = 2, BEHIND_A_DIFFERENCE = 4 };

typedef struct {
    fl_arena *arena;
    fl_values work;
} walk;

static void give_roles(walk *w, fl_value *value, uint8_t roles) {
    if (!value || !(roles & ~value->roles))
        return;
    value->roles |= roles;
    if ((roles & INDEX) && value->origin)
        value->origin->counts = true;
    FL_PUSH(w->arena, w->work, value);
}

/* An exact division is compiled as a product with a huge number. */
static uint8_t roles_of_factor(const fl_inst *inst, const fl_operand *other, uint8_t roles) {
    if (fl_ptx_has(inst, "hi ") || (inst->op == FL_OP_SHL && other == &inst->operands[1]))
        return 0;
    if (!fl_is_number(other))
        return roles;
    int64_t largest = inst->op == FL_OP_SHL ? LARGEST_SHIFT : 1 << LARGEST_SHIFT;
    if (other->offset > largest || other->offset < -largest)
        return 0;
    return other->offset > (inst->op != FL_OP_SHL) || other->offset < -1 ? INDEX : roles;
}

static uint8_t roles_of_operand(const fl_inst *inst, uint32_t i, uint8_t roles) {
    switch (inst->op) {
    case FL_OP_SHL:
    case FL_OP_MUL:
    case FL_OP_MAD:
        return i < 3 && inst->operand_count > 2
                   ? roles_of_factor(inst, &inst->operands[3 - i], roles)
                   : roles;
    case FL_OP_SUB:
        return (roles & BYTES) | (roles & ~BYTES ? BEHIND_A_DIFFERENCE : 0);
    case FL_OP_MOV:
    case FL_OP_ADD:
    case FL_OP_MIN:
    case FL_OP_MAX:
    case FL_OP_CVT:
    case FL_OP_CVTA:
    case FL_OP_SELP:
        return roles;
    default:
        return 0;
    }
}

void fl_ptx_find_indices(fl_ptx_kernel *kernel, fl_function *f) {
    walk w = {&kernel->arena};
    FL_EACH (access, f->accesses)
        give_roles(&w, fl_operand_value(access->address), BYTES);
    while (w.work.count) {
        const fl_value *value = w.work.items[--w.work.count];
        const fl_inst *inst = value->inst;
        for (uint32_t i = 0; !inst && i < f->nodes[value->block].predecessors.count; i++)
            give_roles(&w, value->incoming[i], value->roles);
        for (uint32_t i = 1; inst && !fl_is_floating(inst) && i < inst->operand_count; i++)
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
    uint32_t pointers = 0;
    for (uint32_t i = 1; i < inst->operand_count; i++) {
        const fl_value *in = fl_operand_value(&inst->operands[i]);
        const fl_origin *origin = fl_ptx_origin_of(f, &inst->operands[i]);
        bool masks = inst->op == FL_OP_AND || inst->op == FL_OP_REM;
        pointers += origin && (origin->sure || !origin->counts);
        /* A pointer that turns into a number may turn another pointer into its own. */
        if ((in && in->loose) || (fl_is_sure(origin) && !value->origin && !masks))
            return true;
    }
    return inst->op == FL_OP_SUB && pointers == 2 && !(value->roles & ~BYTES);
}
