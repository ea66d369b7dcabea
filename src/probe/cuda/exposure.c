#include "probe/cuda/exposure.h"

#include <sys/mman.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/hash.h"
#include "base/map.h"
#include "probe/common/allocations.h"
#include "probe/cuda/dump.h"
#include "probe/cuda/launch.h"

/* Tables of pointers are small; scanning a large upload would cost as much as copying it. */
enum { CHUNK_SHIFT = 21, CHUNK_BITS = 1 << 16, LARGEST_TABLE = 4096 };

/* A filter over 2 MiB chunks of addresses: a clear bit means that no host range was ever there. */
static _Atomic uint64_t host_chunks[CHUNK_BITS / 64];
static atomic_bool any_host_range, exposed, peers;
static fl_map handed_out; /* by address, the pinned allocations that the device was given */

void fl_cuda_gate(const fl_cuda_context *context, CUstream stream) {
    if (!fl_cuda_no_dump && context && context->board_address)
        FL_CU(cuStreamWaitValue32_v2, stream, context->board_address, 0, CU_STREAM_WAIT_VALUE_EQ);
}

void fl_cuda_note_host_range(uint64_t address, uint64_t size) {
    for (uint64_t chunk = address >> CHUNK_SHIFT; chunk <= (address + size) >> CHUNK_SHIFT; chunk++)
        host_chunks[chunk % CHUNK_BITS / 64] |= UINT64_C(1) << chunk % 64;
    any_host_range = true;
}

void fl_cuda_expose_to_peers(void) {
    peers = exposed = true;
}

bool fl_cuda_has_peers(void) {
    return peers || fl_cuda_live_contexts() > 1;
}

static bool may_be_host_range(uint64_t address) {
    uint64_t chunk = address >> CHUNK_SHIFT;
    return chunk && address >> 57 == 0 && host_chunks[chunk % CHUNK_BITS / 64] >> chunk % 64 & 1;
}

static bool find_host_range(uint64_t address, fl_allocation *found) {
    return may_be_host_range(address) && fl_allocations_find(address, found) &&
           (found->space == FL_SPACE_PINNED || found->space == FL_SPACE_REGISTERED ||
            found->space == FL_SPACE_MANAGED);
}

static void scan(const void *data, size_t size) {
    for (size_t at = 0; data && at + sizeof(uint64_t) <= size; at += sizeof(uint64_t)) {
        uint64_t word;
        fl_allocation found;
        memcpy(&word, (const char *)data + at, sizeof word);
        if (!find_host_range(word, &found))
            continue;
        exposed = true;
        if (found.space == FL_SPACE_PINNED && !fl_map_get(&handed_out, found.address))
            fl_map_put(&handed_out, found.address, &handed_out);
    }
}

static bool worth_scanning(void) {
    return any_host_range && !fl_cuda_no_dump;
}

static void scan_packed(void **extra) {
    const void *buffer = NULL;
    const size_t *size = NULL;
    for (; *extra == CU_LAUNCH_PARAM_BUFFER_POINTER || *extra == CU_LAUNCH_PARAM_BUFFER_SIZE;
         extra += 2) {
        if (*extra == CU_LAUNCH_PARAM_BUFFER_POINTER)
            buffer = extra[1];
        else
            size = extra[1];
    }
    scan(buffer, size ? *size : 0);
}

bool fl_cuda_launch_is_visible(const fl_cuda_launch *launch, fl_cuda_kernel *kernel) {
    if (!kernel || !worth_scanning())
        return exposed;
    if (launch->parameters) {
        const fl_cuda_parameters *list = fl_cuda_parameters_of(kernel, launch->function);
        if (!list)
            return true;
        for (uint32_t i = 0; i < list->count; i++)
            scan(launch->parameters[i], list->sizes[i]);
    } else if (launch->extra) {
        scan_packed(launch->extra);
    }
    return exposed;
}

bool fl_cuda_kernels_are_visible(void) {
    return exposed;
}

void fl_cuda_scan_upload(const void *data, size_t size) {
    fl_allocation found;
    /* The host must not touch managed memory while some devices run. */
    if (worth_scanning() &&
        !(find_host_range((uintptr_t)data, &found) && found.space == FL_SPACE_MANAGED))
        scan(data, FL_MIN(size, LARGEST_TABLE));
}

void fl_cuda_scan_copy(CUdeviceptr source, size_t size) {
    fl_allocation found;
    CUpointer_attribute attribute = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
    CUmemorytype type = 0;
    if (!worth_scanning())
        return;
    if (fl_allocations_find(source, &found)
            ? found.space == FL_SPACE_PINNED || found.space == FL_SPACE_REGISTERED
            : !FL_CU(cuPointerGetAttributes, 1, &attribute, (void *[]){&type}, source) && !type)
        fl_cuda_scan_upload((const void *)source, size);
}

bool fl_cuda_target_is_visible(CUdeviceptr address) {
    return exposed || may_be_host_range(address) || fl_cuda_has_peers();
}

bool fl_cuda_is_private(CUdeviceptr address) {
    fl_allocation found;
    return !fl_cuda_target_is_visible(address) && fl_allocations_find(address, &found);
}

bool fl_cuda_box_is_visible(CUmemorytype type, CUdeviceptr address) {
    if (type == CU_MEMORYTYPE_UNIFIED)
        return !fl_cuda_is_private(address);
    return type == CU_MEMORYTYPE_HOST ||
           fl_cuda_target_is_visible(type == CU_MEMORYTYPE_DEVICE ? address : 0);
}

static void cut_off(const fl_allocation *allocation, void *context) {
    (void)context;
    if (allocation->space != FL_SPACE_PINNED || !fl_map_get(&handed_out, allocation->address))
        return;
    uint64_t page = (uint64_t)getpagesize();
    char *start = (char *)(allocation->address / page * page);
    size_t size = FL_ALIGN(allocation->address + allocation->size, page) - (uintptr_t)start;
    void *copy =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    if (copy == MAP_FAILED)
        return;
    memcpy(copy, start, size);
    if (mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, start) == MAP_FAILED)
        munmap(copy, size);
}

void fl_cuda_cut_off_host(void) {
    fl_allocations_visit(cut_off, NULL);
}

#define EXPOSE_HOOK(layer, name, when, how) FL_CUDA_AFTER_HOOK(layer, name, !result && (when), how)
#define PEER_HOOK(layer, name, when) EXPOSE_HOOK(layer, name, when, fl_cuda_expose_to_peers())

static bool opens_to_others(const CUmemAccessDesc *access, size_t count) {
    CUdevice own = -1;
    FL_CU(cuCtxGetDevice, &own);
    for (size_t i = 0; i < count; i++)
        if (access[i].location.type != CU_MEM_LOCATION_TYPE_DEVICE || access[i].location.id != own)
            return true;
    return false;
}

static bool is_managed(const CUdeviceptr *address) {
    CUpointer_attribute attribute = CU_POINTER_ATTRIBUTE_IS_MANAGED;
    unsigned managed = 0;
    return address &&
           !FL_CU(cuPointerGetAttributes, 1, &attribute, (void *[]){&managed}, *address) && managed;
}

PEER_HOOK(exposure, cuCtxEnablePeerAccess, true)
PEER_HOOK(exposure, cuIpcGetMemHandle, true)
PEER_HOOK(exposure, cuMemExportToShareableHandle, true)
PEER_HOOK(exposure, cuMemImportFromShareableHandle, true)
PEER_HOOK(exposure, cuMemPoolExportToShareableHandle, true)
PEER_HOOK(exposure, cuMemGetHandleForAddressRange, true)
PEER_HOOK(exposure, cuMulticastAddDevice, true)
PEER_HOOK(exposure, cuImportExternalMemory, true)
PEER_HOOK(exposure, cuMemSetAccess, opens_to_others(desc, count))
PEER_HOOK(exposure, cuMemPoolSetAccess, opens_to_others(map, count))
EXPOSE_HOOK(exposure, cuIpcGetEventHandle, true, peers = true)
EXPOSE_HOOK(exposure, cuIpcOpenEventHandle, true, peers = true)
EXPOSE_HOOK(exposure, cuLibraryGetManaged, true, exposed = true)
EXPOSE_HOOK(exposure, cuModuleGetGlobal_v2, is_managed(dptr), exposed = true)
EXPOSE_HOOK(exposure, cuMemPoolCreate, poolProps->location.type != CU_MEM_LOCATION_TYPE_DEVICE,
            exposed = true)

/* On some devices registered memory has a second address, which the map does not hold. */
EXPOSE_HOOK(exposure, cuMemHostGetDevicePointer_v2, *pdptr != (uintptr_t)p, exposed = true)
