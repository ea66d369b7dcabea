#include "analysis/symbols.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "analysis/symbol_files.h"
#include "base/regular_file.h"
#include "report/value.h"

typedef struct {
    Dwfl *session;
    Dwfl_Module *module; /* NULL if the file is gone or was rebuilt */
} opened_file;

static opened_file *open_file(fl_symbols *symbols, const fl_binary *binary) {
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = dwfl_standard_find_debuginfo,
                                             .section_address = dwfl_offline_section_address};
    uint64_t key = fl_binary_key(binary);
    opened_file *file = fl_map_get(&symbols->files, key);
    if (file || !(file = calloc(1, sizeof *file)))
        return file;
    fl_map_put(&symbols->files, key, file);
    file->session = dwfl_begin(&callbacks);
    const char *given = fl_find_symbol_file(binary);
    const char *path = given ? given : binary->path;
    int fd = fl_open_regular(AT_FDCWD, path, &(size_t){0});
    Dwfl_Module *module = fd < 0 ? NULL : dwfl_report_elf(file->session, path, path, fd, 0, true);
    if (fd >= 0 && !module)
        close(fd);
    dwfl_report_end(file->session, NULL, NULL);
    const unsigned char *id = NULL;
    GElf_Addr ignored;
    int size = module && dwfl_module_getelf(module, &ignored)
                   ? dwfl_module_build_id(module, &id, &ignored)
                   : -1;
    if (size == (int)binary->build_id_size && (!id || !memcmp(id, binary->build_id, (size_t)size)))
        file->module = module;
    return file;
}

static Dwarf_Word number(Dwarf_Die *die, unsigned name) {
    Dwarf_Attribute attribute;
    Dwarf_Word value = 0;
    dwarf_formudata(dwarf_attr(die, name, &attribute), &value);
    return value;
}

static const char *text(Dwarf_Die *die, unsigned name) {
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static json_t *new_frame(Dwarf_Die *unit, Dwarf_Die *function, const char *file, int64_t line) {
    json_t *frame = json_object();
    const char *directory = text(unit, DW_AT_comp_dir);
    const char *linkage = function ? text(function, DW_AT_linkage_name) : NULL;
    if (function)
        fl_set(frame, "function", fl_demangle(linkage ? linkage : text(function, DW_AT_name)));
    if (file && line > 0) {
        bool relative = directory && *directory == '/' && *file != '/';
        fl_set(frame, "file", relative ? fl_textf("%s/%s", directory, file) : fl_text(file));
        fl_set_int(frame, "line", line);
    }
    return frame;
}

/* Appends none if the unit has no line for the address. */
static void unit_frames(Dwarf_Die *unit, Dwarf_Addr address, json_t *frames) {
    Dwarf_Line *row = dwarf_getsrc_die(unit, address);
    int first_line = 0;
    if (!row || dwarf_lineno(row, &first_line))
        return;
    const char *file = dwarf_linesrc(row, NULL, NULL);
    int64_t line = first_line;
    Dwarf_Files *files = NULL;
    dwarf_getsrcfiles(unit, &files, NULL);

    /* The first list leaves an inlined body through its definition, the second through its caller.
     */
    Dwarf_Die *innermost = NULL;
    Dwarf_Die *scopes = NULL;
    int count = dwarf_getscopes(unit, address, &innermost) > 0
                    ? dwarf_getscopes_die(innermost, &scopes)
                    : 0;
    size_t before = json_array_size(frames);
    for (int i = 0; i < count; i++) {
        int tag = dwarf_tag(&scopes[i]);
        if (tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine) {
            json_array_append_new(frames, new_frame(unit, &scopes[i], file, line));
            file = dwarf_filesrc(files, number(&scopes[i], DW_AT_call_file), NULL, NULL);
            line = (int64_t)number(&scopes[i], DW_AT_call_line);
        }
        if (tag == DW_TAG_subprogram)
            break;
    }
    if (json_array_size(frames) == before)
        json_array_append_new(frames, new_frame(unit, NULL, file, line));
    free(innermost);
    free(scopes);
}

/* Clang leaves out the index of address ranges, so the units are walked when it has no answer. */
static Dwarf_Die *find_unit(Dwfl_Module *module, uint64_t address, Dwarf_Addr *bias) {
    Dwarf_Die *unit = dwfl_module_addrdie(module, address, bias);
    if (unit && dwarf_haspc(unit, address - *bias) > 0)
        return unit;
    for (unit = NULL; (unit = dwfl_module_nextcu(module, unit, bias));)
        if (dwarf_haspc(unit, address - *bias) > 0)
            break;
    return unit;
}

json_t *fl_symbols_frames(fl_symbols *symbols, const fl_binary *binary, uint64_t address) {
    const opened_file *file = open_file(symbols, binary);
    Dwfl_Module *module = file ? file->module : NULL;
    json_t *frames = json_array();
    Dwarf_Addr bias;
    Dwarf_Die *unit = module ? find_unit(module, address, &bias) : NULL;
    if (unit)
        unit_frames(unit, address - bias, frames);
    if (!json_array_size(frames))
        json_array_append_new(frames, json_object());

    json_t *outer = fl_array_last(frames);
    GElf_Sym symbol;
    GElf_Off into;
    const char *name = module && !json_object_get(outer, "function")
                           ? dwfl_module_addrinfo(module, address, &into, &symbol, NULL, NULL, NULL)
                           : NULL;
    if (name && into < symbol.st_size)
        fl_set(outer, "function", fl_demangle(name));
    if (name && !into && GELF_ST_TYPE(symbol.st_info) == STT_OBJECT)
        fl_set_int(outer, "size", (int64_t)symbol.st_size);
    if (!unit)
        fl_set(outer, "build_id", fl_build_id_text(binary));
    fl_set_text(outer, "module", binary->path);
    fl_set(outer, "offset", fl_hex(address));
    return frames;
}

static void close_file(void *value) {
    opened_file *file = value;
    dwfl_end(file->session);
    free(file);
}

void fl_symbols_release(fl_symbols *symbols) {
    fl_map_release(&symbols->files, close_file);
}
