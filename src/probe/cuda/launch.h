/* launch.h: a kernel launch, whichever function it came through. */
#ifndef FL_CUDA_LAUNCH_H
#define FL_CUDA_LAUNCH_H

#include "probe/cuda/call.h"

struct fl_cuda_launch {
    CUfunction function; /* or a CUkernel; NULL if it is not known */
    uint32_t grid[3], block[3];
    uint64_t shared_bytes;
    CUstream stream;
    void **parameters, **extra;
    bool cooperative;
};

/* The fields that a launch hook's parameters give. */
#define FL_LAUNCH_SHAPE(from)                                  \
    .grid = {from gridDimX, from gridDimY, from gridDimZ},     \
    .block = {from blockDimX, from blockDimY, from blockDimZ}, \
    .shared_bytes = from sharedMemBytes, .stream = from hStream, .parameters = kernelParams

static inline const CUlaunchConfig *fl_config_or_empty(const CUlaunchConfig *config) {
    static const CUlaunchConfig empty;
    return config ? config : &empty;
}

struct fl_cuda_lane;
/* The handle for the same kernel that the driver launches soonest. `lane` may be NULL. */
CUfunction fl_cuda_resolve(CUfunction handle, const struct fl_cuda_lane *lane, CUstream stream);

static inline uint32_t fl_cuda_block_threads(const fl_cuda_launch *launch) {
    return launch->block[0] * launch->block[1] * launch->block[2];
}

#endif
