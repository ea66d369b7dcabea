// kernels.cu: the kernels that check.py times.
//
//     kernels ROUNDS [NAME]   prints each kernel's median microseconds, and a hash of its results
//     kernels short [NAME]    runs each once, with a buffer one element short
//     kernels launches        prints the microseconds that a launch takes
//
// A comment `short: NAME` marks the line that then leaves the buffer.
#include <algorithm>
#include <chrono>
#include <numeric>
#include <random>
#include <string>
#include <vector>

#include "timing.cuh"

#define THREAD (blockIdx.x * blockDim.x + threadIdx.x)

__global__ void saxpy(float *out, const float *x, const float *y, float a, int n) {
    int i = THREAD;
    if (i < n)
        out[i] = a * x[i] + y[i]; // short: saxpy
}

__global__ void strided(float4 *out, const float4 *in, int n) {
    for (int i = THREAD; i < n; i += gridDim.x * blockDim.x)
        out[i] = in[i]; // short: strided
}

__global__ void stencil(float *out, const float *in, int n) {
    int x = THREAD;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < 1 || y < 1 || x >= n - 1 || y >= n - 1)
        return;
    float sum = 0;
    for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++)
            sum += in[(y + dy) * n + x + dx]; // short: stencil
    out[y * n + x] = sum / 9;
}

__global__ void matmul(float *c, const float *a, const float *b, int n) {
    int x = THREAD;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= n || y >= n)
        return;
    float sum = 0;
    for (int k = 0; k < n; k++)
        sum += a[y * n + k] * b[k * n + x]; // short: matmul
    c[y * n + x] = sum;
}

__global__ void tiled(float *c, const float *a, const float *b, int n) {
    __shared__ float left[16][16], right[16][16];
    int tx = threadIdx.x, ty = threadIdx.y;
    int x = blockIdx.x * 16 + tx, y = blockIdx.y * 16 + ty;
    float sum = 0;
    for (int t = 0; t < n; t += 16) {
        left[ty][tx] = y < n && t + tx < n ? a[y * n + t + tx] : 0; // short: tiled
        right[ty][tx] = x < n && t + ty < n ? b[(t + ty) * n + x] : 0;
        __syncthreads();
        for (int k = 0; k < 16; k++)
            sum += left[ty][k] * right[k][tx];
        __syncthreads();
    }
    if (x < n && y < n)
        c[y * n + x] = sum;
}

__global__ void reduce(float *out, const float *in, int n) {
    extern __shared__ float part[];
    int i = THREAD;
    part[threadIdx.x] = i < n ? in[i] : 0; // short: reduce
    __syncthreads();
    for (unsigned half = blockDim.x / 2; half; half /= 2) {
        if (threadIdx.x < half)
            part[threadIdx.x] += part[threadIdx.x + half];
        __syncthreads();
    }
    if (!threadIdx.x)
        out[blockIdx.x] = part[0];
}

__global__ void transpose(float *out, const float *in, int n) {
    __shared__ float tile[32][33];
    for (int j = 0; j < 32; j += 8) {
        int row = blockIdx.y * 32 + threadIdx.y + j;
        tile[threadIdx.y + j][threadIdx.x] = in[row * n + THREAD]; // short: transpose
    }
    __syncthreads();
    for (int j = 0; j < 32; j += 8) {
        int row = blockIdx.x * 32 + threadIdx.y + j;
        out[row * n + blockIdx.y * 32 + threadIdx.x] = tile[threadIdx.x][threadIdx.y + j];
    }
}

__constant__ float taps[17];

__global__ void filter(float *out, const float *in, int n) {
    int i = THREAD;
    if (i >= n)
        return;
    float sum = 0;
    for (int k = 0; k < 17; k++)
        sum += taps[k] * in[i + k]; // short: filter
    out[i] = sum;
}

__global__ void nbody(float *out, const float4 *bodies, int n) {
    float4 me = bodies[THREAD % (n - 1)];
    float pull = 0;
    for (int j = 0; j < n; j++) {
        float4 other = bodies[j]; // short: nbody
        float dx = other.x - me.x, dy = other.y - me.y, dz = other.z - me.z;
        float inverse = rsqrtf(dx * dx + dy * dy + dz * dz + 0.01f);
        pull += dx * other.w * inverse * inverse * inverse;
    }
    out[THREAD] = pull;
}

__global__ void softmax(float *out, const float *in, int columns) {
    int row = THREAD / 32 * columns;
    float sum = 0;
    for (int c = threadIdx.x % 32; c < columns; c += 32)
        sum += __expf(in[row + c]);
    for (int lanes = 16; lanes; lanes /= 2)
        sum += __shfl_xor_sync(~0u, sum, lanes);
    for (int c = threadIdx.x % 32; c < columns; c += 32)
        out[row + c] = __expf(in[row + c]) / sum; // short: softmax
}

__global__ void escape(int *out, int n, int limit) {
    int i = THREAD;
    float cx = i % n * 3.0f / n - 2, cy = i / n * 2.0f / n - 1, x = 0, y = 0;
    int steps = 0;
    for (; steps < limit && x * x + y * y < 4; steps++) {
        float next = x * x - y * y + cx;
        y = 2 * x * y + cy;
        x = next;
    }
    out[i] = steps; // short: escape
}

// From here on, addresses depend on data.

__global__ void gather(float *out, const float *table, const int *index, int n) {
    int i = THREAD;
    if (i < n)
        out[i] = table[index[i]]; // short: gather
}

__global__ void histogram(int *bins, const int *keys, int n) {
    for (int i = THREAD; i < n; i += gridDim.x * blockDim.x)
        atomicAdd(&bins[keys[i]], 1); // short: histogram
}

__global__ void sparse(float *y, const float *x, const int *starts, const int *columns,
                       const float *values, int rows) {
    int row = THREAD;
    if (row >= rows)
        return;
    float sum = 0;
    for (int j = starts[row]; j < starts[row + 1]; j++)
        sum += values[j] * x[columns[j]]; // short: sparse
    y[row] = sum;
}

__global__ void search(int *out, const int *sorted, const int *keys, int n) {
    int key = keys[THREAD];
    int low = 0, high = n;
    while (low < high) {
        int middle = (low + high) / 2;
        if (sorted[middle] < key) // short: search
            low = middle + 1;
        else
            high = middle;
    }
    out[THREAD] = low;
}

struct Node {
    Node *next;
    long value;
};

__global__ void chase(long *out, Node *const *heads, int hops) {
    const Node *node = heads[THREAD];
    long sum = 0;
    for (int hop = 0; hop < hops; hop++) {
        Node copy = *node; // short: chase
        sum += copy.value;
        node = copy.next;
    }
    out[THREAD] = sum;
}

__global__ void batched(float *out, float *const *rows, int columns) {
    const float *row = rows[blockIdx.x];
    float sum = 0;
    for (int c = threadIdx.x; c < columns; c += blockDim.x)
        sum += row[c]; // short: batched
    out[THREAD] = sum;
}

__global__ void frontier(int *next, const int *level, const int *starts, const int *edges, int n) {
    int v = THREAD;
    if (v >= n || level[v] % 4)
        return;
    for (int e = starts[v]; e < starts[v + 1]; e++)
        next[edges[e]] = 1; // short: frontier
}

// Each thread visits cells of uneven size, so its warp parts and meets again in every round.
__global__ void forces(float *out, const float *x, const int *starts, const int *cells, int n) {
    float own = x[threadIdx.x], sum = 0;
    for (int k = 0; k < 16; k++) {
        int cell = cells[(THREAD + 977 * k) % n];
        for (int j = starts[cell]; j <= starts[cell] + cell % 8; j++) {
            float gap = x[j] - own; // short: forces
            sum += gap / sqrtf(gap * gap + 0.01f);
        }
        for (int step = 0; step < 64; step++)
            sum = sum * (0.5f - sum * 0.001f) + own;
    }
    out[THREAD] = sum;
}

__global__ void touch(int *out, int i) {
    out[i & 1023] = i;
}

static bool cut;
static int rounds;
static const char *only;
static std::mt19937 dice;
static std::vector<void *> buffers;

// Only the one `victim` of a kernel loses an element.
template <class T> static T *upload(const std::vector<T> &host, bool victim = false) {
    size_t size = (host.size() - (victim && cut)) * sizeof(T);
    T *device;
    must(cudaMalloc(&device, size));
    must(cudaMemcpy(device, host.data(), size, cudaMemcpyHostToDevice));
    buffers.push_back(device);
    return device;
}

template <class T> static T *zeros(size_t count, bool victim = false) {
    return upload(std::vector<T>(count), victim);
}

template <class T = float> static T *noise(size_t count, bool victim = false) {
    std::vector<T> host(count);
    float *values = (float *)host.data();
    for (size_t i = 0; i < count * sizeof(T) / sizeof(float); i++)
        values[i] = (uint32_t)(i * 2654435761u) / 4294967296.0f;
    return upload(host, victim);
}

// The last value is always among them.
static int *indices(size_t count, int below) {
    std::vector<int> host(count);
    for (int &index : host)
        index = dice() % below;
    host[0] = below - 1;
    return upload(host);
}

static int *multiples(size_t count, int of, bool victim = false) {
    std::vector<int> host(count);
    for (size_t i = 0; i < count; i++)
        host[i] = i * of;
    return upload(host, victim);
}

template <class Out, class... Parameters, class... Arguments>
static void measure(const char *name, void (*kernel)(Out *, Parameters...), dim3 grid, dim3 block,
                    size_t results, bool victim, Arguments... arguments) {
    Out *out = zeros<Out>(results, victim);
    size_t shared = name == std::string("reduce") ? block.x * sizeof(float) : 0;
    print_row(name, rounds, out, (results - (victim && cut)) * sizeof(Out),
              [&] { kernel<<<grid, block, shared>>>(out, arguments...); });
    for (void *buffer : buffers)
        must(cudaFree(buffer));
    buffers.clear();
}

#define MEASURE(kernel, ...)                     \
    if (!only || only == std::string(#kernel)) { \
        dice.seed(1);                            \
        measure(#kernel, kernel, __VA_ARGS__);   \
    }

static Node **shuffled_list(int count, int heads) {
    std::vector<int> order(count);
    std::iota(order.begin(), order.end(), 0);
    std::shuffle(order.begin(), order.end(), dice);
    Node *nodes = zeros<Node>(count, true);
    std::vector<Node> host(count);
    for (int i = 0; i < count; i++)
        host[order[i]] = {nodes + order[(i + 1) % count], i};
    must(cudaMemcpy(nodes, host.data(), (count - cut) * sizeof(Node), cudaMemcpyHostToDevice));
    // A blocked load gives a null link, so the short run takes only one hop.
    std::vector<Node *> starts(heads);
    for (int i = 0; i < heads; i++)
        starts[i] = nodes + (count - 1 - i * 7L % count);
    return upload(starts);
}

static float **separate_rows(int count, int columns) {
    std::vector<float *> rows(count);
    for (int i = 0; i < count; i++)
        rows[i] = noise(columns, i == 5);
    return upload(rows);
}

static void measure_kernels() {
    const int n = 1 << 23, side = 2048, small = 1000, rows = 1 << 19;
    const float weights[17] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 8, 7, 6, 5, 4, 3, 2, 1};
    const dim3 square(16, 16), wide(32, 8);
    must(cudaMemcpyToSymbol(taps, weights, sizeof weights));
    MEASURE(saxpy, n / 256, 256, n, true, noise(n), noise(n), 2.0f, n)
    MEASURE(strided, 1056, 256, n / 2, true, noise<float4>(n / 2), n / 2)
    MEASURE(stencil, dim3(side / 16, side / 4), wide, 4 * side * side, false,
            noise(4 * side * side, true), 2 * side)
    MEASURE(matmul, dim3(63, 63), square, small * small, false, noise(small * small, true),
            noise(small * small), small)
    MEASURE(tiled, dim3(63, 63), square, small * small, false, noise(small * small, true),
            noise(small * small), small)
    MEASURE(reduce, n / 256, 256, n / 256, false, noise(n, true), n)
    MEASURE(transpose, dim3(side / 16, side / 16), wide, 4 * side * side, false,
            noise(4 * side * side, true), 2 * side)
    MEASURE(filter, n / 256, 256, n, false, noise(n + 16, true), n)
    MEASURE(nbody, 528, 256, 528 * 256, false, noise<float4>(4096, true), 4096)
    MEASURE(softmax, n / 1024 / 8, 256, n, true, noise(n), 1024)
    MEASURE(escape, side * side / 256, 256, side * side, true, side, 256)
    MEASURE(gather, n / 256, 256, n, false, noise(n, true), indices(n, n), n)
    MEASURE(histogram, 1056, 256, 1 << 16, true, indices(n, 1 << 16), n)
    MEASURE(sparse, rows / 256, 256, rows, false, noise(rows, true), multiples(rows + 1, 16),
            indices(16 * rows, rows), noise(16 * rows), rows)
    MEASURE(search, 4096, 256, 1 << 20, false, multiples(n, 1, true), indices(1 << 20, n), n)
    MEASURE(chase, 1024, 256, 1 << 18, false, shuffled_list(1 << 22, 1 << 18), cut ? 1 : 32)
    MEASURE(batched, 2048, 256, 2048 * 256, false, separate_rows(2048, 8192), 8192)
    MEASURE(frontier, rows / 256, 256, rows, true, multiples(rows, 1), multiples(rows + 1, 16),
            indices(16 * rows, rows), rows)
    MEASURE(forces, rows / 512, 256, rows / 2, false, noise(1024, true), multiples(128, 8),
            indices(rows, 128), rows)
}

// The host's time for a launch, in bursts that are too short to fill the queue.
template <class Launch> static void measure_launch(const char *name, Launch launch) {
    std::vector<double> times;
    for (int burst = 0; burst < 200; burst++) {
        auto start = std::chrono::steady_clock::now();
        for (int i = 0; i < 200; i++)
            launch(200 * burst + i);
        std::chrono::duration<double, std::micro> took = std::chrono::steady_clock::now() - start;
        times.push_back(took.count() / 200);
        must(cudaDeviceSynchronize());
    }
    std::sort(times.begin(), times.end());
    printf("%s %.3f 0\n", name, times[times.size() / 2]);
}

static void measure_launches() {
    int *out = zeros<int>(1024);
    float *values = noise(1024), *picked = zeros<float>(32);
    int *index = indices(32, 1024);
    measure_launch("proved", [&](int) { touch<<<1, 32>>>(out, 1); });
    measure_launch("checked", [&](int) { gather<<<1, 32>>>(picked, values, index, 32); });
    measure_launch("changing", [&](int i) { touch<<<1, 32>>>(out, i); });
}

int main(int argc, char **argv) {
    std::string mode = argc > 1 ? argv[1] : "21";
    cut = mode == "short";
    rounds = atoi(mode.c_str());
    only = argc > 2 ? argv[2] : nullptr;
    if (mode == "launches")
        measure_launches();
    else
        measure_kernels();
}
