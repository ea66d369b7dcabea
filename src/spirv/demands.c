/* demands.c: builds a scope's one test from the accesses that it covers. Accesses that differ
 * only in their constant offset share one comparison. */
#include "spirv/channel_code.h"
#include "spirv/scope.h"

enum { NEIGHBOURS = 32 }; /* how far back a match is looked for */

static bool same_indices(const fl_spv_address *a, const fl_spv_address *b) {
    bool same = a->path.root == b->path.root && a->element == b->element &&
                a->terms.count == b->terms.count;
    for (uint32_t i = 0; same && i < a->terms.count; i++)
        same = a->terms.items[i].index == b->terms.items[i].index &&
               a->terms.items[i].stride == b->terms.items[i].stride;
    return same;
}

static void demand(fl_spv_scope *scope, const fl_spv_address *address) {
    uint32_t count = scope->demands.count;
    for (uint32_t i = count; i-- > count - FL_MIN(count, NEIGHBOURS);) {
        fl_spv_address *known = &scope->demands.items[i];
        if (same_indices(known, address)) {
            if (fl_spv_least_end(address) > fl_spv_least_end(known))
                *known = *address;
            return;
        }
    }
    FL_PUSH(scope->b.m->arena, scope->demands, *address);
}

bool fl_spv_cover(fl_spv_scope *scope, const fl_spv_inst *access) {
    fl_spv_builder *b = &scope->b;
    fl_spv_address farthest = fl_spv_address_of(b->m, access);
    /* Before an access that may never run, its element need not be a descriptor at all. */
    if (farthest.element && (scope->everything || scope->loop ||
                             !(farthest.element = fl_spv_invariant(scope, farthest.element))))
        return false;
    fl_id ok = fl_spv_truth(b->m, true);
    FL_EACH (term, farthest.terms) {
        const fl_spv_range *range = fl_spv_range_of(scope, term->index, access->block);
        if (!range)
            return false;
        term->index = fl_spv_math(b, SpvOpIAdd, range->low, range->span);
        ok = fl_spv_math(b, SpvOpLogicalAnd, ok, range->ok);
        fl_spv_require(b, &ok, SpvOpULessThanEqual, range->low, term->index);
    }
    /* A test that can never hold would only cost the other accesses their fast path. */
    if (ok == fl_spv_truth(b->m, false))
        return false;
    scope->ok = fl_spv_math(b, SpvOpLogicalAnd, scope->ok, ok);
    demand(scope, &farthest);
    return true;
}

fl_id fl_spv_emit_test(fl_spv_scope *scope) {
    fl_spv_builder *b = &scope->b;
    fl_id ok = scope->ok;
    FL_EACH (address, scope->demands) {
        fl_id size = fl_spv_emit_size(b, address);
        ok = fl_spv_math(b, SpvOpLogicalAnd, ok, fl_spv_emit_fits(b, address, size));
    }
    return ok;
}
