/* streams.c: the stand-in's streams, and the work on them. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/thread.h"
#include "streams.h"

static _Atomic(CUstream) streams[MOST];
static atomic_int stream_count;

/* A kernel may store anywhere. */
static __attribute__((no_sanitize("alignment"))) void execute(const command *c) {
    volatile int *target = c->target;
    switch (c->action) {
    case DO_STORE:
        __atomic_store_n(target, (int)c->value, __ATOMIC_RELEASE);
        break;
    case DO_FAULT:
        if (fault((CUresult)c->value) && target)
            *target = 1;
        break;
    case DO_SPIN:
        for (long waited = 0; waited < c->value && !take_triggered_dump(); waited += 5)
            usleep(5000);
        break;
    case DO_SPIN_THEN_FAULT:
        usleep((useconds_t)c->value * 1000);
        fault(CUDA_ERROR_ILLEGAL_ADDRESS);
        break;
    case DO_COPY:
        memcpy((void *)target, c->source, (size_t)c->value);
        break;
    case DO_WAIT:
        while (*target != c->value && !sticky)
            usleep(200);
        break;
    case DO_CALL:
        ((CUhostFn)c->source)(c->target);
        break;
    default:
        break;
    }
}

static void *run(void *argument) {
    CUstream s = argument;
    for (int idle = 0; !sticky;) {
        if (s->done == s->queued) {
            usleep(idle++ < 100 ? 50 : 2000);
            continue;
        }
        idle = 0;
        execute(&s->ring[s->done % DEPTH]);
        s->done += !sticky;
    }
    return NULL;
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags) {
    pthread_t thread;
    streams[stream_count++] = *stream = calloc(1, sizeof **stream);
    fl_start_thread(&thread, "stand-in stream", run, *stream);
    return CUDA_SUCCESS;
}

CUresult cuStreamDestroy_v2(CUstream stream) {
    return CUDA_SUCCESS;
}

static CUstream legacy;

static void create_legacy(void) {
    cuStreamCreate(&legacy, 0);
}

CUstream resolve(CUstream stream) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    static _Thread_local CUstream own;
    pthread_once(&once, create_legacy);
    if (stream == CU_STREAM_PER_THREAD && !own)
        cuStreamCreate(&own, 0);
    if (stream == CU_STREAM_PER_THREAD)
        return own;
    return (uintptr_t)stream > 1 ? stream : legacy;
}

static CUresult queue(CUstream stream, command c) {
    CUstream s = resolve(stream);
    pthread_mutex_lock(&s->lock);
    while (s->queued - s->done == DEPTH && !sticky)
        usleep(50);
    CUresult result = sticky;
    if (s->capture) {
        add_node(s->capture, c);
    } else if (!result) {
        s->ring[s->queued % DEPTH] = c;
        s->queued++;
    }
    pthread_mutex_unlock(&s->lock);
    return result;
}

_Atomic(const stand_in_tracer *) tracer;

CUresult queue_traced(CUstream stream, const command *commands, size_t count, bool is_graph) {
    const stand_in_tracer *t = resolve(stream)->capture ? NULL : tracer;
    const char *kernel = count && commands->function ? commands->function->name : NULL;
    void *begun = t ? t->begin(stream, kernel, is_graph) : NULL;
    CUresult result = sticky;
    for (size_t i = 0; !result && i < count; i++)
        result = queue(stream, commands[i]) && !is_graph ? sticky : CUDA_SUCCESS;
    if (t)
        t->end(stream, begun);
    return result;
}

CUresult cuStreamQuery(CUstream stream) {
    CUstream s = resolve(stream);
    if (s->capture)
        abort();
    bool busy = s->done != s->queued;
    return sticky || !busy ? sticky : CUDA_ERROR_NOT_READY;
}

CUresult cuStreamSynchronize(CUstream stream) {
    CUstream s = resolve(stream);
    for (unsigned long last = s->queued; s->done < last && !sticky;)
        usleep(50);
    return sticky;
}

CUresult cuCtxSynchronize(void) {
    for (int i = 0; i < stream_count; i++)
        cuStreamSynchronize(streams[i]);
    return sticky;
}

CUresult cuLaunchKernel(CUfunction f, unsigned gx, unsigned gy, unsigned gz, unsigned bx,
                        unsigned by, unsigned bz, unsigned shared, CUstream stream,
                        void **parameters, void **extra) {
    f = function_to_launch(f);
    CUresult result = check_launch(f, (unsigned[]){gx, gy, gz}, (unsigned[]){bx, by, bz}, shared);
    if (!result && f->kernel)
        return launch_ptx(f, (unsigned[]){gx, gy, gz}, (unsigned[]){bx, by, bz}, stream,
                          parameters);
    if (result)
        return result;
    command c = {
        *(int *)parameters[0], *(long *)parameters[1], *(void **)parameters[2], NULL, f, gx, bx};
    return queue_traced(stream, &c, 1, false);
}

CUresult cuLaunchKernel_ptsz(CUfunction f, unsigned gx, unsigned gy, unsigned gz, unsigned bx,
                             unsigned by, unsigned bz, unsigned shared, CUstream stream,
                             void **parameters, void **extra) {
    return cuLaunchKernel(f, gx, gy, gz, bx, by, bz, shared, stream ? stream : CU_STREAM_PER_THREAD,
                          parameters, extra);
}

CUresult cuLaunchHostFunc(CUstream stream, CUhostFn function, void *data) {
    return queue(stream, (command){DO_CALL, 0, data, (void *)function});
}

CUresult cuMemcpyDtoHAsync_v2(void *to, CUdeviceptr from, size_t size, CUstream stream) {
    if (!is_allocated(from, size))
        return refuse("the copy leaves its allocation");
    return queue_traced(stream, &(command){DO_COPY, (long)size, to, (void *)from}, 1, false);
}

CUresult cuMemcpyDtoH_v2(void *to, CUdeviceptr from, size_t size) {
    CUresult result = cuMemcpyDtoHAsync_v2(to, from, size, NULL);
    return result ? result : cuStreamSynchronize(NULL);
}

CUresult cuMemcpyHtoD_v2(CUdeviceptr to, const void *from, size_t size) {
    if (!is_allocated(to, size))
        return refuse("the copy leaves its allocation");
    queue(NULL, (command){DO_COPY, (long)size, (void *)to, from});
    return cuStreamSynchronize(NULL);
}

/* A driver takes a copy of pageable memory before it returns; waiting comes to the same. */
CUresult cuMemcpyHtoDAsync_v2(CUdeviceptr to, const void *from, size_t size, CUstream stream) {
    queue(stream, (command){DO_COPY, (long)size, (void *)to, from});
    return cuStreamSynchronize(stream);
}

CUresult cuMemsetD32Async(CUdeviceptr to, unsigned value, size_t count, CUstream stream) {
    return queue(stream, (command){DO_STORE, value, (void *)to});
}

/* It fills nothing. */
CUresult cuMemsetD2D32_v2(CUdeviceptr to, size_t pitch, unsigned value, size_t width, size_t rows) {
    return is_allocated(to, pitch * (rows - 1) + 4 * width)
               ? CUDA_SUCCESS
               : refuse("the fill leaves its allocation");
}

CUresult cuStreamWaitValue32(CUstream stream, CUdeviceptr at, cuuint32_t value, unsigned flags) {
    return queue(stream, (command){DO_WAIT, value, (void *)at});
}

#ifndef OLD_DRIVER
CUresult cuStreamWriteValue32_v2(CUstream stream, CUdeviceptr at, cuuint32_t value,
                                 unsigned flags) {
    return cuMemsetD32Async(at, value, 1, stream);
}

CUresult cuStreamWaitValue32_v2(CUstream stream, CUdeviceptr at, cuuint32_t value, unsigned flags) {
    return cuStreamWaitValue32(stream, at, value, flags);
}
#endif
