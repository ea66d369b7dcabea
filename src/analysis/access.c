#include "analysis/access.h"

#include <inttypes.h>
#include <stdio.h>

#include "analysis/access_kernel.h"
#include "analysis/access_words.h"
#include "analysis/cuda_stack.h"
#include "analysis/device_place.h"
#include "analysis/kernel_source.h"
#include "analysis/python_stack.h"
#include "base/hash.h"
#include "report/finding.h"
#include "report/place.h"
#include "report/tuple.h"
#include "report/value.h"

typedef struct {
    const fl_event *event;
    fl_access_event access;
    uint64_t count, farthest;
    json_t *frames; /* on the device, inlined ones first */
    const char *file;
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
    [FL_STAGE_RAY_GENERATION] = {"ray-generation", "ray generation shader", "launch ID", 3},
    [FL_STAGE_INTERSECTION] = {"intersection", "intersection shader", "launch ID", 3},
    [FL_STAGE_ANY_HIT] = {"any-hit", "any-hit shader", "launch ID", 3},
    [FL_STAGE_CLOSEST_HIT] = {"closest-hit", "closest-hit shader", "launch ID", 3},
    [FL_STAGE_MISS] = {"miss", "miss shader", "launch ID", 3},
    [FL_STAGE_CALLABLE] = {"callable", "callable shader", "launch ID", 3},
};

/* The earliest work wins, and within it the access that strays least. */
static bool tells_more(const fl_access_event *a, const fl_access_event *b) {
    if (a->order != b->order)
        return a->order < b->order;
    if (a->offset < 0 && b->offset < 0)
        return a->offset > b->offset;
    return (uint64_t)a->offset < (uint64_t)b->offset;
}

static void add_shader(fl_process *process, json_t *finding, const sample *s) {
    const fl_access_event *a = &s->access;
    const char *const *parts = s->event->parts;
    json_t *shader = json_object();
    const char *function = parts[FL_ACCESS_FUNCTION];
    fl_set(shader, "function",
           a->api == FL_API_CUDA ? fl_kernel_name(function) : fl_demangle(function));
    fl_add_device_frames(finding, shader, s->frames);
    fl_place_set(shader, s->file, a->line, a->column);
    fl_set_text(shader, "stage", stages[a->stage].name);
    fl_set_text(shader, "name", parts[FL_ACCESS_SHADER_NAME]);
    fl_set(shader, "hash", fl_textf("%016" PRIx64, a->shader));
    if (!(a->known & FL_KNOWN_CANARY))
        fl_set_int(shader, "instruction", a->instruction);
    fl_process_add_source(process, a->shader, shader);
    json_t *where = fl_textf("%s `%s`", stages[a->stage].noun, fl_get_text(shader, "function"));
    fl_set(finding, "headline", fl_access_headline(a, json_string_value(where)));
    json_decref(where);
    if (!a->line && !(a->known & FL_KNOWN_CANARY)) {
        const char *name = fl_get_text(shader, *parts[FL_ACCESS_SHADER_NAME] ? "name" : "hash");
        fl_finding_note(finding, "shader", fl_textf("`%s`, instruction %u", name, a->instruction),
                        NULL);
    }
    fl_set(finding, "shader", shader);
}

static json_t *stack_of(fl_process *process, const sample *s, int part) {
    bool launch = part == FL_ACCESS_STACK || part == FL_ACCESS_CAPTURED;
    if (s->access.api == FL_API_CUDA)
        return fl_cuda_stack(process, s->event, part,
                             launch ? s->event->parts[FL_ACCESS_FUNCTION] : "");
    return fl_program_stack(process, s->event, part);
}

static void add_resource(fl_process *process, json_t *finding, const sample *s) {
    const fl_access_event *a = &s->access;
    json_t *resource = json_object();
    fl_set_text(resource, "name", s->event->parts[FL_ACCESS_BUFFER_NAME]);
    if (a->size)
        fl_set_int(resource, "size", (int64_t)a->size);
    if (a->subject == FL_SUBJECT_ARRAY || a->subject == FL_SUBJECT_DESCRIPTORS) {
        fl_set_int(resource, "index", a->at[0]);
        fl_set_int(resource, "length", a->extent[0]);
    }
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
    const char *title = a->subject == FL_SUBJECT_RANGE   ? "buffer"
                        : a->subject == FL_SUBJECT_ARRAY ? "array"
                                                         : "resource";
    if (a->object == FL_OBJECT_BUFFER)
        fl_finding_note(finding, title, fl_access_resource(a, s->event), NULL);
    else
        fl_add_kernel_memory(finding, resource, a, s->event);
    fl_finding_add_stack(finding, resource, "allocated", stack_of(process, s, FL_ACCESS_MADE));
    fl_finding_add_stack(finding, resource, "freed", stack_of(process, s, FL_ACCESS_FREED));
    fl_set(finding, "resource", resource);
}

static void add_invocation(json_t *finding, const sample *s) {
    const fl_access_event *a = &s->access;
    char others[80] = "";
    if (a->known & FL_KNOWN_INVOCATION)
        fl_set(finding, "invocation", fl_tuple(a->invocation, stages[a->stage].dimensions));
    if (a->subject == FL_SUBJECT_RANGE && (a->known & FL_KNOWN_OFFSET) && a->offset >= 0 &&
        a->kind >= FL_KIND_OOB_GLOBAL && a->kind <= FL_KIND_OOB_LOCAL &&
        s->farthest + a->size > (uint64_t)a->offset + a->width && s->farthest)
        snprintf(others, sizeof others, "; others reach up to %" PRIu64 " bytes past the end",
                 s->farthest);
    if (a->known & FL_KNOWN_THREAD) {
        fl_add_thread(finding, fl_tuple(a->block, 3), fl_tuple(a->thread, 3), others);
    } else if (a->known & FL_KNOWN_INVOCATION) {
        fl_tuple_text id = fl_describe_tuple(json_object_get(finding, "invocation"));
        fl_finding_note(finding, "invocation",
                        fl_textf("%s %s%s", stages[a->stage].coordinates, id.text, others), NULL);
    }
}

static void add_command(json_t *finding, const sample *s) {
    const fl_access_event *a = &s->access;
    const char *name = s->event->parts[FL_ACCESS_COMMAND];
    const char *batch = s->event->parts[FL_ACCESS_BATCH_NAME];
    if (!*name)
        return;
    json_t *command = json_object();
    fl_set_text(command, "name", name);
    fl_set_int(command, "index", a->command_index);
    fl_set_text(command, "batch", batch);
    if (a->known & FL_KNOWN_GRID)
        fl_set(command, "grid", fl_tuple(a->grid, 3));
    fl_tuple_text grid = fl_describe_tuple(json_object_get(command, "grid"));
    fl_set(finding, "command", command);
    bool draw = fl_stage_draws(a->stage);
    fl_finding_note(finding, "command",
                    fl_textf("%s%s, %s #%u%s%s%s", name, grid.text, draw ? "draw" : "dispatch",
                             a->command_index, FL_QUOTED(" of ", batch)),
                    NULL);
}

/* Without lines, nothing tells the copies of an access apart from other accesses of its kind that
 * the function makes to the same thing. */
static uint64_t identity_without_line(const sample *s) {
    const fl_access_event *a = &s->access;
    uint32_t target[] = {a->access, a->subject, a->set, a->binding,
                         a->known & FL_KNOWN_ARGUMENT ? a->argument + 1 : 0};
    uint64_t key = fl_hash(a->shader, target, sizeof target);
    key = fl_hash_string(key, s->event->parts[FL_ACCESS_FUNCTION]);
    return fl_hash_string(key, s->event->parts[FL_ACCESS_VARIABLE]);
}

/* Copies of one source line (inlined, unrolled, or in variants of a shader) are one bug. */
static uint64_t identity(const json_t *finding, const sample *s) {
    const fl_access_event *a = &s->access;
    if (!a->line && a->subject != FL_SUBJECT_LOOP && !(a->known & FL_KNOWN_CANARY))
        return identity_without_line(s);
    const json_t *shader = json_object_get(finding, "shader");
    const char *code = fl_place_code(shader);
    uint32_t place[] = {a->access, a->set, a->binding, a->line, a->line ? 0 : a->instruction};
    uint64_t key = fl_hash_string(fl_hash(0, place, sizeof place), fl_get_text(shader, "file"));
    const json_t *call = fl_finding_call(finding);
    if (a->known & FL_KNOWN_CANARY)
        key = fl_hash_string((uint64_t)fl_get_int(call, "line"), fl_get_text(call, "file"));
    /* Shaders that are compiled from strings all have the same file name. */
    return *code ? fl_hash_string(key, code) : fl_hash_word(key, a->shader);
}

static bool device_was_lost(const fl_process *process, uint32_t api) {
    FL_EACH (event, process->events[FL_EVENT_INCIDENT]) {
        fl_incident_event incident;
        fl_event_body(event, &incident, sizeof incident);
        if (incident.api == api && incident.type == FL_INCIDENT_FAULT)
            return true;
    }
    return false;
}

static void add_finding(fl_process *process, json_t *findings, const sample *s) {
    const fl_access_event *a = &s->access;
    bool loop = a->subject == FL_SUBJECT_LOOP;
    /* Slow work may be correct, until it loses the device. */
    bool only_slow = loop && a->order >= FL_LOOP_OVERDUE && !device_was_lost(process, a->api);
    if (only_slow && a->order == FL_LOOP_LONG)
        return;
    json_t *finding = fl_finding_new(a->kind, only_slow ? FL_WARNING : FL_ERROR, a->api);
    fl_finding_set_count(finding, s->count);
    fl_set(finding, "message", fl_access_message(a));
    add_shader(process, finding, s);
    if (!loop) {
        fl_set_text(finding, "access", fl_access_names[a->access]);
        if (a->width)
            fl_set_int(finding, "width", a->width);
        add_resource(process, finding, s);
    }
    add_invocation(finding, s);
    add_command(finding, s);
    if (a->stage == FL_STAGE_KERNEL)
        fl_add_kernel_launch(finding, a);
    fl_finding_add_stack(finding, finding, "captured", stack_of(process, s, FL_ACCESS_CAPTURED));
    fl_set_text(finding, "label", s->event->parts[FL_ACCESS_LABEL]);
    json_t *stack = stack_of(process, s, FL_ACCESS_STACK);
    if (a->known & FL_KNOWN_CANARY) {
        fl_process_add_source(process, 0, json_array_get(stack, 0));
        fl_finding_note(
            finding, "evidence",
            fl_text(
                "a canary after it was overwritten during this launch; the write was not blocked"),
            NULL);
    }
    fl_set(finding, "host_stack", stack);
    fl_set_text(finding, "hint", fl_access_hint(a));
    fl_process_add_finding(process, findings, finding, identity(finding, s), s->event->time_ns);
}

static void find_place(sample *s) {
    s->frames = fl_access_frames(s->event);
    s->file = s->event->parts[FL_ACCESS_FILE];
    const json_t *own = fl_own_frame(s->frames);
    if (own) {
        s->file = fl_get_text(own, "file");
        s->access.line = (uint32_t)fl_get_int(own, "line");
        s->access.column = (uint32_t)fl_get_int(own, "column");
    }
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
        if (s.access.access >= FL_COUNT(fl_access_names) || s.access.stage >= FL_STAGE_COUNT ||
            s.access.api >= FL_API_COUNT || s.access.object >= FL_OBJECT_COUNT) {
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
    for (size_t i = 0; i < count; i++) {
        find_place(&samples[i]);
        add_finding(process, findings, &samples[i]);
        json_decref(samples[i].frames);
    }
    fl_map_release(&by_site, NULL);
    fl_arena_release(&scratch);
}
