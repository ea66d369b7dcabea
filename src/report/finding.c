#include "report/finding.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "base/arena.h"
#include "base/hash.h"
#include "report/names.h"
#include "report/place.h"
#include "report/value.h"

#define AS_KIND_INFO(id, name, code, title) {name, code, title},
static const fl_kind_info kinds[] = {FL_KINDS(AS_KIND_INFO)};

#define AS_NAME(id, name) name,
static const char *const apis[] = {FL_APIS(AS_NAME)};

const fl_kind_info *fl_kind_get(uint32_t kind) {
    return &kinds[kind < FL_KIND_COUNT ? kind : FL_KIND_OTHER];
}

const fl_kind_info *fl_kind_named(const char *name) {
    uint32_t kind = 0;
    while (kind < FL_KIND_COUNT && strcmp(kinds[kind].name, name) != 0)
        kind++;
    return fl_kind_get(kind);
}

const char *fl_api_name(uint32_t api) {
    return api < FL_API_COUNT ? apis[api] : NULL;
}

const char *fl_state_name(uint32_t state) {
    static const char *const states[] = {FL_STATES(AS_NAME)};
    return states[state < FL_STATE_COUNT ? state : FL_STATE_UNKNOWN];
}

json_t *fl_finding_new(uint32_t kind, fl_severity severity, uint32_t api) {
    return json_pack("{s:s, s:s, s:s*, s:i}", "kind", fl_kind_get(kind)->name, "severity",
                     severity == FL_ERROR ? "error" : "warning", "api", fl_api_name(api), "count",
                     1);
}

bool fl_finding_is_error(const json_t *finding) {
    /* A severity that is not understood must not pass a gate. */
    return finding && strcmp(fl_get_text(finding, "severity"), "warning") != 0;
}

bool fl_finding_is(const json_t *finding, fl_kind kind) {
    return !strcmp(fl_get_text(finding, "kind"), kinds[kind].name);
}

void fl_finding_set_kind(json_t *finding, fl_kind kind) {
    fl_set_text(finding, "kind", kinds[kind].name);
}

void fl_finding_set_count(json_t *finding, uint64_t count) {
    fl_set_int(finding, "count", (int64_t)FL_MAX(count, 1));
}

const char *fl_finding_function(const json_t *finding) {
    return fl_get_text(json_object_get(finding, "shader"), "function");
}

const json_t *fl_finding_call(const json_t *finding) {
    return json_array_get(json_object_get(finding, "host_stack"), 0);
}

json_t *fl_finding_claim(const json_t *finding) {
    const char *claim = fl_get_text(finding, "headline");
    claim = *claim ? claim : fl_get_text(finding, "message");
    return fl_short_names(*claim ? claim : fl_kind_named(fl_get_text(finding, "kind"))->title);
}

const char *fl_finding_detail(const json_t *finding) {
    return *fl_get_text(finding, "headline") ? fl_get_text(finding, "message") : "";
}

bool fl_finding_has_own_rank(const json_t *finding) {
    return json_object_get(finding, "ranks") && !json_object_get(finding, "cause");
}

const json_t *fl_finding_own_call(const json_t *finding) {
    const json_t *stack = json_object_get(finding, "host_stack");
    size_t i;
    json_t *frame;
    json_array_foreach (stack, i, frame)
        if (*fl_get_text(frame, "file"))
            return frame;
    return json_array_get(stack, 0);
}

static uint64_t hash_source(uint64_t key, const json_t *place) {
    for (const char *at = fl_place_code(place); *at; at++)
        key = isspace((unsigned char)*at) ? key : fl_hash_word(key, (unsigned char)*at);
    return key;
}

json_t *fl_finding_fingerprint(const json_t *finding) {
    static const char *const keys[] = {"kind", "api", "call", "code", "access"};
    const json_t *place = fl_finding_place(finding);
    uint64_t key = fl_hash_string(0, fl_finding_function(finding));
    for (size_t i = 0; i < FL_COUNT(keys); i++)
        key = fl_hash_string(key, fl_get_text(finding, keys[i]));
    key = fl_hash_string(key, fl_get_text(place, "function"));
    key = fl_hash_string(key, fl_get_text(place, "name"));
    json_t *path = fl_place_path(place);
    key = fl_hash_string(key, path ? basename(json_string_value(path)) : NULL);
    json_decref(path);
    return fl_textf("%016" PRIx64, hash_source(key, place));
}

const json_t *fl_finding_place(const json_t *finding) {
    const json_t *shader = json_object_get(finding, "shader");
    const json_t *call = fl_finding_call(finding);
    return !shader || (!json_object_get(shader, "file") && json_object_get(call, "source"))
               ? call
               : shader;
}

void fl_finding_note(json_t *finding, const char *title, json_t *text, json_t *stack) {
    json_t *note = json_pack("{s:s}", "title", title);
    fl_set(note, "text", text);
    fl_set(note, "stack", stack);
    json_array_append_new(fl_array_at(finding, "notes"), note);
}

void fl_finding_add_stack(json_t *finding, json_t *owner, const char *title, json_t *stack) {
    if (json_array_size(stack))
        fl_finding_note(finding, title, NULL, json_incref(stack));
    fl_set(owner, title, stack);
}

const char *const fl_access_names[] = {"read", "write", "atomic"};
