/* clock.c: gives the device another clock, and makes it look like a GPU. Only ticks that the host
 * reads are changed, which on a GPU is all of them unless a command buffer is for simultaneous use.
 */
#include <stdlib.h>

#include "injector.h"

enum { WRAP_AFTER_NS = 100000000, MOST_SCRIPTED = 16 };

static uint64_t origin_ns;
static struct {
    VkQueryPool pool;
    uint32_t query;
} scripted[MOST_SCRIPTED];
static int scripted_count;

static uint32_t valid_bits(void) {
    return setting("INJECT_BITS") > 0 ? (uint32_t)setting("INJECT_BITS") : 64;
}

static double period(void) {
    const char *text = getenv("INJECT_PERIOD");
    return text ? strtod(text, NULL) : 1;
}

/* lavapipe counts the nanoseconds of the host's monotonic clock. The bits that are not valid are
 * left at zero, as the specification says. */
static uint64_t to_ticks(uint64_t ns) {
    return (uint64_t)(int64_t)((double)(int64_t)(ns - origin_ns - WRAP_AFTER_NS) / period()) &
           UINT64_MAX >> (64 - valid_bits());
}

void play_clock_properties(VkPhysicalDeviceProperties *properties) {
    properties->deviceType = VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
    properties->limits.timestampPeriod = (float)period();
}

void play_clock_family(VkQueueFamilyProperties *family) {
    family->timestampValidBits = setting("INJECT_BITS") ? valid_bits() : 0;
}

/* The counter wraps soon after it is first read. */
static void start_clock(void) {
    origin_ns = origin_ns ? origin_ns : now_ns();
}

static void CmdWriteTimestamp(VkCommandBuffer commands, VkPipelineStageFlagBits stage,
                              VkQueryPool pool, uint32_t query) {
    if (scripted_count < MOST_SCRIPTED) {
        scripted[scripted_count].pool = pool;
        scripted[scripted_count++].query = query;
    }
    NEXT(CmdWriteTimestamp)(commands, stage, pool, query);
}

static uint64_t scripted_ns(VkQueryPool pool, uint32_t query, uint64_t otherwise) {
    char *script = getenv("INJECT_STAMPS_MS");
    for (int i = 0; script && i < scripted_count; i++) {
        uint64_t ms = strtoull(script, &script, 10);
        if (scripted[i].pool == pool && scripted[i].query == query)
            return origin_ns + ms * 1000000;
    }
    return otherwise;
}

static VkResult GetQueryPoolResults(VkDevice handle, VkQueryPool pool, uint32_t first,
                                    uint32_t count, size_t size, void *data, VkDeviceSize stride,
                                    VkQueryResultFlags flags) {
    VkResult result = NEXT_FOR(handle, GetQueryPoolResults)(handle, pool, first, count, size, data,
                                                            stride, flags);
    start_clock();
    for (uint32_t i = 0; i < count; i++) {
        uint64_t *value = (uint64_t *)((char *)data + i * stride);
        *value = to_ticks(scripted_ns(pool, first + i, *value));
    }
    return result;
}

static VkResult GetCalibratedTimestampsEXT(VkDevice handle, uint32_t count,
                                           const VkCalibratedTimestampInfoEXT *infos,
                                           uint64_t *values, uint64_t *deviation) {
    if (setting("INJECT_UNCALIBRATED") > 0)
        return VK_ERROR_OUT_OF_HOST_MEMORY;
    VkResult result =
        NEXT_FOR(handle, GetCalibratedTimestampsEXT)(handle, count, infos, values, deviation);
    start_clock();
    for (uint32_t i = 0; i < count; i++)
        if (infos[i].timeDomain == VK_TIME_DOMAIN_DEVICE_EXT)
            values[i] = to_ticks(values[i]);
    return result;
}

const hook clock_hooks[] = {HOOK(CmdWriteTimestamp, NULL),
                            HOOK(GetQueryPoolResults, NULL),
                            HOOK(GetCalibratedTimestampsEXT, NULL),
                            {0}};
