/* cupti.c: a CUPTI for the stand-in driver. Like the real one it takes one client, gives back only
 * buffers whose work is all done unless it is forced, and has no times after a fault. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "../stand_in.h"

#pragma GCC visibility push(default)
#include <cupti_activity.h>
#pragma GCC visibility pop

typedef union {
    CUpti_Activity any;
    CUpti_ActivityKernel10 kernel;
    CUpti_ActivityMemcpy6 copy;
    CUpti_ActivityGraphTrace2 graph;
} record;

/* The device writes to its own copy of the records. */
typedef struct loan {
    struct loan *next;
    uint8_t *lent;
    size_t size, count;
    atomic_size_t pending;
    struct timed {
        struct loan *buffer;
        record record;
        uint64_t *start, *end;
    } records[];
} loan;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static CUpti_BuffersCallbackRequestFunc request;
static CUpti_BuffersCallbackCompleteFunc complete;
static CUpti_CallbackFunc subscribed;
static bool enabled[CUPTI_ACTIVITY_KIND_COUNT];
static loan *newest;
static uint32_t calls;

static void started(void *argument) {
    *((struct timed *)argument)->start = device_time();
}

static void ended(void *argument) {
    struct timed *t = argument;
    *t->end = device_time();
    t->buffer->pending--;
}

static struct timed *add_record(void) {
    if (!newest || (newest->count + 1) * sizeof(record) > newest->size) {
        loan head = {newest};
        request(&head.lent, &head.size, &(size_t){0});
        newest = calloc(1, sizeof head + head.size / sizeof(record) * sizeof(struct timed));
        memcpy(newest, &head, sizeof head);
    }
    newest->pending++;
    newest->records[newest->count].buffer = newest;
    return &newest->records[newest->count++];
}

#define FILL(field, ...)                                                                      \
    (t->record.field =                                                                        \
         (__typeof__(t->record.field)){kind, .correlationId = call.correlationId,             \
                                       .streamId = (uint32_t)(uintptr_t)stream, __VA_ARGS__}, \
     t->start = &t->record.field.start, t->end = &t->record.field.end)

static void *begin(CUstream stream, const char *kernel, bool is_graph) {
    CUpti_ActivityKind kind = is_graph ? CUPTI_ACTIVITY_KIND_GRAPH_TRACE
                              : kernel ? CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL
                                       : CUPTI_ACTIVITY_KIND_MEMCPY;
    pthread_mutex_lock(&lock);
    CUpti_CallbackData call = {.correlationId = ++calls};
    if (subscribed)
        subscribed(NULL, CUPTI_CB_DOMAIN_DRIVER_API, 1, &call);
    struct timed *t = enabled[kind] ? add_record() : NULL;
    if (t && is_graph)
        FILL(graph, .graphId = 1);
    else if (t && kernel)
        FILL(kernel, .name = kernel);
    else if (t)
        FILL(copy, .copyKind = CUPTI_ACTIVITY_MEMCPY_KIND_DTOH);
    pthread_mutex_unlock(&lock);
    if (t)
        cuLaunchHostFunc(stream, started, t);
    return t;
}

static void end(CUstream stream, void *t) {
    if (t)
        cuLaunchHostFunc(stream, ended, t);
}

static void attach(void) {
    static const stand_in_tracer hooks = {begin, end};
    if (!tracer && dlsym(dlopen("libcuda.so.1", RTLD_LAZY), "cuGetExportTable"))
        tracer = &hooks;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *subscriber, CUpti_CallbackFunc callback,
                           void *userdata) {
    attach();
    if (subscribed)
        return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    subscribed = callback;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle subscriber) {
    subscribed = NULL;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiFinalize(void) {
    abort();
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t cbid, const char **name) {
    *name = "cuLaunchKernel";
    return cbid == 1 ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle subscriber,
                                CUpti_CallbackDomain domain, CUpti_CallbackId cbid) {
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetTimestamp(uint64_t *timestamp) {
    *timestamp = device_time();
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc funcBufferRequested,
                                           CUpti_BuffersCallbackCompleteFunc funcBufferCompleted) {
    attach();
    request = funcBufferRequested;
    complete = funcBufferCompleted;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
    enabled[kind] = true;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) {
    enabled[kind] = false;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t streamId,
                                              size_t *dropped) {
    *dropped = 0;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *buffer, size_t validBufferSizeBytes,
                                       CUpti_Activity **next) {
    *next = *next ? &((record *)*next + 1)->any : (CUpti_Activity *)buffer;
    return (uint8_t *)*next < buffer + validBufferSizeBytes ? CUPTI_SUCCESS
                                                            : CUPTI_ERROR_MAX_LIMIT_REACHED;
}

static void deliver(loan *b) {
    for (size_t i = 0; i < b->count; i++) {
        if (sticky)
            *b->records[i].start = *b->records[i].end = 0;
        ((record *)b->lent)[i] = b->records[i].record;
    }
    complete(NULL, 0, b->lent, b->size, b->count * sizeof(record));
    if (!b->pending)
        free(b);
}

/* The newest come first, so that no client relies on the order. */
CUptiResult cuptiActivityFlushAll(uint32_t flag) {
    pthread_mutex_lock(&lock);
    for (loan **at = &newest; *at;) {
        loan *b = *at;
        if (flag || (!b->pending && !sticky)) {
            *at = b->next;
            deliver(b);
        } else {
            at = &b->next;
        }
    }
    pthread_mutex_unlock(&lock);
    return CUPTI_SUCCESS;
}
