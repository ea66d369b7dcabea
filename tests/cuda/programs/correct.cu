// correct.cu: programs that are right but awkward for a checker. Each prints hashes of its results.
#include <cooperative_groups.h>
#include <cuda/barrier>
#include <cuda_pipeline.h>
#include <mma.h>
#include <thread>
#include <unistd.h>

#include "check_cases.h"

__global__ void gather(int *out, const int *in, const int *index) {
    out[THREAD] = in[index[THREAD]];
}

// The index is data, so that no proof can stand in for the checks.
static void gather_from(const int *in, int first, int count) {
    std::vector<int> index(count);
    for (int i = 0; i < count; i++)
        index[i] = first + i;
    int *out = ramp(count);
    gather<<<1, count>>>(out, in, upload(index));
    print(out, count);
}

CASE(one_based) {
    ramp(128);
    gather_from(ramp(128) - 1, 1, 128);
}

CASE(end_pointer) {
    int *data = ramp(128);
    ramp(128);
    gather_from(data + 128, -128, 128);
}

CASE(biased_into_a_neighbour) {
    int *before = ramp(1024), *data = ramp(1024);
    gather_from(before + 100, data - (before + 100), 1024);
}

__global__ void slab(int *shifted, long first) {
    shifted[first + THREAD] += THREAD;
}
CASE(biased_far_away) {
    int *data = ramp(256);
    slab<<<1, 256>>>(data - (1L << 33), 1L << 33);
    print(data, 256);
}

__global__ void through_difference(int *a, int *b, const int *index) {
    long distance = b - a;
    a[index[THREAD] - 1 + distance] += a[THREAD];
}
CASE(pointer_difference) {
    int *b = ramp(64);
    through_difference<<<1, 64>>>(ramp(64), b, ramp(64));
    print(b, 64);
}

// Neither of the two pointers is followed.
__global__ void relocate(int *old, int *const *bases, const long *index) {
    long distance = bases[1] - bases[0];
    old[(THREAD ? distance : distance + 1) + index[THREAD + 1] - index[0]] += THREAD;
}
CASE(relocated_pointer) {
    int *a = ramp(128), *b = ramp(128);
    relocate<<<1, 64>>>(a, upload<int *>({a, b}), ramp<long>(65));
    print(b, 128);
}

__global__ void gather_either(int *out, const int *a, const int *b, const int *index) {
    int sum = 0;
#pragma unroll
    for (int k = 0; k < 32; k++)
        sum += (index[k] & THREAD ? a : b)[index[k + THREAD]];
    out[THREAD] = sum;
}
CASE(either_with_one_biased) {
    int *before = ramp(1024), *data = ramp(1024), *out = ramp(32);
    gather_either<<<1, 32>>>(out, before, data, ramp(64));
    print(out, 32);
    // Thread 0 takes only the second.
    int distance = data - (before + 100);
    gather_either<<<1, 1>>>(out, data, before + 100, upload(std::vector<int>(32, distance)));
    print(out, 32);
}

struct Range {
    int *begin, *end;
};
__global__ void reverse_sum(int *out, const Range *ranges) {
    int sum = 0;
    for (const int *at = ranges[THREAD].end; at != ranges[THREAD].begin;)
        sum = 3 * sum + *--at;
    out[THREAD] = sum + (ranges[THREAD].begin - 1)[1];
}
CASE(loaded_end_pointers) {
    int *a = ramp(128), *b = ramp(256), *out = ramp(3);
    reverse_sum<<<1, 3>>>(out, upload<Range>({{a, a + 128}, {b, b + 256}, {b + 7, b + 9}}));
    print(out, 3);
}

__global__ void one_based_rows(int *out, int **rows) {
    for (int i = 1; i <= 128; i++)
        out[THREAD] += rows[THREAD][i];
}
CASE(loaded_one_based) {
    int *out = ramp(2);
    one_based_rows<<<1, 2>>>(out, upload<int *>({ramp(128) - 1, ramp(128) - 1}));
    print(out, 2);
}

__global__ void relax(int *from, int *to, int steps) {
    for (int step = 0; step < steps; step++) {
        to[THREAD] = from[THREAD] + from[(THREAD + 1) % 64];
        __syncthreads();
        int *other = from;
        from = to;
        to = other;
    }
}
CASE(swapped_pointers) {
    int *a = ramp(64);
    relax<<<1, 64>>>(a, ramp(64), 11);
    print(a, 64);
}

__device__ int fallback[64];
__device__ __noinline__ int twice(int *data, int i) {
    return data[i] *= 2;
}
__global__ void any_space(int *out, int *global) {
    __shared__ int shared[64];
    int local[64];
    for (int i = 0; i < 64; i++)
        local[i] = i;
    shared[THREAD] = fallback[THREAD] = THREAD;
    int *choices[] = {global, shared, local, fallback};
    int *picked = THREAD % 3 ? shared : global;
    out[THREAD] = twice(choices[global[THREAD] % 4], THREAD) + twice(shared, THREAD) +
                  twice(local, 63 - THREAD);
    out[THREAD] += picked[THREAD];
}
CASE(generic_pointers) {
    int *out = ramp(64);
    any_space<<<1, 64>>>(out, ramp(64));
    print(out, 64);
}

struct Node {
    Node *next;
    long value;
};
__global__ void walk(long *out, const Node *node) {
    for (; node; node = (const Node *)(uintptr_t(node->next) & ~1UL))
        *out = 3 * *out + node->value;
}
CASE(tagged_links) {
    Node *head = nullptr;
    for (long i = 0; i < 40; i++)
        head = upload<Node>({{(Node *)(uintptr_t(head) | i % 2), i}});
    long *out = ramp<long>(1);
    walk<<<1, 1>>>(out, head);
    print(out, 1);
}

__global__ void aligned_up(int *out, char *bytes) {
    int4 *wide = (int4 *)((uintptr_t(bytes) + 15) / 16 * 16);
    out[THREAD] = wide[THREAD].y + bytes[uintptr_t(bytes) % 16];
}
CASE(rounded_pointer) {
    int *out = ramp(7);
    aligned_up<<<1, 7>>>(out, ramp<char>(128) + 3);
    print(out, 7);
}

__global__ void optional(int *out, const int *bias, const int *unused, int n) {
    out[THREAD] += bias ? bias[THREAD] : 1;
    for (int i = 0; i < n; i++)
        out[THREAD] += unused[i];
}
CASE(unused_bad_pointers) {
    int *out = ramp(32), *gone = ramp(32);
    MUST(cudaFree(gone));
    optional<<<1, 32>>>(out, nullptr, gone, 0);
    print(out, 32);
}

__device__ int counter = 5;
__device__ int *counter_address = &counter;
__constant__ int scales[8];
__managed__ int managed_total;
__global__ void use_variables(int *out, const int *index) {
    out[THREAD] = scales[index[THREAD] % 8] + counter;
    __syncthreads();
    atomicAdd(counter_address, 1);
    atomicAdd(&managed_total, index[THREAD]);
}
CASE(module_variables) {
    int *out = ramp(32), total;
    for (int round = 1; round < 3; round++) {
        int values[8] = {round, 2, 3, 4, 5, 6, 7, 8 * round};
        MUST(cudaMemcpyToSymbol(scales, values, sizeof values));
        use_variables<<<1, 32>>>(out, ramp(32));
        print(out, 32);
    }
    MUST(cudaMemcpyFromSymbol(&total, counter, sizeof total));
    printf(" %d %d", total, managed_total);
}

struct Shape {
    __device__ virtual int area(const int *sides) const = 0;
};
struct Square : Shape {
    __device__ int area(const int *sides) const override {
        return sides[THREAD] * sides[THREAD];
    }
};
__global__ void make_shape(Shape **shape, const int *index) {
    shape[*index - 1] = new Square;
}
__global__ void use_shape(int *out, Shape **shape) {
    out[THREAD] = (*shape)->area(out);
}
CASE(virtual_calls) {
    Shape **shape = upload<Shape *>({nullptr});
    int *out = ramp(8);
    make_shape<<<1, 1>>>(shape, ramp(1));
    use_shape<<<1, 8>>>(out, shape);
    print(out, 8);
}

__global__ void on_heap(int **slots, int *out) {
    int *own = (int *)malloc(16 * sizeof(int));
    for (int i = 0; i < 16; i++)
        own[i] = i * THREAD;
    slots[THREAD] = own;
    __syncthreads();
    out[THREAD] = slots[(THREAD + 1) % 32][out[THREAD] % 16];
}
CASE(device_heap) {
    int *out = ramp(32), **slots = upload(std::vector<int *>(32)), *kept;
    MUST(cudaFree(ramp(4 << 20)));
    on_heap<<<1, 32>>>(slots, out);
    print(out, 32);
    MUST(cudaMemcpy(&kept, slots + 3, sizeof kept, cudaMemcpyDeviceToHost));
    gather_from(kept, 0, 16);
}

__global__ void chatty(const int *index) {
    printf(" %s=%d", *index > 1 ? "many" : "one", index[*index]);
}
CASE(device_printf) {
    fflush(stdout);
    chatty<<<1, 1>>>(ramp(2));
}

CASE(adjacent_mappings) {
    int *data = (int *)map_granules("mm-m");
    MUST(cudaMemset(data, 1, 2 * GRANULE));
    MUST(cudaMemset(data + 3 * GRANULE / 4, 2, GRANULE));
    gather_from(data, GRANULE / 4 - 16, 32);
    gather_from(data, 3 * GRANULE / 4, 32);
}

CASE(host_memory) {
    int *pinned, *registered = (int *)aligned_alloc(4096, 8192), *managed;
    MUST(cudaMallocHost(&pinned, 4096));
    MUST(cudaMallocManaged(&managed, 4096));
    MUST(cudaStreamAttachMemAsync(0, managed, 4096, cudaMemAttachGlobal));
    MUST(cudaHostRegister(registered, 4096, cudaHostRegisterMapped));
    MUST(cudaHostRegister(registered + 1024, 4096, cudaHostRegisterMapped));
    for (int i = 0; i < 1024; i++)
        pinned[i] = managed[i] = registered[i] = registered[1024 + i] = i;
    gather_from(pinned, 0, 1024);
    gather_from(managed, 0, 1024);
    gather_from(registered, 512, 1024);
}

__global__ void slow_chain(int *out, int **holder, long long cycles) {
    for (long long start = clock64(); clock64() - start < cycles;) {
    }
    out[THREAD] += (*holder)[THREAD];
}
CASE(freed_in_stream_order) {
    int *out = ramp(32), **holder = upload<int *>({nullptr});
    for (int round = 0; round < 300; round++) {
        int *data;
        MUST(cudaMallocAsync(&data, 128 + round % 3 * 512, 0));
        MUST(cudaMemsetAsync(data, round, 128));
        MUST(cudaMemcpyAsync(holder, &data, sizeof data, cudaMemcpyHostToDevice));
        slow_chain<<<1, 32>>>(out, holder, round ? 0 : 20000000);
        MUST(cudaFreeAsync(data, 0));
    }
    print(out, 32);
}

CASE(reused_addresses) {
    int *out = ramp(64), *index = ramp(64);
    for (int round = 0; round < 400; round++) {
        int *data = ramp(65 + round % 5 * 200);
        gather<<<1, 64>>>(out, data, index);
        MUST(cudaFree(data));
    }
    print(out, 64);
}

CASE(refused_calls) {
    char host[200];
    char *data = ramp<char>(100), *pinned, *pooled, *managed;
    MUST(cudaMallocHost(&pinned, 100));
    MUST(cudaMallocAsync(&pooled, 100, 0));
    MUST(cudaMallocManaged(&managed, 100));
    for (char *to : {data, pinned, pooled, managed}) {
        printf(" %d", cudaMemcpy(to, ramp<char>(200), 200, cudaMemcpyDefault));
        printf(" %d", cudaMemset(to, 0, 101));
    }
    printf(" %d", cudaMemcpy(host, data, 101, cudaMemcpyDeviceToHost));
    gather<<<1, 2048>>>(ramp(1), ramp(1), ramp(1));
    printf(" %d", cudaGetLastError());
    gather<<<1, 1, 1 << 20>>>(ramp(1), ramp(1), ramp(1));
    printf(" %d", cudaGetLastError());
    size_t size;
    DRIVER(cuMemGetAddressRange, nullptr, &size, CUdeviceptr(data));
    printf(" %zu", size);
}

CASE(graphs) {
    int *out = ramp(32), *index = ramp(32), *a = ramp(64), *b = ramp(64) + 9;
    auto from = [&](int *in) {
        return capture([&](cudaStream_t stream) {
            int *scratch;
            MUST(cudaMallocAsync(&scratch, 33 * sizeof(int), stream));
            MUST(cudaMemsetAsync(scratch, 0, 33 * sizeof(int), stream));
            gather<<<1, 32, 0, stream>>>(scratch, in, index);
            gather<<<1, 32, 0, stream>>>(out, scratch, index);
            MUST(cudaFreeAsync(scratch, stream));
        });
    };
    cudaGraphExec_t with_memory = instantiate(from(a));
    for (int round = 0; round < 2; round++) {
        MUST(cudaGraphLaunch(with_memory, 0));
        print(out, 32);
        MUST(cudaFree(ramp(10)));
    }
    auto plain = [&](int *in) {
        return capture([&](cudaStream_t stream) { gather<<<1, 32, 0, stream>>>(out, in, index); });
    };
    cudaGraph_t outer, first = plain(a);
    cudaGraphNode_t node;
    size_t count = 1;
    cudaGraphExec_t graph;
    cudaGraphExecUpdateResultInfo outcome;
    MUST(cudaGraphInstantiate(&graph, first));
    MUST(cudaGraphLaunch(graph, 0));
    MUST(cudaGraphExecUpdate(graph, plain(b), &outcome));
    MUST(cudaGraphLaunch(graph, 0));
    print(out, 32);
    cudaKernelNodeParams parameters;
    MUST(cudaGraphGetNodes(first, &node, &count));
    MUST(cudaGraphKernelNodeGetParams(node, &parameters));
    printf(" %d", parameters.func == (void *)gather);
    MUST(cudaGraphExecKernelNodeSetParams(graph, node, &parameters));
    MUST(cudaGraphLaunch(graph, 0));
    print(out, 32);
    MUST(cudaGraphCreate(&outer, 0));
    MUST(cudaGraphAddChildGraphNode(&node, outer, nullptr, 0, plain(b + 1)));
    MUST(cudaGraphLaunch(instantiate(outer), 0));
    print(out, 32);
}

__global__ void wait_for_host(volatile int *flag, int *out) {
    long long start = clock64();
    while (!*flag && !late(start)) {
    }
    out[*flag] = 9;
}
CASE(waits_for_the_host) {
    int *flag, *out = ramp(2);
    MUST(cudaMallocHost(&flag, sizeof(int)));
    *flag = 0;
    wait_for_host<<<1, 1>>>(flag, out);
    usleep(300000);
    *flag = 1;
    print(out, 2);
}

__global__ void whole_grid(int *data, const int *index, int n) {
    int value = 0;
    for (int k = 0; k < 8; k++)
        value += data[index[(THREAD + k * 77) % n] - 1];
    cooperative_groups::this_grid().sync();
    data[THREAD] = value;
}
CASE(full_cooperative_grid) {
    int blocks, processors;
    MUST(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, whole_grid, 256, 0));
    MUST(cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, 0));
    int n = blocks * processors * 256, *data = ramp(n), *index = ramp(n);
    void *arguments[] = {&data, &index, &n};
    MUST(cudaLaunchCooperativeKernel((void *)whole_grid, blocks * processors, 256, arguments));
    print(data, n);
}

__global__ void __launch_bounds__(1024) hungry(float *data, const int *index) {
    float kept[48];
#pragma unroll
    for (int k = 0; k < 48; k++)
        kept[k] = data[index[(THREAD + k) % 1024] - 1];
    __syncthreads();
    float sum = 0;
#pragma unroll
    for (int k = 0; k < 48; k++)
        sum = sum * kept[47 - k] / 1000 + kept[k] * 0.37f - sinf(kept[k]);
    data[THREAD] = sum;
}
CASE(many_registers) {
    float *data = ramp<float>(1024);
    hungry<<<1, 1024>>>(data, ramp(1024));
    print(data, 1024);
}

// Each difference is fused by ptxas, with a checked store between it and its products.
template <class T> __global__ void cross(T *out, const T *in, const int *index) {
    T a = in[THREAD] / T(7), b = in[THREAD + 1] / T(3), c = in[THREAD + 2] / T(11);
    T first = a * b, second = b * c, third = c * a, fourth = a * a;
    out[index[THREAD] - 1] = first - second;
    out[index[THREAD] + 63] = third - fourth;
}
template <class T> static void cross_in() {
    T *out = ramp<T>(128);
    cross<<<1, 64>>>(out, ramp<T>(66), ramp(64));
    print(out, 128);
}
CASE(fused_products) {
    cross_in<float>();
    cross_in<double>();
    cross_in<half>();
}

__global__ void carved(int *data, int words) {
    extern __shared__ int space[];
    short *tail = (short *)(space + words - 32);
    space[data[THREAD] * 300] = THREAD;
    tail[data[THREAD] - 1] = 3;
    __syncthreads();
    data[THREAD] = space[data[THREAD] * 300] + tail[63 - THREAD];
}
CASE(large_dynamic_shared) {
    for (int size : {80000, 96000}) { /* The second comes after the kernel has been compiled. */
        int *data = ramp(64);
        MUST(cudaFuncSetAttribute(carved, cudaFuncAttributeMaxDynamicSharedMemorySize, size));
        carved<<<1, 64, size>>>(data, size / 4);
        print(data, 64);
    }
}

__global__ void masked_copy(int *out, const int *in, int n) {
    __shared__ int4 tile[32];
    int bytes = max(0, min(16, (n - 4 * THREAD) * 4));
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(
                     unsigned(__cvta_generic_to_shared(&tile[THREAD]))),
                 "l"(in + 4 * THREAD), "r"(bytes));
    asm volatile("cp.async.wait_all;" ::: "memory");
#else
    tile[THREAD] = {bytes ? in[4 * THREAD] : 0};
#endif
    out[THREAD] = tile[THREAD].x + tile[THREAD].w;
}
CASE(masked_async_copy) {
    int *out = ramp(32);
    masked_copy<<<1, 32>>>(out, ramp(41), 41);
    print(out, 32);
}

__global__ void bulk_copy(int *out, const int *in) {
    extern __shared__ __align__(16) int space[];
#pragma nv_diag_suppress static_var_with_dynamic_init
    __shared__ cuda::barrier<cuda::thread_scope_block> arrived;
    if (!THREAD)
        init(&arrived, 1);
    __syncthreads();
    if (!THREAD) {
        cuda::memcpy_async(space, in, cuda::aligned_size_t<16>(256), arrived);
        arrived.arrive_and_wait();
    }
    __syncthreads();
    out[THREAD] = space[out[THREAD] - 1];
}
CASE(bulk_copies) {
    int *out = ramp(64);
    bulk_copy<<<1, 64, 256>>>(out, ramp(64));
    print(out, 64);
}

__global__ void tensor_tile(float *out, const int *index) {
    using namespace nvcuda::wmma;
    __shared__ half tile[256];
    for (int i = THREAD; i < 256; i += 32)
        tile[index[i] - 1] = __int2half_rn(i % 7);
    __syncwarp();
    fragment<matrix_a, 16, 16, 16, half, row_major> a;
    fragment<matrix_b, 16, 16, 16, half, col_major> b;
    fragment<accumulator, 16, 16, 16, float> c;
    fill_fragment(c, 0);
    load_matrix_sync(a, tile, 16);
    load_matrix_sync(b, tile, 16);
    mma_sync(c, a, b, c);
    store_matrix_sync(out, c, 16, mem_row_major);
}
CASE(tensor_cores) {
    float *out = ramp<float>(256);
    tensor_tile<<<1, 32>>>(out, ramp(256));
    print(out, 256);
}

#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 900
#define CLUSTER(code) code
#else
#define CLUSTER(code)
#endif
__global__ void exchange(int *data) {
    CLUSTER(__shared__ int tile[32]; auto cluster = cooperative_groups::this_cluster();
            tile[threadIdx.x] = data[THREAD]; cluster.sync();
            data[THREAD] =
                cluster.map_shared_rank(tile, cluster.block_rank() ^ 1)[data[THREAD] % 32] +
                tile[data[THREAD] % 32];
            cluster.sync();)
}
CASE(clusters) {
    int *data = ramp(128), major;
    MUST(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, 0));
    cudaLaunchAttribute pairs = {cudaLaunchAttributeClusterDimension};
    pairs.val.clusterDim = {2, 1, 1};
    cudaLaunchConfig_t config = {4, 32, 0, 0, &pairs, major >= 9};
    MUST(cudaLaunchKernelEx(&config, exchange, data));
    print(data, 128);
}

__global__ void sample(int *out, cudaTextureObject_t direct, const cudaTextureObject_t *more,
                       cudaSurfaceObject_t surface) {
    surf2Dwrite(THREAD, surface, 4 * THREAD, 0);
    out[THREAD] = tex1Dfetch<int>(direct, THREAD + 40) + tex1Dfetch<int>(more[THREAD % 2], THREAD);
}
CASE(textures) {
    int *out = ramp(32);
    MUST(cudaDestroyTextureObject(texture_of(out, 32)));
    cudaTextureObject_t a = texture_of(ramp(64), 64), b = texture_of(ramp(16), 16);
    sample<<<1, 32>>>(out, a, upload<cudaTextureObject_t>({a, b}), new_surface());
    print(out, 32);
}

struct Large {
    int values[1500];
    int *out;
};
__global__ void large_argument(const __grid_constant__ Large large, const int *index) {
    large.out[index[THREAD] - 1] = large.values[index[THREAD] * 40];
}
CASE(large_arguments) {
    Large large = {{}, ramp(32)};
    for (int i = 0; i < 1500; i++)
        large.values[i] = i;
    large_argument<<<1, 32>>>(large, ramp(32));
    print(large.out, 32);
}

__global__ void step(int *data, int k) {
    data[(k * 7 + THREAD) % 997] += k;
}
CASE(threads_and_changing_arguments) {
    int *data[4];
    std::vector<std::thread> threads;
    for (int *&own : data)
        threads.emplace_back([&own] {
            own = ramp(998);
            int *index = ramp(32), *out = ramp(32);
            for (int k = 0; k < 500; k++) {
                step<<<1, 32, 0, cudaStreamPerThread>>>(own + 1, k);
                gather<<<1, 32, 0, cudaStreamPerThread>>>(out, own + k, index);
                if (k % 100 == 0)
                    MUST(cudaFree(ramp(100)));
            }
            MUST(cudaStreamSynchronize(cudaStreamPerThread));
        });
    for (int i = 0; i < 4; i++) {
        threads[i].join();
        print(data[i], 998);
    }
}

CASE(device_reset) {
    gather_from(ramp(32) + 1, 0, 31);
    MUST(cudaFree(ramp(32)));
    MUST(cudaDeviceReset());
    gather_from(ramp(32) + 1, 0, 31);
}
