#include "probe/vulkan/pipeline_call.h"

#include "probe/vulkan/chain.h"
#include "probe/vulkan/pipeline_info.h"

enum { WIDE_INDICES_BIT = 43 }; /* of a pipeline's flags; the oldest headers lack it */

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

static fl_vk_stage read_stage(fl_vk_device *device, const fl_vk_new_pipeline *p,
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
        .wide_indices = fl_vk_pipeline_flags(p->chain, 0) >> WIDE_INDICES_BIT & 1,
        .constants = info->pSpecializationInfo,
        .allow_early_tests = p->allow_early_tests,
    };
    fl_vk_find_code(device, info, &stage);
    return stage;
}

/* The checked code arrives the way that the original did. */
static bool replace_code(fl_vk_pipeline_call *c, fl_vk_new_pipeline *p, uint32_t i) {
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

static bool use_originals(fl_vk_new_pipeline *p, const char *reason) {
    for (uint32_t i = 0; i < p->count; i++)
        p->changed[i] = p->original[i];
    return fl_vk_give_up(p->stages, p->count, reason);
}

static void prepare(fl_vk_pipeline_call *c, fl_vk_new_pipeline *p) {
    for (uint32_t i = 0; i < p->count; i++) {
        p->changed[i] = p->original[i];
        p->stages[i] = read_stage(c->device, p, &p->original[i]);
    }
    fl_vk_rewrite(c->device, p->stages, p->count, p->whole);
    for (uint32_t i = 0; i < p->count; i++)
        if (p->stages[i].result.words && !replace_code(c, p, i))
            use_originals(p, "the checked shader could not be handed to the driver");
}

static bool track(fl_vk_device *device, const fl_vk_new_pipeline *p, VkPipeline handle) {
    fl_vk_program *program = fl_vk_track(device, FL_VK_KEY(PIPELINE, handle), sizeof *program);
    if (!program)
        return false;
    for (uint32_t i = 0; i < p->links.libraryCount; i++) {
        const fl_vk_program *library = fl_vk_find(device, PIPELINE, p->links.pLibraries[i]);
        for (int stage = 0; library && stage < FL_VK_BOUND_STAGES; stage++)
            fl_vk_add_to_program(program, library->stages[stage]);
    }
    for (uint32_t i = 0; i < p->count; i++)
        fl_vk_add_to_program(program, p->stages[i].shader);
    return true;
}

static void discard(const fl_vk_pipeline_call *c, uint32_t i) {
    c->device->next.DestroyPipeline(c->device->handle, c->out[i], c->allocator);
    c->out[i] = VK_NULL_HANDLE;
}

static bool read_call(fl_vk_pipeline_call *c, const void *infos, size_t size) {
    c->infos = fl_arena_copy(&c->arena, infos, c->count, size);
    c->pipelines = FL_NEW(&c->arena, fl_vk_new_pipeline, c->count);
    for (uint32_t i = 0; c->pipelines && i < c->count; i++) {
        fl_vk_new_pipeline *p = &c->pipelines[i];
        *p = c->read((const char *)infos + i * size);
        p->stages = FL_NEW(&c->arena, fl_vk_stage, p->count);
        p->changed = FL_NEW(&c->arena, VkPipelineShaderStageCreateInfo, p->count);
        p->modules = FL_NEW(&c->arena, VkShaderModule, p->count);
        if (!p->stages || !p->changed || !p->modules)
            return false;
    }
    return c->infos && c->pipelines;
}

VkResult fl_vk_start_pipelines(fl_vk_pipeline_call *c, const void *infos, size_t size) {
    memset(c->out, 0, c->count * sizeof *c->out);
    if (!read_call(c, infos, size)) {
        c->count = 0;
        return VK_ERROR_OUT_OF_HOST_MEMORY;
    }
    for (uint32_t i = 0; i < c->count; i++)
        prepare(c, &c->pipelines[i]);
    return c->create(c);
}

VkResult fl_vk_finish_pipelines(fl_vk_pipeline_call *c, VkResult result) {
    c->deferred = VK_NULL_HANDLE;
    bool again = false;
    for (uint32_t i = 0; result < 0 && i < c->count; i++)
        if (!c->out[i])
            again |= use_originals(&c->pipelines[i], "the driver refused the checked shader");
    for (uint32_t i = 0; again && i < c->count; i++)
        discard(c, i);
    if (again)
        result = c->create(c);

    for (uint32_t i = 0; i < c->count; i++) {
        fl_vk_new_pipeline *p = &c->pipelines[i];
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
