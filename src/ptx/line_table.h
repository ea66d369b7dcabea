/* line_table.h: runs the line programs that ptxas writes: DWARF 2, with NVIDIA's rows for inlined
 * calls. The probe cannot bring libdw into the program. */
#ifndef FL_PTX_LINE_TABLE_H
#define FL_PTX_LINE_TABLE_H

#include <stdbool.h>

#include "base/arena.h"

typedef struct {
    uint64_t address;
    uint32_t file; /* an index into the table's files, from 1; 0 if there is none */
    uint32_t line, column;
    uint32_t caller;   /* the row of the call that it was inlined at, from 1; or 0 */
    uint32_t function; /* where .debug_str names the inlined function */
    bool ends;         /* its sequence, and so holds no code */
} fl_line_row;

typedef struct {
    FL_ARRAY(fl_line_row) rows;
    FL_ARRAY(const char *) files; /* with their directories */
} fl_line_table;

/* Reads as far as the section is sound. The arena needs `exhausted`; names may point into
 * `section`. */
fl_line_table fl_read_line_table(fl_arena *arena, const void *section, size_t size);

#endif
