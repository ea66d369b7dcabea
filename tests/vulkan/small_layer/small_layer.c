#include "small_layer.h"

#include <string.h>

#include "base/clock.h"

VkInstance instance;
VkDevice device;
PFN_vkGetInstanceProcAddr next_proc;
PFN_vkGetDeviceProcAddr next_device_proc;

const hook *find_hook(const hook *hooks, const char *name) {
    while (hooks->name && strcmp(hooks->name, name) != 0)
        hooks++;
    return hooks;
}

PFN_vkVoidFunction hook_over(PFN_vkVoidFunction below, const hook *hooks, const char *name) {
    PFN_vkVoidFunction own = below ? find_hook(hooks, name)->function : NULL;
    return own ? own : below;
}

void *find_struct(const void *chain, VkStructureType type) {
    const VkBaseInStructure *item = chain;
    while (item && item->sType != type)
        item = item->pNext;
    return (void *)item;
}

void *find_link(const void *chain, VkStructureType type) {
    VkLayerDeviceCreateInfo *link = find_struct(chain, type);
    while (link->function != VK_LAYER_LINK_INFO)
        link = find_struct(link->pNext, type);
    return link;
}

uint64_t now_ns(void) {
    return fl_clock_ns(CLOCK_MONOTONIC);
}

static VkResult CreateInstance(const VkInstanceCreateInfo *info,
                               const VkAllocationCallbacks *allocator, VkInstance *out) {
    VkLayerInstanceCreateInfo *link =
        find_link(info->pNext, VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO);
    next_proc = link->u.pLayerInfo->pfnNextGetInstanceProcAddr;
    link->u.pLayerInfo = link->u.pLayerInfo->pNext;
    instance = NULL;
    VkResult result = NEXT_FOR_INSTANCE(CreateInstance)(info, allocator, out);
    if (result == VK_SUCCESS) {
        instance = *out;
        instance_made();
    }
    return result;
}

static VkResult CreateDevice(VkPhysicalDevice physical, const VkDeviceCreateInfo *info,
                             const VkAllocationCallbacks *allocator, VkDevice *out) {
    VkLayerDeviceCreateInfo *link =
        find_link(info->pNext, VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO);
    next_device_proc = link->u.pLayerInfo->pfnNextGetDeviceProcAddr;
    link->u.pLayerInfo = link->u.pLayerInfo->pNext;
    device = *out; /* The loader may keep something there for the layers below. */
    VkResult result = make_device(physical, info, allocator);
    *out = device;
    return result;
}

static PFN_vkVoidFunction GetDeviceProcAddr(VkDevice handle, const char *name) {
    return strcmp(name, "vkGetDeviceProcAddr") ? device_proc(handle, name)
                                               : (PFN_vkVoidFunction)GetDeviceProcAddr;
}

static PFN_vkVoidFunction GetInstanceProcAddr(VkInstance handle, const char *name) {
    static const hook own[] = {
        HOOK(GetInstanceProcAddr, NULL), HOOK(CreateInstance, NULL), HOOK(CreateDevice, NULL), {0}};
    PFN_vkVoidFunction function = find_hook(own, name)->function;
    return function ? function : instance_proc(handle, name);
}

__attribute__((visibility("default"))) VkResult
vkNegotiateLoaderLayerInterfaceVersion(VkNegotiateLayerInterface *interface) {
    *interface = (VkNegotiateLayerInterface){interface->sType, NULL, 2, GetInstanceProcAddr,
                                             GetDeviceProcAddr};
    return VK_SUCCESS;
}
