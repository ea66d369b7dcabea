// check_cases.h: what the guilty and the correct programs share. Each runs the cases that its
// arguments name.
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <cuda.h>
#include <map>
#include <string>
#include <vector>

#define THREAD int(blockIdx.x * blockDim.x + threadIdx.x)

static std::map<std::string, void (*)()> cases;
#define CASE(name)                                           \
    static void name##_case();                               \
    static bool name##_known = (cases[#name] = name##_case); \
    static void name##_case()

#define MUST(call) must(int(call), __LINE__)
static void must(int error, int line) {
    if (error) {
        printf("error %d at line %d\n", error, line);
        exit(3);
    }
}

template <class T> static T *upload(const std::vector<T> &host) {
    T *device;
    MUST(cudaMalloc(&device, host.size() * sizeof(T)));
    MUST(cudaMemcpy(device, host.data(), host.size() * sizeof(T), cudaMemcpyHostToDevice));
    return device;
}

// 1, 2, 3 and so on.
template <class T = int> static T *ramp(size_t count) {
    std::vector<T> host(count);
    for (size_t i = 0; i < count; i++)
        host[i] = T(int(i + 1));
    return upload(host);
}

template <class T> static void print(const T *device, size_t count) {
    std::vector<unsigned char> bytes(count * sizeof(T));
    MUST(cudaDeviceSynchronize());
    MUST(cudaMemcpy(bytes.data(), device, bytes.size(), cudaMemcpyDefault));
    uint64_t hash = 0;
    for (unsigned char byte : bytes)
        hash = hash * 1099511628211u + byte;
    printf(" %016lx", hash);
}

template <class Function> static Function *driver(const char *name) {
    void *function;
    MUST(cudaGetDriverEntryPointByVersion(name, &function, 12000, cudaEnableDefault));
    return (Function *)function;
}
#define DRIVER(name, ...) MUST(driver<decltype(name)>(#name)(__VA_ARGS__))

enum { GRANULE = 2 << 20 };

// Reserves four granules, and maps those that `pattern` marks: 'm' for use, 'n' with no access.
static char *map_granules(const char *pattern) {
    CUmemAllocationProp kind = {CU_MEM_ALLOCATION_TYPE_PINNED};
    kind.location = {CU_MEM_LOCATION_TYPE_DEVICE, 0};
    CUmemAccessDesc access = {kind.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    CUdeviceptr base;
    DRIVER(cuMemAddressReserve, &base, 4 * GRANULE, 0, 0, 0);
    for (int i = 0; pattern[i]; i++) {
        CUmemGenericAllocationHandle memory;
        if (pattern[i] == '-')
            continue;
        DRIVER(cuMemCreate, &memory, GRANULE, &kind, 0);
        DRIVER(cuMemMap, base + i * GRANULE, GRANULE, 0, memory, 0);
        if (pattern[i] == 'm')
            DRIVER(cuMemSetAccess, base + i * GRANULE, GRANULE, &access, 1);
    }
    return (char *)base;
}

static cudaTextureObject_t texture_of(int *data, size_t count) {
    cudaResourceDesc resource = {cudaResourceTypeLinear};
    resource.res.linear = {data, cudaCreateChannelDesc<int>(), count * sizeof(int)};
    cudaTextureDesc sampling = {};
    cudaTextureObject_t texture;
    MUST(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr));
    return texture;
}

static cudaSurfaceObject_t new_surface() {
    cudaChannelFormatDesc format = cudaCreateChannelDesc<int>();
    cudaResourceDesc resource = {cudaResourceTypeArray};
    MUST(cudaMallocArray(&resource.res.array.array, &format, 64, 1, cudaArraySurfaceLoadStore));
    cudaSurfaceObject_t surface;
    MUST(cudaCreateSurfaceObject(&surface, &resource));
    return surface;
}

template <class Work> static cudaGraph_t capture(Work work) {
    cudaStream_t stream;
    cudaGraph_t graph;
    MUST(cudaStreamCreate(&stream));
    MUST(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    work(stream);
    MUST(cudaStreamEndCapture(stream, &graph));
    return graph;
}

static cudaGraphExec_t instantiate(cudaGraph_t graph) {
    cudaGraphExec_t executable;
    MUST(cudaGraphInstantiate(&executable, graph));
    MUST(cudaGraphDestroy(graph));
    return executable;
}

// An endless loop's second way out.
__device__ inline bool late(long long start) {
    return clock64() - start > 3000000000LL;
}

int main(int argc, char **argv) {
    MUST(cudaFree(nullptr));
    for (int i = 1; i < argc; i++) {
        printf("%s:", argv[i]);
        cases.at(argv[i])();
        MUST(cudaGetLastError());
        MUST(cudaDeviceSynchronize());
        printf("\n");
        fflush(stdout);
    }
}
