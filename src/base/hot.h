/* hot.h: marks the functions of a launch path, so that they lie together. A framework leaves none
 * of them in the processor's caches between two launches. */
#ifndef FL_BASE_HOT_H
#define FL_BASE_HOT_H

#define FL_HOT __attribute__((hot))

enum { FL_CACHE_LINE = 64 };

#define FL_PREFETCH(start, size, for_writing)             \
    for (size_t at = 0; at < (size); at += FL_CACHE_LINE) \
    __builtin_prefetch((const char *)(start) + at, for_writing)

/* For the next item of a ring, which is cold after a whole lap. It may start anywhere in a line. */
#define FL_PREFETCH_FOR_WRITING(item) FL_PREFETCH(item, sizeof *(item) + FL_CACHE_LINE - 1, 1)

#endif
