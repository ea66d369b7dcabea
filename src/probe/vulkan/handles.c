/* handles.c: tells the validation layer's objects apart. It goes by the driver's handles, which a
 * new object may get the moment that an old one is freed. */
#include "probe/vulkan/layer.h"

/* The object whose call stops below that layer, on this thread. */
static _Thread_local uint64_t held;

#define HOLD(object, call) (held = (uint64_t)(object), (void)(call), held = 0)

static VKAPI_ATTR VkResult VKAPI_CALL
hook_SetDebugUtilsObjectNameEXT(VkDevice device, const VkDebugUtilsObjectNameInfoEXT *info) {
    fl_vk_device *own = fl_vk_device_of(device);
    if (info && info->objectHandle)
        fl_map_put(&own->named, info->objectHandle, own);
    return own->judged.SetDebugUtilsObjectNameEXT(device, info);
}

static VKAPI_ATTR VkResult VKAPI_CALL
gate_SetDebugUtilsObjectNameEXT(VkDevice device, const VkDebugUtilsObjectNameInfoEXT *info) {
    return held ? VK_SUCCESS
                : fl_vk_device_of(device)->followed.SetDebugUtilsObjectNameEXT(device, info);
}

/* That layer never drops a name. It is left until the handle comes again, for late uses' sake. */
static void drop_old_name(fl_vk_device *own, VkObjectType type, uint64_t handle) {
    VkDebugUtilsObjectNameInfoEXT none = {VK_STRUCTURE_TYPE_DEBUG_UTILS_OBJECT_NAME_INFO_EXT, NULL,
                                          type, handle};
    if (fl_map_get(&own->named, handle) && fl_map_take(&own->named, handle))
        HOLD(handle, own->judged.SetDebugUtilsObjectNameEXT(own->handle, &none));
}

#define FL_VK_CREATE(name, type, handles, count)                                 \
    static VKAPI_ATTR VkResult VKAPI_CALL hook_##name(FL_VK_PARAMETERS_##name) { \
        fl_vk_device *own = fl_vk_device_of(device);                             \
        VkResult result = own->judged.name(FL_VK_ARGUMENTS_##name);              \
        for (uint32_t i = 0; result == VK_SUCCESS && i < (count); i++)           \
            drop_old_name(own, type, (uint64_t)(handles)[i]);                    \
        return result;                                                           \
    }

/* That layer forgets an object only after it has passed the call on. So the call stops at a gate,
 * and goes on to the driver once the layer has returned. */
#define FL_VK_RELEASE(name, type, object)                                                       \
    static VKAPI_ATTR type VKAPI_CALL gate_##name(FL_VK_PARAMETERS_##name) {                    \
        const fl_vk_device *own = fl_vk_device_of(device);                                      \
        RETURN_##type(held == (uint64_t)(object) ? (type)VK_SUCCESS                             \
                                                 : own->followed.name(FL_VK_ARGUMENTS_##name)); \
    }                                                                                           \
    static VKAPI_ATTR type VKAPI_CALL hook_##name(FL_VK_PARAMETERS_##name) {                    \
        const fl_vk_device *own = fl_vk_device_of(device);                                      \
        HOLD(object, own->judged.name(FL_VK_ARGUMENTS_##name));                                 \
        RETURN_##type(own->followed.name(FL_VK_ARGUMENTS_##name));                              \
    }
#define RETURN_void(value) value
#define RETURN_VkResult(value) return value
#include "vk_handles.inc"
#undef FL_VK_CREATE
#undef FL_VK_RELEASE

#define FL_VK_CREATE(name, ...) FL_VK_HOOK(name),
#define FL_VK_RELEASE FL_VK_CREATE
const fl_vk_hook fl_vk_handle_hooks[] = {
#include "vk_handles.inc"
    FL_VK_HOOK(SetDebugUtilsObjectNameEXT),
    {0},
};
#undef FL_VK_CREATE
#undef FL_VK_RELEASE

#define GATE(name) {offsetof(fl_vk_device_table, name), (PFN_vkVoidFunction)gate_##name}
#define FL_VK_CREATE(...)
#define FL_VK_RELEASE(name, ...) GATE(name),
const fl_vk_hook fl_vk_handle_gates[] = {
#include "vk_handles.inc"
    GATE(SetDebugUtilsObjectNameEXT),
    {0},
};
