/* kernels.h: the program's kernels in one context, and the checked variants of each. */
#ifndef FL_CHECK_KERNELS_H
#define FL_CHECK_KERNELS_H

#include "probe/cuda/check/regions.h"
#include "probe/cuda/check/sources.h"

typedef struct fl_check_kernel fl_check_kernel;

typedef struct {
    fl_tally_event *tally; /* in the recording; of the kind that the site last gave */
    uint64_t counted;      /* of the device's count, how much went to earlier tallies */
    uint64_t launch;       /* of its last sample */
    uint8_t rearmed;       /* times that it was asked for new samples */
    bool sampled;          /* since then */
} fl_site_state;

/* A rewritten copy of a kernel, in a module of its own. */
typedef struct fl_variant {
    struct fl_variant *next;
    fl_check_kernel *kernel;
    uint32_t id;
    CUmodule module;
    CUfunction function; /* NULL if it did not compile */
    CUdeviceptr tallies;
    fl_ptx_tuning tuning;
    uint32_t most_threads;
    uint32_t spilled;    /* bytes of local memory that it takes beyond the original */
    unsigned attributes; /* its kernel's count of their changes, when they were last copied */
    bool searches;       /* it needs the table */
    bool failed;         /* one of its sites did */
    fl_site_state *states;
    uint8_t needs[];
} fl_variant;

struct fl_check_kernel {
    fl_check_kernel *next;
    fl_check_device *device;
    fl_source *source;
    CUfunction handle;   /* the program's */
    CUfunction function; /* the same, unless that is a CUkernel */
    const char *name;
    uint64_t identity;
    fl_ptx_kernel *analysis; /* NULL if it runs unchecked */
    const fl_ptx_info *info;
    uint32_t registers, most_threads;
    const atomic_uint *attribute_changes;
    fl_kernel_event *account; /* in the recording, if there was room; never NULL */
    bool left_out;            /* by --only or --skip */
    _Atomic bool placed, from_library, collective; /* these four are for canaries.c */
    uint32_t novelty_spent;

    pthread_mutex_t lock; /* for the rest */
    _Atomic(fl_variant *) variants;
    uint32_t variant_count;
    struct fl_plans *plans;
    uint8_t *needed; /* by site: what any launch has needed */
    fl_coverage_event *coverage;
};

/* Of all devices. Needs fl_check_lock. */
extern fl_check_kernel *fl_check_kernels;

/* Analyses a kernel the first time. Without `info` it runs unchecked, which is then recorded. */
fl_check_kernel *fl_meet_kernel(fl_check_device *device, CUfunction handle);
/* The same, but NULL if it runs unchecked. */
fl_check_kernel *fl_check_kernel_of(fl_check_device *device, CUfunction handle);
/* Drops those that come from one source, or all of a context that has ended. */
void fl_drop_kernels(fl_check_device *device, const fl_source *source);

uint32_t fl_function_attribute(CUfunction function, CUfunction_attribute which);

/* Adds to what the kernel's launches have needed, for the report's totals. */
void fl_note_needs(fl_check_kernel *kernel, const uint8_t *needs);
/* Records that the kernel runs without the checks that it needs. `remedy` may be NULL. */
void fl_note_unchecked(fl_check_kernel *kernel, const char *reason, const char *remedy);
/* Records a weakness that leaves the counts of sites as they are. */
void fl_note_weakness(const fl_check_kernel *kernel, const char *reason);

#endif
