#include "probe/cuda/check/variants.h"

#include <stdlib.h>

#include "probe/cuda/check/attributes.h"
#include "probe/cuda/check/compile.h"

/* Past this many sets of checks for a kernel, the next has every check. */
enum {
    MOST_VARIANTS = 6,
    REGISTER_FILE = 65536,
    MOST_REGISTERS = 255,
    ALL_THE_WARPS = 32,
    HALF_THE_WARPS = 64,
    FEW_SPILLED = 8,
};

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
            (!site->arguments || site->weak || (variant->needs[i] & FL_NEED_SEARCH));
    }
    fl_build_variant(variant, why);
    kernel->variants = variant;
}

static uint64_t resident_blocks(CUfunction function, const fl_check_device *device,
                                const fl_cuda_launch *launch) {
    int blocks = 0;
    FL_CU(cuOccupancyMaxActiveBlocksPerMultiprocessor, &blocks, function,
          (int)fl_cuda_block_threads(launch), launch->shared_bytes);
    return (uint64_t)blocks * device->processors;
}

/* Blocks that all ran at once, and may wait for each other, must still all run at once. */
static bool fits(fl_variant *variant, const fl_cuda_launch *launch) {
    const fl_check_kernel *kernel = variant->kernel;
    uint64_t blocks = (uint64_t)launch->grid[0] * launch->grid[1] * launch->grid[2];
    if (fl_cuda_block_threads(launch) > variant->most_threads)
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
    uint32_t threads = FL_ALIGN(fl_cuda_block_threads(launch), 32);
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
    bool hints = fl_compiler_takes_hints();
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
    fl_aside aside = fl_step_into(kernel->device->handle);
    fl_variant *variant = choose(kernel, needs, launch);
    fl_step_back(aside);
    return variant;
}

void fl_free_variants(fl_check_kernel *kernel) {
    for (fl_variant *variant; (variant = kernel->variants); free(variant)) {
        kernel->variants = variant->next;
        free(variant->states);
    }
}
