#include "analysis/misuse.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/cuda_stack.h"
#include "analysis/failure.h"
#include "analysis/misuse_overlap.h"
#include "base/text.h"
#include "report/finding.h"
#include "report/value.h"

#define LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"

/* Older layers start with the rule, the objects and a number, which are known anyway. */
static const char *skip_preamble(const char *message) {
    const char *number = strstr(message, "| MessageID = ");
    const char *end = number ? strstr(number + 1, "| ") : NULL;
    return end ? end + 2 : message;
}

/* A message mostly starts with its call. Otherwise the rule may name it. */
static json_t *find_call(const char *text, const char *rule, const char **rest) {
    size_t length = fl_has_prefix(text, "vk") ? strspn(text, LETTERS) : 0;
    *rest = text;
    if (length) {
        const char *after = text + length + (fl_has_prefix(text + length, "()") ? 2 : 0);
        *rest = *after == ':' ? after + 1 + strspn(after + 1, " \n") : text;
        return fl_text_n(text, length);
    }
    return fl_has_prefix(rule, "VUID-vk") ? fl_text_n(rule + 5, strspn(rule + 5, LETTERS)) : NULL;
}

/* Reports give each message one line. */
static json_t *one_line(const char *text, size_t size) {
    char *line = strndup(text, size);
    size_t length = 0;
    for (size_t i = 0; line && line[i]; i++) {
        bool space = line[i] == ' ' || line[i] == '\n';
        if (!space || (length && line[length - 1] != ' '))
            line[length++] = (char)(space ? ' ' : line[i]);
    }
    json_t *result = line ? fl_text_n(line, length - (length && line[length - 1] == ' ')) : NULL;
    free(line);
    return result;
}

static void add_message(const fl_event *event, json_t *finding) {
    static const char states[] = "The Vulkan spec states: ";
    const char *rule = event->parts[FL_FAILURE_CODE_NAME];
    const char *text;
    fl_set(finding, "call", find_call(skip_preamble(event->parts[FL_FAILURE_LOG]), rule, &text));
    const char *call = fl_get_text(finding, "call");
    const char *spec = strstr(text, states);
    fl_set_text(finding, "code", rule);
    fl_set(finding, "headline",
           fl_textf("%s breaks %s", *call ? call : "the program",
                    strcmp(rule, "VUID_Undefined") ? rule : "a rule without a VUID"));
    fl_set(finding, "message", one_line(text, spec ? (size_t)(spec - text) : strlen(text)));
    if (!spec)
        return;
    spec += sizeof states - 1;
    const char *link = strstr(spec, "(http");
    fl_finding_note(finding, "rule", one_line(spec, link ? (size_t)(link - spec) : strlen(spec)),
                    NULL);
    if (link)
        fl_set(finding, "url", fl_text_n(link + 1, strcspn(link + 1, ")")));
}

static void add_objects(const fl_event *event, json_t *finding) {
    fl_misuse_object object;
    for (size_t at = 0; at + sizeof object <= event->part_sizes[FL_FAILURE_FACTS];
         at += sizeof object) {
        memcpy(&object, event->parts[FL_FAILURE_FACTS] + at, sizeof object);
        object.type[sizeof object.type - 1] = object.name[sizeof object.name - 1] = 0;
        json_t *entry = json_object();
        fl_set_text(entry, "type", object.type);
        fl_set(entry, "handle", fl_hex(object.handle));
        fl_set_text(entry, "name", object.name);
        json_array_append_new(fl_array_at(finding, "objects"), entry);
        if (!*object.name)
            continue;
        fl_finding_note(finding, "object", fl_textf("%s `%s`", object.type, object.name), NULL);
        if (!json_object_get(finding, "resource") &&
            !fnmatch("Vk@(Buffer*|Image*|DeviceMemory)", object.type, FNM_EXTMATCH))
            fl_set(finding, "resource", json_pack("{s:o}", "name", fl_text(object.name)));
    }
}

void fl_find_misuse(fl_process *process, json_t *findings) {
    FL_EACH (event, process->events[FL_EVENT_MISUSE]) {
        fl_failure_event body;
        fl_event_body(event, &body, sizeof body);
        json_t *finding = fl_finding_new(FL_KIND_API_MISUSE, FL_ERROR, body.api);
        json_t *stack = fl_cuda_stack(process, event, FL_FAILURE_STACK, "");
        fl_finding_set_count(finding, body.count);
        add_message(event, finding);
        add_objects(event, finding);
        fl_set_text(finding, "label", event->parts[FL_FAILURE_LABEL]);
        fl_process_set_host_stack(process, finding, stack);
        bool shader_may_tell = fl_misuse_may_overlap(finding);
        if (shader_may_tell && fl_misuse_is_told(finding, findings)) {
            json_decref(finding);
            continue;
        }
        /* It is not printed before that is known. */
        if (shader_may_tell)
            fl_set(finding, "provisional", json_true());
        fl_process_add_finding(process, findings, finding, fl_failure_identity(finding),
                               event->time_ns);
    }
}
