/* names.c: the program's names for its objects. */
#include "probe/vulkan/census.h"
#include "probe/vulkan/objects.h"

static void set_name(fl_vk_device *device, VkObjectType type, uint64_t handle, const char *name) {
    fl_vk_set_name(device, type, handle, name);
    fl_vk_census_name(device, type, handle, name);
}

static VKAPI_ATTR VkResult VKAPI_CALL
hook_SetDebugUtilsObjectNameEXT(VkDevice handle, const VkDebugUtilsObjectNameInfoEXT *info) {
    fl_vk_device *device = fl_vk_device_of(handle);
    set_name(device, info->objectType, info->objectHandle, info->pObjectName);
    return device->checked.SetDebugUtilsObjectNameEXT(handle, info);
}

/* The two lists of object types agree on the types of Vulkan 1.0. */
static VKAPI_ATTR VkResult VKAPI_CALL
hook_DebugMarkerSetObjectNameEXT(VkDevice handle, const VkDebugMarkerObjectNameInfoEXT *info) {
    fl_vk_device *device = fl_vk_device_of(handle);
    set_name(device, (VkObjectType)info->objectType, info->object, info->pObjectName);
    return device->checked.DebugMarkerSetObjectNameEXT(handle, info);
}

const fl_vk_hook fl_vk_name_hooks[] = {
    FL_VK_HOOK(SetDebugUtilsObjectNameEXT), FL_VK_HOOK(DebugMarkerSetObjectNameEXT), {0}};
