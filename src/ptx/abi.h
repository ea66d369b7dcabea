/* abi.h: what a rewritten kernel and the host share. */
#ifndef FL_PTX_ABI_H
#define FL_PTX_ABI_H

#include <stdbool.h>
#include <stdint.h>

/* A constant array that the host fills once: fl_ptx_setup. */
#define FL_PTX_SETUP "faultline_setup"
/* A global array with an fl_ptx_tally for each site. */
#define FL_PTX_TALLIES "faultline_tallies"

/* The addresses from `start` up to `end`. */
typedef struct {
    uint64_t start, end;
} fl_bounds;

#define FL_NO_BOUNDS ((fl_bounds){1ULL << 60, 1ULL << 60})

/* No memory lies this high. A handle is a range of one byte, at its base plus its value. */
#define FL_TEXTURE_BASE (1ULL << 58)
#define FL_SURFACE_BASE (1ULL << 59)

enum { FL_NULL_PAGE = 65536, FL_PADDING = 256, FL_TICK_SHIFT = 24 };

typedef enum {
    FL_RANGE_BAD, /* padding, freed or out of reach */
    FL_RANGE_LIVE,
    FL_RANGE_UNKNOWN, /* not seen being allocated, like the device's heap */
    FL_RANGE_STATES = 3,
    /* A pointer to its very start must stay in it. Any other pointer may have been moved outside
     * its allocation on purpose, so it may reach any live range. */
    FL_RANGE_BINDS_UP = 4,
    FL_RANGE_BINDS_DOWN = 8, /* also downwards: its start cannot be another range's end pointer */
} fl_range_flags;

/* A table of these covers all addresses: each ends where the next starts. Its length is a power of
 * two plus one, and unused entries start at UINT64_MAX. It never changes while a launch uses it. */
typedef struct {
    uint64_t start;
    uint64_t flags;
} fl_ptx_range;

typedef struct {
    fl_bounds bounds;
    uint64_t flags; /* whether the bounds bind it, as for a range */
    uint64_t pointer;
} fl_ptx_argument;

/* The last parameter of a rewritten kernel. Its functions get it without the arguments. */
typedef struct {
    uint64_t launch; /* the host's name for it; not 0 */
    uint64_t ranges;
    uint64_t half_count;         /* of the ranges, rounded down */
    fl_ptx_argument arguments[]; /* for each of the kernel's pointers */
} fl_ptx_context;

typedef struct {
    uint64_t channel;       /* an fl_ptx_channel */
    uint64_t samples;       /* FL_SAMPLE_COUNT of fl_ptx_sample, in host memory */
    uint32_t variant;       /* the host's name for this module; not 0 */
    uint32_t warn_ticks;    /* of 2^FL_TICK_SHIFT ns */
    uint32_t timeout_ticks; /* UINT32_MAX for never */
    uint32_t unused;
    uint64_t variables[]; /* where the original module keeps each variable */
} fl_ptx_setup;

/* In device memory, one for each context. */
typedef struct {
    uint64_t ended_launch; /* the latest one whose loops were ended */
    uint64_t samples_taken;
} fl_ptx_channel;

enum { FL_WATCH_OVERDUE = 1, FL_WATCH_ENDED };

typedef struct {
    uint64_t count;
    int64_t farthest; /* bytes past the end */
    uint32_t best;    /* only a failure that scores higher is sampled */
    uint32_t unsure;  /* an access was allowed without knowing its allocation */
} fl_ptx_tally;

typedef enum {
    FL_IN_GENERIC,
    FL_IN_GLOBAL,
    FL_IN_SHARED,
    FL_IN_LOCAL,
    FL_IN_TEXTURE,
    FL_IN_SURFACE,
    FL_IN_CONST,
    FL_IN_PARAM,
    FL_IN_CLUSTER,
} fl_state_space;

/* A block's or a thread's own memory, whose addresses fit in 32 bits. */
static inline bool fl_is_window(fl_state_space space) {
    return space == FL_IN_SHARED || space == FL_IN_LOCAL;
}

static inline bool fl_is_handle(fl_state_space space) {
    return space == FL_IN_TEXTURE || space == FL_IN_SURFACE;
}

/* The address that stands for a handle. */
static inline uint64_t fl_handle_address(fl_state_space space, uint64_t handle) {
    return (space == FL_IN_TEXTURE ? FL_TEXTURE_BASE : FL_SURFACE_BASE) ^ handle;
}

enum { FL_SAMPLE_COUNT = 16384 };

/* A blocked access. For a loop, `address` is FL_WATCH_OVERDUE or FL_WATCH_ENDED. */
typedef struct {
    uint64_t address, pointer;
    fl_bounds bounds;
    uint64_t launch;
    uint32_t site;
    uint32_t space; /* that the pointer is in: shared, local or else generic */
    uint32_t block[3], thread[3];
    uint32_t unused;
    _Atomic uint32_t variant; /* written last; 0 until then */
} fl_ptx_sample;

#endif
