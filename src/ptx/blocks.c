/* blocks.c: writes a function's code, with each kind of check in its place.
 *
 * Where tests follow each other closely, a thread that fails one takes the slow path for the rest
 * of them too. The quick path is then one straight line, which threads need to rejoin only once. */
#include "ptx/writer.h"

enum { WIDEST_GAP = 48, LONGEST_CHAIN = 32 };

static bool has_branch(const fl_writer *w, const fl_run *run) {
    return run->checked && !fl_needs_no_branch(w, run);
}

/* Writes all of a run that has no branch, and of another what must follow it. */
static void write_rest(fl_writer *w, const fl_run *run) {
    if (fl_needs_no_branch(w, run))
        fl_write_deferred(w, run->insts[0]);
    for (uint32_t i = 0; i < run->count; i++) {
        const fl_inst *inst = run->insts[i];
        fl_flush_before(w, inst);
        if (inst->callee)
            fl_write_call(w, inst);
        else if (w->deferred[inst->index])
            fl_write_deferred(w, inst);
        else if (!run->checked && !fl_write_fused(w, inst))
            fl_copy_inst(w, inst, NULL, NULL);
        fl_shadow_inst(w, inst);
    }
}

/* A test that rests on a cache fails whenever that is empty. */
static bool rarely_fails(const fl_writer *w, const fl_run *run) {
    for (uint32_t i = 0; i < run->count; i++) {
        for (uint32_t j = 0; j < run->insts[i]->access_count; j++) {
            const fl_access *access = fl_access_of(w, run->insts[i], j);
            if (w->needs[access->site] && !access->exact &&
                (!access->origin || access->origin->open || access->loose))
                return false;
        }
    }
    return true;
}

static bool is_warp_barrier(const fl_inst *inst) {
    return fl_span_is(inst->name, "bar") && !fl_is_barrier(inst);
}

/* Whether it does the same when some of a warp's threads run another copy of it. */
static bool can_copy(const fl_writer *w, const fl_run *run) {
    for (uint32_t i = 0; i < run->count; i++) {
        const fl_inst *inst = run->insts[i];
        if (is_warp_barrier(inst) ? w->kernel->module->architecture < 70
                                  : !inst->access_count && !fl_only_computes(inst))
            return false;
        if (fl_hides_a_call(inst) || fl_ptx_has(inst, "aligned "))
            return false;
    }
    return true;
}

/* The last run that can share its way back with `first`. */
static const fl_run *end_of_chain(const fl_writer *w, const fl_run *first, const fl_run *end) {
    const fl_run *last = first;
    uint32_t gap = 0;
    uint32_t length = 1;
    for (const fl_run *run = first + 1; run < end && length < LONGEST_CHAIN; run++) {
        gap += run->count;
        if (!rarely_fails(w, last) || gap > WIDEST_GAP || !can_copy(w, run))
            break;
        if (has_branch(w, run)) {
            last = run;
            gap = 0;
            length++;
        }
    }
    return last;
}

static void write_chain(fl_writer *w, const fl_run *first, const fl_run *last) {
    const char **slow = FL_NEW(w->arena, const char *, (size_t)(last - first) + 1);
    const char *back = fl_new_label(w);
    /* A warp's barrier costs nothing as long as the compiler knows that the warp is whole. */
    bool together = false;
    for (const fl_run *run = first; run <= last; run++)
        for (uint32_t i = 0; i < run->count; i++)
            together |= is_warp_barrier(run->insts[i]);
    for (const fl_run *run = first; run <= last; run++) {
        if (has_branch(w, run))
            slow[run - first] = fl_write_quick_run(w, run, together);
        if (run != last)
            write_rest(w, run);
    }
    fl_label(w, back);
    fl_switch_to(w, &w->cold);
    for (const fl_run *run = first; run <= last; run++) {
        if (has_branch(w, run)) {
            fl_label(w, slow[run - first]);
            fl_write_slow_run(w, run);
        }
        if (run != last)
            write_rest(w, run);
    }
    fl_branch(w, NULL, back);
    fl_switch_to(w, &w->hot);
}

static void write_runs(fl_writer *w, fl_runs runs) {
    const fl_run *end = runs.items + runs.count;
    for (const fl_run *run = runs.items; run < end; run++) {
        if (has_branch(w, run)) {
            const fl_run *first = run;
            run = w->kernel->info.debug ? run : end_of_chain(w, first, end);
            write_chain(w, first, run);
        }
        write_rest(w, run);
    }
}

typedef FL_ARRAY(const fl_inst *) inst_list;

/* Leaves out its branch. */
static void gather(fl_writer *w, uint32_t block, inst_list *insts) {
    FL_EACH_INST (inst, w->f, block)
        if (inst->op != FL_OP_NOTHING && !fl_ends_block(inst))
            FL_PUSH(w->arena, *insts, inst);
}

/* `insts` are those of the blocks from `head` to `block`. */
static void write_as_one(fl_writer *w, uint32_t head, uint32_t block, inst_list insts) {
    const fl_function *f = w->f;
    uint32_t first = 0;
    w->depth = f->blocks[head].loop ? f->blocks[head].loop->depth + 1 : 0;
    if (insts.count && insts.items[0]->op == FL_OP_LABEL)
        fl_copy_inst(w, insts.items[first++], NULL, NULL);
    fl_write_header(w, head);
    /* A .pragma must come first after its label. */
    while (first < insts.count && fl_span_starts(insts.items[first]->opcode, ".pragma"))
        fl_copy_inst(w, insts.items[first++], NULL, NULL);
    fl_hint_frequency(w);
    w->raised = w->raised_before[head];
    fl_shadow_block_start(w, head);
    if (first < insts.count)
        write_runs(w, fl_group_accesses(w, insts.items + first, insts.count - first));
    fl_shadow_block_end(w, block);
    fl_flush_before_branch(w, block);
    fl_write_block_end(w, block);
    fl_flush_after_branch(w, block);
}

void fl_write_blocks(fl_writer *w) {
    inst_list insts = {0};
    for (uint32_t head = 0, block = 0, next; block < w->f->block_count; block = next) {
        for (next = block + 1; w->moved[next];)
            next++;
        gather(w, block, &insts);
        FL_EACH (arm, w->arms[block])
            gather(w, *arm, &insts);
        if (w->continues[next])
            continue;
        write_as_one(w, head, block, insts);
        head = next;
        insts.count = 0;
    }
}
