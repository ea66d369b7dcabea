#include "probe/metal/buffers.h"

#include <stdlib.h>
#include <utlist.h>

#include "base/arena.h"
#include "probe/metal/hook.h"
#include "probe/metal/metal.h"
#include "probe/metal/passes.h"
#include "probe/metal/reports.h"
#include "probe/metal/watch.h"
#include "record/timing.h"

static fl_map followed; /* by object; each holds one reference */
static _Atomic uint64_t serials;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* for the list, and leaving the map */
static fl_mtl_buffer *in_flight;

fl_mtl_buffer *fl_mtl_find_buffer(id object) {
    return fl_map_get(&followed, (uintptr_t)object);
}

static void release(fl_mtl_buffer *buffer) {
    if (--buffer->references)
        return;
    for (fl_mtl_wait *wait; (wait = buffer->waits); free(wait)) {
        buffer->waits = wait->next;
        fl_release(wait->event);
    }
    fl_mtl_drop_passes(buffer);
    if (buffer->number)
        fl_release(buffer->object);
    free(buffer);
}

/* Takes it out of the map, if it is there with that serial number, or with any if that is 0. */
static fl_mtl_buffer *take(id object, uint64_t serial) {
    pthread_mutex_lock(&lock);
    fl_mtl_buffer *buffer = fl_mtl_find_buffer(object);
    bool found = buffer && (!serial || buffer->serial == serial);
    if (found)
        fl_map_take(&followed, (uintptr_t)object);
    pthread_mutex_unlock(&lock);
    return found ? buffer : NULL;
}

static void retire(fl_mtl_buffer *buffer) {
    if (!buffer)
        return;
    pthread_mutex_lock(&lock);
    if (buffer->number)
        DL_DELETE(in_flight, buffer);
    pthread_mutex_unlock(&lock);
    release(buffer);
}

/* It names its buffer, and does not point to it: Metal may call it while it destroys one that was
 * never committed. */
typedef struct {
    fl_block block;
    id object;
    uint64_t serial;
} handler;

static void completed(const handler *h, id object) {
    fl_mtl_buffer *buffer = take(h->object, h->serial);
    void *pool = objc_autoreleasePoolPush();
    if (buffer && fl_mtl_status(object) >= MTLCommandBufferStatusCompleted) {
        fl_mtl_record_outcome(buffer);
        fl_mtl_time_buffer(buffer);
    }
    retire(buffer);
    objc_autoreleasePoolPop(pool);
}

/* Handlers run in order, and the program's may well abort at an error, so this one comes first.
 * It is added no earlier than that, in case a handler keeps an abandoned buffer alive. */
static void add_own_handler(fl_mtl_buffer *buffer) {
    if (buffer->handled)
        return;
    buffer->handled = true;
    handler h = {FL_BLOCK(handler, completed), buffer->object, buffer->serial};
    FL_SEND(void, buffer->object, "addCompletedHandler:", &h);
}

static void take_place(fl_mtl_buffer *buffer) {
    if (!buffer->order)
        buffer->order = ++serials;
}

static void note_commit(fl_mtl_buffer *buffer) {
    if (buffer->number)
        return;
    take_place(buffer);
    add_own_handler(buffer);
    buffer->queue = FL_SEND(id, fl_retain(buffer->object), "commandQueue");
    buffer->stack = fl_stack_here();
    buffer->commit_ns = fl_now_ns();
    buffer->number = fl_record_work(1);
    pthread_mutex_lock(&lock);
    DL_APPEND(in_flight, buffer);
    pthread_mutex_unlock(&lock);
    fl_mtl_watch();
}

static void add_wait(fl_mtl_buffer *buffer, id event, uint64_t value) {
    fl_mtl_wait *wait = malloc(sizeof *wait);
    if (wait) {
        *wait = (fl_mtl_wait){fl_retain(event), value, buffer->waits};
        buffer->waits = wait;
    }
}

static void on_call(id self, SEL selector, id argument, uint64_t value);

enum { COMMIT, ENQUEUE, ADD_HANDLER, WAIT, DEALLOC };
static fl_hook hooks[] = {
    [COMMIT] = FL_HOOK("commit", on_call),
    [ENQUEUE] = FL_HOOK("enqueue", on_call),
    [ADD_HANDLER] = FL_HOOK("addCompletedHandler:", on_call),
    [WAIT] = FL_HOOK("encodeWaitForEvent:value:", on_call),
    [DEALLOC] = FL_HOOK("dealloc", on_call),
};

/* The arguments are registers, which a method with fewer ignores. */
static void on_call(id self, SEL selector, id argument, uint64_t value) {
    fl_hook *hook = FL_HOOK_ROW(hooks, selector);
    FL_ENTER(call, hook, self);
    fl_mtl_buffer *buffer = call.outer ? NULL : fl_mtl_find_buffer(self);
    if (hook == &hooks[DEALLOC])
        retire(take(self, 0));
    else if (buffer && hook == &hooks[COMMIT])
        note_commit(buffer);
    else if (buffer && hook == &hooks[ENQUEUE])
        take_place(buffer);
    else if (buffer && hook == &hooks[ADD_HANDLER])
        add_own_handler(buffer);
    else if (buffer)
        add_wait(buffer, argument, value);
    ((void (*)(id, SEL, id, uint64_t))call.original)(self, selector, argument, value);
}

id fl_mtl_follow_buffer(id object) {
    fl_mtl_buffer *buffer = object && !fl_mtl_find_buffer(object) ? malloc(sizeof *buffer) : NULL;
    if (!buffer)
        return object;
    *buffer = (fl_mtl_buffer){.object = object, .serial = ++serials, .references = 1};
    fl_hook_methods(object, hooks, FL_COUNT(hooks));
    fl_mtl_follow_encoders_of(object);
    if (!fl_map_put(&followed, (uintptr_t)object, buffer))
        free(buffer);
    return object;
}

static int by_place(const void *a, const void *b) {
    const fl_mtl_buffer *x = *(fl_mtl_buffer *const *)a;
    const fl_mtl_buffer *y = *(fl_mtl_buffer *const *)b;
    if (x->queue != y->queue)
        return FL_COMPARE((uintptr_t)x->queue, (uintptr_t)y->queue);
    return FL_COMPARE(x->order, y->order);
}

fl_mtl_flight fl_mtl_take_flight(void) {
    fl_mtl_buffer *buffer;
    size_t count;
    pthread_mutex_lock(&lock);
    DL_COUNT(in_flight, buffer, count);
    fl_mtl_flight flight = {count ? malloc(count * sizeof *flight.items) : NULL, 0};
    for (buffer = in_flight; buffer && flight.items; buffer = buffer->next) {
        buffer->references++;
        flight.items[flight.count++] = buffer;
    }
    pthread_mutex_unlock(&lock);
    if (flight.count)
        qsort(flight.items, flight.count, sizeof *flight.items, by_place);
    return flight;
}

void fl_mtl_release_flight(fl_mtl_flight *flight) {
    for (size_t i = 0; i < flight->count; i++)
        release(flight->items[i]);
    free(flight->items);
    *flight = (fl_mtl_flight){0};
}
