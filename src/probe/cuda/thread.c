#include "probe/cuda/thread.h"

#include <stdlib.h>

#include "base/hash.h"

static FL_THREAD_LOCAL fl_cuda_thread *self;
static pthread_key_t ending;
static pthread_mutex_t spares_lock = PTHREAD_MUTEX_INITIALIZER;
static fl_cuda_thread *spares;

/* Its lanes stay with their contexts, since their work may still fault. */
static void end_thread(void *value) {
    fl_cuda_thread *thread = value;
    for (fl_cuda_context *context = fl_cuda_contexts; context; context = context->next) {
        for (fl_cuda_lane *lane = context->lanes; lane; lane = lane->next) {
            void *owner = thread;
            atomic_compare_exchange_strong(&lane->thread, &owner, NULL);
        }
    }
    self = NULL;
    thread->labels.depth = 0;
    pthread_mutex_lock(&spares_lock);
    thread->next_spare = spares;
    spares = thread;
    pthread_mutex_unlock(&spares_lock);
}

static void forget_in_child(void) {
    spares_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    fl_cuda_lifetimes = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    spares = self = NULL;
    fl_cuda_contexts = NULL;
}

static void set_up(void) {
    pthread_key_create(&ending, end_thread);
    pthread_atfork(NULL, NULL, forget_in_child);
}

FL_HOT fl_cuda_thread *fl_cuda_this_thread(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (self)
        return self;
    pthread_once(&once, set_up);
    pthread_mutex_lock(&spares_lock);
    self = spares ? spares : calloc(1, sizeof *self);
    spares = spares ? spares->next_spare : NULL;
    pthread_mutex_unlock(&spares_lock);
    pthread_setspecific(ending, self);
    return self;
}

static fl_cuda_lane **bucket(fl_cuda_thread *thread, CUstream stream) {
    return &thread->lanes[fl_hash_word(0, (uintptr_t)stream) % FL_CUDA_LANE_BUCKETS];
}

static bool serves(const fl_cuda_lane *lane, const fl_cuda_thread *thread, CUstream stream,
                   CUcontext context) {
    return lane && lane->thread == thread && lane->stream == stream &&
           (!context || lane->context->handle == context);
}

FL_HOT fl_cuda_lane *fl_cuda_find_lane(fl_cuda_thread *thread, CUstream stream) {
    if (!thread)
        return NULL;
    CUcontext current = NULL; /* Only the default streams depend on it. */
    if (fl_cuda_is_default_stream(stream) && (FL_CU(cuCtxGetCurrent, &current) || !current))
        return NULL;
    fl_cuda_lane **last = bucket(thread, stream);
    if (serves(*last, thread, stream, current))
        return *last;
    for (fl_cuda_context *context = fl_cuda_contexts; context; context = context->next)
        for (fl_cuda_lane *lane = context->lanes; lane; lane = lane->next)
            if (serves(lane, thread, stream, current))
                return *last = lane;
    return NULL;
}

FL_HOT fl_cuda_lane *fl_cuda_lane_for(fl_cuda_thread *thread, CUstream stream) {
    fl_cuda_lane *lane = fl_cuda_find_lane(thread, stream);
    fl_cuda_context *context = lane ? NULL : fl_cuda_context_of(stream);
    return context ? fl_cuda_claim_lane(context, stream, thread) : lane;
}

const fl_stack *fl_cuda_stack(uint64_t hint) {
    fl_cuda_thread *thread = fl_cuda_this_thread();
    return thread ? fl_stack_cached(&thread->stacks, hint) : NULL;
}
