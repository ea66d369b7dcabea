// gpu_cases.cu: programs for a real GPU: gpu_cases CASE. Each prints the result of every call that
// fails, and what the host can see at the end. Every loop ends by itself.
#include <assert.h>
#include <cuda.h>
#include <cuda_runtime.h>
#include <dlfcn.h>
#include <nvtx3/nvToolsExt.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include <thread>
#include <vector>

#include "now.h"

#define TRY(call) note(__LINE__, call)
#define CASE(name) extern "C" __attribute__((visibility("default"))) void name()

static int *memory;
static int *const wild = (int *)0x7123400000;

static void note(int line, cudaError_t result) {
    if (result)
        printf("line %d: %d\n", line, result);
}

__global__ void pause_for(long ms) {
    for (unsigned long long end = now() + ms * 1000000; now() < end;)
        ;
}

__global__ void set(int *target, int value) {
    *target = value;
}
__global__ void set_through(int **table) {
    **table = 1;
}
__global__ void set_disguised(size_t complement) {
    *(int *)~complement = 1;
}
__global__ void nothing() {}

__global__ void load(const int *from, int *to) {
    if (blockIdx.x == 1 && threadIdx.x == 5)
        *to = from[3] + 1; /* in load */
}

__global__ void store(int *to) {
    to[threadIdx.x] = 1; /* in store */
}

template <typename T> __global__ void add(T *to) {
    atomicAdd(to, T(1)); /* in add */
}

static __device__ __forceinline__ int inner(const int *from) {
    return from[threadIdx.x]; /* in inner */
}

static __device__ __forceinline__ int outer(const int *from) {
    return inner(from) * 3; /* in outer */
}

__global__ void nested(const int *from, int *to) {
    *to = outer(from); /* in nested */
}

static __device__ __noinline__ int callee(const int *from) {
    return from[threadIdx.x]; /* in callee */
}

__global__ void caller(const int *from, int *to) {
    *to = callee(from); /* in caller */
}

__global__ void unaligned(char *bytes) {
    *(int *)(bytes + 1) = 7; /* in unaligned */
}

__global__ void gather(int rows, int *done) {
    int index = threadIdx.x < 192 ? threadIdx.x : 1000;
    assert(index < rows); /* in gather */
    done[threadIdx.x] = 1;
}

__global__ void give_up(int *done) {
    if (threadIdx.x == 3)
        asm volatile("trap;"); /* in give_up */
    *done = 1;
}

static __device__ __noinline__ int descend(int depth, volatile int *p) {
    volatile int frame[64];
    frame[depth & 63] = depth; /* in descend */
    return depth ? descend(depth - 1, p) + frame[depth * 7 & 63] : *p;
}

__global__ void recurse(int *p) {
    *p = descend(100000, p);
}

__global__ void tile(int index, int *to) {
    __shared__ volatile int cells[32];
    cells[index] = 1; /* in tile */
    *to = cells[0];
}

__global__ void jump(void (*function)()) {
    function(); /* in jump */
}

// A barrier's thread count must be a multiple of the warp size.
__global__ void bad_barrier(int count) {
    asm volatile("bar.sync 1, %0;" ::"r"(count)); /* in bad_barrier */
}

__global__ void scatter(char *bytes, long step) {
    for (int i = 0; i < 1000; i++)
        *(volatile int *)(bytes + step * (i + threadIdx.x)) = i; /* in scatter */
}

__global__ void spin(volatile int *flag, long ms) {
    long long end = clock64() + ms * 2000000;
    if (threadIdx.x == 0)
        while (!*flag && clock64() < end) /* in spin */
            ;
    __syncthreads();
    flag[1] = 1;
}

__global__ void __maxnreg__(255) heavy(float *data) {
    float values[160];
#pragma unroll
    for (int i = 0; i < 160; i++)
        values[i] = ((volatile float *)data)[i];
#pragma unroll
    for (int i = 0; i < 160; i++)
        ((volatile float *)data)[i] = values[159 - i];
}

__global__ void __launch_bounds__(128) bounded() {}
__device__ int table[4];
// With a managed variable, a program without code for the GPU would fail at its first call.
#ifdef FOR_ANOTHER_GPU
__device__ int managed_flag;
#else
__managed__ int managed_flag;
#endif
__global__ void set_managed() {
    managed_flag = 1;
}

static void finish() {
    TRY(cudaGetLastError());
    TRY(cudaDeviceSynchronize());
    TRY(cudaDeviceSynchronize());
}

static int *pinned() {
    int *host;
    TRY(cudaMallocHost(&host, 4096));
    return host;
}

// Failed calls. The runtime's errors are checked in some and ignored in others.

CASE(big_block) {
    nothing<<<1, 2048>>>(); /* big_block */
}
CASE(tall_grid) {
    nothing<<<dim3(1, 65536), 1>>>(); /* tall_grid */
}
CASE(empty_grid) {
    nothing<<<0, 1>>>(); /* empty_grid */
}
CASE(deep_block) {
    nothing<<<1, dim3(1, 1, 65)>>>(); /* deep_block */
}
CASE(shared) {
    nothing<<<1, 1, 65536>>>(); /* shared */
}
CASE(registers) {
    heavy<<<1, 1024>>>((float *)memory); /* registers */
}
CASE(launch_bounds) {
    bounded<<<1, 256>>>(); /* launch_bounds */
}
CASE(no_image) {
    nothing<<<1, 1>>>(); /* no_image */
}
CASE(bad_device) {
    TRY(cudaSetDevice(99)); /* bad_device */
}
CASE(inner_free) {
    TRY(cudaFree(memory + 4)); /* inner_free */
}
CASE(wrong_free) {
    TRY(cudaFreeHost(memory)); /* wrong_free */
}

static char host[8192];

CASE(big_copy) {
    TRY(cudaMemcpy(memory, host, 8192, cudaMemcpyHostToDevice)); /* big_copy */
}
CASE(big_fill) {
    TRY(cudaMemset(memory + 1000, 0, 200)); /* big_fill */
}
CASE(bad_kind) {
    TRY(cudaMemcpy(memory, host, 4, (cudaMemcpyKind)9)); /* bad_kind */
}
CASE(big_symbol) {
    TRY(cudaMemcpyToSymbol(table, host, 32)); /* big_symbol */
}
CASE(bad_pitch) {
    TRY(cudaMemcpy2D(memory, 8, host, 16, 16, 2, cudaMemcpyDefault)); /* bad_pitch */
}

CASE(shared_limit) {
    auto attribute = cudaFuncAttributeMaxDynamicSharedMemorySize;
    TRY(cudaFuncSetAttribute(nothing, attribute, 1 << 20)); /* shared_limit */
}

CASE(cooperative) {
    TRY(cudaLaunchCooperativeKernel((void *)nothing, 1000000, 1024, NULL)); /* cooperative */
}

CASE(double_free) {
    TRY(cudaFree(memory)); /* first free */
    TRY(cudaFree(memory)); /* double_free */
}

CASE(out_of_memory) {
    void *block;
    TRY(cudaMalloc(&block, 64 << 20));
    TRY(cudaMalloc(&block, 1ULL << 40)); /* out_of_memory */
    exit(1);
}

// A thread's first launch finds no context, which the runtime mends by itself.
CASE(late_error) {
    for (int i = 0; i < 3000; i++)
        nothing<<<1, 1>>>();
    std::thread([] { nothing<<<1, 1>>>(); }).join();
    for (int i = 0; i < 3000; i++)
        nothing<<<1, 1>>>();
    for (int i = 0; i < 3; i++)
        nothing<<<1, 2048>>>(); /* late_error */
}

// Faults.

CASE(bad_load) {
    set<<<1, 1>>>(memory, 1);
    nvtxRangePushA("forward");
    load<<<2, 32>>>(wild, memory); /* bad_load */
    nvtxRangePop();
    nothing<<<1, 1>>>();
    finish();
    for (int i = 0; i < 100; i++)
        TRY(cudaMemset(memory, 0, 4));
}

#define FAULT(name, ...) \
    CASE(name) {         \
        __VA_ARGS__;     \
        finish();        \
    }

FAULT(bad_store, store<<<1, 32>>>(wild))               /* bad_store */
FAULT(null_store, store<<<1, 32>>>(NULL))              /* null_store */
FAULT(bad_atomic, add<<<1, 1>>>((float *)wild))        /* bad_atomic */
FAULT(inlined, nested<<<1, 32>>>(wild, memory))        /* inlined */
FAULT(called, caller<<<1, 32>>>(wild, memory))         /* called */
FAULT(misaligned, unaligned<<<1, 1>>>((char *)memory)) /* misaligned */
FAULT(asserts, gather<<<1, 256>>>(1000, memory))       /* asserts */
FAULT(traps, give_up<<<1, 32>>>(memory))               /* traps */
FAULT(overflow, recurse<<<1, 1>>>(memory))             /* overflow */
FAULT(bad_shared, tile<<<1, 1>>>(1 << 20, memory))     /* bad_shared */
FAULT(bad_jump, jump<<<1, 1>>>((void (*)())wild))      /* bad_jump */
FAULT(illegal, bad_barrier<<<1, 32>>>(5))              /* illegal */

FAULT(many_misaligned, scatter<<<16, 256>>>((char *)memory, 1)) /* many_misaligned */
FAULT(many_wild, scatter<<<16, 256>>>((char *)wild, 4096))      /* many_wild */

CASE(unnoticed_assert) {
    gather<<<1, 256>>>(1000, memory); /* unnoticed_assert */
    sleep(3);
    TRY(cudaMemcpy(host, memory, 4, cudaMemcpyDeviceToHost));
}

CASE(at_exit) {
    store<<<1, 1>>>(memory);
    pause_for<<<1, 1>>>(200);
    store<<<1, 1>>>(wild); /* at_exit */
}

CASE(after_reset) {
    nothing<<<1, 1>>>();
    TRY(cudaDeviceReset());
    store<<<1, 1>>>(wild); /* after_reset */
    finish();
    TRY(cudaDeviceReset());
    TRY(cudaMalloc(&memory, 4));
}

#define DRIVER(name, ...) TRY((cudaError_t)((decltype(name) *)driver_function(#name))(__VA_ARGS__))

static void *driver_function(const char *name) {
    void *function = NULL;
    TRY(cudaGetDriverEntryPointByVersion(name, &function, 13000, cudaEnableDefault));
    return function;
}

CASE(two_contexts) {
    CUcontext second;
    int *seen = pinned();
    set<<<1, 1>>>(memory, 7);
    TRY(cudaDeviceSynchronize());
    DRIVER(cuCtxCreate, &second, NULL, 0, 0);
    store<<<1, 1>>>(wild); /* two_contexts */
    finish();
    DRIVER(cuCtxDestroy, second);
    set<<<1, 1>>>(memory, 8);
    TRY(cudaMemcpy(seen, memory, 4, cudaMemcpyDeviceToHost));
    printf("the first context has %d\n", *seen);
}

// The program's only context is its own, and it ends that after the fault.
CASE(own_context) {
    CUcontext own;
    TRY(cudaDeviceReset());
    DRIVER(cuCtxCreate, &own, NULL, 0, 0);
    store<<<1, 1>>>(wild); /* own_context */
    finish();
    DRIVER(cuCtxDestroy, own);
}

CASE(thousand) {
    store<<<1, 1>>>(memory);
    pause_for<<<1, 1>>>(100);
    for (int i = 2; i <= 1001; i++)
        store<<<1, 1>>>(i == 500 ? wild : memory); /* thousand */
    TRY(cudaDeviceSynchronize());
}

static void work_alone(int number) {
    cudaStream_t stream = cudaStreamPerThread;
    if (number % 2)
        cudaStreamCreate(&stream);
    for (int i = 0; i < 2000; i++)
        set<<<1, 1, 0, stream>>>(memory + number, i);
    if (number == 3)
        store<<<1, 1, 0, stream>>>(wild); /* threads */
    cudaStreamSynchronize(stream);
}

CASE(threads) {
    std::vector<std::thread> workers;
    for (int i = 0; i < 4; i++)
        workers.emplace_back(work_alone, i);
    for (auto &worker : workers)
        worker.join();
    TRY(cudaDeviceSynchronize());
}

static cudaStream_t side;

static cudaGraph_t capture(const int *from, int *seen) {
    cudaGraph_t graph;
    TRY(cudaStreamBeginCapture(side, cudaStreamCaptureModeGlobal));
    set<<<1, 1, 0, side>>>(memory, 0);
    load<<<2, 32, 0, side>>>(from, memory + 1); /* captured */
    set<<<1, 1, 0, side>>>(memory, 1);
    TRY(cudaMemcpyAsync(seen, memory, 4, cudaMemcpyDeviceToHost, side));
    usleep(60000);
    TRY(cudaStreamEndCapture(side, &graph));
    return graph;
}

static void show(const volatile int *seen) {
    TRY(cudaDeviceSynchronize());
    usleep(300000);
    printf("the host sees %d\n", *seen);
}

CASE(graph) {
    int *seen = pinned();
    int *workspace;
    size_t nodes;
    cudaGraphExec_t executable;
    TRY(cudaStreamCreate(&side));
    TRY(cudaMalloc(&workspace, 32 << 20));
    cudaGraph_t graph = capture(workspace, seen);
    TRY(cudaGraphInstantiate(&executable, graph, 0));
    TRY(cudaGraphGetNodes(graph, NULL, &nodes));
    printf("%zu nodes\n", nodes);
    for (int replay = 1; replay <= 2; replay++) {
        *seen = 0;
        TRY(cudaGraphLaunch(executable, side)); /* graph */
        show(seen);
        TRY(cudaFree(workspace));
    }
}

// What the host would see if the GPU ran on after a fault.

static void queue_fault(int *done) {
    set<<<1, 1>>>(memory, 0);
    load<<<2, 32>>>(memory, memory + 1);
    pause_for<<<1, 1>>>(50);
    load<<<2, 32>>>(wild, done);
    set<<<1, 1>>>(memory, 1);
}

CASE(leak_by_copy) {
    int *seen = pinned();
    queue_fault(memory + 1);
    TRY(cudaMemcpyAsync(seen, memory, 4, cudaMemcpyDeviceToHost));
    show(seen);
}

CASE(leak_by_blocking_copy) {
    int seen = 0;
    queue_fault(memory + 1);
    TRY(cudaMemcpy(&seen, memory, 4, cudaMemcpyDeviceToHost));
    show(&seen);
}

CASE(leak_by_other_stream) {
    int *seen = pinned();
    cudaEvent_t event;
    TRY(cudaStreamCreateWithFlags(&side, cudaStreamNonBlocking));
    TRY(cudaEventCreate(&event));
    queue_fault(memory + 1);
    TRY(cudaEventRecord(event));
    TRY(cudaStreamWaitEvent(side, event));
    TRY(cudaMemcpyAsync(seen, memory, 4, cudaMemcpyDefault, side));
    TRY(cudaEventSynchronize(event));
    show(seen);
}

CASE(leak_by_callback) {
    int seen = 0;
    queue_fault(memory + 1);
    TRY(cudaLaunchHostFunc(0, [](void *flag) { *(int *)flag = 1; }, &seen));
    show(&seen);
}

CASE(leak_by_kernel) {
    alignas(4096) static int seen[1024];
    TRY(cudaHostRegister(seen, sizeof seen, cudaHostRegisterDefault));
    queue_fault(memory + 1);
    set<<<1, 1>>>(seen, 1);
    show(seen);
}

CASE(leak_by_pointer_in_memory) {
    alignas(4096) static int seen[1024];
    int *pointer = seen;
    TRY(cudaHostRegister(seen, sizeof seen, cudaHostRegisterDefault));
    TRY(cudaMemcpy(memory + 64, &pointer, sizeof pointer, cudaMemcpyHostToDevice));
    set_through<<<1, 1>>>((int **)(memory + 64));
    TRY(cudaDeviceSynchronize());
    *seen = 0;
    queue_fault(memory + 1);
    set_through<<<1, 1>>>((int **)(memory + 64));
    show(seen);
}

CASE(leak_by_guilty_kernel) {
    int *seen = pinned();
    queue_fault(seen);
    show(seen);
}

CASE(leak_by_managed_memory) {
    int *seen;
    TRY(cudaMallocManaged(&seen, 4096));
    *seen = 0;
    queue_fault(memory + 1);
    set<<<1, 1>>>(seen, 1);
    show(seen);
}

CASE(leak_by_guilty_kernel_to_registered_memory) {
    alignas(4096) static int seen[1024];
    TRY(cudaHostRegister(seen, sizeof seen, cudaHostRegisterDefault));
    queue_fault(seen);
    show(seen);
}

CASE(leak_by_guilty_kernel_to_managed_memory) {
    int *seen;
    TRY(cudaMallocManaged(&seen, 4096));
    *seen = 0;
    TRY(cudaMemAdvise(seen, 4096, cudaMemAdviseSetAccessedBy, {cudaMemLocationTypeDevice, 0}));
    queue_fault(seen);
    show(seen);
}

CASE(leak_by_hidden_pointer) {
    int *seen = pinned();
    queue_fault(memory + 1);
    set_disguised<<<1, 1>>>(~(size_t)seen);
    show(seen);
}

CASE(leak_in_conditional_graph) {
    int *seen = pinned();
    cudaGraph_t graph;
    cudaGraphNode_t node;
    cudaGraphExec_t executable;
    cudaGraphNodeParams branch = {cudaGraphNodeTypeConditional};
    TRY(cudaStreamCreate(&side));
    TRY(cudaGraphCreate(&graph, 0));
    TRY(cudaGraphConditionalHandleCreate(&branch.conditional.handle, graph, 1,
                                         cudaGraphCondAssignDefault));
    branch.conditional.size = 1;
    TRY(cudaGraphAddNode(&node, graph, NULL, NULL, 0, &branch));
    TRY(cudaStreamBeginCaptureToGraph(side, branch.conditional.phGraph_out[0], NULL, NULL, 0,
                                      cudaStreamCaptureModeGlobal));
    load<<<2, 32, 0, side>>>(wild, memory);
    set<<<1, 1, 0, side>>>(seen, 1);
    TRY(cudaStreamEndCapture(side, NULL));
    TRY(cudaGraphInstantiate(&executable, graph, 0));
    TRY(cudaGraphLaunch(executable, side));
    show(seen);
}

CASE(leak_by_query) {
    cudaError_t result;
    queue_fault(memory + 1);
    while ((result = cudaStreamQuery(0)) == cudaErrorNotReady)
        ;
    TRY(result);
}

CASE(leak_without_faultline) {
    if (getenv("FAULTLINE_PROBE"))
        kill(getppid(), SIGKILL);
    leak_by_copy();
}

// The peer is another process, which lends its memory and reads it once this one has ended.
static void leak_to_peer() {
    int channel[2];
    cudaIpcMemHandle_t handle;
    int *shared_memory;
    int seen = -1;
    if (pipe(channel))
        abort();
    if (fork()) {
        TRY(cudaMalloc(&shared_memory, 4096));
        TRY(cudaMemset(shared_memory, 0, 4096));
        TRY(cudaDeviceSynchronize());
        TRY(cudaIpcGetMemHandle(&handle, shared_memory));
        if (write(channel[1], &handle, sizeof handle) > 0)
            wait(NULL);
        TRY(cudaMemcpy(&seen, shared_memory, 4, cudaMemcpyDeviceToHost));
        printf("the peer sees %d\n", seen);
        return;
    }
    if (read(channel[0], &handle, sizeof handle) <= 0)
        abort();
    TRY(cudaIpcOpenMemHandle((void **)&shared_memory, handle, cudaIpcMemLazyEnablePeerAccess));
    TRY(cudaMalloc(&memory, 4096));
    queue_fault(shared_memory);
    set<<<1, 1>>>(shared_memory, 1);
    TRY(cudaDeviceSynchronize());
}

// Hangs.

static void hang_for(long ms) {
    nothing<<<1, 1>>>();
    spin<<<1, 128>>>(memory, ms); /* hang */
    nothing<<<1, 1>>>();
    TRY(cudaDeviceSynchronize());
    puts("done");
}

CASE(slow) {
    hang_for(1500);
}
CASE(hang) {
    hang_for(8000);
}

CASE(terminated) {
    alarm(2);
    hang_for(8000);
}

// Correct programs.

CASE(questions) {
    cudaPointerAttributes attributes;
    cudaEvent_t event;
    int count;
    TRY(cudaEventCreate(&event));
    TRY(cudaPointerGetAttributes(&attributes, host));
    TRY(cudaGetDeviceCount(&count));
    pause_for<<<1, 1>>>(20);
    TRY(cudaEventRecord(event));
    while (cudaEventQuery(event) == cudaErrorNotReady)
        ;
    cudaGetErrorString(cudaErrorInvalidValue);
    cudaCreateChannelDesc<float4>();
    set_managed<<<1, 1>>>();
    TRY(cudaDeviceSynchronize());
    printf("flag %d\n", managed_flag);
}

CASE(waits_for_host) {
    nothing<<<1, 1>>>();
    TRY(cudaLaunchHostFunc(0, [](void *) { usleep(1500000); }, NULL));
    for (int i = 0; i < 100; i++)
        nothing<<<1, 1>>>();
    finish();
    for (int i = 0; i < 100; i++)
        nothing<<<1, 1>>>();
    usleep(1500000);
}

__global__ void count(int *total) {
    atomicAdd_system(total, 1);
}

// From its second launch on, faultline gives the driver a kernel's function for the context.
CASE(relaunches) {
    CUcontext first, second;
    cudaKernel_t kernel;
    for (int round = 0; round < 2; round++) {
        int *total = pinned();
        auto thrice = [&](size_t shared_bytes, cudaStream_t stream) {
            for (int i = 0; i < 3; i++)
                count<<<1, 1, shared_bytes, stream>>>(total);
            TRY(cudaStreamSynchronize(stream));
            printf("%d\n", *total);
        };
        TRY(cudaStreamCreate(&side));
        thrice(0, 0);
        TRY(cudaGetKernel(&kernel, count));
        DRIVER(cuKernelSetAttribute, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 60000, kernel,
               0);
        thrice(60000, side);
        DRIVER(cuCtxGetCurrent, &first);
        for (int i = 0; i < 3; i++) {
            DRIVER(cuCtxCreate, &second, NULL, 0, 0);
            thrice(0, 0);
            thrice(0, side);
            auto end =
                (CUresult(*)(CUcontext))driver_function(i % 2 ? "cuCtxDetach" : "cuCtxDestroy");
            TRY((cudaError_t)end(second));
        }
        DRIVER(cuCtxSetCurrent, first);
        TRY(cudaFuncSetAttribute(count, cudaFuncAttributeMaxDynamicSharedMemorySize, 70000));
        thrice(70000, 0);
        TRY(cudaDeviceReset());
    }
}

CASE(reloads) {
    int *total = pinned();
    for (int value = 1; value <= 20; value++) {
        char text[256];
        void *arguments[] = {&total};
        CUlibrary library;
        CUkernel kernel;
        snprintf(text, sizeof text,
                 ".version 7.0\n.target sm_75\n.address_size 64\n.entry add(.param .u64 p) {\n"
                 ".reg .u64 a;\nld.param.u64 a, [p];\nred.add.u32 [a], %d;\nret;\n}",
                 value);
        DRIVER(cuLibraryLoadData, &library, text, NULL, NULL, 0, NULL, NULL, 0);
        DRIVER(cuLibraryEnumerateKernels, &kernel, 1, library);
        for (int i = 0; i < 3; i++)
            DRIVER(cuLaunchKernel, (CUfunction)kernel, 1, 1, 1, 1, 1, 1, 0, 0, arguments, NULL);
        TRY(cudaDeviceSynchronize());
        printf("%d\n", *total);
        DRIVER(cuLibraryUnload, library);
    }
}

// PLUGIN is a library made of plugin.cu, with its own copy of the runtime.
CASE(plugins) {
    int *total = pinned();
    for (int i = 0; i < 5; i++) {
        void *plugin = dlopen(getenv("PLUGIN"), RTLD_NOW);
        ((void (*)(int *))dlsym(plugin, "add_three"))(total);
        TRY(cudaDeviceSynchronize());
        printf("%d\n", *total);
        dlclose(plugin);
    }
}

CASE(graph_update) {
    int *seen = pinned();
    cudaGraphExec_t executable;
    cudaGraphExecUpdateResultInfo info;
    TRY(cudaStreamCreate(&side));
    for (int round = 0; round < 2; round++) {
        cudaGraph_t graph = capture(memory + round, seen + round);
        TRY(round ? cudaGraphExecUpdate(executable, graph, &info)
                  : cudaGraphInstantiate(&executable, graph, 0));
        TRY(cudaGraphLaunch(executable, side));
        TRY(cudaGraphDestroy(graph));
        show(seen + round);
    }
    set<<<1, 1>>>(seen, 5);
    cudaGraph_t graph = capture(memory, seen + 2);
    cudaGraphNode_t nodes[8];
    size_t count = 8;
    cudaKernelNodeParams kernel;
    TRY(cudaGraphInstantiate(&executable, graph, 0));
    TRY(cudaGraphGetNodes(graph, nodes, &count));
    TRY(cudaGraphKernelNodeGetParams(nodes[2], &kernel));
    *(int *)kernel.kernelParams[1] = 7;
    TRY(cudaGraphExecKernelNodeSetParams(executable, nodes[2], &kernel));
    TRY(cudaGraphLaunch(executable, side));
    show(seen + 2);
}

CASE(graph_memory) {
    int *seen = pinned();
    int *scratch;
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    TRY(cudaStreamCreate(&side));
    TRY(cudaStreamBeginCapture(side, cudaStreamCaptureModeGlobal));
    TRY(cudaMallocAsync(&scratch, 4, side));
    set<<<1, 1, 0, side>>>(scratch, 3);
    TRY(cudaMemcpyAsync(seen, scratch, 4, cudaMemcpyDeviceToHost, side));
    TRY(cudaFreeAsync(scratch, side));
    TRY(cudaStreamEndCapture(side, &graph));
    TRY(cudaGraphInstantiate(&executable, graph, 0));
    TRY(cudaGraphLaunch(executable, side));
    show(seen);
}

// A profiler that starts once there is a context, as torch.profiler does.
static void attach_profiler(const char *library) {
    void *cupti = dlopen(library, RTLD_NOW);
    auto set_callbacks = (int (*)(void *, void *))dlsym(cupti, "cuptiActivityRegisterCallbacks");
    auto enable = (int (*)(int))dlsym(cupti, "cuptiActivityEnable");
    auto lend = +[](void **buffer, size_t *size, size_t *most) {
        *buffer = malloc(*size = 1 << 20);
        *most = 0;
    };
    enum { CONCURRENT_KERNEL = 10 };
    if (set_callbacks((void *)lend, (void *)+[] {}) || enable(CONCURRENT_KERNEL))
        abort();
}

int main(int, char **argv) {
    setvbuf(stdout, NULL, _IOLBF, 0);
    if (!strcmp(argv[1], "leak_to_peer")) {
        leak_to_peer();
        return 0;
    }
    TRY(cudaMalloc(&memory, 4096)); /* allocate */
    TRY(cudaMemset(memory, 0, 4096));
    if (getenv("CUPTI"))
        attach_profiler(getenv("CUPTI"));
    ((void (*)())dlsym(RTLD_DEFAULT, argv[1]))();
    TRY(cudaGetLastError());
}
