/* memory.c: pads allocations, so that a pointer just outside one is not in the next, and follows
 * frees and mappings. */
#include "probe/cuda/check/adapters.h"
#include "probe/cuda/check/canaries.h"
#include "probe/cuda/check/findings.h"
#include "probe/cuda/check/freeing.h"
#include "probe/cuda/check/quarantine.h"
#include "probe/cuda/check/regions.h"
#include "probe/cuda/queue.h"

enum { MOST_HOLDS_A_CALL = 8 };

typedef struct {
    uint64_t wanted, padding;
    fl_space space;
    CUstream stream;
    int holds;
} request;

static request ask_for(uint64_t size, fl_space space, CUstream stream, bool pad) {
    return (request){size, pad && size && size < FL_TEXTURE_BASE ? FL_PADDING : 0, space, stream};
}

/* False if the driver is to be asked again. */
static bool settle(request *r, CUresult result, uint64_t address) {
    if (result == CUDA_ERROR_OUT_OF_MEMORY) {
        bool padded = r->padding;
        r->holds = MOST_HOLDS_A_CALL;
        if (fl_quarantine_release(UINT64_MAX, false))
            return false;
        r->padding = 0;
        return !padded;
    }
    if (result || !r->wanted)
        return true;
    fl_freeing_await(address, r->wanted + r->padding);
    if (r->holds++ < MOST_HOLDS_A_CALL &&
        fl_quarantine_hold(address, r->wanted + r->padding, r->space, r->stream))
        return false;
    fl_regions_note(address, r->wanted, r->padding ? FL_EDGE_PADDED : FL_EDGE_PLAIN);
    return true;
}

#define ALLOCATE_HOOK(layer, name, out, space, stream)                                      \
    FL_CUDA_HOOK(layer, name) {                                                             \
        if (!(out) || ((stream) && fl_cuda_is_capturing(stream)))                           \
            return FL_CUDA_PASS(layer, name);                                               \
        request r = ask_for(bytesize, FL_SPACE_##space, stream, !fl_torch_is_allocating()); \
        CUresult result;                                                                    \
        do {                                                                                \
            bytesize = r.wanted + r.padding;                                                \
            result = FL_CUDA_PASS(layer, name);                                             \
        } while (!settle(&r, result, result ? 0 : (uint64_t)*(out)));                       \
        return result;                                                                      \
    }
ALLOCATE_HOOK(check_memory, cuMemAlloc_v2, dptr, DEVICE, NULL)
ALLOCATE_HOOK(check_memory, cuMemAllocManaged, dptr, MANAGED, NULL)
ALLOCATE_HOOK(check_memory, cuMemAllocHost_v2, pp, PINNED, NULL)
ALLOCATE_HOOK(check_memory, cuMemHostAlloc, pp, PINNED, NULL)
ALLOCATE_HOOK(check_memory, cuMemAllocAsync, dptr, POOL, fl_cuda_stream(call, hStream))
ALLOCATE_HOOK(check_memory, cuMemAllocFromPoolAsync, dptr, POOL, fl_cuda_stream(call, hStream))

FL_CUDA_HOOK(check_memory, cuMemAllocPitch_v2) {
    request r = ask_for(0, FL_SPACE_DEVICE, NULL, false);
    CUresult result;
    do {
        result = FL_CUDA_PASS(check_memory, cuMemAllocPitch_v2);
        r.wanted = result ? 0 : *pPitch * Height;
    } while (!settle(&r, result, result ? 0 : *dptr));
    return result;
}

FL_CUDA_HOOK(check_memory, cuMemCreate) {
    CUresult result = FL_CUDA_PASS(check_memory, cuMemCreate);
    bool again = result == CUDA_ERROR_OUT_OF_MEMORY && fl_quarantine_release(UINT64_MAX, false);
    return again ? FL_CUDA_PASS(check_memory, cuMemCreate) : result;
}

static void retire(const fl_cuda_call *call, const fl_region *region) {
    fl_check_collect();
    fl_regions_retire(region, fl_cuda_stack(call->id));
}

static void make_room_to_hold(const fl_region *region, bool waited) {
    fl_quarantine_release(region->allocation.size + FL_PADDING, !waited);
}

/* A second free of an address that is held would free the probe's allocation. */
#define FREE_HOOK(layer, name, pointer, waits, captured)                                     \
    FL_CUDA_HOOK(layer, name) {                                                              \
        fl_region region;                                                                    \
        if (fl_quarantine_has((uint64_t)(pointer)))                                          \
            return CUDA_ERROR_INVALID_VALUE;                                                 \
        bool known = !(captured) && fl_find_live((uint64_t)(pointer), &region);              \
        if (!known)                                                                          \
            return FL_CUDA_PASS(layer, name);                                                \
        fl_freeing freeing = {region.allocation.address, region.allocation.size};            \
        fl_canaries_before_free((uint64_t)(pointer));                                        \
        fl_freeing_begin(&freeing);                                                          \
        CUresult result = FL_CUDA_PASS(layer, name);                                         \
        if (!result)                                                                         \
            retire(call, &region);                                                           \
        fl_freeing_end(&freeing);                                                            \
        if (!result)                                                                         \
            make_room_to_hold(&region, (waits) && region.allocation.space != FL_SPACE_POOL); \
        fl_canaries_after_free();                                                            \
        return result;                                                                       \
    }
FREE_HOOK(check_memory, cuMemFree_v2, dptr, true, false)
FREE_HOOK(check_memory, cuMemFreeHost, p, true, false)
FREE_HOOK(check_memory, cuMemFreeAsync, dptr, false,
          fl_cuda_is_capturing(fl_cuda_stream(call, hStream)))

FL_CUDA_HOOK(check_memory, cuMemUnmap) {
    CUresult result = FL_CUDA_PASS(check_memory, cuMemUnmap);
    fl_region region;
    for (uint64_t at = ptr; !result && at < ptr + size && fl_find_live(at, &region);
         at += region.allocation.size) {
        retire(call, &region);
        make_room_to_hold(&region, false);
    }
    return result;
}

/* The addresses may now go to anything in the process. */
FL_CUDA_HOOK(check_memory, cuMemAddressFree) {
    fl_regions_forget_freed(ptr, size);
    return FL_CUDA_PASS(check_memory, cuMemAddressFree);
}

#define CHANGE_HOOK(layer, name) FL_CUDA_AFTER_HOOK(layer, name, true, fl_regions_changed())
CHANGE_HOOK(check_memory, cuMemSetAccess)
CHANGE_HOOK(check_memory, cuCtxEnablePeerAccess)
CHANGE_HOOK(check_memory, cuCtxDisablePeerAccess)

#define POOL_HOOK(layer, name)                   \
    FL_CUDA_HOOK(layer, name) {                  \
        fl_quarantine_release(UINT64_MAX, true); \
        return FL_CUDA_PASS(layer, name);        \
    }
POOL_HOOK(check_memory, cuMemPoolTrimTo)
POOL_HOOK(check_memory, cuMemPoolDestroy)

FL_CUDA_HOOK(check_memory, cuMemGetInfo_v2) {
    CUresult result = FL_CUDA_PASS(check_memory, cuMemGetInfo_v2);
    if (!result && free && total)
        *free = FL_MIN(*free + fl_quarantine_size(), *total);
    return result;
}
