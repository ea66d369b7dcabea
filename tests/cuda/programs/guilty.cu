// guilty.cu: one planted bug a case. A comment `bug: CASE KIND` marks its line.
#include <cassert>
#include <cuda_pipeline.h>

#include "check_cases.h"

// Global memory, by where the pointer comes from.

__global__ void no_guard(int *out) {
    out[THREAD] = 7; // bug: past_end oob-global
}
CASE(past_end) {
    no_guard<<<4, 256>>>(ramp(1000));
}

__global__ void interpolate(float *out, const float *in, int n) {
    if (THREAD < n)
        out[THREAD] = (in[THREAD] + in[THREAD + 1]) / 2; // bug: one_past oob-global
}
CASE(one_past) {
    float *out = ramp<float>(1000);
    interpolate<<<4, 256>>>(out, ramp<float>(1000), 1000);
    float last;
    MUST(cudaMemcpy(&last, out + 999, sizeof last, cudaMemcpyDeviceToHost));
    printf(" %g", last);
}

__global__ void difference(int *out, const int *in) {
    out[THREAD] = in[THREAD] - in[THREAD - 1]; // bug: before_start oob-global
}
CASE(before_start) {
    int *out = ramp(1024);
    difference<<<4, 256>>>(out, ramp(1024));
}

__global__ void poke(int *data, long index) {
    data[index] = -1; // bug: neighbour oob-global
}
CASE(neighbour) {
    int *a = ramp(1024), *b = ramp(1024), kept;
    poke<<<1, 1>>>(a, b - a + 5);
    MUST(cudaMemcpy(&kept, b + 5, sizeof kept, cudaMemcpyDeviceToHost));
    printf(" %d", kept);
}

__global__ void scatter(int *out, const int *index) {
    out[index[THREAD]] = 1; // bug: neighbour_by_data oob-global
}
CASE(neighbour_by_data) {
    int *a = ramp(1024), *b = ramp(1024);
    scatter<<<1, 3>>>(a, upload<int>({0, int(b - a), 2}));
}

__global__ void mirror_rows(int *out, const long *starts) {
    __shared__ int row[32], other[32];
    long begin = starts[THREAD], length = starts[THREAD + 1] - begin;
    row[THREAD] = other[THREAD] = THREAD;
    __syncthreads();
    int kept = row[starts[THREAD + 3] - starts[2]]; // bug: long_differences oob-shared
    out[begin + length / 2] = kept + other[kept];   // also: long_differences oob-global
}
CASE(long_differences) {
    int *a = ramp(1024), *b = ramp(1024);
    mirror_rows<<<1, 1>>>(a, upload<long>({b - a, b - a + 8, 100, 132}));
}

__global__ void rows(char *data, int row_size) {
    data[int(blockIdx.x * row_size)] = 1; // bug: wrapped_index oob-global
}
CASE(wrapped_index) {
    char *data;
    MUST(cudaMalloc(&data, 65537UL * 32768));
    rows<<<65537, 1>>>(data, 32768);
    MUST(cudaFree(data));
}

__global__ void count_down(int *data, unsigned from) {
    data[from - threadIdx.x] = 0; // bug: unsigned_underflow oob-global
}
CASE(unsigned_underflow) {
    count_down<<<1, 32>>>(ramp(32), 30);
}

__global__ void sum_inclusive(int *out, const int *in, int n) {
    int sum = 0;
    for (int i = 0; i <= n; i++)
        sum += in[i]; // bug: loop_bound oob-global
    *out = sum;
}
CASE(loop_bound) {
    sum_inclusive<<<1, 1>>>(ramp(1), ramp(99), 99);
}

__global__ void swapped(int *out, int width, int height) {
    if (threadIdx.x < width && threadIdx.y < height)
        out[threadIdx.x * width + threadIdx.y] = 0; // bug: wrong_stride oob-global
}
CASE(wrong_stride) {
    swapped<<<1, dim3(32, 8)>>>(ramp(20 * 5), 20, 5);
}

__global__ void fill_from(int *middle) {
    middle[THREAD] = 0; // bug: interior_pointer oob-global
}
CASE(interior_pointer) {
    fill_from<<<1, 65>>>(ramp(128) + 64);
}

__global__ void fortran(int *one_based, int n) {
    one_based[n + 1] = 0; // bug: one_based_overrun oob-global
}
CASE(one_based_overrun) {
    fortran<<<1, 1>>>(ramp(128) - 1, 128);
}

struct View {
    int count;
    int *data;
};
__global__ void by_value(View view) {
    if (THREAD <= view.count)
        view.data[THREAD] = 0; // bug: struct_field oob-global
}
CASE(struct_field) {
    by_value<<<1, 128>>>({100, ramp(100)});
}

__global__ void by_pointer(const View *view) {
    view->data[view->count] = 0; // bug: loaded_pointer oob-global
}
CASE(loaded_pointer) {
    by_pointer<<<1, 1>>>(upload<View>({{100, ramp(100)}}));
}

__global__ void jagged(int **table, int index) {
    table[threadIdx.x][threadIdx.x ? 0 : index] = 0; // bug: loaded_neighbour oob-global
}
CASE(loaded_neighbour) {
    int *a = ramp(256), *b = ramp(256);
    jagged<<<1, 2>>>(upload<int *>({a, b}), b - a);
}

struct Link {
    Link *next;
    int values[2];
};
__global__ void walk(Link *link, int index, int *out) {
    for (; link; link = link->next)
        *out += link->values[index]; // bug: linked_list oob-global
}
CASE(linked_list) {
    Link *last = upload<Link>({{nullptr}});
    walk<<<1, 1>>>(upload<Link>({{last}, {nullptr}}), 2, ramp(1));
}

__global__ void either(int *a, int *b) {
    int *chosen = threadIdx.x % 2 ? a : b;
    chosen[threadIdx.x] = 0; // bug: selected_pointer oob-global
}
CASE(selected_pointer) {
    either<<<1, 64>>>(ramp(64), ramp(32));
}

__global__ void ping_pong(int *from, int *to, int steps) {
    for (int step = 0; step < steps; step++) {
        to[threadIdx.x] = from[threadIdx.x / 2] + 1; // bug: swapped_pointers oob-global
        __syncthreads();
        int *other = from;
        from = to;
        to = other;
    }
}
CASE(swapped_pointers) {
    ping_pong<<<1, 64>>>(ramp(48), ramp(64), 7);
}

__device__ int table[100], after_table[100];
__global__ void in_variable(int i) {
    after_table[0] = 1;
    table[i] = 2; // bug: device_variable oob-global
}
CASE(device_variable) {
    in_variable<<<1, 1>>>(100);
}

__global__ void by_address(int *variable, int i) {
    variable[i] = 2; // bug: symbol_address oob-global
}
CASE(symbol_address) {
    int *address;
    MUST(cudaGetSymbolAddress((void **)&address, after_table));
    by_address<<<1, 1>>>(address, 100);
}

__constant__ int weights[16], after_weights[16];
__global__ void in_constant(int *out) {
    out[THREAD] = weights[THREAD] + after_weights[0]; // bug: constant_variable oob-global
}
CASE(constant_variable) {
    in_constant<<<1, 17>>>(ramp(17));
}

__global__ void unrolled(int *out, const int *in, const int *index) {
    int sum = 0;
#pragma unroll
    for (int k = 0; k < 32; k++)
        sum += in[index[k] + THREAD]; // bug: many_checks oob-global
    out[THREAD] = sum;
}
CASE(many_checks) {
    unrolled<<<1, 32>>>(ramp(32), ramp(63), ramp(32));
}

// By the kind of access.

__global__ void wide(float4 *out, const float4 *in) {
    out[THREAD] = in[THREAD]; // bug: vector_tail oob-global
}
CASE(vector_tail) {
    wide<<<1, 8>>>((float4 *)ramp<float>(32), (float4 *)ramp<float>(30));
}

__global__ void tally(int *bins, const int *keys) {
    atomicAdd(&bins[keys[THREAD]], 1); // bug: atomic oob-global
}
CASE(atomic) {
    tally<<<1, 64>>>(ramp(64), ramp(64));
}

__global__ void read_only(int *out, const int *in) {
    out[THREAD] = __ldg(in + 2 * THREAD); // bug: read_only_load oob-global
}
CASE(read_only_load) {
    read_only<<<1, 32>>>(ramp(32), ramp(62));
}

__global__ void generic(int *global, int use_shared) {
    __shared__ int scratch[64];
    scratch[threadIdx.x] = 0;
    int *target = use_shared ? scratch : global;
    target[threadIdx.x] = 1; // bug: generic_address oob-global
    __syncthreads();
    global[0] = scratch[1];
}
CASE(generic_address) {
    generic<<<1, 64>>>(ramp(63), 0);
}

__global__ void stage(int *out, const int4 *in) {
    __shared__ int4 tile[32];
    __pipeline_memcpy_async(&tile[THREAD], &in[THREAD], 16); // bug: async_copy oob-global
    __pipeline_commit();
    __pipeline_wait_prior(0);
    out[THREAD] = tile[THREAD].x;
}
CASE(async_copy) {
    stage<<<1, 32>>>(ramp(32), (int4 *)ramp(124));
}

__device__ __noinline__ void put(int *data, int i) {
    data[i] = i; // bug: called_function oob-global
}
__global__ void caller(int *a, int *b) {
    put(a, THREAD);
    put(b + 1, THREAD);
}
CASE(called_function) {
    caller<<<1, 32>>>(ramp(32), ramp(32));
}

__device__ inline int peek(const int *data, int i) {
    return data[i]; // bug: inlined_function oob-global
}
__global__ void inliner(int *out, const int *in) {
    out[THREAD] = peek(in, THREAD + 1); // inlined: inlined_function
}
CASE(inlined_function) {
    inliner<<<1, 32>>>(ramp(32), ramp(32));
}

__device__ int descend(const int *data, int depth) {
    if (!depth)
        return *data; // bug: recursion oob-global
    return descend(data + 1, depth - 1) * descend(data, depth - 1) + 1;
}
__global__ void recurse(int *out, const int *in, int depth) {
    *out = descend(in, depth);
}
CASE(recursion) {
    recurse<<<1, 1>>>(ramp(1), ramp(4), 4);
}

// By the kind of memory.

template <int> __global__ void last(char *data, size_t at);
#define LAST(number)                                                  \
    template <> __global__ void last<number>(char *data, size_t at) { \
        data[at] = 1;                                                 \
    }

LAST(0) // bug: pool_memory oob-global
CASE(pool_memory) {
    char *data;
    MUST(cudaMallocAsync(&data, 1024, 0));
    last<0><<<1, 1>>>(data, 1024);
    MUST(cudaFreeAsync(data, 0));
}

LAST(1) // bug: pitched_memory oob-global
CASE(pitched_memory) {
    char *data;
    size_t pitch;
    MUST(cudaMallocPitch(&data, &pitch, 100, 10));
    last<1><<<1, 1>>>(data, 10 * pitch);
}

LAST(2) // bug: managed_memory oob-global
CASE(managed_memory) {
    char *data;
    MUST(cudaMallocManaged(&data, 1000));
    last<2><<<1, 1>>>(data, 1000);
}

LAST(3) // bug: mapped_host_memory oob-global
CASE(mapped_host_memory) {
    char *data;
    MUST(cudaHostAlloc(&data, 1000, cudaHostAllocMapped));
    last<3><<<1, 1>>>(data, 1000);
}

LAST(4) // bug: virtual_memory oob-global
CASE(virtual_memory) {
    last<4><<<1, 1>>>(map_granules("mm"), 2 * GRANULE);
}

LAST(5) // bug: no_access non-resident
CASE(no_access) {
    last<5><<<1, 1>>>(map_granules("n"), 0);
}

// A device that reaches all of the host's memory makes the next two correct.
static void say_if_pageable() {
    int pageable;
    MUST(cudaDeviceGetAttribute(&pageable, cudaDevAttrPageableMemoryAccess, 0));
    printf(pageable ? " pageable" : " separate");
}

LAST(6) // bug: host_pointer non-resident
CASE(host_pointer) {
    say_if_pageable();
    last<6><<<1, 1>>>((char *)malloc(1 << 20), 0);
}

__global__ void shallow(const View *view) {
    view->data[0] = 1; // bug: loaded_host_pointer non-resident
}
CASE(loaded_host_pointer) {
    say_if_pageable();
    shallow<<<1, 1>>>(upload<View>({{1, new int}}));
}

LAST(7) // bug: null_pointer null-resource
CASE(null_pointer) {
    last<7><<<1, 1>>>(nullptr, 8);
}

// Shared and local arrays.

__global__ void two_tiles(int *out) {
    __shared__ int first[32], second[32];
    second[THREAD] = 1;
    first[THREAD + 1] = 2; // bug: shared_neighbour oob-shared
    __syncthreads();
    out[THREAD] = first[THREAD] + second[THREAD];
}
CASE(shared_neighbour) {
    two_tiles<<<1, 32>>>(ramp(32));
}

__global__ void halo(int *out) {
    __shared__ int tile[32];
    tile[THREAD] = out[THREAD];
    __syncthreads();
    out[THREAD] = tile[THREAD - 1]; // bug: shared_before oob-shared
}
CASE(shared_before) {
    halo<<<1, 32>>>(ramp(32));
}

__global__ void dynamic(int *out) {
    extern __shared__ int space[];
    space[THREAD] = 1; // bug: shared_dynamic oob-shared
    __syncthreads();
    out[THREAD] = space[0];
}
CASE(shared_dynamic) {
    dynamic<<<1, 64, 64>>>(ramp(64));
}

__global__ void tree_sum(int *data, int n) {
    __shared__ int part[48];
    if (THREAD >= 48)
        return;
    part[THREAD] = data[THREAD];
    for (int half = n; half; half /= 2) {
        __syncthreads();
        if (THREAD < half)
            part[THREAD] += part[THREAD + half]; // bug: shared_in_a_loop oob-shared
    }
    data[THREAD] = part[THREAD];
}
CASE(shared_in_a_loop) {
    tree_sum<<<1, 64>>>(ramp(48), 32);
}

__global__ void shared_bins(int *keys) {
    __shared__ int bins[16];
    atomicAdd(&bins[keys[THREAD]], 1); // bug: shared_atomic oob-shared
    __syncthreads();
    keys[THREAD] = bins[THREAD];
}
CASE(shared_atomic) {
    shared_bins<<<1, 16>>>(ramp(16));
}

__device__ __noinline__ void clear(int *data, int i) {
    data[i] = 0; // bug: shared_in_function oob-shared
}
__global__ void lend(int *out) {
    __shared__ int first[32], second[32];
    clear(first, THREAD + 1);
    clear(second, THREAD);
    clear(out, THREAD);
    __syncthreads();
    out[THREAD] = first[THREAD] + second[THREAD];
}
CASE(shared_in_function) {
    lend<<<1, 32>>>(ramp(32));
}

__global__ void overfill(int *out, const int *in) {
    __shared__ int tile[31];
    __pipeline_memcpy_async(&tile[THREAD], &in[THREAD], 4); // bug: shared_async_copy oob-shared
    __pipeline_commit();
    __pipeline_wait_prior(0);
    out[THREAD] = tile[THREAD / 2];
}
CASE(shared_async_copy) {
    overfill<<<1, 32>>>(ramp(32), ramp(32));
}

__global__ void two_locals(int *data, int i, int j) {
    int first[8], second[8];
    for (int k = 0; k < 8; k++)
        first[k] = second[k] = data[k];
    second[j] = 5;
    first[i] = 6; // bug: local_neighbour oob-local
    data[0] = first[j] + second[data[1]];
}
CASE(local_neighbour) {
    two_locals<<<1, 1>>>(ramp(8), 8, 1);
}

__global__ void local_lookup(int *data) {
    int squares[16];
    for (int k = 0; k < 16; k++)
        squares[k] = data[k] * k;
    data[THREAD] = squares[data[THREAD] - 2]; // bug: local_before oob-local
}
CASE(local_before) {
    local_lookup<<<1, 16>>>(ramp(16));
}

// Alignment.

__global__ void packed(char *bytes) {
    *(int *)(bytes + 2) = 1; // bug: misaligned_store misaligned
}
CASE(misaligned_store) {
    packed<<<1, 1>>>(ramp<char>(64));
}

__global__ void shifted(float4 *out, const float *in, const int *shift) {
    *out = *(const float4 *)(in + *shift); // bug: misaligned_vector misaligned
}
CASE(misaligned_vector) {
    shifted<<<1, 1>>>((float4 *)ramp<float>(4), ramp<float>(64), ramp(1));
}

__global__ void carve(double *out, int ints) {
    extern __shared__ int space[];
    volatile double *rest = (double *)(space + ints);
    rest[0] = 1; // bug: misaligned_shared misaligned
    *out = space[ints];
}
CASE(misaligned_shared) {
    carve<<<1, 1, 64>>>(ramp<double>(1), 3);
}

// Lifetimes.

LAST(8) // bug: freed use-after-free
CASE(freed) {
    char *data = ramp<char>(1000);
    MUST(cudaFree(data));
    last<8><<<1, 1>>>(data, 10);
}

LAST(9) // bug: freed_and_reused use-after-free
CASE(freed_and_reused) {
    char *data = ramp<char>(1000);
    MUST(cudaFree(data));
    char *fresh = ramp<char>(1000), kept;
    last<9><<<1, 1>>>(data, 10);
    MUST(cudaMemcpy(&kept, fresh + 10, 1, cudaMemcpyDeviceToHost));
    printf(" %d", kept);
}

LAST(10) // bug: freed_in_pool use-after-free
CASE(freed_in_pool) {
    char *data, *fresh;
    MUST(cudaMallocAsync(&data, 4096, 0));
    MUST(cudaFreeAsync(data, 0));
    MUST(cudaMallocAsync(&fresh, 4096, 0));
    last<10><<<1, 1>>>(data, 0);
}

__global__ void stale(const View *view) {
    view->data[3] = 1; // bug: freed_and_loaded use-after-free
}
CASE(freed_and_loaded) {
    int *data = ramp(100);
    View *view = upload<View>({{100, data}});
    stale<<<1, 1>>>(view);
    MUST(cudaFree(data));
    ramp(100);
    stale<<<1, 1>>>(view);
}

__global__ void harmless(int *data) {
    data[THREAD]++;
}
LAST(11) // bug: freed_under_graph use-after-free
CASE(freed_under_graph) {
    char *workspace;
    int *other = ramp(32);
    MUST(cudaMalloc(&workspace, 32 << 20));
    cudaGraphExec_t graph = instantiate(capture([&](cudaStream_t stream) {
        harmless<<<1, 32, 0, stream>>>(other);
        last<11><<<1, 1, 0, stream>>>(workspace, 64);
        harmless<<<1, 32, 0, stream>>>(other);
    }));
    MUST(cudaGraphLaunch(graph, 0));
    MUST(cudaFree(workspace));
    MUST(cudaGraphLaunch(graph, 0));
}

LAST(12) // bug: updated_graph oob-global
CASE(updated_graph) {
    char *data = ramp<char>(100);
    auto at = [&](size_t i) {
        return capture([&](cudaStream_t stream) { last<12><<<1, 1, 0, stream>>>(data, i); });
    };
    cudaGraphExec_t graph = instantiate(at(99));
    cudaGraphExecUpdateResultInfo outcome;
    MUST(cudaGraphLaunch(graph, 0));
    MUST(cudaGraphExecUpdate(graph, at(100), &outcome));
    MUST(cudaGraphLaunch(graph, 0));
}

LAST(13) // bug: unmapped use-after-free
CASE(unmapped) {
    char *data = map_granules("m");
    DRIVER(cuMemUnmap, CUdeviceptr(data), GRANULE);
    last<13><<<1, 1>>>(data, 0);
}

__global__ void sample(int *out, cudaTextureObject_t texture) {
    *out = tex1Dfetch<int>(texture, 0); // bug: null_texture null-resource
}
CASE(null_texture) {
    sample<<<1, 1>>>(ramp(1), 0);
}

__global__ void bindless(int *out, const cudaTextureObject_t *textures) {
    out[THREAD] = tex1Dfetch<int>(textures[THREAD], 0); // bug: destroyed_texture null-resource
}
CASE(destroyed_texture) {
    cudaTextureObject_t kept = texture_of(ramp(64), 64), gone = texture_of(ramp(64), 64);
    MUST(cudaDestroyTextureObject(gone));
    bindless<<<1, 2>>>(ramp(2), upload<cudaTextureObject_t>({kept, gone}));
}

__global__ void paint(cudaSurfaceObject_t surface) {
    surf2Dwrite(1, surface, 0, 0); // bug: destroyed_surface null-resource
}
CASE(destroyed_surface) {
    cudaSurfaceObject_t surface = new_surface();
    MUST(cudaDestroySurfaceObject(surface));
    paint<<<1, 1>>>(surface);
}

// The cases from here on each need a process of their own.

__global__ void then_assert(const int *data) {
    int value = data[32]; // bug: alone_before_assert oob-global
    assert(value == 12345);
}
CASE(alone_before_assert) {
    then_assert<<<1, 1>>>(ramp(32));
}

LAST(14) // bug: alone_before_abort oob-global
CASE(alone_before_abort) {
    last<14><<<1, 1>>>(ramp<char>(10), 10);
    cudaDeviceSynchronize();
    abort();
}

LAST(15) // bug: alone_without_waiting oob-global
CASE(alone_without_waiting) {
    last<15><<<1, 1>>>(ramp<char>(10), 10);
    exit(0);
}

__global__ void stuck(int *data, unsigned step, long n) {
    long long start = clock64();
    for (long i = THREAD; i < n && !late(start); i += step) // bug: alone_zero_step runaway-loop
        data[i]++;
}
CASE(alone_zero_step) {
    stuck<<<4, 128>>>(ramp(1024), 0, 1024);
}

__global__ void never_converges(float *data, int inner) {
    long long start = clock64();
    __shared__ float error;
    do {
        for (int i = 0; i < inner + int(data[1]); i++)
            data[32 + THREAD] += 1;
        error = data[0];
        __syncthreads();
    } while (error > 0.5f && !late(start)); // bug: alone_outer_loop runaway-loop
}
CASE(alone_outer_loop) {
    never_converges<<<1, 128>>>(ramp<float>(160), 5);
}

__global__ void deadlock(int *lock) {
    long long start = clock64();
    if (!threadIdx.x)
        while (atomicCAS(lock, 0, 1) && !late(start)) { // bug: alone_spin_lock runaway-loop
        }
    __syncthreads();
    lock[1] = 1;
}
CASE(alone_spin_lock) {
    deadlock<<<1, 128>>>(ramp(2));
}
