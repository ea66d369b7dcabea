#include "analysis/metal.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/device_place.h"
#include "analysis/failure.h"
#include "analysis/python_stack.h"
#include "analysis/work_words.h"
#include "base/hash.h"
#include "logs/log.h"
#include "record/metal_report.h"
#include "record/settings.h"
#include "report/finding.h"
#include "report/place.h"
#include "report/value.h"

/* The buffers that one recovery of the GPU ends all complete within this time. */
static const uint64_t RECOVERY_NS = 5000000000;

typedef struct {
    fl_process *process;
    const fl_event *event;
    fl_failure_event body;
    fl_metal_position position;
    json_t *finding;
} report;

static const char *part(const report *r, int which) {
    return r->event->parts[which];
}

static bool is_error_of_buffer(const report *r) {
    return r->body.incident;
}

static bool is_assertion(const report *r) {
    return *part(r, FL_METAL_ASSERTED_IN);
}

json_t *fl_metal_name_buffer(const char *label) {
    return *label ? fl_textf("command buffer `%s`", label) : fl_text("a command buffer");
}

void fl_metal_explain_stall(json_t *finding) {
    fl_finding_note(finding, "evidence",
                    fl_text("it is first in its queue, and waits for no event; Metal gives the "
                            "state of its encoders only when it fails"),
                    NULL);
    fl_set_text(finding, "hint",
                "look for a loop that does not end; commit its encoders apart to find which");
}

/* The message as Metal prints it. */
static json_t *as_logged(const report *r) {
    const char *text = part(r, FL_METAL_TEXT);
    if (is_error_of_buffer(r))
        return fl_textf("Error Domain=%s Code=%d \"%s\"", part(r, FL_METAL_DOMAIN), r->body.code,
                        text);
    if (is_assertion(r))
        return fl_textf("%s:%u: failed assertion `%s'", part(r, FL_METAL_ASSERTED_IN),
                        r->position.line, text);
    return fl_text(text);
}

/* NULL if the parser finds nothing. It takes a millisecond, and a report is drawn up many times. */
static json_t *parse(const report *r) {
    uint64_t key = fl_hash_word(FL_EVENT_METAL_REPORT, (uintptr_t)r->event->body);
    json_t *parsed = fl_map_get(&r->process->cache, key);
    if (!parsed) {
        json_t *text = as_logged(r);
        parsed = text ? fl_log_message(json_string_value(text)) : NULL;
        parsed = parsed ? parsed : json_null();
        fl_map_put(&r->process->cache, key, parsed);
        json_decref(text);
    }
    return json_is_null(parsed) ? NULL : json_deep_copy(parsed);
}

static void quote(const char *text, json_t *finding) {
    json_object_del(finding, "message");
    for (size_t size; *text; text += size + strspn(text + size, "\n\t")) {
        json_t *line = fl_text_n(text, size = strcspn(text, "\n"));
        if (json_object_get(finding, "message"))
            fl_finding_note(finding, "metal", line, NULL);
        else
            fl_set(finding, "message", line);
    }
}

/* The parser advises a reader who has only the log. */
static void drop_next_step(json_t *finding) {
    json_t *notes = json_object_get(finding, "notes");
    for (size_t i = json_array_size(notes); i--;)
        if (!strcmp(fl_get_text(json_array_get(notes, i), "title"), "next"))
            json_array_remove(notes, i);
}

/* Apple documents no wording, so one that is not known is passed on whole. */
static json_t *read_words(const report *r) {
    json_t *finding = parse(r);
    bool known = finding;
    if (!known) {
        finding = fl_finding_new(is_assertion(r) ? FL_KIND_API_MISUSE : FL_KIND_OTHER, FL_ERROR,
                                 FL_API_METAL);
        fl_set_text(finding, "headline",
                    is_error_of_buffer(r) ? "a command buffer failed"
                                          : "Metal's validation found a problem");
    }
    if (!known || fl_finding_is(finding, FL_KIND_OTHER) || is_error_of_buffer(r))
        quote(part(r, FL_METAL_TEXT), finding);
    if (fl_finding_is(finding, FL_KIND_VICTIM) ||
        !strcmp(fl_process_text(r->process, FL_PROCESS_MODE), fl_mode_name(FL_MODE_CHECK)))
        drop_next_step(finding);
    return finding;
}

/* A name that is no path, from #line or for source given at run time, comes with a slash. */
static void add_source(const report *r, json_t *shader) {
    const char *file = fl_get_text(shader, "file");
    json_t *named = json_copy(shader);
    fl_set_text(named, "file", file + (*file == '/'));
    bool unnamed = !strcmp(fl_get_text(named, "file"), FL_METAL_RUN_TIME_SOURCE);
    if (r->body.id)
        fl_process_add_source(r->process, r->body.id, named);
    if (unnamed || json_object_get(named, "source"))
        json_object_update(shader, named);
    else
        fl_process_add_source(r->process, r->body.id, shader);
    json_decref(named);
}

static void add_shader(const report *r) {
    json_t *parsed = json_object_get(r->finding, "shader");
    json_t *shader = parsed ? json_incref(parsed) : json_object();
    fl_set_text(shader, "function", part(r, FL_METAL_FUNCTION));
    if (*part(r, FL_METAL_FILE))
        fl_place_set(shader, part(r, FL_METAL_FILE), r->position.line, r->position.column);
    if (fl_get_int(shader, "line"))
        add_source(r, shader);
    else
        fl_set_text(r->finding, "hint", fl_line_hint(FL_API_METAL));
    fl_set(r->finding, "shader", shader);
    const json_t *command = json_object_get(r->finding, "command");
    if (json_object_get(command, "index"))
        fl_finding_note(r->finding, "command",
                        fl_textf("%s %lld of its encoder", fl_get_text(command, "name"),
                                 fl_get_int(command, "index")),
                        NULL);
    fl_set_text(r->finding, "label", part(r, FL_METAL_ENCODER));
}

static json_t *signposts_of(const report *r, const fl_work_run *encoder) {
    json_t *signposts = json_array();
    FL_EACH (event, r->process->events[FL_EVENT_SIGNPOST]) {
        fl_work_event body;
        fl_event_body(event, &body, sizeof body);
        if (body.incident == r->body.incident && body.order == encoder->body.order)
            json_array_append_new(signposts, fl_text(event->parts[FL_WORK_NAME]));
    }
    return signposts;
}

static json_t *describe_encoder(const report *r, const fl_work_list *work, const fl_work_run *run) {
    json_t *item = fl_work_describe_run(work, run, false);
    json_t *signposts = signposts_of(r, run);
    static const char *const of_passes[] = {"queue", "range", "submission", "command"};
    for (size_t i = 0; i < FL_COUNT(of_passes); i++)
        json_object_del(item, of_passes[i]);
    size_t i;
    json_t *signpost;
    json_array_foreach (signposts, i, signpost)
        fl_set(item, "detail",
               fl_textf("%s%s`%s`", fl_get_text(item, "detail"), i ? ", " : "with signposts ",
                        json_string_value(signpost)));
    fl_set(item, "signposts", signposts);
    return item;
}

/* Several encoders may be marked as faulted, and then none is named. */
static void add_encoders(const report *r) {
    fl_work_list work = fl_work_of(r->process, r->body.incident, 0);
    const char *faulted = "";
    size_t faults = 0;
    for (const fl_work_run *run = work.runs; run < work.runs + work.count; run++) {
        json_array_append_new(fl_array_at(r->finding, "work"), describe_encoder(r, &work, run));
        if (run->body.state == FL_STATE_FAULTED) {
            faulted = run->event->parts[FL_WORK_LABEL];
            faults += run->body.count;
        }
    }
    if (faults == 1)
        fl_set_text(r->finding, "label", faulted);
    free(work.runs);
}

static void add_buffer(const report *r) {
    const char *queue = part(r, FL_METAL_QUEUE);
    json_t *name = fl_metal_name_buffer(part(r, FL_METAL_BUFFER));
    fl_set_text(r->finding, "command_buffer", part(r, FL_METAL_BUFFER));
    fl_set_text(r->finding, "queue", queue);
    if (*part(r, FL_METAL_BUFFER) || *queue)
        fl_finding_note(
            r->finding, "committed",
            fl_textf("%s%s%s%s", json_string_value(name), FL_QUOTED(" to queue ", queue)), NULL);
    json_decref(name);
}

/* A bug in a shader is one bug wherever it is committed. */
static uint64_t identity(const report *r) {
    const json_t *shader = json_object_get(r->finding, "shader");
    if (is_error_of_buffer(r))
        return fl_hash_string(fl_failure_identity(r->finding), fl_get_text(r->finding, "label"));
    if (is_assertion(r))
        return fl_hash_string(fl_failure_identity(r->finding), part(r, FL_METAL_ASSERTED_IN));
    uint64_t key = fl_hash_string(FL_API_METAL, fl_get_text(shader, "file"));
    return fl_hash_word(fl_hash_string(key, fl_get_text(shader, "function")),
                        (uint64_t)fl_get_int(shader, "line"));
}

static void add_finding(report *r, json_t *findings) {
    fl_event_body(r->event, &r->body, sizeof r->body);
    memcpy(&r->position, part(r, FL_METAL_POSITION),
           FL_MIN(sizeof r->position, r->event->part_sizes[FL_METAL_POSITION]));
    r->finding = read_words(r);
    fl_finding_set_count(r->finding, r->body.count);
    if (is_error_of_buffer(r))
        add_encoders(r);
    else if (!is_assertion(r))
        add_shader(r);
    add_buffer(r);
    fl_process_set_host_stack(r->process, r->finding,
                              fl_program_stack(r->process, r->event, FL_METAL_STACK));
    fl_process_add_finding(r->process, findings, r->finding, identity(r), r->event->time_ns);
}

/* A victim was in the way of a recovery. A lost device follows earlier faults, at any distance. */
static bool may_have_caused(const report *cause, const report *effect) {
    uint64_t at = cause->event->time_ns;
    uint64_t felt = effect->event->time_ns;
    if (!is_error_of_buffer(cause) || !(fl_finding_is(cause->finding, FL_KIND_PAGE_FAULT) ||
                                        fl_finding_is(cause->finding, FL_KIND_TIMEOUT)))
        return false;
    if (fl_finding_is(effect->finding, FL_KIND_DEVICE_LOST))
        return at <= felt;
    return fl_finding_is(effect->finding, FL_KIND_VICTIM) &&
           (at > felt ? at - felt : felt - at) < RECOVERY_NS;
}

static void name_cause(const report *effect, const report *reports, size_t count) {
    const report *cause = reports;
    while (cause < reports + count && !may_have_caused(cause, effect))
        cause++;
    if (cause == reports + count)
        return;
    json_t *name = fl_metal_name_buffer(part(cause, FL_METAL_BUFFER));
    const json_t *frame = fl_finding_call(cause->finding);
    fl_set(effect->finding, "cause",
           json_pack("{s:O}", "id", json_object_get(cause->finding, "id")));
    fl_finding_note(effect->finding, "culprit", name, json_pack("[O*]", frame));
    json_t *claim = fl_finding_claim(cause->finding);
    fl_set(effect->finding, "hint",
           fl_textf("this work is not at fault; start with: %s", json_string_value(claim)));
    json_decref(claim);
}

void fl_find_metal_reports(fl_process *process, json_t *findings) {
    const fl_events *events = &process->events[FL_EVENT_METAL_REPORT];
    report *reports = calloc(events->count + 1, sizeof *reports);
    for (uint32_t i = 0; reports && i < events->count; i++) {
        reports[i] = (report){process, &events->items[i]};
        add_finding(&reports[i], findings);
    }
    for (uint32_t i = 0; reports && i < events->count; i++)
        if (is_error_of_buffer(&reports[i]))
            name_cause(&reports[i], reports, events->count);
    free(reports);
}
