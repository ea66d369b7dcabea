/* cues.h: finds where any of many patterns might start, in one pass over a text.
 *
 * A pattern's cue is its first bytes, in lower case and without blanks, so no wrapping hides it. */
#ifndef FL_LOGS_CUES_H
#define FL_LOGS_CUES_H

#include "base/arena.h"
#include "logs/slice.h"

enum { FL_SHORTEST_CUE = 5, FL_CUE_BUCKETS = 1 << 12 };

/* The first is the highest. */
__extension__ typedef unsigned __int128 fl_cue_bytes;

typedef struct fl_cue {
    fl_cue_bytes bytes, mask; /* the first sixteen, or as many as the pattern fixes */
    const char *pattern;      /* from the choice that it stands for, if it starts with one */
    const void *owner;
    uint64_t rank;       /* higher for a longer pattern, and then for an earlier cue */
    struct fl_cue *next; /* by rank, from the highest */
} fl_cue;

/* Zero has none. */
typedef struct {
    bool heads[1 << 16]; /* a sieve: by hash, the first few bytes of any text that has a cue */
    /* Many cues start alike, so those that have eight bytes are filed by all eight. */
    fl_cue *short_ones[FL_CUE_BUCKETS], *long_ones[FL_CUE_BUCKETS];
    uint32_t count;
} fl_cues;

/* False if memory ran out, or if the pattern can start with a digit or with fewer than
 * FL_SHORTEST_CUE fixed bytes. It is not copied. */
bool fl_cues_add(fl_cues *cues, fl_arena *arena, const char *pattern, const void *owner);

typedef struct {
    const char *at;
    fl_cue_bytes bytes;
    const fl_cue *short_one, *long_one; /* the next candidate of each kind */
} fl_cue_place;

/* The first place that has candidates, if any. `text` ends where a window's does. */
bool fl_cues_find(const fl_cues *cues, fl_slice text, fl_cue_place *place);
/* The place's next candidate, or NULL. */
const fl_cue *fl_cues_next(fl_cue_place *place);

#endif
