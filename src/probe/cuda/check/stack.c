#include "probe/cuda/check/stack.h"

/* A checked function keeps bounds beside each pointer, so its frame is up to this much larger. */
enum { GROWTH = 4 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

bool fl_grow_stack(fl_check_device *device) {
    size_t size;
    pthread_mutex_lock(&lock);
    if (!device->stack_size && !FL_CU(cuCtxGetLimit, &size, CU_LIMIT_STACK_SIZE) &&
        !FL_CU(cuCtxSetLimit, CU_LIMIT_STACK_SIZE, GROWTH * size))
        device->stack_size = size;
    pthread_mutex_unlock(&lock);
    return device->stack_size;
}

bool fl_stack_suffices(const fl_check_kernel *kernel) {
    if (!kernel->info->recurses || kernel->device->stack_size)
        return true;
    fl_note_weakness(kernel, "a launch ran unchecked, for lack of memory for a larger stack");
    return false;
}

static fl_check_device *grown_device(CUlimit limit) {
    fl_check_device *device = limit == CU_LIMIT_STACK_SIZE ? fl_current_device() : NULL;
    return device && device->stack_size ? device : NULL;
}

FL_CUDA_HOOK(check_stack, cuCtxSetLimit) {
    fl_check_device *device = grown_device(limit);
    CUresult result = FL_CUDA_PASS(check_stack, cuCtxSetLimit);
    if (device && !result) {
        fl_aside aside = fl_step_aside();
        device->stack_size = 0;
        if (!fl_grow_stack(device))
            fl_regions_changed(); /* so that graphs choose their kernels again */
        fl_step_back(aside);
    }
    return result;
}

FL_CUDA_HOOK(check_stack, cuCtxGetLimit) {
    const fl_check_device *device = grown_device(limit);
    CUresult result = FL_CUDA_PASS(check_stack, cuCtxGetLimit);
    if (device && !result)
        *pvalue = device->stack_size;
    return result;
}
