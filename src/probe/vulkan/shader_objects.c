/* shader_objects.c: checks for VK_EXT_shader_object. */
#include "probe/vulkan/collector.h"
#include "probe/vulkan/commands.h"

#ifdef VK_EXT_shader_object

/* Programs save binaries for later runs, where a checked shader would have no record. This goes
 * before each, so that a driver refuses it and the program compiles its SPIR-V again. */
typedef struct {
    char magic[16];
    uint64_t device; /* the one that can take it back */
    uint64_t shader; /* its number, or 0 */
} binary_prefix;

static binary_prefix prefix_for(const fl_vk_device *device, const fl_vk_shader *shader) {
    return (binary_prefix){"faultline shader", fl_vk_device_token(device),
                           shader ? shader->number : 0};
}

/* False for any other binary: it has no checks, and was built for the program's own layout. */
static bool unwrap_binary(fl_vk_device *device, VkShaderCreateInfoEXT *info,
                          const fl_vk_shader **shader) {
    binary_prefix expected = prefix_for(device, NULL);
    binary_prefix found;
    if (info->codeSize <= sizeof found)
        return false;
    memcpy(&found, info->pCode, sizeof found);
    info->pCode = (const char *)info->pCode + sizeof found;
    info->codeSize -= sizeof found;
    *shader = fl_vk_shader_numbered(device, (uint32_t)found.shader);
    return !memcmp(&found, &expected, offsetof(binary_prefix, shader));
}

static VKAPI_ATTR VkResult VKAPI_CALL hook_GetShaderBinaryDataEXT(VkDevice handle,
                                                                  VkShaderEXT object, size_t *size,
                                                                  void *data) {
    fl_vk_device *device = fl_vk_device_of(handle);
    const fl_vk_program *program = fl_vk_find(device, SHADER_EXT, object);
    const fl_vk_shader *shader = NULL;
    for (int stage = 0; program && stage < FL_VK_BOUND_STAGES && !shader; stage++)
        shader = program->stages[stage];
    binary_prefix prefix = prefix_for(device, shader);
    size_t rest = data && *size > sizeof prefix ? *size - sizeof prefix : 0;
    VkResult result = device->next.GetShaderBinaryDataEXT(
        handle, object, &rest, data ? (char *)data + sizeof prefix : NULL);
    *size = result == VK_SUCCESS ? sizeof prefix + rest : 0;
    if (result == VK_SUCCESS && data)
        memcpy(data, &prefix, sizeof prefix);
    return result;
}

typedef struct {
    fl_vk_layout layout;
    fl_vk_stage stage;
    const fl_vk_shader *from_binary;
} request;

static void rewrite(fl_vk_device *device, const VkShaderCreateInfoEXT *info, request *r) {
    enum { WIDE_INDICES = 0x8000 }; /* which the oldest headers lack */
    VkPipelineLayoutCreateInfo layout = {.setLayoutCount = info->setLayoutCount,
                                         .pSetLayouts = info->pSetLayouts,
                                         .pushConstantRangeCount = info->pushConstantRangeCount,
                                         .pPushConstantRanges = info->pPushConstantRanges};
    r->layout = fl_vk_describe_layout(device, &layout);
    r->stage = (fl_vk_stage){info->stage,
                             info->pCode,
                             info->codeSize,
                             info->pName,
                             .layout = &r->layout,
                             .constants = info->pSpecializationInfo,
                             .wide_indices = info->flags & WIDE_INDICES,
                             .robust_images = device->robust_images,
                             .robust_storage = device->robust,
                             .robust_uniform = device->robust};
    fl_vk_rewrite(device, &r->stage, 1, false);
}

static VkResult create(fl_vk_device *device, uint32_t count, const VkShaderCreateInfoEXT *infos,
                       VkShaderCreateInfoEXT *changed, request *requests,
                       const VkAllocationCallbacks *allocator, VkShaderEXT *out) {
    for (uint32_t i = 0; i < count; i++) {
        const fl_spv_result *result = &requests[i].stage.result;
        changed[i] = infos[i];
        changed[i].pushConstantRangeCount = 1;
        changed[i].pPushConstantRanges = &device->push_range;
        if (result->words) {
            changed[i].pCode = result->words;
            changed[i].codeSize = result->word_count * sizeof *result->words;
        }
        if (infos[i].codeType == VK_SHADER_CODE_TYPE_BINARY_EXT &&
            !unwrap_binary(device, &changed[i], &requests[i].from_binary))
            return VK_INCOMPATIBLE_SHADER_BINARY_EXT;
    }
    return device->next.CreateShadersEXT(device->handle, count, changed, allocator, out);
}

static void discard(const fl_vk_device *device, VkShaderEXT *shader,
                    const VkAllocationCallbacks *allocator) {
    if (*shader)
        device->next.DestroyShaderEXT(device->handle, *shader, allocator);
    *shader = VK_NULL_HANDLE;
}

static VKAPI_ATTR VkResult VKAPI_CALL hook_CreateShadersEXT(VkDevice handle, uint32_t count,
                                                            const VkShaderCreateInfoEXT *infos,
                                                            const VkAllocationCallbacks *allocator,
                                                            VkShaderEXT *out) {
    fl_vk_device *device = fl_vk_device_of(handle);
    fl_arena arena = {0};
    VkShaderCreateInfoEXT *changed = FL_NEW(&arena, VkShaderCreateInfoEXT, count);
    request *requests = changed ? FL_NEW(&arena, request, count) : NULL;
    memset(out, 0, count * sizeof *out);
    for (uint32_t i = 0; requests && i < count; i++)
        if (infos[i].codeType == VK_SHADER_CODE_TYPE_SPIRV_EXT)
            rewrite(device, &infos[i], &requests[i]);
    VkResult result = requests ? create(device, count, infos, changed, requests, allocator, out)
                               : VK_ERROR_OUT_OF_HOST_MEMORY;
    bool again = false;
    for (uint32_t i = 0; requests && result < 0 && i < count; i++)
        again |= fl_vk_give_up(&requests[i].stage, 1, "the driver refused the checked shader");
    for (uint32_t i = 0; again && i < count; i++)
        discard(device, &out[i], allocator);
    if (again)
        result = create(device, count, infos, changed, requests, allocator, out);

    for (uint32_t i = 0; requests && i < count; i++) {
        const fl_vk_shader *shader =
            requests[i].from_binary ? requests[i].from_binary : requests[i].stage.shader;
        fl_vk_program *program =
            out[i] ? fl_vk_track(device, FL_VK_KEY(SHADER_EXT, out[i]), sizeof *program) : NULL;
        if (program)
            fl_vk_add_to_program(program, shader);
        if (out[i] && !program) { /* it would run without its record */
            discard(device, &out[i], allocator);
            result = VK_ERROR_OUT_OF_HOST_MEMORY;
        }
        fl_vk_finish(&requests[i].stage, 1, out[i]);
    }
    fl_arena_release(&arena);
    return result;
}

static VKAPI_ATTR void VKAPI_CALL hook_CmdBindShadersEXT(VkCommandBuffer handle, uint32_t count,
                                                         const VkShaderStageFlagBits *stages,
                                                         const VkShaderEXT *objects) {
    fl_vk_commands *commands = fl_vk_commands_of(handle);
    for (uint32_t i = 0; i < count; i++) {
        fl_stage stage = fl_vk_bound_as(fl_vk_stage_of(stages[i]));
        fl_vk_point *point =
            &commands->points[stage == FL_STAGE_COMPUTE ? FL_VK_COMPUTE : FL_VK_GRAPHICS];
        const fl_vk_program *program =
            objects ? fl_vk_find(commands->device, SHADER_EXT, objects[i]) : NULL;
        if (point->from_pipeline)
            memset(point->stages, 0, sizeof point->stages);
        point->from_pipeline = false;
        point->stages[stage] = program ? program->stages[stage] : NULL;
        point->owners[stage] = program ? FL_VK_KEY(SHADER_EXT, objects[i]) : 0;
        point->shared = NULL;
    }
    commands->device->next.CmdBindShadersEXT(handle, count, stages, objects);
}

FL_VK_DESTROY_HOOK(DestroyShaderEXT, VkShaderEXT, SHADER_EXT)

const fl_vk_hook fl_vk_shader_object_hooks[] = {FL_VK_HOOK(CreateShadersEXT),
                                                FL_VK_HOOK(DestroyShaderEXT),
                                                FL_VK_HOOK(GetShaderBinaryDataEXT),
                                                FL_VK_HOOK(CmdBindShadersEXT),
                                                {0}};

#else
const fl_vk_hook fl_vk_shader_object_hooks[] = {{0}};
#endif
