/* pipelines.c: creates compute and graphics pipelines with checked shaders. */
#include "probe/vulkan/pipeline_call.h"
#include "probe/vulkan/pipeline_info.h"

static fl_vk_new_pipeline read_compute(const void *from) {
    const VkComputePipelineCreateInfo *info = from;
    return (fl_vk_new_pipeline){info->pNext, info->layout, &info->stage, 1, true};
}

static VkResult create_compute(const fl_vk_pipeline_call *c) {
    VkComputePipelineCreateInfo *infos = c->infos;
    for (uint32_t i = 0; i < c->count; i++)
        infos[i].stage = c->pipelines[i].changed[0];
    return c->device->next.CreateComputePipelines(c->device->handle, c->cache, c->count, infos,
                                                  c->allocator, c->out);
}

static VKAPI_ATTR VkResult VKAPI_CALL
hook_CreateComputePipelines(VkDevice handle, VkPipelineCache cache, uint32_t count,
                            const VkComputePipelineCreateInfo *infos,
                            const VkAllocationCallbacks *allocator, VkPipeline *out) {
    fl_vk_pipeline_call c = {fl_vk_device_of(handle), cache, count, allocator, out, read_compute,
                             create_compute};
    return fl_vk_finish_pipelines(&c, fl_vk_start_pipelines(&c, infos, sizeof *infos));
}

static VkResult create_graphics(const fl_vk_pipeline_call *c) {
    VkGraphicsPipelineCreateInfo *infos = c->infos;
    for (uint32_t i = 0; i < c->count; i++)
        if (c->pipelines[i].count)
            infos[i].pStages = c->pipelines[i].changed;
    return c->device->next.CreateGraphicsPipelines(c->device->handle, c->cache, c->count, infos,
                                                   c->allocator, c->out);
}

static bool is_dynamic(const VkGraphicsPipelineCreateInfo *info, uint32_t state) {
    for (uint32_t i = 0; info->pDynamicState && i < info->pDynamicState->dynamicStateCount; i++)
        if (info->pDynamicState->pDynamicStates[i] == state)
            return true;
    return false;
}

/* Alpha to coverage decides after the shader which samples write depth, and a feedback loop lets
 * the shader see them. State that a pipeline does not use may be a wild pointer. */
static bool allows_early_tests(const VkGraphicsPipelineCreateInfo *info) {
    enum { FEEDBACK_LOOP_ENABLE = 1000524000 }; /* which the oldest headers lack */
    if (is_dynamic(info, VK_DYNAMIC_STATE_ALPHA_TO_COVERAGE_ENABLE_EXT) ||
        is_dynamic(info, FEEDBACK_LOOP_ENABLE))
        return false;
    return !(fl_vk_pipeline_flags(info->pNext, info->flags) &
             VK_PIPELINE_CREATE_DEPTH_STENCIL_ATTACHMENT_FEEDBACK_LOOP_BIT_EXT) &&
           info->pRasterizationState && !info->pRasterizationState->rasterizerDiscardEnable &&
           info->pMultisampleState && !info->pMultisampleState->alphaToCoverageEnable;
}

static fl_vk_new_pipeline read_graphics(const void *from) {
    const VkGraphicsPipelineCreateInfo *info = from;
    bool whole = fl_vk_is_whole(info);
    return (fl_vk_new_pipeline){info->pNext,
                                info->layout,
                                info->pStages,
                                fl_vk_stage_count(info),
                                whole,
                                whole && allows_early_tests(info),
                                fl_vk_libraries_in(info->pNext)};
}

static VKAPI_ATTR VkResult VKAPI_CALL
hook_CreateGraphicsPipelines(VkDevice handle, VkPipelineCache cache, uint32_t count,
                             const VkGraphicsPipelineCreateInfo *infos,
                             const VkAllocationCallbacks *allocator, VkPipeline *out) {
    fl_vk_pipeline_call c = {fl_vk_device_of(handle), cache,          count, allocator, out,
                             read_graphics,           create_graphics};
    return fl_vk_finish_pipelines(&c, fl_vk_start_pipelines(&c, infos, sizeof *infos));
}

FL_VK_DESTROY_HOOK(DestroyPipeline, VkPipeline, PIPELINE)

const fl_vk_hook fl_vk_pipeline_hooks[] = {FL_VK_HOOK(CreateComputePipelines),
                                           FL_VK_HOOK(CreateGraphicsPipelines),
                                           FL_VK_HOOK(DestroyPipeline),
                                           {0}};
