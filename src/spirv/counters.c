/* counters.c: the ranges of loop counters.
 *
 * A counter is a phi or a plain variable that moves by a fixed step, at most once an iteration.
 * A test of one counter against a fixed bound limits the iterations, and so all the others. */
#include "spirv/scope.h"

typedef struct {
    fl_id start, step; /* unsigned invariants */
    bool down;         /* the step is subtracted */
    bool every_time;   /* no iteration skips the step */
} counter;

static const fl_spv_inst *only_store_in(fl_spv_module *m, const fl_spv_id *variable,
                                        const fl_spv_loop *loop) {
    const fl_spv_inst *found = NULL;
    fl_spv_spend(m, variable->stores.count);
    FL_EACH (store, variable->stores) {
        if (!fl_spv_loop_holds(loop, (*store)->block))
            continue;
        if (found || (*store)->block->loop != loop)
            return NULL;
        found = *store;
    }
    return found;
}

static bool reads_before(const fl_spv_inst *value, const fl_spv_inst *store) {
    return value->op == SpvOpLoad && value->args[0] == store->args[0] &&
           fl_spv_loop_holds(store->block->loop, value->block) && fl_spv_precedes(value, store);
}

/* What a variable holds as the loop starts, or 0. */
static fl_id value_on_entry(fl_spv_scope *scope, const fl_spv_loop *loop, const fl_spv_inst *load) {
    const fl_spv_inst *last = NULL;
    FL_EACH (store, fl_spv_info(scope->b.m, load->args[0])->stores)
        if ((*store)->block == loop->entry)
            last = *store;
    if (last)
        return fl_spv_invariant(scope, last->args[1]);
    return loop == scope->loop ? fl_spv_op(&scope->b, SpvOpLoad, load->type, load->args[0]) : 0;
}

/* `update` must add a step to `phi`, or to what the variable held before `store`. */
static bool read_step(fl_spv_scope *scope, fl_id update, const fl_spv_inst *phi,
                      const fl_spv_inst *store, counter *c) {
    fl_spv_module *m = scope->b.m;
    const fl_spv_inst *sum = fl_spv_origin(m, update);
    int sides = sum->op == SpvOpIAdd ? 2 : sum->op == SpvOpISub;
    for (int side = 0; side < sides; side++) {
        const fl_spv_inst *old = fl_spv_origin(m, sum->args[side]);
        fl_id step = (store ? reads_before(old, store) : old == phi)
                         ? fl_spv_invariant(scope, sum->args[1 - side])
                         : 0;
        if (!step)
            continue;
        uint32_t value;
        bool negative = fl_spv_constant(m, step, &value) && value > INT32_MAX;
        c->step = negative ? fl_spv_number(m, -value) : fl_spv_as_uint(&scope->b, step);
        c->down = negative != (sum->op == SpvOpISub);
        return true;
    }
    return false;
}

/* Whether `value` is a counter of the loop, as it stood when the iteration began. */
static bool read_counter(fl_spv_scope *scope, const fl_spv_loop *loop, const fl_spv_inst *value,
                         counter *c) {
    fl_spv_module *m = scope->b.m;
    fl_id start = 0;
    if (!loop->latch || !value->type || !fl_spv_is_int32(fl_spv_def(m, value->type)))
        return false;
    if (value->op == SpvOpPhi && value->block == loop->header && value->count == 4) {
        int inner = value->args[1] == loop->latch->label->result ? 0 : 2;
        c->every_time = true;
        if (read_step(scope, value->args[inner], value, NULL, c))
            start = fl_spv_invariant(scope, value->args[2 - inner]);
    } else if (value->op == SpvOpLoad && fl_spv_info(m, value->args[0])->plain_variable) {
        const fl_spv_inst *store = only_store_in(m, fl_spv_info(m, value->args[0]), loop);
        if (!store || !reads_before(value, store) ||
            !read_step(scope, store->args[1], NULL, store, c))
            return false;
        c->every_time = fl_spv_dominates(scope->flow, store->block, loop->latch);
        start = value_on_entry(scope, loop, value);
    }
    c->start = start ? fl_spv_as_uint(&scope->b, start) : 0;
    return start;
}

typedef struct {
    bool is_signed, less, or_equal;
} comparison;

static bool read_comparison(SpvOp op, comparison *c) {
    switch (op) {
    case SpvOpSLessThan:
    case SpvOpULessThan:
    case SpvOpSLessThanEqual:
    case SpvOpULessThanEqual:
    case SpvOpSGreaterThan:
    case SpvOpUGreaterThan:
    case SpvOpSGreaterThanEqual:
    case SpvOpUGreaterThanEqual:
        /* They are numbered in the order U, S of >, >=, <, <=. */
        *c = (comparison){(op - SpvOpUGreaterThan) & 1, (op - SpvOpUGreaterThan) & 4,
                          (op - SpvOpUGreaterThan) & 2};
        return true;
    default:
        return false;
    }
}

/* The numbers of the iterations, from 0, in which `counter test bound` holds. Flipping bits turns
 * every case into an unsigned count upwards, which must not wrap in the step that ends it. */
static const fl_spv_range *count_iterations(fl_spv_scope *scope, const counter *c, comparison test,
                                            fl_id bound) {
    fl_spv_builder *b = &scope->b;
    uint32_t flip = (test.is_signed ? 1U << 31 : 0) ^ (c->down ? UINT32_MAX : 0);
    fl_id zero = fl_spv_number(b->m, 0);
    fl_id start = fl_spv_math_n(b, SpvOpBitwiseXor, c->start, flip);
    fl_id top = fl_spv_math_n(b, SpvOpBitwiseXor, fl_spv_as_uint(b, bound), flip);
    top = fl_spv_math_n(b, SpvOpISub, top, !test.or_equal);
    fl_id ok = fl_spv_math(b, SpvOpULessThan, top, fl_spv_math(b, SpvOpIAdd, top, c->step));
    fl_id runs = fl_spv_math(b, SpvOpULessThanEqual, start, top);
    fl_id distance = fl_spv_select(b, runs, fl_spv_math(b, SpvOpISub, top, start), zero);
    uint32_t ignored;
    fl_id divisor = fl_spv_constant(b->m, c->step, &ignored)
                        ? c->step
                        : fl_spv_select(b, ok, c->step, fl_spv_number(b->m, 1));
    return fl_spv_new_range(scope, zero, fl_spv_math(b, SpvOpUDiv, distance, divisor), ok);
}

/* `taken` is a block that every whole iteration enters, and only from `branch`. */
static const fl_spv_range *read_test(fl_spv_scope *scope, fl_spv_loop *loop,
                                     const fl_spv_inst *branch, const fl_spv_block *taken) {
    fl_spv_module *m = scope->b.m;
    if (branch->op != SpvOpBranchConditional || branch->args[1] == branch->args[2])
        return NULL;
    bool negated = branch->args[2] == taken->label->result;
    const fl_spv_inst *condition = fl_spv_origin(m, branch->args[0]);
    if (condition->op == SpvOpLogicalNot) {
        negated = !negated;
        condition = fl_spv_origin(m, condition->args[0]);
    }
    comparison test;
    if (!read_comparison(condition->op, &test))
        return NULL;
    test.less ^= negated;
    test.or_equal ^= negated;
    for (int side = 0; side < 2; side++, test.less = !test.less) {
        counter c;
        if (!read_counter(scope, loop, fl_spv_origin(m, condition->args[side]), &c) ||
            !c.every_time || test.less == c.down)
            continue;
        loop->counted = true;
        fl_id bound = fl_spv_invariant(scope, condition->args[1 - side]);
        if (bound)
            return count_iterations(scope, &c, test, bound);
    }
    return NULL;
}

/* Of the tests on the way from the header to the latch, the earliest one covers the most. */
static void find_test(fl_spv_scope *scope, fl_spv_loop *loop) {
    const fl_spv_flow *flow = scope->flow;
    loop->stamp = scope->b.m->stamp;
    loop->iterations = NULL;
    for (const fl_spv_block *block = loop->latch; block != loop->header;) {
        const fl_flow_node *node = &flow->nodes[block->index];
        if (node->parent == FL_NO_NODE)
            return;
        const fl_spv_block *above = flow->blocks.items[node->parent];
        const fl_spv_range *iterations = node->predecessors.count == 1 && above->loop == loop
                                             ? read_test(scope, loop, above->last, block)
                                             : NULL;
        if (iterations) {
            loop->iterations = iterations;
            loop->after_test = block;
        }
        block = above;
    }
}

const fl_spv_range *fl_spv_iterations(fl_spv_scope *scope, fl_spv_loop *loop) {
    if (loop->latch && loop->stamp != scope->b.m->stamp)
        find_test(scope, loop);
    return loop->latch ? loop->iterations : NULL;
}

bool fl_spv_loop_is_counted(fl_spv_scope *scope) {
    fl_spv_iterations(scope, scope->loop);
    return scope->loop->counted;
}

const fl_spv_range *fl_spv_counter_range(fl_spv_scope *scope, const fl_spv_inst *value,
                                         const fl_spv_block *at) {
    if (!scope->loop || !fl_spv_loop_holds(scope->loop, at))
        return NULL;
    for (fl_spv_loop *loop = at->loop; loop != scope->loop->parent; loop = loop->parent) {
        counter c;
        if (!read_counter(scope, loop, value, &c))
            continue;
        if (!fl_spv_iterations(scope, loop) || !fl_spv_dominates(scope->flow, loop->after_test, at))
            return NULL;
        const fl_spv_range *moved = fl_spv_range_scale(scope, loop->iterations, c.step);
        if (c.down)
            moved = fl_spv_range_negate(scope, moved);
        fl_id zero = fl_spv_number(scope->b.m, 0);
        return fl_spv_range_add(scope, fl_spv_new_range(scope, c.start, zero, moved->ok), moved);
    }
    return NULL;
}
