// launches.cu: `launches MICROSECONDS COUNT ROUNDS` launches a kernel that takes that long. For
// each round it prints the nanoseconds that a launch took, and the kibibytes that are resident.
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <unistd.h>

__global__ void work(long long cycles) {
    for (long long start = clock64(); cycles && clock64() - start < cycles;)
        ;
}

static long resident_kib() {
    long size = 0, resident = 0;
    std::ifstream("/proc/self/statm") >> size >> resident;
    return resident * getpagesize() / 1024;
}

int main(int, char **argv) {
    int khz = 0;
    cudaDeviceGetAttribute(&khz, cudaDevAttrClockRate, 0);
    long long cycles = atoll(argv[1]) * khz / 1000;
    long count = atol(argv[2]);
    for (int round = atoi(argv[3]); round; round--) {
        auto start = std::chrono::steady_clock::now();
        for (long i = 0; i < count; i++)
            work<<<1, 1>>>(cycles);
        if (cudaDeviceSynchronize() || cudaGetLastError())
            return 1;
        std::chrono::duration<double, std::nano> took = std::chrono::steady_clock::now() - start;
        printf("%.1f %ld\n", took.count() / count, resident_kib());
    }
}
