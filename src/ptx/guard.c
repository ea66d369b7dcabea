/* guard.c: puts a test before a run of accesses. A failed test never reports by itself: it selects
 * a copy of the run that asks the judge about each access.
 *   before:      ld.global.f32 %f1, [%rd4];
 *   after:       <%ok = 4 bytes at %rd4 are within the origin's bounds>
 *          @!%ok bra slow;
 *                ld.global.f32 %f1, [%rd4];
 *          back:
 *   and apart:   slow: <%go = the judge allows it>
 *           @%go ld.global.f32 %f1, [%rd4];
 *          @!%go mov.b32 %f1, 0;
 *                bra back; */
#include <inttypes.h>

#include "ptx/writer.h"

/* Accesses at constant distances from one register are tested as one. */
typedef struct {
    const fl_access *access;
    int64_t first, end;
    uint8_t needs;
} extent;

static const char *test(fl_writer *w, const extent *e, const char *before) {
    const fl_access *access = e->access;
    const char *address = fl_address_at(w, access, e->first);
    const fl_origin *origin = access->origin;
    bool near = origin && origin->kind == FL_ORIGIN_OPAQUE &&
                fl_operand_value(access->address) == origin->value && e->first >= 0 &&
                e->end <= FL_PADDING;
    bool guarded = access->inst->guard.count;
    const char *ok = guarded ? NULL : before;
    if (e->needs & FL_NEED_BOUNDS)
        ok = fl_test_bounds(w, access, address, fl_number(w, e->end - e->first), near, ok);
    if (e->needs & FL_NEED_ALIGNMENT)
        ok = fl_test_alignment(w, access, address, ok);
    if (!guarded || !ok)
        return ok ? ok : before;
    ok = fl_compute(w, 1, "or.pred", "%s, %s", ok, fl_guard_text(w, access->inst, true));
    return before ? fl_compute(w, 1, "and.pred", "%s, %s", before, ok) : ok;
}

static bool merge(extent *e, const extent *other) {
    const fl_access *a = e->access;
    const fl_access *b = other->access;
    const fl_value *base = fl_operand_value(a->address);
    if (!base || base != fl_operand_value(b->address) || a->space != b->space ||
        a->inst->guard.count || b->inst->guard.count || a->align != b->align ||
        (e->first - other->first) % a->align)
        return false;
    e->first = FL_MIN(e->first, other->first);
    e->end = FL_MAX(e->end, other->end);
    e->needs |= other->needs;
    return true;
}

static const char *test_run(fl_writer *w, const fl_run *run) {
    FL_ARRAY(extent) extents = {0};
    for (uint32_t i = 0; i < run->count; i++) {
        for (uint32_t j = 0; j < run->insts[i]->access_count; j++) {
            const fl_access *access = fl_access_of(w, run->insts[i], j);
            int64_t offset = access->address->offset;
            extent e = {access, offset, offset + access->width, w->needs[access->site]};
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

void fl_write_zeros(fl_writer *w, const fl_inst *inst, const char *allowed) {
    FL_EACH_TOKEN (token, inst) {
        unsigned bits = token->written ? token->reg->bits : 0;
        const char *name = fl_token_text(w, token);
        if (bits == 1)
            fl_emit(w, "@!%s mov.pred %s, 0", allowed, name);
        else if (bits == 8)
            fl_emit(w, "@!%s cvt.u8.u32 %s, 0", allowed, name);
        else if (bits == 128)
            fl_emit(w, "@!%s mov.b128 %s, {0, 0}", allowed, name);
        else if (bits)
            fl_emit(w, "@!%s mov.b%u %s, 0", allowed, bits, name);
    }
}

static const char *bit_of(fl_writer *w, const char *bits, uint32_t i) {
    return fl_also(w, NULL, "ne.u32", fl_compute(w, 32, "and.b32", "%s, %u", bits, 1U << i), "0");
}

/* A copy whose source is blocked stores zeros. */
static void write_copy(fl_writer *w, const fl_inst *inst) {
    const fl_access *to = fl_access_of(w, inst, 0);
    const fl_access *from = fl_access_of(w, inst, 1);
    const char *writable = bit_of(w, fl_write_judge(w, &to, 1), 0);
    const char *readable = bit_of(w, fl_write_judge(w, &from, 1), 0);
    fl_copy_inst(w, inst, fl_compute(w, 1, "and.pred", "%s, %s", writable, readable), NULL);
    const char *fill = fl_compute(w, 1, "and.pred", "%s, !%s", writable, readable);
    for (uint32_t at = 0; at < to->width; at += 4)
        fl_emit(w, "@%s st.shared.u32 [%s+%" PRId64 "], 0", fill, fl_base_text(w, to->address),
                to->address->offset + at);
}

static bool are_alike(const fl_writer *w, const fl_access *a, const fl_access *b) {
    return a->origin == b->origin && a->space == b->space && a->width == b->width &&
           a->align == b->align && a->loose == b->loose && w->needs[a->site] == w->needs[b->site] &&
           !a->inst->guard.count && !b->inst->guard.count;
}

typedef struct {
    const char *bits;
    uint32_t bit;
} verdict;

/* Judges the run's access number `first` together with the later ones that are like it. */
static void judge_alike(fl_writer *w, const fl_run *run, uint32_t first, verdict *verdicts) {
    const fl_access *alike[FL_LONGEST_RUN];
    verdict *theirs[FL_LONGEST_RUN];
    uint32_t count = 0;
    for (uint32_t i = first; i < run->count; i++) {
        const fl_access *access = fl_access_of(w, run->insts[i], 0);
        if (i == first || are_alike(w, alike[0], access)) {
            theirs[count] = &verdicts[i];
            alike[count++] = access;
        }
    }
    const char *bits = fl_write_judge(w, alike, count);
    for (uint32_t i = 0; i < count; i++)
        *theirs[i] = (verdict){bits, i};
}

/* Returns the label to put after what an instruction's guard skips, or NULL. */
static const char *skip_unless_guard(fl_writer *w, const fl_inst *inst) {
    const char *skip = inst->guard.count ? fl_new_label(w) : NULL;
    fl_mark_place(w, inst->place);
    if (skip)
        fl_emit(w, "@%s bra %s", fl_guard_text(w, inst, true), skip);
    return skip;
}

static void end_skip(fl_writer *w, const char *skip) {
    if (skip)
        fl_put(w, "%s:\n", skip);
}

/* All are judged before any is done, so that no loaded value takes up a register meanwhile. */
static void write_slow_run(fl_writer *w, const fl_run *run) {
    verdict verdicts[FL_LONGEST_RUN] = {0};
    for (uint32_t i = 0; i < run->count; i++) {
        if (verdicts[i].bits || run->insts[i]->access_count == 2)
            continue;
        const char *skip = skip_unless_guard(w, run->insts[i]);
        judge_alike(w, run, i, verdicts);
        end_skip(w, skip);
    }
    for (uint32_t i = 0; i < run->count; i++) {
        const fl_inst *inst = run->insts[i];
        const char *skip = skip_unless_guard(w, inst);
        if (inst->access_count == 2) {
            write_copy(w, inst);
        } else {
            const char *allowed = bit_of(w, verdicts[i].bits, verdicts[i].bit);
            fl_copy_inst(w, inst, allowed, NULL);
            fl_write_zeros(w, inst, allowed);
        }
        end_skip(w, skip);
    }
}

void fl_write_guarded(fl_writer *w, const fl_run *run) {
    fl_mark_place(w, run->insts[0]->place);
    const char *ok = test_run(w, run);
    const char *slow = fl_new_label(w);
    const char *back = fl_new_label(w);
    if (ok)
        fl_emit(w, "@!%s bra %s", ok, slow);
    for (uint32_t i = 0; i < run->count; i++)
        fl_copy_inst(w, run->insts[i], NULL, NULL);
    if (!ok)
        return;
    fl_put(w, "%s:\n", back);
    fl_switch_to(w, &w->cold);
    fl_put(w, "%s:\n", slow);
    write_slow_run(w, run);
    fl_emit(w, "bra %s", back);
    fl_switch_to(w, &w->hot);
}
