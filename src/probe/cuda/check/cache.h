/* cache.h: compiled kernels on disk, shared by all runs of one user. A file appears whole or not
 * at all, and carries a hash of itself, so runs need no lock and a damaged file is only a miss. */
#ifndef FL_CHECK_CACHE_H
#define FL_CHECK_CACHE_H

#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t halves[2];
} fl_cache_key;

/* For the caller to free; NULL if there is none. */
void *fl_cache_get(fl_cache_key key);
void fl_cache_put(fl_cache_key key, const void *data, size_t size);

#endif
