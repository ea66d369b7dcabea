/* ray_driver.c: a layer that makes ray tracing pipelines in the ways that lavapipe does not:
 * deferred until they are joined, and by VK_NV_ray_tracing. RAY_DRIVER=idle has a join return as if
 * another thread finished, and refuse has it fail. */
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
    const char *asked = getenv("RAY_DRIVER");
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

static VkResult CreateRayTracingPipelinesNV(VkDevice handle, VkPipelineCache cache, uint32_t count,
                                            const VkRayTracingPipelineCreateInfoNV *vendor,
                                            const VkAllocationCallbacks *allocator,
                                            VkPipeline *out) {
    VkRayTracingShaderGroupCreateInfoKHR groups[16] = {0};
    if (count != 1 || vendor->groupCount > sizeof groups / sizeof *groups)
        abort();
    for (uint32_t i = 0; i < vendor->groupCount; i++) {
        memcpy(&groups[i], &vendor->pGroups[i], sizeof *vendor->pGroups);
        groups[i].sType = VK_STRUCTURE_TYPE_RAY_TRACING_SHADER_GROUP_CREATE_INFO_KHR;
    }
    VkRayTracingPipelineCreateInfoKHR info = {
        VK_STRUCTURE_TYPE_RAY_TRACING_PIPELINE_CREATE_INFO_KHR,
        NULL,
        0,
        vendor->stageCount,
        vendor->pStages,
        vendor->groupCount,
        groups,
        vendor->maxRecursionDepth,
        .layout = vendor->layout};
    return NEXT(CreateRayTracingPipelinesKHR)(handle, VK_NULL_HANDLE, cache, 1, &info, allocator,
                                              out);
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
                                 HOOK(CreateRayTracingPipelinesNV, NULL),
                                 HOOK(DeferredOperationJoinKHR, NULL),
                                 HOOK(GetDeferredOperationResultKHR, NULL),
                                 HOOK(GetDeferredOperationMaxConcurrencyKHR, NULL),
                                 {0}};
    PFN_vkVoidFunction own = find_hook(hooks, name)->function;
    return own ? own : next_device_proc(handle, name);
}
