/* libraries.c: the stand-in's one library, of one kernel. As with a real driver, the kernel's
 * handle is the same after it is loaded again, and each context has its own function. */
#include <stdio.h>
#include <stdlib.h>

#include "stand_in.h"

enum { MOST_FUNCTIONS = 16 };

static struct CUfunc_st the_kernel, functions[MOST_FUNCTIONS];
static int function_count, look_ups;

bool is_kernel(CUfunction handle) {
    return handle == &the_kernel;
}

static CUfunction current_function(void) {
    for (int i = 0; i < function_count; i++)
        if (functions[i].context == current)
            return &functions[i];
    functions[function_count] = the_kernel;
    functions[function_count].context = current;
    return &functions[function_count++];
}

CUfunction function_to_launch(CUfunction handle) {
    if (is_kernel(handle)) {
        look_ups++;
        return current_function();
    }
    if (handle->of_library && handle->context != current)
        abort();
    return handle;
}

#ifndef OLD_DRIVER
CUresult cuLibraryGetKernel(CUkernel *kernel, CUlibrary library, const char *name) {
    snprintf(the_kernel.name, sizeof the_kernel.name, "%s", name);
    the_kernel.of_library = true;
    *kernel = (CUkernel)&the_kernel;
    return CUDA_SUCCESS;
}

CUresult cuKernelGetName(const char **name, CUkernel kernel) {
    *name = the_kernel.name;
    return is_kernel((CUfunction)kernel) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

CUresult cuKernelGetFunction(CUfunction *function, CUkernel kernel) {
    if (!is_kernel((CUfunction)kernel))
        return CUDA_ERROR_INVALID_HANDLE;
    *function = current_function();
    return CUDA_SUCCESS;
}

/* The next context has the same handle. */
CUresult cuCtxDetach(CUcontext context) {
    current_function()->context = NULL;
    return CUDA_SUCCESS;
}

CUresult cuLibraryUnload(CUlibrary library) {
    printf("%d look-ups\n", look_ups);
    look_ups = 0;
    for (int i = 0; i < function_count; i++)
        functions[i].context = NULL;
    return CUDA_SUCCESS;
}
#endif
