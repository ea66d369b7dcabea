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

#endif
