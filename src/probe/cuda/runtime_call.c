#include "probe/cuda/runtime_call.h"

#include "base/arena.h"
#include "base/text.h"
#include "probe/cuda/device_facts.h"
#include "probe/cuda/failure.h"
#include "probe/cuda/launch.h"

enum { MOST_ARGUMENTS = 6 };

static bool is_named(const fl_runtime_call *call, const char *name) {
    size_t length = strlen(name);
    return !strncmp(call->name, name, length) && (!call->name[length] || call->name[length] == '_');
}

/* The leading arguments of calls that the runtime may refuse by itself. `i` marks an int. */
static const struct {
    const char *call, *types;
    const char *names[MOST_ARGUMENTS];
} signatures[] = {
    {"cudaSetDevice", "i", {"device"}},
    {"cudaInitDevice", "i", {"device"}},
    {"cudaGetDeviceProperties", "pi", {"prop", "device"}},
    {"cudaDeviceGetAttribute", "pii", {"value", "attr", "device"}},
    {"cudaDeviceEnablePeerAccess", "i", {"device"}},
    {"cudaFuncSetAttribute", "pii", {"func", "attrib", "value"}},
    {"cudaFree", "p", {"devPtr"}},
    {"cudaFreeHost", "p", {"ptr"}},
    {"cudaMemcpy", "pppi", {"dst", "src", "count", "kind"}},
    {"cudaMemcpyAsync", "pppi", {"dst", "src", "count", "kind"}},
    {"cudaMemcpy2D", "pppppp", {"dst", "dpitch", "src", "spitch", "width", "height"}},
    {"cudaMemcpy2DAsync", "pppppp", {"dst", "dpitch", "src", "spitch", "width", "height"}},
    {"cudaMemcpyToSymbol", "ppppi", {"symbol", "src", "count", "offset", "kind"}},
    {"cudaMemcpyToSymbolAsync", "ppppi", {"symbol", "src", "count", "offset", "kind"}},
    {"cudaMemcpyFromSymbol", "ppppi", {"dst", "symbol", "count", "offset", "kind"}},
    {"cudaMemcpyFromSymbolAsync", "ppppi", {"dst", "symbol", "count", "offset", "kind"}},
};

static size_t read_arguments(const fl_runtime_call *call, fl_fact facts[MOST_ARGUMENTS]) {
    size_t row = 0;
    while (row < FL_COUNT(signatures) && !is_named(call, signatures[row].call))
        row++;
    size_t count =
        row < FL_COUNT(signatures) && call->arguments ? strlen(signatures[row].types) : 0;
    for (size_t i = 0, at = 0; i < count; i++) {
        size_t size = signatures[row].types[i] == 'i' ? sizeof(int) : sizeof(void *);
        const void *value = (const char *)call->arguments + FL_ALIGN(at, size);
        facts[i] = (fl_fact){.value = size == sizeof(int) ? (uint64_t)*(const int *)value
                                                          : *(const uint64_t *)value};
        strncpy(facts[i].name, signatures[row].names[i], sizeof facts[i].name - 1);
        at = FL_ALIGN(at, size) + size;
    }
    return count;
}

/* Before CUDA 13 the runtime checks a launch's shape itself. */
static void note_refused_launch(const fl_runtime_call *call) {
    const struct {
        const void *function;
        uint32_t grid[3], block[3];
        void **arguments;
        size_t shared_bytes;
    } *given = call->arguments;
    fl_cuda_launch launch = {.shared_bytes = given->shared_bytes};
    memcpy(launch.grid, given->grid, sizeof launch.grid);
    memcpy(launch.block, given->block, sizeof launch.block);
    fl_cuda_note_launch(&launch, *call->result);
    fl_cuda_note_symbol(given->function);
}

static bool returns_own_error(const fl_runtime_call *call) {
    static const char *const others[] = {"cudaGetLastError", "cudaPeekAtLastError",
                                         "cudaGetErrorString", "cudaGetErrorName",
                                         "cudaCreateChannelDesc"};
    for (size_t i = 0; i < FL_COUNT(others); i++)
        if (is_named(call, others[i]))
            return false;
    return fl_has_prefix(call->name, "cuda");
}

void fl_runtime_note_failure(const fl_runtime_call *call) {
    fl_fact arguments[MOST_ARGUMENTS];
    if (!call->name || !returns_own_error(call))
        return;
    if (call->arguments &&
        (is_named(call, "cudaLaunchKernel") || is_named(call, "cudaLaunchCooperativeKernel")))
        note_refused_launch(call);
    size_t count = read_arguments(call, arguments);
    for (size_t i = 0; i < count; i++)
        if (!strcmp(arguments[i].name, "symbol"))
            fl_cuda_note_symbol((const void *)arguments[i].value);
    fl_cuda_runtime_failed(call->name, *call->result, arguments, count);
}
