#include "probe/cuda/check/pointers.h"

#include <sys/uio.h>
#include <unistd.h>

#include "probe/cuda/check/pools.h"

static atomic_bool heap_expected;

void fl_expect_heap(void) {
    if (!atomic_exchange(&heap_expected, true))
        fl_regions_changed();
}

static bool driver_knows(uint64_t address) {
    CUdeviceptr base;
    size_t size;
    fl_aside aside = fl_step_aside();
    bool known = !FL_CU(cuMemGetAddressRange_v2, &base, &size, address);
    fl_step_back(aside);
    return known;
}

/* The driver also hands out addresses in ways that no hook sees. */
bool fl_is_still_free(const fl_region *region) {
    fl_space space = region->allocation.space;
    if (region->held_whole || (region->held && !heap_expected) ||
        region->object != FL_OBJECT_ALLOCATION)
        return true;
    if (space == FL_SPACE_PINNED ||
        (heap_expected && space != FL_SPACE_POOL && space != FL_SPACE_MAPPED))
        return false;
    return space == FL_SPACE_POOL ||
           !(driver_knows(region->allocation.address) || driver_knows(fl_region_end(region) - 1));
}

bool fl_find_near(uint64_t pointer, fl_region *found) {
    if (fl_find_live(pointer, found) || fl_find_live(pointer - 1, found))
        return true;
    /* The half of a gap that is nearer to the next region goes with that one. */
    for (uint64_t reach = FL_PADDING / 2; reach; reach /= 4)
        if (fl_find_live(pointer + reach, found) && found->padded)
            return true;
    return fl_find_live(pointer - FL_PADDING / 2, found) && found->padded;
}

FL_HOT bool fl_can_reach(const fl_check_device *device, const fl_region *region) {
    const fl_allocation *a = &region->allocation;
    bool mapped = a->space == FL_SPACE_MAPPED;
    if (!mapped && (a->space != FL_SPACE_DEVICE || a->device < 0 || a->device == device->ordinal))
        return true;
    unsigned long long access = 1;
    CUdeviceptr seen;
    fl_aside aside = fl_step_aside();
    if (mapped && FL_CU(cuMemGetAccess, &access,
                        &(CUmemLocation){CU_MEM_LOCATION_TYPE_DEVICE, device->ordinal}, a->address))
        access = 1;
    if (!mapped && FL_CU(cuPointerGetAttribute, &seen, CU_POINTER_ATTRIBUTE_DEVICE_POINTER,
                         a->address) == CUDA_ERROR_INVALID_VALUE)
        access = 0;
    fl_step_back(aside);
    return access;
}

bool fl_is_plain_host(const fl_check_device *device, uint64_t address) {
    char byte;
    return !device->reaches_host &&
           process_vm_readv(getpid(), &(struct iovec){&byte, 1}, 1,
                            &(struct iovec){(void *)address, 1}, 1, 0) == 1 &&
           !driver_knows(address);
}

/* Adjacent mappings or registrations are one range, and none of them binds its pointers. */
static bool is_part(const fl_region *region) {
    return !fl_is_piece(region) && (region->allocation.space == FL_SPACE_MAPPED ||
                                    region->allocation.space == FL_SPACE_REGISTERED);
}

/* With access to all host memory, a kernel may leave what was registered. */
bool fl_has_bounds(const fl_check_device *device, const fl_region *region) {
    return region->allocation.space != FL_SPACE_REGISTERED || !device->reaches_host;
}

uint64_t fl_binding(const fl_region *region, bool abuts) {
    if (is_part(region))
        return 0;
    return FL_RANGE_BINDS_UP |
           (abuts || region->object == FL_OBJECT_VARIABLE ? 0 : FL_RANGE_BINDS_DOWN);
}

static bool follows_another(const fl_region *region) {
    uint64_t start = region->allocation.address;
    fl_region before;
    if (!fl_is_piece(region))
        return fl_find_live(start - 1, &before);
    /* A pool that gives slack gives it to every piece. */
    return !region->slack && fl_find_piece(start - 1, FL_FOR_LAUNCH, &before) &&
           !before.allocation.freed;
}

static fl_pointer_facts judge_freed(uint64_t pointer, const fl_region *region) {
    return (fl_pointer_facts){
        {FL_NO_BOUNDS, pointer == region->allocation.address ? fl_binding(region, true) : 0}};
}

static FL_HOT fl_pointer_facts judge_live(const fl_check_device *device, uint64_t pointer,
                                          const fl_region *region) {
    fl_space space = region->allocation.space;
    fl_pointer_facts facts = {{{region->allocation.address, fl_region_end(region)}}, true};
    fl_bounds *bounds = &facts.argument.bounds;
    fl_region next;
    facts.host_side =
        (space != FL_SPACE_DEVICE && space != FL_SPACE_POOL) ||
        (region->allocation.device >= 0 && region->allocation.device != device->ordinal);
    if (pointer == bounds->start)
        facts.argument.flags = fl_binding(region, follows_another(region));
    if (!fl_can_reach(device, region))
        return (fl_pointer_facts){{FL_NO_BOUNDS, facts.argument.flags}};
    while (is_part(region) && fl_find_live(bounds->end, &next) && is_part(&next) &&
           fl_can_reach(device, &next))
        bounds->end = fl_region_end(&next);
    while (is_part(region) && fl_find_live(bounds->start - 1, &next) && is_part(&next) &&
           fl_can_reach(device, &next))
        bounds->start = next.allocation.address;
    return facts;
}

FL_HOT fl_pointer_facts fl_judge_in_piece(const fl_check_device *device, uint64_t pointer,
                                          const fl_region *piece) {
    return piece->allocation.freed ? judge_freed(pointer, piece)
                                   : judge_live(device, pointer, piece);
}

fl_pointer_facts fl_judge_pointer(const fl_check_device *device, uint64_t pointer) {
    fl_region region;
    bool live = fl_find_live(pointer, &region);
    if (!live && fl_find_freed(pointer, &region) && fl_is_still_free(&region))
        return judge_freed(pointer, &region);
    if (live || (fl_find_near(pointer, &region) &&
                 (pointer == fl_region_end(&region) || !driver_knows(pointer) || region.padded))) {
        if (fl_has_bounds(device, &region))
            return judge_live(device, pointer, &region);
    } else if (pointer < FL_NULL_PAGE || pointer >= FL_TEXTURE_BASE ||
               fl_is_plain_host(device, pointer)) {
        return (fl_pointer_facts){{FL_NO_BOUNDS}};
    }
    return (fl_pointer_facts){{{0, FL_TEXTURE_BASE}}, .unknown = true, .host_side = true};
}
