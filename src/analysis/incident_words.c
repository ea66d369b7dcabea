/* incident_words.c: how a finding words a fault or a hang. */
#include <inttypes.h>
#include <string.h>

#include "analysis/device_place.h"
#include "analysis/failure.h"
#include "analysis/incident_parts.h"
#include "analysis/metal.h"
#include "analysis/vulkan_incident.h"
#include "analysis/work_words.h"
#include "record/cuda_dump.h"
#include "report/finding.h"
#include "report/value.h"

static void add_echoes(const fl_incident *in) {
    uint64_t listed = 0;
    FL_EACH (event, in->process->events[FL_EVENT_FAILURE]) {
        fl_failure_event failure;
        fl_event_body(event, &failure, sizeof failure);
        if (failure.incident != in->body.id)
            continue;
        json_t *site = fl_failure_site(in->process, event);
        const json_t *frame = json_array_get(json_object_get(site, "stack"), 0);
        if (!listed++) {
            fl_set_text(in->finding, "code", fl_get_text(site, "code"));
            fl_finding_note(
                in->finding, "noticed",
                fl_textf("%s returned %s; it, and later calls that return the same, are "
                         "not at fault",
                         fl_get_text(site, "call"), fl_get_text(site, "code")),
                json_pack("[O*]", frame));
        } else {
            fl_finding_note(
                in->finding, "then",
                fl_textf("%s returned %s", fl_get_text(site, "call"), fl_get_text(site, "code")),
                json_pack("[O*]", frame));
        }
        json_object_del(site, "subject");
        fl_set_int(site, "count", (int64_t)failure.count);
        json_array_append_new(fl_array_at(in->finding, "consequences"), site);
    }
    if (in->outcome.echoes)
        fl_set_int(in->finding, "later_failures", (int64_t)in->outcome.echoes);
}

/* "kernel `scale`", or as much as is known. */
static json_t *name_culprit(const fl_incident *in) {
    const char *kernel = fl_finding_function(in->finding);
    const fl_suspects *s = &in->suspects;
    if (in->body.api == FL_API_VULKAN)
        return fl_vulkan_culprit(s);
    if (in->body.api == FL_API_METAL)
        return fl_metal_name_buffer(fl_get_text(in->finding, "label"));
    if (*kernel)
        return fl_textf("kernel `%s`", kernel);
    if (s->first && s->one_name && s->first->body.type != FL_WORK_KERNEL)
        return fl_textf("a %s", s->first->event->parts[FL_WORK_NAME]);
    return s->count > 1 ? fl_textf("one of %" PRIu64 " items of work", s->count)
                        : fl_text("GPU work");
}

fl_kind fl_fault_kind(const fl_incident *in) {
    long long exception = fl_get_int(in->place, "exception");
    if (json_object_get(in->place, "trap") || exception == FL_CUDA_ASSERT)
        return FL_KIND_DEVICE_ASSERT;
    if (in->outcome.code)
        return in->outcome.kind;
    if (exception == FL_CUDA_MISALIGNED)
        return FL_KIND_MISALIGNED;
    return exception == FL_CUDA_ILLEGAL_ADDRESS || exception == FL_CUDA_OUT_OF_RANGE
               ? FL_KIND_PAGE_FAULT
               : FL_KIND_DEVICE_LOST;
}

static void describe_fault(const fl_incident *in, const char *culprit) {
    const char *const *names = in->outcome.code ? in->outcome_event->parts : NULL;
    const char *what = fl_get_text(in->place, "what");
    const char *text = names ? names[FL_OUTCOME_CODE_TEXT] : "";
    fl_set(in->finding, "headline",
           fl_textf("%s in %s", *what ? what : fl_kind_get(fl_fault_kind(in))->title, culprit));
    fl_set(in->finding, "message", fl_textf("%s in %s", *what ? what : "a fault", culprit));
    fl_set_text(in->finding, "message", text);
    if (!strcmp(what, "stack overflow")) {
        fl_set(in->finding, "message",
               fl_textf("stack overflow, %lld calls deep", fl_get_int(in->place, "call_depth")));
        fl_set_text(in->finding, "hint", "bound the recursion, or raise cudaLimitStackSize");
    } else if (json_object_get(in->place, "trap")) {
        fl_set_text(in->finding, "message", "the kernel ran a trap instruction");
    }
    if (names) {
        fl_set_text(in->finding, "code", names[FL_OUTCOME_CODE_NAME]);
        fl_set_text(in->finding, "code", names[FL_OUTCOME_RUNTIME_NAME]);
        fl_set_int(in->finding, "code_number", in->outcome.code);
        fl_set_text(in->finding, "code_text", text);
    }
    add_echoes(in);
}

static void describe_hang(const fl_incident *in, const char *culprit) {
    double seconds = (double)in->body.stalled_ns / 1e9;
    const char *signal = sigabbrev_np((int)in->body.signal);
    fl_set_int(in->finding, "age_ns", (int64_t)in->body.stalled_ns);
    fl_set(in->finding, "headline", fl_textf("%s has run for %.1f s", culprit, seconds));
    if (in->body.type == FL_INCIDENT_HANG) {
        fl_set_text(in->finding, "message", "it has not finished; the program goes on waiting");
        fl_set_text(in->finding, "hint",
                    "--timeout ends such work and gives the line that it is on");
    } else if (in->body.type == FL_INCIDENT_TIMEOUT) {
        fl_set_text(in->finding, "message", "still running when --timeout ended the program");
    } else {
        fl_set(in->finding, "message",
               fl_textf("still running when SIG%s ended the program", signal ? signal : "NAL"));
    }
    if (in->body.may_be_fault)
        fl_set_text(in->finding, "hint",
                    "with a CUPTI profiler attached, a fault can look like this; to tell, set "
                    "CUDA_ENABLE_COREDUMP_ON_EXCEPTION=0");
    json_t *others = json_object_get(in->place, "elsewhere");
    if (json_object_get(json_object_get(in->finding, "shader"), "line"))
        fl_finding_note(
            in->finding, "evidence",
            fl_textf("threads on this line: %lld of %lld%s", fl_get_int(in->place, "threads"),
                     fl_get_int(in->place, "all_threads"), others ? "; the others were in" : ""),
            json_incref(others));
}

static void add_limits(const fl_incident *in) {
    const json_t *shader = json_object_get(in->finding, "shader");
    const char *why = in->event->parts[FL_INCIDENT_NO_DUMP];
    if (in->body.type == FL_INCIDENT_HANG || json_object_get(shader, "line"))
        return;
    if (in->place) {
        fl_set_text(in->finding, "hint", fl_line_hint(FL_API_CUDA));
        return;
    }
    if (!*why)
        why = *in->event->parts[FL_INCIDENT_DUMP]
                  ? "the driver's dump is cut short, or shows no such thread"
                  : "the driver wrote no dump";
    fl_finding_note(in->finding, "evidence", fl_textf("progress markers only: %s", why), NULL);
}

void fl_add_incident_words(const fl_incident *in) {
    json_t *culprit = name_culprit(in);
    (fl_is_fault(in) ? describe_fault : describe_hang)(in, json_string_value(culprit));
    if (in->body.api == FL_API_CUDA)
        fl_work_add_signposts(&in->work, in->body.id, in->finding);
    if (in->body.api == FL_API_VULKAN)
        fl_vulkan_explain(&in->work, in->event, json_string_value(culprit), in->finding);
    else if (in->body.api == FL_API_METAL)
        fl_metal_explain_stall(in->finding);
    else
        add_limits(in);
    json_decref(culprit);
}
