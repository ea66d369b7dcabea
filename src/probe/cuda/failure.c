#include "probe/cuda/failure.h"

#include <stdio.h>

#include "base/arena.h"
#include "base/hash.h"
#include "base/text.h"
#include "probe/common/allocations.h"
#include "probe/common/guest.h"
#include "probe/common/repeats.h"
#include "probe/cuda/codes.h"
#include "probe/cuda/device_facts.h"
#include "probe/cuda/incident.h"
#include "probe/cuda/runtime.h"
#include "probe/cuda/thread.h"
#include "probe/cuda/true_code.h"

enum { LARGEST_SHOWN = 5 };

typedef struct {
    char call[64];
    int code;
    bool in_runtime;
    const fl_fact *arguments;
    size_t argument_count;
    const fl_stack *stack;
    fl_cuda_thread *thread;
} failure;

static FL_THREAD_LOCAL bool has_evidence;
FL_THREAD_LOCAL bool fl_cuda_is_asking;

static fl_cuda_evidence *evidence(void) {
    fl_cuda_thread *thread = fl_cuda_this_thread();
    if (!thread)
        return NULL;
    fl_cuda_evidence *e = &thread->evidence;
    if (!has_evidence) {
        e->function = NULL;
        e->symbol = NULL;
        e->argument_count = e->fact_count = 0;
        *e->subject = *e->log = 0;
    }
    has_evidence = true;
    return e;
}

FL_HOT void fl_cuda_forget_evidence(void) {
    has_evidence = false;
}

static fl_fact new_fact(const char *name, size_t length, uint64_t value) {
    fl_fact fact = {.value = value};
    memcpy(fact.name, name, FL_MIN(length, sizeof fact.name - 1));
    return fact;
}

void fl_cuda_note_fact(const char *name, uint64_t value) {
    fl_cuda_evidence *e = evidence();
    if (e && e->fact_count < FL_COUNT(e->facts))
        e->facts[e->fact_count++] = new_fact(name, strlen(name), value);
}

void fl_cuda_note_subject(const char *name) {
    fl_cuda_evidence *e = evidence();
    if (e && name)
        snprintf(e->subject, sizeof e->subject, "%s", name);
}

void fl_cuda_note_symbol(const void *address) {
    fl_cuda_evidence *e = evidence();
    if (e)
        e->symbol = address;
}

/* The driver calls this on the thread that failed. Its last line only repeats the code. */
static void note_log(void *data, CUlogLevel level, char *message, size_t length) {
    (void)data;
    bool telling = level == CU_LOG_LEVEL_ERROR && !fl_has_prefix(message, "Returning ");
    fl_cuda_evidence *e = telling && !fl_cuda_is_asking ? evidence() : NULL;
    if (e)
        snprintf(e->log, sizeof e->log, "%.*s", (int)length, message);
}

static void listen_to_log(void) {
    CUlogsCallbackHandle handle;
    FL_CU(cuLogsRegisterCallback, note_log, NULL, &handle);
}

FL_CUDA_HOOK(failure, cuInit) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    fl_record_work(0);
    pthread_once(&once, listen_to_log);
    return FL_CUDA_PASS(failure, cuInit);
}

typedef struct {
    fl_allocation largest[LARGEST_SHOWN];
    uint64_t count, bytes;
    bool on_host;
    CUdevice device;
} census;

static void count_allocation(const fl_allocation *allocation, void *context) {
    census *c = context;
    bool on_host = allocation->space == FL_SPACE_PINNED || allocation->space == FL_SPACE_REGISTERED;
    if (on_host != c->on_host || (!on_host && allocation->device != c->device))
        return;
    c->count++;
    c->bytes += allocation->size;
    fl_allocation moving = *allocation;
    for (fl_allocation *place = c->largest; place < c->largest + LARGEST_SHOWN; place++) {
        if (moving.size > place->size) {
            fl_allocation smaller = *place;
            *place = moving;
            moving = smaller;
        }
    }
}

static void record_largest(uint64_t id, const char *call) {
    census c = {.on_host = strstr(call, "Host"), .device = -1};
    FL_CU(cuCtxGetDevice, &c.device);
    fl_allocations_visit(count_allocation, &c);
    fl_cuda_note_fact("live_count", c.count);
    fl_cuda_note_fact("live_bytes", c.bytes);
    for (int i = 0; i < LARGEST_SHOWN && c.largest[i].size; i++)
        fl_record_region(id, NULL, &c.largest[i]);
}

static void record_regions(uint64_t id, const fl_fact *facts, size_t count) {
    fl_allocation found;
    for (const fl_fact *fact = facts; fact < facts + count; fact++)
        if (fl_allocations_find(fact->value, &found) ||
            fl_allocations_find_freed(fact->value, &found) ||
            fl_allocations_find(fact->value - 1, &found))
            fl_record_region(id, fact->name, &found);
}

static fl_failure_event *record(const failure *f, fl_failure_event *event) {
    static _Atomic uint64_t count;
    fl_cuda_evidence *e = &f->thread->evidence;
    fl_fact facts[FL_COUNT(e->arguments) + FL_COUNT(e->facts)];
    size_t fact_count = FL_MIN(f->argument_count, FL_COUNT(e->arguments));
    memcpy(facts, f->arguments, fact_count * sizeof *facts);
    event->id = ++count;
    event->count = 1;
    event->api = FL_API_CUDA;
    event->code = f->code;
    event->argument_count = (uint32_t)fact_count;
    event->kind = f->code == CUDA_ERROR_OUT_OF_MEMORY ? FL_KIND_OUT_OF_MEMORY : FL_KIND_API_ERROR;

    fl_cuda_is_asking = true;
    if (event->kind == FL_KIND_OUT_OF_MEMORY)
        record_largest(event->id, f->call);
    else if (!event->incident)
        record_regions(event->id, facts, fact_count);
    fl_cuda_note_device(f->code);
    fl_cuda_code_names names = fl_cuda_name_code(f->code);
    fl_cuda_is_asking = false;
    memcpy(facts + fact_count, e->facts, e->fact_count * sizeof *facts);
    fact_count += e->fact_count;

    fl_stack twin = {1, {(uintptr_t)e->symbol + 1}};
    return fl_record(&(fl_new_event){
        FL_EVENT_FAILURE, .finding = true, FL_BODY(*event),
        .parts = {[FL_FAILURE_CALL] = fl_text_part(f->call),
                  [FL_FAILURE_CODE_NAME] =
                      fl_text_part(f->in_runtime ? names.runtime : names.driver),
                  [FL_FAILURE_CODE_TEXT] = fl_text_part(names.text),
                  [FL_FAILURE_STACK] = fl_stack_part(f->stack),
                  [FL_FAILURE_LABEL] = fl_text_part(fl_labels_top(&f->thread->labels)),
                  [FL_FAILURE_FACTS] = {facts, fact_count * sizeof *facts},
                  [FL_FAILURE_LOG] = fl_text_part(e->log),
                  [FL_FAILURE_SUBJECT] = fl_text_part(e->subject),
                  [FL_FAILURE_INNER_CALL] =
                      fl_text_part(f->in_runtime && e->function ? e->function->name : NULL),
                  [FL_FAILURE_SYMBOL] = fl_stack_part(e->symbol ? fl_stack_keep(&twin) : NULL),
                  [FL_FAILURE_RUNTIME_NAME] = fl_text_part(names.runtime)}});
}

/* After a loss the device stays unavailable to the process, even through a reset. */
static fl_outcome_event *find_loss(int code) {
    if (fl_cuda_is_loss((CUresult)code))
        return fl_cuda_note_loss(fl_cuda_find_context(NULL), (CUresult)code);
    return code == CUDA_ERROR_DEVICE_UNAVAILABLE ? fl_cuda_last_loss() : NULL;
}

static void judge(failure *f, const char *call) {
    snprintf(f->call, sizeof f->call, "%.*s", (int)strcspn(call, "_"), call);
    f->stack = fl_cuda_stack((uintptr_t)call);
    f->thread = fl_cuda_this_thread();
    fl_outcome_event *loss = find_loss(f->code);
    fl_failure_event event = {.incident = loss ? loss->incident : 0};
    uint64_t site[] = {(uintptr_t)f->stack, (uint64_t)f->code, event.incident,
                       fl_hash_string(0, f->thread->evidence.subject)};
    uint64_t key = fl_hash(fl_hash_string(0, f->call), site, sizeof site);
    if (!fl_count_failure(key, loss))
        return;
    event.error_class = loss ? FL_CLASS_ECHO : fl_cuda_classify(f->code, f->call, f->stack);
    fl_count_repeats_in(key, event.error_class == FL_CLASS_QUESTION ? NULL : record(f, &event));
    if (event.error_class == FL_CLASS_BUG || loss)
        fl_break_on_error();
}

static void note_arguments(fl_cuda_evidence *e, const uint64_t *values) {
    const char *names = e->function->parameters;
    for (e->argument_count = 0; *names && e->argument_count < FL_COUNT(e->arguments); values++) {
        size_t length = strcspn(names, ",");
        e->arguments[e->argument_count++] = new_fact(names, length, *values);
        names += length + (names[length] != 0);
    }
}

CUresult fl_cuda_driver_failed(const fl_cuda_call *call, CUresult code, const uint64_t *arguments) {
    code = fl_cuda_true_code(code);
    fl_cuda_evidence *e = code == CUDA_ERROR_NOT_READY ? NULL : evidence();
    if (!e)
        return code;
    e->function = &fl_cuda_table[call->id];
    note_arguments(e, arguments);
    /* The runtime may yet handle it. */
    if (fl_cuda_in_runtime())
        return code;
    if (!fl_cuda_runtime_may_retry(code))
        judge(&(failure){.code = code,
                         .arguments = e->arguments,
                         .argument_count = e->argument_count},
              e->function->name);
    fl_cuda_forget_evidence();
    if (call->id == FL_ID_cuLibraryGetKernel || fl_has_prefix(e->function->name, "cuLaunch"))
        fl_cuda_runtime_show_launches(false);
    return code;
}

void fl_cuda_runtime_failed(const char *call, int code, const fl_fact *arguments, size_t count) {
    const fl_cuda_evidence *e = code == CUDA_ERROR_NOT_READY ? NULL : evidence();
    if (!e)
        return;
    judge(&(failure){.code = code,
                     .in_runtime = true,
                     .arguments = count ? arguments : e->arguments,
                     .argument_count = count ? count : e->argument_count},
          call);
    fl_cuda_forget_evidence();
}
