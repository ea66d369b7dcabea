/* device.c: the stand-in's device, context, memory and look-ups. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "stand_in.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */

#ifdef OLD_DRIVER
enum { VERSION = 11040 };
#else
enum { VERSION = 13000 };
#endif

_Atomic(CUresult) sticky;
_Thread_local CUcontext current;
static struct CUctx_st {
    bool reaches_peer;
} primaries[2]; /* the second is there with STAND_IN_PEER */
static atomic_int retains;
static CUlogsCallback listener;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
    char *start;
    size_t size;
    CUcontext owner;
} blocks[1024];
static atomic_size_t used;

CUresult refuse(const char *reason) {
    if (listener)
        listener(NULL, CU_LOG_LEVEL_ERROR, (char *)reason, strlen(reason));
    return CUDA_ERROR_INVALID_VALUE;
}

static atomic_bool initialised;

CUresult cuInit(unsigned flags) {
    initialised = true;
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    return visible && !*visible ? CUDA_ERROR_NO_DEVICE : CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *version) {
    *version = VERSION;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count) {
    *count = getenv("STAND_IN_PEER") ? 2 : 1;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
    int count;
    cuDeviceGetCount(&count);
    *device = ordinal >= 0 && ordinal < count ? ordinal : 0;
    return *device == ordinal ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDeviceGetName(char *name, int size, CUdevice device) {
    snprintf(name, (size_t)size, "stand-in");
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device) {
    static const int values[CU_DEVICE_ATTRIBUTE_MAX] = {
        [CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK] = 1024,
        [CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X] = 1024,
        [CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y] = 1024,
        [CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z] = 64,
        [CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X] = 2147483647,
        [CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y] = 65535,
        [CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z] = 65535,
        [CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK] = 65536,
        [CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK] = 49152,
        [CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN] = 166912,
        [CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR] = 8,
        [CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR] = 7,
        [CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT] = 16,
    };
    *value = values[attribute];
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
    *context = &primaries[device == 1];
    retains++;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease_v2(CUdevice device) {
    pthread_mutex_lock(&contexts_lock);
    pthread_mutex_unlock(&contexts_lock);
    retains--;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned *flags, int *active) {
    *flags = 0;
    *active = retains > 0;
    return CUDA_SUCCESS;
}

static _Thread_local CUcontext pushed_over;

CUresult cuCtxSetCurrent(CUcontext context) {
    current = context;
    return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent_v2(CUcontext context) {
    pushed_over = current;
    current = context;
    return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent_v2(CUcontext *context) {
    *context = current;
    current = pushed_over;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *context) {
    *context = current;
    return initialised ? CUDA_SUCCESS : CUDA_ERROR_NOT_INITIALIZED;
}

CUresult cuCtxGetDevice(CUdevice *device) {
    *device = current == &primaries[1];
    return current ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}

CUresult cuStreamGetCtx(CUstream stream, CUcontext *context) {
    *context = current ? current : primaries;
    return CUDA_SUCCESS;
}

CUresult cuCtxEnablePeerAccess(CUcontext peer, unsigned flags) {
    current->reaches_peer = true;
    return CUDA_SUCCESS;
}

CUresult cuCtxDisablePeerAccess(CUcontext peer) {
    current->reaches_peer = false;
    return CUDA_SUCCESS;
}

static CUcontext owner_of(CUdeviceptr address, size_t size) {
    CUcontext owner = NULL;
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < sizeof blocks / sizeof *blocks; i++) {
        size_t offset = address - (uintptr_t)blocks[i].start;
        if (offset < blocks[i].size && size <= blocks[i].size - offset)
            owner = blocks[i].owner;
    }
    pthread_mutex_unlock(&lock);
    return owner;
}

bool is_allocated(CUdeviceptr address, size_t size) {
    return owner_of(address, size);
}

CUresult cuMemAlloc_v2(CUdeviceptr *address, size_t size) {
    size_t i = 0;
    if (sticky)
        return sticky;
    pthread_mutex_lock(&lock);
    while (blocks[i].size)
        i++;
    bool room = size <= STAND_IN_MEMORY - used;
    if (room) {
        blocks[i].start = calloc(1, size);
        blocks[i].size = size;
        blocks[i].owner = current ? current : primaries;
        used += size;
        *address = (uintptr_t)blocks[i].start;
    }
    pthread_mutex_unlock(&lock);
    return room ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuMemFree_v2(CUdeviceptr address) {
    CUresult result = CUDA_ERROR_INVALID_VALUE;
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < sizeof blocks / sizeof *blocks; i++) {
        if (blocks[i].size && (uintptr_t)blocks[i].start == address) {
            used -= blocks[i].size;
            blocks[i].size = 0;
            free(blocks[i].start);
            result = CUDA_SUCCESS;
        }
    }
    pthread_mutex_unlock(&lock);
    return sticky ? sticky : result;
}

CUresult cuMemGetInfo_v2(size_t *free_bytes, size_t *total) {
    *free_bytes = STAND_IN_MEMORY - used;
    *total = STAND_IN_MEMORY;
    return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem_v2(size_t *total, CUdevice device) {
    return cuMemGetInfo_v2(&(size_t){0}, total);
}

CUresult cuMemHostRegister_v2(void *memory, size_t size, unsigned flags) {
    return CUDA_SUCCESS;
}

CUresult cuMemHostGetDevicePointer_v2(CUdeviceptr *address, void *memory, unsigned flags) {
    *address = (uintptr_t)memory;
    return CUDA_SUCCESS;
}

CUresult cuPointerGetAttribute(void *data, CUpointer_attribute attribute, CUdeviceptr address) {
    CUcontext owner = owner_of(address, 1);
    bool hidden = attribute == CU_POINTER_ATTRIBUTE_DEVICE_POINTER && current && owner != current &&
                  !current->reaches_peer;
    return owner && !hidden ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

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

/* The newest version of the function that this driver has. */
CUresult cuGetProcAddress(const char *symbol, void **function, int version, cuuint64_t flags) {
    void *self = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    char name[128];
    snprintf(name, sizeof name, "%s_v2", symbol);
    *function = dlsym(self, name);
    if (!*function)
        *function = dlsym(self, symbol);
    dlclose(self);
    return *function ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

/* The table for tools. A profiler that sets a switch is shown that call of the runtime. */
static uint32_t switches[1024];

static void show_profiler(uint32_t id, void *call) {
    printf("profiler saw %u\n", id);
}

static void get_switches(uint32_t **out, size_t *count) {
    const char *wanted = getenv("STAND_IN_PROFILED_CALL");
    if (wanted)
        switches[strtoul(wanted, NULL, 10)] = 1;
    *out = switches;
    *count = sizeof switches / sizeof *switches;
}

CUresult cuGetExportTable(const void **table, const CUuuid *id) {
    static const void *const tools[7] = {(void *)sizeof tools, show_profiler, get_switches};
    *table = tools;
    return id->bytes[0] == '\xa0' ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

#ifndef OLD_DRIVER
CUresult cuGetProcAddress_v2(const char *symbol, void **function, int version, cuuint64_t flags,
                             CUdriverProcAddressQueryResult *status) {
    return cuGetProcAddress(symbol, function, version, flags);
}

CUresult cuLogsRegisterCallback(CUlogsCallback callback, void *data, CUlogsCallbackHandle *handle) {
    listener = callback;
    return CUDA_SUCCESS;
}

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
/* NOLINTEND(misc-unused-parameters) */
