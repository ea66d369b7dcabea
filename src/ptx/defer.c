/* defer.c: chooses the checks that keep a failure for later, in kernels with many of them.
 *
 * The compiler puts each slow path in line, where it crowds the instruction cache; without its
 * report it is a third of the size. Accesses to shared and local arrays are so quick that even a
 * branch would double their time, so they are predicated instead, as is a lone access through an
 * argument that needs no search:
 *   before:      ld.shared.f32 %f1, [%r4];
 *   after:       <%ok = 4 bytes at %r4 are within the array>
 *          @!%ok <keep the offset>
 *                mov.b32 %f1, 0;
 *           @%ok ld.shared.f32 %f1, [%r4]; */
#include "ptx/writer.h"

enum { FEW_ARRAY_CHECKS = 5, FEW_ARGUMENT_CHECKS = 24 };

static bool checks_array(const fl_writer *w, const fl_access *access) {
    return w->needs[access->site] && fl_is_narrow(access) && access->origin &&
           access->inst->access_count == 1;
}

static bool checks_argument(const fl_writer *w, const fl_access *access) {
    return w->needs[access->site] && access->space <= FL_IN_GLOBAL && !access->loose &&
           access->origin && access->origin->only_parameters;
}

static bool may_fault(const fl_ptx_kernel *kernel) {
    FL_EACH (f, kernel->functions)
        FL_EACH (inst, (*f)->insts)
            if (inst->op == FL_OP_TRAP || (inst->op == FL_OP_CALL && !inst->callee))
                return true;
    return kernel->info.gaps.count;
}

void fl_choose_deferred(fl_writer *w) {
    const fl_function *f = w->f;
    uint32_t arrays = 0;
    uint32_t arguments = 0;
    w->deferred = FL_NEW(w->arena, bool, f->insts.count);
    w->slot_of = FL_NEW(w->arena, fl_slot *, w->kernel->info.sites.count);
    if (!f->symbol->entry)
        return;
    FL_EACH (access, f->accesses) {
        arrays += checks_array(w, access);
        arguments += checks_argument(w, access);
    }
    bool dense = arrays > FEW_ARRAY_CHECKS;
    w->defers_arguments = arguments > (dense ? 0 : FEW_ARGUMENT_CHECKS);
    w->may_fault = may_fault(w->kernel);
    FL_EACH (access, f->accesses)
        if (checks_array(w, access) && (dense || f->blocks[access->inst->block].loop))
            w->deferred[access->inst->index] = fl_give_slot(w, access);
    FL_EACH (access, f->accesses)
        if (w->defers_arguments && checks_argument(w, access))
            fl_give_slot(w, access);
    fl_start_slots(w);
}

bool fl_needs_no_branch(const fl_writer *w, const fl_run *run) {
    if (!run->checked || run->count != 1 || run->insts[0]->access_count != 1)
        return false;
    const fl_access *access = fl_access_of(w, run->insts[0], 0);
    return fl_slot_of(w, access) && !fl_searches(w, access);
}

void fl_write_deferred(fl_writer *w, const fl_inst *inst) {
    const fl_access *access = fl_access_of(w, inst, 0);
    const char *address = fl_address_at(w, access, access->address->offset);
    const char *ok =
        fl_test_needs(w, access, w->needs[access->site], address, access->width, false, NULL);
    if (!ok) {
        fl_copy_inst(w, inst, NULL, NULL);
        return;
    }
    const char *go = fl_and_runs(w, inst, ok);
    ok = fl_or_skipped(w, inst, ok);
    const char *where = fl_is_narrow(access) ? fl_window_offset(w, access, address) : address;
    if (!fl_raise_reach(w, access, where))
        fl_keep_failure(w, fl_format(w, "@!%s ", ok), access, where);
    fl_write_zeros(w, inst, ok);
    fl_copy_inst(w, inst, go, NULL);
}
