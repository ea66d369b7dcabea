/* flush.c: reports the failures that a thread has kept, before it ends or anything can end it.
 *
 * Each flush is written in place. One that all exits shared would be where their paths first meet,
 * and the compiler would no longer bring a warp's threads together before it. */
#include "ptx/writer.h"

/* `when` may be NULL. If it is not, the thread exits afterwards. */
static void flush_if(fl_writer *w, const char *when) {
    if (!w->slots.count)
        return;
    const char *done = fl_new_label(w);
    fl_settle_reaches(w);
    w->rare = true;
    fl_branch(w, fl_not(w, fl_test_slots(w, when)), done);
    fl_report_slots(w);
    w->rare = false;
    fl_label(w, done);
    if (!when)
        fl_clear_slots(w);
}

void fl_flush(fl_writer *w) {
    flush_if(w, NULL);
}

/* `call f` or `call f, ()` */
static bool passes_nothing(const fl_inst *call) {
    return call->operand_count == 1 || (call->operand_count == 2 && call->operands[1].count == 2);
}

/* Nothing may come between a call and the stores of its arguments. */
bool fl_flushes(const fl_writer *w, const fl_inst *inst) {
    bool call = inst->op == FL_OP_CALL ? passes_nothing(inst) : fl_span_is(inst->opcode, "{");
    return w->slots.count && (call || (fl_is_barrier(inst) && w->may_fault) ||
                              inst->op == FL_OP_TRAP || inst->op == FL_OP_BRX);
}

void fl_flush_before(fl_writer *w, const fl_inst *inst) {
    if (fl_flushes(w, inst))
        fl_flush(w);
    else if (fl_is_barrier(inst))
        fl_settle_reaches(w);
    if (fl_is_barrier(inst))
        w->raised = 0;
}

/* A block that only exits must stay so: threads that left early would wait there for others of
 * their warp, which may be at a barrier. So they are tested on the way to it. */
void fl_flush_before_branch(fl_writer *w, uint32_t block) {
    const fl_inst *last = fl_ptx_terminator(w->f, block);
    if (!last || fl_only_exits(w->f, block))
        return;
    fl_flush_before(w, last);
    if (fl_leaves(last) ||
        (last->op == FL_OP_BRA && fl_only_exits(w->f, fl_ptx_target(w->f, last))))
        flush_if(w, last->guard.count ? fl_guard_text(w, last, false) : NULL);
}

void fl_flush_after_branch(fl_writer *w, uint32_t block) {
    if (fl_falls_through(w->f, block) &&
        (block + 1 == w->f->block_count || fl_only_exits(w->f, block + 1)))
        fl_flush(w);
}
