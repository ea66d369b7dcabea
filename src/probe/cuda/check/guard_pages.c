/* Memory is mapped in pages of 2 MiB, and the allocation lies as near their end as its alignment
 * allows. What the rounding wastes counts against a budget. */
#include "probe/cuda/check/guard_pages.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <utlist.h>

#include "probe/cuda/check/canaries.h"
#include "probe/cuda/check/findings.h"
#include "probe/cuda/thread.h"

enum {
    PAGE = 2 << 20,
    SHARE_OF_MEMORY = 8,
    FREED_KEPT = 1024,
    MOST_LISTED = 256,
    MOST_DEVICES = 64
};

typedef struct mapping {
    struct mapping *prev, *next;
    CUdeviceptr base;
    uint64_t size; /* that the program asked for */
    CUcontext owner;
    CUdevice device;
} mapping;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static fl_map by_address;
static mapping *live;
static mapping *doomed; /* freed during a capture, which a wait would have broken */
static mapping *freed;  /* their addresses stay reserved, so that a late use faults too */
static unsigned freed_count;
static _Atomic uint64_t wasted;
static uint64_t peers[MOST_DEVICES]; /* for each device, a bit for those that may reach it */

static uint64_t mapped_size(uint64_t size) {
    return FL_ALIGN(size, PAGE);
}

static CUdeviceptr address_of(const mapping *m) {
    return m->base + mapped_size(m->size) - FL_ALIGN(m->size, FL_PADDING);
}

static void list_unguarded(uint64_t size, const char *reason) {
    static atomic_uint listed;
    char name[48];
    snprintf(name, sizeof name, "%" PRIu64 "-byte allocation", size);
    if (listed < MOST_LISTED && fl_record_first_time(size ^ (uintptr_t)reason << 16)) {
        listed++;
        fl_record_unchecked(&(fl_unchecked){{size, FL_API_CUDA}, NULL, name, reason});
    }
}

bool fl_can_guard(uint64_t size) {
    CUdevice device;
    size_t memory;
    if (!fl_settings_get()->guard || !size || size >= FL_TEXTURE_BASE || fl_cuda_captures ||
        FL_CU(cuCtxGetDevice, &device) || device >= MOST_DEVICES ||
        FL_CU(cuDeviceTotalMem_v2, &memory, device))
        return false;
    bool fits = wasted + mapped_size(size) - size <= memory / SHARE_OF_MEMORY;
    if (!fits)
        list_unguarded(size,
                       "no guard page, since --guard has used its eighth of the GPU's memory");
    return fits;
}

static CUresult open_to(const mapping *m, CUdevice device) {
    CUmemAccessDesc access = {{CU_MEM_LOCATION_TYPE_DEVICE, device},
                              CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    return FL_CU(cuMemSetAccess, m->base, mapped_size(m->size), &access, 1);
}

static bool map(mapping *m) {
    CUmemAllocationProp properties = {CU_MEM_ALLOCATION_TYPE_PINNED,
                                      .location = {CU_MEM_LOCATION_TYPE_DEVICE, m->device}};
    CUmemGenericAllocationHandle memory;
    uint64_t size = mapped_size(m->size);
    if (FL_CU(cuMemAddressReserve, &m->base, size + PAGE, PAGE, 0, 0))
        return false;
    bool made = !FL_CU(cuMemCreate, &memory, size, &properties, 0);
    bool mapped = made && !FL_CU(cuMemMap, m->base, size, 0, memory, 0);
    if (made) /* The mapping keeps it. */
        FL_CU(cuMemRelease, memory);
    if (mapped && !open_to(m, m->device))
        return true;
    if (mapped)
        FL_CU(cuMemUnmap, m->base, size);
    FL_CU(cuMemAddressFree, m->base, size + PAGE);
    return false;
}

static CUdeviceptr allocate(uint64_t size) {
    mapping *m = calloc(1, sizeof *m);
    fl_aside aside = fl_step_aside();
    pthread_mutex_lock(&lock);
    if (m)
        m->size = size;
    bool made =
        m && !FL_CU(cuCtxGetCurrent, &m->owner) && !FL_CU(cuCtxGetDevice, &m->device) && map(m);
    CUdeviceptr address = made ? address_of(m) : 0;
    if (made) {
        for (CUdevice peer = 0; peer < MOST_DEVICES; peer++)
            if (peers[m->device] >> peer & 1)
                open_to(m, peer);
        wasted += mapped_size(size) - size;
        DL_APPEND(live, m);
        fl_map_put(&by_address, address, m);
    } else {
        free(m);
    }
    pthread_mutex_unlock(&lock);
    fl_step_back(aside);
    return address;
}

FL_CUDA_HOOK(check_guard, cuMemAlloc_v2) {
    bool wanted = dptr && fl_can_guard(bytesize);
    CUdeviceptr address = wanted ? allocate(bytesize) : 0;
    if (address) {
        fl_regions_note(*dptr = address, bytesize, FL_EDGE_GUARDED);
        return CUDA_SUCCESS;
    }
    CUresult result = FL_CUDA_PASS(check_guard, cuMemAlloc_v2);
    if (wanted && !result)
        list_unguarded(bytesize, "no guard page, since the driver could not map one");
    return result;
}

/* Needs the lock. */
static void unmap(mapping *m) {
    FL_CU(cuMemUnmap, m->base, mapped_size(m->size));
    wasted -= mapped_size(m->size) - m->size;
    DL_APPEND(freed, m);
    if (++freed_count <= FREED_KEPT)
        return;
    mapping *oldest = freed;
    fl_regions_forget_freed(address_of(oldest), oldest->size);
    FL_CU(cuMemAddressFree, oldest->base, mapped_size(oldest->size) + PAGE);
    DL_DELETE(freed, oldest);
    freed_count--;
    free(oldest);
}

static mapping *take_doomed(void) {
    pthread_mutex_lock(&lock);
    mapping *m = fl_cuda_captures ? NULL : doomed;
    if (m)
        DL_DELETE(doomed, m);
    pthread_mutex_unlock(&lock);
    return m;
}

/* Like cuMemFree, it waits for the device. */
static CUresult unmap_doomed(void) {
    CUresult result = CUDA_SUCCESS;
    for (mapping *m; (m = take_doomed());) {
        if (!FL_CU(cuCtxPushCurrent_v2, m->owner)) {
            result = FL_CU(cuCtxSynchronize);
            FL_CU(cuCtxPopCurrent_v2, &(CUcontext){0});
        }
        fl_aside aside = fl_step_aside();
        pthread_mutex_lock(&lock);
        unmap(m);
        pthread_mutex_unlock(&lock);
        fl_step_back(aside);
    }
    return result;
}

static CUresult release(const fl_cuda_call *call, mapping *m) {
    CUdeviceptr address = address_of(m);
    fl_region region;
    bool known = fl_find_live(address, &region);
    fl_canaries_before_free(address);
    pthread_mutex_lock(&lock);
    DL_DELETE(live, m);
    DL_APPEND(doomed, m);
    pthread_mutex_unlock(&lock);
    CUresult result = unmap_doomed();
    fl_check_collect();
    if (known)
        fl_regions_retire(&region, fl_cuda_stack(call->id));
    fl_canaries_after_free();
    return result;
}

#define FREE_HOOK(layer, name)                                                              \
    FL_CUDA_HOOK(layer, name) {                                                             \
        mapping *m = fl_map_get(&by_address, dptr) ? fl_map_take(&by_address, dptr) : NULL; \
        return m ? release(call, m) : FL_CUDA_PASS(layer, name);                            \
    }
FREE_HOOK(check_guard, cuMemFree_v2)
FREE_HOOK(check_guard, cuMemFreeAsync)

static void drop_owned(mapping **list, CUcontext owner) {
    for (mapping *m = *list, *next; m; m = next) {
        next = m->next;
        if (m->owner == owner) {
            fl_map_take(&by_address, address_of(m));
            DL_DELETE(*list, m);
            unmap(m);
        }
    }
}

void fl_guard_drop_owned(CUcontext owner) {
    pthread_mutex_lock(&lock);
    drop_owned(&live, owner);
    drop_owned(&doomed, owner);
    pthread_mutex_unlock(&lock);
}

/* Mapped memory does not follow peer access by itself. */
static void admit_peer(CUcontext owner) {
    CUdevice visitor;
    CUdevice host = MOST_DEVICES;
    if (FL_CU(cuCtxGetDevice, &visitor))
        return;
    fl_ask_device_of(owner, &host);
    if (visitor >= MOST_DEVICES || host >= MOST_DEVICES)
        return;
    pthread_mutex_lock(&lock);
    peers[host] |= 1ULL << visitor;
    for (const mapping *m = live; m; m = m->next)
        if (m->device == host)
            open_to(m, visitor);
    pthread_mutex_unlock(&lock);
}

FL_CUDA_AFTER_HOOK(check_guard, cuCtxEnablePeerAccess, !result && fl_settings_get()->guard,
                   admit_peer(peerContext))

FL_CUDA_AFTER_HOOK(
    check_guard, cuIpcGetMemHandle, result &&fl_map_get(&by_address, dptr),
    fl_note_gap("guarded memory has no IPC handle; run this program without --guard"))
