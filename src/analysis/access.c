#include "analysis/access.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/hash.h"
#include "report/finding.h"
#include "report/value.h"

typedef struct {
    const fl_event *event;
    fl_access_event access;
    uint64_t count, farthest;
} sample;

static const struct stage {
    const char *name, *noun;
    const char *coordinates; /* what identifies an invocation */
    int dimensions;
} stages[FL_STAGE_COUNT] = {
    [FL_STAGE_KERNEL] = {"kernel", "kernel", "global thread", 3},
    [FL_STAGE_COMPUTE] = {"compute", "compute shader", "global invocation", 3},
    [FL_STAGE_VERTEX] = {"vertex", "vertex shader", "vertex and instance", 2},
    [FL_STAGE_TESS_CONTROL] = {"tessellation-control", "tessellation control shader",
                               "patch and invocation", 2},
    [FL_STAGE_TESS_EVALUATION] = {"tessellation-evaluation", "tessellation evaluation shader",
                                  "patch", 1},
    [FL_STAGE_GEOMETRY] = {"geometry", "geometry shader", "primitive and invocation", 2},
    [FL_STAGE_FRAGMENT] = {"fragment", "fragment shader", "pixel", 2},
    [FL_STAGE_TASK] = {"task", "task shader", "global invocation", 3},
    [FL_STAGE_MESH] = {"mesh", "mesh shader", "global invocation", 3},
};

static const char *const line_hints[FL_API_COUNT] = {
    [FL_API_CUDA] = "for a source line, compile with nvcc -lineinfo",
    [FL_API_VULKAN] =
        "for a source line, compile the shader with -g (glslang, glslc, slangc) or -Zi (dxc)",
    [FL_API_METAL] = "for a source line, compile with -gline-tables-only -frecord-sources",
};

static const char *const verbs[] = {"read", "write", "atomic operation"};
static const char *const access_names[] = {"read", "write", "atomic"};

/* The earliest work wins, and within it the access that strays least. */
static bool tells_more(const fl_access_event *a, const fl_access_event *b) {
    if (a->order != b->order)
        return a->order < b->order;
    return (uint64_t)a->offset < (uint64_t)b->offset;
}

static json_t *describe_access(const fl_access_event *a) {
    bool part = (a->known & FL_KNOWN_BUFFER) && a->size != a->buffer_size;
    uint64_t offset = (uint64_t)a->offset;
    char where[96];
    if (!(a->known & FL_KNOWN_OFFSET))
        snprintf(where, sizeof where, "far outside");
    else if (a->offset < 0)
        snprintf(where, sizeof where, "%" PRIu64 " bytes before the start of", -offset);
    else if (offset > a->size)
        snprintf(where, sizeof where, "at offset %" PRIu64 ", %" PRIu64 " bytes past the end of",
                 offset, offset - a->size);
    else if (offset == a->size)
        snprintf(where, sizeof where, "at offset %" PRIu64 ", just past the end of", offset);
    else if (offset + a->width > a->size)
        snprintf(where, sizeof where, "at offset %" PRIu64 ", across the end of", offset);
    else
        snprintf(where, sizeof where, "through a negative array index, at offset %" PRIu64 " of",
                 offset);
    return fl_textf("%s of %u byte%s %s a %" PRIu64 "-byte %s", verbs[a->access], a->width,
                    fl_plural(a->width), where, a->size, part ? "bound range" : "buffer");
}

static void add_shader(fl_process *process, json_t *finding, const sample *s) {
    const fl_access_event *a = &s->access;
    const char *const *parts = s->event->parts;
    json_t *shader = json_object();
    fl_set(shader, "function", fl_demangle(parts[FL_ACCESS_FUNCTION]));
    if (a->line) {
        fl_set_text(shader, "file", parts[FL_ACCESS_FILE]);
        fl_set_int(shader, "line", a->line);
    }
    if (a->line && a->column)
        fl_set_int(shader, "column", a->column);
    fl_set_text(shader, "stage", stages[a->stage].name);
    fl_set_text(shader, "name", parts[FL_ACCESS_SHADER_NAME]);
    fl_set(shader, "hash", fl_textf("%016" PRIx64, a->shader));
    fl_set_int(shader, "instruction", a->instruction);
    fl_process_add_source(process, a->shader, shader);
    fl_set(finding, "headline",
           fl_textf("%s %s of %u byte%s in %s `%s`", fl_kind_get(a->kind)->title, verbs[a->access],
                    a->width, fl_plural(a->width), stages[a->stage].noun,
                    fl_get_text(shader, "function")));
    if (!a->line) {
        const char *name = fl_get_text(shader, *parts[FL_ACCESS_SHADER_NAME] ? "name" : "hash");
        fl_finding_note(finding, "shader", fl_textf("`%s`, instruction %u", name, a->instruction),
                        NULL);
    }
    fl_set(finding, "shader", shader);
}

static json_t *describe_resource(const sample *s) {
    const fl_access_event *a = &s->access;
    const char *name = s->event->parts[FL_ACCESS_BUFFER_NAME];
    const char *variable = s->event->parts[FL_ACCESS_VARIABLE];
    char text[1024] = "";
    FILE *out = fmemopen(text, sizeof text - 1, "w");
    if (!out)
        return NULL;
    fprintf(out, *name ? "`%.300s`" : "unnamed%s", name);
    if (a->known & FL_KNOWN_BUFFER)
        fprintf(out, ", %" PRIu64 " bytes", a->buffer_size);
    if ((a->known & FL_KNOWN_BUFFER) && a->size != a->buffer_size)
        fprintf(out, ", of which %" PRIu64 " from offset %" PRIu64 " are bound", a->size,
                a->buffer_offset);
    if (a->known & FL_KNOWN_BINDING)
        fprintf(out, "; set %u, binding %u", a->set, a->binding);
    if (a->known & FL_KNOWN_ELEMENT)
        fprintf(out, ", element %u", a->element);
    if (*variable)
        fprintf(out, " (`%.300s`)", variable);
    fclose(out);
    return fl_text(text);
}

static void add_resource(json_t *finding, const sample *s) {
    const fl_access_event *a = &s->access;
    json_t *resource = json_object();
    fl_set_text(resource, "name", s->event->parts[FL_ACCESS_BUFFER_NAME]);
    fl_set_int(resource, "size", (int64_t)a->size);
    if (a->known & FL_KNOWN_OFFSET)
        fl_set_int(resource, "offset", a->offset);
    fl_set_text(resource, "variable", s->event->parts[FL_ACCESS_VARIABLE]);
    if (a->known & FL_KNOWN_BINDING) {
        fl_set_int(resource, "set", a->set);
        fl_set_int(resource, "binding", a->binding);
    }
    if (a->known & FL_KNOWN_ELEMENT)
        fl_set_int(resource, "element", a->element);
    if (a->known & FL_KNOWN_BUFFER) {
        fl_set_int(resource, "buffer_size", (int64_t)a->buffer_size);
        fl_set_int(resource, "buffer_offset", (int64_t)a->buffer_offset);
    }
    fl_set(finding, "resource", resource);
    fl_finding_note(finding, "buffer", describe_resource(s), NULL);
}

static json_t *tuple(const uint32_t *values, int count, char (*text)[48]) {
    json_t *array = json_array();
    size_t used = 0;
    for (int i = 0; i < count; i++) {
        json_array_append_new(array, json_integer(values[i]));
        used += (size_t)snprintf(*text + used, sizeof *text - used, "%c%u%s", i ? ',' : '(',
                                 values[i], i == count - 1 ? ")" : "");
    }
    return array;
}

static void add_invocation(json_t *finding, const sample *s) {
    const fl_access_event *a = &s->access;
    if (!(a->known & FL_KNOWN_INVOCATION))
        return;
    char id[48] = "";
    char others[80] = "";
    fl_set(finding, "invocation", tuple(a->invocation, stages[a->stage].dimensions, &id));
    if (a->offset >= 0 && s->farthest + a->size > (uint64_t)a->offset + a->width && s->farthest)
        snprintf(others, sizeof others, "; others reach up to %" PRIu64 " bytes past the end",
                 s->farthest);
    fl_finding_note(finding, "invocation",
                    fl_textf("%s %s%s", stages[a->stage].coordinates, id, others), NULL);
}

static void add_command(json_t *finding, const sample *s) {
    const fl_access_event *a = &s->access;
    const char *name = s->event->parts[FL_ACCESS_COMMAND];
    const char *batch = s->event->parts[FL_ACCESS_BATCH_NAME];
    if (!*name)
        return;
    char grid[48] = "";
    json_t *command = json_object();
    fl_set_text(command, "name", name);
    fl_set_int(command, "index", a->command_index);
    fl_set_text(command, "batch", batch);
    if (a->known & FL_KNOWN_GRID)
        fl_set(command, "grid", tuple(a->grid, 3, &grid));
    fl_set(finding, "command", command);
    bool draw = a->stage > FL_STAGE_COMPUTE;
    fl_finding_note(finding, "command",
                    fl_textf("%s%s, %s #%u%s%s%s", name, grid, draw ? "draw" : "dispatch",
                             a->command_index, *batch ? " of `" : "", batch, *batch ? "`" : ""),
                    NULL);
}

static const char *hint(const fl_access_event *a) {
    if (!a->line)
        return line_hints[a->api];
    if ((a->known & FL_KNOWN_OFFSET) && a->offset < 0)
        return "the index is negative, or an unsigned one wrapped below zero";
    if ((a->known & FL_KNOWN_BUFFER) && (a->known & FL_KNOWN_OFFSET) &&
        a->buffer_offset + (uint64_t)a->offset + a->width <= a->buffer_size)
        return "the access is inside the buffer but outside the part that is bound; is the range "
               "too short?";
    return "is a bounds check missing, or is the buffer smaller than the shader expects?";
}

/* Copies of one source line (inlined, unrolled, or in variants of a shader) are one bug. */
static uint64_t identity(const json_t *finding, const sample *s) {
    const fl_access_event *a = &s->access;
    const json_t *shader = json_object_get(finding, "shader");
    const json_t *rows = json_object_get(shader, "source");
    const char *code = fl_get_text(json_array_get(rows, json_array_size(rows) - 1), "text");
    uint32_t place[] = {a->access, a->set, a->binding, a->line, a->line ? 0 : a->instruction};
    uint64_t key = fl_hash_string(fl_hash(0, place, sizeof place), fl_get_text(shader, "file"));
    /* Shaders that are compiled from strings all have the same file name. */
    return *code ? fl_hash_string(key, code) : fl_hash_word(key, a->shader);
}

static void add_finding(fl_process *process, json_t *findings, const sample *s) {
    const fl_access_event *a = &s->access;
    json_t *finding = fl_finding_new(a->kind, FL_ERROR, a->api);
    fl_set_int(finding, "count", (int64_t)FL_MAX(s->count, 1));
    fl_set(finding, "message", describe_access(a));
    fl_set_text(finding, "access", access_names[a->access]);
    fl_set_int(finding, "width", a->width);
    add_shader(process, finding, s);
    add_resource(finding, s);
    add_invocation(finding, s);
    add_command(finding, s);
    fl_set_text(finding, "label", s->event->parts[FL_ACCESS_LABEL]);
    fl_set(finding, "host_stack", fl_process_stack(process, s->event, FL_ACCESS_STACK));
    fl_set_text(finding, "hint", hint(a));
    fl_process_add_finding(process, findings, finding, identity(finding, s), s->event->time_ns);
}

void fl_find_bad_accesses(fl_process *process, json_t *findings) {
    fl_arena scratch = {0};
    fl_map by_site = {0};
    size_t count = 0;
    sample *samples = FL_NEW(&scratch, sample, process->events[FL_EVENT_ACCESS].count);
    if (!samples)
        return;
    FL_EACH (event, process->events[FL_EVENT_ACCESS]) {
        sample s = {.event = event};
        fl_event_body(event, &s.access, sizeof s.access);
        if (s.access.access >= FL_COUNT(verbs) || s.access.stage >= FL_STAGE_COUNT ||
            s.access.api >= FL_API_COUNT) {
            process->recording.damaged = true;
            continue;
        }
        sample *best = fl_map_get(&by_site, s.access.site);
        if (!best)
            fl_map_put(&by_site, s.access.site, best = &samples[count++]);
        if (!best->event || tells_more(&s.access, &best->access))
            *best = s;
    }
    FL_EACH (event, process->events[FL_EVENT_TALLY]) {
        fl_tally_event tally;
        fl_event_body(event, &tally, sizeof tally);
        sample *best = fl_map_get(&by_site, tally.site);
        if (best) {
            best->count += tally.count;
            best->farthest = FL_MAX(best->farthest, tally.farthest);
        }
    }
    for (size_t i = 0; i < count; i++)
        add_finding(process, findings, &samples[i]);
    fl_map_release(&by_site, NULL);
    fl_arena_release(&scratch);
}
