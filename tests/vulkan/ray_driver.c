/* deferrer.c: a layer that defers ray tracing pipelines until they are joined, which lavapipe does
 * not. DEFERRER=idle has a join return as if another thread finished, and refuse has it fail. */
#include <stdlib.h>
#include <string.h>

#include "small_layer.h"

static struct {
    uint32_t count;
    const VkRayTracingPipelineCreateInfoKHR *infos;
    VkPipeline *out;
    VkResult result;
} job;

static bool plays(const char *act) {
    const char *asked = getenv("DEFERRER");
    return asked && !strcmp(asked, act);
}

static VkResult CreateRayTracingPipelinesKHR(VkDevice handle, VkDeferredOperationKHR operation,
                                             VkPipelineCache cache, uint32_t count,
                                             const VkRayTracingPipelineCreateInfoKHR *infos,
                                             const VkAllocationCallbacks *allocator,
                                             VkPipeline *out) {
    if (!operation)
        return NEXT(CreateRayTracingPipelinesKHR)(handle, operation, cache, count, infos, allocator,
                                                  out);
    job.count = count;
    job.infos = infos;
    job.out = out;
    job.result = VK_NOT_READY;
    return VK_OPERATION_DEFERRED_KHR;
}

static VkResult DeferredOperationJoinKHR(VkDevice handle, VkDeferredOperationKHR operation) {
    (void)operation;
    job.result = plays("refuse")
                     ? VK_ERROR_UNKNOWN
                     : NEXT(CreateRayTracingPipelinesKHR)(handle, VK_NULL_HANDLE, VK_NULL_HANDLE,
                                                          job.count, job.infos, NULL, job.out);
    return plays("idle") ? VK_THREAD_DONE_KHR : VK_SUCCESS;
}

static VkResult GetDeferredOperationResultKHR(VkDevice handle, VkDeferredOperationKHR operation) {
    (void)handle, (void)operation;
    return job.result;
}

static uint32_t GetDeferredOperationMaxConcurrencyKHR(VkDevice handle,
                                                      VkDeferredOperationKHR operation) {
    return GetDeferredOperationResultKHR(handle, operation) == VK_NOT_READY;
}

void instance_made(void) {}

VkResult make_device(VkPhysicalDevice physical, const VkDeviceCreateInfo *info,
                     const VkAllocationCallbacks *allocator) {
    return NEXT_FOR_INSTANCE(CreateDevice)(physical, info, allocator, &device);
}

PFN_vkVoidFunction instance_proc(VkInstance handle, const char *name) {
    return next_proc(handle, name);
}

PFN_vkVoidFunction device_proc(VkDevice handle, const char *name) {
    static const hook hooks[] = {HOOK(CreateRayTracingPipelinesKHR, NULL),
                                 HOOK(DeferredOperationJoinKHR, NULL),
                                 HOOK(GetDeferredOperationResultKHR, NULL),
                                 HOOK(GetDeferredOperationMaxConcurrencyKHR, NULL),
                                 {0}};
    PFN_vkVoidFunction own = find_hook(hooks, name)->function;
    return own ? own : next_device_proc(handle, name);
}
