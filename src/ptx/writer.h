/* writer.h: what the passes that write checked PTX share. */
#ifndef FL_PTX_WRITER_H
#define FL_PTX_WRITER_H

#include "ptx/ir.h"

typedef FL_ARRAY(char) fl_chars;

/* Where a thread keeps the failure of an access, and of its unrolled copies. */
typedef struct {
    const fl_access *access; /* the first */
    uint64_t key;
    uint32_t offset, bit, copies;
    bool in_loop;
    const char *counter; /* NULL if it has only its bit */
} fl_slot;

/* Code goes to `out`, which is `hot` or, for paths that correct programs rarely take, `cold`. */
typedef struct {
    fl_arena *arena;
    const fl_ptx_kernel *kernel;
    const fl_function *f;
    const uint8_t *needs;
    fl_ptx_tuning tuning;
    fl_chars hot, cold, *out;
    uint32_t wide_count, narrow_count, half_count, predicate_count, label_count;
    const fl_ptx_place *place; /* of the last line in `out` */
    bool *shadowed;            /* by origin: a check needs it in registers */
    bool *deferred;            /* by instruction */
    fl_nodes *arms;            /* by block: those that are written before its branch */
    bool *moved;               /* by block: it is one of those */
    bool *continues;           /* by block: nothing parts it from the last one written */
    FL_ARRAY(fl_slot *) slots;
    fl_slot **slot_of; /* by site; NULL if it reports at once */
    uint32_t slot_bytes;
    FL_ARRAY(const fl_access *) reaches; /* one of those that raise each register */
    uint64_t raised, *raised_before;     /* the set that may not be 0: here, and by block */
    bool rare;                           /* this block is cold, though it is in `hot` */
    uint32_t depth;                      /* of the loops around this block */
    bool defers_arguments;
    bool may_fault;           /* even with its checks, so that what was kept would be lost */
    struct fl_term_of *terms; /* by value: the product that it is */
    uint8_t *fused_side;      /* by instruction: the operand of a sum that is fused here, or 0 */
} fl_writer;

/* The registers that hold an origin's pointer and bounds, as generic addresses. */
typedef struct {
    const char *pointer, *start, *end;
} fl_shadow;

/* The operands that describe a blocked access. Without a `width`, its reach is not noted. */
typedef struct {
    const char *site, *count, *address, *width, *space;
    fl_shadow origin;
} fl_failure;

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
/* Call at the start of each block, so that the compiler spills in the cold ones. */
void fl_hint_frequency(fl_writer *w);
/* `when` is a predicate or its opposite, or NULL for always. */
void fl_branch(fl_writer *w, const char *when, const char *label);
void fl_label(fl_writer *w, const char *label);
/* For a loop that is not to be unrolled. */
void fl_loop_label(fl_writer *w, const char *label);
void fl_switch_to(fl_writer *w, fl_chars *out);
/* Loads the 64 bits at an offset in the fl_ptx_context, or in the fl_ptx_setup. */
const char *fl_from_context(fl_writer *w, size_t offset);
const char *fl_from_setup(fl_writer *w, unsigned bits, size_t offset);
const char *fl_generic_address(fl_writer *w, fl_state_space space, const char *address);
/* `ok` and `a comparison b`, where a comparison is such as "lt.u32". A NULL `ok` is true. */
const char *fl_also(fl_writer *w, const char *ok, const char *comparison, const char *a,
                    const char *b);
/* Branches if `a comparison b`. */
void fl_branch_if(fl_writer *w, const char *comparison, const char *a, const char *b,
                  const char *label);
const char *fl_not(fl_writer *w, const char *predicate);
const char *fl_number(fl_writer *w, int64_t value);

/* copy.c */
const char *fl_token_text(fl_writer *w, const fl_token *token);
const char *fl_register_text(fl_writer *w, const fl_register *reg);
const char *fl_function_name(fl_writer *w, const fl_function *f);
const char *fl_operand_text(fl_writer *w, const fl_operand *operand);
/* A simple operand without its brackets and offset; "0" for a number. */
const char *fl_base_text(fl_writer *w, const fl_operand *operand);
/* The guard, or its opposite, such as "!%p1". */
const char *fl_guard_text(fl_writer *w, const fl_inst *inst, bool opposite);
/* The guard as it stands before an opcode, or "". */
const char *fl_guard_prefix(fl_writer *w, const fl_inst *inst);
/* The predicate holds and the instruction runs; or it holds or the instruction does not run. */
const char *fl_and_runs(fl_writer *w, const fl_inst *inst, const char *predicate);
const char *fl_or_skipped(fl_writer *w, const fl_inst *inst, const char *predicate);
/* Copies an instruction. `guard`, if given, replaces its own, and `more` ends a call's arguments.
 */
void fl_copy_inst(fl_writer *w, const fl_inst *inst, const char *guard, const char *more);
void fl_mark_place(fl_writer *w, const fl_ptx_place *place);

/* shadows.c: keeps each pointer's origin at hand. */
void fl_find_shadows(fl_writer *w);
void fl_start_shadows(fl_writer *w);
fl_shadow fl_shadow_of(fl_writer *w, const fl_origin *origin);
/* For an origin with only parameters: which of the context's arguments it is. */
const char *fl_argument_number(fl_writer *w, const fl_origin *origin);
/* Loads the 64 bits at an offset in that fl_ptx_argument. */
const char *fl_from_argument(fl_writer *w, const char *number, size_t offset);
fl_shadow fl_argument_shadow(fl_writer *w, const char *number);
void fl_assign_shadow(fl_writer *w, fl_shadow to, fl_shadow from);
/* The origin that starts at a value, if it is kept in registers; else NULL. */
const fl_origin *fl_shadow_made_by(const fl_writer *w, const fl_value *value);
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

/* flatten.c: replaces the function with a copy. */
void fl_flatten(fl_writer *w);

/* hoist.c */
/* Whether it has a check that is not deferred. */
bool fl_is_checked(const fl_writer *w, const fl_inst *inst);
/* Reorders `insts`. */
fl_runs fl_group_accesses(fl_writer *w, const fl_inst **insts, uint32_t count);

/* bounds.c: the quick tests. Each adds to the predicate `ok`, as fl_also does. */
/* Whether its address is a 32-bit offset into shared or local memory. */
bool fl_is_narrow(const fl_access *access);
/* Its base plus `offset`: narrow, or else generic. */
const char *fl_address_at(fl_writer *w, const fl_access *access, int64_t offset);
/* The origin of an access. For a narrow one, `address` is widened to match. */
fl_shadow fl_bounds_of(fl_writer *w, const fl_access *access, const char **address);
/* How far a narrow address is from the start of its array. */
const char *fl_window_offset(fl_writer *w, const fl_access *access, const char *address);
/* The lowest such offset at which `span` bytes do not fit. */
const char *fl_window_limit(fl_writer *w, const fl_access *access, const char *span);
/* `span` is a 32-bit operand. `near` says that the address is within padding of the pointer. */
const char *fl_test_bounds(fl_writer *w, const fl_access *access, const char *address,
                           const char *span, bool near, const char *ok);
const char *fl_test_alignment(fl_writer *w, const fl_access *access, const char *address,
                              const char *ok);
/* Those of the two that `needs` has. */
const char *fl_test_needs(fl_writer *w, const fl_access *access, uint8_t needs, const char *address,
                          int64_t span, bool near, const char *ok);

/* judge.c: decides accesses that differ only in their addresses, and reports the bad ones. Returns
 * a register with a bit for each one that may go ahead. */
const char *fl_write_judge(fl_writer *w, const fl_access *const *accesses, uint32_t count);

/* sample.c */
const char *fl_tally_of(fl_writer *w, const char *site);
/* Counts a failure, and samples it if it is the nearest to its bounds so far. */
void fl_write_report(fl_writer *w, const fl_failure *failure);
/* Hands a sample to the host if `score` is the best that its site has had. */
void fl_write_sample(fl_writer *w, const fl_failure *failure, const char *score);

/* slots.c */
/* False if there is no room. */
bool fl_give_slot(fl_writer *w, const fl_access *access);
void fl_start_slots(fl_writer *w);
void fl_clear_slots(fl_writer *w);
void fl_declare_slots(fl_writer *w);
void fl_write_slot_table(fl_writer *w);
/* `when` is a guard with a space after it, or "". `where` is the address, or for a narrow access
 * the offset in its array. */
void fl_keep_failure(fl_writer *w, const char *when, const fl_access *access, const char *where);
/* Whether any is in use, and `when`, if given, holds. */
const char *fl_test_slots(fl_writer *w, const char *when);
void fl_report_slots(fl_writer *w);

/* reach.c */
void fl_start_reaches(fl_writer *w);
/* False if the access must keep its own failure. */
bool fl_raise_reach(fl_writer *w, const fl_access *access, const char *offset);
void fl_settle_reaches(fl_writer *w);

/* defer.c */
void fl_choose_deferred(fl_writer *w);
void fl_write_deferred(fl_writer *w, const fl_inst *inst);
bool fl_needs_no_branch(const fl_writer *w, const fl_run *run);

/* flush.c */
bool fl_flushes(const fl_writer *w, const fl_inst *inst);
/* Reports the failures that were kept. The rest do if the instruction or branch calls for that. */
void fl_flush(fl_writer *w);
void fl_flush_before(fl_writer *w, const fl_inst *inst);
void fl_flush_before_branch(fl_writer *w, uint32_t block);
void fl_flush_after_branch(fl_writer *w, uint32_t block);

/* guard.c */
/* Call before a load that runs only if it is `allowed`, so that it gives zero otherwise. */
void fl_write_zeros(fl_writer *w, const fl_inst *inst, const char *allowed);
/* Returns the label that a failed test goes to. With `together`, it takes the warp's other threads
 * along. */
const char *fl_write_quick_run(fl_writer *w, const fl_run *run, bool together);
void fl_write_slow_run(fl_writer *w, const fl_run *run);

/* blocks.c */
void fl_write_blocks(fl_writer *w);

/* watch.c */
/* Call after a block's label. */
void fl_write_header(fl_writer *w, uint32_t block);
/* Ends a block, counting the rounds of any watched loop that it repeats. */
void fl_write_block_end(fl_writer *w, uint32_t block);

static inline const fl_access *fl_access_of(const fl_writer *w, const fl_inst *inst, uint32_t i) {
    return &w->f->accesses.items[inst->first_access + i];
}

static inline const fl_slot *fl_slot_of(const fl_writer *w, const fl_access *access) {
    return w->slot_of[access->site];
}

/* Whether an access through a parameter may be good even so, when it leaves its bounds. */
static inline bool fl_searches(const fl_writer *w, const fl_access *access) {
    return w->needs[access->site] & FL_NEED_SEARCH;
}

#endif
