#include "probe/cuda/check/regions.h"

#include <stdlib.h>

#include "probe/cuda/check/canaries.h"
#include "probe/cuda/check/launch_notes.h"
#include "probe/cuda/check/pools.h"

enum { FREED_KEPT = 1024 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic uint64_t changes;
static fl_map noted;                /* by address: an fl_edge */
static fl_region freed[FREED_KEPT]; /* those without a size are unused */
static size_t freed_count;
static struct {
    fl_region *items; /* by address */
    size_t count, capacity;
} objects;

static bool overlaps(const fl_region *region, uint64_t address, uint64_t size) {
    return region->allocation.size && region->allocation.address < address + size &&
           address < fl_region_end(region);
}

uint64_t fl_regions_version(void) {
    return changes + fl_allocations_changes();
}

void fl_regions_changed(void) {
    changes++;
}

static void forget_freed(uint64_t address, uint64_t size) {
    for (size_t i = 0; i < FL_MIN(freed_count, FREED_KEPT); i++)
        if (overlaps(&freed[i], address, size))
            freed[i].allocation.size = 0;
}

void fl_regions_forget_freed(uint64_t address, uint64_t size) {
    pthread_mutex_lock(&lock);
    forget_freed(address, size);
    pthread_mutex_unlock(&lock);
    changes++;
}

bool fl_regions_overlap_freed(uint64_t address, uint64_t size, bool held) {
    bool any = false;
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < FL_MIN(freed_count, FREED_KEPT); i++) {
        if (overlaps(&freed[i], address, size) && (held || !freed[i].pooled)) {
            any = true;
            freed[i].held |= held;
            freed[i].held_whole |= held && address <= freed[i].allocation.address &&
                                   fl_region_end(&freed[i]) <= address + size;
        }
    }
    pthread_mutex_unlock(&lock);
    return any;
}

void fl_regions_note(uint64_t address, uint64_t size, fl_edge edge) {
    fl_regions_forget_freed(address, size + (edge == FL_EDGE_PADDED ? FL_PADDING : 0));
    fl_canaries_expect(address, size);
    fl_map_put(&noted, address, (void *)(uintptr_t)edge);
}

/* The first object that ends after an address. */
static size_t object_after(uint64_t address) {
    size_t low = 0;
    for (size_t high = objects.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (fl_region_end(&objects.items[middle]) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static size_t drop_objects(uint64_t address, uint64_t size) {
    size_t first = object_after(address);
    size_t end = first;
    while (end < objects.count && overlaps(&objects.items[end], address, size))
        end++;
    if (end > first)
        memmove(objects.items + first, objects.items + end,
                (objects.count - end) * sizeof(fl_region));
    objects.count -= end - first;
    return first;
}

static void insert_object(const fl_region *region) {
    forget_freed(region->allocation.address, region->allocation.size);
    size_t at = drop_objects(region->allocation.address, region->allocation.size);
    if (objects.count == objects.capacity) {
        fl_region *more = reallocarray(objects.items, 2 * objects.capacity + 16, sizeof *more);
        if (!more)
            return;
        objects.items = more;
        objects.capacity = 2 * objects.capacity + 16;
    }
    memmove(objects.items + at + 1, objects.items + at, (objects.count++ - at) * sizeof(fl_region));
    objects.items[at] = *region;
    changes++;
}

void fl_regions_add_object(fl_object object, uint64_t address, uint64_t size,
                           const fl_stack *made_at) {
    fl_region region = {{address, size, .made_at = made_at, .device = -1}, object};
    FL_CU(cuCtxGetCurrent, (CUcontext *)&region.allocation.owner);
    pthread_mutex_lock(&lock);
    size_t at = object_after(address);
    bool known = at < objects.count && objects.items[at].allocation.address == address &&
                 objects.items[at].allocation.size == size;
    if (size && !known)
        insert_object(&region);
    pthread_mutex_unlock(&lock);
}

void fl_regions_drop_object(uint64_t address) {
    pthread_mutex_lock(&lock);
    drop_objects(address, 1);
    pthread_mutex_unlock(&lock);
    changes++;
}

void fl_regions_drop_owned(CUcontext owner) {
    size_t kept = 0;
    fl_pools_forget_owned(owner);
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < objects.count; i++)
        if (objects.items[i].allocation.owner != owner)
            objects.items[kept++] = objects.items[i];
    objects.count = kept;
    for (size_t i = 0; i < FREED_KEPT; i++)
        if (freed[i].allocation.owner == owner)
            freed[i].allocation.size = 0;
    pthread_mutex_unlock(&lock);
    changes++;
}

void fl_regions_retire(const fl_region *region, const fl_stack *where) {
    fl_region old = *region;
    old.allocation.freed = true;
    old.allocation.freed_at = where;
    old.freed_after = fl_last_launch_id();
    fl_map_take(&noted, old.allocation.address);
    old.pooled = fl_pools_forget(old.allocation.address, old.allocation.size);
    pthread_mutex_lock(&lock);
    drop_objects(old.allocation.address, old.allocation.size);
    forget_freed(old.allocation.address, old.allocation.size);
    freed[freed_count++ % FREED_KEPT] = old;
    pthread_mutex_unlock(&lock);
    changes++;
}

/* False for a graph's own memory, whose addresses change hands as it runs. */
static bool describe(const fl_allocation *allocation, fl_region *region) {
    uintptr_t note = (uintptr_t)fl_map_get(&noted, allocation->address);
    bool ours = allocation->space != FL_SPACE_MAPPED && allocation->space != FL_SPACE_REGISTERED &&
                allocation->space != FL_SPACE_IMPORTED;
    *region =
        (fl_region){*allocation, FL_OBJECT_ALLOCATION, .padded = ours && note == FL_EDGE_PADDED};
    region->guarded = ours && note == FL_EDGE_GUARDED;
    region->slack = region->guarded ? (uint32_t)(-allocation->size % FL_PADDING) : 0;
    return note || !ours;
}

FL_HOT bool fl_find_live(uint64_t address, fl_region *found) {
    fl_allocation allocation;
    if (fl_allocations_find(address, &allocation))
        return describe(&allocation, found);
    pthread_mutex_lock(&lock);
    size_t at = object_after(address);
    bool inside = at < objects.count && overlaps(&objects.items[at], address, 1);
    if (inside)
        *found = objects.items[at];
    pthread_mutex_unlock(&lock);
    return inside;
}

bool fl_find_freed(uint64_t address, fl_region *found) {
    bool any = false;
    pthread_mutex_lock(&lock);
    for (size_t i = 0; !any && i < FL_MIN(freed_count, FREED_KEPT); i++)
        if ((any = overlaps(&freed[i], address, 1)))
            *found = freed[i];
    pthread_mutex_unlock(&lock);
    return any;
}

static void gather_allocation(const fl_allocation *allocation, void *context) {
    fl_region_list *list = context;
    if (list->count < list->capacity && describe(allocation, &list->items[list->count]))
        list->count++;
}

static void count_allocation(const fl_allocation *allocation, void *count) {
    *(size_t *)count += allocation != NULL;
}

fl_region_list fl_list_regions(fl_arena *arena, uint32_t spare) {
    size_t count = 64; /* for what other threads allocate meanwhile */
    fl_allocations_visit(count_allocation, &count);
    pthread_mutex_lock(&lock);
    size_t kept = FL_MIN(freed_count, FREED_KEPT);
    fl_region_list list = {FL_NEW(arena, fl_region, count + objects.count + kept + spare),
                           .capacity = (uint32_t)count};
    if (list.items) {
        fl_allocations_visit(gather_allocation, &list);
        for (size_t i = 0; i < objects.count; i++)
            list.items[list.count++] = objects.items[i];
        for (size_t i = 0; i < kept; i++)
            list.items[list.count++] = freed[i];
    }
    pthread_mutex_unlock(&lock);
    return list;
}
