/* judge.c: the slow path. It decides an access that failed its quick test, and counts and samples
 * it if it is bad; the host works out why. It is written in line, since a call would make the
 * compiler spill registers on the quick path too. */
#include <inttypes.h>

#include "ptx/writer.h"

typedef struct {
    fl_writer *w;
    const fl_access *access;
    const char *address, *width, *site;
    fl_shadow origin;
    const char *allow, *block; /* labels */
} trial;

typedef struct {
    const char *start, *end, *flags, *state;
} range;

static range write_search(fl_writer *w, const char *key) {
    const char *again = fl_new_label(w);
    const char *entry = fl_from_context(w, offsetof(fl_ptx_context, ranges));
    const char *step = fl_compute(w, 32, "cvt.u32.u64", "%s",
                                  fl_from_context(w, offsetof(fl_ptx_context, half_count)));
    fl_loop_label(w, again);
    const char *middle =
        fl_compute(w, 64, "mad.wide.u32", "%s, %zu, %s", step, sizeof(fl_ptx_range), entry);
    const char *start = fl_compute(w, 64, "ld.global.nc.u64", "[%s]", middle);
    fl_emit(w, "@%s mov.b64 %s, %s", fl_also(w, NULL, "le.u64", start, key), entry, middle);
    fl_emit(w, "shr.u32 %s, %s, 1", step, step);
    fl_branch_if(w, "ne.u32", step, "0", again);
    range r;
    r.start = fl_compute(w, 64, "ld.global.nc.u64", "[%s]", entry);
    r.end = fl_compute(w, 64, "ld.global.nc.u64", "[%s+%zu]", entry, sizeof(fl_ptx_range));
    r.flags =
        fl_compute(w, 32, "ld.global.nc.u32", "[%s+%zu]", entry, offsetof(fl_ptx_range, flags));
    r.state = fl_compute(w, 32, "and.b32", "%s, %d", r.flags, FL_RANGE_STATES);
    return r;
}

static const char *is_in_state(fl_writer *w, const range *r, int state, const char *ok) {
    return fl_also(w, ok, "eq.u32", r->state, fl_number(w, state));
}

static const char *holds(const trial *t, const range *r, const char *ok) {
    const char *last = fl_compute(t->w, 64, "mad.wide.s32", "%s, -1, %s", t->width, r->end);
    ok = fl_also(t->w, ok, "ge.u64", t->address, r->start);
    ok = fl_also(t->w, ok, "le.u64", t->address, last);
    return fl_also(t->w, ok, "ne.u32", r->state, "0");
}

static void note_unsure(const trial *t, const char *when) {
    fl_emit(t->w, "@%s st.global.u32 [%s+%zu], 1", when, fl_tally_of(t->w, t->site),
            offsetof(fl_ptx_tally, unsure));
}

static bool has_cache(const trial *t) {
    const fl_origin *origin = t->access->origin;
    return !origin || (origin->kind != FL_ORIGIN_VARIABLE && !origin->only_parameters);
}

static void keep(const trial *t, const char *when, const char *start, const char *end) {
    if (!has_cache(t))
        return;
    fl_emit(t->w, "@%s mov.b64 %s, %s", when, t->origin.start, start);
    fl_emit(t->w, "@%s mov.b64 %s, %s", when, t->origin.end, end);
}

static void look_up_handle(const trial *t) {
    fl_writer *w = t->w;
    uint64_t base = fl_handle_address(t->access->space, 0);
    range r = write_search(w, fl_compute(w, 64, "xor.b64", "%s, 0x%" PRIx64, t->address, base));
    const char *live = is_in_state(w, &r, FL_RANGE_LIVE, NULL);
    keep(t, live, t->address, fl_compute(w, 64, "add.s64", "%s, 1", t->address));
    fl_branch(w, live, t->allow);
}

/* For a pointer whose own range is settled already. Unknown memory is out of its reach, unless its
 * offset is loose. */
static void look_up_address(const trial *t, bool loose) {
    fl_writer *w = t->w;
    range r = write_search(w, t->address);
    const char *unknown = is_in_state(w, &r, FL_RANGE_UNKNOWN, NULL);
    const char *ok = holds(t, &r, loose ? NULL : fl_not(w, unknown));
    note_unsure(t, loose ? unknown : ok);
    keep(t, ok, r.start, r.end);
    fl_branch(w, ok, t->allow);
}

/* Bounds that came with a pointer into shared or local memory are an array's. */
static void block_if_array(const trial *t) {
    fl_writer *w = t->w;
    const char *shared = fl_compute(w, 1, "isspacep.shared", "%s", t->origin.pointer);
    const char *local = fl_compute(w, 1, "isspacep.local", "%s", t->origin.pointer);
    const char *array = fl_compute(w, 1, "or.pred", "%s, %s", shared, local);
    array = fl_also(w, array, "ge.u64", t->origin.pointer, t->origin.start);
    array = fl_also(w, array, "lt.u64", t->origin.pointer, t->origin.end);
    fl_branch(w, array, t->block);
}

static const char *binds(const trial *t, const char *flags) {
    fl_writer *w = t->w;
    const char *below = fl_also(w, NULL, "lt.s64", t->address, t->origin.pointer);
    const char *flag =
        fl_compute(w, 32, "selp.b32", "%d, %d, %s", FL_RANGE_BINDS_DOWN, FL_RANGE_BINDS_UP, below);
    return fl_also(w, NULL, "ne.u32", fl_compute(w, 32, "and.b32", "%s, %s", flags, flag), "0");
}

/* One search for the pointer and, unless that settles it, one more for the address. */
static void look_up_pointer(const trial *t) {
    fl_writer *w = t->w;
    const char *again = fl_new_label(w);
    const char *first = fl_compute(w, 1, "mov.pred", "1");
    const char *placed = fl_compute(w, 1, "mov.pred", "0");
    fl_loop_label(w, again);
    range r = write_search(
        w, fl_compute(w, 64, "selp.b64", "%s, %s, %s", t->origin.pointer, t->address, first));
    const char *unknown = is_in_state(w, &r, FL_RANGE_UNKNOWN, NULL);
    const char *ok = holds(t, &r, fl_compute(w, 1, "or.pred", "!%s, !%s", placed, unknown));
    keep(t, fl_compute(w, 1, "or.pred", "%s, %s", first, ok), r.start, r.end);
    note_unsure(t, fl_compute(w, 1, "and.pred", "%s, %s", ok, unknown));
    fl_branch(w, ok, t->allow);
    /* A bad range that was kept is there for the sample, and must let nothing pass. */
    const char *bad = is_in_state(w, &r, FL_RANGE_BAD, first);
    fl_emit(w, "@%s mov.b64 %s, %s", bad, t->origin.end, r.start);
    fl_branch(w, fl_not(w, first), t->block);
    fl_branch(w, fl_also(w, binds(t, r.flags), "eq.u64", t->origin.pointer, r.start), t->block);
    fl_emit(w, "not.pred %s, %s", placed, unknown);
    fl_emit(w, "mov.pred %s, 0", first);
    fl_branch(w, NULL, again);
}

/* Falls through if the access is bad. */
static void look_up(const trial *t) {
    fl_writer *w = t->w;
    const fl_access *access = t->access;
    const fl_origin *origin = access->origin;
    if (access->exact)
        return;
    if (fl_is_handle(access->space)) {
        look_up_handle(t);
    } else if (!origin || access->loose) {
        look_up_address(t, true);
    } else if (origin->only_parameters) {
        if (!fl_searches(w, access))
            return;
        const char *flags =
            fl_from_argument(w, fl_argument_number(w, origin), offsetof(fl_ptx_argument, flags));
        fl_branch(w, binds(t, fl_compute(w, 32, "cvt.u32.u64", "%s", flags)), t->block);
        look_up_address(t, false);
    } else {
        if (origin->kind != FL_ORIGIN_OPAQUE && access->space != FL_IN_GLOBAL)
            block_if_array(t);
        look_up_pointer(t);
    }
}

static const char *space_of(const trial *t) {
    fl_writer *w = t->w;
    if (t->access->space != FL_IN_GENERIC)
        return fl_number(w, t->access->space);
    const char *space = fl_compute(w, 32, "mov.u32", "%d", FL_IN_GENERIC);
    fl_emit(w, "@%s mov.u32 %s, %d", fl_compute(w, 1, "isspacep.shared", "%s", t->origin.pointer),
            space, FL_IN_SHARED);
    fl_emit(w, "@%s mov.u32 %s, %d", fl_compute(w, 1, "isspacep.local", "%s", t->origin.pointer),
            space, FL_IN_LOCAL);
    return space;
}

/* `value` if the predicate is `truth`, and else 0. */
static const char *zero_unless(fl_writer *w, const fl_operand *predicate, bool truth,
                               const char *value) {
    bool first = truth != predicate->negated;
    return fl_compute(w, 32, "selp.b32", "%s, %s, %s", first ? value : "0", first ? "0" : value,
                      fl_base_text(w, predicate));
}

/* A copy may read less than its size, or nothing. */
static const char *size_of(fl_writer *w, const fl_access *access) {
    const fl_operand *size = access->size;
    if (!size || !size->base)
        return fl_number(w, size ? FL_MIN(size->offset, access->width) : access->width);
    if (size->base->reg && size->base->reg->bits == 1)
        return zero_unless(w, size, false, fl_number(w, access->width));
    return fl_compute(w, 32, "min.u32", "%s, %u", fl_base_text(w, size), access->width);
}

/* 0 if it does not run. */
static const char *width_of(fl_writer *w, const fl_access *access) {
    const char *size = size_of(w, access);
    return access->inst->guard.count ? zero_unless(w, &access->inst->guard, true, size) : size;
}

static const char *pick(fl_writer *w, unsigned bits, const char *when, const char *a,
                        const char *b) {
    return when && strcmp(a, b) != 0
               ? fl_compute(w, bits, bits == 32 ? "selp.b32" : "selp.b64", "%s, %s, %s", a, b, when)
               : a;
}

static bool share_a_base(const fl_access *const *accesses, uint32_t count) {
    const fl_value *base = fl_operand_value(accesses[0]->address);
    for (uint32_t i = 0; i < count; i++)
        if (!base || fl_operand_value(accesses[i]->address) != base || accesses[i]->stride)
            return false;
    return count > 1;
}

/* Fills in the access whose bit is `turn`. Picking an offset takes fewer registers than picking
 * an address. */
static void take_turn(trial *t, const fl_access *const *accesses, uint32_t count,
                      const char *turn) {
    fl_writer *w = t->w;
    bool by_offset = share_a_base(accesses, count);
    bool narrow = fl_is_narrow(t->access);
    for (uint32_t i = 0; i < count; i++) {
        int64_t offset = accesses[i]->address->offset;
        const char *chosen = i ? fl_also(w, NULL, "eq.u32", turn, fl_number(w, 1 << i)) : NULL;
        const char *place =
            by_offset ? fl_number(w, offset) : fl_address_at(w, accesses[i], offset);
        t->address = pick(w, by_offset || narrow ? 32 : 64, chosen, place, t->address);
        t->site = pick(w, 32, chosen, fl_number(w, accesses[i]->site), t->site);
        t->width = pick(w, 32, chosen, width_of(w, accesses[i]), t->width);
    }
    if (by_offset)
        t->address = fl_compute(w, narrow ? 32 : 64, narrow ? "mad.lo.s32" : "mad.wide.s32",
                                "%s, 1, %s", t->address, fl_address_at(w, t->access, 0));
}

const char *fl_write_judge(fl_writer *w, const fl_access *const *accesses, uint32_t count) {
    const fl_access *access = accesses[0];
    const char *again = fl_new_label(w);
    const char *next = fl_new_label(w);
    trial t = {w, access, .width = "0"};
    t.allow = fl_new_label(w);
    t.block = fl_new_label(w);
    const char *allowed = fl_compute(w, 32, "mov.u32", "%u", (1U << count) - 1);
    const char *turn = fl_compute(w, 32, "mov.u32", "1");
    if (count > 1)
        fl_loop_label(w, again);
    take_turn(&t, accesses, count, turn);
    const char *address = t.address;
    if (*t.width == '%' || *t.width == '0')
        fl_branch_if(w, "eq.u32", t.width, "0", next);
    t.origin = fl_bounds_of(w, access, &t.address);
    if (w->needs[access->site] & FL_NEED_BOUNDS) {
        fl_branch(w, fl_test_bounds(w, access, address, t.width, false, NULL), t.allow);
        look_up(&t);
        fl_branch(w, NULL, t.block);
    }
    fl_label(w, t.allow);
    const char *aligned = fl_test_alignment(w, access, address, NULL);
    fl_branch(w, aligned, next);
    fl_label(w, t.block);
    fl_emit(w, "xor.b32 %s, %s, %s", allowed, allowed, turn);
    if (fl_slot_of(w, access))
        fl_keep_failure(w, "", access, t.address);
    else
        fl_write_report(w, &(fl_failure){t.site, "1", t.address, t.width, space_of(&t), t.origin});
    fl_label(w, next);
    if (count > 1) {
        fl_emit(w, "shl.b32 %s, %s, 1", turn, turn);
        fl_branch_if(w, "lt.u32", turn, fl_number(w, 1 << count), again);
    }
    return allowed;
}
