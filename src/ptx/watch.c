/* watch.c: makes each watched loop look at the clock now and then.
 *
 * One register a loop holds a count of rounds in its top bits and, below them, the time of the
 * first look. It is cleared on entry, so the loop that is reported is the one that does not end,
 * and not one inside or around it. The test rides on the branch that repeats the loop. */
#include "ptx/writer.h"

enum { EVERY_1024 = 1 << 22, EVERY_64 = 1 << 26, TIME_MASK = EVERY_1024 - 1 };

static bool has_slow_rounds(const fl_function *f, const fl_loop *loop) {
    if (loop->has_inner)
        return true;
    /* Nearly always, a loop's code lies between its header and its latches. */
    FL_EACH (latch, loop->latches)
        for (uint32_t i = f->blocks[loop->header].first; i < f->blocks[*latch].end; i++)
            if (f->insts.items[i].op == FL_OP_CALL ||
                fl_span_is(f->insts.items[i].name, "nanosleep"))
                return true;
    return false;
}

static void write_exit(fl_writer *w, const char *when) {
    fl_flush_on_exit(w, when);
    fl_emit(w, "@%s exit", when);
}

/* A thread whose loop is ended exits, which also counts as arriving at every barrier. The other
 * threads of its launch follow at their next look, whatever loop they are in. */
static void write_look(fl_writer *w, const fl_loop *loop, const char *label, const char *back) {
    const char *state = fl_format(w, "%%fl_w%u", loop->index);
    const char *done = fl_new_label(w);
    fl_switch_to(w, &w->cold);
    fl_put(w, "%s:\n", label);
    const char *now = fl_compute(w, 64, "mov.u64", "%%globaltimer");
    now = fl_compute(w, 32, "cvt.u32.u64", "%s",
                     fl_compute(w, 64, "shr.u64", "%s, %d", now, FL_TICK_SHIFT));
    const char *first = fl_also(w, NULL, "eq.u32", state, "0");
    fl_emit(w, "@%s and.b32 %s, %s, %d", first, state, now, TIME_MASK);
    const char *age = fl_compute(w, 32, "and.b32", "%s, %d",
                                 fl_compute(w, 32, "sub.u32", "%s, %s", now, state), TIME_MASK);
    fl_emit(w, "@%s bra %s", fl_also(w, fl_format(w, "!%s", first), "eq.u32", age, "0"), done);

    const char *channel = fl_from_setup(w, 64, offsetof(fl_ptx_setup, channel));
    const char *launch = fl_from_context(w, offsetof(fl_ptx_context, launch));
    const char *ended = fl_compute(w, 64, "ld.volatile.global.u64", "[%s]", channel);
    write_exit(w, fl_also(w, NULL, "eq.u64", ended, launch));
    const char *ending = fl_also(w, NULL, "gt.u32", age,
                                 fl_from_setup(w, 32, offsetof(fl_ptx_setup, timeout_ticks)));
    const char *patience = fl_from_setup(w, 32, offsetof(fl_ptx_setup, warn_ticks));
    fl_emit(w, "@%s bra %s", fl_also(w, fl_format(w, "!%s", ending), "le.u32", age, patience),
            done);
    const char *score =
        fl_compute(w, 32, "selp.b32", "%d, %d, %s", FL_WATCH_ENDED, FL_WATCH_OVERDUE, ending);
    fl_write_sample(w, fl_number(w, loop->site), score,
                    fl_compute(w, 64, "cvt.u64.u32", "%s", score), (fl_shadow){"0", "0", "0"}, "0");
    fl_emit(w, "@%s st.volatile.global.u64 [%s], %s", ending, channel, launch);
    write_exit(w, ending);
    fl_put(w, "%s:\n", done);
    fl_emit(w, "bra %s", back);
    fl_switch_to(w, &w->hot);
}

/* `branch` is the one that repeats the loop, or NULL if that happens some other way. */
static void write_round(fl_writer *w, const fl_loop *loop, const fl_inst *branch) {
    int step = has_slow_rounds(w->f, loop) ? EVERY_64 : EVERY_1024;
    const char *look = fl_new_label(w);
    fl_emit(w, "add.u32 %%fl_w%u, %%fl_w%u, %d", loop->index, loop->index, step);
    if (!branch) {
        const char *back = fl_new_label(w);
        fl_emit(w, "@%s bra %s", fl_compute(w, 1, "setp.lt.u32", "%%fl_w%u, %d", loop->index, step),
                look);
        fl_put(w, "%s:\n", back);
        write_look(w, loop, look, back);
        return;
    }
    const char *header = fl_token_text(w, &branch->tokens[branch->token_count - 1]);
    const char *guard = branch->guard.count ? fl_guard_text(w, branch, false) : NULL;
    fl_emit(w, "@%s bra %s",
            guard
                ? fl_compute(w, 1, "setp.ge.and.u32", "%%fl_w%u, %d, %s", loop->index, step, guard)
                : fl_compute(w, 1, "setp.ge.u32", "%%fl_w%u, %d", loop->index, step),
            header);
    if (guard)
        fl_emit(w, "@%s bra %s", guard, look);
    else
        fl_emit(w, "bra %s", look);
    write_look(w, loop, look, header);
}

void fl_write_block_end(fl_writer *w, uint32_t block) {
    const fl_function *f = w->f;
    const fl_inst *last = fl_ptx_terminator(f, block);
    const fl_loop *repeated = NULL;
    FL_EACH (next, f->nodes[block].successors) {
        const fl_loop *loop = f->blocks[*next].loop;
        if (!loop || loop->header != *next || !w->needs[loop->site])
            continue;
        if (!fl_ptx_in_loop(f, block, loop))
            fl_emit(w, "mov.u32 %%fl_w%u, 0", loop->index);
        else if (last && last->op == FL_OP_BRA && fl_ptx_target(f, last) == *next)
            repeated = loop;
        else
            write_round(w, loop, NULL);
    }
    if (repeated)
        write_round(w, repeated, last);
    else if (last)
        fl_copy_inst(w, last, NULL, NULL);
}
