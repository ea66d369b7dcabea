/* symbols.h: addresses to functions, files and lines. */
#ifndef FL_ANALYSIS_SYMBOLS_H
#define FL_ANALYSIS_SYMBOLS_H

#include <jansson.h>

#include "base/error.h"
#include "base/hash.h"
#include "base/map.h"

/* Zero is an empty cache of opened files. */
typedef struct {
    fl_map files;
} fl_symbols;

typedef struct {
    const char *path;
    const void *build_id; /* a file with another one is not used: its lines would be wrong */
    size_t build_id_size;
} fl_binary;

static inline uint64_t fl_binary_key(const fl_binary *binary) {
    return fl_hash(fl_hash_string(0, binary->path), binary->build_id, binary->build_id_size);
}

/* The frames at a link-time address, inlined ones first. There is at least one. */
json_t *fl_symbols_frames(fl_symbols *symbols, const fl_binary *binary, uint64_t address);
void fl_symbols_release(fl_symbols *symbols);

/* Adds a place where the whole process looks first for a binary's symbols, by its build id, at any
 * depth and under any name. The path must last. */
bool fl_symbols_add_directory(const char *path, fl_error *err);
/* Why those places were of no use, or NULL. */
const char *fl_symbols_advice(void);

/* C++ and Rust names; any other stays as it is. */
json_t *fl_demangle(const char *name);

#endif
