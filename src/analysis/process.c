#include "analysis/process.h"

#include <inttypes.h>
#include <string.h>

#include "analysis/excerpt.h"
#include "base/hash.h"
#include "report/value.h"

bool fl_process_read(fl_process *process) {
    uint64_t before = process->recording.cursor;
    jmp_buf exhausted;
    process->arena.exhausted = &exhausted;
    fl_event event;
    if (setjmp(exhausted))
        process->recording.damaged = true;
    while (fl_recording_next(&process->recording, &event))
        if ((unsigned)event.type < FL_MOST_EVENT_TYPES)
            FL_PUSH(&process->arena, process->events[event.type], event);
    process->arena.exhausted = NULL;
    return process->recording.cursor != before;
}

void fl_process_close(fl_process *process) {
    fl_release_values(&process->cache);
    fl_arena_release(&process->arena);
    fl_recording_close(&process->recording);
}

const char *fl_process_text(const fl_process *process, int part) {
    const fl_events *events = &process->events[FL_EVENT_PROCESS];
    return events->count ? events->items->parts[part] : "";
}

fl_process_event fl_process_facts(const fl_process *process) {
    fl_process_event body = {0};
    if (process->events[FL_EVENT_PROCESS].count)
        fl_event_body(process->events[FL_EVENT_PROCESS].items, &body, sizeof body);
    return body;
}

uint32_t fl_process_id(const fl_process *process) {
    return fl_process_facts(process).pid;
}

void fl_process_file(const fl_process *process, const char *name, char path[PATH_MAX]) {
    const char *recording = process->recording.path;
    snprintf(path, PATH_MAX, "%.*s%s", (int)(basename(recording) - recording), recording,
             basename(name));
}

static json_t *find_source(const fl_process *process, uint64_t shader, const char *file,
                           long long line) {
    FL_EACH (event, process->events[FL_EVENT_SOURCE]) {
        fl_source_event source;
        fl_event_body(event, &source, sizeof source);
        json_t *rows = source.shader == shader || !source.shader
                           ? fl_excerpt_from_text(event->parts[FL_SOURCE_FILE],
                                                  event->parts[FL_SOURCE_TEXT], file, line)
                           : NULL;
        if (rows)
            return rows;
    }
    json_t *rows = fl_excerpt_from_disk(fl_process_text(process, FL_PROCESS_DIRECTORY), file, line);
    return rows ? rows : json_array();
}

void fl_process_add_source(fl_process *process, uint64_t shader, json_t *place) {
    const char *file = fl_get_text(place, "file");
    long long line = fl_get_int(place, "line");
    if (!line)
        return;
    uint64_t key = fl_hash_word(fl_hash_string(shader, file), (uint64_t)line);
    json_t *rows = fl_map_get(&process->cache, key);
    if (!rows) {
        rows = find_source(process, shader, file, line);
        fl_map_put(&process->cache, key, rows);
    }
    fl_set(place, "source", json_incref(rows));
}

void fl_process_set_host_stack(fl_process *process, json_t *finding, json_t *stack) {
    if (!json_object_get(json_object_get(finding, "shader"), "file"))
        fl_process_add_source(process, 0, json_array_get(stack, 0));
    fl_set(finding, "host_stack", stack);
}

void fl_process_add_finding(const fl_process *process, json_t *findings, json_t *finding,
                            uint64_t key, uint64_t time_ns) {
    fl_set(finding, "id",
           fl_textf("%016" PRIx64, fl_hash_string(key, fl_get_text(finding, "kind"))));
    fl_set_time(finding, "time", time_ns);
    fl_set_int(finding, "pid", fl_process_id(process));
    json_array_append_new(findings, finding);
}
