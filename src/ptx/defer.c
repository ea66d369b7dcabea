/* defer.c: keeps a failure in registers until the next barrier, call or exit, in kernels with many
 * checks. Of a thread's failures between two of those, only the last is then counted.
 *
 * The compiler puts each slow path in line, where it crowds the instruction cache; without its
 * report it is a third of the size. Accesses to shared and local arrays are so quick that even a
 * branch would double their time, so they are predicated instead, as is a lone access through an
 * argument that needs no search:
 *   before:      ld.shared.f32 %f1, [%r4];
 *   after:       <%ok = 4 bytes at %r4 are within the array>
 *           @%ok ld.shared.f32 %f1, [%r4];
 *          @!%ok mov.b32 %f1, 0;
 *          @!%ok <keep the site and the offset> */
#include "ptx/writer.h"

/* Above a kept site is one more than the number of its pointer, or 0 for an array. */
enum { FEW_ARRAY_CHECKS = 5, FEW_ARGUMENT_CHECKS = 24, SITE_BITS = 21, MOST_POINTERS = 1000 };

static bool can_defer(const fl_writer *w, const fl_access *access) {
    return w->f->symbol->entry && w->needs[access->site] && fl_is_narrow(access) &&
           access->origin && access->inst->access_count == 1;
}

void fl_choose_deferred(fl_writer *w) {
    const fl_ptx_info *info = &w->kernel->info;
    uint32_t count = 0;
    uint32_t of_arguments = 0;
    w->deferred = FL_NEW(w->arena, bool, w->f->insts.count);
    if (info->sites.count >> SITE_BITS || info->pointers.count > MOST_POINTERS)
        return;
    FL_EACH (access, w->f->accesses) {
        count += can_defer(w, access);
        of_arguments +=
            w->needs[access->site] && info->sites.items[access->site].pointer != FL_PTX_NONE;
    }
    w->defers_arguments = of_arguments > (count > FEW_ARRAY_CHECKS ? 0 : FEW_ARGUMENT_CHECKS);
    w->defers = w->defers_arguments;
    FL_EACH (access, w->f->accesses)
        if (can_defer(w, access) &&
            (count > FEW_ARRAY_CHECKS || w->f->blocks[access->inst->block].loop))
            w->deferred[access->inst->index] = w->defers = true;
    if (w->defers)
        fl_emit(w, "mov.u32 %%fl_site, -1");
}

void fl_keep_failure(fl_writer *w, const char *when, const fl_origin *argument, const char *site,
                     const char *address) {
    const char *high = fl_compute(w, 64, "shr.u64", "%s, 32", address);
    fl_emit(w, "%sor.b32 %%fl_site, %s, %u", when, site, (argument->pointer + 1) << SITE_BITS);
    fl_emit(w, "%scvt.u32.u64 %%fl_low, %s", when, address);
    fl_emit(w, "%scvt.u32.u64 %%fl_high, %s", when, high);
}

bool fl_needs_no_branch(const fl_writer *w, const fl_run *run) {
    if (!w->defers_arguments || !run->checked || run->count != 1 ||
        run->insts[0]->access_count != 1)
        return false;
    const fl_access *access = fl_access_of(w, run->insts[0], 0);
    return access->origin && access->origin->kind == FL_ORIGIN_PARAMETER && !access->loose &&
           access->space <= FL_IN_GLOBAL && !(w->needs[access->site] & FL_NEED_SEARCH);
}

void fl_write_deferred(fl_writer *w, const fl_inst *inst) {
    const fl_access *access = fl_access_of(w, inst, 0);
    const char *address = fl_address_at(w, access, access->address->offset);
    const char *ok = NULL;
    if (w->needs[access->site] & FL_NEED_BOUNDS)
        ok = fl_test_bounds(w, access, address, fl_number(w, access->width), false, ok);
    if (w->needs[access->site] & FL_NEED_ALIGNMENT)
        ok = fl_test_alignment(w, access, address, ok);
    if (!ok) {
        fl_copy_inst(w, inst, NULL, NULL);
        return;
    }
    const char *go = ok;
    if (inst->guard.count) {
        go = fl_compute(w, 1, "and.pred", "%s, %s", ok, fl_guard_text(w, inst, false));
        ok = fl_compute(w, 1, "or.pred", "%s, %s", ok, fl_guard_text(w, inst, true));
    }
    if (fl_is_narrow(access)) {
        fl_emit(w, "@!%s mov.u32 %%fl_low, %s", ok, fl_window_offset(w, access, address));
        fl_emit(w, "@!%s mov.u32 %%fl_site, %u", ok, access->site);
    } else {
        fl_keep_failure(w, fl_format(w, "@!%s ", ok), access->origin, fl_number(w, access->site),
                        address);
    }
    fl_copy_inst(w, inst, go, NULL);
    fl_write_zeros(w, inst, ok);
}

static void use_argument(fl_writer *w, const char *address, fl_shadow origin) {
    const char *index = fl_compute(w, 32, "shr.u32", "%%fl_site, %d", SITE_BITS);
    const char *is_argument = fl_also(w, NULL, "ne.u32", index, "0");
    const char *context = fl_compute(w, 64, "mov.u64", "fl_context");
    const char *at =
        fl_compute(w, 64, "mad.wide.u32", "%s, %zu, %s", index, sizeof(fl_ptx_argument), context);
    int first = (int)sizeof(fl_ptx_context) - (int)sizeof(fl_ptx_argument);
    fl_emit(w, "@%s ld.param.u64 %s, [%s+%d]", is_argument, origin.start, at,
            first + (int)offsetof(fl_bounds, start));
    fl_emit(w, "@%s ld.param.u64 %s, [%s+%d]", is_argument, origin.end, at,
            first + (int)offsetof(fl_bounds, end));
    fl_emit(w, "@%s ld.param.u64 %s, [%s+%d]", is_argument, origin.pointer, at,
            first + (int)offsetof(fl_ptx_argument, pointer));
    const char *high =
        fl_compute(w, 64, "shl.b64", "%s, 32", fl_compute(w, 64, "cvt.u64.u32", "%%fl_high"));
    fl_emit(w, "@%s mad.wide.u32 %s, %%fl_low, 1, %s", is_argument, address, high);
}

/* An array is given the size of dynamic shared memory; the host knows those of the others. */
static void write_report(fl_writer *w) {
    const char *address = fl_compute(w, 64, "cvt.s64.s32", "%%fl_low");
    fl_shadow origin;
    origin.pointer = fl_compute(w, 64, "mov.u64", "0");
    origin.start = fl_compute(w, 64, "mov.u64", "0");
    origin.end =
        fl_compute(w, 64, "cvt.u64.u32", "%s", fl_compute(w, 32, "mov.u32", "%%dynamic_smem_size"));
    if (w->defers_arguments)
        use_argument(w, address, origin);
    fl_write_report(w, fl_compute(w, 32, "and.b32", "%%fl_site, %d", (1 << SITE_BITS) - 1), address,
                    NULL, origin, "0");
}

static void branch_if_failed(fl_writer *w, const char *when, const char *label) {
    fl_emit(w, "@%s bra %s", fl_also(w, when, "ge.s32", "%fl_site", "0"), label);
}

/* Nothing may come between a call and the stores of its arguments. */
bool fl_flushes(const fl_writer *w, const fl_inst *inst) {
    bool call = inst->op == FL_OP_CALL ? inst->operand_count == 1 : fl_span_is(inst->opcode, "{");
    bool barrier = fl_span_in(inst->name, "bar barrier ") && !fl_ptx_has(inst, "warp ");
    return w->defers && (call || barrier || inst->op == FL_OP_TRAP || inst->op == FL_OP_BRX);
}

void fl_flush_before(fl_writer *w, const fl_inst *inst) {
    if (!fl_flushes(w, inst))
        return;
    const char *report = fl_new_label(w);
    const char *back = fl_new_label(w);
    branch_if_failed(w, NULL, report);
    fl_put(w, "%s:\n", back);
    fl_switch_to(w, &w->cold);
    fl_put(w, "%s:\n", report);
    write_report(w);
    fl_emit(w, "mov.u32 %%fl_site, -1");
    fl_emit(w, "bra %s", back);
    fl_switch_to(w, &w->hot);
}

void fl_flush_on_exit(fl_writer *w, const char *when) {
    if (w->defers)
        branch_if_failed(w, when, "$fl_exit");
}

static bool only_exits(const fl_function *f, uint32_t block) {
    const fl_inst *inst = &f->insts.items[f->blocks[block].first];
    const fl_inst *end = &f->insts.items[f->blocks[block].end];
    while (inst < end && inst->op == FL_OP_LABEL)
        inst++;
    return inst < end && !inst->guard.count && (inst->op == FL_OP_RET || inst->op == FL_OP_EXIT);
}

/* A block that only exits must stay so: threads that left early would wait there for others of
 * their warp, which may be at a barrier. So they are tested on the way to it. */
void fl_flush_before_branch(fl_writer *w, uint32_t block) {
    const fl_inst *last = fl_ptx_terminator(w->f, block);
    if (!last || !w->defers || only_exits(w->f, block))
        return;
    fl_flush_before(w, last);
    if (last->op == FL_OP_RET || last->op == FL_OP_EXIT ||
        (last->op == FL_OP_BRA && only_exits(w->f, fl_ptx_target(w->f, last))))
        fl_flush_on_exit(w, last->guard.count ? fl_guard_text(w, last, false) : NULL);
}

void fl_flush_after_branch(fl_writer *w, uint32_t block) {
    const fl_inst *last = fl_ptx_terminator(w->f, block);
    if ((!last || last->guard.count) &&
        (block + 1 == w->f->block_count || only_exits(w->f, block + 1)))
        fl_flush_on_exit(w, NULL);
}

void fl_write_exit(fl_writer *w) {
    if (!w->defers)
        return;
    fl_switch_to(w, &w->cold);
    fl_put(w, "$fl_exit:\n");
    write_report(w);
    fl_emit(w, "exit");
}
