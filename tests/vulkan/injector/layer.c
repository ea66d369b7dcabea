/* layer.c: the extensions that the layer offers. */
#include "injector.h"

#include <stdlib.h>
#include <string.h>

static struct {
    PFN_vkEnumerateDeviceExtensionProperties EnumerateDeviceExtensionProperties;
    PFN_vkGetPhysicalDeviceFeatures2 GetPhysicalDeviceFeatures2;
    PFN_vkCreateDebugUtilsMessengerEXT CreateDebugUtilsMessengerEXT;
    PFN_vkGetPhysicalDeviceProperties GetPhysicalDeviceProperties;
    PFN_vkGetPhysicalDeviceQueueFamilyProperties GetPhysicalDeviceQueueFamilyProperties;
} next;

static VkDebugUtilsMessengerCreateInfoEXT binding_messenger;

static struct offer {
    const char *word;
    VkExtensionProperties extension;
    VkStructureType features;
    bool enabled;
} offers[] = {
    {"markers", {VK_AMD_BUFFER_MARKER_EXTENSION_NAME, 1}},
    {"checkpoints", {VK_NV_DEVICE_DIAGNOSTIC_CHECKPOINTS_EXTENSION_NAME, 1}},
    {"fault",
     {VK_EXT_DEVICE_FAULT_EXTENSION_NAME, 1},
     VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FAULT_FEATURES_EXT},
    {"bindings",
     {VK_EXT_DEVICE_ADDRESS_BINDING_REPORT_EXTENSION_NAME, 1},
     VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ADDRESS_BINDING_REPORT_FEATURES_EXT},
    {0},
};

long setting(const char *name) {
    const char *value = getenv(name);
    return value ? strtol(value, NULL, 0) : -1;
}

static bool is_offered(const struct offer *offer) {
    const char *words = getenv("INJECT_OFFERS");
    return words && strstr(words, offer->word);
}

bool is_enabled(const char *word) {
    const struct offer *offer = offers;
    while (strcmp(offer->word, word) != 0)
        offer++;
    return offer->enabled;
}

/* The first feature of a struct. */
static VkBool32 *feature_in(const void *chain, const struct offer *offer) {
    VkBaseOutStructure *head = offer->features ? find_struct(chain, offer->features) : NULL;
    return head ? (VkBool32 *)(head + 1) : NULL;
}

void instance_made(void) {
    next.GetPhysicalDeviceProperties = NEXT_FOR_INSTANCE(GetPhysicalDeviceProperties);
    next.GetPhysicalDeviceQueueFamilyProperties =
        NEXT_FOR_INSTANCE(GetPhysicalDeviceQueueFamilyProperties);
    next.EnumerateDeviceExtensionProperties = NEXT_FOR_INSTANCE(EnumerateDeviceExtensionProperties);
    next.GetPhysicalDeviceFeatures2 = NEXT_FOR_INSTANCE(GetPhysicalDeviceFeatures2);
    next.CreateDebugUtilsMessengerEXT = NEXT_FOR_INSTANCE(CreateDebugUtilsMessengerEXT);
}

VkResult make_device(VkPhysicalDevice physical, const VkDeviceCreateInfo *info,
                     const VkAllocationCallbacks *allocator) {
    for (struct offer *offer = offers; offer->word; offer++) {
        VkBool32 *feature = feature_in(info->pNext, offer);
        for (uint32_t i = 0; i < info->enabledExtensionCount; i++)
            if (!strcmp(info->ppEnabledExtensionNames[i], offer->extension.extensionName))
                offer->enabled = !offer->features || (feature && *feature);
        if (feature) /* The driver must not see it. */
            *feature = VK_FALSE;
    }
    return NEXT_FOR_INSTANCE(CreateDevice)(physical, info, allocator, &device);
}

static VkResult EnumerateDeviceExtensionProperties(VkPhysicalDevice physical, const char *layer,
                                                   uint32_t *count, VkExtensionProperties *out) {
    uint32_t room = *count;
    VkResult result = next.EnumerateDeviceExtensionProperties(physical, layer, count, out);
    for (const struct offer *offer = offers; !layer && offer->word; offer++) {
        if (is_offered(offer) && !out)
            ++*count;
        else if (is_offered(offer) && out && *count < room)
            out[(*count)++] = offer->extension;
    }
    return result;
}

static void GetPhysicalDeviceFeatures2(VkPhysicalDevice physical, VkPhysicalDeviceFeatures2 *out) {
    next.GetPhysicalDeviceFeatures2(physical, out);
    for (const struct offer *offer = offers; offer->word; offer++)
        if (feature_in(out->pNext, offer))
            *feature_in(out->pNext, offer) = is_offered(offer);
}

static bool plays_clock(void) {
    return getenv("INJECT_PERIOD");
}

static void GetPhysicalDeviceProperties(VkPhysicalDevice physical,
                                        VkPhysicalDeviceProperties *out) {
    next.GetPhysicalDeviceProperties(physical, out);
    if (plays_clock())
        play_clock_properties(out);
    if (setting("INJECT_NVIDIA") > 0) {
        out->vendorID = 0x10de;
        out->driverVersion = (uint32_t)setting("INJECT_NVIDIA") << 22;
    }
}

static void GetPhysicalDeviceQueueFamilyProperties(VkPhysicalDevice physical, uint32_t *count,
                                                   VkQueueFamilyProperties *out) {
    next.GetPhysicalDeviceQueueFamilyProperties(physical, count, out);
    if (plays_clock() && out && *count)
        play_clock_family(out);
    if (setting("INJECT_QUEUE_FLAGS") > 0 && out && *count)
        out->queueFlags = (VkQueueFlags)setting("INJECT_QUEUE_FLAGS");
}

static VkResult CreateDebugUtilsMessengerEXT(VkInstance handle,
                                             const VkDebugUtilsMessengerCreateInfoEXT *info,
                                             const VkAllocationCallbacks *allocator,
                                             VkDebugUtilsMessengerEXT *out) {
    if ((info->messageType & VK_DEBUG_UTILS_MESSAGE_TYPE_DEVICE_ADDRESS_BINDING_BIT_EXT) &&
        (info->messageSeverity & VK_DEBUG_UTILS_MESSAGE_SEVERITY_INFO_BIT_EXT))
        binding_messenger = *info;
    return next.CreateDebugUtilsMessengerEXT(handle, info, allocator, out);
}

void report_binding(VkBuffer buffer, VkDeviceAddress address, VkDeviceSize size, bool binds) {
    VkDeviceAddressBindingCallbackDataEXT binding = {
        VK_STRUCTURE_TYPE_DEVICE_ADDRESS_BINDING_CALLBACK_DATA_EXT, .baseAddress = address,
        .size = size,
        .bindingType = binds ? VK_DEVICE_ADDRESS_BINDING_TYPE_BIND_EXT
                             : VK_DEVICE_ADDRESS_BINDING_TYPE_UNBIND_EXT};
    VkDebugUtilsObjectNameInfoEXT object = {VK_STRUCTURE_TYPE_DEBUG_UTILS_OBJECT_NAME_INFO_EXT,
                                            NULL, VK_OBJECT_TYPE_BUFFER, (uint64_t)buffer};
    VkDebugUtilsMessengerCallbackDataEXT data = {
        VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CALLBACK_DATA_EXT, &binding, .objectCount = 1,
        .pObjects = &object};
    if (is_enabled("bindings"))
        binding_messenger.pfnUserCallback(
            VK_DEBUG_UTILS_MESSAGE_SEVERITY_INFO_BIT_EXT,
            VK_DEBUG_UTILS_MESSAGE_TYPE_DEVICE_ADDRESS_BINDING_BIT_EXT, &data,
            binding_messenger.pUserData);
}

PFN_vkVoidFunction device_proc(VkDevice handle, const char *name) {
    if (plays_clock()) {
        PFN_vkVoidFunction own = find_hook(clock_hooks, name)->function;
        return own && next_device_proc(handle, name) ? own : next_device_proc(handle, name);
    }
    const hook *played[] = {queue_hooks, signal_hooks, memory_hooks, NULL};
    const hook *real[] = {reset_hooks, memory_hooks, NULL};
    for (const hook **list = setting("INJECT_RESET_MS") < 0 ? played : real; *list; list++) {
        const hook *found = find_hook(*list, name);
        if (found->function && (!found->offer || is_enabled(found->offer)))
            return found->function;
    }
    /* These are other names of commands that have hooks. */
    if (!strcmp(name, "vkCmdBeginRenderingKHR") || !strcmp(name, "vkQueueSubmit2KHR") ||
        !strcmp(name, "vkGetSemaphoreCounterValueKHR") || !strcmp(name, "vkWaitSemaphoresKHR") ||
        !strncmp(name, "vkGetBufferDeviceAddress", 24))
        return NULL;
    return next_device_proc(handle, name);
}

PFN_vkVoidFunction instance_proc(VkInstance handle, const char *name) {
    static const hook own[] = {
        HOOK(EnumerateDeviceExtensionProperties, NULL),
        HOOK(GetPhysicalDeviceFeatures2, NULL),
        {"vkGetPhysicalDeviceFeatures2KHR", (PFN_vkVoidFunction)GetPhysicalDeviceFeatures2},
        HOOK(GetPhysicalDeviceProperties, NULL),
        HOOK(GetPhysicalDeviceQueueFamilyProperties, NULL),
        HOOK(CreateDebugUtilsMessengerEXT, NULL),
        {0}};
    PFN_vkVoidFunction function = find_hook(own, name)->function;
    return function ? function : next_proc(handle, name);
}
