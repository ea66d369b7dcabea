/* modules.c: keeps the code of shader modules. The driver gets them unchanged: a shader is
 * rewritten when a pipeline says which entry point runs, and with what layout. */
#include "probe/vulkan/pipeline_info.h"
#include "probe/vulkan/shaders.h"

typedef struct {
    fl_vk_object object;
    size_t size;
    uint32_t code[];
} module;

static VKAPI_ATTR VkResult VKAPI_CALL
hook_CreateShaderModule(VkDevice handle, const VkShaderModuleCreateInfo *info,
                        const VkAllocationCallbacks *allocator, VkShaderModule *out) {
    fl_vk_device *device = fl_vk_device_of(handle);
    VkResult result = device->next.CreateShaderModule(handle, info, allocator, out);
    module *kept =
        result == VK_SUCCESS && info->pCode
            ? fl_vk_track(device, FL_VK_KEY(SHADER_MODULE, *out), sizeof *kept + info->codeSize)
            : NULL;
    if (kept) {
        kept->size = info->codeSize;
        memcpy(kept->code, info->pCode, info->codeSize);
    }
    return result;
}

void fl_vk_find_code(fl_vk_device *device, const VkPipelineShaderStageCreateInfo *info,
                     fl_vk_stage *stage) {
    const module *kept = fl_vk_find(device, SHADER_MODULE, info->module);
    const VkShaderModuleCreateInfo *inline_code = fl_vk_inline_code(info);
    stage->name = fl_vk_stage_name(device, info);
    if (kept) {
        stage->code = kept->code;
        stage->size = kept->size;
    } else if (inline_code) {
        stage->code = inline_code->pCode;
        stage->size = inline_code->codeSize;
    }
}

FL_VK_DESTROY_HOOK(DestroyShaderModule, VkShaderModule, SHADER_MODULE)

const fl_vk_hook fl_vk_module_hooks[] = {
    FL_VK_HOOK(CreateShaderModule), FL_VK_HOOK(DestroyShaderModule), {0}};
