/* ranges.c: turns the regions into the ranges that kernels search. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "probe/cuda/check/pointers.h"

enum { STACK_REACH = 1 << 20 };

typedef struct {
    fl_arena arena;
    fl_region_list regions;
    FL_ARRAY(fl_ptx_range) ranges;
    uint64_t covered;
} builder;

static int by_address(const void *a, const void *b) {
    return FL_COMPARE(((const fl_region *)a)->allocation.address,
                      ((const fl_region *)b)->allocation.address);
}

/* Field 47 of /proc/self/stat. */
static uint64_t find_heap(void) {
    char text[2048] = "";
    FILE *file = fopen("/proc/self/stat", "re");
    const char *at = file && fgets(text, sizeof text, file) ? strrchr(text, ')') : NULL;
    for (int field = 2; at && field < 47; field++)
        at = strchr(at + 1, ' ');
    if (file)
        fclose(file);
    uint64_t start = at ? strtoull(at, NULL, 10) : 0;
    return start ? start : UINT64_MAX;
}

/* The host's heap and first stack, so that a pointer to them is known when a kernel loads it. */
static void gather_host(builder *b) {
    static _Atomic uint64_t heap_start;
    uint64_t heap_end = (uintptr_t)sbrk(0);
    uint64_t stack_top = getauxval(AT_RANDOM);
    if (!heap_start)
        heap_start = find_heap();
    fl_bounds parts[] = {{FL_MIN(heap_start, heap_end), heap_end},
                         {stack_top - STACK_REACH, stack_top}};
    for (size_t i = 0; i < FL_COUNT(parts); i++)
        b->regions.items[b->regions.count++] =
            (fl_region){{parts[i].start, parts[i].end - parts[i].start}, FL_OBJECT_HOST};
}

static bool gather(builder *b, const fl_check_device *device) {
    b->regions = fl_list_regions(&b->arena, 2);
    if (!b->regions.items)
        return false;
    if (!device->reaches_host)
        gather_host(b);
    qsort(b->regions.items, b->regions.count, sizeof(fl_region), by_address);
    return true;
}

static void cover(builder *b, uint64_t end, uint64_t flags) {
    const fl_ptx_range *last = b->ranges.count ? &b->ranges.items[b->ranges.count - 1] : NULL;
    if (end <= b->covered)
        return;
    if (!last || last->flags != flags || flags > FL_RANGE_STATES)
        b->ranges.items[b->ranges.count++] = (fl_ptx_range){b->covered, flags};
    b->covered = end;
}

/* Where something live overlaps what is not, it is the newer. */
static bool is_displaced(const builder *b, const fl_region *region) {
    for (const fl_region *next = region + 1; next < b->regions.items + b->regions.count &&
                                             next->allocation.address < fl_region_end(region);
         next++)
        if (next->allocation.size && !next->allocation.freed && next->object != FL_OBJECT_HOST)
            return true;
    return false;
}

static void cover_region(builder *b, const fl_check_device *device, const fl_region *region) {
    uint64_t start = region->allocation.address;
    bool dead = region->allocation.freed || region->object == FL_OBJECT_HOST;
    if (!region->allocation.size || start < b->covered || !fl_has_bounds(device, region) ||
        (dead &&
         (is_displaced(b, region) || (region->allocation.freed && !fl_is_still_free(region)))))
        return;
    bool abuts = start == b->covered &&
                 (b->ranges.items[b->ranges.count - 1].flags & FL_RANGE_STATES) != FL_RANGE_BAD;
    if (start >= FL_TEXTURE_BASE)
        cover(b, FL_TEXTURE_BASE, FL_RANGE_UNKNOWN);
    cover(b, start, start >= FL_TEXTURE_BASE ? FL_RANGE_BAD : FL_RANGE_UNKNOWN);
    bool reachable = !dead && fl_can_reach(device, region);
    cover(b, fl_region_end(region),
          (reachable ? FL_RANGE_LIVE : FL_RANGE_BAD) | fl_binding(region, abuts || dead));
    if ((region->padded || region->guarded) && !dead)
        cover(b, fl_region_end(region) + FL_PADDING, FL_RANGE_BAD);
}

fl_ptx_range *fl_regions_table(const fl_check_device *device, size_t *count) {
    builder b = {0};
    if (gather(&b, device))
        b.ranges.items = calloc(4 * (size_t)b.regions.count + 3, sizeof(fl_ptx_range));
    if (b.ranges.items) {
        cover(&b, FL_NULL_PAGE, FL_RANGE_BAD);
        FL_EACH (region, b.regions)
            cover_region(&b, device, region);
        cover(&b, FL_TEXTURE_BASE, FL_RANGE_UNKNOWN);
        cover(&b, UINT64_MAX, FL_RANGE_BAD);
    }
    *count = b.ranges.count;
    fl_arena_release(&b.arena);
    return b.ranges.items;
}
