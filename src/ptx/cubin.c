/* ptxas keeps each line of the text, but empties those that held .loc, .file or a comment. One
 * table leads from each instruction to its line of PTX, and another to its line of source, so
 * joining the two gives the .loc directives back. */
#include "ptx/cubin.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/cuda_elf.h"
#include "base/text.h"
#include "ptx/lexer.h"
#include "ptx/line_table.h"

#define TEXT_SECTION ".nv_debug_ptx_txt"
enum { DEEPEST_INLINING = 64, MOST_MEMORY = 1 << 30 };

typedef struct {
    fl_arena arena;
    jmp_buf exhausted;
    fl_elf cubin;
    FL_ARRAY(const char *) lines; /* of the text */
    fl_line_table source;
    const fl_line_row **places; /* for each line */
    FILE *out;
} recovery;

static fl_bytes find_section(const fl_elf *cubin, const char *prefix, const char *name) {
    char wanted[64];
    size_t size = (size_t)snprintf(wanted, sizeof wanted, "%s%s", prefix, name) + 1;
    fl_bytes names = fl_elf_contents(cubin, fl_elf_section(cubin, cubin->names));
    for (uint64_t i = 0; i < cubin->count; i++) {
        Elf64_Shdr section = fl_elf_section(cubin, i);
        if (fl_bytes_hold(names, section.sh_name, size) &&
            !memcmp(names.data + section.sh_name, wanted, size))
            return fl_elf_contents(cubin, section);
    }
    return (fl_bytes){"", 0};
}

size_t fl_cubin_size(const void *cubin) {
    fl_elf endless = fl_elf_open((fl_bytes){cubin, PTRDIFF_MAX});
    if (!find_section(&endless, "", TEXT_SECTION).size)
        return 0;
    size_t size = endless.headers + endless.count * sizeof(Elf64_Shdr);
    for (uint64_t i = 0; i < endless.count; i++) {
        Elf64_Shdr section = fl_elf_section(&endless, i);
        if (section.sh_type == SHT_PROGBITS || section.sh_type == SHT_STRTAB ||
            section.sh_type == SHT_REL || section.sh_type == SHT_RELA)
            size = FL_MAX(size, section.sh_offset + section.sh_size);
    }
    return size;
}

/* Every function starts at 0, so each is put at an address made of its symbol's number. */
static void relocate(char *copy, size_t size, fl_bytes entries, size_t entry_size) {
    Elf64_Rela entry = {0};
    uint64_t address;
    for (size_t at = 0; fl_bytes_hold(entries, at, entry_size); at += entry_size) {
        memcpy(&entry, entries.data + at, entry_size);
        if (!fl_bytes_hold((fl_bytes){copy, size}, entry.r_offset, sizeof address))
            continue;
        memcpy(&address, copy + entry.r_offset, sizeof address);
        address += (ELF64_R_SYM(entry.r_info) << 32) + (uint64_t)entry.r_addend;
        memcpy(copy + entry.r_offset, &address, sizeof address);
    }
}

static fl_line_table read_table(recovery *r, const char *name) {
    fl_bytes section = find_section(&r->cubin, "", name);
    char *copy = memcpy(FL_NEW(&r->arena, char, section.size + 1), section.data, section.size);
    relocate(copy, section.size, find_section(&r->cubin, ".rel", name), sizeof(Elf64_Rel));
    relocate(copy, section.size, find_section(&r->cubin, ".rela", name), sizeof(Elf64_Rela));
    return fl_read_line_table(&r->arena, copy, section.size);
}

static int by_address(const void *a, const void *b) {
    const fl_line_row *x = *(const fl_line_row *const *)a;
    const fl_line_row *y = *(const fl_line_row *const *)b;
    return x->address == y->address ? FL_COMPARE(x, y) : FL_COMPARE(x->address, y->address);
}

static const fl_line_row **sort_rows(recovery *r, const fl_line_table *table) {
    const fl_line_row **sorted = FL_NEW(&r->arena, const fl_line_row *, table->rows.count + 1);
    for (uint32_t i = 0; i < table->rows.count; i++)
        sorted[i] = &table->rows.items[i];
    qsort((void *)sorted, table->rows.count, sizeof *sorted, by_address);
    return sorted;
}

/* Of rows at one address, only the last holds code. */
static void join_tables(recovery *r) {
    fl_line_table machine = read_table(r, ".nv_debug_line_sass");
    r->source = read_table(r, ".debug_line");
    r->places = FL_NEW(&r->arena, const fl_line_row *, r->lines.count + 1);
    const fl_line_row **source = sort_rows(r, &r->source);
    const fl_line_row *place = NULL;
    for (const fl_line_row **row = sort_rows(r, &machine); row[0] && row[1]; row++) {
        uint32_t index = (*row)->line - 1;
        for (; *source && (*source)->address <= (*row)->address; source++)
            place = *source;
        if (!(*row)->ends && row[0]->address < row[1]->address && index < r->lines.count && place &&
            !place->ends && place->file && !r->places[index])
            r->places[index] = place;
    }
}

/* Lines with no empty one between them had one .loc, also those that left no instruction. */
static void spread_places(recovery *r) {
    for (uint32_t i = 1; i < r->lines.count; i++)
        if (!r->places[i] && *r->lines.items[i])
            r->places[i] = r->places[i - 1];
    for (uint32_t i = r->lines.count; i--;)
        if (!r->places[i] && *r->lines.items[i])
            r->places[i] = r->places[i + 1];
}

static void write_place(const recovery *r, const fl_line_row *row, int depth) {
    const fl_line_row *caller =
        row->caller && depth < DEEPEST_INLINING ? &r->source.rows.items[row->caller - 1] : NULL;
    if (caller)
        write_place(r, caller, depth + 1);
    fprintf(r->out, ".loc %u %u %u", FL_MAX(row->file, 1), row->line, row->column);
    if (caller)
        fprintf(r->out, ", function_name $L__name%u, inlined_at %u %u %u", row->function,
                FL_MAX(caller->file, 1), caller->line, caller->column);
    fputc('\n', r->out);
}

/* The last character that is neither blank nor in a comment, or else `before`. */
static char last_character(const char *line, char before) {
    const char *comment = strstr(line, "//");
    const char *end = comment ? comment : strchr(line, 0);
    while (end > line && strchr(" \t\r", end[-1]))
        end--;
    return (char)(end > line ? end[-1] : before);
}

static bool starts_instruction(const char *line, char before) {
    line += strspn(line, " \t{");
    return before && strchr(";{}:", before) && (*line == '@' || (*line >= 'a' && *line <= 'z'));
}

/* The sections for debuggers come last, and have lost their contents. */
static void write_lines(const recovery *r) {
    static const fl_line_row nowhere;
    const fl_line_row *current = NULL;
    char before = 0;
    for (uint32_t i = 0; i < r->lines.count; i++) {
        const char *line = r->lines.items[i];
        const fl_line_row *place = r->places[i] ? r->places[i] : &nowhere;
        if (fl_has_prefix(line + strspn(line, " \t"), ".section"))
            break;
        if (strstr(line, ".entry") || strstr(line, ".func"))
            current = NULL;
        if (r->source.files.count && place != current && starts_instruction(line, before))
            write_place(r, current = place, 0);
        fprintf(r->out, "%s\n", line);
        before = last_character(line, before);
    }
}

static void write_files(recovery *r) {
    FL_EACH (file, r->source.files)
        fprintf(r->out, ".file %td %s\n", file - r->source.files.items + 1,
                fl_quote(&r->arena, *file));
}

static void write_names(const recovery *r) {
    fl_bytes names = find_section(&r->cubin, "", ".debug_str");
    fputs(".section .debug_str\n{\n", r->out);
    for (size_t i = 0; i < names.size; i++) {
        if (!i || !names.data[i - 1])
            fprintf(r->out, "$L__name%zu:\n.b8 ", i);
        fprintf(r->out, names.data[i] ? "%d," : "%d\n", (unsigned char)names.data[i]);
    }
    fputs("}\n", r->out);
}

static bool recover(recovery *r, fl_bytes text) {
    r->arena.exhausted = &r->exhausted;
    if (setjmp(r->exhausted))
        return false;
    const char *end = text.data + text.size;
    for (const char *at = text.data, *zero; (zero = memchr(at, 0, (size_t)(end - at)));
         at = zero + 1)
        FL_PUSH(&r->arena, r->lines, at);
    join_tables(r);
    spread_places(r);
    write_lines(r);
    write_files(r);
    write_names(r);
    return true;
}

char *fl_cubin_ptx(const void *cubin, size_t size, fl_error *err) {
    recovery r = {.arena.limit = MOST_MEMORY, .cubin = fl_elf_open((fl_bytes){cubin, size})};
    fl_bytes carried = find_section(&r.cubin, "", TEXT_SECTION);
    char *text = NULL;
    size_t length;
    r.out = carried.size ? open_memstream(&text, &length) : NULL;
    bool whole = r.out && recover(&r, carried);
    whole &= r.out && !fclose(r.out);
    fl_arena_release(&r.arena);
    if (whole)
        return text;
    free(text);
    fl_error_set(err, carried.size ? "out of memory" : "no PTX in this module");
    return NULL;
}
