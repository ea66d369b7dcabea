/* writer.h: what the passes that write checked PTX share. */
#ifndef FL_PTX_WRITER_H
#define FL_PTX_WRITER_H

#include "ptx/ir.h"

typedef FL_ARRAY(char) fl_chars;

/* Code goes to `out`, which is `hot` or, for paths that correct programs rarely take, `cold`. */
typedef struct {
    fl_arena *arena;
    const fl_ptx_kernel *kernel;
    const fl_function *f;
    const uint8_t *needs;
    fl_chars hot, cold, *out;
    uint32_t wide_count, narrow_count, half_count, predicate_count, label_count;
    const fl_ptx_place *place; /* of the last line in `out` */
    bool *shadowed;            /* by origin: a check needs it in registers */
    bool *deferred;            /* by instruction */
    bool defers, defers_arguments;
    struct fl_term_of *terms; /* by value: the product that it is */
    uint8_t *fused_side;      /* by instruction: the operand of a sum that is fused here, or 0 */
} fl_writer;

/* The registers that hold an origin's pointer and bounds, as generic addresses. */
typedef struct {
    const char *pointer, *start, *end;
} fl_shadow;

enum { FL_LONGEST_RUN = 8 };

/* Instructions in their new order. A run with `checked` set shares one branch. */
typedef struct {
    const fl_inst **insts;
    uint32_t count;
    bool checked;
} fl_run;
typedef FL_ARRAY(fl_run) fl_runs;

/* writer.c */
#define FL_PRINTF(n) __attribute__((format(printf, n, (n) + 1)))
FL_PRINTF(2) void fl_put(fl_writer *w, const char *format, ...);
/* One instruction, indented and ended. */
FL_PRINTF(2) void fl_emit(fl_writer *w, const char *format, ...);
FL_PRINTF(2) const char *fl_format(fl_writer *w, const char *format, ...);
/* `opcode result, operands`, into a new register of 1, 16, 32 or 64 bits, which it returns. */
FL_PRINTF(4)
const char *fl_compute(fl_writer *w, unsigned bits, const char *opcode, const char *operands, ...);
const char *fl_new_register(fl_writer *w, unsigned bits);
const char *fl_new_label(fl_writer *w);
void fl_switch_to(fl_writer *w, fl_chars *out);
const char *fl_token_text(fl_writer *w, const fl_token *token);
/* A simple operand without its brackets and offset; "0" for a number. */
const char *fl_base_text(fl_writer *w, const fl_operand *operand);
/* The guard, or its opposite, such as "!%p1". */
const char *fl_guard_text(fl_writer *w, const fl_inst *inst, bool opposite);
/* Copies an instruction. `guard`, if given, replaces its own, and `more` ends a call's arguments.
 */
void fl_copy_inst(fl_writer *w, const fl_inst *inst, const char *guard, const char *more);
void fl_mark_place(fl_writer *w, const fl_ptx_place *place);
/* Loads the 64 bits at an offset in the fl_ptx_context, or in the fl_ptx_setup. */
const char *fl_from_context(fl_writer *w, size_t offset);
const char *fl_from_setup(fl_writer *w, unsigned bits, size_t offset);
/* `ok` and `a comparison b`, where a comparison is such as "lt.u32". A NULL `ok` is true. */
const char *fl_also(fl_writer *w, const char *ok, const char *comparison, const char *a,
                    const char *b);
/* Branches if `a comparison b`. */
void fl_branch_if(fl_writer *w, const char *comparison, const char *a, const char *b,
                  const char *label);
const char *fl_number(fl_writer *w, int64_t value);

/* shadows.c: keeps each pointer's origin at hand. */
void fl_find_shadows(fl_writer *w);
void fl_start_shadows(fl_writer *w);
fl_shadow fl_shadow_of(fl_writer *w, const fl_origin *origin);
void fl_shadow_inst(fl_writer *w, const fl_inst *inst);
void fl_shadow_block_start(fl_writer *w, uint32_t block);
void fl_shadow_block_end(fl_writer *w, uint32_t block);
void fl_write_call(fl_writer *w, const fl_inst *call);
/* The parameters that a function gains. */
void fl_write_hidden_parameters(fl_writer *w, const fl_function *f);

/* fuse.c */
void fl_choose_fused(fl_writer *w);
/* Call before copying each instruction. True if it wrote one in its place. */
bool fl_write_fused(fl_writer *w, const fl_inst *inst);

/* hoist.c */
/* Whether it has a check that is not deferred. */
bool fl_is_checked(const fl_writer *w, const fl_inst *inst);
fl_runs fl_group_accesses(fl_writer *w, uint32_t first, uint32_t end);

/* bounds.c: the quick tests. Each adds to the predicate `ok`, as fl_also does. */
/* Whether its address is a 32-bit offset into shared or local memory. */
bool fl_is_narrow(const fl_access *access);
/* Its base plus `offset`: narrow, or else generic. */
const char *fl_address_at(fl_writer *w, const fl_access *access, int64_t offset);
/* The origin of an access. For a narrow one, `address` is widened to match. */
fl_shadow fl_bounds_of(fl_writer *w, const fl_access *access, const char **address);
/* How far a narrow address is from the start of its array. */
const char *fl_window_offset(fl_writer *w, const fl_access *access, const char *address);
/* `span` is a 32-bit operand. `near` says that the address is within padding of the pointer. */
const char *fl_test_bounds(fl_writer *w, const fl_access *access, const char *address,
                           const char *span, bool near, const char *ok);
const char *fl_test_alignment(fl_writer *w, const fl_access *access, const char *address,
                              const char *ok);

/* judge.c: decides accesses that differ only in their addresses, and reports the bad ones. Returns
 * a register with a bit for each one that may go ahead. */
const char *fl_write_judge(fl_writer *w, const fl_access *const *accesses, uint32_t count);

/* sample.c */
const char *fl_tally_of(fl_writer *w, const char *site);
/* Counts a failed access, and samples it if it is the nearest to its bounds so far. Without
 * a `width`, how far it reached is not noted. */
void fl_write_report(fl_writer *w, const char *site, const char *address, const char *width,
                     fl_shadow origin, const char *space);
/* Hands a sample to the host if `score` is the best that its site has had. */
void fl_write_sample(fl_writer *w, const char *site, const char *score, const char *address,
                     fl_shadow origin, const char *space);

/* defer.c */
void fl_choose_deferred(fl_writer *w);
void fl_write_deferred(fl_writer *w, const fl_inst *inst);
bool fl_needs_no_branch(const fl_writer *w, const fl_run *run);
/* `when` is a guard with a space after it, or "". */
void fl_keep_failure(fl_writer *w, const char *when, const fl_origin *argument, const char *site,
                     const char *address);
bool fl_flushes(const fl_writer *w, const fl_inst *inst);
/* These report a failure that was kept, if the instruction, exit or branch calls for that. */
void fl_flush_before(fl_writer *w, const fl_inst *inst);
void fl_flush_on_exit(fl_writer *w, const char *when);
void fl_flush_before_branch(fl_writer *w, uint32_t block);
void fl_flush_after_branch(fl_writer *w, uint32_t block);
void fl_write_exit(fl_writer *w);

/* guard.c */
/* Clears what the instruction would have loaded, unless it is `allowed`. */
void fl_write_zeros(fl_writer *w, const fl_inst *inst, const char *allowed);
void fl_write_guarded(fl_writer *w, const fl_run *run);

/* watch.c: ends a block, counting the rounds of any watched loop that it repeats. */
void fl_write_block_end(fl_writer *w, uint32_t block);

static inline const fl_access *fl_access_of(const fl_writer *w, const fl_inst *inst, uint32_t i) {
    return &w->f->accesses.items[inst->first_access + i];
}

#endif
