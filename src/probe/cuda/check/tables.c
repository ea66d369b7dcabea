#include "probe/cuda/check/tables.h"

#include <stdlib.h>
#include <sys/mman.h>

#include "probe/cuda/check/pointers.h"
#include "probe/cuda/check/pools.h"

enum { SLAB_SIZE = 2 << 20, SMALLEST_TABLE = 4096, MOST_USERS = 64 };

typedef struct {
    fl_cuda_lane *lane;
    CUstream stream;
    uint64_t last_item;
} user;

/* Device memory with a pinned twin. The newest table comes first; spare room is kept as tables
 * that have no users. */
typedef struct fl_table {
    struct fl_table *next;
    CUdeviceptr address;
    char *staging;
    size_t capacity;
    size_t slab_size; /* if it starts a slab */
    size_t count;     /* of ranges; 0 if it holds none */
    size_t used;      /* of those */
    uint64_t version;
    user users[MOST_USERS];
    uint32_t user_count;
    bool pinned; /* work that cannot be followed uses it */
} table;

static bool is_idle(const table *t) {
    for (uint32_t i = 0; i < t->user_count; i++)
        if (fl_lane_completed(&t->users[i].lane->lane) < t->users[i].last_item)
            return false;
    return !t->pinned;
}

static table *new_slab(size_t size) {
    table *t = calloc(1, sizeof *t);
    size = FL_ALIGN(size, SLAB_SIZE);
    fl_aside aside = fl_step_aside();
    if (t && !FL_CU(cuMemAlloc_v2, &t->address, size) && !(t->staging = fl_check_pin(size)))
        FL_CU(cuMemFree_v2, t->address);
    fl_step_back(aside);
    if (!t || !t->staging) {
        free(t);
        return NULL;
    }
    t->capacity = t->slab_size = size;
    fl_regions_overlap_freed(t->address, size, true);
    return t;
}

/* Takes the smallest idle one that fits off the list, and leaves there what it does not need. */
static table *take_room(fl_check_device *device, size_t size) {
    table **best = NULL;
    size = FL_ALIGN(size, SMALLEST_TABLE);
    for (table **link = &device->tables; *link; link = &(*link)->next)
        if ((*link)->capacity >= size && (!best || (*link)->capacity <= (*best)->capacity) &&
            is_idle(*link))
            best = link;
    table *t = best ? *best : new_slab(size);
    if (best)
        *best = t->next;
    table *rest = t && t->capacity >= 2 * size ? calloc(1, sizeof *rest) : NULL;
    if (rest) {
        *rest = (table){device->tables, t->address + size, t->staging + size, t->capacity - size};
        device->tables = rest;
        t->capacity = size;
    }
    if (t) {
        t->user_count = t->count = 0;
        t->next = device->tables;
        device->tables = t;
    }
    return t;
}

CUdeviceptr fl_reserve_for_tables(fl_check_device *device, size_t size) {
    table *t = take_room(device, size);
    if (t)
        t->pinned = true;
    return t ? t->address : 0;
}

/* Pieces change far more often than what lies beneath them. */
static fl_ptx_range *list_ranges(fl_check_device *device, uint64_t version, size_t *count) {
    if (!device->ranges || device->ranges_version != version) {
        free(device->ranges);
        device->ranges = fl_regions_table(device, &device->range_count);
        device->ranges_version = version;
    }
    *count = device->range_count;
    return device->ranges ? fl_pools_overlay(device->ranges, count) : NULL;
}

static table *new_table(fl_check_device *device, const fl_ptx_range *ranges, size_t used) {
    size_t count = 2;
    while (count < used)
        count *= 2;
    table *t = take_room(device, ++count * sizeof *ranges);
    if (!t)
        return NULL;
    fl_ptx_range *entries = memcpy(t->staging, ranges, used * sizeof *ranges);
    for (size_t i = used; i < count; i++)
        entries[i] = (fl_ptx_range){UINT64_MAX};
    t->count = count;
    t->used = used;
    return t;
}

static table *current(fl_check_device *device) {
    uint64_t regions = fl_regions_version();
    uint64_t version = regions + fl_pools_version();
    table *t = device->tables;
    if (t && t->count && t->version == version)
        return t;
    size_t used;
    fl_ptx_range *ranges = list_ranges(device, regions, &used);
    if (!ranges)
        return NULL;
    if (!t || !t->count || t->used != used ||
        memcmp(t->staging, ranges, used * sizeof *ranges) != 0)
        t = new_table(device, ranges, used);
    if (t)
        t->version = version;
    free(ranges);
    return t;
}

/* Another stream's upload may not have run yet. A second one writes the same bytes. */
static bool deliver(table *t, CUstream stream, fl_cuda_lane *lane) {
    user *u = t->users;
    while (u < t->users + t->user_count && (u->lane != lane || u->stream != stream))
        u++;
    bool known = u < t->users + t->user_count;
    if (!known && FL_CU(cuMemcpyHtoDAsync_v2, t->address, t->staging,
                        t->count * sizeof(fl_ptx_range), stream))
        return false;
    if (lane && u < t->users + MOST_USERS) {
        *u = (user){lane, stream, lane->lane.begun};
        t->user_count += !known;
    } else {
        t->pinned = true;
    }
    return true;
}

bool fl_use_table(fl_check_device *device, CUstream stream, fl_cuda_lane *lane,
                  fl_ptx_context *context) {
    pthread_mutex_lock(&device->tables_lock);
    table *t = current(device);
    bool ready = t && deliver(t, stream, lane);
    if (ready) {
        context->ranges = t->address;
        context->half_count = t->count / 2;
    }
    pthread_mutex_unlock(&device->tables_lock);
    return ready;
}

void fl_drop_tables(fl_check_device *device) {
    free(device->ranges);
    device->ranges = NULL;
    for (table *t; (t = device->tables); free(t)) {
        device->tables = t->next;
        if (t->slab_size)
            munmap(t->staging, t->slab_size);
    }
}
