/* small_layer.h: what the layers of the tests and benchmarks share. Each serves one device. */
#ifndef SMALL_LAYER_H
#define SMALL_LAYER_H

#include <stdbool.h>
#include <vulkan/vk_layer.h>

extern VkInstance instance;
extern VkDevice device;
extern PFN_vkGetInstanceProcAddr next_proc;
extern PFN_vkGetDeviceProcAddr next_device_proc;
/* An older loader answers the first with the top of the chain, once the instance is made. */
#define NEXT_FOR_INSTANCE(name) ((PFN_vk##name)next_proc(instance, "vk" #name))
#define NEXT_FOR(handle, name) ((PFN_vk##name)next_device_proc(handle, "vk" #name))
#define NEXT(name) NEXT_FOR(device, name)

/* A list ends with {0}. */
typedef struct {
    const char *name;
    PFN_vkVoidFunction function;
    const char *offer; /* that must be enabled; NULL for a core command */
} hook;
#define HOOK(name, ...) {"vk" #name, (PFN_vkVoidFunction)(1 ? name : (PFN_vk##name)0), __VA_ARGS__}
/* The end of the list, if it has no such name. */
const hook *find_hook(const hook *hooks, const char *name);
/* Its hook, or else `below`. A command that is missing below stays so. */
PFN_vkVoidFunction hook_over(PFN_vkVoidFunction below, const hook *hooks, const char *name);

void *find_struct(const void *chain, VkStructureType type);
/* The loader's link to the next layer. */
void *find_link(const void *chain, VkStructureType type);

/* The host's monotonic clock. */
uint64_t now_ns(void);

/* Each layer defines these. */
void instance_made(void);
/* Calls the vkCreateDevice below. */
VkResult make_device(VkPhysicalDevice physical, const VkDeviceCreateInfo *info,
                     const VkAllocationCallbacks *allocator);
PFN_vkVoidFunction instance_proc(VkInstance handle, const char *name);
PFN_vkVoidFunction device_proc(VkDevice handle, const char *name);

#endif
