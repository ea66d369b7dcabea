/* regions.h: what lies at each address. To the allocation map this adds padding, freed memory,
 * module variables and the handles of textures and surfaces. */
#ifndef FL_CHECK_REGIONS_H
#define FL_CHECK_REGIONS_H

#include "probe/common/allocations.h"
#include "probe/cuda/check/device.h"

typedef struct {
    fl_allocation allocation;
    fl_object object;
    uint64_t freed_after; /* the id of the last launch before it was freed */
    bool padded;
    bool guarded;          /* nothing is mapped after it and its slack */
    bool pooled;           /* freed by a framework, which wanted the memory back: it is not held */
    bool held, held_whole; /* freed, and its addresses are kept from the program */
    uint32_t slack;        /* bytes after a piece of a pool, or guarded memory, that nothing uses */
    CUstream stream;
} fl_region;

static inline uint64_t fl_region_end(const fl_region *region) {
    return region->allocation.address + region->allocation.size;
}

static inline bool fl_is_piece(const fl_region *region) {
    return region->object >= FL_OBJECT_PIECE && region->object <= FL_OBJECT_ARRAY;
}

static inline fl_object fl_handle_object(fl_state_space space) {
    return space == FL_IN_TEXTURE ? FL_OBJECT_TEXTURE : FL_OBJECT_SURFACE;
}

/* Rises whenever the answers below may have changed. */
uint64_t fl_regions_version(void);
void fl_regions_changed(void);

/* What follows an allocation. */
typedef enum { FL_EDGE_PLAIN = 1, FL_EDGE_PADDED, FL_EDGE_GUARDED } fl_edge;

/* Notes an allocation that the program is about to be given. */
void fl_regions_note(uint64_t address, uint64_t size, fl_edge edge);
void fl_regions_add_object(fl_object object, uint64_t address, uint64_t size,
                           const fl_stack *made_at);
/* Forgets the variables or handles in a range, or those of a context that has ended. */
void fl_regions_drop_object(uint64_t address);
void fl_regions_drop_owned(CUcontext owner);
/* Moves a region, as it was found before the call that freed it, to the freed ones. */
void fl_regions_retire(const fl_region *region, const fl_stack *where);
/* Whether freed memory overlaps a range. If so, and `held`, notes that it is now held. */
bool fl_regions_overlap_freed(uint64_t address, uint64_t size, bool held);
void fl_regions_forget_freed(uint64_t address, uint64_t size);

bool fl_find_live(uint64_t address, fl_region *found);
bool fl_find_freed(uint64_t address, fl_region *found);

typedef FL_ARRAY(fl_region) fl_region_list;
/* All of them, live or freed and in no order, with room for `spare` more. */
fl_region_list fl_list_regions(fl_arena *arena, uint32_t spare);

#endif
