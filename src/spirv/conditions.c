/* conditions.c: what the branches above a block say of a value, where their limits are constants.
 *   if (id < half) sums[id + half]      id is below the most that half can be
 *   if (id >= step) sums[id - step]     the difference does not wrap */
#include "spirv/scope.h"

/* Blocks that are looked at, operations that are compared, and limits of limits. */
enum { FARTHEST = 24, DEEPEST_MATCH = 4, DEEPEST_LIMIT = 2 };

bool fl_spv_read_comparison(fl_spv_module *m, fl_id condition, bool holds, fl_spv_comparison *c) {
    const fl_spv_inst *test = fl_spv_origin(m, condition);
    if (test->op == SpvOpLogicalNot) {
        holds = !holds;
        test = fl_spv_origin(m, test->args[0]);
    }
    if (test->op < SpvOpUGreaterThan || test->op > SpvOpSLessThanEqual)
        return false;
    /* They are numbered in the order U, S of >, >=, <, <=. */
    unsigned bits = test->op - SpvOpUGreaterThan;
    bool less = (bits >> 2 & 1) == holds;
    *c = (fl_spv_comparison){test->args[!less], test->args[less], bits & 1,
                             (bits >> 1 & 1) == holds};
    return fl_spv_is_int32(fl_spv_type_of(m, c->smaller));
}

const fl_spv_inst *fl_spv_branch_into(const fl_spv_flow *flow, const fl_spv_block *block,
                                      bool *holds) {
    const fl_flow_node *node = &flow->nodes[block->index];
    if (node->parent == FL_NO_NODE || node->predecessors.count != 1)
        return NULL;
    const fl_spv_inst *branch = flow->blocks.items[node->parent]->last;
    *holds = branch->args[1] == block->label->result;
    return branch->op == SpvOpBranchConditional && branch->args[1] != branch->args[2] ? branch
                                                                                      : NULL;
}

/* A loop that `first` is outside of may repeat its store at any point from its header on. */
static bool stored_between(fl_spv_module *m, const fl_spv_inst *first, const fl_spv_inst *second) {
    const fl_spv_id *variable = fl_spv_info(m, first->args[0]);
    fl_spv_spend(m, variable->stores.count);
    FL_EACH (store, variable->stores) {
        const fl_spv_inst *place = *store;
        for (const fl_spv_loop *loop = place->block->loop; !fl_spv_loop_holds(loop, first->block);
             loop = loop->parent)
            place = loop->header->first;
        if (fl_spv_precedes(first, place) && !fl_spv_precedes(second, place))
            return true;
    }
    return false;
}

/* Unoptimised code computes a value anew for each use. Both must come before the block in question
 * on every path. */
static bool same_value(fl_spv_module *m, fl_id x, fl_id y, int depth) {
    const fl_spv_inst *a = fl_spv_origin(m, x);
    const fl_spv_inst *b = fl_spv_origin(m, y);
    fl_spv_spend(m, 1);
    if (a == b || !depth || a->op != b->op || a->type != b->type || a->count != b->count)
        return a == b;
    if (a->op == SpvOpLoad && fl_spv_info(m, a->args[0])->plain_variable)
        return a->args[0] == b->args[0] &&
               !(fl_spv_precedes(a, b) ? stored_between(m, a, b) : stored_between(m, b, a));
    bool same = a->op == SpvOpLoad ? fl_spv_is_fixed_input(m, a)
                                   : fl_spv_is_chain(a) || fl_spv_is_exact_operation(m, a);
    for (uint32_t i = 0; same && i < a->count; i++)
        same = a->is_id[i] ? same_value(m, a->args[i], b->args[i], depth - 1)
                           : a->args[i] == b->args[i];
    return same;
}

typedef struct {
    fl_spv_comparison items[FARTHEST];
    const fl_spv_block *places[FARTHEST];
    int count;
} facts;

static void learn(fl_spv_module *m, facts *f, const fl_spv_block *at, fl_id condition, bool holds,
                  int depth) {
    const fl_spv_inst *test = fl_spv_origin(m, condition);
    for (int i = 0; depth && test->op == (holds ? SpvOpLogicalAnd : SpvOpLogicalOr) && i < 2; i++)
        learn(m, f, at, test->args[i], holds, depth - 1);
    if (f->count < FARTHEST && fl_spv_read_comparison(m, condition, holds, &f->items[f->count]))
        f->places[f->count++] = at;
}

static void gather(const fl_spv_scope *scope, const fl_spv_block *at, facts *f) {
    f->count = 0;
    for (int steps = 0; steps < FARTHEST && scope->flow->nodes[at->index].parent != FL_NO_NODE;
         steps++) {
        bool holds;
        const fl_spv_inst *branch = fl_spv_branch_into(scope->flow, at, &holds);
        at = scope->flow->blocks.items[scope->flow->nodes[at->index].parent];
        if (branch)
            learn(scope->b.m, f, at, branch->args[0], holds, DEEPEST_MATCH);
    }
}

static void intersect(fl_spv_interval *known, fl_spv_interval other) {
    known->low = FL_MAX(known->low, other.low);
    known->high = FL_MIN(known->high, other.high);
}

const fl_spv_range *fl_spv_narrow(fl_spv_scope *scope, const fl_spv_range *range, fl_id id,
                                  const fl_spv_block *at) {
    fl_spv_module *m = scope->b.m;
    uint32_t ignored;
    if (scope->narrowing == DEEPEST_LIMIT || fl_spv_constant(m, id, &ignored))
        return range;
    fl_spv_interval known[] = {fl_spv_interval_of(m, range, false),
                               fl_spv_interval_of(m, range, true)};
    facts f;
    gather(scope, at, &f);
    scope->narrowing++;
    for (int i = 0; i < f.count; i++) {
        const fl_spv_comparison *c = &f.items[i];
        bool below = same_value(m, id, c->smaller, DEEPEST_MATCH);
        if (!below && !same_value(m, id, c->larger, DEEPEST_MATCH))
            continue;
        fl_spv_interval limit = fl_spv_interval_of(
            m, fl_spv_range_of(scope, below ? c->larger : c->smaller, f.places[i]), c->is_signed);
        intersect(&known[c->is_signed],
                  below ? (fl_spv_interval){INT32_MIN, limit.high - !c->or_equal}
                        : (fl_spv_interval){limit.low + !c->or_equal, UINT32_MAX});
    }
    scope->narrowing--;
    if (known[1].low >= 0 || known[0].high <= INT32_MAX)
        intersect(&known[0], known[1]);
    bool by_sign = known[1].high - known[1].low < known[0].high - known[0].low;
    const fl_spv_range *narrower = fl_spv_range_from(scope, known[by_sign]);
    return narrower ? narrower : range;
}

bool fl_spv_is_at_least(fl_spv_scope *scope, fl_id x, fl_id y, const fl_spv_block *at) {
    facts f;
    gather(scope, at, &f);
    for (int i = 0; i < f.count; i++)
        if (same_value(scope->b.m, x, f.items[i].larger, DEEPEST_MATCH) &&
            same_value(scope->b.m, y, f.items[i].smaller, DEEPEST_MATCH))
            return true;
    return false;
}
