#include "probe/vulkan/messenger.h"

#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "probe/vulkan/census.h"
#include "probe/vulkan/chain.h"
#include "probe/vulkan/failure.h"

static _Thread_local bool program_speaks;

/* The user's validation layer stops printing once it has a messenger, so this one prints for it. */
static void print_for_layer(bool error, const VkDebugUtilsMessengerCallbackDataEXT *data) {
    if (!fl_has_prefix(data->pMessage, "Validation "))
        printf("Validation %s: [ %s ]\n", error ? "Error" : "Warning", data->pMessageIdName);
    puts(data->pMessage);
    fflush(stdout);
}

static bool is_from_loader(const VkDebugUtilsMessengerCallbackDataEXT *data) {
    return data->pMessageIdName && !strcmp(data->pMessageIdName, "Loader Message");
}

/* The loader refuses a device extension before any layer is called, and only says so. */
static void hear_loader(const char *message) {
    static const char start[] = "Device extension ";
    const char *name = strstr(message, start);
    if (!name || !strstr(name, " not supported by"))
        return;
    fl_label extension;
    fl_label_set(&extension, name + sizeof start - 1);
    extension.text[strcspn(extension.text, " ")] = 0;
    *fl_vk_log = 0;
    fl_vk_failed(&(fl_vk_failure){"vkCreateDevice", VK_ERROR_EXTENSION_NOT_PRESENT,
                                  .subject = extension.text});
}

static VKAPI_ATTR VkBool32 VKAPI_CALL hear_driver(VkDebugUtilsMessageSeverityFlagBitsEXT severity,
                                                  VkDebugUtilsMessageTypeFlagsEXT types,
                                                  const VkDebugUtilsMessengerCallbackDataEXT *data,
                                                  void *context) {
    (void)types;
    fl_vk_device *device = ((fl_vk_instance *)context)->reported_on;
    const VkDeviceAddressBindingCallbackDataEXT *binding =
        fl_vk_chain_find(data->pNext, VK_STRUCTURE_TYPE_DEVICE_ADDRESS_BINDING_CALLBACK_DATA_EXT);
    if (binding && device && data->objectCount)
        fl_vk_census_binding(device, data->pObjects, binding);
    if (binding || program_speaks || !data->pMessage ||
        severity != VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT)
        return VK_FALSE;
    if (is_from_loader(data))
        hear_loader(data->pMessage);
    else
        *stpncpy(fl_vk_log, data->pMessage, sizeof fl_vk_log - 1) = 0;
    return VK_FALSE;
}

static VKAPI_ATTR VkBool32 VKAPI_CALL hear_layer(VkDebugUtilsMessageSeverityFlagBitsEXT severity,
                                                 VkDebugUtilsMessageTypeFlagsEXT types,
                                                 const VkDebugUtilsMessengerCallbackDataEXT *data,
                                                 void *context) {
    (void)types;
    const fl_vk_instance *instance = context;
    bool error = severity == VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT;
    if (program_speaks || !data->pMessage || !data->pMessageIdName || is_from_loader(data))
        return VK_FALSE;
    if (instance->listens && !instance->own_messengers)
        print_for_layer(error, data);
    if (error)
        fl_vk_record_misuse(instance, data);
    return VK_FALSE;
}

VkDebugUtilsMessengerCreateInfoEXT fl_vk_messenger_info(fl_vk_instance *instance) {
    return (VkDebugUtilsMessengerCreateInfoEXT){
        VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
        .messageSeverity = VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT |
                           VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT,
        .messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT,
        .pfnUserCallback = hear_layer, .pUserData = instance};
}

void fl_vk_listen_to_layer(fl_vk_instance *instance) {
    PFN_vkGetInstanceProcAddr get = instance->validate ? instance->validate : instance->get;
    PFN_vkCreateDebugUtilsMessengerEXT create =
        (PFN_vkCreateDebugUtilsMessengerEXT)get(instance->handle, "vkCreateDebugUtilsMessengerEXT");
    instance->destroy_messenger = (PFN_vkDestroyDebugUtilsMessengerEXT)get(
        instance->handle, "vkDestroyDebugUtilsMessengerEXT");
    VkDebugUtilsMessengerCreateInfoEXT info = fl_vk_messenger_info(instance);
    if (!create || create(instance->handle, &info, NULL, &instance->messenger) != VK_SUCCESS)
        instance->messenger = VK_NULL_HANDLE;
}

/* Binding reports have the severity of information. */
void fl_vk_listen_to_driver(fl_vk_instance *instance) {
    VkDebugUtilsMessengerCreateInfoEXT info = {
        VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
        .messageSeverity = VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT |
                           VK_DEBUG_UTILS_MESSAGE_SEVERITY_INFO_BIT_EXT,
        .messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_GENERAL_BIT_EXT, .pfnUserCallback = hear_driver,
        .pUserData = instance};
    PFN_vkCreateDebugUtilsMessengerEXT create = instance->next.CreateDebugUtilsMessengerEXT;
    if (!atomic_exchange(&instance->wants_driver_messenger, false) || !create)
        return;
    /* The user's validation layer is not shown what the program never asked for. */
    if (!instance->listens)
        info.messageType |= VK_DEBUG_UTILS_MESSAGE_TYPE_DEVICE_ADDRESS_BINDING_BIT_EXT;
    if (create(instance->handle, &info, NULL, &instance->driver_messenger) != VK_SUCCESS)
        instance->driver_messenger = VK_NULL_HANDLE;
}

void fl_vk_stop_listening(fl_vk_instance *instance) {
    if (instance->driver_messenger)
        instance->next.DestroyDebugUtilsMessengerEXT(instance->handle, instance->driver_messenger,
                                                     NULL);
    if (instance->messenger)
        instance->destroy_messenger(instance->handle, instance->messenger, NULL);
}

/* The program's own messengers go round a validation layer that it did not ask for. */
#define MESSENGER_HOOKS(kind, handle_type, info_type)                                              \
    static VKAPI_ATTR VkResult VKAPI_CALL hook_Create##kind(                                       \
        VkInstance handle, const info_type *info, const VkAllocationCallbacks *allocator,          \
        handle_type *out) { /* NOLINT(bugprone-macro-parentheses) */                               \
        fl_vk_instance *instance = fl_vk_instance_of(handle);                                      \
        VkResult result = instance->next.Create##kind(handle, info, allocator, out);               \
        instance->own_messengers += result == VK_SUCCESS;                                          \
        return result;                                                                             \
    }                                                                                              \
    static VKAPI_ATTR void VKAPI_CALL hook_Destroy##kind(VkInstance handle, handle_type object,    \
                                                         const VkAllocationCallbacks *allocator) { \
        fl_vk_instance *instance = fl_vk_instance_of(handle);                                      \
        instance->own_messengers -= object != VK_NULL_HANDLE;                                      \
        instance->next.Destroy##kind(handle, object, allocator);                                   \
    }
MESSENGER_HOOKS(DebugUtilsMessengerEXT, VkDebugUtilsMessengerEXT,
                VkDebugUtilsMessengerCreateInfoEXT)
MESSENGER_HOOKS(DebugReportCallbackEXT, VkDebugReportCallbackEXT,
                VkDebugReportCallbackCreateInfoEXT)

static VKAPI_ATTR void VKAPI_CALL hook_SubmitDebugUtilsMessageEXT(
    VkInstance handle, VkDebugUtilsMessageSeverityFlagBitsEXT severity,
    VkDebugUtilsMessageTypeFlagsEXT types, const VkDebugUtilsMessengerCallbackDataEXT *data) {
    program_speaks = true;
    fl_vk_instance_of(handle)->next.SubmitDebugUtilsMessageEXT(handle, severity, types, data);
    program_speaks = false;
}

const fl_vk_hook fl_vk_messenger_hooks[] = {FL_VK_INSTANCE_HOOK(CreateDebugUtilsMessengerEXT),
                                            FL_VK_INSTANCE_HOOK(DestroyDebugUtilsMessengerEXT),
                                            FL_VK_INSTANCE_HOOK(CreateDebugReportCallbackEXT),
                                            FL_VK_INSTANCE_HOOK(DestroyDebugReportCallbackEXT),
                                            FL_VK_INSTANCE_HOOK(SubmitDebugUtilsMessageEXT),
                                            {0}};
