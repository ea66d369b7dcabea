#include "gpu.h"

#include <stdio.h>
#include <stdlib.h>

void gpu_must(VkResult result, const char *call) {
    if (result == VK_SUCCESS)
        return;
    fprintf(stderr, "%s failed with VkResult %d\n", call, result);
    exit(GPU_FAILED);
}

gpu gpu_find(uint32_t api_version) {
    gpu g = {0};
    const char *names = VK_EXT_DEBUG_UTILS_EXTENSION_NAME;
    VkApplicationInfo application = {VK_STRUCTURE_TYPE_APPLICATION_INFO, .apiVersion = api_version};
    VkInstanceCreateInfo info = {VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                 .pApplicationInfo = &application, .enabledExtensionCount = 1,
                                 .ppEnabledExtensionNames = &names};
    MUST(vkCreateInstance(&info, NULL, &g.instance));
    VkPhysicalDevice found[16];
    uint32_t count = 16;
    if (vkEnumeratePhysicalDevices(g.instance, &count, found) < 0 || !count)
        gpu_must(VK_ERROR_INITIALIZATION_FAILED, "finding a Vulkan device");
    for (uint32_t i = 0;
         i < count && (!g.physical || g.properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU);
         i++) {
        g.physical = found[i];
        vkGetPhysicalDeviceProperties(g.physical, &g.properties);
    }
    return g;
}

void gpu_open(gpu *g, VkDeviceCreateInfo info) {
    VkQueueFamilyProperties families[16];
    uint32_t count = 16;
    uint32_t family = 0;
    vkGetPhysicalDeviceQueueFamilyProperties(g->physical, &count, families);
    while (family + 1 < count && !(families[family].queueFlags & VK_QUEUE_COMPUTE_BIT))
        family++;
    VkDeviceQueueCreateInfo queue = {
        VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, .queueFamilyIndex = family,
        .queueCount = families[family].queueCount > 1 ? 2 : 1, .pQueuePriorities = (float[]){1, 1}};
    info.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO;
    info.queueCreateInfoCount = 1;
    info.pQueueCreateInfos = &queue;
    MUST(vkCreateDevice(g->physical, &info, NULL, &g->device));
    g->family = family;
    vkGetDeviceQueue(g->device, family, 0, &g->queue);
    if (queue.queueCount > 1)
        vkGetDeviceQueue(g->device, family, 1, &g->spare_queue);
    VkCommandPoolCreateInfo pool = {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                    .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
                                    .queueFamilyIndex = family};
    MUST(vkCreateCommandPool(g->device, &pool, NULL, &g->pool));
}

void gpu_close(const gpu *g) {
    vkDestroyCommandPool(g->device, g->pool, NULL);
    vkDestroyDevice(g->device, NULL);
    vkDestroyInstance(g->instance, NULL);
}

VkBuffer gpu_buffer(const gpu *g, VkDeviceSize size, VkBufferUsageFlags usage) {
    VkBuffer buffer;
    VkBufferCreateInfo info = {VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = size, .usage = usage};
    MUST(vkCreateBuffer(g->device, &info, NULL, &buffer));
    return buffer;
}

VkDeviceMemory gpu_memory(const gpu *g, VkMemoryRequirements needs, VkMemoryPropertyFlags place,
                          const void *chain) {
    VkPhysicalDeviceMemoryProperties types;
    vkGetPhysicalDeviceMemoryProperties(g->physical, &types);
    VkMemoryAllocateInfo info = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, chain, needs.size};
    while (!(needs.memoryTypeBits >> info.memoryTypeIndex & 1) ||
           (types.memoryTypes[info.memoryTypeIndex].propertyFlags & place) != place)
        if (++info.memoryTypeIndex >= types.memoryTypeCount)
            gpu_must(VK_ERROR_FEATURE_NOT_PRESENT, "finding a memory type");
    VkDeviceMemory memory;
    MUST(vkAllocateMemory(g->device, &info, NULL, &memory));
    return memory;
}

void gpu_name(const gpu *g, VkObjectType type, uint64_t handle, const char *name) {
    VkDebugUtilsObjectNameInfoEXT info = {VK_STRUCTURE_TYPE_DEBUG_UTILS_OBJECT_NAME_INFO_EXT, NULL,
                                          type, handle, name};
    if (name)
        MUST(INSTANCE_PROC(g, vkSetDebugUtilsObjectNameEXT)(g->device, &info));
}

VkCommandBuffer gpu_begin_for(const gpu *g, VkCommandBufferUsageFlags usage,
                              const VkCommandBufferInheritanceInfo *inherited) {
    VkCommandBuffer commands;
    VkCommandBufferAllocateInfo info = {
        VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, NULL, g->pool,
        inherited ? VK_COMMAND_BUFFER_LEVEL_SECONDARY : VK_COMMAND_BUFFER_LEVEL_PRIMARY, 1};
    MUST(vkAllocateCommandBuffers(g->device, &info, &commands));
    VkCommandBufferBeginInfo begin = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO, NULL, usage,
                                      inherited};
    MUST(vkBeginCommandBuffer(commands, &begin));
    return commands;
}

VkCommandBuffer gpu_begin(const gpu *g, const VkCommandBufferInheritanceInfo *inherited) {
    return gpu_begin_for(g, 0, inherited);
}

void gpu_begin_label(const gpu *g, VkCommandBuffer commands, const char *name) {
    VkDebugUtilsLabelEXT label = {VK_STRUCTURE_TYPE_DEBUG_UTILS_LABEL_EXT, .pLabelName = name};
    INSTANCE_PROC(g, vkCmdBeginDebugUtilsLabelEXT)(commands, &label);
}

void gpu_end_label(const gpu *g, VkCommandBuffer commands) {
    INSTANCE_PROC(g, vkCmdEndDebugUtilsLabelEXT)(commands);
}

void gpu_submit(const gpu *g, VkCommandBuffer commands) {
    VkSubmitInfo info = {VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1,
                         .pCommandBuffers = &commands};
    MUST(vkQueueSubmit(g->queue, 1, &info, VK_NULL_HANDLE));
}

void gpu_run(const gpu *g, VkCommandBuffer commands) {
    MUST(vkEndCommandBuffer(commands));
    gpu_submit(g, commands);
    MUST(vkQueueWaitIdle(g->queue));
}
