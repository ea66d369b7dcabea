/* driver_cases.c: programs for the stand-in driver: driver_cases CASE [KERNEL [CODE]].
 * Each prints the result of every call that fails, and what the host can see at the end. */
#include <dlfcn.h>
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../../resident.h"
#include "../stand_in/stand_in.h"
#include "named_cases.h"

#define TRY(call) note(__LINE__, call)
#define LAUNCH_AS(function, f, x, y, block, shared, stream, action, value, target) \
    TRY(function(f, x, y, 1, block, 1, 1, shared, stream,                          \
                 (void *[]){&(int){action}, &(long){value}, &(void *){(void *)(target)}}, NULL))
#define SHAPED(f, x, y, block, shared) \
    LAUNCH_AS(cuLaunchKernel, f, x, y, block, shared, NULL, DO_NOTHING, 0, NULL)
#define LAUNCH(f, stream, action, value, target) \
    LAUNCH_AS(cuLaunchKernel, f, 2, 1, 32, 0, stream, action, value, target)
#define LAUNCH_ALONE(f, action) \
    LAUNCH_AS(cuLaunchKernel_ptsz, f, 2, 1, 32, 0, NULL, action, code, NULL)

static CUcontext context;
static CUmodule module;
static CUfunction before, guilty, after;
static CUdeviceptr memory;
static long code = CUDA_ERROR_ILLEGAL_ADDRESS;

static void note(int line, CUresult result) {
    if (result)
        printf("line %d: %d\n", line, result);
}

static CUfunction kernel(const char *name) {
    CUfunction function = NULL;
    TRY(cuModuleGetFunction(&function, module, name)); /* look up */
    return function;
}

static int *pinned(void) {
    void *host;
    TRY(cuMemAllocHost_v2(&host, 4096));
    return host;
}

CASE(clean) {
    int result = 0;
    LAUNCH(before, NULL, DO_SPIN, 20, NULL);
    LAUNCH(after, NULL, DO_STORE, 42, memory);
    while (cuStreamQuery(NULL) == CUDA_ERROR_NOT_READY)
        usleep(1000);
    cuPointerGetAttribute(&result, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, (uintptr_t)&result);
    TRY(cuMemcpyDtoH_v2(&result, memory, sizeof result));
    printf("result %d\n", result);
    TRY(cuDevicePrimaryCtxRelease_v2(0));
}

#define NEWER(name) ((__typeof__(name) *)dlsym(RTLD_DEFAULT, #name))

CASE(library_kernel) {
    CUcontext other;
    CUkernel handle;
    TRY(cuDevicePrimaryCtxRetain(&other, 1));
    for (int load = 0; load < 2; load++) {
        TRY(NEWER(cuLibraryGetKernel)(&handle, NULL, "in_library"));
        for (int i = 0; i < 10; i++) {
            TRY(cuCtxSetCurrent(i % 2 ? context : other));
            LAUNCH((CUfunction)handle, NULL, DO_NOTHING, 0, NULL);
        }
        TRY(cuCtxSynchronize());
        TRY(NEWER(cuCtxDetach)(context));
        LAUNCH((CUfunction)handle, NULL, DO_NOTHING, 0, NULL);
        TRY(NEWER(cuLibraryUnload)(NULL));
    }
}

static void *load_and_unload(void *done) {
    TRY(cuCtxSetCurrent(context));
    for (CUmodule other; !*(_Atomic bool *)done; TRY(cuModuleUnload(other)))
        TRY(cuModuleLoadData(&other, "kernels"));
    return NULL;
}

/* The library was never loaded, as far as the probe knows. */
CASE(unloads_beside_launches) {
    CUkernel handle;
    pthread_t thread;
    _Atomic bool done = false;
    TRY(NEWER(cuLibraryGetKernel)(&handle, NULL, "in_library"));
    pthread_create(&thread, NULL, load_and_unload, &done);
    for (int i = 0; i < 20000; i++)
        LAUNCH((CUfunction)handle, NULL, DO_NOTHING, 0, NULL);
    done = true;
    pthread_join(thread, NULL);
}

CASE(big_block) {
    SHAPED(guilty, 1, 1, 2048, 0); /* big_block */
}
CASE(tall_grid) {
    SHAPED(guilty, 1, 65536, 1, 0); /* tall_grid */
}
CASE(empty_grid) {
    SHAPED(guilty, 0, 1, 1, 0); /* empty_grid */
}
CASE(shared) {
    SHAPED(guilty, 1, 1, 1, 65536); /* shared */
}
CASE(huge_shared) {
    SHAPED(guilty, 1, 1, 1, 1 << 20); /* huge_shared */
}
CASE(registers) {
    SHAPED(kernel("heavy"), 1, 1, 1024, 0); /* registers */
}
CASE(no_image) {
    TRY(cuModuleLoadData(&module, "for another GPU")); /* no_image */
}
CASE(bad_device) {
    TRY(cuDeviceGet(&(CUdevice){0}, 3)); /* bad_device */
}
CASE(big_copy) {
    TRY(cuMemcpyHtoD_v2(memory, (char[200]){0}, 200)); /* big_copy */
}
CASE(late_copy) {
    TRY(cuMemcpyDtoH_v2((char[8]){0}, memory + 96, 8)); /* late_copy */
}
CASE(inner_free) {
    TRY(cuMemFree_v2(memory + 16)); /* inner_free */
}
CASE(wrong_free) {
    TRY(cuMemFree_v2((uintptr_t)pinned())); /* wrong_free */
}
CASE(foreign_free) {
    TRY(cuMemFree_v2(0x1230)); /* foreign_free */
}
CASE(missing) {
    kernel("missing");
}

CASE(double_free) {
    TRY(cuMemFree_v2(memory)); /* first free */
    TRY(cuMemFree_v2(memory)); /* double_free */
}

CASE(repeated) {
    for (int i = 0; i < 100000; i++)
        cuMemFree_v2(0x1230);
}

CASE(out_of_memory) {
    CUdeviceptr block;
    TRY(cuMemAlloc_v2(&block, 64 << 20));
    TRY(cuMemAlloc_v2(&block, 512 << 20)); /* largest */
    TRY(cuMemAlloc_v2(&block, 768 << 20)); /* out_of_memory */
    exit(code == 1);
}

CASE(looked_up) {
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
    __typeof__(cuGetProcAddress) *find = dlsym(driver, "cuGetProcAddress");
    __typeof__(cuMemFree_v2) *release = dlsym(driver, "cuMemFree_v2");
    TRY(release(0x1230)); /* through dlsym */
    find("cuMemFree", (void **)&release, 3020, 0);
    TRY(release(0x1230)); /* through cuGetProcAddress */
    printf("absent: %p %p\n", dlsym(driver, "cuGraphClone"), dlsym(RTLD_DEFAULT, "cuGraphClone"));
}

/* As the runtime tells tools of a call. `inner` is the driver's part of it. */
static void runtime_call(uint32_t id, const char *name, const void *arguments, int result,
                         void (*inner)(void)) {
    static const CUuuid tools = {
        "\xa0\x94\x79\x8c\x2e\x74\x2e\x74\x93\xf2\x08\x00\x20\x0c\x0a\x66"};
    const struct {
        size_t size;
        void (*report)(uint32_t, void *);
        void (*get_switches)(uint32_t **, size_t *);
    } *table;
    uint32_t *switches;
    size_t count;
    TRY(cuGetExportTable((const void **)&table, &tools));
    table->get_switches(&switches, &count);
    uint64_t record[15] = {sizeof record, [5] = (uintptr_t)&result, (uintptr_t)name,
                           (uintptr_t)arguments, [10] = id};
    bool wanted = switches[id];
    if (wanted)
        table->report(id, record);
    if (inner)
        inner();
    record[10] |= UINT64_C(1) << 32;
    if (wanted)
        table->report(id, record);
}

CASE(runtime) {
    runtime_call(22, "cudaFree", &(uint64_t){0}, cudaSuccess, foreign_free);
    runtime_call(16, "cudaSetDevice", &(int){7}, cudaErrorInvalidDevice, NULL);
    runtime_call(10, "cudaGetLastError", NULL, cudaErrorInvalidDevice, NULL);
}

CASE(runtime_launch) {
    struct {
        void *function;
        unsigned grid[3], block[3];
        void *rest[3];
    } launch = {NULL, {1, 1, 1}, {32, 64, 1}};
    runtime_call(211, "cudaLaunchKernel", &launch, cudaErrorInvalidConfiguration, NULL);
}

CASE(fault) {
    LAUNCH(before, NULL, DO_SPIN, 50, NULL);
    nvtxRangePushA("step");
    nvtxRangePushW(L"forward \u00fc");
    LAUNCH(guilty, NULL, DO_FAULT, code, NULL); /* fault */
    nvtxRangePop();
    LAUNCH(after, NULL, DO_NOTHING, 0, NULL);
    TRY(cuCtxSynchronize()); /* noticed */
    for (int i = 0; i < 100; i++)
        TRY(cuMemAlloc_v2(&memory, 1));
}

CASE(thousand) {
    LAUNCH(before, NULL, DO_SPIN, 100, NULL);
    for (int i = 1; i <= 900; i++)
        LAUNCH(guilty, NULL, i == 500 ? DO_FAULT : DO_NOTHING, code, NULL); /* thousand */
    TRY(cuCtxSynchronize());
}

CASE(alternating) {
    LAUNCH(before, NULL, DO_SPIN, 100, NULL);
    for (int i = 1; i <= 150; i++) {
        LAUNCH(guilty, NULL, i == 120 ? DO_FAULT : DO_NOTHING, code, NULL); /* alternating */
        LAUNCH(after, NULL, DO_NOTHING, 0, NULL);
    }
    TRY(cuCtxSynchronize());
}

CASE(at_exit) {
    LAUNCH(before, NULL, DO_SPIN, 200, NULL);
    LAUNCH(guilty, NULL, DO_FAULT, code, NULL); /* at_exit */
}

CASE(then_killed) {
    LAUNCH(guilty, NULL, DO_FAULT, code, NULL); /* then_killed */
    sleep(1);
    raise(SIGKILL);
}

static void set_flag(void *flag) {
    *(int *)flag = 1;
}

static void fault_before(CUstream stream, int *seen) {
    LAUNCH(before, stream, DO_SPIN, 50, NULL);
    LAUNCH(guilty, stream, DO_FAULT, code, seen); /* fault_before */
    LAUNCH(after, stream, DO_STORE, 1, memory);
}

static void show(const int *seen) {
    TRY(cuCtxSynchronize());
    usleep(150000);
    printf("the host sees %d\n", *seen);
}

CASE(leak_by_copy) {
    int *seen = pinned();
    fault_before(NULL, NULL);
    TRY(cuMemcpyDtoHAsync_v2(seen, memory, sizeof *seen, NULL));
    show(seen);
}

CASE(leak_by_blocking_copy) {
    int seen = 0;
    fault_before(NULL, NULL);
    TRY(cuMemcpyDtoH_v2(&seen, memory, sizeof seen));
    show(&seen);
}

CASE(leak_by_callback) {
    int seen = 0;
    fault_before(NULL, NULL);
    TRY(cuLaunchHostFunc(NULL, set_flag, &seen));
    show(&seen);
}

CASE(leak_by_kernel) {
    static int seen;
    TRY(cuMemHostRegister_v2(&seen, sizeof seen, 0));
    fault_before(NULL, NULL);
    LAUNCH(after, NULL, DO_STORE, 1, &seen);
    show(&seen);
}

CASE(leak_by_guilty_kernel) {
    int *seen = pinned();
    fault_before(NULL, seen);
    show(seen);
}

CASE(leak_by_query) {
    CUresult result;
    fault_before(NULL, NULL);
    while ((result = cuStreamQuery(NULL)) == CUDA_ERROR_NOT_READY)
        ;
    TRY(result);
}

CASE(leak_without_faultline) {
    if (getenv("FAULTLINE_PROBE"))
        kill(getppid(), SIGKILL);
    leak_by_copy();
}

CASE(leak_in_graph) {
    int *seen = pinned();
    CUstream stream;
    CUgraph graph;
    CUgraphExec executable;
    size_t nodes;
    TRY(cuStreamCreate(&stream, 0));
    TRY(cuStreamBeginCapture_v2(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    fault_before(stream, NULL);
    TRY(cuMemcpyDtoHAsync_v2(seen, memory, sizeof *seen, stream));
    usleep(100000);
    TRY(cuStreamEndCapture(stream, &graph));
    TRY(cuGraphInstantiateWithFlags(&executable, graph, 0));
    TRY(cuGraphGetNodes(graph, NULL, &nodes));
    printf("%zu nodes\n", nodes);
    TRY(cuGraphLaunch(executable, stream)); /* replay */
    show(seen);
}

static void *work_alone(void *faults) {
    TRY(cuCtxSetCurrent(context));
    for (int i = 0; i < 3000; i++)
        LAUNCH_ALONE(before, DO_NOTHING);
    TRY(cuStreamSynchronize(CU_STREAM_PER_THREAD));
    if (faults) {
        usleep(500000);
        LAUNCH_ALONE(guilty, DO_FAULT); /* thread */
    }
    return NULL;
}

CASE(threads) {
    pthread_t workers[4];
    for (int i = 0; i < 4; i++)
        pthread_create(&workers[i], NULL, work_alone, i == 2 ? &workers : NULL);
    for (int i = 0; i < 4; i++)
        pthread_join(workers[i], NULL);
    TRY(cuCtxSynchronize());
}

CASE(forks) {
    LAUNCH(before, NULL, DO_SPIN, 100, NULL);
    foreign_free();
    fflush(stdout);
    if (!fork()) {
        foreign_free();
        exit(0);
    }
    wait(NULL);
}

CASE(hang) {
    LAUNCH(before, NULL, DO_NOTHING, 0, NULL);
    LAUNCH(guilty, NULL, DO_SPIN, code, NULL); /* hang */
    LAUNCH(after, NULL, DO_NOTHING, 0, NULL);
    puts("waiting");
    fflush(stdout);
    TRY(cuCtxSynchronize());
    puts("done");
}

static void save_checkpoint(int number) {
    (void)number;
}

CASE(hang_with_handler) {
    signal(SIGTERM, save_checkpoint);
    hang();
}

CASE(hang_then_fault) {
    LAUNCH(before, NULL, DO_NOTHING, 0, NULL);
    LAUNCH(guilty, NULL, DO_SPIN_THEN_FAULT, 700, NULL);
    TRY(cuCtxSynchronize());
}

CASE(waits_for_host) {
    static volatile int flag;
    for (int i = 0; i < 100; i++)
        LAUNCH(before, NULL, DO_NOTHING, 0, NULL);
    TRY(cuStreamWaitValue32(NULL, (uintptr_t)&flag, 1, CU_STREAM_WAIT_VALUE_EQ));
    LAUNCH(after, NULL, DO_NOTHING, 0, NULL);
    usleep(900000);
    flag = 1;
    TRY(cuCtxSynchronize());
}

CASE(idle) {
    for (int i = 0; i < 100; i++)
        LAUNCH(before, NULL, DO_NOTHING, 0, NULL);
    usleep(900000);
}

CASE(slow_but_moving) {
    for (int i = 0; i < 100; i++)
        LAUNCH(before, NULL, DO_SPIN, 15, NULL);
    TRY(cuCtxSynchronize());
}

CASE(long_run) {
    long start = 0;
    for (int i = 0; i < 600000; i++) {
        char label[32];
        snprintf(label, sizeof label, "step %d", i);
        nvtxRangePushA(label);
        LAUNCH(guilty, NULL, i == 599999 ? DO_FAULT : DO_NOTHING, code, NULL); /* long_run */
        nvtxRangePop();
        start = i == 50000 ? resident_pages() : start;
        if (i == 599990)
            printf("grew by %ld pages\n", resident_pages() - start);
    }
    TRY(cuCtxSynchronize());
}

static void three_kernels(CUstream stream) {
    for (int i = 0; i < 3; i++)
        LAUNCH(after, stream, DO_SPIN, 5, NULL);
}

/* Prints the nanoseconds that its own events give the kernel `before`. */
CASE(timed) {
    CUstream side;
    CUevent events[2];
    CUgraph graph;
    CUgraphExec executable;
    float milliseconds;
    TRY(cuStreamCreate(&side, 0));
    TRY(cuStreamBeginCapture_v2(side, CU_STREAM_CAPTURE_MODE_GLOBAL));
    three_kernels(side);
    TRY(cuStreamEndCapture(side, &graph));
    TRY(cuGraphInstantiateWithFlags(&executable, graph, 0));
    for (int i = 0; i < 2; i++)
        TRY(cuEventCreate(&events[i], 0));
    nvtxRangePushA("step");
    TRY(cuEventRecord(events[0], NULL));
    LAUNCH(before, NULL, DO_SPIN, 200, NULL);
    TRY(cuEventRecord(events[1], NULL));
    for (int i = 0; i < 2; i++) {
        nvtxRangePushA("inner");
        three_kernels(NULL);
        nvtxRangePop();
        nvtxRangePushA("empty");
        nvtxRangePop();
    }
    TRY(cuGraphLaunch(executable, side));
    nvtxRangePop();
    TRY(cuMemcpyDtoH_v2(&(int){0}, memory, sizeof(int)));
    TRY(cuEventElapsedTime(&milliseconds, events[0], events[1]));
    printf("%.0f\n", milliseconds * 1e6);
    three_kernels(NULL); /* They still run at the exit. */
}

static void *work_and_end(void *range) {
    TRY(cuCtxSetCurrent(context));
    three_kernels(NULL);
    nvtxRangeEnd(*(nvtxRangeId_t *)range);
    return NULL;
}

/* Of the 15 kernels, `backward` holds the 4th to the 9th, and `late` the 7th to the 12th. */
CASE(started_ranges) {
    pthread_t thread;
    nvtxRangeEnd(nvtxRangeStartA("empty"));
    nvtxRangeStartW(L"never ended");
    three_kernels(NULL);
    nvtxRangeId_t backward = nvtxRangeStartA("backward");
    three_kernels(NULL);
    usleep(250000);
    nvtxRangeId_t late = nvtxRangeStartA("late");
    pthread_create(&thread, NULL, work_and_end, &backward);
    pthread_join(thread, NULL);
    three_kernels(NULL);
    nvtxRangeEnd(late);
    nvtxRangeEnd(late);
    three_kernels(NULL);
}

CASE(deep_ranges) {
    for (int i = 0; i < 6000; i++) {
        for (int depth = 0; depth < 4; depth++)
            nvtxRangePushA("deep");
        LAUNCH(after, NULL, DO_NOTHING, 0, NULL);
        for (int depth = 0; depth < 4; depth++)
            nvtxRangePop();
        if (i % 100 == 0)
            usleep(15000);
    }
}

/* More than half of a journal waits behind the first kernel. */
CASE(ranges_behind_slow_work) {
    LAUNCH(before, NULL, DO_SPIN, 500, NULL);
    for (int i = 0; i < 300; i++) {
        for (int depth = 0; depth < 32; depth++)
            nvtxRangePushA("deep");
        LAUNCH(after, NULL, DO_NOTHING, 0, NULL);
        for (int depth = 0; depth < 32; depth++)
            nvtxRangePop();
    }
    TRY(cuCtxSynchronize());
}

/* Ranges without work take no names, and the stand-in's CUPTI has no record of that copy. */
CASE(ranges_beside_silence) {
    CUstream side;
    char text[32];
    for (int i = 0; i < 70000; i++) {
        snprintf(text, sizeof text, "load %d", i);
        nvtxRangeEnd(nvtxRangeStartA(text));
    }
    TRY(cuStreamCreate(&side, 0));
    TRY(cuMemcpyHtoD_v2(memory, &(int){0}, sizeof(int)));
    nvtxRangeId_t range = nvtxRangeStartA("beside");
    three_kernels(side);
    nvtxRangeEnd(range);
    TRY(cuCtxSynchronize());
    sleep(1);
    _exit(0);
}

CASE(long_timed) {
    long start = 0;
    for (int i = 0; i < 20000; i++) {
        nvtxRangeId_t started = nvtxRangeStartA("started");
        nvtxRangePushA("step");
        for (int n = 0; n < 10; n++)
            LAUNCH(after, NULL, DO_NOTHING, 0, NULL);
        nvtxRangeEnd(started);
        nvtxRangePop();
        start = i == 8000 ? resident_pages() : start;
        if (i % 100 == 0)
            usleep(15000); /* The stand-in is faster than any GPU. */
    }
    printf("%ld\n", resident_pages() - start);
}

CASE(timed_contexts) {
    for (int i = 0; i < 2; i++) {
        three_kernels(NULL);
        TRY(cuDevicePrimaryCtxRelease_v2(0));
        TRY(cuDevicePrimaryCtxRetain(&context, 0));
    }
}

static void call_profiler(const char *function) {
    ((void (*)(void))dlsym(dlopen(getenv("PROFILER"), RTLD_NOW | RTLD_LOCAL), function))();
}

CASE(profiled) {
    three_kernels(NULL);
    call_profiler(getenv("BY_NAME") ? "start_profiler_by_name" : "start_profiler");
    LAUNCH(before, NULL, DO_SPIN, 5, NULL);
    TRY(cuCtxSynchronize());
    call_profiler("stop_profiler");
    three_kernels(NULL);
}

CASE(fault_then_release) {
    fault();
    TRY(cuDevicePrimaryCtxRelease_v2(0));
}

CASE(fault_while_profiled) {
    LAUNCH(before, NULL, DO_NOTHING, 0, NULL);
    call_profiler("start_profiler");
    fault();
}

int main(int argc, char **argv) {
    if (argc > 3)
        code = strtol(argv[3], NULL, 10);
    if (cuInit(0))
        return 0;
    TRY(cuDevicePrimaryCtxRetain(&context, 0));
    TRY(cuCtxSetCurrent(context));
    TRY(cuModuleLoadData(&module, "kernels"));
    TRY(cuMemAlloc_v2(&memory, 100)); /* allocate */
    before = kernel("before");
    guilty = kernel(argc > 2 ? argv[2] : "_Z5scalePfi");
    after = kernel("after");
    run_case(argv[1]);
    return 0;
}
