/* paths.c: the facts that hold in each block, from the branches that lead to it. */
#include "ptx/prover.h"

static fl_path with_fact(fl_prover *p, fl_path path, const fl_form *form) {
    if (!form || path.dead)
        return path;
    p->fuel -= 4;
    path.dead = fl_form_most(form, path.facts, -1) < 0;
    if (form->count)
        path.facts = fl_premise_add(p->arena, path.facts, form);
    return path;
}

typedef struct {
    const fl_operand *left, *right;
    fl_type type;
    uint32_t block;
} comparison;

/* left + gap <= right */
static fl_path assume_order(fl_prover *p, fl_path path, comparison c, int64_t gap) {
    fl_point at = {c.block, &path};
    const fl_form *right = fl_number_of(p, c.right, c.type, at);
    const fl_form *bits = fl_form_of_operand(p, c.left, c.block);
    const fl_form *left = fl_unwrapped(p, bits, c.type, at);
    /* Unsigned and below a positive signed number, it cannot be negative: one test does both. */
    if (!left && right && c.type.kind != 's' &&
        fl_fits(p, right, (fl_interval){0, INT64_MAX >> (64 - c.type.bits)}, at)) {
        left = fl_unwrapped(p, bits, (fl_type){c.type.bits, 's'}, at);
        path = with_fact(p, path, left);
    }
    if (!left)
        left = fl_number_of(p, c.left, c.type, at);
    return with_fact(p, path, fl_form_sum(p->arena, 1, right, -1, left, -gap));
}

static fl_path assume_equality(fl_prover *p, fl_path path, comparison c, bool equal,
                               const fl_form **unequal) {
    fl_point at = {c.block, &path};
    const fl_form *gap = fl_form_wrapping(p->arena, 1, fl_form_of_operand(p, c.left, c.block), -1,
                                          fl_form_of_operand(p, c.right, c.block), 0);
    if (!gap)
        return path;
    if (unequal && !equal)
        *unequal = fl_form_reduce(p->arena, gap, c.type.bits);
    /* Whatever its sign, what is not zero is at least one when it is read as unsigned. */
    if (!equal && fl_is_number(c.right) && !c.right->offset &&
        !fl_unwrapped(p, gap, (fl_type){c.type.bits, 'u'}, at))
        path =
            with_fact(p, path,
                      fl_form_scale(p->arena, 1,
                                    fl_number_of(p, c.left, (fl_type){c.type.bits, 'u'}, at), -1));
    gap = fl_unwrapped(p, gap, (fl_type){c.type.bits, 's'}, at);
    if (!gap)
        return path;
    if (equal)
        return with_fact(p, with_fact(p, path, gap), fl_form_scale(p->arena, -1, gap, 0));
    if (fl_fits(p, gap, (fl_interval){0, FL_INFINITE}, at))
        return with_fact(p, path, fl_form_scale(p->arena, 1, gap, -1));
    if (fl_fits(p, gap, (fl_interval){-FL_INFINITE, 0}, at))
        return with_fact(p, path, fl_form_scale(p->arena, -1, gap, -1));
    return path;
}

static fl_path assume_comparison(fl_prover *p, fl_path path, const fl_inst *setp, bool truth,
                                 uint32_t block, const fl_form **unequal) {
    comparison c = {&setp->operands[1], &setp->operands[2], setp->type, block};
    if (fl_ptx_has(setp, "eq ne "))
        return assume_equality(p, path, c, fl_ptx_has(setp, "eq ") == truth, unequal);
    if (fl_ptx_has(setp, "lo ls hi hs "))
        c.type.kind = 'u';
    if (fl_ptx_has(setp, "lt le lo ls ") != truth)
        c = (comparison){c.right, c.left, c.type, block};
    return assume_order(p, path, c, fl_ptx_has(setp, "lt gt lo hi ") == truth);
}

/* One of two things holds. That says something only if the other cannot. */
static fl_path assume_either(fl_prover *p, fl_path path, const fl_inst *inst, bool truth,
                             uint32_t block) {
    fl_path first = fl_assume(p, path, &inst->operands[1], truth, block, NULL);
    fl_path second = fl_assume(p, path, &inst->operands[2], truth, block, NULL);
    return first.dead ? second : second.dead ? first : path;
}

fl_path fl_assume(fl_prover *p, fl_path path, const fl_operand *predicate, bool truth,
                  uint32_t block, const fl_form **unequal) {
    const fl_inst *inst = fl_ptx_definition(fl_operand_value(predicate));
    truth ^= predicate->negated;
    if (fl_is_number(predicate))
        path.dead |= (predicate->offset != 0) != truth;
    if (!inst || path.dead || p->depth >= FL_DEEPEST_PROOF || --p->fuel <= 0)
        return path;
    p->depth++;
    bool two_inputs = inst->operand_count == 3;
    if (inst->op == FL_OP_SETP && two_inputs && fl_is_integer(inst->type)) {
        path = assume_comparison(p, path, inst, truth, block, unequal);
    } else if ((inst->op == FL_OP_NOT || inst->op == FL_OP_MOV) && inst->operand_count == 2) {
        path = fl_assume(p, path, &inst->operands[1], truth == (inst->op == FL_OP_MOV), block,
                         unequal);
    } else if (two_inputs && inst->op == (truth ? FL_OP_AND : FL_OP_OR)) {
        path = fl_assume(p, path, &inst->operands[1], truth, block, unequal);
        path = fl_assume(p, path, &inst->operands[2], truth, block, unequal);
    } else if (two_inputs && (inst->op == FL_OP_AND || inst->op == FL_OP_OR)) {
        path = assume_either(p, path, inst, truth, block);
    }
    p->depth--;
    return path;
}

fl_path fl_path_along(fl_prover *p, uint32_t from, uint32_t to) {
    fl_path path = *fl_path_at(p, (fl_point){from});
    const fl_inst *last = fl_ptx_terminator(p->f, from);
    if (!last || !last->guard.count || last->op == FL_OP_BRX)
        return path;
    bool taken = last->op == FL_OP_BRA && fl_ptx_target(p->f, last) == to;
    return taken && to == from + 1 ? path : fl_assume(p, path, &last->guard, taken, from, NULL);
}

fl_path fl_path_entering(fl_prover *p, uint32_t block) {
    const fl_function *f = p->f;
    fl_path only = {.dead = true};
    FL_EACH (from, f->nodes[block].predecessors) {
        bool back = fl_is_back_edge(f, *from, block);
        if (!fl_reachable(&f->nodes[*from]) ||
            (back && fl_dominates(&f->nodes[block], &f->nodes[*from])))
            continue;
        fl_path path = back ? (fl_path){0} : fl_path_along(p, *from, block);
        if (back || (!path.dead && !only.dead))
            return *fl_path_at(p, (fl_point){f->nodes[block].parent});
        if (!path.dead)
            only = path;
    }
    return only;
}

const fl_path *fl_path_at(fl_prover *p, fl_point at) {
    static const fl_path nothing;
    const void **slot = &p->paths[at.block];
    if (at.path || *slot)
        return at.path ? at.path : *slot;
    if (!at.block || p->depth >= FL_DEEPEST_PROOF || --p->fuel <= 0)
        return &nothing;
    p->depth++;
    fl_path path = fl_path_entering(p, at.block);
    const fl_loop *loop = fl_loop_headed_by(p->f, at.block);
    if (loop && !path.dead)
        path.facts = fl_premise_add(p->arena, path.facts, fl_solve_loop(p, loop)->invariant);
    p->depth--;
    return fl_remember(p, slot, at.block, fl_arena_copy(p->arena, &path, 1, sizeof path));
}
