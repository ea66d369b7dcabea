#include "stage.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "spin_comp.h"

static void make_buffer(stage *s) {
    s->buffer = gpu_buffer(&s->g, 65536,
                           VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT |
                               VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT);
    s->memory =
        back(&s->g, s->buffer,
             VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT, true);
    MUST(vkMapMemory(s->g.device, s->memory, 0, VK_WHOLE_SIZE, 0, (void **)&s->values));
    *s->values = 0;
    address_of(&s->g, s->buffer);
    gpu_name(&s->g, VK_OBJECT_TYPE_BUFFER, (uint64_t)s->buffer, "velocities");
    gpu_name(&s->g, VK_OBJECT_TYPE_DEVICE_MEMORY, (uint64_t)s->memory, "particles");
}

void write_set(const stage *s, VkDescriptorSet set) {
    VkWriteDescriptorSet write = {VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET, .dstSet = set,
                                  .descriptorCount = 1, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                                  .pBufferInfo =
                                      &(VkDescriptorBufferInfo){s->buffer, 0, VK_WHOLE_SIZE}};
    vkUpdateDescriptorSets(s->g.device, 1, &write, 0, NULL);
}

static void make_set(stage *s) {
    const VkDescriptorType type = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
    VkDescriptorSetLayoutCreateInfo layout = {
        VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO, NULL, 0, 1,
        &(VkDescriptorSetLayoutBinding){0, type, 1, VK_SHADER_STAGE_COMPUTE_BIT}};
    VkDescriptorPoolCreateInfo pool = {VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                       NULL,
                                       0,
                                       1,
                                       1,
                                       &(VkDescriptorPoolSize){type, 1}};
    MUST(vkCreateDescriptorSetLayout(s->g.device, &layout, NULL, &s->set_layout));
    MUST(vkCreateDescriptorPool(s->g.device, &pool, NULL, &s->pool));
    VkDescriptorSetAllocateInfo set = {VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO, NULL,
                                       s->pool, 1, &s->set_layout};
    MUST(vkAllocateDescriptorSets(s->g.device, &set, &s->set));
    write_set(s, s->set);
}

static void make_layout(stage *s) {
    VkPipelineLayoutCreateInfo layout = {
        VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
        NULL,
        0,
        1,
        &s->set_layout,
        1,
        &(VkPushConstantRange){VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof(uint32_t)}};
    MUST(vkCreatePipelineLayout(s->g.device, &layout, NULL, &s->layout));
}

VkPipeline stage_pipeline(const stage *s, const uint32_t *words, size_t size) {
    VkPipeline pipeline;
    VkComputePipelineCreateInfo info = {
        VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO, .layout = s->layout,
        .stage = {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                  .stage = VK_SHADER_STAGE_COMPUTE_BIT, .pName = "main"}};
    VkShaderModuleCreateInfo code = {VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, NULL, 0, size,
                                     words};
    MUST(vkCreateShaderModule(s->g.device, &code, NULL, &info.stage.module));
    MUST(vkCreateComputePipelines(s->g.device, VK_NULL_HANDLE, 1, &info, NULL, &pipeline));
    vkDestroyShaderModule(s->g.device, info.stage.module, NULL);
    return pipeline;
}

stage open_stage(void) {
    stage s = {gpu_find(VK_API_VERSION_1_3)};
    VkPhysicalDeviceVulkan13Features v13 = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES,
                                            .synchronization2 = VK_TRUE,
                                            .dynamicRendering = VK_TRUE};
    VkPhysicalDeviceVulkan12Features v12 = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES, &v13,
        .hostQueryReset = (VkBool32)setting("HOST_RESET", 0), .timelineSemaphore = VK_TRUE,
        .bufferDeviceAddress = VK_TRUE};
    VkPhysicalDeviceVulkan11Features v11 = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES,
                                            &v12, .multiview = VK_TRUE};
    const char *swapchain = VK_KHR_SWAPCHAIN_EXTENSION_NAME;
    gpu_open(&s.g, (VkDeviceCreateInfo){.pNext = &v11,
                                        .enabledExtensionCount = !!setting("PRESENTS", 0),
                                        &swapchain});
    make_buffer(&s);
    make_set(&s);
    make_layout(&s);
    s.pipeline = stage_pipeline(&s, spin_comp, sizeof spin_comp);
    gpu_name(&s.g, VK_OBJECT_TYPE_PIPELINE, (uint64_t)s.pipeline, "spin");
    return s;
}

void close_stage(const stage *s) {
    VkDevice device = s->g.device;
    vkDestroyPipeline(device, s->pipeline, NULL);
    vkDestroyPipelineLayout(device, s->layout, NULL);
    vkDestroyDescriptorPool(device, s->pool, NULL);
    vkDestroyDescriptorSetLayout(device, s->set_layout, NULL);
    vkDestroyBuffer(device, s->buffer, NULL);
    vkFreeMemory(device, s->memory, NULL);
    gpu_close(&s->g);
}

void bind_stage(const stage *s, VkCommandBuffer commands, uint32_t step) {
    vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, s->pipeline);
    vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, s->layout, 0, 1, &s->set, 0,
                            NULL);
    vkCmdPushConstants(commands, s->layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof step, &step);
}

void render(VkCommandBuffer commands, VkRenderingFlags flags) {
    vkCmdBeginRendering(
        commands,
        &(VkRenderingInfo){VK_STRUCTURE_TYPE_RENDERING_INFO, NULL, flags, {.extent = {8, 8}}, 1});
    vkCmdEndRendering(commands);
}

void run_threads(stage *s, long count, void *(*work)(void *stage)) {
    pthread_t all[MOST_THREADS];
    for (long i = 0; i < count; i++)
        if (pthread_create(&all[i], NULL, work, s))
            exit(GPU_FAILED);
    for (long i = 0; i < count; i++)
        pthread_join(all[i], NULL);
}

long setting(const char *name, long otherwise) {
    const char *text = getenv(name);
    return text ? strtol(text, NULL, 10) : otherwise;
}

int play_act(const act *acts, int argc, char **argv) {
    while (acts->name && (argc < 2 || strcmp(acts->name, argv[1]) != 0))
        acts++;
    if (!acts->name) {
        fprintf(stderr, "usage: %s ACT\n", argv[0]);
        return GPU_FAILED;
    }
    stage s = open_stage();
    acts->play(&s);
    printf("%u\n", *s.values);
    close_stage(&s);
    return 0;
}
