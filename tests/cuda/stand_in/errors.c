/* errors.c: the names of the stand-in's errors, and its log. */
#include <string.h>

#include "stand_in.h"

static CUlogsCallback listener;

CUresult refuse(const char *reason) {
    if (listener)
        listener(NULL, CU_LOG_LEVEL_ERROR, (char *)reason, strlen(reason));
    return CUDA_ERROR_INVALID_VALUE;
}

static const struct {
    CUresult code;
    const char *name, *text;
} errors[] = {
#define ERROR(name, text) {CUDA_ERROR_##name, "CUDA_ERROR_" #name, text}
    ERROR(INVALID_VALUE, "invalid argument"),
    ERROR(OUT_OF_MEMORY, "out of memory"),
    ERROR(NO_DEVICE, "no device"),
    ERROR(INVALID_DEVICE, "invalid device ordinal"),
    ERROR(NO_BINARY_FOR_GPU, "no kernel image"),
    ERROR(NOT_FOUND, "named symbol not found"),
    ERROR(ILLEGAL_ADDRESS, "illegal memory access"),
    ERROR(LAUNCH_OUT_OF_RESOURCES, "too many resources"),
    ERROR(ASSERT, "assert triggered"),
    ERROR(MISALIGNED_ADDRESS, "misaligned address"),
    ERROR(LAUNCH_FAILED, "launch failure"),
};

static CUresult describe(CUresult code, const char **out, bool as_text) {
    *out = NULL;
    for (size_t i = 0; i < sizeof errors / sizeof *errors; i++)
        if (errors[i].code == code)
            *out = as_text ? errors[i].text : errors[i].name;
    return *out ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGetErrorName(CUresult code, const char **name) {
    return describe(code, name, false);
}

CUresult cuGetErrorString(CUresult code, const char **text) {
    return describe(code, text, true);
}

#ifndef OLD_DRIVER
CUresult cuLogsRegisterCallback(CUlogsCallback callback, void *data, CUlogsCallbackHandle *handle) {
    listener = callback;
    return CUDA_SUCCESS;
}
#endif
