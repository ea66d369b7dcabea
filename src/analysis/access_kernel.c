#include "analysis/access_kernel.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "analysis/access_words.h"
#include "analysis/kernel_source.h"
#include "analysis/region.h"
#include "report/finding.h"
#include "report/place.h"
#include "report/tuple.h"
#include "report/value.h"

/* A part is followed by a zero byte, so the last name ends even if the event is damaged. */
static const char *next_name(const char **at, const char *end) {
    const char *name = *at < end ? *at : "";
    *at += *at < end ? strlen(name) + 1 : 0;
    return name;
}

json_t *fl_access_frames(const fl_event *event) {
    const char *names = event->parts[FL_ACCESS_FRAME_NAMES];
    const char *end = names + event->part_sizes[FL_ACCESS_FRAME_NAMES];
    json_t *frames = json_array();
    uint32_t position[2];
    for (size_t at = 0; at + sizeof position <= event->part_sizes[FL_ACCESS_FRAMES];
         at += sizeof position) {
        memcpy(position, event->parts[FL_ACCESS_FRAMES] + at, sizeof position);
        json_t *frame = json_object();
        fl_set(frame, "function", fl_kernel_name(next_name(&names, end)));
        const char *file = next_name(&names, end);
        if (*file)
            fl_place_set(frame, file, position[0], position[1]);
        json_array_append_new(frames, frame);
    }
    return frames;
}

/* A function's own variable is mangled as function(parameters)::name. */
static json_t *variable_name(const char *mangled) {
    json_t *whole = *mangled ? fl_demangle(mangled) : NULL;
    const char *scope = whole ? strrchr(json_string_value(whole), ')') : NULL;
    const char *name = scope ? strstr(scope, "::") : NULL;
    if (!name)
        return whole;
    json_t *own = fl_text(name + 2);
    json_decref(whole);
    return own;
}

void fl_add_kernel_memory(json_t *finding, json_t *resource, const fl_access_event *a,
                          const fl_event *event) {
    fl_set(resource, "name", variable_name(event->parts[FL_ACCESS_VARIABLE]));
    json_object_del(resource, "variable");
    const char *name = fl_get_text(resource, "name");
    const char *memory = a->object == FL_OBJECT_ALLOCATION ? fl_space_name(a->memory) : "";
    char argument[32] = "";
    char address[48] = "";
    if (a->object != FL_OBJECT_NONE)
        fl_set_text(resource, "type", fl_access_object(a));
    fl_set_text(resource, "memory", memory);
    if (a->known & FL_KNOWN_ARGUMENT) {
        fl_set_int(resource, "argument", a->argument);
        snprintf(argument, sizeof argument, ", from argument %u", a->argument);
    }
    if (a->known & FL_KNOWN_ADDRESS) {
        fl_set(finding, "address", fl_hex(a->address));
        if (!a->size)
            snprintf(address, sizeof address, " at 0x%" PRIx64, a->address);
    }
    fl_finding_note(finding, "memory",
                    fl_textf("%s%s%s%s%s%s%s%s", memory, *memory ? " " : "", fl_access_object(a),
                             FL_QUOTED(" ", name), address, argument),
                    NULL);
}

void fl_add_kernel_launch(json_t *finding, const fl_access_event *a) {
    if (!a->launch || !(a->known & FL_KNOWN_GRID))
        return;
    char node[48] = "";
    json_t *launch = json_pack("{s:I, s:I, s:o, s:o}", "first", (json_int_t)a->launch, "last",
                               (json_int_t)a->launch, "grid", fl_tuple(a->grid, 3), "block",
                               fl_tuple(a->block_size, 3));
    if (a->command_index) {
        fl_set_int(launch, "node", a->command_index);
        snprintf(node, sizeof node, ", kernel %u of the graph", a->command_index);
    }
    fl_set(finding, "launch", launch);
    fl_finding_note(finding, a->command_index ? "replay" : "launch",
                    fl_textf("number %" PRIu64 "%s, %s", a->launch, node,
                             fl_describe_shape(a->grid, a->block_size).text),
                    NULL);
}
