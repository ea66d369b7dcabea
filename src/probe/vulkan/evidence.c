/* evidence.c: asks a device for what tells where a loss happened, and for what `time` uses. */
#include "probe/vulkan/extensions.h"
#include "probe/vulkan/feature_structs.h"
#include "probe/vulkan/features.h"
#include "record/settings.h"

/* A device that is about to be made, and the extensions that it has. */
typedef struct {
    fl_arena *arena;
    const fl_vk_instance *instance;
    VkPhysicalDevice physical;
    VkDeviceCreateInfo *info;
    fl_vk_offers offers;
} request;

static bool enable(const request *r, const char *extension) {
    return fl_vk_is_offered(r->offers, extension) &&
           FL_VK_ADD_EXTENSION(r->arena, r->info, extension);
}

/* Enables an extension and the first feature of its struct, if the device has both. */
static bool enable_feature(const request *r, const char *extension, VkStructureType type,
                           size_t in_1_2) {
    return fl_vk_is_offered(r->offers, extension) &&
           fl_vk_offers_feature(r->instance, r->physical, type) &&
           fl_vk_set_feature(r->arena, r->info, type, in_1_2) && enable(r, extension);
}

/* Whether the device can read its own clock and the host's at once. */
static bool enable_calibration(const request *r) {
    bool older = fl_vk_is_offered(r->offers, "VK_EXT_calibrated_timestamps");
    const char *extension = older ? "VK_EXT_calibrated_timestamps" : "VK_KHR_calibrated_timestamps";
    /* Not from the table: the loader has both names, and ends the program if the driver lacks the
     * one that is called. */
    PFN_vkGetPhysicalDeviceCalibrateableTimeDomainsEXT list =
        (PFN_vkGetPhysicalDeviceCalibrateableTimeDomainsEXT)r->instance->get(
            r->instance->handle, older ? "vkGetPhysicalDeviceCalibrateableTimeDomainsEXT"
                                       : "vkGetPhysicalDeviceCalibrateableTimeDomainsKHR");
    VkTimeDomainEXT domains[16];
    uint32_t count = FL_COUNT(domains);
    if (!list || !fl_vk_is_offered(r->offers, extension) || list(r->physical, &count, domains) < 0)
        return false;
    int wanted = 0;
    while (count--)
        wanted += domains[count] == VK_TIME_DOMAIN_DEVICE_EXT ||
                  domains[count] == VK_TIME_DOMAIN_CLOCK_MONOTONIC_EXT;
    return wanted == 2 && enable(r, extension);
}

void fl_vk_enable_evidence(fl_arena *arena, VkPhysicalDevice physical, fl_vk_offers offers,
                           VkDeviceCreateInfo *info, fl_vk_device *device) {
    const fl_vk_instance *instance = device->instance;
    request r = {arena, instance, physical, info, offers};
    device->buffer_markers = enable(&r, VK_AMD_BUFFER_MARKER_EXTENSION_NAME);
    /* A queue keeps only its last checkpoints, so they are left to a program that uses them. */
    const char *checkpoints = VK_NV_DEVICE_DIAGNOSTIC_CHECKPOINTS_EXTENSION_NAME;
    device->checkpoints =
        !device->buffer_markers && !fl_vk_enables(info, checkpoints) && enable(&r, checkpoints);
    device->fault_info = enable_feature(&r, VK_EXT_DEVICE_FAULT_EXTENSION_NAME,
                                        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FAULT_FEATURES_EXT, 0);
    device->binding_reports =
        device->fault_info && instance->driver_messenger && !instance->listens &&
        !instance->reported_on &&
        enable_feature(&r, VK_EXT_DEVICE_ADDRESS_BINDING_REPORT_EXTENSION_NAME,
                       VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ADDRESS_BINDING_REPORT_FEATURES_EXT, 0);
    if (fl_settings_get()->mode != FL_MODE_TIME)
        return;
    device->calibrated_clock = enable_calibration(&r);
    device->host_reset = enable_feature(&r, VK_EXT_HOST_QUERY_RESET_EXTENSION_NAME,
                                        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_HOST_QUERY_RESET_FEATURES,
                                        FL_VK_IN_1_2(hostQueryReset));
}
