/* stopwatch.c: a layer that times each batch on the GPU, for programs that do not time themselves.
 *
 * It stands below faultline, so the times include all that faultline adds. Each batch gives a line
 * in $STOPWATCH_FILE: when it was submitted and how long it ran, in nanoseconds.
 *
 * A queue that only transfers cannot reset a query, so it is left out. With $STOPWATCH_TRANSFERS it
 * is timed too, and the host resets the queries. That is for a program that enables hostQueryReset.
 *
 * The time ends after the batch has signalled its semaphores. That drains the pipeline, so a drain
 * just before it would otherwise seem to cost what it only brings forward.
 *
 * With $STOPWATCH_DISPATCHES, a batch's time is the sum of its dispatches', which leaves out what
 * is added to a command buffer. That is for a program that submits each recording once, as it ends.
 * If it is `each`, each dispatch gives a line instead: its pipeline, its groups and its time.
 */
#include <inttypes.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "small_layer.h"

enum { LAPS = 256, MOST_FAMILIES = 32, MOST_QUEUES = 64, MOST_DISPATCHES = 1 << 14 };

typedef struct {
    VkQueue queue;
    uint32_t family;
    VkCommandPool pool;
    VkQueryPool queries;
    VkCommandBuffer laps[LAPS][2];
    uint64_t submitted_ns[LAPS];
    struct {
        uint32_t first, end;
    } dispatches[LAPS];
    uint64_t begun, read;
} watch;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static watch watches[MOST_QUEUES];
static VkQueueFamilyProperties families[MOST_FAMILIES];
static VkPhysicalDeviceProperties properties;
static FILE *out;
static bool with_transfers;
static struct {
    VkQueryPool queries; /* two for each */
    uint32_t recorded, submitted;
    bool apart;
    VkPipeline bound;
    struct shape {
        VkPipeline pipeline;
        uint32_t x, y, z;
    } shapes[MOST_DISPATCHES];
} dispatches;
static struct {
    PFN_vkGetPhysicalDeviceProperties GetPhysicalDeviceProperties;
    PFN_vkGetPhysicalDeviceQueueFamilyProperties GetPhysicalDeviceQueueFamilyProperties;
    PFN_vkGetQueryPoolResults GetQueryPoolResults;
    PFN_vkResetQueryPool ResetQueryPool;
    PFN_vkQueueSubmit QueueSubmit;
    PFN_vkQueueSubmit2 QueueSubmit2;
} next;

static double read_pair(const watch *w, VkQueryPool queries, uint32_t pair) {
    uint64_t ticks[2];
    uint64_t mask = UINT64_MAX >> (64 - families[w->family].timestampValidBits);
    next.GetQueryPoolResults(device, queries, pair * 2, 2, sizeof ticks, ticks, sizeof *ticks,
                             VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT);
    return (double)((ticks[1] - ticks[0]) & mask) * properties.limits.timestampPeriod;
}

static void read_lap(watch *w) {
    uint32_t lap = w->read++ % LAPS;
    double whole = read_pair(w, w->queries, lap);
    double parts = 0;
    for (uint32_t i = w->dispatches[lap].first; i < w->dispatches[lap].end; i++) {
        const struct shape *s = &dispatches.shapes[i];
        double part = read_pair(w, dispatches.queries, i);
        parts += part;
        if (dispatches.apart)
            fprintf(out, "%" PRIu64 " %u %u %u %.0f\n", (uint64_t)s->pipeline, s->x, s->y, s->z,
                    part);
    }
    if (!dispatches.apart)
        fprintf(out, "%" PRIu64 " %.0f\n", w->submitted_ns[lap],
                dispatches.queries ? parts : whole);
}

static VkQueryPool make_pairs(uint32_t count) {
    VkQueryPoolCreateInfo info = {VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                  .queryType = VK_QUERY_TYPE_TIMESTAMP, .queryCount = 2 * count};
    VkQueryPool queries = VK_NULL_HANDLE;
    NEXT(CreateQueryPool)(device, &info, NULL, &queries);
    return queries;
}

static void stamp(VkCommandBuffer commands, VkQueryPool queries, uint32_t pair, bool end) {
    NEXT(CmdWriteTimestamp)(commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, queries,
                            2 * pair + end);
}

static void CmdBindPipeline(VkCommandBuffer commands, VkPipelineBindPoint point,
                            VkPipeline pipeline) {
    dispatches.bound = pipeline;
    NEXT(CmdBindPipeline)(commands, point, pipeline);
}

static void CmdDispatch(VkCommandBuffer commands, uint32_t x, uint32_t y, uint32_t z) {
    uint32_t pair = dispatches.recorded++;
    if (pair == MOST_DISPATCHES)
        abort();
    dispatches.shapes[pair] = (struct shape){dispatches.bound, x, y, z};
    NEXT(CmdResetQueryPool)(commands, dispatches.queries, 2 * pair, 2);
    stamp(commands, dispatches.queries, pair, false);
    NEXT(CmdDispatch)(commands, x, y, z);
    stamp(commands, dispatches.queries, pair, true);
}

static void read_all(void) {
    for (watch *w = watches; w->queue; w++)
        while (w->read < w->begun)
            read_lap(w);
    fflush(out);
}

static void record_lap(watch *w, uint32_t lap) {
    VkCommandBufferAllocateInfo info = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                        .commandPool = w->pool, .commandBufferCount = 2};
    VkCommandBufferBeginInfo begin = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                      .flags = VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT};
    NEXT(AllocateCommandBuffers)(device, &info, w->laps[lap]);
    for (uint32_t end = 0; end < 2; end++) {
        VkCommandBuffer commands = w->laps[lap][end];
        *(void **)commands = *(void **)device; /* as the loader does for the program's */
        NEXT(BeginCommandBuffer)(commands, &begin);
        if (!end && !with_transfers)
            NEXT(CmdResetQueryPool)(commands, w->queries, 2 * lap, 2);
        stamp(commands, w->queries, lap, end);
        NEXT(EndCommandBuffer)(commands);
    }
}

static watch *watch_of(VkQueue queue) {
    watch *w = watches;
    while (w->queue && w->queue != queue)
        w++;
    return w;
}

/* The command buffers to put before and after a batch, or NULL. */
static const VkCommandBuffer *begin_lap(VkQueue queue) {
    watch *w = watch_of(queue);
    if (!w->queue)
        return NULL;
    if (!w->begun) {
        VkCommandPoolCreateInfo pool = {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                        .queueFamilyIndex = w->family};
        NEXT(CreateCommandPool)(device, &pool, NULL, &w->pool);
        w->queries = make_pairs(LAPS);
        for (uint32_t lap = 0; lap < LAPS; lap++)
            record_lap(w, lap);
    }
    if (w->begun - w->read == LAPS)
        read_lap(w);
    if (with_transfers)
        next.ResetQueryPool(device, w->queries, 2 * (w->begun % LAPS), 2);
    w->submitted_ns[w->begun % LAPS] = now_ns();
    w->dispatches[w->begun % LAPS].first = dispatches.submitted;
    w->dispatches[w->begun % LAPS].end = dispatches.submitted = dispatches.recorded;
    return w->laps[w->begun++ % LAPS];
}

/* Copies `count` items to after the first of a new array, which the caller frees. */
static void *widen(const void *items, size_t count, size_t size) {
    char *wider = calloc(count + 1, size);
    memcpy(wider + size, items, count * size);
    return wider;
}

static VkResult submit(VkQueue queue, VkSubmitInfo info, VkFence fence) {
    const VkCommandBuffer *lap = info.commandBufferCount ? begin_lap(queue) : NULL;
    if (!lap)
        return next.QueueSubmit(queue, 1, &info, fence);
    VkCommandBuffer *all = widen(info.pCommandBuffers, info.commandBufferCount++, sizeof *all);
    all[0] = lap[0];
    info.pCommandBuffers = all;
    VkSubmitInfo both[] = {info, {info.sType, .commandBufferCount = 1, .pCommandBuffers = lap + 1}};
    VkResult result = next.QueueSubmit(queue, 2, both, fence);
    free(all);
    return result;
}

static VkResult submit2(VkQueue queue, VkSubmitInfo2 info, VkFence fence) {
    const VkCommandBuffer *lap = info.commandBufferInfoCount ? begin_lap(queue) : NULL;
    if (!lap)
        return next.QueueSubmit2(queue, 1, &info, fence);
    VkStructureType type = VK_STRUCTURE_TYPE_COMMAND_BUFFER_SUBMIT_INFO;
    VkCommandBufferSubmitInfo *all =
        widen(info.pCommandBufferInfos, info.commandBufferInfoCount++, sizeof *all);
    all[0] = (VkCommandBufferSubmitInfo){type, .commandBuffer = lap[0]};
    info.pCommandBufferInfos = all;
    VkCommandBufferSubmitInfo end = {type, .commandBuffer = lap[1]};
    VkSubmitInfo2 both[] = {info,
                            {info.sType, .commandBufferInfoCount = 1, .pCommandBufferInfos = &end}};
    VkResult result = next.QueueSubmit2(queue, 2, both, fence);
    free(all);
    return result;
}

#define SUBMIT_HOOK(name, info_type, one)                                                        \
    static VkResult name(VkQueue queue, uint32_t count, const info_type *infos, VkFence fence) { \
        pthread_mutex_lock(&lock);                                                               \
        VkResult result = count ? VK_SUCCESS : next.name(queue, 0, NULL, fence);                 \
        for (uint32_t i = 0; i < count && result == VK_SUCCESS; i++)                             \
            result = one(queue, infos[i], i + 1 == count ? fence : VK_NULL_HANDLE);              \
        pthread_mutex_unlock(&lock);                                                             \
        return result;                                                                           \
    }
SUBMIT_HOOK(QueueSubmit, VkSubmitInfo, submit)
SUBMIT_HOOK(QueueSubmit2, VkSubmitInfo2, submit2)

static void add_watch(VkQueue queue, uint32_t family) {
    watch *w = watch_of(queue);
    VkQueueFlags timed =
        VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT | (with_transfers ? VK_QUEUE_TRANSFER_BIT : 0);
    if (w + 1 < watches + MOST_QUEUES && families[family].timestampValidBits &&
        (families[family].queueFlags & timed)) {
        w->queue = queue;
        w->family = family;
    }
}

static void GetDeviceQueue(VkDevice handle, uint32_t family, uint32_t index, VkQueue *queue) {
    NEXT(GetDeviceQueue)(handle, family, index, queue);
    add_watch(*queue, family);
}

static void GetDeviceQueue2(VkDevice handle, const VkDeviceQueueInfo2 *info, VkQueue *queue) {
    NEXT(GetDeviceQueue2)(handle, info, queue);
    add_watch(*queue, info->queueFamilyIndex);
}

static void DestroyDevice(VkDevice handle, const VkAllocationCallbacks *allocator) {
    read_all();
    for (watch *w = watches; w->queue; w++) {
        NEXT(DestroyCommandPool)(handle, w->pool, NULL);
        NEXT(DestroyQueryPool)(handle, w->queries, NULL);
    }
    NEXT(DestroyQueryPool)(handle, dispatches.queries, NULL);
    memset(watches, 0, sizeof watches);
    memset(&dispatches, 0, sizeof dispatches);
    NEXT(DestroyDevice)(handle, allocator);
}

void instance_made(void) {
    next.GetPhysicalDeviceProperties = NEXT_FOR_INSTANCE(GetPhysicalDeviceProperties);
    next.GetPhysicalDeviceQueueFamilyProperties =
        NEXT_FOR_INSTANCE(GetPhysicalDeviceQueueFamilyProperties);
}

VkResult make_device(VkPhysicalDevice physical, const VkDeviceCreateInfo *info,
                     const VkAllocationCallbacks *allocator) {
    const char *path = getenv("STOPWATCH_FILE");
    if (!out && !(path && (out = fopen(path, "we"))))
        return VK_ERROR_INITIALIZATION_FAILED;
    VkResult result = NEXT_FOR_INSTANCE(CreateDevice)(physical, info, allocator, &device);
    if (result != VK_SUCCESS)
        return result;
    next.GetPhysicalDeviceProperties(physical, &properties);
    next.GetPhysicalDeviceQueueFamilyProperties(physical, &(uint32_t){MOST_FAMILIES}, families);
    next.GetQueryPoolResults = NEXT(GetQueryPoolResults);
    next.ResetQueryPool = NEXT(ResetQueryPool);
    next.QueueSubmit = NEXT(QueueSubmit);
    next.QueueSubmit2 = NEXT(QueueSubmit2) ? NEXT(QueueSubmit2) : NEXT(QueueSubmit2KHR);
    with_transfers = getenv("STOPWATCH_TRANSFERS");
    const char *by_dispatch = getenv("STOPWATCH_DISPATCHES");
    if (by_dispatch)
        dispatches.queries = make_pairs(MOST_DISPATCHES);
    dispatches.apart = by_dispatch && !strcmp(by_dispatch, "each");
    atexit(read_all);
    return result;
}

PFN_vkVoidFunction instance_proc(VkInstance handle, const char *name) {
    return next_proc(handle, name);
}

PFN_vkVoidFunction device_proc(VkDevice handle, const char *name) {
    static const hook hooks[] = {HOOK(GetDeviceQueue, NULL),
                                 HOOK(GetDeviceQueue2, NULL),
                                 HOOK(QueueSubmit, NULL),
                                 HOOK(QueueSubmit2, NULL),
                                 {"vkQueueSubmit2KHR", (PFN_vkVoidFunction)QueueSubmit2},
                                 HOOK(DestroyDevice, NULL),
                                 {0}};
    static const hook by_dispatch[] = {HOOK(CmdBindPipeline, NULL), HOOK(CmdDispatch, NULL), {0}};
    PFN_vkVoidFunction found = hook_over(next_device_proc(handle, name), hooks, name);
    return dispatches.queries ? hook_over(found, by_dispatch, name) : found;
}
