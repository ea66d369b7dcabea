#include "probe/cuda/kernel.h"

#include <stdlib.h>

#include "base/hash.h"
#include "base/map.h"
#include "probe/cuda/failure.h"

static fl_map by_handle, by_identity;
static atomic_uint generation;

void fl_cuda_doubt_kernels(void) {
    generation++;
}

static void forget(fl_cuda_kernel *kernel) {
    kernel->parameters = NULL; /* Another thread may still read the old list. */
    for (int i = 0; i < FL_CUDA_RESOLVED_CONTEXTS; i++)
        kernel->functions[i] = NULL;
}

static fl_cuda_kernel *learn(const void *handle, const char *name, bool in_library) {
    static pthread_mutex_t adding = PTHREAD_MUTEX_INITIALIZER;
    uint64_t identity = fl_hash_string((uintptr_t)handle + in_library, name);
    size_t size = strlen(name) + 1;
    pthread_mutex_lock(&adding);
    fl_cuda_kernel *kernel = fl_map_get(&by_identity, identity);
    if (!kernel && (kernel = calloc(1, sizeof *kernel + size))) {
        kernel->in_library = in_library;
        kernel->name_hash = (uint32_t)fl_hash_string(0, name);
        memcpy(kernel->name, name, size);
        fl_map_put(&by_identity, identity, kernel);
    }
    if (kernel) {
        unsigned now = generation;
        if (kernel->generation != now)
            forget(kernel);
        kernel->generation = now;
        fl_map_put(&by_handle, (uintptr_t)handle, kernel);
    }
    pthread_mutex_unlock(&adding);
    return kernel;
}

static bool ask_name(CUfunction handle, bool in_library, const char **name) {
    fl_cuda_is_asking = true;
    CUresult result = in_library ? FL_CU(cuKernelGetName, name, (CUkernel)handle)
                                 : FL_CU(cuFuncGetName, name, handle);
    fl_cuda_is_asking = false;
    return !result && *name;
}

static bool is_current(const fl_cuda_kernel *kernel) {
    return kernel && kernel->generation == generation;
}

FL_HOT fl_cuda_kernel *fl_cuda_kernel_of(CUfunction handle) {
    fl_cuda_kernel *kernel = fl_map_get(&by_handle, (uintptr_t)handle);
    if (!handle || is_current(kernel))
        return kernel;
    const char *name = NULL;
    bool in_library = kernel && kernel->in_library;
    if (ask_name(handle, in_library, &name))
        return learn(handle, name, in_library);
    if (ask_name(handle, !in_library, &name))
        return learn(handle, name, !in_library);
    return learn(handle, kernel ? kernel->name : "", in_library);
}

const fl_cuda_parameters *fl_cuda_parameters_of(fl_cuda_kernel *kernel, CUfunction handle) {
    fl_cuda_parameters *known = kernel->parameters;
    if (known)
        return known;
    fl_cuda_parameters *list = NULL;
    CUresult result = CUDA_SUCCESS;
    fl_cuda_is_asking = true;
    for (uint32_t count = 0; !result; count++) {
        size_t offset;
        size_t size = 0;
        fl_cuda_parameters *longer = realloc(list, sizeof *list + (count + 1) * sizeof(uint32_t));
        if (!longer)
            break;
        result = kernel->in_library
                     ? FL_CU(cuKernelGetParamInfo, (CUkernel)handle, count, &offset, &size)
                     : FL_CU(cuFuncGetParamInfo, handle, count, &offset, &size);
        list = longer;
        list->count = count;
        list->sizes[count] = (uint32_t)size;
    }
    fl_cuda_is_asking = false;
    /* That is how the driver says that the list has ended. */
    if (result == CUDA_ERROR_INVALID_VALUE &&
        atomic_compare_exchange_strong(&kernel->parameters, &known, list))
        return list;
    free(list);
    return known;
}

/* Old drivers cannot be asked for a name, so it is noted when the handle is made. */
static CUresult named(CUresult result, void *handle_out, const char *name, bool in_library) {
    if (result)
        fl_cuda_note_subject(name);
    else
        learn(*(void **)handle_out, name, in_library);
    return result;
}

FL_CUDA_HOOK(kernel, cuModuleGetFunction) {
    return named(FL_CUDA_PASS(kernel, cuModuleGetFunction), hfunc, name, false);
}

FL_CUDA_HOOK(kernel, cuLibraryGetKernel) {
    return named(FL_CUDA_PASS(kernel, cuLibraryGetKernel), pKernel, name, true);
}

/* cuDNN asks this before each launch. */
FL_HOT FL_CUDA_HOOK(kernel, cuKernelGetFunction) {
    CUresult result = FL_CUDA_PASS(kernel, cuKernelGetFunction);
    if (!result && is_current(fl_map_get(&by_handle, (uintptr_t)*pFunc)))
        return result;
    const fl_cuda_kernel *known = fl_map_get(&by_handle, (uintptr_t)kernel);
    return known ? named(result, pFunc, known->name, false) : result;
}

#define UNLOAD_HOOK(layer, name)                     \
    FL_CUDA_HOOK(layer, name) {                      \
        fl_cuda_doubt_kernels();                     \
        CUresult result = FL_CUDA_PASS(layer, name); \
        fl_cuda_doubt_kernels();                     \
        return result;                               \
    }
UNLOAD_HOOK(kernel, cuModuleUnload)
UNLOAD_HOOK(kernel, cuLibraryUnload)
