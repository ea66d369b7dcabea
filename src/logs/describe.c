#include "logs/describe.h"

#include <inttypes.h>

#include "base/arena.h"
#include "logs/wording.h"
#include "report/finding.h"
#include "report/tuple.h"
#include "report/value.h"

enum { ECHO_FRAMES = 4 };

typedef struct {
    const fl_message *m;
    const fl_window *window;
} source;

static json_t *piece(const source *s, fl_slice text, fl_wording as) {
    return fl_word_slice(s->window, s->m->first, text, as);
}

static json_t *field(const source *s, int name, fl_wording as) {
    return piece(s, fl_field(&s->m->fields, name), as);
}

static json_t *label(const source *s, fl_slice text) {
    bool is_none = text.at && fl_match(text.at, "{(null)|<no label>|<unnamed>|<none>|<nil>}", NULL);
    return is_none ? NULL : piece(s, text, FL_AS_LABEL);
}

/* Lines and columns count from 1, so 0 means unknown. */
static json_t *positive(fl_slice digits) {
    int64_t number = fl_number(digits, 10);
    return number > 0 ? json_integer(number) : NULL;
}

static json_t *integer(const source *s, int name) {
    fl_slice digits = fl_field(&s->m->fields, name);
    return digits.at ? json_integer(fl_number(digits, 10)) : NULL;
}

static json_t *indices(fl_slice text) {
    json_t *list = json_array();
    for (const char *comma; text.at && json_array_size(list) < 3;
         text.at = comma ? comma + 1 : NULL) {
        comma = memchr(text.at, ',', fl_length(text));
        json_array_append_new(
            list, json_integer(fl_number((fl_slice){text.at, comma ? comma : text.end}, 10)));
    }
    return list;
}

static json_t *stack_of(const source *s, uint32_t most) {
    json_t *stack = json_array();
    for (uint32_t i = 0; i < s->m->frame_count && i < most; i++) {
        const fl_log_frame *from = &s->m->frames[i];
        json_t *frame = json_object();
        fl_set(frame, "function", fl_word_function(from->function));
        fl_set(frame, "file", piece(s, from->file, FL_AS_NAME));
        fl_set(frame, "line", positive(from->line));
        json_array_append_new(stack, frame);
    }
    return stack;
}

/* The first of the words that the field starts with, or NULL. */
static const char *choice(const source *s, int name, const char *const *words, size_t count) {
    const char *at = fl_field(&s->m->fields, name).at;
    for (size_t i = 0; at && i < count; i++)
        if (fl_match(at, words[i], NULL))
            return words[i];
    return NULL;
}

static json_t *shader_of(const source *s) {
    const fl_fields *fields = &s->m->fields;
    json_t *shader = json_object();
    fl_set(shader, "function", fl_word_function(fl_field(fields, FL_FUNCTION)));
    fl_set(shader, "file", field(s, FL_PATH, FL_AS_PATH));
    fl_set(shader, "line", positive(fl_field(fields, FL_LINE)));
    fl_set(shader, "column", positive(fl_field(fields, FL_COLUMN)));
    static const char *const stages[] = {"kernel", "compute", "vertex", "fragment", "mesh"};
    fl_set_text(shader, "stage", choice(s, FL_STAGE, stages, FL_COUNT(stages)));
    return shader;
}

static json_t *work_of(const source *s) {
    json_t *work = json_array();
    for (uint32_t i = 0; i < s->m->work_count; i++) {
        json_t *item = json_object();
        fl_set(item, "label", label(s, s->m->work[i].label));
        fl_set_text(item, "state", fl_state_name(s->m->work[i].state));
        json_array_append_new(work, item);
    }
    return work;
}

static json_t *code_of(const source *s) {
    const char *prefix = s->m->topic->code_prefix;
    if (fl_has(&s->m->fields, FL_CODE_NAME))
        return field(s, FL_CODE_NAME, FL_AS_NAME);
    return s->m->numbered ? fl_textf("%s%" PRId64, prefix ? prefix : "", s->m->number) : NULL;
}

static void add_facts(const source *s, json_t *finding) {
    const fl_fields *fields = &s->m->fields;
    json_t *resource = json_object();
    json_t *command = json_object();
    json_t *address = field(s, FL_ADDRESS, FL_AS_NAME);
    fl_set(resource, "name", label(s, fl_field(fields, FL_RESOURCE)));
    fl_set(resource, "size", integer(s, FL_SIZE));
    fl_set(resource, "offset", integer(s, FL_OFFSET));
    fl_set(command, "name", field(s, FL_COMMAND, FL_AS_NAME));
    fl_set(command, "index", integer(s, FL_INDEX));
    fl_set(finding, "message", field(s, FL_WORDS, FL_AS_PROSE));
    fl_set(finding, "code", code_of(s));
    if (s->m->verdict.code && !fl_has(fields, FL_CODE_NAME))
        fl_set_text(finding, "code_name", s->m->verdict.code->name);
    fl_set(finding, "call", field(s, FL_CALL, FL_AS_NAME));
    fl_set(finding, "shader", shader_of(s));
    fl_set(finding, "host_stack", stack_of(s, FL_MOST_LOG_FRAMES));
    fl_set(finding, "resource", resource);
    fl_set_text(finding, "access",
                choice(s, FL_ACCESS, fl_access_names, FL_COUNT(fl_access_names)));
    fl_set(finding, "width", integer(s, FL_WIDTH));
    fl_set(finding, "address", address ? fl_textf("0x%s", json_string_value(address)) : NULL);
    fl_set(finding, "block", indices(fl_field(fields, FL_BLOCK)));
    fl_set(finding, "thread", indices(fl_field(fields, FL_THREAD)));
    fl_set(finding, "command", command);
    fl_set(finding, "pipeline", label(s, fl_field(fields, FL_PIPELINE)));
    fl_set(finding, "label", label(s, fl_field(fields, FL_LABEL)));
    fl_set(finding, "work", work_of(s));
    fl_set(finding, "process", field(s, FL_PROCESS, FL_AS_LABEL));
    fl_set(finding, "device", field(s, FL_DEVICE, FL_AS_NAME));
    json_decref(address);
}

static void note(json_t *finding, const char *title, const char *text) {
    if (text && *text)
        fl_finding_note(finding, title, fl_text(text), NULL);
}

static void note_access(const source *s, json_t *finding) {
    const json_t *resource = json_object_get(finding, "resource");
    json_t *detail = field(s, FL_DETAIL, FL_AS_PROSE);
    if (detail)
        fl_finding_note(
            finding, "address",
            fl_textf("%s, %s", fl_get_text(finding, "address"), json_string_value(detail)), NULL);
    else
        note(finding, "address", fl_get_text(finding, "address"));
    json_decref(detail);
    if (*fl_get_text(resource, "name") && json_object_get(resource, "size"))
        fl_finding_note(finding, "buffer",
                        fl_textf("`%s`, %lld bytes", fl_get_text(resource, "name"),
                                 fl_get_int(resource, "size")),
                        NULL);
    else
        note(finding, "object", fl_get_text(resource, "name"));
    if (json_object_get(finding, "thread"))
        fl_add_thread(finding, fl_get_ref(finding, "block"), fl_get_ref(finding, "thread"), "");
    note(finding, "process", fl_get_text(finding, "process"));
    note(finding, "device", fl_get_text(finding, "device"));
}

/* The first frames of a traceback are often all inside a framework. */
static void note_own_frame(json_t *finding) {
    size_t i;
    json_t *frame;
    json_array_foreach (json_object_get(finding, "host_stack"), i, frame) {
        const char *file = fl_get_text(frame, "file");
        if (strstr(file, "-packages") || strstr(file, ".pyx"))
            continue;
        if (i)
            fl_finding_note(finding, "program", NULL, json_pack("[O]", frame));
        break;
    }
}

static void add_advice(const fl_verdict *verdict, json_t *finding) {
    const fl_code_family *family = verdict->code ? verdict->family : &fl_own_codes;
    const fl_code *code = verdict->code ? verdict->code : fl_code_numbered(family, verdict->kind);
    const char *printed = fl_get_text(finding, "code");
    if (verdict->code && *printed && strcmp(printed, code->name) != 0 &&
        (fl_is_digit(*printed) || *printed == '-'))
        fl_finding_note(finding, "code", fl_textf("%s, %s", printed, code->name), NULL);
    else
        note(finding, "code", *printed || !verdict->code ? printed : code->name);
    if (!verdict->code && (verdict->kind == FL_KIND_API_ERROR || verdict->kind == FL_KIND_OTHER))
        return;
    if (verdict->code)
        note(finding, "context", fl_aftermath_text(code->aftermath));
    note(finding, "causes", code->causes);
    note(finding, "next", fl_code_command(family, code));
    if (verdict->code && !json_object_get(finding, "shader"))
        fl_set_text(finding, "hint", code->hint);
}

static json_t *headline_of(const fl_verdict *verdict, const json_t *finding) {
    const char *claim = verdict->title ? verdict->title : verdict->code->meaning;
    const char *function = fl_finding_function(finding);
    const char *call = fl_get_text(finding, "call");
    if (*function)
        return fl_textf("%s in `%s`", claim, function);
    return *call ? fl_textf("%s: %s", call, claim) : fl_text(claim);
}

json_t *fl_describe_message(const fl_message *m, const fl_window *window) {
    source s = {m, window};
    json_t *finding =
        fl_finding_new(m->verdict.kind, m->verdict.warning ? FL_WARNING : FL_ERROR, FL_API_COUNT);
    fl_set_text(finding, "api", m->api);
    add_facts(&s, finding);
    fl_set(finding, "headline", headline_of(&m->verdict, finding));
    if (!json_object_get(finding, "message"))
        json_object_set(finding, "message", json_object_get(finding, "headline"));
    note_access(&s, finding);
    note_own_frame(finding);
    add_advice(&m->verdict, finding);
    return finding;
}

json_t *fl_describe_echo(json_t *finding, const fl_message *echo, const fl_window *window) {
    source s = {echo, window};
    json_t *entry = json_object();
    fl_set(entry, "message", field(&s, FL_WORDS, FL_AS_PROSE));
    fl_set(entry, "code", code_of(&s));
    fl_set(entry, "call", field(&s, FL_CALL, FL_AS_NAME));
    fl_set(entry, "stack", stack_of(&s, ECHO_FRAMES));
    fl_set_int(entry, "log_line", (int64_t)echo->first->number);
    const char *prefix =
        echo->topic->code_prefix && echo->numbered ? fl_get_text(entry, "code") : "";
    fl_finding_note(finding, "then",
                    fl_textf("%s%s%s", prefix, *prefix ? ": " : "", fl_get_text(entry, "message")),
                    fl_get_ref(entry, "stack"));
    json_array_append_new(fl_array_at(finding, "consequences"), entry);
    return entry;
}
