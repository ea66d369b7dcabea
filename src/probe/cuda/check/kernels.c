#include "probe/cuda/check/kernels.h"

#include <stdlib.h>

#include "base/hash.h"
#include "base/text.h"
#include "probe/common/guest.h"
#include "probe/cuda/check/attributes.h"
#include "probe/cuda/check/findings.h"
#include "probe/cuda/check/plan.h"
#include "probe/cuda/check/pointers.h"
#include "probe/cuda/check/variants.h"
#include "probe/cuda/kernel.h"

fl_check_kernel *fl_check_kernels;

static void record_gap(const fl_check_kernel *kernel, uint32_t sites, const char *reason,
                       const char *remedy) {
    fl_record_unchecked(&(fl_unchecked){
        {kernel->identity, FL_API_CUDA, sites}, kernel->name, NULL, reason, remedy});
}

void fl_note_weakness(const fl_check_kernel *kernel, const char *reason) {
    record_gap(kernel, 0, reason, NULL);
}

void fl_note_unchecked(fl_check_kernel *kernel, const char *reason, const char *remedy) {
    fl_coverage_event *coverage = kernel->coverage;
    record_gap(kernel, coverage ? coverage->checked + coverage->weak : 0, reason, remedy);
    if (coverage)
        coverage->checked = coverage->weak = 0;
    kernel->account->checks = FL_CHECKS_NONE;
}

void fl_note_needs(fl_check_kernel *kernel, const uint8_t *needs) {
    fl_coverage_event *coverage = kernel->coverage;
    for (uint32_t i = 0; coverage && i < kernel->info->sites.count; i++) {
        const fl_ptx_site *site = &kernel->info->sites.items[i];
        if (needs[i] && !kernel->needed[i] && !site->loop) {
            coverage->proved--;
            ++*(site->weak ? &coverage->weak : &coverage->checked);
        }
        kernel->needed[i] |= needs[i];
    }
}

/* Each site counts as proved until a launch needs its check. */
static void start_coverage(fl_check_kernel *kernel) {
    fl_coverage_event coverage = {kernel->identity};
    FL_EACH (site, kernel->info->sites)
        coverage.proved += !site->loop;
    kernel->coverage = fl_record_coverage(&coverage);
    FL_EACH (gap, kernel->info->gaps)
        record_gap(kernel, gap->count, gap->reason, NULL);
}

static bool is_selected(const char *name) {
    /* A mangled name starts with the function's own, or with those of its scopes and then that.
     * An L comes before the name of a static one. */
    char plain[256] = "";
    char *rest;
    const char *at = fl_has_prefix(name, "_Z") ? name + 2 + strspn(name + 2, "NL") : "";
    for (unsigned long size;
         (size = strtoul(at, &rest, 10)) && size < sizeof plain && strnlen(rest, size) == size;
         at = rest + size + (rest[size] == 'L')) {
        memcpy(plain, rest, size);
        plain[size] = 0;
        if (name[2] != 'N')
            break;
    }
    return fl_settings_select(fl_settings_get(), (const char *[]){name, *plain ? plain : NULL}, 2);
}

uint32_t fl_function_attribute(CUfunction function, CUfunction_attribute which) {
    int value = 0;
    FL_CU(cuFuncGetAttribute, &value, which, function);
    return (uint32_t)value;
}

static bool analyse(fl_check_kernel *kernel, bool in_library, fl_error *why, const char **remedy) {
    uint64_t hash;
    kernel->source = fl_source_of(kernel->handle, kernel->name, in_library);
    kernel->left_out = !is_selected(kernel->name);
    if (kernel->left_out)
        return fl_fail(why, "left out by --only or --skip");
    if (!kernel->source)
        return fl_fail(why, "its module was not seen being loaded");
    const fl_ptx_module *module =
        fl_source_module(kernel->source, kernel->name, kernel->device->architecture, &hash, why);
    if (!module) {
        *remedy = "for full checks, build it with -lineinfo or with PTX for this GPU; --guard "
                  "catches its reads too";
        return false;
    }
    kernel->identity = fl_hash_string(hash, kernel->name);
    if (in_library && FL_CU(cuKernelGetFunction, &kernel->function, (CUkernel)kernel->handle))
        return fl_fail(why, "the driver cannot load it");
    kernel->registers = fl_function_attribute(kernel->function, CU_FUNC_ATTRIBUTE_NUM_REGS);
    kernel->most_threads =
        fl_function_attribute(kernel->function, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
    if (!(kernel->analysis = fl_ptx_analyse(module, kernel->name, why)))
        return false;
    kernel->info = fl_ptx_kernel_info(kernel->analysis);
    if (kernel->info->uses_heap)
        fl_expect_heap();
    kernel->needed = calloc(kernel->info->sites.count + 1, 1);
    kernel->plans = fl_new_plans(kernel->info);
    return (kernel->needed && kernel->plans) || fl_fail(why, "out of memory");
}

static void free_kernel(fl_check_kernel *kernel) {
    fl_free_variants(kernel);
    fl_free_plans(kernel->plans);
    fl_ptx_kernel_free(kernel->analysis);
    free(kernel->needed);
    free(kernel);
}

/* Kernels that are loaded again and again share one. */
static fl_kernel_event *open_account(const fl_check_kernel *kernel) {
    static fl_map accounts;
    static fl_kernel_event unrecorded;
    fl_kernel_event first = {.checks = kernel->info ? FL_CHECKS_FULL : FL_CHECKS_NONE};
    uint64_t key = fl_hash_word(kernel->identity, FL_EVENT_KERNEL);
    if (fl_record_first_time(key))
        fl_map_put(
            &accounts, key,
            fl_record(&(fl_new_event){FL_EVENT_KERNEL, FL_BODY(first),
                                      .parts = {[FL_KERNEL_NAME] = fl_text_part(kernel->name)}}));
    fl_kernel_event *account = fl_map_get(&accounts, key);
    return account ? account : &unrecorded;
}

/* A kernel with no source is dropped at every unloading, perhaps while another thread launches it.
 * So it is not freed, but set aside for the next kernel that is the same. */
static fl_map set_aside;

static uint64_t likeness(const fl_check_kernel *kernel) {
    return fl_hash_word(fl_hash_word(kernel->identity, (uintptr_t)kernel->device),
                        (uintptr_t)kernel->handle);
}

static void dispose_of(fl_check_kernel *kernel) {
    if (kernel->source)
        free_kernel(kernel);
    else
        fl_map_put(&set_aside, likeness(kernel), kernel);
}

static fl_check_kernel *learn(fl_check_device *device, CUfunction handle) {
    const fl_cuda_kernel *known = fl_cuda_kernel_of(handle);
    fl_check_kernel *kernel = known && *known->name ? calloc(1, sizeof *kernel) : NULL;
    if (!kernel)
        return NULL;
    *kernel = (fl_check_kernel){.device = device,
                                .handle = handle,
                                .function = handle,
                                .name = known->name,
                                .identity = fl_hash_string(0, known->name),
                                .attribute_changes = fl_attribute_changes_of(known),
                                .lock = PTHREAD_MUTEX_INITIALIZER};
    fl_error why;
    const char *remedy = NULL;
    fl_aside aside = fl_step_into(device->handle);
    if (analyse(kernel, known->in_library, &why, &remedy)) {
        start_coverage(kernel);
    } else {
        kernel->info = NULL;
        record_gap(kernel, 0, why.text, remedy);
    }
    kernel->account = open_account(kernel);
    fl_step_back(aside);
    fl_check_kernel *same = kernel->source ? NULL : fl_map_take(&set_aside, likeness(kernel));
    if (same)
        free_kernel(kernel);
    return same ? same : kernel;
}

FL_HOT fl_check_kernel *fl_meet_kernel(fl_check_device *device, CUfunction handle) {
    static pthread_mutex_t learning = PTHREAD_MUTEX_INITIALIZER;
    fl_check_kernel *kernel = fl_map_get(&device->kernels, (uintptr_t)handle);
    if (!kernel && handle) {
        pthread_mutex_lock(&learning);
        if (!(kernel = fl_map_get(&device->kernels, (uintptr_t)handle)) &&
            (kernel = learn(device, handle))) {
            pthread_mutex_lock(&fl_check_lock);
            kernel->next = fl_check_kernels;
            fl_check_kernels = kernel;
            pthread_mutex_unlock(&fl_check_lock);
            fl_map_put(&device->kernels, (uintptr_t)handle, kernel);
        }
        pthread_mutex_unlock(&learning);
    }
    return kernel;
}

fl_check_kernel *fl_check_kernel_of(fl_check_device *device, CUfunction handle) {
    fl_check_kernel *kernel = fl_meet_kernel(device, handle);
    return kernel && kernel->info ? kernel : NULL;
}

/* A kernel with no source may be of any module, so its handle may die too. */
static bool is_doomed(const fl_check_kernel *kernel, const fl_check_device *device,
                      const fl_source *source) {
    return kernel->device == device && (!source || !kernel->source || kernel->source == source);
}

static bool has_variants(const fl_check_device *device, const fl_source *source) {
    bool any = false;
    pthread_mutex_lock(&fl_check_lock);
    for (const fl_check_kernel *kernel = fl_check_kernels; kernel; kernel = kernel->next)
        any |= is_doomed(kernel, device, source) && kernel->variants;
    pthread_mutex_unlock(&fl_check_lock);
    return any;
}

void fl_drop_kernels(fl_check_device *device, const fl_source *source) {
    fl_aside aside =
        source && has_variants(device, source) ? fl_step_into(device->handle) : fl_step_aside();
    if (aside.entered) /* Unloading a module waits for the device anyway. */
        FL_CU(cuCtxSynchronize);
    if (source)
        fl_check_collect_from(device, source);
    fl_check_kernel *doomed = NULL;
    pthread_mutex_lock(&fl_check_lock);
    for (fl_check_kernel **link = &fl_check_kernels, *kernel; (kernel = *link);) {
        if (!is_doomed(kernel, device, source)) {
            link = &kernel->next;
            continue;
        }
        *link = kernel->next;
        kernel->next = doomed;
        doomed = kernel;
        fl_map_take(&device->kernels, (uintptr_t)kernel->handle);
    }
    pthread_mutex_unlock(&fl_check_lock);
    for (fl_check_kernel *kernel; (kernel = doomed); dispose_of(kernel)) {
        doomed = kernel->next;
        for (const fl_variant *variant = kernel->variants; aside.entered && variant;
             variant = variant->next)
            if (variant->module)
                FL_CU(cuModuleUnload, variant->module);
    }
    fl_step_back(aside);
    fl_regions_changed();
}
