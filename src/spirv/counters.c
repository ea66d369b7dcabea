/* counters.c: the ranges of loop counters.
 *
 * A counter is a phi or a plain variable that moves by a fixed step or factor, at most once an
 * iteration. A test of one counter against a fixed bound limits the iterations, and so all the
 * others. */
#include "spirv/scope.h"

typedef struct {
    const fl_spv_range *start; /* may be NULL in a constant scope */
    fl_id step;                /* an unsigned invariant, or 0 if there is a factor */
    uint32_t factor;
    bool down;       /* it is divided, or the step is subtracted */
    bool keeps_sign; /* as it is divided */
    bool every_time; /* no iteration skips the step */
} counter;

/* Of a start or a bound. Outside a constant scope, a range would make the test fail too often. */
static const fl_spv_range *range_of_end(fl_spv_scope *scope, fl_id id, const fl_spv_block *at) {
    bool followed = fl_spv_is_constant_scope(scope) || fl_spv_invariant(scope, id);
    return followed ? fl_spv_range_of(scope, id, at) : NULL;
}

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
        return last->args[1];
    return loop == scope->loop ? fl_spv_op(&scope->b, SpvOpLoad, load->type, load->args[0]) : 0;
}

static bool read_step(fl_spv_scope *scope, SpvOp op, fl_id operand, counter *c) {
    fl_spv_module *m = scope->b.m;
    uint32_t value;
    fl_id step = fl_spv_invariant(scope, operand);
    bool constant = step && fl_spv_constant(m, step, &value);
    if (step && (op == SpvOpIAdd || op == SpvOpISub)) {
        bool negative = constant && value > INT32_MAX;
        c->step = negative ? fl_spv_number(m, -value) : fl_spv_as_uint(&scope->b, step);
        c->down = negative != (op == SpvOpISub);
        return true;
    }
    bool shifts = op >= SpvOpShiftRightLogical && op <= SpvOpShiftLeftLogical;
    if (!constant || (shifts ? value > 30 : op != SpvOpIMul && op != SpvOpUDiv && op != SpvOpSDiv))
        return false;
    c->factor = shifts ? 1U << value : value;
    c->down = op != SpvOpShiftLeftLogical && op != SpvOpIMul;
    c->keeps_sign = op == SpvOpShiftRightArithmetic || op == SpvOpSDiv;
    return c->factor > 1 && c->factor <= INT32_MAX;
}

/* `update` must move `phi`, or what the variable held before `store`. */
static bool read_update(fl_spv_scope *scope, fl_id update, const fl_spv_inst *phi,
                        const fl_spv_inst *store, counter *c) {
    fl_spv_module *m = scope->b.m;
    const fl_spv_inst *moved = fl_spv_origin(m, update);
    int sides = moved->op == SpvOpIAdd || moved->op == SpvOpIMul ? 2 : 1;
    for (int side = 0; side < sides && moved->count == 2 && moved->is_id[0] && moved->is_id[1];
         side++) {
        const fl_spv_inst *old = fl_spv_origin(m, moved->args[side]);
        if ((store ? reads_before(old, store) : old == phi) &&
            read_step(scope, moved->op, moved->args[1 - side], c))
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
        if (read_update(scope, value->args[inner], value, NULL, c))
            start = value->args[2 - inner];
    } else if (value->op == SpvOpLoad && fl_spv_info(m, value->args[0])->plain_variable) {
        const fl_spv_inst *store = only_store_in(m, fl_spv_info(m, value->args[0]), loop);
        if (!store || !reads_before(value, store) ||
            !read_update(scope, store->args[1], NULL, store, c))
            return false;
        c->every_time = fl_spv_dominates(scope->flow, store->block, loop->latch);
        start = value_on_entry(scope, loop, value);
    }
    c->start = start ? range_of_end(scope, start, loop->entry) : NULL;
    return c->start || (start && fl_spv_is_constant_scope(scope));
}

static fl_id end_of(fl_spv_scope *scope, const fl_spv_range *range, bool is_signed, bool high) {
    fl_spv_interval ends = fl_spv_interval_of(scope->b.m, range, is_signed);
    return fl_spv_is_constant_scope(scope)
               ? fl_spv_number(scope->b.m, (uint32_t)(high ? ends.high : ends.low))
               : range->low;
}

/* The numbers of the iterations, from 0, in which `counter test bound` holds. Flipping bits turns
 * every case into an unsigned count upwards, which must not wrap in the step that ends it. */
static const fl_spv_range *count_iterations(fl_spv_scope *scope, const counter *c,
                                            fl_spv_comparison test, const fl_spv_range *bound) {
    fl_spv_builder *b = &scope->b;
    uint32_t flip = (test.is_signed ? 1U << 31 : 0) ^ (c->down ? UINT32_MAX : 0);
    fl_id zero = fl_spv_number(b->m, 0);
    fl_id start =
        fl_spv_math_n(b, SpvOpBitwiseXor, end_of(scope, c->start, test.is_signed, c->down), flip);
    fl_id top =
        fl_spv_math_n(b, SpvOpBitwiseXor, end_of(scope, bound, test.is_signed, !c->down), flip);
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

/* The same for a counter with a factor, which must stay positive and must not wrap. */
static const fl_spv_range *count_powers(fl_spv_scope *scope, const counter *c,
                                        fl_spv_comparison test, const fl_spv_range *bound) {
    fl_spv_interval start = fl_spv_interval_of(scope->b.m, c->start, test.is_signed);
    fl_spv_interval limit = fl_spv_interval_of(scope->b.m, bound, test.is_signed);
    int64_t least = c->down ? limit.low + !test.or_equal : start.low;
    int64_t most = c->down ? start.high : limit.high - !test.or_equal;
    if (least < 1 || (c->down ? c->keeps_sign && most > INT32_MAX : most * c->factor > INT32_MAX))
        return NULL;
    int64_t last = 0;
    while ((most /= c->factor) >= least)
        last++;
    return fl_spv_range_from(scope, (fl_spv_interval){0, last});
}

/* Every whole iteration passes `branch`, whose condition then holds or does not. */
static const fl_spv_range *read_test(fl_spv_scope *scope, fl_spv_loop *loop,
                                     const fl_spv_inst *branch, bool holds) {
    fl_spv_module *m = scope->b.m;
    fl_spv_comparison test;
    if (!fl_spv_read_comparison(m, branch->args[0], holds, &test))
        return NULL;
    for (int down = 0; down < 2; down++) {
        counter c = {0};
        if (!read_counter(scope, loop, fl_spv_origin(m, down ? test.larger : test.smaller), &c) ||
            !c.every_time || c.down != down)
            continue;
        loop->counted |= c.step != 0;
        const fl_spv_range *bound =
            range_of_end(scope, down ? test.smaller : test.larger, branch->block);
        if (bound)
            return (c.step ? count_iterations : count_powers)(scope, &c, test, bound);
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
        bool holds;
        const fl_spv_inst *branch = fl_spv_branch_into(flow, block, &holds);
        const fl_spv_range *iterations =
            branch && above->loop == loop ? read_test(scope, loop, branch, holds) : NULL;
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

/* It lies between its start and where it would be if no iteration skipped the factor. */
static const fl_spv_range *range_of_powers(fl_spv_scope *scope, const counter *c,
                                           const fl_spv_range *iterations) {
    fl_spv_interval ends = fl_spv_interval_of(scope->b.m, c->start, false);
    int64_t steps = FL_MIN(fl_spv_interval_of(scope->b.m, iterations, false).high, 32);
    for (; steps && ends.high <= INT32_MAX; steps--)
        ends = c->down ? (fl_spv_interval){ends.low / c->factor, ends.high}
                       : (fl_spv_interval){ends.low, ends.high * c->factor};
    return ends.high <= INT32_MAX ? fl_spv_range_from(scope, ends) : NULL;
}

const fl_spv_range *fl_spv_counter_range(fl_spv_scope *scope, const fl_spv_inst *value,
                                         const fl_spv_block *at) {
    if (!scope->loop || !fl_spv_loop_holds(scope->loop, at))
        return NULL;
    const fl_spv_loop *outside = scope->loop->parent;
    for (fl_spv_loop *loop = at->loop; loop != outside; loop = loop->parent) {
        counter c = {0};
        if (!read_counter(scope, loop, value, &c))
            continue;
        if (!fl_spv_iterations(scope, loop) || !fl_spv_dominates(scope->flow, loop->after_test, at))
            return NULL;
        if (c.factor)
            return range_of_powers(scope, &c, loop->iterations);
        const fl_spv_range *moved = fl_spv_range_scale(scope, loop->iterations, c.step);
        if (c.down)
            moved = fl_spv_range_negate(scope, moved);
        return fl_spv_range_add(scope, c.start, moved);
    }
    return NULL;
}
