/* pointers.h: what a device may reach through a pointer, going by the regions. */
#ifndef FL_CHECK_POINTERS_H
#define FL_CHECK_POINTERS_H

#include "probe/cuda/check/regions.h"

/* The device's heap may take over freed addresses unseen. */
void fl_expect_heap(void);
/* The live region that a pointer is in, or just outside of. */
bool fl_find_near(uint64_t pointer, fl_region *found);
bool fl_can_reach(const fl_check_device *device, const fl_region *region);
/* Whether it is the program's own memory, which this device cannot reach. */
bool fl_is_plain_host(const fl_check_device *device, uint64_t address);

typedef struct {
    fl_ptx_argument argument;
    bool placed;    /* its bounds are those of a live region */
    bool unknown;   /* nothing is known of it, so its bounds hold everything */
    bool host_side; /* the host or a peer may write to it while a kernel runs */
} fl_pointer_facts;

/* What a kernel may do through a pointer that it is given, going by whole allocations. */
fl_pointer_facts fl_judge_pointer(const fl_check_device *device, uint64_t pointer);
/* The same for a pointer into a piece of a pool, or its slack. */
fl_pointer_facts fl_judge_in_piece(const fl_check_device *device, uint64_t pointer,
                                   const fl_region *piece);

bool fl_is_still_free(const fl_region *region);
bool fl_has_bounds(const fl_check_device *device, const fl_region *region);
/* How it binds a pointer to its start, as fl_range_flags. It `abuts` a live region before it. */
uint64_t fl_binding(const fl_region *region, bool abuts);

/* ranges.c: the ranges of a device, without pieces or unused entries, for the caller to free. */
fl_ptx_range *fl_regions_table(const fl_check_device *device, size_t *count);

#endif
