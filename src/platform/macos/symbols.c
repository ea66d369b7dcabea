/* symbols.c: addresses to lines through the system's tools. dwarfdump says which architecture of a
 * file is the one that ran, and atos finds its debug information in a dSYM or the object files. */
#include "analysis/symbols.h"

#include <ctype.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "base/tool.h"
#include "report/value.h"

static bool is_build_id(const char *uuid, const fl_binary *binary) {
    const unsigned char *id = binary->build_id;
    for (size_t i = 0; i < binary->build_id_size; i++, uuid += 2) {
        char digits[3];
        snprintf(digits, sizeof digits, "%02X", id[i]);
        uuid += *uuid == '-';
        if (strncmp(uuid, digits, 2) != 0)
            return false;
    }
    return !*uuid;
}

/* Lines such as `UUID: 4C4C44D5-5555-3144-A1F3-6E0D2B7A9C11 (arm64) PATH`. */
static json_t *find_architecture(const fl_binary *binary) {
    /* The system's own libraries are in its shared cache, and have no files. */
    if (*binary->path != '/' || access(binary->path, R_OK))
        return fl_text("");
    char *output =
        fl_tool_output((const char *[]){"xcrun", "dwarfdump", "--uuid", binary->path, NULL});
    json_t *found = NULL;
    for (char *rest = output, *line; !found && (line = strsep(&rest, "\n"));) {
        char uuid[64];
        char architecture[32];
        if (sscanf(line, "UUID: %63s (%31[^)])", uuid, architecture) == 2 &&
            is_build_id(uuid, binary))
            found = fl_text(architecture);
    }
    free(output);
    return found ? found : fl_text("");
}

/* `FUNCTION (in MODULE) (FILE:LINE)`, or `FUNCTION (in MODULE) + OFFSET` without a line. An address
 * stands for a function that is not known. Functions and paths may hold any of these marks. */
static json_t *read_frame(const char *line, const char *module) {
    char mark[NAME_MAX + 8];
    int mark_size = snprintf(mark, sizeof mark, " (in %s)", module);
    const char *in = strstr(line, mark);
    if (!in)
        return NULL;
    json_t *frame = json_object();
    if (!isdigit((unsigned char)*line))
        fl_set(frame, "function", fl_text_n(line, (size_t)(in - line)));
    const char *place = in + mark_size;
    const char *colon = strrchr(place, ':');
    long number = colon ? strtol(colon + 1, NULL, 10) : 0;
    if (fl_has_prefix(place, " (") && number > 0) {
        fl_set(frame, "file", fl_text_n(place + 2, (size_t)(colon - place - 2)));
        fl_set_int(frame, "line", number);
    }
    return frame;
}

static json_t *ask_atos(const char *path, const char *architecture, const char *address) {
    json_t *frames = json_array();
    char *output =
        *architecture
            ? fl_tool_output((const char *[]){"xcrun", "atos", "-o", path, "-arch", architecture,
                                              "-i", "-fullPath", address, NULL})
            : NULL;
    for (char *rest = output, *line; (line = strsep(&rest, "\n"));)
        json_array_append_new(frames, read_frame(line, basename(path)));
    free(output);
    if (!json_array_size(frames))
        json_array_append_new(frames, json_object());
    json_t *outer = fl_array_last(frames);
    fl_set_text(outer, "module", path);
    fl_set_text(outer, "offset", address);
    return frames;
}

/* Empty if the file is gone or was rebuilt. */
static const char *architecture_of(fl_symbols *symbols, const fl_binary *binary) {
    uint64_t key = fl_binary_key(binary);
    json_t *architecture = fl_map_get(&symbols->files, key);
    if (!architecture && (architecture = find_architecture(binary)))
        fl_map_put(&symbols->files, key, architecture);
    return architecture ? json_string_value(architecture) : "";
}

json_t *fl_symbols_frames(fl_symbols *symbols, const fl_binary *binary, uint64_t address) {
    char text[24];
    snprintf(text, sizeof text, "0x%" PRIx64, address);
    return ask_atos(binary->path, architecture_of(symbols, binary), text);
}

bool fl_symbols_add_directory(const char *path, fl_error *err) {
    return fl_fail(err, "--symbols %s: on macOS, put the program and its dSYM where it ran", path);
}

const char *fl_symbols_advice(void) {
    return NULL;
}

void fl_symbols_release(fl_symbols *symbols) {
    fl_release_values(&symbols->files);
}
