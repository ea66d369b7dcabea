/* pipeline_call.h: gives the driver checked shaders in place of a pipeline's own. */
#ifndef FL_VULKAN_PIPELINE_CALL_H
#define FL_VULKAN_PIPELINE_CALL_H

#include "probe/vulkan/shaders.h"

typedef struct {
    const void *chain;
    VkPipelineLayout layout;
    const VkPipelineShaderStageCreateInfo *original;
    uint32_t count;
    bool whole, allow_early_tests;
    VkPipelineLibraryCreateInfoKHR links;

    /* Set by fl_vk_start_pipelines. */
    fl_vk_stage *stages;
    VkPipelineShaderStageCreateInfo *changed;
    VkShaderModule *modules;
} fl_vk_new_pipeline;

typedef struct fl_vk_pipeline_call {
    fl_vk_device *device;
    VkPipelineCache cache;
    uint32_t count;
    const VkAllocationCallbacks *allocator;
    VkPipeline *out;
    fl_vk_new_pipeline (*read)(const void *info);
    /* Points `infos` at the changed stages, and calls the driver. */
    VkResult (*create)(const struct fl_vk_pipeline_call *call);
    VkDeferredOperationKHR deferred;

    /* Set by fl_vk_start_pipelines. */
    fl_arena arena;
    void *infos; /* a copy of the program's */
    fl_vk_new_pipeline *pipelines;
} fl_vk_pipeline_call;

/* Rewrites the stages and calls the driver. `size` is that of one of the infos. */
VkResult fl_vk_start_pipelines(fl_vk_pipeline_call *call, const void *infos, size_t size);
/* Call it once the driver is done, with its result. Tries the original code where that failed, and
 * gives the result for the program. */
VkResult fl_vk_finish_pipelines(fl_vk_pipeline_call *call, VkResult result);

#endif
