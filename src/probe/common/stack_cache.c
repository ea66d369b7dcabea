/* A trail notes where on the stack each return address lay. If a later call starts at the same
 * depth and finds the same addresses in the same places, it has the same stack: each address fixes
 * the size of its frame, and so the place of the next. That costs one load for each frame.
 *
 * A framework empties the processor's caches between two uses of a trail. So trails lie close
 * together, and the one that is likely to come next is fetched ahead. */
#include "probe/common/stack_cache.h"

#include "base/hot.h"
#include "probe/common/stack_python.h"

#if defined(__x86_64__)

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <unwind.h>

#include "base/hash.h"

enum { MOST_TRAILS = FL_STACK_CACHE_SETS * FL_STACK_CACHE_WAYS };

typedef struct fl_stack_trail {
    const fl_stack *stack;
    uint64_t key;
    const uint64_t *base;
    uint16_t depth, next;
    struct {
        uint32_t slot;    /* in words above the base */
        uint32_t address; /* its low half */
    } steps[FL_STACK_DEPTH];
} trail;

static struct {
    __typeof__(_Unwind_Backtrace) *backtrace;
    __typeof__(_Unwind_GetIP) *address;
    __typeof__(_Unwind_GetCFA) *frame;
} unwinder;

typedef struct {
    trail *trail;
    fl_stack stack;
    bool broken;
} walk;

static void load_unwinder(void) {
    void *library = dlopen("libgcc_s.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return;
    unwinder.address = dlsym(library, "_Unwind_GetIP");
    unwinder.frame = dlsym(library, "_Unwind_GetCFA");
    if (unwinder.address && unwinder.frame)
        unwinder.backtrace = dlsym(library, "_Unwind_Backtrace");
}

static _Unwind_Reason_Code note_frame(struct _Unwind_Context *context, void *argument) {
    walk *w = argument;
    uint64_t address = unwinder.address(context);
    const uint64_t *slot = (const uint64_t *)unwinder.frame(context) - 1;
    if (!address || w->stack.depth == FL_STACK_DEPTH)
        return _URC_END_OF_STACK;
    if (slot < w->trail->base && !w->stack.depth)
        return _URC_NO_REASON;
    /* A signal frame, or a switch of stacks, keeps its address elsewhere. */
    w->broken |= slot < w->trail->base || slot - w->trail->base > UINT32_MAX || *slot != address;
    w->trail->steps[w->stack.depth].slot = (uint32_t)(slot - w->trail->base);
    w->trail->steps[w->stack.depth].address = (uint32_t)address;
    w->stack.frames[w->stack.depth++] = address;
    return _URC_NO_REASON;
}

static __attribute__((cold, noinline)) const fl_stack *blaze(fl_stack_cache *cache, uint16_t *place,
                                                             uint64_t key, const uint64_t *base) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_unwinder);
    if (!cache->trails)
        cache->trails = calloc(MOST_TRAILS + 1, sizeof(trail));
    if (!unwinder.backtrace || !cache->trails)
        return fl_stack_native();
    if (!*place)
        *place = ++cache->count;
    trail *t = &cache->trails[*place];
    *t = (trail){.base = base};
    walk w = {.trail = t};
    unwinder.backtrace(note_frame, &w);
    t->stack = fl_stack_keep(&w.stack);
    t->depth = (uint16_t)w.stack.depth;
    t->key = w.broken || !t->stack ? ~key : key;
    return t->stack;
}

static bool leads_here(const trail *t, const uint64_t *base) {
    if (t->base != base)
        return false;
    for (uint32_t i = 0; i < t->depth; i++)
        if ((uint32_t)base[t->steps[i].slot] != t->steps[i].address)
            return false;
    return true;
}

static const fl_stack *follow(fl_stack_cache *cache, uint16_t number) {
    const trail *t = &cache->trails[number];
    cache->trails[cache->last].next = number;
    cache->last = number;
    FL_PREFETCH(&cache->trails[t->next], sizeof *t, 0);
    return t->stack;
}

static FL_HOT __attribute__((noinline)) const fl_stack *find_native(fl_stack_cache *cache,
                                                                    uint64_t hint) {
    const uint64_t *base = __builtin_frame_address(0);
    uint64_t key = fl_hash_word(hint, fl_hash_word(0, (uintptr_t)base));
    uint16_t *set = cache->sets[key % FL_STACK_CACHE_SETS];
    int way = 0;
    for (; way < FL_STACK_CACHE_WAYS && set[way]; way++)
        if (cache->trails[set[way]].key == key && leads_here(&cache->trails[set[way]], base))
            return follow(cache, set[way]);
    if (way == FL_STACK_CACHE_WAYS) {
        /* A full set seldom takes a new trail, which costs ten times a plain unwinding. */
        if (++cache->misses % 64)
            return fl_stack_native();
        way = (int)(cache->misses / 64 % FL_STACK_CACHE_WAYS);
    }
    const fl_stack *stack = blaze(cache, &set[way], key, base);
    /* This frame must outlive the walk: no tail call. */
    __asm__ volatile("" ::: "memory");
    return stack;
}

#else

static const fl_stack *find_native(fl_stack_cache *cache, uint64_t hint) {
    (void)cache, (void)hint;
    return fl_stack_native();
}

#endif

FL_HOT const fl_stack *fl_stack_cached(fl_stack_cache *cache, uint64_t hint) {
    return fl_stack_with_python(find_native(cache, hint));
}
