#include "analysis/analysis.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include "analysis/access.h"
#include "analysis/coverage.h"
#include "analysis/failure.h"
#include "analysis/incident.h"
#include "analysis/kernel_source.h"
#include "analysis/metal.h"
#include "analysis/misuse.h"
#include "analysis/timeline.h"
#include "analysis/timings.h"
#include "base/hash.h"
#include "base/host.h"
#include "platform/platform.h"
#include "report/job.h"
#include "report/report.h"
#include "report/value.h"

/* Each turns one kind of evidence into findings. */
static void (*const finders[])(fl_process *process, json_t *findings) = {
    fl_find_bad_accesses, fl_find_failed_calls,  fl_find_incidents,
    fl_find_misuse,       fl_find_metal_reports,
};

typedef struct member {
    fl_process process;
    fl_process_timings timings;
    uint32_t progress_told;
    bool trimmed;
    struct member *prev, *next;
} member;

struct fl_analysis {
    member *members;
    fl_map by_path;
    fl_symbols symbols;
    fl_map frames;
    fl_timings timings;
    fl_timeline *timeline;
};

fl_analysis *fl_analysis_new(void) {
    return calloc(1, sizeof(fl_analysis));
}

static void free_member(void *value) {
    member *m = value;
    fl_process_timings_release(&m->timings);
    fl_process_close(&m->process);
    free(m);
}

void fl_analysis_free(fl_analysis *analysis) {
    if (!analysis)
        return;
    fl_timeline_free(analysis->timeline);
    fl_timings_release(&analysis->timings);
    fl_map_release(&analysis->by_path, free_member);
    fl_release_values(&analysis->frames);
    fl_symbols_release(&analysis->symbols);
    free(analysis);
}

bool fl_analysis_add(fl_analysis *analysis, const char *path, fl_error *err) {
    uint64_t key = fl_hash_string(0, path);
    if (fl_map_get(&analysis->by_path, key))
        return true;
    member *m = calloc(1, sizeof *m);
    if (!m)
        return fl_fail(err, "%s: out of memory", path);
    m->process.symbols = &analysis->symbols;
    m->process.frames = &analysis->frames;
    if (!fl_recording_open(&m->process.recording, path, err)) {
        free(m);
        return false;
    }
    fl_map_put(&analysis->by_path, key, m);
    DL_APPEND(analysis->members, m);
    return true;
}

bool fl_analysis_read(fl_analysis *analysis) {
    bool news = false;
    for (member *m = analysis->members; m; m = m->next) {
        news |= fl_process_read(&m->process);
        fl_timings_read(&analysis->timings, &m->process, &m->timings);
    }
    return news;
}

/* An id may be from another namespace, and not every system keeps the lock, so both must agree. */
void fl_analysis_trim(fl_analysis *analysis) {
    fl_host_text host = fl_host_name();
    for (member *m = analysis->members; m; m = m->next)
        m->trimmed =
            m->trimmed || (!strcmp(host.text, fl_process_text(&m->process, FL_PROCESS_HOST)) &&
                           !fl_process_lives((pid_t)fl_process_id(&m->process)) &&
                           fl_recording_trim(&m->process.recording));
}

void fl_analysis_drain(fl_analysis *analysis, uint32_t keep) {
    for (member *m = analysis->members; m; m = m->next)
        fl_timings_drain(&m->process, &m->timings, keep);
}

const fl_timeline *fl_analysis_timeline(fl_analysis *analysis) {
    fl_timeline_free(analysis->timeline);
    analysis->timeline = fl_timeline_new();
    bool whole = analysis->timeline;
    for (member *m = analysis->members; m && whole; m = m->next) {
        fl_process_read(&m->process);
        whole = fl_timeline_add(analysis->timeline, &m->process);
    }
    return whole ? analysis->timeline : NULL;
}

json_t *fl_analysis_timings(fl_analysis *analysis) {
    json_t *report = fl_report_new();
    for (member *m = analysis->members; m; m = m->next)
        fl_timings_report_process(&analysis->timings, &m->process, &m->timings, report);
    fl_timings_report(&analysis->timings, report);
    fl_report_merge(report, NULL);
    return report;
}

json_t *fl_analysis_progress(fl_analysis *analysis) {
    for (member *m = analysis->members; m; m = m->next) {
        const fl_events *events = &m->process.events[FL_EVENT_PROGRESS];
        if (m->progress_told == events->count)
            continue;
        m->progress_told = events->count;
        const fl_event *event = &events->items[events->count - 1];
        fl_progress_event progress;
        fl_event_body(event, &progress, sizeof progress);
        json_t *name = fl_kernel_name(event->parts[FL_PROGRESS_KERNEL]);
        json_t *line = fl_textf("compiling checks into `%.60s` (%u done); later runs reuse them",
                                name ? json_string_value(name) : "", progress.finished);
        json_decref(name);
        return line;
    }
    return NULL;
}

static json_t *describe_process(const fl_process *process) {
    json_t *entry = json_object();
    fl_set_text(entry, "program", fl_process_text(process, FL_PROCESS_PROGRAM));
    fl_set_text(entry, "host", fl_process_text(process, FL_PROCESS_HOST));
    fl_process_event facts = fl_process_facts(process);
    fl_set_int(entry, "pid", facts.pid);
    fl_job_set_rank(entry, facts.rank);
    if (facts.alive_ns)
        fl_set_time(entry, "last_seen", facts.alive_ns);
    if (facts.exited)
        fl_set_int(entry, "exit_status", facts.exit_status);
    FL_EACH (event, process->events[FL_EVENT_DEVICE]) {
        fl_device_event body;
        fl_event_body(event, &body, sizeof body);
        json_t *device = json_object();
        fl_set_text(device, "api", fl_api_name(body.api));
        fl_set_text(device, "name", event->parts[FL_DEVICE_NAME]);
        fl_set_text(device, "driver", event->parts[FL_DEVICE_DRIVER]);
        fl_set_text(device, "bus", event->parts[FL_DEVICE_BUS]);
        json_array_append_new(fl_array_at(entry, "devices"), device);
    }
    return entry;
}

static void add_problems(const fl_recording *recording, json_t *report) {
    if (recording->damaged)
        fl_report_problemf(report, "%s is damaged or cut short; it was read up to byte %" PRIu64,
                           recording->path, recording->cursor);
    if (recording->header->lost)
        fl_report_problemf(report, "%s lacks %" PRIu64 " events that found no room",
                           recording->path, (uint64_t)recording->header->lost);
}

static void add_findings(fl_process *process, const json_t *entry, json_t *findings) {
    size_t first = json_array_size(findings);
    for (size_t i = 0; i < FL_COUNT(finders); i++)
        finders[i](process, findings);
    for (size_t i = first; i < json_array_size(findings); i++)
        fl_job_place_finding(json_array_get(findings, i), entry);
}

json_t *fl_analysis_report(fl_analysis *analysis) {
    json_t *gathered = fl_report_new();
    fl_map seen = {0};
    for (member *m = analysis->members; m; m = m->next) {
        fl_process *process = &m->process;
        json_t *entry = describe_process(process);
        add_findings(process, entry, json_object_get(gathered, "findings"));
        fl_add_coverage(process, gathered, &seen);
        fl_timings_report_process(&analysis->timings, process, &m->timings, gathered);
        add_problems(&process->recording, gathered);
        fl_add_int(json_object_get(gathered, "summary"), "work",
                   (int64_t)process->recording.header->work);
        fl_set_text(gathered, "mode", fl_process_text(process, FL_PROCESS_MODE));
        json_array_append_new(fl_array_at(gathered, "processes"), entry);
    }
    fl_map_release(&seen, NULL);
    fl_timings_report(&analysis->timings, gathered);
    json_t *report = fl_report_new();
    fl_report_merge(report, gathered);
    return report;
}
