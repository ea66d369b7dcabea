#include "probe/cuda/check/findings.h"

#include <stdlib.h>
#include <unistd.h>

#include "probe/common/guest.h"
#include "probe/cuda/check/damage.h"
#include "probe/cuda/check/progress.h"

/* A site is asked for new samples this often, in case a later launch fails in another way. */
enum { MOST_REARMS = 8, POLL_US = 10000 };
#define TAKEN UINT32_MAX /* in place of a variant: read out of turn */

/* Taken before fl_check_lock, and before the graphs' lock. */
static pthread_mutex_t collecting = PTHREAD_MUTEX_INITIALIZER;
static pid_t owner;
atomic_bool fl_check_is_over;

static fl_variant *find_variant(uint32_t id) {
    fl_variant *found = NULL;
    pthread_mutex_lock(&fl_check_lock);
    for (const fl_check_kernel *kernel = fl_check_kernels; kernel && !found; kernel = kernel->next)
        for (found = kernel->variants; found && found->id != id;)
            found = found->next;
    pthread_mutex_unlock(&fl_check_lock);
    return found;
}

/* Returns whether it is an error. */
static bool take_sample(fl_check_device *device, const fl_ptx_sample *sample) {
    if (sample->variant == FL_CANARY_VARIANT) {
        fl_record_damage(sample);
        return true;
    }
    fl_variant *variant = find_variant(sample->variant);
    if (!variant || sample->site >= variant->kernel->info->sites.count)
        return false;
    uint64_t key = fl_record_sample(variant, sample);
    if (variant->kernel->info->sites.items[sample->site].loop) {
        /* A graph's next replay must not pass for the launch that was ended. */
        fl_regions_changed();
        return sample->address == FL_WATCH_ENDED;
    }
    fl_site_state *state = &variant->states[sample->site];
    if (!state->tally || (state->tally->site != key && sample->launch != state->launch)) {
        state->counted += state->tally ? state->tally->count : 0;
        state->tally = fl_record_tally(key);
    }
    state->launch = sample->launch;
    state->sampled = variant->failed = device->counting = true;
    return true;
}

static bool has_news(const fl_check_device *device) {
    return device->samples && device->samples[device->samples_read % FL_SAMPLE_COUNT].variant;
}

static bool take_slot(fl_check_device *device, fl_ptx_sample *slot, uint32_t mark) {
    bool error = slot->variant != TAKEN && take_sample(device, slot);
    slot->variant = mark;
    return error;
}

/* A thread that took a slot may have died in a fault before it filled it, and a flood may have
 * lapped the reader. So a `thorough` reading also looks past the first gap. */
static bool take_samples(fl_check_device *device, bool thorough) {
    bool errors = false;
    while (has_news(device))
        errors |= take_slot(device, &device->samples[device->samples_read++ % FL_SAMPLE_COUNT], 0);
    for (size_t i = 0; thorough && device->samples && i < FL_SAMPLE_COUNT; i++)
        if (device->samples[i].variant)
            errors |= take_slot(device, &device->samples[i], TAKEN);
    return errors;
}

static void read_tallies(fl_variant *variant) {
    const fl_ptx_info *info = variant->kernel->info;
    CUstream stream = variant->kernel->device->stream;
    size_t size = info->sites.count * sizeof(fl_ptx_tally);
    fl_ptx_tally *tallies = malloc(size);
    bool read = tallies && !FL_CU(cuMemcpyDtoHAsync_v2, tallies, variant->tallies, size, stream) &&
                !FL_CU(cuStreamSynchronize, stream);
    for (uint32_t i = 0; read && i < info->sites.count; i++) {
        fl_site_state *state = &variant->states[i];
        if (tallies[i].unsure)
            fl_note_weakness(variant->kernel,
                             "some accesses were let through without knowing their allocation");
        if (!state->tally)
            continue;
        state->tally->count = tallies[i].count - state->counted;
        state->tally->farthest = (uint64_t)tallies[i].farthest;
        if (state->sampled && state->rearmed < MOST_REARMS) {
            static const uint32_t zero;
            FL_CU(cuMemcpyHtoDAsync_v2,
                  variant->tallies + i * sizeof *tallies + offsetof(fl_ptx_tally, best), &zero,
                  sizeof zero, stream);
            FL_CU(cuStreamSynchronize, stream);
            state->rearmed++;
            state->sampled = false;
        }
    }
    free(tallies);
}

static void count(fl_check_device *device, const fl_source *source, bool last) {
    if (fl_cuda_dumps % 2 || !device->stream)
        return;
    fl_aside aside = fl_step_into(device->handle);
    if (aside.entered) {
        pthread_mutex_lock(&fl_check_lock);
        for (const fl_check_kernel *kernel = fl_check_kernels; kernel; kernel = kernel->next)
            for (fl_variant *variant = kernel->variants; variant; variant = variant->next)
                if (kernel->device == device && variant->function &&
                    (variant->failed || (last && (!source || kernel->source == source))))
                    read_tallies(variant);
        pthread_mutex_unlock(&fl_check_lock);
    }
    fl_step_back(aside);
}

static void collect(fl_check_device *device, const fl_source *source, bool last) {
    if (owner != getpid())
        return;
    pthread_mutex_lock(&collecting);
    bool errors = take_samples(device, last);
    if (last || errors || device->counting)
        count(device, source, last);
    pthread_mutex_unlock(&collecting);
    if (errors)
        fl_break_on_error();
}

void fl_check_collect(void) {
    for (fl_check_device *device = fl_check_devices; device; device = device->next)
        if (device->counting || has_news(device))
            collect(device, NULL, false);
}

void fl_check_collect_from(fl_check_device *device, const fl_source *source) {
    collect(device, source, true);
}

static void *poll_devices(void *unused) {
    fl_cuda_adopt_thread();
    for (unsigned round = 0;; round++) {
        usleep(POLL_US);
        fl_report_progress();
        if (pthread_mutex_trylock(&fl_cuda_lifetimes))
            continue;
        for (fl_check_device *device = fl_check_devices; device; device = device->next)
            if (has_news(device) || (device->counting && round % 32 == 0))
                collect(device, NULL, false);
        pthread_mutex_unlock(&fl_cuda_lifetimes);
    }
    return unused;
}

void fl_check_collect_at_exit(void) {
    fl_check_is_over = true;
    if (owner != getpid())
        return;
    pthread_mutex_lock(&fl_cuda_lifetimes);
    for (fl_check_device *device = fl_check_devices; device; device = device->next)
        fl_check_collect_from(device, NULL);
    pthread_mutex_unlock(&fl_cuda_lifetimes);
}

static void start(void) {
    pthread_t thread;
    owner = getpid();
    fl_start_thread(&thread, "faultline-check", poll_devices, NULL);
}

void fl_check_start_collecting(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start);
}

/* The program may end, or abort, as soon as it has seen what a kernel did. */
#define WAIT_HOOK(layer, name) \
    FL_CUDA_AFTER_HOOK(layer, name, result != CUDA_ERROR_NOT_READY, fl_check_collect())
WAIT_HOOK(check_findings, cuCtxSynchronize)
WAIT_HOOK(check_findings, cuCtxSynchronize_v2)
WAIT_HOOK(check_findings, cuStreamSynchronize)
WAIT_HOOK(check_findings, cuStreamQuery)
WAIT_HOOK(check_findings, cuEventSynchronize)
WAIT_HOOK(check_findings, cuEventQuery)
