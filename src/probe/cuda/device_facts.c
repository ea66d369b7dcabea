#include "probe/cuda/device_facts.h"

#include "base/arena.h"
#include "probe/cuda/failure.h"
#include "probe/cuda/incident.h"
#include "probe/cuda/kernel.h"
#include "probe/cuda/launch.h"

typedef struct {
    const char *name;
    int attribute;
} limit;

static const limit device_limits[] = {
    {"max_grid_x", CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X},
    {"max_grid_y", CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y},
    {"max_grid_z", CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z},
    {"max_block_x", CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X},
    {"max_block_y", CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y},
    {"max_block_z", CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z},
    {"max_threads", CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK},
    {"max_registers", CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK},
    {"max_shared", CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK},
    {"max_shared_opt_in", CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN},
    {"multiprocessors", CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT},
    {"major", CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR},
    {"minor", CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR},
};

static const limit kernel_limits[] = {
    {"kernel_max_threads", CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK},
    {"kernel_registers", CU_FUNC_ATTRIBUTE_NUM_REGS},
    {"kernel_shared", CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES},
    {"kernel_max_dynamic", CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES},
};

static void note_kernel(const fl_cuda_launch *launch, const fl_cuda_kernel *kernel) {
    CUfunction function = launch->function;
    int value;
    fl_cuda_note_subject(kernel->name);
    if (kernel->in_library && FL_CU(cuKernelGetFunction, &function, (CUkernel)launch->function))
        return;
    for (const limit *l = kernel_limits; l < kernel_limits + FL_COUNT(kernel_limits); l++)
        if (!FL_CU(cuFuncGetAttribute, &value, (CUfunction_attribute)l->attribute, function))
            fl_cuda_note_fact(l->name, (uint64_t)value);
    if (launch->cooperative && !FL_CU(cuOccupancyMaxActiveBlocksPerMultiprocessor, &value, function,
                                      (int)fl_cuda_block_threads(launch), launch->shared_bytes))
        fl_cuda_note_fact("resident_blocks", (uint64_t)value);
}

void fl_cuda_note_launch(const fl_cuda_launch *launch, int code) {
    static const char *const grid[] = {"grid_x", "grid_y", "grid_z"};
    static const char *const block[] = {"block_x", "block_y", "block_z"};
    if (fl_cuda_is_loss((CUresult)code))
        return;
    for (int axis = 0; axis < 3; axis++) {
        fl_cuda_note_fact(grid[axis], launch->grid[axis]);
        fl_cuda_note_fact(block[axis], launch->block[axis]);
    }
    fl_cuda_note_fact("dynamic_shared", launch->shared_bytes);
    const fl_cuda_kernel *kernel = fl_cuda_kernel_of(launch->function);
    fl_cuda_is_asking = true;
    if (kernel)
        note_kernel(launch, kernel);
    fl_cuda_is_asking = false;
}

void fl_cuda_note_device(int code) {
    int value;
    int count = 0;
    CUdevice device = 0;
    size_t free_bytes;
    size_t total_bytes;
    if (!FL_CU(cuDriverGetVersion, &value))
        fl_cuda_note_fact("driver_version", (uint64_t)value);
    if (!FL_CU(cuDeviceGetCount, &count))
        fl_cuda_note_fact("device_count", (uint64_t)count);
    if (fl_cuda_is_loss((CUresult)code) || (FL_CU(cuCtxGetDevice, &device) && count != 1))
        return;
    for (const limit *l = device_limits; l < device_limits + FL_COUNT(device_limits); l++)
        if (!FL_CU(cuDeviceGetAttribute, &value, (CUdevice_attribute)l->attribute, device))
            fl_cuda_note_fact(l->name, (uint64_t)value);
    if (code == CUDA_ERROR_OUT_OF_MEMORY && !FL_CU(cuMemGetInfo_v2, &free_bytes, &total_bytes)) {
        fl_cuda_note_fact("free_bytes", free_bytes);
        fl_cuda_note_fact("total_bytes", total_bytes);
    }
}
