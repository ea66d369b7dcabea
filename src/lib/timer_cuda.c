/* timer_cuda.c: an interval is two events. */
#include <stdlib.h>

#include "codes/cuda_numbers.h"
#include "lib/cuda_driver.h"
#include "lib/errors.h"
#include "lib/timer.h"

#define OK(code) FL_LIB_OK(FL_DOMAIN_CUDA_DRIVER, code)
typedef struct {
    fl_timer_slot slot;
    fl_cuda_stamp from, to;
    bool captured;
} interval;

typedef struct {
    fl_timer timer;
    const fl_lib_cuda *cuda;
    fl_cuda_stamps stamps;
    struct CUctx_st *context;
    bool retained;
} cuda_timer;

/* The events of a graph that has not run yet were never recorded. */
static bool read_interval(fl_timer *timer, fl_timer_slot *slot) {
    const interval *i = (interval *)slot;
    int64_t ns;
    unsigned result = fl_cuda_stamps_read(&((cuda_timer *)timer)->stamps, i->from, i->to, &ns);
    slot->finished = !result;
    slot->ms = (double)ns / 1e6;
    return result == FL_CU_NOT_READY || (result == FL_CU_INVALID_HANDLE && i->captured) ||
           OK(result);
}

static void recycle(fl_timer *timer, fl_timer_slot *slot) {
    fl_cuda_stamps_give_back(&((cuda_timer *)timer)->stamps, ((interval *)slot)->from);
    fl_cuda_stamps_give_back(&((cuda_timer *)timer)->stamps, ((interval *)slot)->to);
    free(slot);
}

static void release(fl_timer *timer) {
    cuda_timer *t = (cuda_timer *)timer;
    fl_cuda_stamps_release(&t->stamps, true);
    if (t->retained)
        t->cuda->DevicePrimaryCtxRelease(0);
}

static const fl_timer_api api = {read_interval, recycle, release};

fl_timer *fl_cuda_timer_create(void) {
    const fl_lib_cuda *cuda = fl_lib_cuda_driver();
    if (!OK(cuda ? cuda->Init(0) : FL_CU_NO_DEVICE) || !cuda)
        return NULL;
    cuda_timer *t = calloc(1, sizeof *t);
    if (!t) {
        OK(FL_CU_OUT_OF_MEMORY);
        return NULL;
    }
    *t = (cuda_timer){{&api}, cuda, {&cuda->stamps}};
    return &t->timer;
}

/* A thread that has not used the runtime yet has no context, and would get that of device 0. */
static unsigned find_context(cuda_timer *t, struct CUstream_st *stream) {
    if ((uintptr_t)stream > FL_CU_PER_THREAD_STREAM)
        return t->cuda->StreamGetCtx(stream, &t->context);
    unsigned result = t->cuda->CtxGetCurrent(&t->context);
    if (!result && !t->context)
        t->retained = !(result = t->cuda->DevicePrimaryCtxRetain(&t->context, 0));
    return result;
}

/* In a graph, a spare would show its last time until the graph has run, so the event is new. */
static bool stamp(cuda_timer *t, interval *i, struct CUstream_st *stream, fl_cuda_stamp *out) {
    if ((!t->context && !OK(find_context(t, stream))) || !OK(t->cuda->CtxPushCurrent(t->context)))
        return false;
    fl_cuda_stamps fresh = {t->stamps.api};
    i->captured = fl_lib_cuda_is_capturing(stream);
    bool written = OK(fl_cuda_stamps_write(i->captured ? &fresh : &t->stamps, stream, out));
    fl_cuda_stamps_release(&fresh, true);
    t->cuda->CtxPopCurrent(&(struct CUctx_st *){0});
    return written;
}

static bool serves(const fl_timer *timer) {
    return timer && OK(timer->api == &api ? 0 : FL_CU_INVALID_VALUE);
}

void fl_cuda_timer_begin(fl_timer *timer, struct CUstream_st *stream, const char *name) {
    if (!serves(timer))
        return;
    stream = fl_stream_(stream, FL_CU_LEGACY_STREAM);
    interval *i = timer->missed ? NULL : calloc(1, sizeof *i);
    if (i && !stamp((cuda_timer *)timer, i, stream, &i->from)) {
        free(i);
        i = NULL;
    }
    fl_timer_open(timer, (fl_timer_slot *)i, stream, name);
}

void fl_cuda_timer_end(fl_timer *timer, struct CUstream_st *stream) {
    stream = fl_stream_(stream, FL_CU_LEGACY_STREAM);
    interval *i = serves(timer) ? (interval *)fl_timer_close(timer, stream) : NULL;
    if (i && !stamp((cuda_timer *)timer, i, stream, &i->to))
        fl_timer_drop(timer, &i->slot);
}

static void end_scope(const fl_scope_ *scope) {
    fl_cuda_timer_end(scope->timer, scope->on);
}

fl_scope_ fl_cuda_time_scope_(fl_timer *timer, struct CUstream_st *stream, const char *name) {
    fl_cuda_timer_begin(timer, stream, name);
    return (fl_scope_){end_scope, timer, stream};
}
