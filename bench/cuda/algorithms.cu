// algorithms.cu: CUB's algorithms, which check.py times: algorithms ROUNDS ELEMENTS
#include <cub/cub.cuh>
#include <random>

#include "timing.cuh"

enum { SEGMENT = 1000, BINS = 256, SCRATCH = 1 << 28 };

struct is_even {
    __device__ bool operator()(int value) const {
        return !(value & 1);
    }
};

template <class Value> static int *make(int count, Value value) {
    std::vector<int> host(count);
    for (int i = 0; i < count; i++)
        host[i] = value(i);
    int *device;
    must(cudaMalloc(&device, count * sizeof *device));
    must(cudaMemcpy(device, host.data(), count * sizeof *device, cudaMemcpyHostToDevice));
    return device;
}

int main(int argc, char **argv) {
    if (argc != 3)
        return 2;
    int rounds = atoi(argv[1]), n = atoi(argv[2]), segments = n / SEGMENT;
    std::mt19937 dice;
    int *keys = make(n, [&](int) { return dice() % 1000000; });
    int *small = make(n, [&](int) { return dice() % BINS; });
    int *runs = make(n, [run = 0, &dice](int) mutable { return run += dice() % 4 == 0; });
    int *starts = make(segments + 1, [](int i) { return i * SEGMENT; });
    int *out = make(n, [](int) { return 0; });
    int *other = make(n, [](int) { return 0; });
    int *count = make(1, [](int) { return 0; });
    void *scratch;
    must(cudaMalloc(&scratch, SCRATCH));

#define MEASURE(name, algorithm, ...)                             \
    must(cudaMemset(out, 0, n * sizeof *out));                    \
    print_row(#name, rounds, out, n * sizeof *out, [&] {          \
        size_t size = SCRATCH;                                    \
        must(cub::Device##algorithm(scratch, size, __VA_ARGS__)); \
    })
    MEASURE(radix_sort, RadixSort::SortKeys, keys, out, n);
    MEASURE(sort_pairs, RadixSort::SortPairs, keys, other, small, out, n);
    MEASURE(sort_segments, SegmentedRadixSort::SortKeys, keys, out, segments * SEGMENT, segments,
            starts, starts + 1);
    MEASURE(merge_sort, MergeSort::SortKeysCopy, keys, out, n, cuda::std::less<int>());
    MEASURE(merge, Merge::MergeKeys, runs, n / 2, runs, n / 2, out);
    MEASURE(scan, Scan::InclusiveSum, small, out, n);
    MEASURE(scan_by_key, Scan::InclusiveSumByKey, runs, small, out, n);
    MEASURE(reduce_by_key, Reduce::ReduceByKey, runs, other, small, out, count, cuda::std::plus<>(),
            n);
    MEASURE(select, Select::If, keys, out, count, n, is_even());
    MEASURE(partition, Partition::If, keys, out, count, n, is_even());
    MEASURE(unique, Select::Unique, runs, out, count, n);
    MEASURE(run_lengths, RunLengthEncode::Encode, runs, other, out, count, n);
    MEASURE(histogram, Histogram::HistogramEven, small, out, BINS + 1, 0, (int)BINS, n);
    MEASURE(largest, Reduce::Max, keys, out, n);
    MEASURE(difference, AdjacentDifference::SubtractLeftCopy, keys, out, n, cuda::std::minus<>());
    MEASURE(sum_segments, SegmentedReduce::Sum, small, out, segments, starts, starts + 1);
}
