/* bounds.c: the quick tests of an address. They may fail for a good access, never pass a bad one.
 */
#include <inttypes.h>

#include "ptx/writer.h"

/* Beside the program's own shared memory the driver keeps some, and a cluster's blocks are told
 * apart by the high bits of an address. */
enum { RESERVED_SHARED = 2048, WINDOW_MASK = 0xffffff };

bool fl_is_narrow(const fl_access *access) {
    const fl_origin *origin = access->origin;
    return fl_is_window(access->space) && (!origin || (origin->kind == FL_ORIGIN_VARIABLE &&
                                                       origin->symbol->space == access->space));
}

const char *fl_address_at(fl_writer *w, const fl_access *access, int64_t offset) {
    const fl_token *base = access->address->base;
    const char *address = fl_base_text(w, access->address);
    unsigned bits = fl_is_window(access->space) ? 32 : 64;
    if (!base || !base->reg)
        address = fl_compute(w, bits, bits == 32 ? "mov.u32" : "mov.u64", "%s", address);
    else if (base->reg->bits != bits)
        address =
            fl_compute(w, bits, fl_format(w, "cvt.u%u.u%u", bits, base->reg->bits), "%s", address);
    if (offset)
        address = fl_compute(w, bits, bits == 32 ? "add.s32" : "add.s64", "%s, %" PRId64, address,
                             offset);
    if (access->stride)
        address = fl_compute(w, bits, bits == 32 ? "mad.lo.s32" : "mad.wide.s32", "%s, %u, %s",
                             fl_operand_text(w, access->stride), access->steps, address);
    if (bits == 64 || fl_is_narrow(access))
        return address;
    address = fl_compute(w, 64, "cvt.u64.u32", "%s", address);
    return fl_generic_address(w, access->space, address);
}

/* Without an origin, the array is all of the block's shared memory. */
const char *fl_window_offset(fl_writer *w, const fl_access *access, const char *address) {
    const fl_origin *origin = access->origin;
    if (!origin)
        return fl_compute(w, 32, "and.b32", "%s, %d", address, WINDOW_MASK);
    const char *start = fl_compute(w, 32, "mov.u32", "%s", origin->symbol->name);
    if (origin->offset)
        start = fl_compute(w, 32, "add.s32", "%s, %" PRIu64, start, origin->offset);
    return fl_compute(w, 32, "sub.s32", "%s, %s", address, start);
}

static const char *window_size(fl_writer *w, const fl_access *access) {
    const fl_origin *origin = access->origin;
    if (origin)
        return origin->symbol->size ? fl_number(w, (int64_t)origin->size)
                                    : fl_compute(w, 32, "mov.u32", "%%dynamic_smem_size");
    if (access->space != FL_IN_SHARED)
        return fl_number(w, WINDOW_MASK + 1);
    return fl_compute(w, 32, "add.s32", "%s, %d", fl_compute(w, 32, "mov.u32", "%%total_smem_size"),
                      RESERVED_SHARED);
}

const char *fl_window_limit(fl_writer *w, const fl_access *access, const char *span) {
    const char *last = fl_compute(w, 32, "sub.s32", "%s, %s", window_size(w, access), span);
    return fl_compute(w, 32, "max.s32", "%s, 0", fl_compute(w, 32, "add.s32", "%s, 1", last));
}

fl_shadow fl_bounds_of(fl_writer *w, const fl_access *access, const char **address) {
    if (fl_is_narrow(access)) {
        const char *offset = fl_window_offset(w, access, *address);
        const char *size = window_size(w, access);
        const char *start = fl_compute(w, 32, "sub.s32", "%s, %s", *address, offset);
        start = fl_compute(w, 64, "cvt.u64.u32", "%s", start);
        *address = fl_compute(w, 64, "mad.wide.s32", "%s, 1, %s", offset, start);
        return (fl_shadow){start, start,
                           fl_compute(w, 64, "mad.wide.u32", "%s, 1, %s", size, start)};
    }
    if (access->origin)
        return fl_shadow_of(w, access->origin);
    /* An address with no origin is its own. All of them share one cache. */
    return (fl_shadow){*address, "%fl_c0", "%fl_c1"};
}

const char *fl_test_bounds(fl_writer *w, const fl_access *access, const char *address,
                           const char *span, bool near, const char *ok) {
    if (fl_is_narrow(access)) {
        const char *offset = fl_window_offset(w, access, address);
        return fl_also(w, ok, "lt.u32", offset, fl_window_limit(w, access, span));
    }
    fl_shadow shadow = fl_bounds_of(w, access, &address);
    const char *last = fl_compute(w, 64, "mad.wide.s32", "%s, -1, %s", span, shadow.end);
    ok = fl_also(w, ok, "ge.s64", address, shadow.start);
    ok = fl_also(w, ok, "le.s64", address, last);
    if (!access->origin || !access->origin->open || near)
        return ok;
    /* Cached bounds are this pointer's only if it lies in them, or in the gap before them. */
    const char *gap = fl_compute(w, 64, "sub.s64", "%s, %d", shadow.start, FL_PADDING / 2);
    ok = fl_also(w, ok, "ge.s64", shadow.pointer, gap);
    return fl_also(w, ok, "le.s64", shadow.pointer, shadow.end);
}

const char *fl_test_alignment(fl_writer *w, const fl_access *access, const char *address,
                              const char *ok) {
    if (access->align < 2)
        return ok;
    if (!fl_is_narrow(access))
        address = fl_compute(w, 32, "cvt.u32.u64", "%s", address);
    return fl_also(w, ok, "eq.u32",
                   fl_compute(w, 32, "and.b32", "%s, %u", address, access->align - 1), "0");
}

const char *fl_test_needs(fl_writer *w, const fl_access *access, uint8_t needs, const char *address,
                          int64_t span, bool near, const char *ok) {
    if (needs & FL_NEED_BOUNDS)
        ok = fl_test_bounds(w, access, address, fl_number(w, span), near, ok);
    return needs & FL_NEED_ALIGNMENT ? fl_test_alignment(w, access, address, ok) : ok;
}
