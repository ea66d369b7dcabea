// launches.cu: `launches MICROSECONDS` launches two kernels in turn that take that long: once, and
// then as often as each line of input says. Each time it prints the nanoseconds that a launch took,
// and the kibibytes that are resident.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <sched.h>
#include <unistd.h>

template <int> __global__ void work(long long cycles) {
    for (long long start = clock64(); cycles && clock64() - start < cycles;)
        ;
}

static long resident_kib() {
    long size = 0, resident = 0;
    std::ifstream("/proc/self/statm") >> size >> resident;
    return resident * getpagesize() / 1024;
}

static void keep_last_core() {
    cpu_set_t cores;
    sched_getaffinity(0, sizeof cores, &cores);
    for (int core = 0; CPU_COUNT(&cores) > 1; core++)
        CPU_CLR(core, &cores);
    sched_setaffinity(0, sizeof cores, &cores);
}

int main(int, char **argv) {
    int khz = 0;
    cudaDeviceGetAttribute(&khz, cudaDevAttrClockRate, 0);
    long long cycles = atoll(argv[1]) * khz / 1000;
    long count = 1;
    do {
        // Another process had the GPU until now, and the first launches after a pause are dearer.
        for (long i = 0; i < std::min(count, 100L); i++)
            work<0><<<1, 1>>>(0);
        cudaDeviceSynchronize();
        keep_last_core();
        auto start = std::chrono::steady_clock::now();
        for (long i = 0; i < count; i++)
            (i % 2 ? work<1> : work<0>)<<<1, 1>>>(cycles);
        if (cudaDeviceSynchronize() || cudaGetLastError())
            return 1;
        std::chrono::duration<double, std::nano> took = std::chrono::steady_clock::now() - start;
        printf("%.1f %ld\n", took.count() / count, resident_kib());
        fflush(stdout);
    } while (scanf("%ld", &count) == 1);
}
