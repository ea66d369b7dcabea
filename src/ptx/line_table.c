#include "ptx/line_table.h"

#include <string.h>

enum { EXTENDED, COPY, ADVANCE_PC, ADVANCE_LINE, SET_FILE, SET_COLUMN };
enum { CONST_ADD_PC = 8, FIXED_ADVANCE_PC };
enum { END_SEQUENCE = 1, SET_ADDRESS, INLINED_CALL = 0x90, SET_FUNCTION_NAME };

/* Past its end it reads zeros. */
typedef struct {
    const uint8_t *at, *end;
} reader;

typedef struct {
    fl_arena *arena;
    fl_line_table *table;
    uint32_t step, line_range, first_special;
    int32_t line_base;
    reader operand_counts;
    uint32_t files_before, rows_before; /* this unit, and this sequence */
    uint32_t names_base;
    fl_line_row row;
} program;

static reader take(reader *r, uint64_t size) {
    reader part = {r->at, r->at + FL_MIN(size, (uint64_t)(r->end - r->at))};
    r->at = part.end;
    return part;
}

static uint64_t fixed(reader *r, size_t size) {
    uint64_t value = 0;
    reader part = take(r, size);
    memcpy(&value, part.at, (size_t)(part.end - part.at));
    return value;
}

static uint64_t variable(reader *r, bool is_signed) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint64_t byte = fixed(r, 1);
        value |= (byte & 0x7f) << shift;
        if (!(byte & 0x80))
            return is_signed && (byte & 0x40) && shift < 57 ? value | UINT64_MAX << (shift + 7)
                                                            : value;
    }
    return value;
}

/* NULL for an empty one, which ends a list. */
static const char *string(reader *r) {
    const char *text = (const char *)r->at;
    size_t left = (size_t)(r->end - r->at);
    size_t size = strnlen(text, left);
    take(r, size + 1);
    return size && size < left ? text : NULL;
}

static const char *join(fl_arena *arena, const char *directory, const char *name) {
    char *path = FL_NEW(arena, char, strlen(directory) + strlen(name) + sizeof "/");
    stpcpy(stpcpy(stpcpy(path, directory), "/"), name);
    return path;
}

static void read_files(program *p, reader *r) {
    FL_ARRAY(const char *) directories = {0};
    for (const char *name; (name = string(r));)
        FL_PUSH(p->arena, directories, name);
    for (const char *name; (name = string(r));) {
        uint64_t index = variable(r, false) - 1;
        variable(r, false);
        variable(r, false);
        if (index < directories.count && *name != '/')
            name = join(p->arena, directories.items[index], name);
        FL_PUSH(p->arena, p->table->files, name);
    }
}

static bool read_header(program *p, reader *unit) {
    uint64_t version = fixed(unit, 2);
    reader r = take(unit, fixed(unit, 4));
    p->step = (uint32_t)fixed(&r, 1);
    fixed(&r, 1);
    p->line_base = (int32_t)(fixed(&r, 1) ^ 0x80) - 0x80;
    p->line_range = (uint32_t)fixed(&r, 1);
    p->first_special = (uint32_t)fixed(&r, 1);
    if (version < 2 || version > 3 || !p->line_range || !p->first_special)
        return false;
    p->operand_counts = take(&r, p->first_special - 1);
    p->files_before = p->table->files.count;
    read_files(p, &r);
    p->names_base = (uint32_t)fixed(&r, 4);
    return true;
}

static void start_sequence(program *p) {
    p->row = (fl_line_row){.file = 1, .line = 1};
    p->rows_before = p->table->rows.count;
}

static void add_row(program *p) {
    fl_line_row row = p->row;
    row.file = row.file && row.file <= p->table->files.count - p->files_before
                   ? p->files_before + row.file
                   : 0;
    row.caller = row.caller && row.caller <= p->table->rows.count - p->rows_before
                     ? p->rows_before + row.caller
                     : 0;
    FL_PUSH(p->arena, p->table->rows, row);
}

static void run_extended(program *p, reader r) {
    uint64_t opcode = fixed(&r, 1);
    if (opcode == END_SEQUENCE) {
        p->row.ends = true;
        add_row(p);
        start_sequence(p);
    } else if (opcode == SET_ADDRESS) {
        p->row.address = fixed(&r, sizeof(uint64_t));
    } else if (opcode == INLINED_CALL || opcode == SET_FUNCTION_NAME) {
        if (opcode == INLINED_CALL)
            p->row.caller = (uint32_t)variable(&r, false);
        p->row.function = p->names_base + (uint32_t)variable(&r, false);
    }
}

static void skip_operands(const program *p, uint32_t opcode, reader *r) {
    reader counts = p->operand_counts;
    take(&counts, opcode - 1);
    for (uint64_t count = fixed(&counts, 1); count--;)
        variable(r, false);
}

static void run_standard(program *p, uint32_t opcode, reader *r) {
    switch (opcode) {
    case EXTENDED:
        run_extended(p, take(r, variable(r, false)));
        break;
    case COPY:
        add_row(p);
        break;
    case ADVANCE_PC:
        p->row.address += p->step * variable(r, false);
        break;
    case ADVANCE_LINE:
        p->row.line += (uint32_t)variable(r, true);
        break;
    case SET_FILE:
        p->row.file = (uint32_t)variable(r, false);
        break;
    case SET_COLUMN:
        p->row.column = (uint32_t)variable(r, false);
        break;
    case CONST_ADD_PC:
        p->row.address += (uint64_t)p->step * ((UINT8_MAX - p->first_special) / p->line_range);
        break;
    case FIXED_ADVANCE_PC:
        p->row.address += fixed(r, 2);
        break;
    default:
        skip_operands(p, opcode, r);
    }
}

static void run(program *p, reader r) {
    start_sequence(p);
    while (r.at < r.end) {
        uint32_t opcode = (uint32_t)fixed(&r, 1);
        if (opcode < p->first_special) {
            run_standard(p, opcode, &r);
            continue;
        }
        opcode -= p->first_special;
        p->row.address += (uint64_t)p->step * (opcode / p->line_range);
        p->row.line += (uint32_t)p->line_base + opcode % p->line_range;
        add_row(p);
    }
}

fl_line_table fl_read_line_table(fl_arena *arena, const void *section, size_t size) {
    fl_line_table table = {0};
    for (reader r = {section, (const uint8_t *)section + size}; r.at < r.end;) {
        reader unit = take(&r, fixed(&r, 4));
        program p = {arena, &table};
        if (!read_header(&p, &unit))
            break;
        run(&p, unit);
    }
    return table;
}
