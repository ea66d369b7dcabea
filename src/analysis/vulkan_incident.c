#include "analysis/vulkan_incident.h"

#include <inttypes.h>

#include "analysis/fault_address.h"
#include "analysis/work_words.h"
#include "report/finding.h"
#include "report/value.h"

/* Desktop drivers reset a device whose job has run for about 2 s. */
enum { RESET_SUSPECTED_NS = 1500000000, SUBMISSIONS_SHOWN = 3 };

bool fl_vulkan_is_to_blame(const fl_work_list *work, const fl_incident_event *incident) {
    if (incident->type != FL_INCIDENT_FAULT)
        return true;
    for (size_t i = 0; i < work->count; i++)
        if (work->runs[i].body.state == FL_STATE_UNKNOWN)
            return false;
    return fl_find_fault_address(work->process, incident->id, &(fl_fault_address_event){0});
}

json_t *fl_vulkan_culprit(const fl_suspects *s) {
    if (s->count != 1)
        return s->count ? fl_textf("one of %" PRIu64 " passes", s->count) : fl_text("GPU work");
    const char *const *parts = s->first->event->parts;
    const char *pipeline = parts[FL_WORK_PIPELINE];
    if (*parts[FL_WORK_LABEL])
        return fl_textf("pass `%s`", parts[FL_WORK_LABEL]);
    return fl_textf("%s%s%s%s", parts[FL_WORK_NAME], FL_QUOTED(" of ", pipeline));
}

static void add_command(const fl_work_list *work, json_t *finding) {
    const fl_work_run *lone = NULL;
    for (const fl_work_run *run = work->runs; run < work->runs + work->count; run++) {
        if (run->suspect && lone)
            return;
        lone = run->suspect ? run : lone;
    }
    const char *pipeline = lone ? lone->event->parts[FL_WORK_PIPELINE] : "";
    if (!lone || lone->body.type != FL_WORK_PASS)
        return;
    json_t *command = json_object();
    fl_set_text(command, "name", lone->event->parts[FL_WORK_NAME]);
    fl_set_text(command, "batch", lone->event->parts[FL_WORK_BATCH]);
    fl_set_text(command, "pipeline", pipeline);
    fl_set(finding, "command", command);
    if (*pipeline)
        fl_finding_note(finding, "pipeline", fl_textf("`%s`", pipeline), NULL);
}

/* Returns the one in flight that had run longest. */
static fl_work_event add_batches(const fl_work_list *work, uint64_t incident, json_t *finding) {
    fl_work_event oldest = {0};
    int shown = 0;
    const fl_work_run *guilty = NULL;
    for (const fl_work_run *run = work->runs; run < work->runs + work->count; run++)
        guilty = run->body.state == FL_STATE_FAULTED ? run : guilty;
    FL_EACH (event, work->process->events[FL_EVENT_BATCH]) {
        fl_work_run run = {event};
        fl_event_body(event, &run.body, sizeof run.body);
        if (run.body.incident != incident)
            continue;
        bool in_flight = run.body.state == FL_STATE_AFFECTED;
        if (guilty &&
            guilty->body.order >> FL_RUN_ORDER_SHIFT == run.body.order >> FL_RUN_ORDER_SHIFT)
            run.body.state = FL_STATE_FAULTED;
        json_t *item = fl_work_describe_run(work, &run, false);
        json_array_append_new(fl_array_at(finding, "command_buffers"), item);
        if (!in_flight)
            continue;
        oldest = run.body.running_ns > oldest.running_ns ? run.body : oldest;
        json_t *stack = fl_work_stack(work, &run);
        const char *name = event->parts[FL_WORK_BATCH];
        fl_set(item, "submitted", json_incref(stack));
        if (shown++ < SUBMISSIONS_SHOWN)
            fl_finding_note(finding, "submitted",
                            fl_textf("%s%s%snumber %" PRIu64 " on %s", *name ? "`" : "", name,
                                     *name ? "`, in " : "", run.body.detail,
                                     fl_get_text(item, "queue")),
                            json_incref(stack));
        json_decref(stack);
    }
    return oldest;
}

static void describe_reset(const fl_work_event *batch, json_t *finding) {
    double still = (double)batch->still_ns / 1e9;
    bool advancing = batch->still_ns < batch->running_ns / 2;
    fl_finding_set_kind(finding, FL_KIND_TIMEOUT);
    fl_set_int(finding, "age_ns", (int64_t)batch->running_ns);
    fl_set(finding, "advancing", json_boolean(advancing));
    fl_set(finding, "headline",
           fl_textf("device lost after submission %" PRIu64 " had run for %.1f s", batch->detail,
                    (double)batch->running_ns / 1e9));
    fl_set(finding, "message",
           advancing ? fl_textf("its work was still advancing, %.2f s before", still)
                     : fl_textf("it had stood here for %.1f s", still));
    fl_set_text(finding, "hint",
                advancing ? "drivers reset a job that runs this long; submit it in smaller parts"
                          : "drivers reset a job that runs this long; `faultline check` gives the "
                            "line of a loop that does not end");
}

static void describe_loss(const fl_work_list *work, uint64_t incident, const fl_work_event *oldest,
                          const char *culprit, json_t *finding) {
    bool in_flight = false;
    bool unknown = false;
    for (size_t i = 0; i < work->count; i++) {
        in_flight |= work->runs[i].suspect;
        unknown |= work->runs[i].body.state == FL_STATE_UNKNOWN;
    }
    fl_fault_address_event address;
    bool faulted = fl_find_fault_address(work->process, incident, &address);
    const char *what = faulted ? "device fault" : "device lost";
    fl_set(finding, "headline",
           in_flight ? fl_textf("%s %s %s", what, faulted && !unknown ? "in" : "during", culprit)
                     : fl_text(what));
    fl_set_text(finding, "message",
                in_flight ? "the driver does not say that this work was the cause"
                : unknown ? "what was running is not known"
                          : "none of this program's command buffers was running");
    if (in_flight || unknown)
        fl_set_text(finding, "hint", "`faultline check` finds bad accesses and loops by line");
    if (faulted) {
        fl_finding_set_kind(finding, FL_KIND_PAGE_FAULT);
        fl_describe_fault_address(work->process, &address, finding);
    } else if (oldest->running_ns >= RESET_SUSPECTED_NS) {
        describe_reset(oldest, finding);
    }
}

void fl_vulkan_explain(const fl_work_list *work, const fl_event *incident, const char *culprit,
                       json_t *finding) {
    fl_incident_event body;
    fl_event_body(incident, &body, sizeof body);
    add_command(work, finding);
    fl_work_add_signposts(work, body.id, finding);
    fl_work_event oldest = add_batches(work, body.id, finding);
    if (body.type == FL_INCIDENT_FAULT)
        describe_loss(work, body.id, &oldest, culprit, finding);
    else
        fl_set_text(finding, "hint",
                    "`faultline check --timeout SECS` ends a shader's loop and gives its line");
    if (*incident->parts[FL_INCIDENT_LOG])
        fl_finding_note(finding, "driver", fl_text(incident->parts[FL_INCIDENT_LOG]), NULL);
    fl_finding_note(finding, "evidence", fl_text(incident->parts[FL_INCIDENT_EVIDENCE]), NULL);
}
