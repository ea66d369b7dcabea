/* ray_pipeline.c: a ray tracing pipeline, with one hit group and a group for each other shader.
 *
 * "delivery": library makes one of each group     "first_sets": how many the first library has
 * "vendor": by VK_NV_ray_tracing
 * "deferred": join, result or concurrency, for the command that tells when the pipeline is ready */
#include "player.h"

#include <stdio.h>
#include <string.h>

/* A driver may still be at work in threads of its own when a join returns. */
static VkResult complete(const scene *s, VkDeferredOperationKHR operation) {
    VkDevice device = s->g->device;
    VkResult result = VK_THREAD_IDLE_KHR;
    while (result == VK_THREAD_IDLE_KHR || result == VK_NOT_READY) {
        result = PROC(s->g, vkDeferredOperationJoinKHR)(device, operation);
        if (is(s->json, "deferred", "result"))
            result = PROC(s->g, vkGetDeferredOperationResultKHR)(device, operation);
        else if (is(s->json, "deferred", "concurrency"))
            result = PROC(s->g, vkGetDeferredOperationMaxConcurrencyKHR)(device, operation)
                         ? VK_NOT_READY
                         : VK_SUCCESS;
    }
    return result;
}

static VkPipeline create(const scene *s, const VkRayTracingPipelineCreateInfoKHR *info) {
    VkDevice device = s->g->device;
    VkDeferredOperationKHR operation = VK_NULL_HANDLE;
    VkPipeline pipeline = VK_NULL_HANDLE;
    if (text(s->json, "deferred"))
        MUST(PROC(s->g, vkCreateDeferredOperationKHR)(device, NULL, &operation));
    VkResult result = PROC(s->g, vkCreateRayTracingPipelinesKHR)(device, operation, VK_NULL_HANDLE,
                                                                 1, info, NULL, &pipeline);
    if (result == VK_OPERATION_DEFERRED_KHR) {
        fputs("the pipeline was deferred\n", stderr);
        result = complete(s, operation);
    }
    MUST(result == VK_OPERATION_NOT_DEFERRED_KHR ? VK_SUCCESS : result);
    PROC(s->g, vkDestroyDeferredOperationKHR)(device, operation, NULL);
    return pipeline;
}

static VkPipeline create_as_vendor(const scene *s, const VkRayTracingPipelineCreateInfoKHR *info) {
    VkRayTracingShaderGroupCreateInfoNV groups[MOST];
    for (uint32_t i = 0; i < info->groupCount; i++) {
        memcpy(&groups[i], &info->pGroups[i], sizeof *groups); /* the KHR one only adds a member */
        groups[i].sType = VK_STRUCTURE_TYPE_RAY_TRACING_SHADER_GROUP_CREATE_INFO_NV;
    }
    VkRayTracingPipelineCreateInfoNV vendor = {
        VK_STRUCTURE_TYPE_RAY_TRACING_PIPELINE_CREATE_INFO_NV,
        NULL,
        0,
        info->stageCount,
        info->pStages,
        info->groupCount,
        groups,
        1,
        info->layout};
    VkPipeline pipeline;
    MUST(PROC(s->g, vkCreateRayTracingPipelinesNV)(s->g->device, VK_NULL_HANDLE, 1, &vendor, NULL,
                                                   &pipeline));
    return pipeline;
}

/* Gives how many of the stages it takes. Their indices count from `first`. */
static uint32_t read_group(const VkPipelineShaderStageCreateInfo *stages, uint32_t left,
                           uint32_t first, VkRayTracingShaderGroupCreateInfoKHR *group) {
    *group = (VkRayTracingShaderGroupCreateInfoKHR){
        VK_STRUCTURE_TYPE_RAY_TRACING_SHADER_GROUP_CREATE_INFO_KHR,
        NULL,
        VK_RAY_TRACING_SHADER_GROUP_TYPE_GENERAL_KHR,
        first,
        VK_SHADER_UNUSED_KHR,
        VK_SHADER_UNUSED_KHR,
        VK_SHADER_UNUSED_KHR};
    if (stages->stage != VK_SHADER_STAGE_INTERSECTION_BIT_KHR)
        return 1;
    uint32_t taken = 1;
    group->type = VK_RAY_TRACING_SHADER_GROUP_TYPE_PROCEDURAL_HIT_GROUP_KHR;
    group->generalShader = VK_SHADER_UNUSED_KHR;
    group->intersectionShader = first;
    if (taken < left && stages[taken].stage == VK_SHADER_STAGE_ANY_HIT_BIT_KHR)
        group->anyHitShader = first + taken++;
    if (taken < left && stages[taken].stage == VK_SHADER_STAGE_CLOSEST_HIT_BIT_KHR)
        group->closestHitShader = first + taken++;
    return taken;
}

static VkPipeline create_library(const scene *s, VkRayTracingPipelineCreateInfoKHR info,
                                 uint32_t sets) {
    info.layout = create_layout(s, sets);
    info.flags = VK_PIPELINE_CREATE_LIBRARY_BIT_KHR;
    VkPipeline library = create(s, &info);
    vkDestroyPipelineLayout(s->g->device, info.layout, NULL);
    return library;
}

void create_ray_pipeline(scene *s, const VkPipelineShaderStageCreateInfo *stages) {
    bool apart = is(s->json, "delivery", "library");
    VkRayTracingShaderGroupCreateInfoKHR groups[MOST];
    VkShaderStageFlagBits kinds[MOST];
    VkRayTracingPipelineInterfaceCreateInfoKHR sizes = {
        VK_STRUCTURE_TYPE_RAY_TRACING_PIPELINE_INTERFACE_CREATE_INFO_KHR, NULL, 32, 32};
    VkRayTracingPipelineCreateInfoKHR info = {
        VK_STRUCTURE_TYPE_RAY_TRACING_PIPELINE_CREATE_INFO_KHR, .maxPipelineRayRecursionDepth = 1,
        .pLibraryInterface = apart ? &sizes : NULL, .layout = s->layout};
    uint32_t count = 0;
    for (uint32_t at = 0; at < s->stage_count; count++) {
        VkRayTracingPipelineCreateInfoKHR part = info;
        part.stageCount =
            read_group(stages + at, s->stage_count - at, apart ? 0 : at, &groups[count]);
        part.pStages = stages + at;
        part.groupCount = 1;
        part.pGroups = &groups[count];
        if (apart)
            s->libraries[count] = create_library(
                s, part,
                count ? s->set_count : (uint32_t)number(s->json, "first_sets", s->set_count));
        kinds[count] = stages[at].stage;
        at += part.stageCount;
    }
    VkPipelineLibraryCreateInfoKHR links = {VK_STRUCTURE_TYPE_PIPELINE_LIBRARY_CREATE_INFO_KHR,
                                            NULL, count, s->libraries};
    if (apart) {
        info.pLibraryInfo = &links;
    } else {
        info.stageCount = s->stage_count;
        info.pStages = stages;
        info.groupCount = count;
        info.pGroups = groups;
    }
    s->pipeline = flag(s->json, "vendor") ? create_as_vendor(s, &info) : create(s, &info);
    create_ray_world(s, kinds, count);
}
