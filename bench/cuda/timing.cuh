// timing.cuh: how the programs of check.py time a piece of work, and the row that they print for
// it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <vector>

static void must(cudaError_t error) {
    if (error) {
        fprintf(stderr, "%s\n", cudaGetErrorString(error));
        exit(2);
    }
}

static uint64_t hash_of(const void *results, size_t size) {
    std::vector<unsigned char> bytes(size);
    must(cudaMemcpy(bytes.data(), results, size, cudaMemcpyDeviceToHost));
    uint64_t hash = 0;
    for (unsigned char byte : bytes)
        hash = hash * 1099511628211u + byte;
    return hash;
}

// Prints the median microseconds, and a hash of what the first run leaves in `results`.
template <class Work>
static void print_row(const char *name, int rounds, const void *results, size_t size, Work work) {
    cudaEvent_t start, stop;
    must(cudaEventCreate(&start));
    must(cudaEventCreate(&stop));
    work();
    uint64_t hash = hash_of(results, size);
    // The first of each pair keeps the device busy while the second is queued.
    std::vector<float> times(rounds);
    for (float &time : times) {
        work();
        must(cudaEventRecord(start));
        work();
        must(cudaEventRecord(stop));
        must(cudaEventSynchronize(stop));
        must(cudaEventElapsedTime(&time, start, stop));
    }
    std::sort(times.begin(), times.end());
    printf("%s %.2f %016lx\n", name, rounds ? times[rounds / 2] * 1000 : 0, hash);
}
