#include "analysis/work_words.h"

#include <inttypes.h>
#include <stdlib.h>

#include "analysis/cuda_stack.h"
#include "analysis/kernel_source.h"
#include "codes/cuda_numbers.h"
#include "report/finding.h"
#include "report/place.h"
#include "report/value.h"

enum { MOST_IDLE_LANES = 4 };

/* The name of a kernel or graph, or what a copy or wait is. */
static json_t *name_of(const fl_work_run *run) {
    if (run->body.type == FL_WORK_MORE)
        return fl_textf("%" PRIu64 " more item%s", run->body.count,
                        fl_plural((long long)run->body.count));
    if (run->body.type == FL_WORK_PASS) {
        static const int parts[] = {FL_WORK_LABEL, FL_WORK_BATCH, FL_WORK_NAME};
        for (size_t i = 0; i < FL_COUNT(parts); i++)
            if (*run->event->parts[parts[i]])
                return fl_text(run->event->parts[parts[i]]);
        return fl_text("unlabelled work");
    }
    json_t *name = fl_kernel_name(run->event->parts[FL_WORK_NAME]);
    return name ? name : fl_text("unnamed kernel");
}

json_t *fl_work_stack(const fl_work_list *list, const fl_work_run *run) {
    return fl_cuda_stack(list->process, run->event, FL_WORK_STACK,
                         run->body.type == FL_WORK_KERNEL ? run->event->parts[FL_WORK_NAME] : "");
}

json_t *fl_work_queue(const fl_work_run *run) {
    if (*run->event->parts[FL_WORK_QUEUE])
        return fl_textf("queue `%s`", run->event->parts[FL_WORK_QUEUE]);
    if (run->body.type == FL_WORK_PASS)
        return fl_textf("queue %u of family %u", (uint32_t)run->body.queue,
                        (uint32_t)(run->body.queue >> 32));
    if (run->body.queue <= FL_CU_PER_THREAD_STREAM)
        return fl_text(run->body.queue == FL_CU_LEGACY_STREAM ? "the default stream"
                                                              : "a per-thread stream");
    return fl_textf("stream 0x%" PRIx64, run->body.queue);
}

static json_t *describe_commands(const fl_work_event *w) {
    return w->nth == w->last
               ? fl_textf("command %" PRIu64 " of submission %" PRIu64, w->nth, w->detail)
               : fl_textf("commands %" PRIu64 " to %" PRIu64 " of submission %" PRIu64, w->nth,
                          w->last, w->detail);
}

static json_t *describe_extent(const fl_work_event *w) {
    const char *noun = w->type == FL_WORK_GRAPH ? "replay" : "launch";
    if (w->type == FL_WORK_MORE)
        return NULL;
    if (w->type == FL_WORK_PASS)
        return w->nth ? describe_commands(w) : NULL;
    if (w->nth && w->count == 1)
        return fl_textf("%s %" PRIu64, noun, w->nth);
    if (w->nth && w->last - w->nth + 1 == w->count)
        return fl_textf("%s%s %" PRIu64 " to %" PRIu64, noun, *noun == 'l' ? "es" : "s", w->nth,
                        w->last);
    if (w->count > 1)
        return fl_textf("%" PRIu64 " times", w->count);
    return w->type == FL_WORK_COPY && w->detail ? fl_textf("%" PRIu64 " bytes", w->detail) : NULL;
}

json_t *fl_work_describe_run(const fl_work_list *list, const fl_work_run *run, bool many_streams) {
    const fl_work_event *w = &run->body;
    json_t *item = json_object();
    json_t *extent = describe_extent(w);
    many_streams &= w->type != FL_WORK_MORE;
    json_t *queue = w->type == FL_WORK_MORE ? NULL : fl_work_queue(run);
    json_t *stack = fl_work_stack(list, run);
    const json_t *frame = json_array_get(stack, 0);
    fl_set(item, "label", name_of(run));
    fl_set_text(item, "state", fl_state_name(w->state));
    fl_set_int(item, "count", (int64_t)w->count);
    if (w->nth) {
        fl_set_int(item, "first", (int64_t)w->nth);
        fl_set_int(item, "last", (int64_t)w->last);
    }
    fl_set(item, "detail",
           fl_textf("%s%s%s%s", extent ? json_string_value(extent) : "",
                    extent && many_streams ? " " : "", many_streams ? "on " : "",
                    many_streams ? json_string_value(queue) : ""));
    fl_set(item, "queue", queue);
    fl_set_text(item, "range", run->event->parts[FL_WORK_LABEL]);
    if (w->type == FL_WORK_PASS) {
        fl_set_int(item, "submission", (int64_t)w->detail);
        fl_set_text(item, "command", run->event->parts[FL_WORK_NAME]);
        fl_set_text(item, "command_buffer", run->event->parts[FL_WORK_BATCH]);
        fl_set_text(item, "pipeline", run->event->parts[FL_WORK_PIPELINE]);
    }
    fl_place_set(item, fl_get_text(frame, "file"), fl_get_int(frame, "line"), 0);
    json_decref(extent);
    json_decref(stack);
    return item;
}

typedef struct {
    const fl_work_run *first, *end;
    int rank; /* 2 if it holds a suspect, 1 if it has unfinished work */
    uint64_t newest;
} lane;

static int by_interest(const void *a, const void *b) {
    const lane *x = a;
    const lane *y = b;
    return x->rank != y->rank ? y->rank - x->rank : FL_COMPARE(y->newest, x->newest);
}

json_t *fl_work_describe(const fl_work_list *list) {
    lane *lanes = calloc(list->count + 1, sizeof *lanes);
    size_t count = 0;
    for (const fl_work_run *run = list->runs; lanes && run < list->runs + list->count; run++) {
        if (!count || lanes[count - 1].first->body.lane != run->body.lane)
            lanes[count++].first = run;
        lane *l = &lanes[count - 1];
        l->end = run + 1;
        l->rank = FL_MAX(l->rank, run->suspect ? 2 : run->body.state != FL_STATE_COMPLETED);
        l->newest = FL_MAX(l->newest, run->body.order);
    }
    if (count)
        qsort(lanes, count, sizeof *lanes, by_interest);
    json_t *work = json_array();
    for (size_t i = 0, idle = 0; i < count && (idle += !lanes[i].rank) <= MOST_IDLE_LANES; i++)
        for (const fl_work_run *run = lanes[i].first; run < lanes[i].end; run++)
            json_array_append_new(work, fl_work_describe_run(list, run, count > 1));
    free(lanes);
    return work;
}

void fl_work_add_signposts(const fl_work_list *work, uint64_t incident, json_t *finding) {
    const char *passed = NULL;
    const char *ahead = NULL;
    uint64_t queue = 0;
    for (size_t i = work->count; i--;)
        queue = work->runs[i].suspect ? work->runs[i].body.lane : queue;
    FL_EACH (event, work->process->events[FL_EVENT_SIGNPOST]) {
        fl_work_run run = {event};
        fl_event_body(event, &run.body, sizeof run.body);
        if (run.body.incident != incident)
            continue;
        const char *text = event->parts[FL_WORK_NAME];
        json_t *item = fl_work_describe_run(work, &run, false);
        json_object_del(item, "command");
        fl_set(item, "label", fl_text(text));
        json_array_append_new(fl_array_at(finding, "signposts"), item);
        if (run.body.lane == queue && run.body.state == FL_STATE_COMPLETED)
            passed = text;
        else if (run.body.lane == queue && run.body.state == FL_STATE_PENDING && !ahead)
            ahead = text;
    }
    if (passed)
        fl_finding_note(finding, "after", fl_textf("signpost `%s`", passed), NULL);
    if (ahead)
        fl_finding_note(finding, "before", fl_textf("signpost `%s`", ahead), NULL);
}
