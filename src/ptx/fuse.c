/* fuse.c: keeps floating-point results as they were. ptxas fuses a product into the sums that use
 * it only if no branch comes between, so where a check adds one, this does the fusing instead.
 *   before:      mul.f32 %f3, %f1, %f2;  <a check>  sub.f32 %f5, %f3, %f4;
 *   after:       mul.f32 %f3, %f1, %f2;  <a check>  fma.rn.f32 %f5, %f1, %f2, <minus %f4>;
 *
 * The rules are ptxas's own, and a test holds them to it. Every use of the product must be a sum.
 * Products with one use go first. Of two in one sum it is the one with fewer uses, or the left. */
#include "ptx/writer.h"

typedef struct fl_product {
    const fl_inst *mul;
    uint32_t sums, last_use;
    bool barred, taken;
    const char *factors[2]; /* copies, since their registers may change before the sum */
} product;

/* A value that is a product, perhaps through negations and moves. */
typedef struct fl_term_of {
    product *product;
    bool negated;
} term;

/* ".f32" or ".ftz.f32": what follows the name of an instruction that is free to round or not. */
static fl_span kind_of(const fl_inst *inst) {
    bool loose =
        inst->type.kind == 'f' && !fl_ptx_has(inst, "rn rz rm rp ") && inst->operand_count == 3;
    return loose ? (fl_span){inst->opcode.at + inst->name.size, inst->opcode.size - inst->name.size}
                 : (fl_span){"", 0};
}

static term term_of(const fl_writer *w, const fl_operand *operand) {
    const fl_value *value = fl_operand_value(operand);
    return value ? w->terms[value->index] : (term){0};
}

static bool is_sum_of(const fl_writer *w, const fl_inst *inst, const product *p) {
    return (inst->op == FL_OP_ADD || inst->op == FL_OP_SUB) && kind_of(inst).size &&
           fl_ptx_has(inst, "ftz ") == fl_ptx_has(p->mul, "ftz ") &&
           inst->type.bits == p->mul->type.bits &&
           term_of(w, &inst->operands[1]).product != term_of(w, &inst->operands[2]).product;
}

static void note_uses(fl_writer *w, const fl_inst *inst, const uint32_t *stretch) {
    bool plain = !inst->guard.count && inst->operand_count && fl_operand_value(inst->operands);
    FL_EACH_TOKEN (token, inst) {
        term in = token->value && !token->written ? w->terms[token->value->index] : (term){0};
        if (!in.product)
            continue;
        in.product->last_use = FL_MAX(in.product->last_use, inst->index);
        in.product->barred |= stretch[inst->index] != stretch[in.product->mul->index];
        if (plain && (inst->op == FL_OP_MOV || (inst->op == FL_OP_NEG && inst->type.kind == 'f')) &&
            inst->operands[1].simple)
            w->terms[inst->operands[0].base->value->index] =
                (term){in.product, in.negated ^ (inst->op == FL_OP_NEG)};
        else if (is_sum_of(w, inst, in.product))
            in.product->sums++;
        else
            in.product->barred = true;
    }
    if (plain && inst->op == FL_OP_MUL && kind_of(inst).size && !fl_ptx_has(inst, "sat "))
        w->terms[inst->operands[0].base->value->index].product =
            fl_arena_copy(w->arena, &(product){inst}, 1, sizeof(product));
}

static bool branches(const fl_inst *inst) {
    return fl_hides_a_call(inst) || fl_ends_block(inst) || inst->op == FL_OP_CALL ||
           (inst->guard.count && inst->access_count);
}

/* Numbers the instructions by the stretch without branches that each is in. */
static uint32_t *find_stretches(const fl_writer *w) {
    const fl_function *f = w->f;
    uint32_t *stretch = FL_NEW(w->arena, uint32_t, f->insts.count);
    for (uint32_t i = 1; i < f->insts.count; i++) {
        const fl_inst *inst = &f->insts.items[i];
        bool joins = inst->op == FL_OP_LABEL && f->nodes[inst->block].predecessors.count != 1;
        stretch[i] = joins || branches(inst - 1) ? i : stretch[i - 1];
    }
    return stretch;
}

static void find_products(fl_writer *w, const uint32_t *stretch) {
    const fl_function *f = w->f;
    FL_EACH (block, f->order)
        FL_EACH_INST (inst, f, *block)
            note_uses(w, inst, stretch);
    FL_EACH (each, f->values) {
        const fl_value *phi = *each;
        for (uint32_t i = 0; !phi->inst && phi->used && i < f->nodes[phi->block].predecessors.count;
             i++)
            if (phi->incoming[i] && w->terms[phi->incoming[i]->index].product)
                w->terms[phi->incoming[i]->index].product->barred = true;
    }
}

/* Marks the stretches in which a check parts a product from one of its sums. */
static bool *find_parted(const fl_writer *w, const uint32_t *stretch) {
    const fl_function *f = w->f;
    bool *parted = FL_NEW(w->arena, bool, f->insts.count);
    uint32_t *checks_before = FL_NEW(w->arena, uint32_t, f->insts.count + 1);
    FL_EACH (inst, f->insts)
        checks_before[inst->index + 1] =
            checks_before[inst->index] +
            (w->deferred[inst->index] || fl_is_checked(w, inst) || fl_flushes(w, inst));
    FL_EACH (value, f->values) {
        const product *p = w->terms[(*value)->index].product;
        if (p && !p->barred && checks_before[p->last_use] > checks_before[p->mul->index])
            parted[stretch[p->mul->index]] = true;
    }
    return parted;
}

/* Once a sum takes one product, the other is used as a plain number. */
static void choose(fl_writer *w, const fl_inst *sum, uint32_t most_uses) {
    for (uint8_t side = 1; side <= 2 && !w->fused_side[sum->index]; side++) {
        product *own = term_of(w, &sum->operands[side]).product;
        product *other = term_of(w, &sum->operands[3 - side]).product;
        if (!own || own->barred || own->sums > most_uses ||
            (other && !other->barred && other->sums < own->sums))
            continue;
        w->fused_side[sum->index] = side;
        own->taken = true;
        if (other)
            other->barred = true;
    }
}

void fl_choose_fused(fl_writer *w) {
    const fl_function *f = w->f;
    w->terms = FL_NEW(w->arena, term, f->values.count);
    w->fused_side = FL_NEW(w->arena, uint8_t, f->insts.count);
    if (w->kernel->info.debug)
        return;
    const uint32_t *stretch = find_stretches(w);
    find_products(w, stretch);
    const bool *parted = find_parted(w, stretch);
    for (int pass = 0; pass < 2; pass++)
        FL_EACH (inst, f->insts)
            if ((inst->op == FL_OP_ADD || inst->op == FL_OP_SUB) && parted[stretch[inst->index]] &&
                kind_of(inst).size)
                choose(w, inst, pass ? UINT32_MAX : 1);
}

static const char *negated(fl_writer *w, const fl_inst *inst, const char *value) {
    const char *end = inst->opcode.at + inst->opcode.size;
    const char *type = memrchr(inst->opcode.at, '.', (size_t)inst->opcode.size);
    return fl_compute(w, inst->type.bits, fl_format(w, "neg%.*s", (int)(end - type), type), "%s",
                      value);
}

bool fl_write_fused(fl_writer *w, const fl_inst *inst) {
    product *made = inst->op == FL_OP_MUL && inst->operand_count == 3
                        ? term_of(w, inst->operands).product
                        : NULL;
    for (int i = 0; made && made->taken && i < 2; i++) {
        if (!made->factors[i])
            made->factors[i] = fl_new_register(w, inst->type.bits);
        fl_emit(w, "mov.b%u %s, %s", inst->type.bits, made->factors[i],
                fl_operand_text(w, &inst->operands[i + 1]));
    }
    int side = w->fused_side[inst->index];
    term t = side ? term_of(w, &inst->operands[side]) : (term){0};
    if (!t.product)
        return false;
    bool subtracts = inst->op == FL_OP_SUB;
    const char *factor = t.product->factors[0];
    const char *addend = fl_operand_text(w, &inst->operands[3 - side]);
    fl_mark_place(w, inst->place);
    if (t.negated != (subtracts && side == 2))
        factor = negated(w, inst, factor);
    if (subtracts && side == 1)
        addend = negated(w, inst, addend);
    fl_emit(w, "%sfma.rn%.*s %s, %s, %s, %s", fl_guard_prefix(w, inst), FL_SPAN(kind_of(inst)),
            fl_operand_text(w, inst->operands), factor, t.product->factors[1], addend);
    return true;
}
