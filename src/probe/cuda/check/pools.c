/* A freed piece stays in the tree until another takes its place, and is then kept for a while
 * longer, since a launch's samples are read after the program has moved on. */
#include "probe/cuda/check/pools.h"

#include <search.h>
#include <stdlib.h>

#include "base/hash.h"
#include "probe/cuda/check/canaries.h"
#include "probe/cuda/check/launch_notes.h"
#include "probe/cuda/check/pointers.h"
#include "probe/cuda/queue.h"

enum { PAST_KEPT = 8192, MOST_NAMES = 65536 };

typedef struct piece {
    fl_region region;
    uint64_t made_after, gone_after; /* ids of launches */
    bool captured;                   /* it was made during a capture */
    bool watched;                    /* a graph's plan rests on it */
    struct piece *doomed;
} piece;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *tree;
static fl_map by_start; /* Most look-ups are for one, and a walk down the tree misses the cache. */
static _Atomic size_t piece_count;
static _Atomic uint64_t changes;
static piece past[PAST_KEPT];
static size_t past_count;
static fl_map capture_streams;

static void unlock(void) {
    pthread_mutex_unlock(&lock);
}

static void relock(void) {
    pthread_mutex_lock(&lock);
}

__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(relock, unlock, unlock);
}

static uint64_t start_of(const piece *p) {
    return p->region.allocation.address;
}

static uint64_t limit_of(const piece *p) {
    return fl_region_end(&p->region) + p->region.slack;
}

/* Pieces that overlap are equal. */
static int by_address(const void *a, const void *b) {
    return (limit_of(b) <= start_of(a)) - (limit_of(a) <= start_of(b));
}

static FL_HOT piece *find(uint64_t address, uint64_t size) {
    piece *first = fl_map_get(&by_start, address);
    if (first)
        return first;
    piece key;
    key.region.allocation.address = address;
    key.region.allocation.size = size;
    key.region.slack = 0;
    piece **node = tfind(&key, &tree, by_address);
    return node ? *node : NULL;
}

static void note_change(const piece *p) {
    changes++;
    if (p->watched)
        fl_regions_changed();
}

static FL_HOT void remember(piece *p) {
    p->gone_after = fl_last_launch_id();
    if (p->made_after < p->gone_after) {
        past[past_count++ % PAST_KEPT] = *p;
        FL_PREFETCH_FOR_WRITING(&past[past_count % PAST_KEPT]);
    }
    note_change(p);
}

static void drop(piece *p) {
    remember(p);
    fl_map_take(&by_start, start_of(p));
    tdelete(p, &tree, by_address);
    free(p);
    piece_count--;
}

static void insert(const piece *made) {
    piece *old;
    while ((old = find(start_of(made), limit_of(made) - start_of(made)))) {
        if (start_of(old) == start_of(made) && limit_of(made) <= limit_of(old)) {
            remember(old);
            *old = *made;
            return;
        }
        drop(old);
    }
    piece *p = malloc(sizeof *p);
    if (p && tsearch(memcpy(p, made, sizeof *p), &tree, by_address)) {
        piece_count++;
        fl_map_put(&by_start, start_of(p), p);
    } else {
        free(p);
    }
    changes++;
}

/* Equal names share one copy, which is never freed. */
static const char *keep_name(const char *name) {
    static fl_map names;
    if (!name || !*name)
        return NULL;
    fl_label label;
    fl_label_set(&label, name);
    uint64_t key = fl_hash_string(0, label.text);
    relock();
    char *kept = fl_map_get(&names, key);
    if (!kept && names.count < MOST_NAMES && (kept = strdup(label.text)))
        fl_map_put(&names, key, kept);
    unlock();
    return kept;
}

/* The ends of registered and imported memory are not followed here. */
static bool can_hold(const fl_region *block, const fl_new_piece *p) {
    const fl_allocation *a = &block->allocation;
    fl_region last;
    if (block->object != FL_OBJECT_ALLOCATION || a->space == FL_SPACE_REGISTERED ||
        a->space == FL_SPACE_IMPORTED || p->size >= FL_TEXTURE_BASE)
        return false;
    return p->size + p->slack <= a->address + a->size - p->address ||
           (a->space == FL_SPACE_MAPPED && fl_find_live(p->address + p->size - 1, &last));
}

FL_HOT uint64_t fl_pool_declare(const fl_new_piece *p) {
    static _Atomic uint64_t last_serial;
    piece made = {.made_after = fl_last_launch_id()};
    fl_allocation *a = &made.region.allocation;
    if (!fl_checking() || !p->size || !fl_find_live(p->address, &made.region))
        return 0;
    if (!can_hold(&made.region, p)) {
        fl_pools_forget(p->address, FL_MIN(p->size, a->address + a->size - p->address));
        return 0;
    }
    a->address = p->address;
    a->size = p->size;
    a->serial = ++last_serial;
    a->made_at = p->made_at;
    a->name = keep_name(p->name);
    made.region.object = p->object ? p->object : FL_OBJECT_PIECE;
    made.region.padded = made.region.guarded = false;
    made.region.slack = p->slack;
    made.region.stream = p->stream;
    made.captured = p->stream && p->stream != CU_STREAM_LEGACY && fl_cuda_is_capturing(p->stream);
    if (made.captured)
        fl_pools_note_capture(p->stream);
    relock();
    insert(&made);
    unlock();
    return a->serial;
}

FL_HOT void fl_pool_retire(uint64_t address, uint64_t serial, const fl_stack *where) {
    if (!piece_count)
        return;
    relock();
    piece *p = find(address, 1);
    fl_allocation *a = p ? &p->region.allocation : NULL;
    if (a && a->address == address && !a->freed && (!serial || a->serial == serial)) {
        a->freed = true;
        a->freed_at = where;
        p->region.freed_after = fl_last_launch_id();
        note_change(p);
    }
    unlock();
    fl_await_canaries(address);
}

bool fl_pools_forget(uint64_t address, uint64_t size) {
    bool framework = false;
    if (!piece_count)
        return false;
    relock();
    for (piece *p; (p = find(address, size)); drop(p))
        framework |= p->region.object != FL_OBJECT_PIECE;
    unlock();
    return framework;
}

static void doom(const void *node, VISIT when, void *context) {
    piece *head = context;
    piece *p = *(piece *const *)node;
    if ((when == postorder || when == leaf) &&
        p->region.allocation.owner == head->region.allocation.owner) {
        p->doomed = head->doomed;
        head->doomed = p;
    }
}

void fl_pools_forget_owned(CUcontext owner) {
    piece head = {.region.allocation.owner = owner};
    relock();
    twalk_r(tree, doom, &head);
    for (piece *p; (p = head.doomed); drop(p))
        head.doomed = p->doomed;
    unlock();
}

void fl_name_memory(uint64_t address, const char *name) {
    const char *kept = keep_name(name);
    relock();
    piece *p = find(address, 1);
    bool in_piece = p && !p->region.allocation.freed;
    if (in_piece)
        p->region.allocation.name = kept;
    unlock();
    if (!in_piece)
        fl_allocations_name(address, kept);
}

uint64_t fl_pools_version(void) {
    return changes;
}

void fl_pools_note_capture(CUstream stream) {
    if (!fl_map_get(&capture_streams, (uintptr_t)stream)) {
        fl_map_put(&capture_streams, (uintptr_t)stream, &capture_streams);
        changes++;
    }
}

/* PyTorch keeps memory for each stream, and gives that of a capturing one to its graphs. Their
 * replays then fill it with tensors that the allocator is not told of. */
static bool is_unreliable(const piece *p) {
    return p->region.object == FL_OBJECT_TENSOR &&
           fl_map_get(&capture_streams, (uintptr_t)p->region.stream);
}

/* A graph may use its addresses after it is freed. */
static bool is_replayed(const piece *p) {
    return p->captured || is_unreliable(p);
}

static bool serves(const piece *p, fl_purpose purpose) {
    if (purpose == FL_FOR_CAPTURE)
        return is_replayed(p) && !p->region.allocation.freed;
    return purpose == FL_FOR_REPLAY ? !is_replayed(p) : !is_unreliable(p);
}

FL_HOT bool fl_find_piece(uint64_t address, fl_purpose purpose, fl_region *found) {
    if (!piece_count)
        return false;
    relock();
    piece *p = find(address, 1);
    bool any = p && serves(p, purpose);
    if (any) {
        p->watched |= purpose == FL_FOR_REPLAY;
        *found = p->region;
    }
    unlock();
    static atomic_flag told = ATOMIC_FLAG_INIT;
    if (p && !any && purpose == FL_FOR_LAUNCH && !atomic_flag_test_and_set(&told))
        fl_note_gap(
            "outside their graph, tensors of a stream that has captured one are checked only "
            "against their whole allocation");
    return any;
}

bool fl_find_past_piece(uint64_t address, uint64_t launch, fl_region *found) {
    relock();
    const piece *p = find(address, 1);
    p = p && p->made_after < launch ? p : NULL;
    for (size_t age = 1; !p && age <= FL_MIN(past_count, PAST_KEPT); age++) {
        const piece *old = &past[(past_count - age) % PAST_KEPT];
        if (old->made_after < launch && launch <= old->gone_after && start_of(old) <= address &&
            address < limit_of(old))
            p = old;
    }
    if (p)
        *found = p->region;
    unlock();
    return p;
}

typedef struct {
    const fl_ptx_range *next, *end; /* of those that are not yet copied */
    fl_ptx_range *out;
    size_t count;
    uint64_t state;    /* of the last one that was copied */
    uint64_t last_end; /* of the last live piece */
} overlay;

static void put(overlay *o, uint64_t start, uint64_t flags) {
    o->count -= o->count && o->out[o->count - 1].start == start;
    o->out[o->count++] = (fl_ptx_range){start, flags};
}

static void copy_up_to(overlay *o, uint64_t address) {
    for (; o->next < o->end && o->next->start <= address; o->next++) {
        put(o, o->next->start, o->next->flags);
        o->state = o->next->flags & FL_RANGE_STATES;
    }
}

static void lay_piece(const void *node, VISIT when, void *context) {
    overlay *o = context;
    const piece *p = *(piece *const *)node;
    const fl_allocation *a = &p->region.allocation;
    if ((when != postorder && when != leaf) || is_replayed(p))
        return;
    copy_up_to(o, a->address);
    if (o->state != FL_RANGE_LIVE || o->next == o->end || o->next->start < limit_of(p))
        return;
    bool abuts = o->last_end == a->address;
    put(o, a->address,
        (a->freed ? FL_RANGE_BAD : FL_RANGE_LIVE) | fl_binding(&p->region, abuts || a->freed));
    put(o, a->address + a->size, FL_RANGE_BAD);
    put(o, limit_of(p), FL_RANGE_LIVE);
    o->last_end = a->freed ? 0 : a->address + a->size;
}

fl_ptx_range *fl_pools_overlay(const fl_ptx_range *ranges, size_t *count) {
    relock();
    overlay o = {ranges, ranges + *count, calloc(*count + 3 * piece_count, sizeof *ranges)};
    if (o.out) {
        twalk_r(tree, lay_piece, &o);
        copy_up_to(&o, UINT64_MAX);
    }
    unlock();
    *count = o.count;
    return o.out;
}
