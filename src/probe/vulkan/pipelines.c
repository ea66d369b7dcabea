/* pipelines.c: gives the driver checked shaders in place of a pipeline's own. */
#include "probe/vulkan/chain.h"
#include "probe/vulkan/pipeline_info.h"
#include "probe/vulkan/shaders.h"

enum { MOST_STAGES = 8 };

/* One pipeline of a call. */
typedef struct {
    const void *chain;
    VkPipelineLayout layout;
    const VkPipelineShaderStageCreateInfo *original;
    uint32_t count;
    bool whole, allow_early_tests;
    fl_vk_stage stages[MOST_STAGES];
    VkPipelineShaderStageCreateInfo changed[MOST_STAGES];
    VkShaderModule modules[MOST_STAGES];
} pipeline;

/* One call. `infos` is a copy of the program's, which `create` points at the changed stages. */
typedef struct call {
    fl_vk_device *device;
    VkPipelineCache cache;
    uint32_t count;
    const VkAllocationCallbacks *allocator;
    VkPipeline *out;
    VkResult (*create)(const struct call *call);
    fl_arena arena;
    void *infos;
    pipeline *pipelines;
} call;

static bool is_robust(const fl_vk_device *device, VkPipelineRobustnessBufferBehaviorEXT behaviour) {
    if (behaviour == VK_PIPELINE_ROBUSTNESS_BUFFER_BEHAVIOR_DEVICE_DEFAULT_EXT)
        return device->robust;
    return behaviour != VK_PIPELINE_ROBUSTNESS_BUFFER_BEHAVIOR_DISABLED_EXT;
}

static bool has_robust_images(const fl_vk_device *device,
                              VkPipelineRobustnessImageBehaviorEXT behaviour) {
    if (behaviour == VK_PIPELINE_ROBUSTNESS_IMAGE_BEHAVIOR_DEVICE_DEFAULT_EXT)
        return device->robust_images;
    return behaviour != VK_PIPELINE_ROBUSTNESS_IMAGE_BEHAVIOR_DISABLED_EXT;
}

static fl_vk_stage read_stage(fl_vk_device *device, const pipeline *p,
                              const VkPipelineShaderStageCreateInfo *info) {
    static const VkPipelineRobustnessCreateInfoEXT as_device = {
        VK_STRUCTURE_TYPE_PIPELINE_ROBUSTNESS_CREATE_INFO_EXT};
    const VkPipelineRobustnessCreateInfoEXT *robustness =
        fl_vk_chain_find(info->pNext, as_device.sType);
    robustness = robustness ? robustness : fl_vk_chain_find(p->chain, as_device.sType);
    robustness = robustness ? robustness : &as_device;
    fl_vk_stage stage = {
        .stage = info->stage,
        .entry_point = info->pName,
        .layout = fl_vk_layout_of(device, p->layout),
        .robust_storage = is_robust(device, robustness->storageBuffers),
        .robust_uniform = is_robust(device, robustness->uniformBuffers),
        .robust_images = has_robust_images(device, robustness->images),
        .constants = info->pSpecializationInfo,
        .allow_early_tests = p->allow_early_tests,
    };
    fl_vk_find_code(device, info, &stage);
    return stage;
}

/* The checked code arrives the way that the original did. */
static bool replace_code(call *c, pipeline *p, uint32_t i) {
    VkPipelineShaderStageCreateInfo *info = &p->changed[i];
    VkShaderModuleCreateInfo own = {VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO};
    VkShaderModuleCreateInfo *code =
        info->module ? &own : fl_vk_chain_edit(&c->arena, &info->pNext, own.sType);
    if (!code)
        return false;
    code->pCode = p->stages[i].result.words;
    code->codeSize = p->stages[i].result.word_count * sizeof *code->pCode;
    if (!info->module)
        return true;
    if (c->device->next.CreateShaderModule(c->device->handle, code, NULL, &info->module) !=
        VK_SUCCESS)
        return false;
    p->modules[i] = info->module;
    return true;
}

static bool use_originals(pipeline *p, const char *reason) {
    for (uint32_t i = 0; i < p->count; i++)
        p->changed[i] = p->original[i];
    return fl_vk_give_up(p->stages, p->count, reason);
}

static void prepare(call *c, pipeline *p) {
    for (uint32_t i = 0; i < p->count; i++) {
        p->changed[i] = p->original[i];
        p->stages[i] = read_stage(c->device, p, &p->original[i]);
    }
    fl_vk_rewrite(c->device, p->stages, p->count, p->whole);
    for (uint32_t i = 0; i < p->count; i++)
        if (p->stages[i].result.words && !replace_code(c, p, i))
            use_originals(p, "the checked shader could not be handed to the driver");
}

static bool track(fl_vk_device *device, const pipeline *p, VkPipeline handle) {
    fl_vk_program *program = fl_vk_track(device, FL_VK_KEY(PIPELINE, handle), sizeof *program);
    if (!program)
        return false;
    VkPipelineLibraryCreateInfoKHR links = fl_vk_libraries_in(p->chain);
    for (uint32_t i = 0; i < links.libraryCount; i++) {
        const fl_vk_program *library = fl_vk_find(device, PIPELINE, links.pLibraries[i]);
        for (int stage = 0; library && stage < FL_STAGE_COUNT; stage++)
            if (library->stages[stage])
                program->stages[stage] = library->stages[stage];
    }
    for (uint32_t i = 0; i < p->count; i++)
        if (p->stages[i].shader)
            program->stages[p->stages[i].shader->stage] = p->stages[i].shader;
    return true;
}

static void discard(const call *c, uint32_t i) {
    c->device->next.DestroyPipeline(c->device->handle, c->out[i], c->allocator);
    c->out[i] = VK_NULL_HANDLE;
}

static VkResult create_checked(call *c) {
    for (uint32_t i = 0; i < c->count; i++) {
        prepare(c, &c->pipelines[i]);
        c->out[i] = VK_NULL_HANDLE;
    }
    VkResult result = c->create(c);
    bool again = false;
    for (uint32_t i = 0; result < 0 && i < c->count; i++)
        if (!c->out[i])
            again |= use_originals(&c->pipelines[i], "the driver refused the checked shader");
    for (uint32_t i = 0; again && i < c->count; i++)
        discard(c, i);
    if (again)
        result = c->create(c);

    for (uint32_t i = 0; i < c->count; i++) {
        pipeline *p = &c->pipelines[i];
        if (c->out[i] && !track(c->device, p, c->out[i])) { /* it would run without its record */
            discard(c, i);
            result = VK_ERROR_OUT_OF_HOST_MEMORY;
        }
        fl_vk_finish(p->stages, p->count, c->out[i]);
        for (uint32_t stage = 0; stage < p->count; stage++)
            if (p->modules[stage])
                c->device->next.DestroyShaderModule(c->device->handle, p->modules[stage], NULL);
    }
    fl_arena_release(&c->arena);
    return result;
}

static bool start_call(call *c, const void *infos, size_t size) {
    c->infos = fl_arena_copy(&c->arena, infos, c->count, size);
    c->pipelines = FL_NEW(&c->arena, pipeline, c->count);
    if (c->infos && c->pipelines)
        return true;
    fl_arena_release(&c->arena);
    memset(c->out, 0, c->count * sizeof *c->out);
    return false;
}

static VkResult create_compute(const call *c) {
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
    call c = {fl_vk_device_of(handle), cache, count, allocator, out, create_compute};
    if (!start_call(&c, infos, sizeof *infos))
        return VK_ERROR_OUT_OF_HOST_MEMORY;
    for (uint32_t i = 0; i < count; i++)
        c.pipelines[i] = (pipeline){infos[i].pNext, infos[i].layout, &infos[i].stage, 1, true};
    return create_checked(&c);
}

static VkResult create_graphics(const call *c) {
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
    return !(fl_vk_pipeline_flags(info) &
             VK_PIPELINE_CREATE_DEPTH_STENCIL_ATTACHMENT_FEEDBACK_LOOP_BIT_EXT) &&
           info->pRasterizationState && !info->pRasterizationState->rasterizerDiscardEnable &&
           info->pMultisampleState && !info->pMultisampleState->alphaToCoverageEnable;
}

static pipeline read_graphics(const VkGraphicsPipelineCreateInfo *info) {
    bool whole = fl_vk_is_whole(info);
    uint32_t count = info->stageCount <= MOST_STAGES ? fl_vk_stage_count(info) : 0;
    return (pipeline){info->pNext, info->layout, info->pStages,
                      count,       whole,        whole && allows_early_tests(info)};
}

static VKAPI_ATTR VkResult VKAPI_CALL
hook_CreateGraphicsPipelines(VkDevice handle, VkPipelineCache cache, uint32_t count,
                             const VkGraphicsPipelineCreateInfo *infos,
                             const VkAllocationCallbacks *allocator, VkPipeline *out) {
    call c = {fl_vk_device_of(handle), cache, count, allocator, out, create_graphics};
    if (!start_call(&c, infos, sizeof *infos))
        return VK_ERROR_OUT_OF_HOST_MEMORY;
    for (uint32_t i = 0; i < count; i++)
        c.pipelines[i] = read_graphics(&infos[i]);
    return create_checked(&c);
}

/* Its stages run unchanged, and the report says so. */
static VKAPI_ATTR VkResult VKAPI_CALL hook_CreateRayTracingPipelinesKHR(
    VkDevice handle, VkDeferredOperationKHR deferred, VkPipelineCache cache, uint32_t count,
    const VkRayTracingPipelineCreateInfoKHR *infos, const VkAllocationCallbacks *allocator,
    VkPipeline *out) {
    fl_vk_device *device = fl_vk_device_of(handle);
    for (uint32_t i = 0; i < count; i++) {
        for (uint32_t n = 0; n < infos[i].stageCount; n++) {
            fl_vk_stage stage = read_stage(device, &(pipeline){0}, &infos[i].pStages[n]);
            fl_vk_rewrite(device, &stage, 1, false);
            fl_vk_finish(&stage, 1, true);
        }
    }
    return device->next.CreateRayTracingPipelinesKHR(handle, deferred, cache, count, infos,
                                                     allocator, out);
}

FL_VK_DESTROY_HOOK(DestroyPipeline, VkPipeline, PIPELINE)

const fl_vk_hook fl_vk_pipeline_hooks[] = {FL_VK_HOOK(CreateComputePipelines),
                                           FL_VK_HOOK(CreateGraphicsPipelines),
                                           FL_VK_HOOK(CreateRayTracingPipelinesKHR),
                                           FL_VK_HOOK(DestroyPipeline),
                                           {0}};
