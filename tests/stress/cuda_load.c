/* cuda_load.c: hard work for the stand-in driver: cuda_load CASE COUNT [FILE].
 * Each case makes a known number of failed calls, and prints `done` if nothing else failed. */
#include <fcntl.h>
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../cuda/programs/named_cases.h"
#include "../cuda/stand_in/stand_in.h"

#define MUST(condition) ((condition) ? (void)0 : (printf("line %d failed\n", __LINE__), exit(9)))

enum { THREADS = 64, STREAMS = 8, AT_ONCE = 8 };

static CUcontext context;
static CUfunction kernel;
static CUstream streams[STREAMS];
static pthread_barrier_t start;
static long count;
static char **words;

static CUresult launch(CUstream stream, unsigned block, int action, long value) {
    return cuLaunchKernel(kernel, 2, 1, 1, block, 1, 1, 0, stream,
                          (void *[]){&action, &value, &(void *){NULL}}, NULL);
}

/* Each number below 2^depth makes its failed call from another stack, which is a new event. */
static __attribute__((noinline)) void fail_from(long number, int depth) {
    volatile int side;
    if (!depth) {
        MUST(launch(NULL, 2048, DO_NOTHING, 0) == CUDA_ERROR_INVALID_VALUE);
    } else if (number & 1) {
        fail_from(number / 2, depth - 1);
        side = 1;
    } else {
        side = 0;
        fail_from(number / 2, depth - 1);
    }
    (void)&side;
}

static void *work(void *stream) {
    MUST(!cuCtxSetCurrent(context));
    pthread_barrier_wait(&start);
    for (long i = 0; i < count; i++) {
        CUdeviceptr memory;
        nvtxRangePushA("step");
        MUST(!launch(stream, 32, DO_NOTHING, 0));
        nvtxRangePop();
        if (i % 10 == 0) {
            MUST(!cuMemAlloc_v2(&memory, 256) && !cuMemFree_v2(memory));
            fail_from(i / 10, 3);
        }
    }
    MUST(!cuStreamSynchronize(stream));
    return NULL;
}

/* Each thread makes COUNT launches, and one failed call for every ten. */
CASE(threads) {
    pthread_t all[THREADS];
    nvtxInitialize(NULL); /* NVTX sets itself up without a lock. */
    pthread_barrier_init(&start, NULL, THREADS);
    for (int i = 0; i < STREAMS; i++)
        MUST(!cuStreamCreate(&streams[i], 0));
    for (int i = 0; i < THREADS; i++)
        MUST(!pthread_create(&all[i], NULL, work, streams[i % STREAMS]));
    for (int i = 0; i < THREADS; i++)
        pthread_join(all[i], NULL);
}

CASE(calls) {
    for (long i = 0; i < count; i++) {
        MUST(!launch(NULL, 32, DO_NOTHING, 0));
        fail_from(i, 12);
    }
    MUST(!cuCtxSynchronize());
}

static void reap(void) {
    int status;
    MUST(wait(&status) > 0 && !status);
}

/* Each child makes one failed call. Half are new programs, and half are only forked. */
CASE(children) {
    for (long i = 0; i < count; i++) {
        pid_t child;
        if (i >= AT_ONCE)
            reap();
        if (i % 2) {
            MUST(!posix_spawn(&child, words[0], NULL, NULL,
                              (char *[]){words[0], "quiet", "1", NULL}, environ));
        } else if (!fork()) {
            _exit(cuDeviceGet(&(CUdevice){0}, 9) != CUDA_ERROR_INVALID_DEVICE);
        }
    }
    for (long i = 0; i < count && i < AT_ONCE; i++)
        reap();
}

CASE(quiet) {
    MUST(!launch(NULL, 32, DO_NOTHING, 0));
    fail_from(0, 0);
    exit(0);
}

/* FILE holds the process id, and then the number of failed calls that have returned. */
CASE(chatter) {
    int fd = open(words[3], O_RDWR);
    volatile uint32_t *told = mmap(NULL, 8, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    MUST(told != MAP_FAILED);
    for (told[0] = (uint32_t)getpid(); told[1] < count; told[1]++)
        fail_from(told[1] / 4, 6);
}

/* A driver may take the place of a closed stream, for reading. faultline must not. */
CASE(closed) {
    calls();
    MUST(write(STDIN_FILENO, "\1", 1) < 0 && write(STDERR_FILENO, "\1", 1) < 0);
    calls();
}

CASE(faults) {
    MUST(!launch(NULL, 32, DO_FAULT, CUDA_ERROR_ILLEGAL_ADDRESS));
    MUST(cuCtxSynchronize() == CUDA_ERROR_ILLEGAL_ADDRESS);
}

int main(int argc, char **argv) {
    CUmodule module;
    MUST(argc > 2);
    words = argv;
    count = strtol(argv[2], NULL, 10);
    MUST(!cuInit(0) && !cuDevicePrimaryCtxRetain(&context, 0) && !cuCtxSetCurrent(context));
    MUST(!cuModuleLoadData(&module, "kernels") && !cuModuleGetFunction(&kernel, module, "load"));
    run_case(argv[1]);
    puts("done");
    return 0;
}
