/* guard.c: puts a test before a run of accesses. A failed test never reports by itself: it selects
 * a copy of the run that asks the judge about each access.
 *   before:      ld.global.f32 %f1, [%rd4];
 *   after:       <%ok = 4 bytes at %rd4 are within the origin's bounds>
 *          @!%ok bra slow;
 *                ld.global.f32 %f1, [%rd4];
 *   and apart:   slow: <%go = the judge allows it>
 *                mov.b32 %f1, 0;
 *           @%go ld.global.f32 %f1, [%rd4]; */
#include <inttypes.h>

#include "ptx/writer.h"

enum { MOST_ACCESSES = 2 * FL_LONGEST_RUN };

/* Accesses at constant distances from one register are tested as one, and as if they all ran. */
typedef struct {
    const fl_access *access;
    int64_t first, end;
    uint8_t needs;
    bool guarded; /* all by the same predicate */
} extent;

static const char *test(fl_writer *w, const extent *e, const char *before) {
    const fl_access *access = e->access;
    const char *address = fl_address_at(w, access, e->first);
    const fl_origin *origin = access->origin;
    bool near = origin && origin->kind == FL_ORIGIN_OPAQUE &&
                fl_operand_value(access->address) == origin->value && e->first >= 0 &&
                e->end <= FL_PADDING && !access->stride;
    const char *ok = fl_test_needs(w, access, e->needs, address, e->end - e->first, near,
                                   e->guarded ? NULL : before);
    if (!e->guarded || !ok)
        return ok ? ok : before;
    ok = fl_or_skipped(w, access->inst, ok);
    return before ? fl_compute(w, 1, "and.pred", "%s, %s", before, ok) : ok;
}

static bool merge(extent *e, const extent *other) {
    const fl_access *a = e->access;
    const fl_access *b = other->access;
    const fl_value *base = fl_operand_value(a->address);
    if (!base || base != fl_operand_value(b->address) || a->space != b->space || a->stride ||
        b->stride || a->align != b->align || (e->first - other->first) % a->align)
        return false;
    e->first = FL_MIN(e->first, other->first);
    e->end = FL_MAX(e->end, other->end);
    e->needs |= other->needs;
    e->guarded &= fl_operand_value(&a->inst->guard) == fl_operand_value(&b->inst->guard) &&
                  a->inst->guard.negated == b->inst->guard.negated;
    return true;
}

static const char *test_run(fl_writer *w, const fl_run *run) {
    FL_ARRAY(extent) extents = {0};
    for (uint32_t i = 0; i < run->count; i++) {
        for (uint32_t j = 0; j < run->insts[i]->access_count; j++) {
            const fl_access *access = fl_access_of(w, run->insts[i], j);
            int64_t offset = access->address->offset;
            extent e = {access, offset, offset + access->width, w->needs[access->site],
                        access->inst->guard.count};
            bool merged = !e.needs;
            FL_EACH (other, extents)
                merged = merged || merge(other, &e);
            if (!merged)
                FL_PUSH(w->arena, extents, e);
        }
    }
    const char *ok = NULL;
    FL_EACH (e, extents)
        ok = test(w, e, ok);
    return ok;
}

static bool reads_its_result(const fl_inst *inst) {
    FL_EACH_TOKEN (written, inst)
        FL_EACH_TOKEN (read, inst)
            if (written->written && !read->written && read->reg == written->reg)
                return true;
    return false;
}

/* Where it can, it clears them whatever the test said. A register that only a guarded load writes
 * counts as in use from the top of the function. */
void fl_write_zeros(fl_writer *w, const fl_inst *inst, const char *allowed) {
    bool reads = reads_its_result(inst);
    FL_EACH_TOKEN (token, inst) {
        if (!token->written)
            continue;
        unsigned bits = token->reg->bits;
        const char *when = reads                    ? fl_format(w, "@!%s ", allowed)
                           : token->reg->values > 1 ? fl_guard_prefix(w, inst)
                                                    : "";
        const char *name = fl_token_text(w, token);
        if (bits == 1)
            fl_emit(w, "%smov.pred %s, 0", when, name);
        else if (bits == 8)
            fl_emit(w, "%scvt.u8.u32 %s, 0", when, name);
        else if (bits == 128)
            fl_emit(w, "%smov.b128 %s, {0, 0}", when, name);
        else
            fl_emit(w, "%smov.b%u %s, 0", when, bits, name);
    }
}

static bool are_alike(const fl_writer *w, const fl_access *a, const fl_access *b) {
    return a->origin == b->origin && a->space == b->space && a->width == b->width &&
           a->align == b->align && a->loose == b->loose && w->needs[a->site] == w->needs[b->site] &&
           fl_slot_of(w, a) == fl_slot_of(w, b);
}

typedef struct {
    const fl_access *access;
    const char *bits; /* NULL until it is judged, and if it has no check */
    uint32_t bit;
} verdict;

/* Judges the first together with the later ones that are like it. */
static void judge_alike(fl_writer *w, verdict *first, const verdict *end) {
    const fl_access *alike[MOST_ACCESSES];
    verdict *theirs[MOST_ACCESSES];
    uint32_t count = 0;
    for (verdict *v = first; v < end; v++) {
        if (are_alike(w, first->access, v->access)) {
            theirs[count] = v;
            alike[count++] = v->access;
        }
    }
    fl_mark_place(w, first->access->inst->place);
    const char *bits = fl_write_judge(w, alike, count);
    for (uint32_t i = 0; i < count; i++)
        *theirs[i] = (verdict){alike[i], bits, i};
}

static const char *is_allowed(fl_writer *w, const verdict *v) {
    if (!v->bits)
        return fl_compute(w, 1, "mov.pred", "1");
    return fl_also(w, NULL, "ne.u32", fl_compute(w, 32, "and.b32", "%s, %u", v->bits, 1U << v->bit),
                   "0");
}

/* An access that does not run is never blocked. */
static void write_judged(fl_writer *w, const fl_inst *inst, const verdict *v) {
    const char *allowed = is_allowed(w, v);
    if (inst->access_count == 2 && !fl_is_copy(inst))
        allowed = fl_compute(w, 1, "and.pred", "%s, %s", allowed, is_allowed(w, v + 1));
    const char *go = fl_and_runs(w, inst, allowed);
    if (!fl_is_copy(inst)) {
        fl_write_zeros(w, inst, allowed);
        fl_copy_inst(w, inst, go, NULL);
        return;
    }
    /* A copy whose source is blocked stores zeros. */
    const fl_operand *to = v->access->address;
    const char *readable = is_allowed(w, v + 1);
    fl_copy_inst(w, inst, fl_compute(w, 1, "and.pred", "%s, %s", go, readable), NULL);
    const char *fill = fl_compute(w, 1, "and.pred", "%s, !%s", go, readable);
    for (uint32_t at = 0; at < v->access->width; at += 4)
        fl_emit(w, "@%s st.shared.u32 [%s+%" PRId64 "], 0", fill, fl_base_text(w, to),
                to->offset + at);
}

/* All are judged before any is done, so that no loaded value takes up a register meanwhile. */
void fl_write_slow_run(fl_writer *w, const fl_run *run) {
    verdict verdicts[MOST_ACCESSES];
    verdict *end = verdicts;
    for (uint32_t i = 0; i < run->count; i++)
        for (uint32_t j = 0; j < run->insts[i]->access_count; j++)
            *end++ = (verdict){fl_access_of(w, run->insts[i], j)};
    for (verdict *v = verdicts; v < end; v++)
        if (!v->bits && w->needs[v->access->site])
            judge_alike(w, v, end);
    for (const verdict *v = verdicts; v < end; v += v->access->inst->access_count)
        write_judged(w, v->access->inst, v);
}

const char *fl_write_quick_run(fl_writer *w, const fl_run *run, bool together) {
    fl_mark_place(w, run->insts[0]->place);
    const char *ok = test_run(w, run);
    const char *slow = fl_new_label(w);
    if (ok && together) {
        const char *mask = fl_new_register(w, 32);
        fl_emit(w, "activemask.b32 %s", mask);
        ok = fl_compute(w, 1, "vote.sync.all.pred", "%s, %s", ok, mask);
    }
    if (ok)
        fl_branch(w, fl_not(w, ok), slow);
    for (uint32_t i = 0; i < run->count; i++)
        fl_copy_inst(w, run->insts[i], NULL, NULL);
    return slow;
}
