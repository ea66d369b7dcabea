#include "probe/vulkan/pipeline_info.h"

#include "probe/vulkan/chain.h"
#include "probe/vulkan/objects.h"

uint64_t fl_vk_pipeline_flags(const void *chain, VkPipelineCreateFlags flags) {
    /* VkPipelineCreateFlags2CreateInfo, which the oldest headers that we build with lack. */
    const struct {
        VkBaseInStructure base;
        uint64_t flags;
    } *wider = fl_vk_chain_find(chain, (VkStructureType)1000470005);
    return wider ? wider->flags : flags;
}

VkPipelineLibraryCreateInfoKHR fl_vk_libraries_in(const void *chain) {
    const VkPipelineLibraryCreateInfoKHR *links =
        fl_vk_chain_find(chain, VK_STRUCTURE_TYPE_PIPELINE_LIBRARY_CREATE_INFO_KHR);
    return links ? *links : (VkPipelineLibraryCreateInfoKHR){0};
}

static const VkGraphicsPipelineLibraryCreateInfoEXT *
part_of(const VkGraphicsPipelineCreateInfo *info) {
    return fl_vk_chain_find(info->pNext,
                            VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_LIBRARY_CREATE_INFO_EXT);
}

bool fl_vk_stands_alone(const void *chain, VkPipelineCreateFlags flags, uint32_t links) {
    return !links && !(fl_vk_pipeline_flags(chain, flags) & VK_PIPELINE_CREATE_LIBRARY_BIT_KHR);
}

bool fl_vk_is_whole(const VkGraphicsPipelineCreateInfo *info) {
    return !part_of(info) && fl_vk_stands_alone(info->pNext, info->flags,
                                                fl_vk_libraries_in(info->pNext).libraryCount);
}

uint32_t fl_vk_stage_count(const VkGraphicsPipelineCreateInfo *info) {
    const VkFlags shaders = VK_GRAPHICS_PIPELINE_LIBRARY_PRE_RASTERIZATION_SHADERS_BIT_EXT |
                            VK_GRAPHICS_PIPELINE_LIBRARY_FRAGMENT_SHADER_BIT_EXT;
    const VkGraphicsPipelineLibraryCreateInfoEXT *part = part_of(info);
    return fl_vk_is_whole(info) || (part && (part->flags & shaders)) ? info->stageCount : 0;
}

const VkShaderModuleCreateInfo *fl_vk_inline_code(const VkPipelineShaderStageCreateInfo *stage) {
    return stage->module
               ? NULL
               : fl_vk_chain_find(stage->pNext, VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO);
}

const char *fl_vk_stage_name(fl_vk_device *device, const VkPipelineShaderStageCreateInfo *stage) {
    const VkDebugUtilsObjectNameInfoEXT *named =
        fl_vk_chain_find(stage->pNext, VK_STRUCTURE_TYPE_DEBUG_UTILS_OBJECT_NAME_INFO_EXT);
    return named ? named->pObjectName
                 : fl_vk_name(fl_vk_find(device, SHADER_MODULE, stage->module));
}
