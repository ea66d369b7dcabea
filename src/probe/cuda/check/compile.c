#include "probe/cuda/check/compile.h"

#include <stdlib.h>

#include "base/hash.h"
#include "probe/cuda/check/cache.h"
#include "probe/cuda/check/progress.h"
#include "probe/cuda/check/stack.h"

enum { SPILLED_WHEN_COLD = 256, FIRST_DRIVER_WITH_HINTS = 13000 };

/* Only the linker hands out machine code for our cache. But there a division is a call by the ABI,
 * which takes more registers, so such kernels are left to the driver's own cache. */
static bool is_compiled_whole(const fl_ptx_info *info) {
    return info->divides && !info->debug;
}

static CUresult link_and_keep(char *text, fl_cache_key key, unsigned count, CUjit_option *options,
                              void **values, CUmodule *module) {
    CUlinkState link = NULL;
    void *cubin;
    size_t size;
    CUresult result = FL_CU(cuLinkCreate_v2, count, options, values, &link);
    if (!result)
        result = FL_CU(cuLinkAddData_v2, link, CU_JIT_INPUT_PTX, text, strlen(text) + 1,
                       "faultline", 0, NULL, NULL);
    if (!result)
        result = FL_CU(cuLinkComplete, link, &cubin, &size);
    if (!result && !(result = FL_CU(cuModuleLoadData, module, cubin)))
        fl_cache_put(key, cubin, size);
    if (link)
        FL_CU(cuLinkDestroy, link);
    return result;
}

static CUresult compile(const fl_check_kernel *kernel, char *text, fl_cache_key key,
                        CUmodule *module, fl_error *why) {
    char log[512] = "";
    CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES,
                              CU_JIT_GENERATE_LINE_INFO, CU_JIT_OPTIMIZATION_LEVEL};
    void *values[] = {log, (void *)sizeof log, (void *)1,
                      (void *)(kernel->info->debug ? 0UL : 4UL)};
    fl_compiling_begins(kernel->name);
    CUresult result =
        is_compiled_whole(kernel->info)
            ? FL_CU(cuModuleLoadDataEx, module, text, FL_COUNT(options), options, values)
            : link_and_keep(text, key, FL_COUNT(options), options, values, module);
    fl_compiling_ends(kernel->name);
    if (result)
        fl_error_set(why, "the driver did not take its checked code (error %d%s%.*s)", result,
                     *log ? ": " : "", (int)strcspn(log, "\n"), log);
    return result;
}

bool fl_compiler_takes_hints(void) {
    return fl_cuda_driver_version() >= FIRST_DRIVER_WITH_HINTS;
}

static bool load(fl_variant *variant, char *text, fl_error *why) {
    const fl_check_kernel *kernel = variant->kernel;
    uint64_t seed = (uint64_t)fl_cuda_driver_version() << 32 | kernel->device->architecture << 1 |
                    kernel->info->debug;
    fl_cache_key key = {{fl_hash_string(seed, text), fl_hash_string(~seed, text)}};
    void *cubin = fl_cache_get(key);
    bool loaded = (cubin && !FL_CU(cuModuleLoadData, &variant->module, cubin)) ||
                  !compile(kernel, text, key, &variant->module, why);
    free(cubin);
    return loaded;
}

static uint32_t ticks(uint64_t ns) {
    return (uint32_t)FL_MIN((ns >> FL_TICK_SHIFT) + 1, UINT32_MAX);
}

static bool bind_variables(const fl_check_kernel *kernel, fl_ptx_setup *setup, fl_error *why) {
    for (uint32_t i = 0; i < kernel->info->variables.count; i++) {
        const char *name = kernel->info->variables.items[i];
        if (!(setup->variables[i] = fl_source_variable(kernel->source, name)))
            return fl_fail(why, "the driver does not say where `%.200s` is", name);
    }
    return true;
}

static bool set_up(fl_variant *variant, const fl_ptx_setup *setup, size_t size, fl_error *why) {
    const fl_check_kernel *kernel = variant->kernel;
    CUstream stream = kernel->device->stream;
    CUdeviceptr address;
    CUfunction function;
    if (FL_CU(cuModuleGetFunction, &function, variant->module, kernel->name) ||
        FL_CU(cuModuleGetGlobal_v2, &variant->tallies, NULL, variant->module, FL_PTX_TALLIES) ||
        FL_CU(cuModuleGetGlobal_v2, &address, NULL, variant->module, FL_PTX_SETUP) ||
        FL_CU(cuMemcpyHtoDAsync_v2, address, setup, size, stream) ||
        FL_CU(cuStreamSynchronize, stream))
        return fl_fail(why, "the driver could not load its checked code");
    variant->function = function;
    variant->most_threads =
        fl_function_attribute(function, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
    variant->attributes = *variant->kernel->attribute_changes - 1;
    return true;
}

static bool make_room(const fl_check_kernel *kernel, fl_error *why) {
    return !kernel->info->recurses || fl_grow_stack(kernel->device) ||
           fl_fail(why, "there is no memory for the larger stack that its checks need");
}

static uint32_t local_size(CUfunction function) {
    return fl_function_attribute(function, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES);
}

void fl_build_variant(fl_variant *variant, fl_error *why) {
    const fl_settings *settings = fl_settings_get();
    fl_check_kernel *kernel = variant->kernel;
    fl_check_device *device = kernel->device;
    size_t size = sizeof(fl_ptx_setup) + kernel->info->variables.count * sizeof(uint64_t);
    fl_ptx_setup *setup = fl_check_open_channel(device) ? malloc(size) : NULL;
    if (!setup) {
        fl_error_set(why, "there is no memory for its reports");
        return;
    }
    *setup = (fl_ptx_setup){device->channel, device->samples_address, variant->id,
                            ticks(settings->hang_after_ns),
                            settings->timeout_ns ? ticks(settings->timeout_ns) : UINT32_MAX};
    fl_ptx_rewritten code = fl_ptx_rewrite(kernel->analysis, variant->needs, variant->tuning, why);
    bool built = code.text && make_room(kernel, why) && bind_variables(kernel, setup, why) &&
                 load(variant, code.text, why) && set_up(variant, setup, size, why);
    if (built) {
        uint32_t expected = FL_ALIGN(local_size(kernel->function) + code.local_bytes, 8) +
                            (variant->tuning.hints && kernel->info->tuned ? SPILLED_WHEN_COLD : 0);
        variant->spilled = FL_MAX(local_size(variant->function), expected) - expected;
    }
    free(code.text);
    free(setup);
}
