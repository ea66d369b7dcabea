/* reach.c: lets the unrolled copies of an access to an array share one test for reporting. Each
 * only raises a register to its offset, and the slot is filled from that at the next barrier or
 * flush.
 *
 * The compiler delays whatever no load waits for. If each copy kept its own failure, their
 * predicates would pile up meanwhile, and be spilled. */
#include "ptx/writer.h"

enum { FEW_COPIES = 2, MOST_REACHES = 64 };

static bool can_raise(const fl_writer *w, const fl_access *access) {
    return w->deferred[access->inst->index] && w->needs[access->site] == FL_NEED_BOUNDS;
}

/* Its register's bit in a set of them, or 0. */
static uint64_t bit_of(const fl_writer *w, const fl_access *access) {
    for (uint32_t i = 0; can_raise(w, access) && i < w->reaches.count; i++)
        if (fl_slot_of(w, w->reaches.items[i]) == fl_slot_of(w, access))
            return 1ULL << i;
    return 0;
}

static uint64_t raised_after(const fl_writer *w, uint32_t block) {
    uint64_t raised = w->raised_before[block];
    FL_EACH_INST (inst, w->f, block) {
        if (fl_is_barrier(inst))
            raised = 0;
        else if (w->deferred[inst->index])
            raised |= bit_of(w, fl_access_of(w, inst, 0));
    }
    return raised;
}

void fl_start_reaches(fl_writer *w) {
    const fl_function *f = w->f;
    FL_EACH (access, f->accesses) {
        const fl_slot *slot = fl_slot_of(w, access);
        if (can_raise(w, access) && slot->copies > FEW_COPIES && !slot->counter &&
            !bit_of(w, access) && w->reaches.count < MOST_REACHES) {
            fl_emit(w, "mov.u32 %%fl_a%u, 0", w->reaches.count);
            FL_PUSH(w->arena, w->reaches, access);
        }
    }
    w->raised_before = FL_NEW(w->arena, uint64_t, f->block_count);
    for (bool changed = w->reaches.count; changed;) {
        changed = false;
        FL_EACH (block, f->order) {
            uint64_t raised = raised_after(w, *block);
            FL_EACH (next, f->nodes[*block].successors) {
                changed |= (raised & ~w->raised_before[*next]) != 0;
                w->raised_before[*next] |= raised;
            }
        }
    }
}

bool fl_raise_reach(fl_writer *w, const fl_access *access, const char *offset) {
    uint64_t bit = bit_of(w, access);
    if (!bit)
        return false;
    int i = __builtin_ctzll(bit);
    fl_emit(w, "%smax.u32 %%fl_a%d, %%fl_a%d, %s", fl_guard_prefix(w, access->inst), i, i, offset);
    w->raised |= bit;
    return true;
}

void fl_settle_reaches(fl_writer *w) {
    for (uint32_t i = 0; i < w->reaches.count; i++) {
        if (!(w->raised >> i & 1))
            continue;
        const fl_access *access = w->reaches.items[i];
        const char *reach = fl_format(w, "%%fl_a%u", i);
        const char *limit = fl_window_limit(w, access, fl_number(w, access->width));
        const char *bad =
            fl_also(w, NULL, "ge.u32", reach, fl_compute(w, 32, "max.u32", "%s, 1", limit));
        fl_keep_failure(w, fl_format(w, "@%s ", bad), access, reach);
        fl_emit(w, "mov.u32 %s, 0", reach);
    }
}
