/* padding.c: hides padding and held addresses from the calls that would notice them. A copy that
 * the driver would have refused is still refused. */
#include "probe/cuda/check/findings.h"
#include "probe/cuda/check/quarantine.h"
#include "probe/cuda/check/regions.h"

static bool is_widened(const fl_region *region) {
    return region->padded || region->guarded;
}

/* An allocation that the driver knows as larger than the program does. */
static bool find_widened(uint64_t address, fl_region *found) {
    return fl_find_live(address, found) && is_widened(found);
}

/* Allocations start at multiples of the padding, so one of two such addresses is in the one that
 * the padding follows, however small that is. */
static bool is_padding(uint64_t address) {
    fl_region region;
    uint64_t aligned = address / FL_PADDING * FL_PADDING;
    return (find_widened(aligned, &region) || find_widened(aligned - FL_PADDING, &region)) &&
           address - fl_region_end(&region) < FL_PADDING;
}

static bool strays(uint64_t address, uint64_t size) {
    fl_region region;
    if (!size)
        return false;
    if (fl_find_live(address, &region))
        return is_widened(&region) && size > fl_region_end(&region) - address;
    return is_padding(address) || fl_quarantine_has(address);
}

/* A copy may have waited for a kernel, and the program may end on what it finds. */
#define BOUND_HOOK(layer, name, refused)             \
    FL_CUDA_HOOK(layer, name) {                      \
        if (refused)                                 \
            return CUDA_ERROR_INVALID_VALUE;         \
        CUresult result = FL_CUDA_PASS(layer, name); \
        fl_check_collect();                          \
        return result;                               \
    }
#define COPY_HOOK(layer, name, to, from) \
    BOUND_HOOK(layer, name,              \
               strays((uint64_t)(to), ByteCount) || strays((uint64_t)(from), ByteCount))
COPY_HOOK(check_padding, cuMemcpy, dst, src)
COPY_HOOK(check_padding, cuMemcpyAsync, dst, src)
COPY_HOOK(check_padding, cuMemcpyHtoD_v2, dstDevice, srcHost)
COPY_HOOK(check_padding, cuMemcpyHtoDAsync_v2, dstDevice, srcHost)
COPY_HOOK(check_padding, cuMemcpyDtoH_v2, dstHost, srcDevice)
COPY_HOOK(check_padding, cuMemcpyDtoHAsync_v2, dstHost, srcDevice)
COPY_HOOK(check_padding, cuMemcpyDtoD_v2, dstDevice, srcDevice)
COPY_HOOK(check_padding, cuMemcpyDtoDAsync_v2, dstDevice, srcDevice)
COPY_HOOK(check_padding, cuMemcpyPeer, dstDevice, srcDevice)
COPY_HOOK(check_padding, cuMemcpyPeerAsync, dstDevice, srcDevice)

BOUND_HOOK(check_padding, cuMemcpyDtoA_v2, strays(srcDevice, ByteCount))
BOUND_HOOK(check_padding, cuMemcpyAtoD_v2, strays(dstDevice, ByteCount))
BOUND_HOOK(check_padding, cuMemcpyHtoA_v2, strays((uint64_t)srcHost, ByteCount))
BOUND_HOOK(check_padding, cuMemcpyHtoAAsync_v2, strays((uint64_t)srcHost, ByteCount))
BOUND_HOOK(check_padding, cuMemcpyAtoH_v2, strays((uint64_t)dstHost, ByteCount))
BOUND_HOOK(check_padding, cuMemcpyAtoHAsync_v2, strays((uint64_t)dstHost, ByteCount))

BOUND_HOOK(check_padding, cuMemsetD8_v2, strays(dstDevice, N))
BOUND_HOOK(check_padding, cuMemsetD8Async, strays(dstDevice, N))
BOUND_HOOK(check_padding, cuMemsetD16_v2, strays(dstDevice, 2 * N))
BOUND_HOOK(check_padding, cuMemsetD16Async, strays(dstDevice, 2 * N))
BOUND_HOOK(check_padding, cuMemsetD32_v2, strays(dstDevice, 4 * N))
BOUND_HOOK(check_padding, cuMemsetD32Async, strays(dstDevice, 4 * N))

static uint64_t extent(uint64_t pitch, uint64_t width, uint64_t rows) {
    return width && rows ? pitch * (rows - 1) + width : 0;
}

#define PLANE_HOOK(layer, name, element) \
    BOUND_HOOK(layer, name, strays(dstDevice, extent(dstPitch, (element) * Width, Height)))
PLANE_HOOK(check_padding, cuMemsetD2D8_v2, 1)
PLANE_HOOK(check_padding, cuMemsetD2D8Async, 1)
PLANE_HOOK(check_padding, cuMemsetD2D16_v2, 2)
PLANE_HOOK(check_padding, cuMemsetD2D16Async, 2)
PLANE_HOOK(check_padding, cuMemsetD2D32_v2, 4)
PLANE_HOOK(check_padding, cuMemsetD2D32Async, 4)

#define SIDE_STRAYS(c, side, first_row, rows)                                        \
    ((c)->side##MemoryType != CU_MEMORYTYPE_ARRAY &&                                 \
     strays(((c)->side##MemoryType == CU_MEMORYTYPE_HOST ? (uint64_t)(c)->side##Host \
                                                         : (c)->side##Device) +      \
                (first_row) * (c)->side##Pitch + (c)->side##XInBytes,                \
            extent((c)->side##Pitch, (c)->WidthInBytes, rows)))

static bool plane_strays(const CUDA_MEMCPY2D *c) {
    return c &&
           (SIDE_STRAYS(c, src, c->srcY, c->Height) || SIDE_STRAYS(c, dst, c->dstY, c->Height));
}

/* For either struct of a copy in three dimensions. */
#define BOX_SIDE_STRAYS(c, side)                                         \
    SIDE_STRAYS(c, side, (c)->side##Z *(c)->side##Height + (c)->side##Y, \
                extent((c)->side##Height, (c)->Height, (c)->Depth))
#define BOX_HOOK(layer, name) \
    BOUND_HOOK(layer, name, pCopy && (BOX_SIDE_STRAYS(pCopy, src) || BOX_SIDE_STRAYS(pCopy, dst)))

BOUND_HOOK(check_padding, cuMemcpy2D_v2, plane_strays(pCopy))
BOUND_HOOK(check_padding, cuMemcpy2DUnaligned_v2, plane_strays(pCopy))
BOUND_HOOK(check_padding, cuMemcpy2DAsync_v2, plane_strays(pCopy))
BOX_HOOK(check_padding, cuMemcpy3D_v2)
BOX_HOOK(check_padding, cuMemcpy3DAsync_v2)
BOX_HOOK(check_padding, cuMemcpy3DPeer)
BOX_HOOK(check_padding, cuMemcpy3DPeerAsync)

FL_CUDA_HOOK(check_padding, cuMemGetAddressRange_v2) {
    CUresult result = FL_CUDA_PASS(check_padding, cuMemGetAddressRange_v2);
    fl_region region;
    if (result || !find_widened(dptr, &region))
        return result;
    if (pbase)
        *pbase = region.allocation.address;
    if (psize)
        *psize = region.allocation.size;
    return result;
}

static void hide_padding(CUpointer_attribute attribute, void *data, CUdeviceptr pointer) {
    fl_region region;
    if (attribute == CU_POINTER_ATTRIBUTE_RANGE_SIZE && find_widened(pointer, &region))
        *(size_t *)data = region.allocation.size;
    if (attribute == CU_POINTER_ATTRIBUTE_RANGE_START_ADDR && find_widened(pointer, &region))
        *(CUdeviceptr *)data = region.allocation.address;
}

FL_CUDA_AFTER_HOOK(check_padding, cuPointerGetAttribute, !result,
                   hide_padding(attribute, data, ptr))

FL_CUDA_HOOK(check_padding, cuPointerGetAttributes) {
    CUresult result = FL_CUDA_PASS(check_padding, cuPointerGetAttributes);
    for (unsigned i = 0; !result && i < numAttributes; i++)
        hide_padding(attributes[i], data[i], ptr);
    return result;
}

/* It takes only whole allocations. */
FL_CUDA_HOOK(check_padding, cuStreamAttachMemAsync) {
    fl_region region;
    if (find_widened(dptr, &region) && length == region.allocation.size)
        length += FL_PADDING;
    return FL_CUDA_PASS(check_padding, cuStreamAttachMemAsync);
}
