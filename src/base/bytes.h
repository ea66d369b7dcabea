/* bytes.h: a run of bytes that belongs to something else. */
#ifndef FL_BASE_BYTES_H
#define FL_BASE_BYTES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    const char *data;
    size_t size;
} fl_bytes;

static inline bool fl_bytes_hold(fl_bytes whole, uint64_t offset, uint64_t size) {
    return offset <= whole.size && size <= whole.size - offset;
}

#endif
