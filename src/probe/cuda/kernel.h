/* kernel.h: what is behind a CUfunction or CUkernel. */
#ifndef FL_CUDA_KERNEL_H
#define FL_CUDA_KERNEL_H

#include "probe/cuda/call.h"

typedef struct {
    uint32_t count;
    uint32_t sizes[];
} fl_cuda_parameters;

enum { FL_CUDA_RESOLVED_CONTEXTS = 16 };

/* There is one for each handle and name, and it is never freed. */
typedef struct {
    _Atomic uint64_t launches;
    _Atomic(fl_cuda_parameters *) parameters;
    atomic_uint generation;
    uint32_t name_hash;
    bool in_library;                                          /* the handle is a CUkernel */
    _Atomic(CUfunction) functions[FL_CUDA_RESOLVED_CONTEXTS]; /* of that, by context, if known */
    char name[]; /* mangled; empty if the driver does not say */
} fl_cuda_kernel;

/* Takes no lock for a handle that was seen before. NULL if it is NULL or memory ran out. */
fl_cuda_kernel *fl_cuda_kernel_of(CUfunction handle);
/* NULL if the driver does not say. */
const fl_cuda_parameters *fl_cuda_parameters_of(fl_cuda_kernel *kernel, CUfunction handle);

/* Call before and after handles die: the driver reuses them. */
void fl_cuda_doubt_kernels(void);

#endif
