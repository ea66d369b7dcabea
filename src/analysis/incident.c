#include "analysis/incident.h"

#include <stdlib.h>

#include "analysis/dump_file.h"
#include "analysis/incident_parts.h"
#include "analysis/work_words.h"
#include "base/hash.h"
#include "report/finding.h"
#include "report/value.h"

static uint64_t identity(const fl_incident *in) {
    const json_t *shader = json_object_get(in->finding, "shader");
    const json_t *frame = fl_finding_call(in->finding);
    uint64_t key = fl_hash_string(in->body.type, fl_get_text(shader, "function"));
    const json_t *place = json_object_get(shader, "line") ? shader : frame;
    key =
        fl_hash_string(key, fl_get_text(place, json_object_get(place, "file") ? "file" : "offset"));
    return fl_hash_word(key, (uint64_t)fl_get_int(place, "line"));
}

/* A later incident at which the item that a hang warned of was still unfinished, or NULL. */
static const fl_event *find_sequel(const fl_incident *in, bool by_fault) {
    FL_EACH (event, in->process->events[FL_EVENT_INCIDENT]) {
        fl_incident_event later;
        fl_event_body(event, &later, sizeof later);
        if (later.id <= in->body.id || later.type == FL_INCIDENT_HANG ||
            (later.type == FL_INCIDENT_FAULT) != by_fault)
            continue;
        FL_EACH (item, in->process->events[FL_EVENT_WORK]) {
            fl_work_event work;
            fl_event_body(item, &work, sizeof work);
            if (work.incident == later.id && work.order == in->body.front &&
                (work.state == FL_STATE_AFFECTED || work.state == FL_STATE_UNKNOWN))
                return event;
        }
    }
    return NULL;
}

/* Whether a later incident tells the same story better. The stall may have been nothing but the
 * time that the driver took to gather the dump of a fault. */
static bool is_superseded(const fl_incident *in) {
    enum { SLOWEST_NS_A_BYTE = 200 };
    if (in->body.type != FL_INCIDENT_HANG)
        return false;
    const fl_event *fault = find_sequel(in, true);
    if (!fault)
        return find_sequel(in, false);
    return fault->time_ns - in->event->time_ns + in->body.stalled_ns <
           fl_dump_size(in->process, fault) * SLOWEST_NS_A_BYTE;
}

static fl_severity severity(const fl_incident *in) {
    if (in->body.type == FL_INCIDENT_HANG)
        return find_sequel(in, true) ? FL_ERROR : FL_WARNING;
    return in->body.type == FL_INCIDENT_SIGNAL && !in->body.overdue ? FL_WARNING : FL_ERROR;
}

static void add_finding(fl_incident *in, json_t *findings) {
    fl_find_suspects(in);
    in->finding = fl_finding_new(fl_is_fault(in) ? fl_fault_kind(in) : FL_KIND_TIMEOUT,
                                 severity(in), in->body.api);
    fl_add_incident_origin(in);
    fl_add_incident_words(in);
    fl_set(in->finding, "work", fl_work_describe(&in->work));
    fl_set_text(in->finding, "dump", in->event->parts[FL_INCIDENT_DUMP]);
    if (!in->outcome_event)
        fl_set(in->finding, "provisional", json_true());
    fl_process_add_finding(in->process, findings, in->finding, identity(in), in->event->time_ns);
    free(in->work.runs);
}

void fl_find_incidents(fl_process *process, json_t *findings) {
    FL_EACH (event, process->events[FL_EVENT_INCIDENT]) {
        fl_incident in = {.process = process, .event = event};
        fl_event_body(event, &in.body, sizeof in.body);
        FL_EACH (other, process->events[FL_EVENT_OUTCOME]) {
            fl_outcome_event outcome;
            fl_event_body(other, &outcome, sizeof outcome);
            /* If several contexts were lost, any of them may hold the guilty work. */
            if (outcome.incident == in.body.id && in.outcome_event) {
                in.outcome.context = 0;
                in.outcome.echoes += outcome.echoes;
            } else if (outcome.incident == in.body.id) {
                fl_event_body(other, &in.outcome, sizeof in.outcome);
                in.outcome_event = other;
            }
        }
        /* Metal says itself why work failed; see metal.c. */
        if (!is_superseded(&in) && !(in.body.api == FL_API_METAL && fl_is_fault(&in)))
            add_finding(&in, findings);
    }
}
