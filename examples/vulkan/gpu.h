/* gpu.h: the set-up that any small Vulkan program needs. Every failure ends the program. */
#ifndef EXAMPLE_GPU_H
#define EXAMPLE_GPU_H

#include <stdbool.h>
#include <vulkan/vulkan.h>

enum { GPU_FAILED = 2 };

#define MUST(call) gpu_must(call, #call)
void gpu_must(VkResult result, const char *call);

/* Commands that the loader need not export. */
#define PROC(g, name) ((PFN_##name)vkGetDeviceProcAddr((g)->device, #name))
#define INSTANCE_PROC(g, name) ((PFN_##name)vkGetInstanceProcAddr((g)->instance, #name))

typedef struct {
    VkInstance instance;
    VkPhysicalDevice physical;
    VkPhysicalDeviceProperties properties;
    VkDevice device;
    VkQueue queue, spare_queue; /* the second is NULL if the family has only one */
    VkCommandPool pool;
    uint32_t family; /* of the queues */
} gpu;

/* Picks a real GPU if there is one. */
gpu gpu_find(uint32_t api_version);
/* `info` has the features and extensions; the queue is added here. */
void gpu_open(gpu *g, VkDeviceCreateInfo info);
void gpu_close(const gpu *g);

VkBuffer gpu_buffer(const gpu *g, VkDeviceSize size, VkBufferUsageFlags usage);
VkDeviceMemory gpu_memory(const gpu *g, VkMemoryRequirements needs, VkMemoryPropertyFlags place,
                          const void *chain);
void gpu_name(const gpu *g, VkObjectType type, uint64_t handle, const char *name);

/* A secondary command buffer if `inherited` is given. */
VkCommandBuffer gpu_begin(const gpu *g, const VkCommandBufferInheritanceInfo *inherited);
VkCommandBuffer gpu_begin_for(const gpu *g, VkCommandBufferUsageFlags usage,
                              const VkCommandBufferInheritanceInfo *inherited);
void gpu_begin_label(const gpu *g, VkCommandBuffer commands, const char *name);
void gpu_end_label(const gpu *g, VkCommandBuffer commands);
void gpu_submit(const gpu *g, VkCommandBuffer commands);
/* Ends, submits and waits. */
void gpu_run(const gpu *g, VkCommandBuffer commands);

#endif
