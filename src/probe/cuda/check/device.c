#include "probe/cuda/check/device.h"

#include <stdlib.h>
#include <sys/mman.h>

#include "probe/cuda/check/findings.h"
#include "probe/cuda/check/guard_pages.h"
#include "probe/cuda/check/kernels.h"
#include "probe/cuda/check/quarantine.h"
#include "probe/cuda/check/regions.h"
#include "probe/cuda/check/sources.h"
#include "probe/cuda/check/tables.h"
#include "probe/cuda/queue.h"

enum { SAMPLES_SIZE = FL_SAMPLE_COUNT * sizeof(fl_ptx_sample) };

_Atomic(fl_check_device *) fl_check_devices;
pthread_mutex_t fl_check_lock = PTHREAD_MUTEX_INITIALIZER;

/* A child has none of their pinned memory, yet it may free a tensor. */
static void forget_in_child(void) {
    fl_check_devices = NULL;
}

__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(NULL, NULL, forget_in_child);
}

static fl_check_device *find(CUcontext handle) {
    fl_check_device *device = fl_check_devices;
    while (device && device->handle != handle)
        device = device->next;
    return device;
}

static uint32_t attribute(CUdevice ordinal, CUdevice_attribute which) {
    int value = 0;
    FL_CU(cuDeviceGetAttribute, &value, which, ordinal);
    return (uint32_t)value;
}

static void describe(fl_check_device *device, CUcontext handle) {
    fl_ask_device_of(handle, &device->ordinal);
    device->architecture =
        10 * attribute(device->ordinal, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
        attribute(device->ordinal, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
    device->processors = attribute(device->ordinal, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
    device->reaches_host = attribute(device->ordinal, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS);
    device->handle = handle;
}

fl_check_device *fl_check_device_of(CUcontext handle) {
    fl_check_device *device = find(handle);
    if (device)
        return device;
    pthread_mutex_lock(&fl_check_lock);
    if (!(device = find(handle))) {
        if (!(device = find(NULL)) && (device = calloc(1, sizeof *device))) {
            device->next = fl_check_devices;
            fl_check_devices = device;
        }
        if (device)
            describe(device, handle);
    }
    pthread_mutex_unlock(&fl_check_lock);
    return device;
}

fl_check_device *fl_current_device(void) {
    CUcontext context = NULL;
    return FL_CU(cuCtxGetCurrent, &context) || !context ? NULL : fl_check_device_of(context);
}

FL_HOT fl_check_device *fl_device_for_stream(CUstream stream, fl_cuda_lane **lane) {
    fl_cuda_thread *thread = fl_cuda_this_thread();
    *lane = thread ? fl_cuda_find_lane(thread, stream) : NULL;
    const fl_cuda_context *context = *lane ? (*lane)->context : fl_cuda_context_of(stream);
    return context && context->handle && !context->loss ? fl_check_device_of(context->handle)
                                                        : NULL;
}

static void *map(size_t size) {
    void *memory = fl_cuda_map_zeros(size);
    if (memory)
        madvise(memory, size, MADV_DONTFORK);
    return memory;
}

/* Returns the device's address for it, or 0. */
static CUdeviceptr pin(void *memory, size_t size) {
    CUdeviceptr address = 0;
    if (!memory || FL_CU(cuMemHostRegister_v2, memory, size, CU_MEMHOSTREGISTER_DEVICEMAP))
        return 0;
    if (!FL_CU(cuMemHostGetDevicePointer_v2, &address, memory, 0))
        return address;
    FL_CU(cuMemHostUnregister, memory);
    return 0;
}

void *fl_check_pin(size_t size) {
    void *memory = map(size);
    if (pin(memory, size))
        return memory;
    if (memory)
        munmap(memory, size);
    return NULL;
}

bool fl_check_open_channel(fl_check_device *device) {
    static const fl_ptx_channel empty;
    pthread_mutex_lock(&device->tables_lock);
    if (!device->stream)
        FL_CU(cuStreamCreate, &device->stream, CU_STREAM_NON_BLOCKING);
    if (device->stream && !device->channel)
        device->channel = fl_reserve_for_tables(device, sizeof(fl_ptx_channel));
    if (!device->samples)
        device->samples = map(SAMPLES_SIZE);
    if (device->channel && !device->samples_address &&
        !FL_CU(cuMemcpyHtoDAsync_v2, device->channel, &empty, sizeof empty, device->stream))
        device->samples_address = pin(device->samples, SAMPLES_SIZE);
    bool open = device->samples_address;
    pthread_mutex_unlock(&device->tables_lock);
    fl_check_start_collecting();
    return open;
}

void fl_check_before_end(CUcontext handle) {
    fl_check_device *device = handle ? find(handle) : NULL;
    if (device)
        fl_check_collect_from(device, NULL);
}

static void close_device(fl_check_device *device) {
    fl_drop_kernels(device, NULL);
    fl_drop_tables(device);
    pthread_mutex_lock(&fl_check_lock);
    if (device->samples)
        memset(device->samples, 0, SAMPLES_SIZE);
    device->stream = NULL;
    device->channel = device->samples_address = device->samples_read = device->stack_size = 0;
    device->counting = device->canaries_tried = false;
    device->handle = NULL;
    pthread_mutex_unlock(&fl_check_lock);
}

void fl_check_after_end(CUcontext handle) {
    if (!handle || !fl_checking())
        return;
    fl_quarantine_drop_owned(handle);
    fl_guard_drop_owned(handle);
    fl_regions_drop_owned(handle);
    fl_check_device *device = find(handle);
    if (device)
        close_device(device);
    fl_drop_sources_of(handle);
}
