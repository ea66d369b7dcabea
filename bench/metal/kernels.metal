#include <metal_stdlib>
using namespace metal;

// Each buffer has a float for each thread. The number of threads is a power of two, 4096 or more.
#define ARGUMENTS                                                               \
    device float *out [[buffer(0)]], const device float *values [[buffer(1)]], \
        uint i [[thread_position_in_grid]], uint count [[threads_per_grid]]

kernel void saxpy(ARGUMENTS) {
    out[i] = 0.5f * out[i] + values[i];
}

kernel void stencil(ARGUMENTS) {
    out[i] = values[max(i, 1u) - 1] - 2 * values[i] + values[min(i + 1, count - 1)];
}

kernel void gather(ARGUMENTS) {
    out[i] = values[uint(values[i])];
}

// Rows of 64, times the first 64 rows.
kernel void product(ARGUMENTS) {
    float sum = 0;
    for (uint k = 0; k < 64; k++)
        sum += values[i / 64 * 64 + k] * values[k * 64 + i % 64];
    out[i] = sum;
}

kernel void reduction(ARGUMENTS, uint lane [[thread_position_in_threadgroup]]) {
    threadgroup float sums[64];
    sums[lane] = values[i];
    for (uint stride = 32; stride > 0; stride /= 2) {
        threadgroup_barrier(mem_flags::mem_threadgroup);
        if (lane < stride)
            sums[lane] += sums[lane + stride];
    }
    threadgroup_barrier(mem_flags::mem_threadgroup);
    out[i] = sums[0];
}
