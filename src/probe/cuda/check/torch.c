/* torch.c: follows the tensors of PyTorch's own caching allocator.
 *
 * It tells its profiler of each block that it hands out or takes back, through a function that the
 * probe exports first. That gives only rounded sizes, so its `allocate` is wrapped as well. Both
 * have kept their form since PyTorch 2.0, unlike the rest of its C++ interface. */
#include <dlfcn.h>

#include "probe/common/stack_python.h"
#include "probe/cuda/check/adapters.h"
#include "probe/cuda/check/guard_pages.h"
#include "probe/cuda/check/pools.h"
#include "probe/cuda/lookup.h"
#include "probe/cuda/thread.h"

#define REPORT_USAGE "_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE"

/* A table of virtual functions starts with an offset, its type, and two destructors. */
enum { HEAD_SLOTS = 2, ALLOCATE_SLOT = 2, MOST_SLOTS = 128 };
enum { DEVICE_CUDA = 1, LARGEST_ROUNDING = 2 << 20 };

typedef struct {
    int8_t type, index;
} c10_device;

typedef struct {
    void *data;
    void (*deleter)(void *context);
    void *context;
    c10_device device;
} c10_data_ptr;

typedef struct {
    c10_device device;
    int64_t id;
} c10_stream;

typedef struct {
    void *const *functions;
} c10_allocator;

typedef void report_usage(void *pointer, int64_t size, size_t allocated, size_t reserved,
                          c10_device device);

static struct {
    c10_data_ptr (*allocate)(c10_allocator *self, size_t size);
    c10_stream (*current_stream)(int8_t device);
    CUstream (*stream_handle)(const c10_stream *stream);
} torch;

/* The size that `allocate` is asking for, and that of the block which it got. */
static FL_THREAD_LOCAL size_t asked, given;

bool fl_torch_is_allocating(void) {
    return asked;
}

/* Native frames would show only PyTorch's insides, unless the program is in C++. */
static const fl_stack *call_site(void) {
    return fl_python_is_known() ? fl_stack_with_python(NULL) : fl_cuda_stack(0);
}

static CUstream stream_of(int8_t device) {
    c10_stream stream = torch.current_stream(device);
    CUstream handle = torch.stream_handle(&stream);
    return handle ? handle : CU_STREAM_LEGACY;
}

static void free_alone(void *pointer) {
    cuMemFree_v2((CUdeviceptr)pointer);
}

static bool is_current(int8_t device) {
    CUdevice current;
    return !FL_CU(cuCtxGetDevice, &current) && current == device;
}

/* A guard page needs an allocation of its own. Graphs and their pools use other streams. */
static c10_data_ptr allocate_alone(c10_allocator *self, size_t size) {
    c10_device device = torch.current_stream(-1).device;
    CUdeviceptr address;
    if (stream_of(device.index) != CU_STREAM_LEGACY)
        return (c10_data_ptr){0};
    if (!is_current(device.index)) { /* PyTorch makes its context at its first allocation. */
        c10_data_ptr first = torch.allocate(self, 1);
        first.deleter(first.context);
    }
    if (!is_current(device.index) || !fl_can_guard(size) || cuMemAlloc_v2(&address, size))
        return (c10_data_ptr){0};
    fl_pool_declare(
        &(fl_new_piece){address, size, .made_at = call_site(), .object = FL_OBJECT_TENSOR});
    return (c10_data_ptr){(void *)address, free_alone, (void *)address, device};
}

static FL_HOT c10_data_ptr allocate(c10_allocator *self, size_t size) {
    if (!size || size >= FL_TEXTURE_BASE)
        return torch.allocate(self, size);
    c10_data_ptr made = fl_settings_get()->guard ? allocate_alone(self, size) : (c10_data_ptr){0};
    if (made.data)
        return made;
    asked = given = size + FL_POOL_PADDING;
    made = torch.allocate(self, asked);
    asked = 0;
    fl_pool_declare(&(fl_new_piece){(uintptr_t)made.data, size, .made_at = call_site(),
                                    .object = FL_OBJECT_TENSOR,
                                    .slack = (uint32_t)FL_MIN(given - size, FL_MOST_SLACK),
                                    .stream = stream_of(made.device.index)});
    return made;
}

static void note_usage(uint64_t address, int64_t size) {
    if (size < 0) {
        fl_pool_retire(address, 0, call_site());
    } else if (asked && (size_t)size - asked <= LARGEST_ROUNDING) {
        given = (size_t)size;
    } else {
        /* A library's workspace, or a graph's memory that is being put back. */
        fl_pools_forget(address, (uint64_t)size);
    }
}

static report_usage *find_original(const void *caller) {
    Dl_info info;
    void *library = dladdr(caller, &info) ? dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    void *found = fl_real_dlsym(RTLD_NEXT, REPORT_USAGE);
    return found || !library ? found : fl_real_dlsym(library, REPORT_USAGE);
}

__attribute__((visibility("default"))) report_usage fl_report_usage __asm__(REPORT_USAGE);
void fl_report_usage(void *pointer, int64_t size, size_t allocated, size_t reserved,
                     c10_device device) {
    static _Atomic(report_usage *) original;
    if (!original)
        original = find_original(__builtin_return_address(0));
    if (torch.allocate && device.type == DEVICE_CUDA)
        note_usage((uintptr_t)pointer, size);
    if (original)
        original(pointer, size, allocated, reserved, device);
}

static bool is_of_class(const c10_allocator *allocator, const char *name) {
    const char *const *type = allocator->functions[-1];
    return type && strstr(type[1], name);
}

static void wrap(c10_allocator *allocator) {
    static void *table[HEAD_SLOTS + MOST_SLOTS];
    memcpy((void *)table, (const void *)(allocator->functions - HEAD_SLOTS), sizeof table);
    torch.allocate = table[HEAD_SLOTS + ALLOCATE_SLOT];
    table[HEAD_SLOTS + ALLOCATE_SLOT] = allocate;
    __atomic_store_n(&allocator->functions, table + HEAD_SLOTS, __ATOMIC_RELEASE);
}

/* Whether the allocator's reports come here, which they do not if the probe was loaded late. */
static bool hears_reports(void *library) {
    return fl_real_dlsym(library, REPORT_USAGE) &&
           fl_real_dlsym(RTLD_DEFAULT, REPORT_USAGE) == (void *)fl_report_usage;
}

void fl_adapt_torch(void) {
    static atomic_flag done = ATOMIC_FLAG_INIT;
    void *library = torch.allocate ? NULL : dlopen("libc10_cuda.so", RTLD_LAZY | RTLD_NOLOAD);
    c10_allocator **allocator =
        library ? fl_real_dlsym(library, "_ZN3c104cuda20CUDACachingAllocator9allocatorE") : NULL;
    if (allocator && *allocator && !atomic_flag_test_and_set(&done)) {
        torch.current_stream = fl_real_dlsym(library, "_ZN3c104cuda20getCurrentCUDAStreamEa");
        torch.stream_handle = fl_real_dlsym(library, "_ZNK3c104cuda10CUDAStream6streamEv");
        if (torch.current_stream && torch.stream_handle && hears_reports(library) &&
            is_of_class(*allocator, "NativeCachingAllocator"))
            wrap(*allocator);
        else if (!is_of_class(*allocator, "CudaMallocAsyncAllocator"))
            fl_note_gap("PyTorch's allocator is not one that can be followed, so only whole "
                        "allocations are checked, and not the tensors in them");
    }
    dlerror();
}

FL_CUDA_AFTER_HOOK(check_torch, cuInit, !result, fl_adapt_torch())

/* PyTorch asks this just before it throws for lack of memory, past the end of `allocate`. */
FL_CUDA_AFTER_HOOK(check_torch, cuMemGetInfo_v2, true, asked = 0)
