/* Watching a launch takes two more, which would slow a framework's stream of small kernels too
 * much. So the libraries' kernels are watched when their sizes or scalars are new, which is where
 * overruns start, and otherwise as often as a fiftieth of the time allows. */
#include "probe/cuda/check/canaries.h"

#include <fnmatch.h>
#include <utlist.h>

#include "base/hash.h"
#include "probe/cuda/check/arguments.h"
#include "probe/cuda/check/damage.h"
#include "probe/cuda/check/launch_notes.h"
#include "probe/cuda/check/pools.h"
#include "probe/cuda/kernel.h"
#include "record/timing.h"

enum {
    SEEN_SLOTS = 1 << 14,
    NOVELTY_COST = 32, /* in launches of the same kernel */
    MOST_NOVELTY = 32 * NOVELTY_COST,
    SHARE_OF_TIME = 50,
    /* What one of the two launches is taken to cost: at least what it costs the device, and
     * not the time that it waits for room in a full queue. */
    LEAST_COST_NS = 2500,
    MOST_COST_NS = 50000,
    MOST_SAVED_NS = 10000000,
    CHUNK_SHIFT = 21,
    CHUNK_BITS = 1 << 20,
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t ended = PTHREAD_COND_INITIALIZER;
static fl_canary_watch *watches; /* that are being queued */
static atomic_uint watchers;     /* those, and one that is being chosen; set with the lock */
static unsigned frees_under_way;
static uint64_t seen[SEEN_SLOTS];
static uint64_t paid_until_ns;
static _Atomic uint64_t device_chunks[CHUNK_BITS / 64]; /* a filter over addresses */

static void reset_in_child(void) {
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    watches = NULL;
    watchers = 0;
}

__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(NULL, NULL, reset_in_child);
}

void fl_canaries_expect(uint64_t address, uint64_t size) {
    for (uint64_t chunk = address >> CHUNK_SHIFT; chunk <= (address + size) >> CHUNK_SHIFT; chunk++)
        device_chunks[chunk % CHUNK_BITS / 64] |= 1ULL << chunk % 64;
}

FL_CUDA_AFTER_HOOK(check_canaries, cuMemMap, !result, fl_canaries_expect(ptr, size))

static bool may_be_device(uint64_t address) {
    uint64_t chunk = address >> CHUNK_SHIFT;
    return device_chunks[chunk % CHUNK_BITS / 64] >> chunk % 64 & 1;
}

typedef struct {
    fl_canary_watch *watch;
    uint64_t signature;
    bool guarded;
} survey;

/* A struct may hold stale pointers. Their canaries are painted only where the memory cannot go to
 * anything else until this stream is done with it. */
static bool is_safe(const fl_canary_watch *w, const fl_region *region, bool in_struct) {
    const fl_allocation *a = &region->allocation;
    if (a->freed || a->device != w->kernel->device->ordinal ||
        (a->space != FL_SPACE_DEVICE && a->space != FL_SPACE_POOL && a->space != FL_SPACE_MAPPED))
        return false;
    /* Other programs change their graphs' nodes, which would leave the canaries behind. */
    if (w->captured)
        return !in_struct && fl_is_piece(region);
    if (!in_struct)
        return true;
    return fl_is_piece(region) ? region->stream == w->stream
                               : a->space == FL_SPACE_DEVICE && !frees_under_way;
}

static bool holds(const fl_canary_watch *w, uint64_t address) {
    for (const fl_canary *c = w->canaries; c < w->canaries + w->count; c++)
        if (c->array.start <= address && address < c->array.end)
            return true;
    return false;
}

static bool find_array(const fl_canary_watch *w, uint64_t pointer, fl_region *found) {
    if (w->captured) /* Memory that is not the graph's own may have another owner at a replay. */
        return fl_find_piece(pointer, FL_FOR_CAPTURE, found);
    return (fl_find_piece(pointer, FL_FOR_LAUNCH, found) && found->slack) ||
           fl_find_live(pointer, found);
}

static void add_pointer(survey *s, uint64_t pointer, uint32_t argument, bool in_struct) {
    fl_canary_watch *w = s->watch;
    fl_region region;
    if (w->count == FL_MOST_CANARIES || holds(w, pointer) || !find_array(w, pointer, &region))
        return;
    fl_bounds array = {region.allocation.address, fl_region_end(&region)};
    uint32_t size = region.padded ? FL_PADDING : FL_MIN(region.slack, FL_PADDING);
    s->guarded |= region.guarded;
    if (!size || pointer >= array.end || !is_safe(w, &region, in_struct))
        return;
    w->canaries[w->count++] = (fl_canary){array, size, argument};
    s->signature = fl_hash_word(s->signature, array.end - pointer);
}

/* Addresses change from step to step, so they are left out of the signature. */
static FL_HOT void scan(survey *s, const char *bytes, size_t size, uint32_t argument) {
    size_t whole = size / sizeof(uint64_t) * sizeof(uint64_t);
    for (size_t at = 0; at < whole; at += sizeof(uint64_t)) {
        uint64_t word;
        memcpy(&word, bytes + at, sizeof word);
        bool is_address = word >> 32 && !(word >> 48);
        bool on_device = is_address && may_be_device(word);
        if (on_device)
            add_pointer(s, word, argument, size != sizeof word);
        else if (!is_address || !(word >> 44))
            s->signature = fl_hash_word(s->signature, word);
    }
    s->signature = fl_hash(s->signature, bytes + whole, size - whole);
}

static void scan_arguments(survey *s, const fl_cuda_launch *launch,
                           const fl_cuda_parameters *list) {
    size_t size = 0;
    const char *packed = fl_packed_arguments(launch, &size);
    if (packed)
        scan(s, packed, size, FL_PTX_NONE);
    for (uint32_t i = 0; list && launch->parameters && i < list->count; i++)
        if (launch->parameters[i])
            scan(s, launch->parameters[i], list->sizes[i], i);
}

static bool is_from_library(void) {
    static const char libraries[] =
        "@(lib@(torch|cublas|cudnn|cufft|curand|cusolver|cusparse|cutensor)|xla_|"
        "@(cub|thrust).cpython-)*"; /* CuPy's builds of those two */
    return !fnmatch(libraries, fl_stack_caller(fl_stack_native()), FNM_EXTMATCH);
}

/* It waits for other ranks, and a kernel queued behind it can hold up other streams that they need.
 */
static bool is_collective(const char *name) {
    return strstr(name, "nccl") || strstr(name, "nvshmem");
}

static bool can_afford_novelty(const fl_check_kernel *kernel) {
    return kernel->novelty_spent + NOVELTY_COST <= MOST_NOVELTY;
}

static bool is_novel(fl_check_kernel *kernel, uint64_t signature) {
    uint64_t *slot = &seen[signature % SEEN_SLOTS];
    if (*slot == signature || !can_afford_novelty(kernel))
        return false;
    kernel->novelty_spent += NOVELTY_COST;
    *slot = signature;
    return true;
}

/* Needs the lock. */
static bool choose(survey *s, const fl_cuda_launch *launch, const fl_cuda_parameters *list,
                   uint64_t now) {
    fl_check_kernel *kernel = s->watch->kernel;
    if (kernel->collective || (s->watch->captured && kernel->from_library))
        return false;
    bool is_time = !kernel->from_library || paid_until_ns <= now || fl_settings_get()->guard;
    kernel->novelty_spent -= kernel->novelty_spent > 0;
    if (is_time || can_afford_novelty(kernel))
        scan_arguments(s, launch, list);
    return s->watch->count && (is_novel(kernel, s->signature) || is_time);
}

/* Returns the cost of all that was done since `start`, or 0 if it failed. */
static uint64_t queue(const fl_canary_watch *w, uint64_t launch, uint64_t start) {
    if (!fl_queue_canaries(w->kernel->device, w->stream, w->canaries, w->count, launch))
        return 0;
    uint64_t took = fl_now_ns() - start;
    return FL_MIN(FL_MAX(took, LEAST_COST_NS), MOST_COST_NS);
}

static void count_watchers(int change) {
    atomic_store_explicit(&watchers, watchers + change, memory_order_release);
}

static void finish(fl_canary_watch *w, uint64_t cost_ns) {
    uint64_t now = fl_now_ns();
    pthread_mutex_lock(&lock);
    /* Both savings and debt are bounded, so the share holds over short stretches too. */
    if (w->kernel->from_library && paid_until_ns < now + MOST_SAVED_NS)
        paid_until_ns =
            FL_MAX(paid_until_ns + MOST_SAVED_NS, now) - MOST_SAVED_NS + SHARE_OF_TIME * cost_ns;
    LL_DELETE(watches, w);
    count_watchers(-1);
    pthread_cond_broadcast(&ended);
    pthread_mutex_unlock(&lock);
}

FL_HOT void fl_begin_watch(fl_canary_watch *w, fl_check_kernel *kernel,
                           const fl_cuda_launch *launch, CUstream stream, fl_cuda_lane *lane,
                           bool captured) {
    fl_cuda_kernel *known = fl_cuda_kernel_of(launch->function);
    const fl_cuda_parameters *list = known ? fl_cuda_parameters_of(known, launch->function) : NULL;
    survey s = {w, fl_hash(fl_hash(kernel->identity, launch->grid, sizeof launch->grid),
                           launch->block, sizeof launch->block)};
    w->kernel = kernel;
    w->stream = stream;
    w->captured = captured;
    w->launch = w->count = 0;
    kernel->account->launches++;
    if (!kernel->placed) {
        kernel->from_library = is_from_library();
        kernel->collective = is_collective(kernel->name);
    }
    kernel->placed = true;
    uint64_t now = fl_now_ns();
    pthread_mutex_lock(&lock);
    count_watchers(1);
    bool chosen = choose(&s, launch, list, now);
    if (chosen)
        LL_PREPEND(watches, w);
    else
        count_watchers(-1);
    pthread_mutex_unlock(&lock);
    if (s.guarded)
        kernel->account->checks = FL_CHECKS_GUARD_PAGES;
    if (chosen && (w->painting_ns = queue(w, 0, now)))
        w->launch = fl_note_launch(kernel, launch, lane);
    else if (chosen)
        finish(w, 0);
}

FL_HOT void fl_end_watch(fl_canary_watch *w, bool launched) {
    if (!w->launch)
        return;
    fl_kernel_event *account = w->kernel->account;
    uint64_t inspecting_ns = launched ? queue(w, w->launch, fl_now_ns()) : 0;
    if (inspecting_ns && w->captured)
        fl_keep_for_replays(w->launch, w->canaries, w->count);
    if (inspecting_ns) {
        account->watched++;
        account->checks = FL_MAX(account->checks, FL_CHECKS_CANARIES);
    }
    finish(w, w->painting_ns + inspecting_ns);
}

static void wait_for(uint64_t address) {
    for (const fl_canary_watch *w = watches; w;) {
        bool needed = holds(w, address);
        if (needed)
            pthread_cond_wait(&ended, &lock);
        w = needed ? watches : w->next;
    }
}

/* A watcher that found the array was counted before it took the pools' lock. */
FL_HOT void fl_await_canaries(uint64_t address) {
    if (!watchers)
        return;
    pthread_mutex_lock(&lock);
    wait_for(address);
    pthread_mutex_unlock(&lock);
}

void fl_canaries_before_free(uint64_t address) {
    pthread_mutex_lock(&lock);
    frees_under_way++;
    wait_for(address);
    pthread_mutex_unlock(&lock);
}

void fl_canaries_after_free(void) {
    pthread_mutex_lock(&lock);
    frees_under_way--;
    pthread_mutex_unlock(&lock);
}
