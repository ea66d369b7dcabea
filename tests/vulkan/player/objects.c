/* objects.c: shader objects, for compute or for a vertex and a fragment shader. */
#include "player.h"

#include <stdlib.h>

#ifdef VK_EXT_shader_object

static VkShaderEXT reload(const scene *s, VkShaderCreateInfoEXT info, VkShaderEXT shader) {
    VkDevice device = s->g->device;
    MUST(PROC(s->g, vkGetShaderBinaryDataEXT)(device, shader, &info.codeSize, NULL));
    void *binary = malloc(info.codeSize);
    MUST(PROC(s->g, vkGetShaderBinaryDataEXT)(device, shader, &info.codeSize, binary));
    PROC(s->g, vkDestroyShaderEXT)(device, shader, NULL);
    info.codeType = VK_SHADER_CODE_TYPE_BINARY_EXT;
    info.pCode = binary;
    MUST(PROC(s->g, vkCreateShadersEXT)(device, 1, &info, NULL, &shader));
    free(binary);
    return shader;
}

void create_objects(scene *s, const VkShaderModuleCreateInfo *code) {
    for (uint32_t i = 0; i < s->stage_count; i++) {
        VkShaderCreateInfoEXT info = {VK_STRUCTURE_TYPE_SHADER_CREATE_INFO_EXT,
                                      NULL,
                                      flag(s->json, "wide") ? 0x8000 : 0,
                                      s->stage_bits[i],
                                      i + 1 < s->stage_count ? s->stage_bits[i + 1] : 0,
                                      VK_SHADER_CODE_TYPE_SPIRV_EXT,
                                      code[i].codeSize,
                                      code[i].pCode,
                                      "main",
                                      s->set_count,
                                      s->set_layouts,
                                      s->push_range.size > 0,
                                      &s->push_range};
        VkShaderEXT shader;
        MUST(PROC(s->g, vkCreateShadersEXT)(s->g->device, 1, &info, NULL, &shader));
        s->objects[i] = is(s->json, "delivery", "binary") ? reload(s, info, shader) : shader;
    }
}

void bind_objects(const scene *s, VkCommandBuffer commands) {
    for (uint32_t i = 0; i < s->stage_count; i++)
        PROC(s->g, vkCmdBindShadersEXT)(commands, 1, &s->stage_bits[i],
                                        &(VkShaderEXT){s->objects[i]});
    if (!s->graphics)
        return;
    VkRect2D area = target_area(s);
    vkCmdSetViewportWithCount(
        commands, 1,
        &(VkViewport){0, 0, (float)area.extent.width, (float)area.extent.height, 0, 1});
    vkCmdSetScissorWithCount(commands, 1, &area);
    vkCmdSetRasterizerDiscardEnable(commands, VK_FALSE);
    vkCmdSetPrimitiveTopology(commands, VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST);
    vkCmdSetPrimitiveRestartEnable(commands, VK_FALSE);
    vkCmdSetCullMode(commands, VK_CULL_MODE_NONE);
    vkCmdSetFrontFace(commands, VK_FRONT_FACE_CLOCKWISE);
    vkCmdSetDepthTestEnable(commands, VK_FALSE);
    vkCmdSetDepthWriteEnable(commands, VK_FALSE);
    vkCmdSetDepthBiasEnable(commands, VK_FALSE);
    vkCmdSetStencilTestEnable(commands, VK_FALSE);
    PROC(s->g, vkCmdSetVertexInputEXT)(commands, 0, NULL, 0, NULL);
    PROC(s->g, vkCmdSetPolygonModeEXT)(commands, VK_POLYGON_MODE_FILL);
    PROC(s->g, vkCmdSetRasterizationSamplesEXT)(commands, VK_SAMPLE_COUNT_1_BIT);
    PROC(s->g, vkCmdSetSampleMaskEXT)(commands, VK_SAMPLE_COUNT_1_BIT, &(VkSampleMask){1});
    PROC(s->g, vkCmdSetAlphaToCoverageEnableEXT)(commands, VK_FALSE);
    PROC(s->g, vkCmdSetColorBlendEnableEXT)(commands, 0, 1, &(VkBool32){VK_FALSE});
    PROC(s->g, vkCmdSetColorWriteMaskEXT)(commands, 0, 1, &(VkColorComponentFlags){15});
}

void destroy_objects(const scene *s) {
    for (uint32_t i = 0; i < s->stage_count; i++)
        PROC(s->g, vkDestroyShaderEXT)(s->g->device, s->objects[i], NULL);
}

#else

void create_objects(scene *s, const VkShaderModuleCreateInfo *code) {
    (void)s, (void)code;
    unsupported("shaderObject");
}

void bind_objects(const scene *s, VkCommandBuffer commands) {
    (void)s, (void)commands;
}

void destroy_objects(const scene *s) {
    (void)s;
}

#endif
