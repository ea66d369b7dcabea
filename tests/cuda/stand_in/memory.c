/* memory.c: the stand-in's device memory and pinned memory. */
#include <stdlib.h>
#include <sys/mman.h>

#include "stand_in.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
    char *start;
    size_t size;
    CUcontext owner;
} blocks[1024];
static atomic_size_t used;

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
        cuStreamGetCtx(NULL, &blocks[i].owner);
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

CUresult cuMemAllocHost_v2(void **memory, size_t size) {
    *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return CUDA_SUCCESS;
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
