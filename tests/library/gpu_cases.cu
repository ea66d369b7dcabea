// gpu_cases.cu: the library on an NVIDIA GPU: gpu_cases CASE.
#include <cstdio>
#include <cstring>
#include <faultline.h>
#include <thread>

#include "show_times.h"

__global__ void spin(long long cycles) {
    for (long long start = clock64(); clock64() - start < cycles;)
        ;
}

template <typename A, typename B> __global__ void store(A *to, B value) {
    *to = value;
}

__device__ cudaError_t judge(int value) {
    return value < 0 ? cudaErrorInvalidValue : cudaSuccess;
}

__global__ void checked(int value) {
    if (FL_TRY(judge(value + 1)) == cudaSuccess)
        FL_CHECK(judge(value)); // on the device
}

static void tell(const fl_failure *f, void *) {
    printf("%s cause %d\n", fl_error_name(f->domain, f->code), f->cause);
}

static void timers() {
    fl_timer *timer = fl_cuda_timer_create();
    cudaEvent_t from, to;
    float ms;
    fl_times times;
    // The first use comes before the runtime has a context, and in a thread of its own.
    std::thread([&] { FL_CUDA_TIME(timer, 0, "first"); }).join();
    FL_CHECK_LAUNCH(spin<<<1, 1>>>(1));
    show(timer, "empty", FL_WAIT);
    fl_timer_clear(timer);
    FL_CHECK(cudaEventCreate(&from));
    FL_CHECK(cudaEventCreate(&to));
    spin<<<1, 1>>>(20000000);
    {
        FL_CUDA_TIME(timer, 0, "outer");
        FL_CUDA_TIME(timer, 0, "inner");
        FL_CHECK(cudaEventRecord(from));
        spin<<<1, 1>>>(200000000);
        FL_CHECK(cudaEventRecord(to));
    }
    show(timer, "running", FL_NO_WAIT);
    show(timer, "waited", FL_WAIT);
    fl_timer_read(timer, FL_NO_WAIT, &times);
    FL_CHECK(cudaEventElapsedTime(&ms, from, to));
    fprintf(stderr, "%f %f\n", times.total_ms, ms);
    fl_timer_clear(timer);

    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t runnable;
    fl_synchronize_launches(true);
    FL_CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    FL_CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    fl_cuda_timer_begin(timer, stream, "graph");
    fl_cuda_signpost(stream, "captured");
    FL_CHECK_LAUNCH_ON(stream, spin<<<1, 1, 0, stream>>>(100000000));
    fl_cuda_timer_end(timer, stream);
    FL_CHECK(cudaStreamEndCapture(stream, &graph));
    FL_CHECK(cudaGraphInstantiate(&runnable, graph));
    show(timer, "captured", FL_NO_WAIT);
    for (int i = 0; i < 2; i++) {
        FL_CHECK(cudaGraphLaunch(runnable, stream));
        show(timer, "launched", FL_NO_WAIT);
        show(timer, "replayed", FL_WAIT);
    }
    fl_timer_destroy(&timer);
}

int main(int argc, char **argv) {
    const char *name = argv[argc - 1];
    int *nowhere = nullptr;
    fl_on_failure(tell, nullptr);
    if (!strcmp(name, "refused")) {
        FL_CHECK_LAUNCH(spin<<<1, 4096>>>(1));
        spin<<<0, 1>>>(1);
        FL_CHECK_LAUNCH();
    } else if (!strcmp(name, "leftover")) {
        cudaSetDevice(99);
        FL_CHECK_LAUNCH(spin<<<1, 1>>>(1));
        FL_TRY(cudaSetDevice(99));
        FL_CHECK_LAUNCH(spin<<<1, 1>>>(1));
    } else if (!strcmp(name, "fault")) {
        FL_CHECK_LAUNCH(spin<<<1, 1>>>(1));
        FL_CHECK_LAUNCH(store<int, int><<<1, 1>>>(nowhere, 1)); // the guilty launch
        FL_CHECK(cudaDeviceSynchronize());
        FL_CHECK_LAUNCH(spin<<<1, 1>>>(1));
    } else if (!strcmp(name, "device")) {
        for (int value : {0, -2, -1}) {
            checked<<<1, 1>>>(value);
            FL_CHECK(cudaDeviceSynchronize());
        }
    } else if (!strcmp(name, "released")) {
        int *pool;
        FL_CHECK(cudaMalloc(&pool, 4096));
        fl_cuda_suballocate(pool + 256, 64, "piece");
        fl_cuda_release(pool + 256);
        store<<<1, 1>>>(pool + 256, 1);
        FL_CHECK(cudaDeviceSynchronize());
    } else if (!strcmp(name, "named")) {
        int *values;
        FL_CHECK(cudaMalloc(&values, 400));
        fl_cuda_name(values, "weights");
        store<<<1, 1>>>(values + 100, 1);
        FL_CHECK(cudaDeviceSynchronize());
    } else {
        timers();
    }
}
