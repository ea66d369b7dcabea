// timed.cu: times its own work, and prints each name with its count and its median nanoseconds by
// events and by the kernels' own timestamps, which is 0 for a copy. With an argument it also uses
// threads, and resets the device half way.
#include <cuda_runtime.h>
#include <nvtx3/nvToolsExt.h>
#include <stdio.h>
#include <stdlib.h>

#include <algorithm>
#include <thread>
#include <vector>

#include "now.h"

enum { REPEATS = 21, BYTES = 32 << 20 };

static void must(cudaError_t result) {
    if (result)
        exit(printf("%s\n", cudaGetErrorName(result)));
}

// The first and the last of the GPU's own timestamps since they were cleared.
static __device__ unsigned long long stamps[2];

static __device__ void pause_for(long microseconds) {
    unsigned long long start = now(), end = start;
    atomicMin(&stamps[0], start);
    while (end - start < microseconds * 1000)
        end = now();
    stamps[1] = end;
}

__global__ void lead_in() {
    pause_for(1000);
    stamps[0] = stamps[1] = ~0ull;
}

#define KERNEL(name, microseconds) \
    __global__ void name() {       \
        pause_for(microseconds);   \
    }
KERNEL(brief, 100)
KERNEL(middling, 300)
KERNEL(lengthy, 1000)
KERNEL(part, 50)
KERNEL(node, 100)
KERNEL(threaded, 1)

static double median(std::vector<double> &times) {
    std::sort(times.begin(), times.end());
    return times[times.size() / 2];
}

// The stream is busy while the work is queued, so that the events hold none of the host's time.
template <typename Work> static void measure(const char *name, cudaStream_t stream, Work work) {
    cudaEvent_t start, end;
    std::vector<double> by_events, by_stamps;
    must(cudaEventCreate(&start));
    must(cudaEventCreate(&end));
    for (int i = 0; i < REPEATS; i++) {
        float milliseconds;
        unsigned long long own[2];
        lead_in<<<1, 1, 0, stream>>>();
        must(cudaEventRecord(start, stream));
        work();
        must(cudaEventRecord(end, stream));
        must(cudaEventSynchronize(end));
        must(cudaEventElapsedTime(&milliseconds, start, end));
        must(cudaMemcpyFromSymbol(own, stamps, sizeof own));
        by_events.push_back(milliseconds * 1e6);
        by_stamps.push_back(own[1] - own[0]);
    }
    printf("%s\t%d\t%.0f\t%.0f\n", name, REPEATS, median(by_events), median(by_stamps));
}

static void measure_all() {
    cudaStream_t side;
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    void *host, *device;
    must(cudaStreamCreate(&side));
    must(cudaMallocHost(&host, BYTES));
    must(cudaMalloc(&device, BYTES));
    must(cudaStreamBeginCapture(side, cudaStreamCaptureModeGlobal));
    for (int i = 0; i < 5; i++)
        node<<<1, 1, 0, side>>>();
    must(cudaStreamEndCapture(side, &graph));
    must(cudaGraphInstantiate(&executable, graph, 0));

    measure("nothing", 0, [] {});
    measure("brief", 0, [] { brief<<<1, 1>>>(); });
    measure("middling", side, [&] { middling<<<1, 1, 0, side>>>(); });
    measure("lengthy", cudaStreamPerThread, [] { lengthy<<<1, 1, 0, cudaStreamPerThread>>>(); });
    measure("graph 1, of 5 kernels", side, [&] { must(cudaGraphLaunch(executable, side)); });
    measure("copy to the device", side,
            [&] { must(cudaMemcpyAsync(device, host, BYTES, cudaMemcpyHostToDevice, side)); });
    measure("ten parts", side, [&] {
        nvtxRangePushA("ten parts");
        for (int i = 0; i < 10; i++)
            part<<<1, 1, 0, side>>>();
        nvtxRangePop();
    });
    measure("two threads", side, [&] {
        nvtxRangeId_t range = nvtxRangeStartA("two threads");
        part<<<1, 1, 0, side>>>();
        std::thread([&] { node<<<1, 1, 0, side>>>(); }).join();
        nvtxRangeEnd(range);
    });
}

static void use_threads() {
    std::vector<std::thread> threads;
    for (int i = 0; i < 4; i++)
        threads.emplace_back([i] {
            for (int n = 0; n < 5000; n++)
                threaded<<<1, 1, 0, i % 2 ? cudaStreamPerThread : 0>>>();
            must(cudaStreamSynchronize(cudaStreamPerThread));
        });
    for (auto &thread : threads)
        thread.join();
}

int main(int argc, char **) {
    if (argc > 1) {
        use_threads();
        must(cudaDeviceReset());
    }
    measure_all();
    if (argc > 1)
        use_threads();
}
