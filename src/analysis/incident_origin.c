/* incident_origin.c: where the suspects of an incident ran, and where they came from. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "analysis/cuda_stack.h"
#include "analysis/device_place.h"
#include "analysis/incident_parts.h"
#include "analysis/kernel_source.h"
#include "analysis/work_words.h"
#include "report/finding.h"
#include "report/place.h"
#include "report/tuple.h"
#include "report/value.h"

static json_t *name_kernel(const fl_incident *in) {
    const fl_work_run *run = in->suspects.first;
    bool alone;
    const fl_event *node = fl_guilty_node(in, &alone);
    if (json_object_get(in->place, "kernel"))
        return fl_kernel_name(fl_get_text(in->place, "kernel"));
    if (node && alone && in->suspects.one_name)
        return fl_kernel_name(node->parts[FL_WORK_NAME]);
    if (run && in->suspects.one_name && run->body.type == FL_WORK_KERNEL)
        return fl_kernel_name(run->event->parts[FL_WORK_NAME]);
    return NULL;
}

static void add_shader(const fl_incident *in) {
    json_t *frames = json_object_get(in->place, "frames");
    json_t *shader = json_object();
    json_object_update(shader, (json_t *)fl_own_frame(frames));
    json_object_del(shader, "function");
    fl_set(shader, "function", name_kernel(in));
    fl_process_add_source(in->process, 0, shader);
    fl_add_device_frames(in->finding, shader, frames);
    fl_set(in->finding, "shader", shader);
    if (json_object_get(in->place, "thread"))
        fl_add_thread(in->finding, fl_get_ref(in->place, "block_index"),
                      fl_get_ref(in->place, "thread"), "");
}

static void add_launch(const fl_incident *in) {
    const fl_suspects *s = &in->suspects;
    if (!s->first || !s->one_name || s->first->body.type == FL_WORK_PASS)
        return;
    const fl_work_event *first = &s->first->body;
    const char *noun = first->type == FL_WORK_GRAPH ? "replay" : "launch";
    json_t *queue = fl_work_queue(s->first);
    char shape[sizeof(fl_tuple_text) + 2] = "";
    if (first->type == FL_WORK_KERNEL && s->first == s->last)
        snprintf(shape, sizeof shape, ", %s", fl_describe_shape(first->grid, first->block).text);
    if (first->nth && s->one_lane) {
        fl_set(in->finding, "launch",
               json_pack("{s:I, s:I}", "first", (json_int_t)first->nth, "last",
                         (json_int_t)s->last->body.last));
        fl_finding_note(in->finding, noun,
                        s->count == 1
                            ? fl_textf("number %" PRIu64 "%s, on %s", first->nth, shape,
                                       json_string_value(queue))
                            : fl_textf("one of numbers %" PRIu64 " to %" PRIu64 "%s, on %s",
                                       first->nth, s->last->body.last, shape,
                                       json_string_value(queue)),
                        NULL);
    }
    json_decref(queue);
    bool alone;
    const fl_event *node = fl_guilty_node(in, &alone);
    if (node && alone)
        fl_finding_add_stack(
            in->finding, in->finding, "captured",
            fl_cuda_stack(in->process, node, FL_WORK_STACK, node->parts[FL_WORK_NAME]));
}

/* Cuts a stack where it parts from another. Two calls on one line count as the same. */
static void keep_shared_frames(json_t *stack, const json_t *other) {
    size_t shared = 0;
    while (fl_same_place(json_array_get(stack, shared), json_array_get(other, shared)))
        shared++;
    fl_array_truncate(stack, shared);
}

/* What all suspects share is true of the guilty one. */
static void add_host_call(const fl_incident *in) {
    const fl_work_run *first = in->suspects.first;
    json_t *stack = first ? fl_work_stack(&in->work, first) : NULL;
    const char *label = first ? first->event->parts[FL_WORK_LABEL] : "";
    for (const fl_work_run *run = first; run && run <= in->suspects.last; run++) {
        if (!run->suspect)
            continue;
        if (strcmp(run->event->parts[FL_WORK_LABEL], label) != 0)
            label = "";
        json_t *other = in->suspects.one_site ? NULL : fl_work_stack(&in->work, run);
        if (other)
            keep_shared_frames(stack, other);
        json_decref(other);
    }
    fl_process_set_host_stack(in->process, in->finding, stack);
    fl_set_text(in->finding, "label", label);
}

void fl_add_incident_origin(const fl_incident *in) {
    add_shader(in);
    add_launch(in);
    add_host_call(in);
}
