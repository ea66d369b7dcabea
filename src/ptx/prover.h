/* prover.h: the range analysis of one function for one launch. Everything is worked out on demand.
 * When an answer would take too long or recurse too deep, it is "anything", which is always safe.
 */
#ifndef FL_PTX_PROVER_H
#define FL_PTX_PROVER_H

#include "ptx/form.h"
#include "ptx/ir.h"

/* What is known at a point of the program. */
typedef struct {
    const fl_premise *facts;
    bool dead; /* no thread gets here */
} fl_path;

#define FL_UNBOUNDED UINT64_MAX

typedef struct {
    uint64_t trips;           /* the most times that it repeats, after its first round */
    const fl_form *invariant; /* not negative at the top of any round; may be NULL */
    bool simulated;           /* its rounds can be visited one by one */
} fl_loop_facts;

/* A remembered result, which holds only while the assumptions about its block's loops do. */
typedef struct {
    const void **slot;
    uint32_t block;
} fl_memo;

typedef struct {
    const fl_form *dividend, *quotient, *remainder;
    int64_t divisor;
} fl_division;

typedef struct {
    const fl_symbol *symbol;
    const fl_form *address;
} fl_placement;

typedef struct {
    fl_arena *arena;
    const fl_function *f;
    const fl_ptx_launch *launch;
    const void **forms;   /* fl_form, by value */
    const void **numbers; /* fl_form, by value and signedness, where its form may have wrapped */
    const void **paths;   /* fl_path, by block */
    const void **loops;   /* fl_loop_facts, by loop */
    FL_ARRAY(fl_memo) trail;
    FL_ARRAY(fl_division) divisions;
    FL_ARRAY(fl_placement) placements;
    const fl_form *thread[3], *block[3], *windows[FL_IN_CLUSTER + 1];
    uint32_t atoms, depth;
    int64_t fuel;
} fl_prover;

enum { FL_DEEPEST_PROOF = 96 };

/* Where a form is judged: under `path` if given, else at the start of `block`. */
typedef struct {
    uint32_t block;
    const fl_path *path;
} fl_point;

/* The values seen so far: anchor + multiples of stride, within range. Zero is none. */
typedef struct {
    fl_interval range;
    int64_t anchor, stride;
} fl_spread;

/* numbers.c: forms as the numbers that they stand for. */
const void *fl_remember(fl_prover *p, const void **slot, uint32_t block, const void *result);
fl_atom *fl_new_atom(fl_prover *p, uint32_t block, int64_t low, int64_t high);
/* Any value of a register. */
const fl_form *fl_anything(fl_prover *p, uint32_t block);
/* Any number in a range. */
const fl_form *fl_any_within(fl_prover *p, uint32_t block, fl_interval range);
const fl_form *fl_any_of_type(fl_prover *p, uint32_t block, fl_type type);
fl_interval fl_range_at(fl_prover *p, const fl_form *form, fl_point at);
bool fl_fits(fl_prover *p, const fl_form *form, fl_interval range, fl_point at);
/* A form that equals the register as a number of this type, or NULL if it may have wrapped. */
const fl_form *fl_unwrapped(fl_prover *p, const fl_form *form, fl_type type, fl_point at);
/* The same for an operand, with a new unknown where need be. NULL only if that needs 65 bits. */
const fl_form *fl_number_of(fl_prover *p, const fl_operand *operand, fl_type type, fl_point at);
/* Rounds down. The parts are NULL if that cannot be expressed. */
fl_division fl_divide(fl_prover *p, const fl_form *dividend, int64_t divisor, fl_point at);
void fl_spread_add(fl_prover *p, fl_spread *spread, const fl_form *form, fl_point at);
const fl_form *fl_any_of(fl_prover *p, uint32_t block, const fl_spread *spread);

/* ranges.c: what instructions compute. Never NULL. */
const fl_form *fl_form_of_value(fl_prover *p, const fl_value *value);
const fl_form *fl_form_of_operand(fl_prover *p, const fl_operand *operand, uint32_t block);
const fl_form *fl_address_of(fl_prover *p, const fl_symbol *variable);
/* What cvta adds to an address in this space. */
const fl_form *fl_window_of(fl_prover *p, fl_state_space space);
/* What a phi gets over its forward edges, or else over its back edges. */
const fl_form *fl_form_entering(fl_prover *p, const fl_value *phi, bool back);

/* paths.c: what branches reveal. */
const fl_path *fl_path_at(fl_prover *p, fl_point at);
fl_path fl_path_along(fl_prover *p, uint32_t from, uint32_t to);
/* What is known on entering a block over its forward edges. */
fl_path fl_path_entering(fl_prover *p, uint32_t block);
/* Adds that a predicate operand is `truth`. `unequal`, if given, receives a form that is then not
 * zero modulo the width of its comparison. */
fl_path fl_assume(fl_prover *p, fl_path path, const fl_operand *predicate, bool truth,
                  uint32_t block, const fl_form **unequal);

/* trips.c: also gives the phis of the loop's header their forms. */
const fl_loop_facts *fl_solve_loop(fl_prover *p, const fl_loop *loop);

/* Calls `visit` once for each round, with the loop's variables as they are in that round. False if
 * it could not get to the last. */
bool fl_visit_rounds(fl_prover *p, const fl_loop *loop, void (*visit)(void *context),
                     void *context);

/* Whether the analysis follows it. */
static inline bool fl_is_followed(const fl_value *value) {
    return value->relevant && value->reg->bits >= 8 && value->reg->bits <= 64;
}

static inline bool fl_is_back_edge(const fl_function *f, uint32_t from, uint32_t to) {
    return f->blocks[from].rank >= f->blocks[to].rank;
}

#endif
