/* pipeline_info.h: what the structs that make a pipeline say of its shaders. */
#ifndef FL_VULKAN_PIPELINE_INFO_H
#define FL_VULKAN_PIPELINE_INFO_H

#include "probe/vulkan/layer.h"

uint64_t fl_vk_pipeline_flags(const void *chain, VkPipelineCreateFlags flags);
/* Whether it is no library, and links none. */
bool fl_vk_stands_alone(const void *chain, VkPipelineCreateFlags flags, uint32_t links);
/* The same, and that it has all the parts of a graphics pipeline. */
bool fl_vk_is_whole(const VkGraphicsPipelineCreateInfo *info);
/* 0 for a library of a part without shaders, whose stages are ignored and may be anything. */
uint32_t fl_vk_stage_count(const VkGraphicsPipelineCreateInfo *info);
/* The libraries that a pipeline with this chain links, which may be none. */
VkPipelineLibraryCreateInfoKHR fl_vk_libraries_in(const void *chain);

/* NULL if the stage has a module, or no code. */
const VkShaderModuleCreateInfo *fl_vk_inline_code(const VkPipelineShaderStageCreateInfo *stage);
/* The program's name for the stage, or else for its module, or NULL. */
const char *fl_vk_stage_name(fl_vk_device *device, const VkPipelineShaderStageCreateInfo *stage);

#endif
