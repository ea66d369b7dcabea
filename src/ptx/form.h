/* form.h: affine forms over unknown integers, and bounds on them under linear facts.
 *
 * A register of w bits is described by a form that it equals modulo 2^w. Sums and products by a
 * constant keep that true whatever overflows; only what depends on sign or size needs a range. */
#ifndef FL_PTX_FORM_H
#define FL_PTX_FORM_H

#include <stdbool.h>

#include "base/arena.h"

__extension__ typedef __int128 fl_wide;
#define FL_INFINITE ((fl_wide)1 << 124)

typedef struct fl_form fl_form;

/* form >= 0 */
typedef struct fl_premise {
    const fl_form *form;
    const struct fl_premise *next;
} fl_premise;

/* An unknown integer. */
typedef struct {
    int64_t low, high;
    uint32_t id;
    uint32_t block;          /* it is set anew each time that this block runs */
    const fl_premise *facts; /* that hold wherever it is defined */
    const fl_form *equals;   /* may be NULL */
} fl_atom;

typedef struct {
    const fl_atom *atom;
    int64_t factor;
} fl_term;

enum { FL_MOST_TERMS = 12 };

struct fl_form {
    int64_t constant;
    uint32_t count;
    fl_term terms[]; /* by the id of their atoms */
};

typedef struct {
    fl_wide low, high;
} fl_interval;

static inline bool fl_is_small(fl_interval r) {
    return r.low >= INT64_MIN && r.high <= INT64_MAX;
}

/* And not empty. */
static inline bool fl_is_small_range(fl_interval r) {
    return fl_is_small(r) && r.low <= r.high;
}

const fl_form *fl_form_constant(fl_arena *arena, int64_t value);
const fl_form *fl_form_of(fl_arena *arena, const fl_atom *atom, int64_t factor);

/* x * a + y * b + c, modulo 2^64. These two give NULL if that has too many terms, or if `a` or `b`
 * is NULL. */
const fl_form *fl_form_wrapping(fl_arena *arena, int64_t x, const fl_form *a, int64_t y,
                                const fl_form *b, int64_t c);
/* The same over the integers, and NULL if a coefficient overflows. */
const fl_form *fl_form_sum(fl_arena *arena, int64_t x, const fl_form *a, int64_t y,
                           const fl_form *b, int64_t c);
/* x * a + c over the integers. */
const fl_form *fl_form_scale(fl_arena *arena, int64_t x, const fl_form *a, int64_t c);
/* An equal form modulo 2^bits, with the smallest coefficients. */
const fl_form *fl_form_reduce(fl_arena *arena, const fl_form *a, unsigned bits);
/* The terms whose factors `divisor` divides, and the constant rounded down, all divided by it. */
const fl_form *fl_form_whole_part(fl_arena *arena, const fl_form *a, int64_t divisor);
/* The terms that both have, without a constant. */
const fl_form *fl_form_common(fl_arena *arena, const fl_form *a, const fl_form *b);

int64_t fl_form_factor(const fl_form *a, const fl_atom *atom);
bool fl_form_equal(const fl_form *a, const fl_form *b);
/* The greatest common divisor of the factors; 0 for a constant. */
uint64_t fl_form_stride(const fl_form *a);
/* The largest power of two, up to 2^62, that divides every value of the form. */
int64_t fl_form_alignment(const fl_form *a);

/* Adds `form` >= 0 to a list. A NULL form adds nothing. */
const fl_premise *fl_premise_add(fl_arena *arena, const fl_premise *facts, const fl_form *form);

/* What follows from the ranges of its atoms alone. */
fl_interval fl_form_interval(const fl_form *a);
/* Bounds under the facts. The search ends as soon as it has reached `enough`. */
fl_wide fl_form_most(const fl_form *a, const fl_premise *facts, fl_wide enough);
fl_wide fl_form_least(const fl_form *a, const fl_premise *facts, fl_wide enough);

static inline int64_t fl_sign_extend(int64_t value, unsigned bits) {
    return (int64_t)((uint64_t)value << (64 - bits)) >> (64 - bits);
}

static inline fl_wide fl_floor_divide(fl_wide a, fl_wide positive) {
    return positive == 1 ? a : a / positive - (a % positive < 0);
}

#endif
