/* demo.c: an ordinary Vulkan program with a planted bug. It rounds 1000 elements up to four groups
 * of 256, and scale.comp does not check its index. It knows nothing of faultline. */
#include <stdio.h>

#include "gpu.h"
#include "scale_comp.h"

enum { COUNT = 1000, GROUP = 256 };

typedef struct {
    VkDescriptorSetLayout set_layout;
    VkPipelineLayout layout;
    VkPipeline pipeline;
    VkDescriptorPool pool;
    VkDescriptorSet set;
} kernel;

static kernel make_kernel(VkDevice device, VkBuffer buffer) {
    kernel k;
    VkDescriptorSetLayoutBinding binding = {0, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1,
                                            VK_SHADER_STAGE_COMPUTE_BIT};
    VkDescriptorSetLayoutCreateInfo bindings = {VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                                                .bindingCount = 1, .pBindings = &binding};
    MUST(vkCreateDescriptorSetLayout(device, &bindings, NULL, &k.set_layout));
    VkPipelineLayoutCreateInfo layout = {VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                         .setLayoutCount = 1, .pSetLayouts = &k.set_layout};
    MUST(vkCreatePipelineLayout(device, &layout, NULL, &k.layout));

    VkShaderModuleCreateInfo code = {VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                     .codeSize = sizeof scale_comp, .pCode = scale_comp};
    VkComputePipelineCreateInfo pipeline = {
        VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
        .stage = {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                  .stage = VK_SHADER_STAGE_COMPUTE_BIT, .pName = "main"},
        .layout = k.layout};
    MUST(vkCreateShaderModule(device, &code, NULL, &pipeline.stage.module));
    MUST(vkCreateComputePipelines(device, VK_NULL_HANDLE, 1, &pipeline, NULL, &k.pipeline));
    vkDestroyShaderModule(device, pipeline.stage.module, NULL);

    VkDescriptorPoolCreateInfo pool = {
        VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO, .maxSets = 1, .poolSizeCount = 1,
        .pPoolSizes = &(VkDescriptorPoolSize){binding.descriptorType, 1}};
    MUST(vkCreateDescriptorPool(device, &pool, NULL, &k.pool));
    VkDescriptorSetAllocateInfo set = {VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO, NULL, k.pool,
                                       1, &k.set_layout};
    MUST(vkAllocateDescriptorSets(device, &set, &k.set));
    VkWriteDescriptorSet write = {VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET, .dstSet = k.set,
                                  .descriptorCount = 1, .descriptorType = binding.descriptorType,
                                  .pBufferInfo =
                                      &(VkDescriptorBufferInfo){buffer, 0, VK_WHOLE_SIZE}};
    vkUpdateDescriptorSets(device, 1, &write, 0, NULL);
    return k;
}

static void fill_weights(const gpu *g, const kernel *k) {
    VkCommandBuffer commands = gpu_begin(g, NULL);
    gpu_begin_label(g, commands, "initialise");
    vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, k->pipeline);
    vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, k->layout, 0, 1, &k->set, 0,
                            NULL);
    vkCmdDispatch(commands, (COUNT + GROUP - 1) / GROUP, 1, 1);
    gpu_end_label(g, commands);
    gpu_run(g, commands);
}

int main(void) {
    gpu g = gpu_find(VK_API_VERSION_1_0);
    gpu_open(&g, (VkDeviceCreateInfo){0});
    VkBuffer weights = gpu_buffer(&g, COUNT * sizeof(float), VK_BUFFER_USAGE_STORAGE_BUFFER_BIT);
    gpu_name(&g, VK_OBJECT_TYPE_BUFFER, (uint64_t)weights, "weights");
    VkMemoryRequirements needs;
    vkGetBufferMemoryRequirements(g.device, weights, &needs);
    needs.size *= 2; /* so that the overrun, unchecked, stays in this program's own memory */
    VkDeviceMemory memory = gpu_memory(&g, needs, 0, NULL);
    MUST(vkBindBufferMemory(g.device, weights, memory, 0));

    kernel k = make_kernel(g.device, weights);
    fill_weights(&g, &k);
    printf("demo: filled %d weights on %s\n", COUNT, g.properties.deviceName);

    vkDestroyDescriptorPool(g.device, k.pool, NULL);
    vkDestroyPipeline(g.device, k.pipeline, NULL);
    vkDestroyPipelineLayout(g.device, k.layout, NULL);
    vkDestroyDescriptorSetLayout(g.device, k.set_layout, NULL);
    vkDestroyBuffer(g.device, weights, NULL);
    vkFreeMemory(g.device, memory, NULL);
    gpu_close(&g);
    return 0;
}
