/* stack_cache.h: host stacks for a launch path, without unwinding those that were seen before. */
#ifndef FL_PROBE_STACK_CACHE_H
#define FL_PROBE_STACK_CACHE_H

#include "probe/common/stack.h"

enum { FL_STACK_CACHE_SETS = 512, FL_STACK_CACHE_WAYS = 8 };

/* Zero is an empty cache. It is for one thread at a time. */
typedef struct {
    struct fl_stack_trail *trails; /* numbered from 1 */
    uint16_t count, last;
    unsigned misses;
    uint16_t sets[FL_STACK_CACHE_SETS][FL_STACK_CACHE_WAYS];
} fl_stack_cache;

/* Like fl_stack_here. `hint` is anything that tends to differ between call sites. */
const fl_stack *fl_stack_cached(fl_stack_cache *cache, uint64_t hint);

#endif
