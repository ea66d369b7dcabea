/* watch.c: makes each watched loop look at the clock now and then.
 *
 * One register a loop holds a count of rounds in its top bits and, below them, the time of the
 * first look. It is cleared on entry, so the loop that is reported is the one that does not end,
 * and not one inside or around it. Where it can, the test rides on the branch that repeats the
 * loop.
 *
 * The way back from a look has a header of its own, and repeats the loop's test. Otherwise the
 * compiler takes the look's atomics for a spin lock and lets threads yield, and a warp then stays
 * split long after the loop. */
#include "ptx/writer.h"

enum { EVERY_1024 = 1 << 22, EVERY_64 = 1 << 26, TIME_MASK = EVERY_1024 - 1 };

static int step_of(const fl_function *f, const fl_loop *loop) {
    if (loop->has_inner)
        return EVERY_64;
    /* Nearly always, a loop's code lies between its header and its latches. */
    FL_EACH (latch, loop->latches)
        for (uint32_t i = f->blocks[loop->header].first; i < f->blocks[*latch].end; i++)
            if (f->insts.items[i].op == FL_OP_CALL ||
                fl_span_is(f->insts.items[i].name, "nanosleep"))
                return EVERY_64;
    return EVERY_1024;
}

/* A thread whose loop is ended exits, which also counts as arriving at every barrier. The other
 * threads of its launch follow at their next look, whatever loop they are in. */
static void write_look(fl_writer *w, const fl_loop *loop) {
    const char *state = fl_format(w, "%%fl_w%u", loop->index);
    const char *done = fl_new_label(w);
    const char *now = fl_compute(w, 64, "mov.u64", "%%globaltimer");
    now = fl_compute(w, 32, "cvt.u32.u64", "%s",
                     fl_compute(w, 64, "shr.u64", "%s, %d", now, FL_TICK_SHIFT));
    const char *first = fl_also(w, NULL, "eq.u32", state, "0");
    fl_emit(w, "@%s and.b32 %s, %s, %d", first, state, now, TIME_MASK);
    const char *age = fl_compute(w, 32, "and.b32", "%s, %d",
                                 fl_compute(w, 32, "sub.u32", "%s, %s", now, state), TIME_MASK);
    fl_branch(w, fl_also(w, fl_not(w, first), "eq.u32", age, "0"), done);

    const char *channel = fl_from_setup(w, 64, offsetof(fl_ptx_setup, channel));
    const char *launch = fl_from_context(w, offsetof(fl_ptx_context, launch));
    const char *ended = fl_compute(w, 64, "ld.volatile.global.u64", "[%s]", channel);
    const char *follows = fl_also(w, NULL, "eq.u64", ended, launch);
    const char *ending = fl_also(w, NULL, "gt.u32", age,
                                 fl_from_setup(w, 32, offsetof(fl_ptx_setup, timeout_ticks)));
    const char *patience = fl_from_setup(w, 32, offsetof(fl_ptx_setup, warn_ticks));
    const char *early = fl_also(w, fl_not(w, ending), "le.u32", age, patience);
    fl_flush(w);
    fl_emit(w, "@%s exit", follows);
    fl_branch(w, early, done);
    const char *score =
        fl_compute(w, 32, "selp.b32", "%d, %d, %s", FL_WATCH_ENDED, FL_WATCH_OVERDUE, ending);
    fl_failure failure = {fl_number(w, loop->site), .space = "0", .origin = {"0", "0", "0"}};
    failure.address = fl_compute(w, 64, "cvt.u64.u32", "%s", score);
    fl_write_sample(w, &failure, score);
    fl_emit(w, "@%s st.volatile.global.u64 [%s], %s", ending, channel, launch);
    fl_emit(w, "@%s exit", ending);
    fl_label(w, done);
}

/* The conditional branch that repeats a watched loop, if nothing else does. */
static const fl_inst *only_way_back(const fl_writer *w, const fl_loop *loop) {
    const fl_inst *last = fl_ptx_terminator(w->f, loop->latches.items[0]);
    return w->needs[loop->site] && loop->latches.count == 1 && last && last->op == FL_OP_BRA &&
                   last->guard.count && fl_ptx_target(w->f, last) == loop->header
               ? last
               : NULL;
}

static const char *round_label(fl_writer *w, const fl_loop *loop) {
    return fl_format(w, "$fl_round%u", loop->index);
}

static void count_round(fl_writer *w, const fl_loop *loop) {
    fl_emit(w, "add.u32 %%fl_w%u, %%fl_w%u, %d", loop->index, loop->index, step_of(w->f, loop));
}

void fl_write_header(fl_writer *w, uint32_t block) {
    const fl_loop *loop = fl_loop_headed_by(w->f, block);
    if (!loop || !only_way_back(w, loop))
        return;
    count_round(w, loop);
    fl_label(w, round_label(w, loop));
}

/* `branch` is the loop's only way back, or NULL. */
static void write_round(fl_writer *w, const fl_loop *loop, const fl_inst *branch) {
    const char *state = fl_format(w, "%%fl_w%u", loop->index);
    const char *step = fl_number(w, step_of(w->f, loop));
    const char *look = fl_new_label(w);
    const char *after = fl_new_label(w);
    count_round(w, loop);
    if (branch) {
        const char *guard = fl_guard_text(w, branch, false);
        fl_branch(w, fl_also(w, guard, "ge.u32", state, step), round_label(w, loop));
        fl_branch(w, guard, look);
    } else {
        fl_branch_if(w, "lt.u32", state, step, look);
    }
    fl_label(w, after);
    fl_switch_to(w, &w->cold);
    fl_label(w, look);
    write_look(w, loop);
    if (branch)
        fl_copy_inst(w, branch, NULL, NULL);
    fl_branch(w, NULL, after);
    fl_switch_to(w, &w->hot);
}

void fl_write_block_end(fl_writer *w, uint32_t block) {
    const fl_function *f = w->f;
    const fl_inst *last = fl_ptx_terminator(f, block);
    const fl_loop *repeated = NULL;
    FL_EACH (next, f->nodes[block].successors) {
        const fl_loop *loop = fl_loop_headed_by(f, *next);
        if (!loop || !w->needs[loop->site])
            continue;
        if (!fl_ptx_in_loop(f, block, loop))
            fl_emit(w, "mov.u32 %%fl_w%u, 0", loop->index);
        else if (only_way_back(w, loop))
            repeated = loop;
        else
            write_round(w, loop, NULL);
    }
    if (repeated)
        write_round(w, repeated, last);
    else if (last)
        fl_copy_inst(w, last, NULL, NULL);
}
