/* hot.h: marks the functions of a launch path, so that they lie together. A framework leaves none
 * of them in the processor's caches between two launches. */
#ifndef FL_BASE_HOT_H
#define FL_BASE_HOT_H

#define FL_HOT __attribute__((hot))

/* For the next item of a ring, which is cold after a whole lap. */
#define FL_PREFETCH_FOR_WRITING(item)                       \
    for (size_t at = 0; at < sizeof *(item) + 63; at += 64) \
    __builtin_prefetch((const char *)(item) + at, 1)

#endif
