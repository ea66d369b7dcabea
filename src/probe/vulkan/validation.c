#include "probe/vulkan/validation.h"

#include "probe/common/guest.h"
#include "probe/common/stack.h"
#include "probe/vulkan/extensions.h"
#include "probe/vulkan/khronos.h"
#include "probe/vulkan/messenger.h"
#include "record/settings.h"

#define NOT_CHECKED "API misuse is not checked: "
#define TOO_OLD NOT_CHECKED "the Khronos validation layer is older than what the program uses"
#define NEWER "install a newer one, or name its folder in VK_ADD_LAYER_PATH"

/* What is being created on this thread. The layer below is given the program's own structs, and not
 * the validation layer's copies, which lack whatever it does not know. */
static _Thread_local fl_vk_instance *opening;
static _Thread_local const void *programs_info;

static void give_up(const char *what, const char *reason, const char *remedy) {
    fl_record_unchecked(
        &(fl_unchecked){{.api = FL_API_VULKAN}, what, .reason = reason, .remedy = remedy});
}

bool fl_vk_choose_validation(fl_vk_instance *instance, const VkLayerInstanceLink *below) {
    const fl_settings *settings = fl_settings_get();
    bool is_below = false;
    bool is_above = false;
    for (; below; below = below->pNext)
        is_below |= fl_vk_is_in_khronos((uintptr_t)below->pfnNextGetInstanceProcAddr);
    if (settings->mode != FL_MODE_CHECK || settings->no_validation)
        return is_below;
    const fl_stack *stack = fl_stack_native();
    for (uint64_t i = 0; stack && i < stack->depth; i++)
        is_above |= fl_vk_is_in_khronos(stack->frames[i]);
    const fl_vk_khronos *layer = is_above || is_below ? NULL : fl_vk_load_khronos();
    instance->listens = is_below;
    instance->validate = layer ? layer->instance_proc : NULL;
    if (is_above)
        give_up("", NOT_CHECKED "an override puts the Khronos validation layer before faultline",
                "close vkconfig, or read that layer's own messages");
    else if (layer && !layer->instance_proc && *layer->error.text)
        give_up(layer->error.text, NOT_CHECKED "the Khronos validation layer failed to load",
                "mend that, or name another's folder in VK_ADD_LAYER_PATH");
    else if (layer && !layer->instance_proc)
        give_up("", NOT_CHECKED "the Khronos validation layer is not installed",
                "install vulkan-validationlayers, or name its folder in VK_ADD_LAYER_PATH");
    return is_below;
}

/* It would take correct uses of what it does not know for errors. */
bool fl_vk_can_validate(fl_vk_instance *instance, VkPhysicalDevice physical,
                        const VkDeviceCreateInfo *info) {
    if (!instance->validate)
        return false;
    VkPhysicalDeviceProperties properties;
    instance->next.GetPhysicalDeviceProperties(physical, &properties);
    if (VK_API_VERSION_MINOR(FL_MIN(properties.apiVersion, instance->api_version)) >
        VK_API_VERSION_MINOR(fl_vk_load_khronos()->version)) {
        give_up("its version of Vulkan", TOO_OLD, NEWER);
        return false;
    }
    /* Version 1.3.239 misapplies two rules, on depth and blend state, to pipeline libraries. */
    if (fl_vk_load_khronos()->version <= VK_MAKE_API_VERSION(0, 1, 3, 239) &&
        fl_vk_enables(info, VK_EXT_GRAPHICS_PIPELINE_LIBRARY_EXTENSION_NAME))
        instance->misjudges_libraries = true;
    bool known = true;
    for (uint32_t i = 0; i < info->enabledExtensionCount; i++) {
        if (!fl_vk_khronos_knows(info->ppEnabledExtensionNames[i])) {
            give_up(info->ppEnabledExtensionNames[i], TOO_OLD, NEWER);
            known = false;
        }
    }
    return known;
}

/* Before version 1.3.242 it forgets a command buffer's labels without taking their lock, and so
 * crashes a program that labels on one thread and frees on another. */
bool fl_vk_hides_labels(const fl_vk_instance *instance) {
    return instance->validate && fl_vk_load_khronos()->version < VK_MAKE_API_VERSION(0, 1, 3, 242);
}

VkResult fl_vk_open_validated_instance(fl_vk_instance *instance, const VkLayerInstanceLink *below,
                                       const VkInstanceCreateInfo *info,
                                       const VkAllocationCallbacks *allocator, VkInstance *out) {
    /* Handles must stay the driver's, since some calls go round that layer. Its cache is a file. */
    static const VkValidationFeatureDisableEXT off[] = {
        VK_VALIDATION_FEATURE_DISABLE_UNIQUE_HANDLES_EXT,
        VK_VALIDATION_FEATURE_DISABLE_SHADER_VALIDATION_CACHE_EXT};
    VkValidationFeaturesEXT features = {VK_STRUCTURE_TYPE_VALIDATION_FEATURES_EXT,
                                        .disabledValidationFeatureCount = FL_COUNT(off),
                                        .pDisabledValidationFeatures = off};
#ifdef VK_EXT_layer_settings
    /* By default it falls silent on a rule after ten messages, wherever the next comes from. */
    enum { FIRST_WITH_SETTINGS = 272 };
    VkLayerSettingEXT no_limit = {"VK_LAYER_KHRONOS_validation", "enable_message_limit",
                                  VK_LAYER_SETTING_TYPE_BOOL32_EXT, 1, &(VkBool32){VK_FALSE}};
    VkLayerSettingsCreateInfoEXT settings = {VK_STRUCTURE_TYPE_LAYER_SETTINGS_CREATE_INFO_EXT, NULL,
                                             1, &no_limit};
    if (VK_API_VERSION_PATCH(fl_vk_load_khronos()->version) >= FIRST_WITH_SETTINGS)
        features.pNext = &settings;
#endif
    VkDebugUtilsMessengerCreateInfoEXT messenger = fl_vk_messenger_info(instance);
    messenger.pNext = &features;
    VkLayerInstanceLink inner = {NULL, fl_vk_inner_instance_proc,
                                 below->pfnNextGetPhysicalDeviceProcAddr};
    VkLayerInstanceCreateInfo link = {VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO, &messenger,
                                      VK_LAYER_LINK_INFO, .u.pLayerInfo = &inner};
    VkInstanceCreateInfo changed = *info;
    changed.pNext = &link;
    fl_arena arena = {0};
    opening = instance;
    programs_info = info;
    PFN_vkCreateInstance create =
        (PFN_vkCreateInstance)instance->validate(NULL, "vkCreateInstance");
    VkResult result =
        FL_VK_ADD_EXTENSION(&arena, &changed, VK_EXT_DEBUG_UTILS_EXTENSION_NAME) &&
                FL_VK_ADD_EXTENSION(&arena, &changed, VK_EXT_VALIDATION_FEATURES_EXTENSION_NAME)
            ? create(&changed, allocator, out)
            : VK_ERROR_OUT_OF_HOST_MEMORY;
    fl_arena_release(&arena);
    return result;
}

VkResult fl_vk_resume_instance(const VkInstanceCreateInfo *info,
                               const VkAllocationCallbacks *allocator, VkInstance *out) {
    (void)info;
    return fl_vk_open_instance(opening, programs_info, allocator, out);
}

VkResult fl_vk_open_validated_device(VkPhysicalDevice physical, const VkDeviceCreateInfo *info,
                                     const VkAllocationCallbacks *allocator, VkDevice *out) {
    const fl_vk_instance *instance = fl_vk_instance_of(physical);
    VkLayerDeviceLink inner = {NULL, fl_vk_inner_instance_proc, fl_vk_inner_device_proc};
    VkLayerDeviceCreateInfo link = {VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO, info->pNext,
                                    VK_LAYER_LINK_INFO, .u.pLayerInfo = &inner};
    VkDeviceCreateInfo changed = *info;
    changed.pNext = &link;
    programs_info = info;
    VkResult result = instance->top.CreateDevice(physical, &changed, allocator, out);
    if (result == VK_SUCCESS)
        fl_vk_device_of(*out)->validate = fl_vk_load_khronos()->device_proc;
    return result;
}

VkResult fl_vk_resume_device(VkPhysicalDevice physical, const VkDeviceCreateInfo *info,
                             const VkAllocationCallbacks *allocator, VkDevice *out) {
    (void)info;
    return fl_vk_open_device(physical, programs_info, allocator, out);
}
