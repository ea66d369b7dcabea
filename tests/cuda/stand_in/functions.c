/* functions.c: what the stand-in says of a function, and the launches that it allows. */
#include <string.h>

#include "stand_in.h"

CUresult cuFuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction function) {
    bool heavy = !strcmp(function->name, "heavy");
    const int values[CU_FUNC_ATTRIBUTE_MAX] = {
        [CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK] = heavy ? 512 : 1024,
        [CU_FUNC_ATTRIBUTE_NUM_REGS] = heavy ? 128 : 16,
        [CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES] = 49152,
    };
    *value = values[attribute];
    return CUDA_SUCCESS;
}

CUresult check_launch(CUfunction f, const unsigned grid[3], const unsigned block[3],
                      unsigned shared) {
    unsigned threads = block[0] * block[1] * block[2];
    if (!grid[0] || grid[1] > 65535 || !threads || threads > 1024 || block[2] > 64)
        return refuse("the shape is not allowed");
    if (shared > 49152)
        return refuse("too much shared memory");
    return threads > 512 && !strcmp(f->name, "heavy") ? CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES
                                                      : CUDA_SUCCESS;
}

#ifndef OLD_DRIVER
CUresult cuFuncGetName(const char **name, CUfunction function) {
    if (is_kernel(function))
        return CUDA_ERROR_INVALID_HANDLE;
    *name = function->name;
    return CUDA_SUCCESS;
}

CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t *offset, size_t *size) {
    *offset = 8 * index;
    *size = index ? 8 : 4;
    return index < 3 ? CUDA_SUCCESS : refuse("no such parameter");
}
#endif
