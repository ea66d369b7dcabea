/* symbols.h: addresses to functions, files and lines. */
#ifndef FL_ANALYSIS_SYMBOLS_H
#define FL_ANALYSIS_SYMBOLS_H

#include <elfutils/libdw.h>
#include <jansson.h>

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

/* Appends the frames at a link-time address, inlined ones first. Always appends at least one. */
void fl_symbols_frames(fl_symbols *symbols, const fl_binary *binary, uint64_t address,
                       json_t *frames);
void fl_symbols_release(fl_symbols *symbols);

/* Appends the frames that one compilation unit gives for an address; none if it has no line. */
void fl_unit_frames(Dwarf_Die *unit, Dwarf_Addr address, json_t *frames);

json_t *fl_demangle(const char *name);

#endif
