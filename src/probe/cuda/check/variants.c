#include "probe/cuda/check/variants.h"

#include <stdlib.h>

#include "base/hash.h"
#include "probe/common/stall.h"
#include "probe/cuda/check/cache.h"
#include "probe/cuda/check/stack.h"
#include "record/writer.h"

/* Past this many sets of checks for a kernel, the next has every check. */
enum {
    MOST_VARIANTS = 6,
    REGISTER_FILE = 65536,
    MOST_REGISTERS = 255,
    ALL_THE_WARPS = 32,
    HALF_THE_WARPS = 64,
    FEW_SPILLED = 8,
    SPILLED_WHEN_COLD = 256,
    FIRST_DRIVER_WITH_HINTS = 13000
};
#define FIRST_NEWS_NS 1000000000ULL
#define LATER_NEWS_NS 10000000000ULL

static struct {
    pthread_mutex_t lock;
    const char *kernel;
    uint64_t spent_ns, since_ns, told_ns;
    uint32_t running, finished;
} progress = {PTHREAD_MUTEX_INITIALIZER};

/* `change` is 1 as a compilation starts, and -1 as it ends. */
static void update_progress(int change, const char *kernel) {
    pthread_mutex_lock(&progress.lock);
    uint64_t now = fl_now_ns();
    if (progress.running)
        progress.spent_ns += now - progress.since_ns;
    progress.since_ns = now;
    progress.kernel = kernel ? kernel : progress.kernel;
    if (progress.spent_ns >=
        (progress.told_ns ? progress.told_ns + LATER_NEWS_NS : FIRST_NEWS_NS)) {
        fl_progress_event event = {progress.finished};
        progress.told_ns = progress.spent_ns;
        fl_record(&(fl_new_event){FL_EVENT_PROGRESS, FL_BODY(event),
                                  .parts = {[FL_PROGRESS_KERNEL] = fl_text_part(progress.kernel)}});
    }
    progress.running += (uint32_t)change;
    progress.finished += change < 0;
    pthread_mutex_unlock(&progress.lock);
}

void fl_report_progress(void) {
    update_progress(0, NULL);
}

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
    update_progress(1, kernel->name);
    CUresult result =
        is_compiled_whole(kernel->info)
            ? FL_CU(cuModuleLoadDataEx, module, text, FL_COUNT(options), options, values)
            : link_and_keep(text, key, FL_COUNT(options), options, values, module);
    update_progress(-1, kernel->name);
    if (result)
        fl_error_set(why, "the driver did not take its checked code (error %d%s%.*s)", result,
                     *log ? ": " : "", (int)strcspn(log, "\n"), log);
    return result;
}

static int driver_version(void) {
    int version = 0;
    FL_CU(cuDriverGetVersion, &version);
    return version;
}

static bool load(fl_variant *variant, char *text, fl_error *why) {
    const fl_check_kernel *kernel = variant->kernel;
    uint64_t seed =
        (uint64_t)driver_version() << 32 | kernel->device->architecture << 1 | kernel->info->debug;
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
    variant->attributes = fl_attribute_changes - 1;
    return true;
}

static bool make_room(const fl_check_kernel *kernel, fl_error *why) {
    return !kernel->info->recurses || fl_grow_stack(kernel->device) ||
           fl_fail(why, "there is no memory for the larger stack that its checks need");
}

static uint32_t local_size(CUfunction function) {
    return fl_function_attribute(function, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES);
}

static void build(fl_variant *variant, fl_error *why) {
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

static void add_variant(fl_check_kernel *kernel, const uint8_t *needs, fl_ptx_tuning tuning,
                        fl_error *why) {
    static atomic_uint last_id;
    const fl_ptx_info *info = kernel->info;
    fl_variant *variant = calloc(1, sizeof *variant + info->sites.count);
    if (!variant || !(variant->states = calloc(info->sites.count, sizeof(fl_site_state)))) {
        free(variant);
        return;
    }
    variant->next = kernel->variants;
    variant->kernel = kernel;
    variant->id = ++last_id;
    variant->tuning = tuning;
    for (uint32_t i = 0; i < info->sites.count; i++) {
        const fl_ptx_site *site = &info->sites.items[i];
        variant->needs[i] = site->loop && site->pointer != FL_PTX_NONE ? needs[i]
                            : kernel->variant_count >= MOST_VARIANTS
                                ? FL_NEED_ALL
                                : (kernel->needed[i] & FL_NEED_BOTH) | needs[i];
        variant->searches |=
            !site->loop && (variant->needs[i] & FL_NEED_BOUNDS) && !site->exact &&
            (site->pointer == FL_PTX_NONE || site->weak || (variant->needs[i] & FL_NEED_SEARCH));
    }
    build(variant, why);
    kernel->variants = variant;
}

static uint32_t threads_of(const fl_cuda_launch *launch) {
    return launch->block[0] * launch->block[1] * launch->block[2];
}

static uint64_t resident_blocks(CUfunction function, const fl_check_device *device,
                                const fl_cuda_launch *launch) {
    int blocks = 0;
    FL_CU(cuOccupancyMaxActiveBlocksPerMultiprocessor, &blocks, function, (int)threads_of(launch),
          launch->shared_bytes);
    return (uint64_t)blocks * device->processors;
}

/* Blocks that all ran at once, and may wait for each other, must still all run at once. */
static bool fits(fl_variant *variant, const fl_cuda_launch *launch) {
    const fl_check_kernel *kernel = variant->kernel;
    uint64_t blocks = (uint64_t)launch->grid[0] * launch->grid[1] * launch->grid[2];
    if (threads_of(launch) > variant->most_threads)
        return false;
    if (!(launch->cooperative || kernel->info->polls) || blocks <= 1)
        return true;
    fl_copy_attributes(variant);
    return blocks <= resident_blocks(variant->function, kernel->device, launch) ||
           blocks > resident_blocks(kernel->function, kernel->device, launch);
}

/* A check too many only costs time. But a loop that waits for the host must stay unwatched, and a
 * store that may need a search takes a branch, which is worth another variant to avoid. */
static bool covers(const fl_variant *variant, const uint8_t *needs) {
    const fl_check_kernel *kernel = variant->kernel;
    for (uint32_t i = 0; i < kernel->info->sites.count; i++) {
        const fl_ptx_site *site = &kernel->info->sites.items[i];
        uint8_t spare = variant->needs[i] & ~needs[i];
        bool store = !site->loop && site->access == FL_ACCESS_WRITE && (needs[i] & FL_NEED_BOUNDS);
        if ((needs[i] & ~variant->needs[i]) ||
            (spare && site->loop && site->pointer != FL_PTX_NONE) ||
            ((spare & FL_NEED_SEARCH) && store && kernel->variant_count < MOST_VARIANTS))
            return false;
    }
    return true;
}

/* The most registers that leave room for as many blocks as `registers` does. */
static uint32_t round_up(uint32_t registers, const fl_cuda_launch *launch) {
    uint32_t threads = FL_ALIGN(threads_of(launch), 32);
    uint32_t blocks = FL_MAX(REGISTER_FILE / FL_ALIGN(registers, 8) / threads, 1);
    return FL_MIN(REGISTER_FILE / FL_ALIGN(blocks * threads, 128) / 8 * 8, MOST_REGISTERS);
}

/* One that does not spill comes first, then the oldest, which has the fewest checks. */
static fl_variant *find_fitting(const fl_check_kernel *kernel, const uint8_t *needs,
                                const fl_cuda_launch *launch, fl_ptx_tuning tuning, bool *tried) {
    fl_variant *best = NULL;
    *tried = false;
    for (fl_variant *variant = kernel->variants; variant; variant = variant->next) {
        *tried |=
            !variant->function || (variant->tuning.registers == tuning.registers &&
                                   variant->tuning.hints == tuning.hints && covers(variant, needs));
        if (variant->function && covers(variant, needs) &&
            (!best || variant->spilled <= best->spilled) && fits(variant, launch))
            best = variant;
    }
    return best;
}

/* First with the original's occupancy. Where that spills and the author chose it, hints move the
 * spills to the slow paths. Otherwise more registers are faster, as long as half of the warps
 * remain. */
static fl_variant *choose(fl_check_kernel *kernel, const uint8_t *needs,
                          const fl_cuda_launch *launch) {
    bool hints = driver_version() >= FIRST_DRIVER_WITH_HINTS;
    uint32_t fewest =
        FL_MAX(round_up(FL_MAX(kernel->registers, ALL_THE_WARPS), launch), kernel->registers);
    uint32_t more = round_up(FL_MAX(kernel->registers, HALF_THE_WARPS), launch);
    fl_ptx_tuning tunings[] = {
        {fewest}, {fewest, hints && kernel->info->tuned}, {FL_MAX(more, fewest), hints}};
    fl_variant *best = NULL;
    fl_error why;
    bool added = false;
    fl_error_set(&why, "with checks, its blocks no longer fit on the GPU");
    for (size_t i = 0; i < FL_COUNT(tunings); i++) {
        bool tried;
        best = find_fitting(kernel, needs, launch, tunings[i], &tried);
        if (tried || (best && best->spilled <= FEW_SPILLED))
            continue;
        add_variant(kernel, needs, tunings[i], &why);
        added = true;
        best = find_fitting(kernel, needs, launch, tunings[i], &tried);
    }
    kernel->variant_count += added;
    if (!best && (added || (kernel->variants && kernel->variants->function)))
        fl_note_unchecked(kernel, why.text, NULL);
    return best;
}

fl_variant *fl_variant_for(fl_check_kernel *kernel, const uint8_t *needs,
                           const fl_cuda_launch *launch) {
    fl_aside aside = fl_step_aside();
    bool pushed = !FL_CU(cuCtxPushCurrent_v2, kernel->device->handle);
    fl_variant *variant = choose(kernel, needs, launch);
    if (pushed)
        FL_CU(cuCtxPopCurrent_v2, &(CUcontext){0});
    fl_step_back(aside);
    return variant;
}

void fl_copy_attributes(fl_variant *variant) {
    static const CUfunction_attribute settable[] = {
        CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
        CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT,
        CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH,
        CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT,
        CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH,
        CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED,
        CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE};
    unsigned changes = fl_attribute_changes;
    if (variant->attributes == changes)
        return;
    fl_aside aside = fl_step_aside();
    for (size_t i = 0; i < FL_COUNT(settable); i++) {
        int theirs;
        int ours;
        if (!FL_CU(cuFuncGetAttribute, &theirs, settable[i], variant->kernel->function) &&
            !FL_CU(cuFuncGetAttribute, &ours, settable[i], variant->function) && ours != theirs)
            FL_CU(cuFuncSetAttribute, variant->function, settable[i], theirs);
    }
    fl_step_back(aside);
    variant->attributes = changes;
}

void fl_free_variants(fl_check_kernel *kernel) {
    for (fl_variant *variant; (variant = kernel->variants); free(variant)) {
        kernel->variants = variant->next;
        free(variant->states);
    }
}
