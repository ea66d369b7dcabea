#include "analysis/failure.h"

#include <string.h>

#include "analysis/cuda_cause.h"
#include "analysis/cuda_stack.h"
#include "analysis/facts.h"
#include "analysis/kernel_source.h"
#include "analysis/region.h"
#include "analysis/vulkan_cause.h"
#include "base/hash.h"
#include "base/text.h"
#include "report/finding.h"
#include "report/units.h"
#include "report/value.h"

static void add_largest(const fl_failure *failure) {
    FL_EACH (event, failure->process->events[FL_EVENT_REGION]) {
        fl_region_event region;
        fl_event_body(event, &region, sizeof region);
        if (region.failure != failure->body.id || *event->parts[FL_REGION_ARGUMENT])
            continue;
        json_t *entry = fl_region_describe(failure->process, event);
        const json_t *frame = json_array_get(json_object_get(entry, "allocated"), 0);
        fl_finding_note(failure->finding, "largest", fl_text(fl_byte_count(region.size).text),
                        json_pack("[O*]", frame));
        json_array_append_new(fl_array_at(failure->finding, "largest_allocations"), entry);
    }
}

static void add_arguments(const fl_failure *failure) {
    json_t *arguments = json_object();
    fl_fact fact;
    for (size_t i = 0; i < failure->body.argument_count && fl_fact_at(failure, i, &fact); i++) {
        json_t *name = fl_text(fact.name);
        bool small = fact.value + INT32_MAX <= 2 * (uint64_t)UINT32_MAX;
        fl_set(arguments, json_string_value(name),
               small ? json_integer((int64_t)fact.value) : fl_hex(fact.value));
        json_decref(name);
    }
    fl_set(failure->finding, "arguments", arguments);
}

/* A kernel that cannot be loaded is named only by the look-up that fails just before its launch. */
static json_t *subject_of(fl_process *process, const fl_event *event) {
    const fl_event *before = event > process->events[FL_EVENT_FAILURE].items ? event - 1 : NULL;
    if (*event->parts[FL_FAILURE_SUBJECT])
        return fl_text(event->parts[FL_FAILURE_SUBJECT]);
    if (before && fl_cuda_prepares_launch(process, before, FL_FAILURE_STACK))
        return fl_text(before->parts[FL_FAILURE_SUBJECT]);
    json_t *symbol = fl_failure_symbol(process, event);
    json_t *name = fl_text(fl_get_text(symbol, "function"));
    json_decref(symbol);
    return name;
}

json_t *fl_failure_site(fl_process *process, const fl_event *event) {
    const char *const *parts = event->parts;
    json_t *site = json_object();
    bool from_driver = !fl_has_prefix(parts[FL_FAILURE_CALL], "cuda");
    json_t *outer = from_driver ? fl_cuda_runtime_call(process, event, FL_FAILURE_STACK) : NULL;
    fl_set_text(site, "call", parts[FL_FAILURE_CALL]);
    fl_set_text(site, "code", parts[FL_FAILURE_CODE_NAME]);
    if (outer)
        fl_set_text(site, "code", parts[FL_FAILURE_RUNTIME_NAME]);
    fl_set(site, "call", outer);
    fl_set(site, "subject", subject_of(process, event));
    fl_set(site, "stack",
           fl_cuda_stack(process, event, FL_FAILURE_STACK, fl_get_text(site, "subject")));
    return site;
}

/* Where a line is known, every way of reaching it is the same bug. So are an allocator's retries,
 * and calls of Vulkan, which has no runtime whose frames could hide the program's. */
uint64_t fl_failure_identity(const json_t *finding) {
    const json_t *stack = json_object_get(finding, "host_stack");
    uint64_t key = fl_hash_string(0, fl_get_text(finding, "call"));
    key = fl_hash_string(key, fl_get_text(finding, "code"));
    key = fl_hash_string(key, fl_finding_function(finding));
    size_t i;
    json_t *frame;
    json_array_foreach (stack, i, frame) {
        long long line = fl_get_int(frame, "line");
        key = fl_hash_string(key, fl_get_text(frame, line ? "file" : "offset"));
        key = fl_hash_word(key, (uint64_t)line);
        if (line || !strcmp(fl_get_text(finding, "api"), fl_api_name(FL_API_VULKAN)) ||
            fl_finding_is(finding, FL_KIND_OUT_OF_MEMORY))
            break;
    }
    return key;
}

static void add_call(const fl_failure *f) {
    const char *const *parts = f->event->parts;
    json_t *site = fl_failure_site(f->process, f->event);
    json_t *stack = json_object_get(site, "stack");
    json_t *kernel = fl_has_fact(f, "grid_x") ? fl_kernel_name(fl_get_text(site, "subject")) : NULL;
    fl_set_text(f->finding, "call", fl_get_text(site, "call"));
    fl_set(f->finding, "code", fl_textf("%d", f->body.code));
    fl_set_text(f->finding, "code", fl_get_text(site, "code"));
    fl_set_int(f->finding, "code_number", f->body.code);
    fl_set_text(f->finding, "code_text", parts[FL_FAILURE_CODE_TEXT]);
    fl_set_text(f->finding, "driver_call", parts[FL_FAILURE_INNER_CALL]);
    fl_set(f->finding, "headline",
           fl_textf("%s%s%s%s failed with %s", fl_get_text(site, "call"), kernel ? " of `" : "",
                    kernel ? json_string_value(kernel) : "", kernel ? "`" : "",
                    fl_get_text(f->finding, "code")));
    if (kernel)
        fl_set(f->finding, "shader", json_pack("{s:o}", "function", kernel));
    fl_process_set_host_stack(f->process, f->finding, json_incref(stack));
    fl_finding_note(f->finding, "error",
                    fl_textf("%s (%d)%s%s", fl_get_text(f->finding, "code"), f->body.code,
                             *parts[FL_FAILURE_CODE_TEXT] ? ": " : "", parts[FL_FAILURE_CODE_TEXT]),
                    NULL);
    json_decref(site);
}

static void add_finding(fl_failure *f, json_t *findings) {
    const char *const *parts = f->event->parts;
    bool recoverable = f->body.error_class == FL_CLASS_RECOVERABLE;
    f->finding = fl_finding_new(f->body.kind, recoverable ? FL_WARNING : FL_ERROR, f->body.api);
    fl_finding_set_count(f->finding, f->body.count);
    if (recoverable)
        fl_set(f->finding, "recoverable", json_true());
    add_call(f);
    json_t *cause = f->body.api == FL_API_CUDA     ? fl_cuda_cause(f)
                    : f->body.api == FL_API_VULKAN ? fl_vulkan_cause(f)
                                                   : NULL;
    fl_set(f->finding, "message", fl_textf("it returned %d", f->body.code));
    fl_set_text(f->finding, "message", parts[FL_FAILURE_CODE_TEXT]);
    fl_set_text(f->finding, "message", parts[FL_FAILURE_LOG]);
    if (cause && *parts[FL_FAILURE_LOG])
        fl_finding_note(f->finding, "driver", fl_text(parts[FL_FAILURE_LOG]), NULL);
    fl_set(f->finding, "message", cause);
    fl_set_text(f->finding, "label", parts[FL_FAILURE_LABEL]);
    add_largest(f);
    add_arguments(f);
    fl_process_add_finding(f->process, findings, f->finding, fl_failure_identity(f->finding),
                           f->event->time_ns);
}

/* The recorded class, unless it depends on a call of the runtime that only the symbols show. */
static fl_error_class cuda_class(const fl_failure *failure) {
    if (fl_cuda_prepares_launch(failure->process, failure->event, FL_FAILURE_STACK))
        return FL_CLASS_QUESTION;
    if (!fl_has_fact(failure, "runtime_version"))
        return failure->body.error_class;
    json_t *call = fl_cuda_runtime_call(failure->process, failure->event, FL_FAILURE_STACK);
    const char *name = json_string_value(call);
    fl_error_class verdict = FL_CLASS_BUG;
    if (!name || strstr(name, "GetVersion"))
        verdict = FL_CLASS_QUESTION;
    else if (!strcmp(name, "cudaGetDeviceCount"))
        verdict = FL_CLASS_RECOVERABLE;
    json_decref(call);
    return verdict;
}

void fl_find_failed_calls(fl_process *process, json_t *findings) {
    FL_EACH (event, process->events[FL_EVENT_FAILURE]) {
        fl_failure failure = {.process = process, .event = event};
        fl_event_body(event, &failure.body, sizeof failure.body);
        if (failure.body.api == FL_API_CUDA)
            failure.body.error_class = cuda_class(&failure);
        if (failure.body.error_class != FL_CLASS_ECHO &&
            failure.body.error_class != FL_CLASS_QUESTION)
            add_finding(&failure, findings);
    }
}
