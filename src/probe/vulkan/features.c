/* features.c: asks a device for what checks need, unless something rules them out. */
#include "probe/vulkan/features.h"

#include "probe/common/guest.h"
#include "probe/vulkan/chain.h"
#include "probe/vulkan/extensions.h"
#include "probe/vulkan/feature_structs.h"

#define REFUSE(extension, why) {extension, "the program enables " extension ", " why}
#define UNSEEN_WORK "which can run a shader without the layer seeing it"
#define NEWER "which needs a faultline built with newer Vulkan headers"

/* With these a checked shader could run without its record, which would lose the device. */
static const struct {
    const char *extension, *reason;
} refusals[] = {
    REFUSE("VK_EXT_buffer_device_address", "which excludes the KHR extension that checks use"),
    REFUSE("VK_EXT_device_generated_commands", UNSEEN_WORK),
    REFUSE("VK_NV_device_generated_commands", UNSEEN_WORK),
    REFUSE("VK_AMDX_shader_enqueue", UNSEEN_WORK),
    REFUSE("VK_KHR_device_address_commands", UNSEEN_WORK),
    REFUSE("VK_KHR_pipeline_binary", "which would carry checked shaders into later runs"),
    REFUSE("VK_EXT_descriptor_heap", "which replaces the push constants that checks use"),
    REFUSE("VK_NV_push_constant_bank", "which can move the push constants that checks use"),
    REFUSE("VK_VALVE_descriptor_set_host_mapping",
           "which writes descriptors without the layer seeing it"),
    REFUSE("VK_NV_per_stage_descriptor_set", "which gives one binding several descriptors"),
#ifndef VK_EXT_shader_object
    REFUSE("VK_EXT_shader_object", NEWER),
#endif
#ifndef VK_KHR_maintenance6
    REFUSE("VK_KHR_maintenance6", NEWER),
#endif
};

static const char *const known_extensions[] = {
#include "vk_extensions.inc"
};

bool fl_vk_is_group(const VkDeviceCreateInfo *info) {
    const VkDeviceGroupDeviceCreateInfo *group =
        fl_vk_chain_find(info->pNext, VK_STRUCTURE_TYPE_DEVICE_GROUP_DEVICE_CREATE_INFO);
    return group && group->physicalDeviceCount > 1;
}

static const char *find_obstacle(const VkDeviceCreateInfo *info) {
    for (size_t i = 0; i < FL_COUNT(refusals); i++)
        if (fl_vk_enables(info, refusals[i].extension))
            return refusals[i].reason;
#ifndef VK_VERSION_1_4
    enum { VULKAN_1_4_FEATURES = 55, MAINTENANCE_6_FEATURES = 1000545000 };
    if (fl_vk_chain_find(info->pNext, (VkStructureType)VULKAN_1_4_FEATURES) ||
        fl_vk_chain_find(info->pNext, (VkStructureType)MAINTENANCE_6_FEATURES))
        return "the program enables Vulkan 1.4 features, " NEWER;
#endif
    return fl_vk_is_group(info) ? "the device is a group of several GPUs" : NULL;
}

static void note_unknown_extensions(const VkDeviceCreateInfo *info) {
    for (uint32_t i = 0; i < info->enabledExtensionCount; i++)
        if (!fl_vk_listed(known_extensions, FL_COUNT(known_extensions),
                          info->ppEnabledExtensionNames[i]))
            fl_record_unchecked(&(fl_unchecked){
                {.api = FL_API_VULKAN},
                info->ppEnabledExtensionNames[i],
                .reason = "what an extension newer than this build adds is not checked",
                .remedy = "build faultline with newer Vulkan headers"});
}

const char *fl_vk_enable_checks(fl_arena *arena, const fl_vk_instance *instance,
                                VkPhysicalDevice physical, fl_vk_offers offers,
                                VkDeviceCreateInfo *info, fl_vk_device *device) {
    const char *obstacle = find_obstacle(info);
    if (obstacle)
        return obstacle;
    VkPhysicalDeviceBufferDeviceAddressFeatures addresses = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_BUFFER_DEVICE_ADDRESS_FEATURES};
    VkPhysicalDeviceFeatures2 offered = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, &addresses};
    instance->next.GetPhysicalDeviceFeatures2(physical, &offered);
    if (!addresses.bufferDeviceAddress)
        return "the device lacks bufferDeviceAddress, which checks need";
    note_unknown_extensions(info);

    VkPhysicalDeviceFeatures *core = NULL;
    /* A driver of Vulkan 1.2 need not list the extension, and SwiftShader does not. */
    const char *extension = VK_KHR_BUFFER_DEVICE_ADDRESS_EXTENSION_NAME;
    if ((fl_vk_is_offered(offers, extension) && !FL_VK_ADD_EXTENSION(arena, info, extension)) ||
        !fl_vk_set_feature(arena, info, addresses.sType, FL_VK_IN_1_2(bufferDeviceAddress)) ||
        !(core = fl_vk_edit_core_features(arena, info)))
        return "the program's list of features has a struct, " NEWER;
    const VkPhysicalDeviceRobustness2FeaturesEXT *robustness =
        fl_vk_chain_find(info->pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ROBUSTNESS_2_FEATURES_EXT);
    const VkPhysicalDeviceImageRobustnessFeatures *images =
        fl_vk_chain_find(info->pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_IMAGE_ROBUSTNESS_FEATURES);
    const VkPhysicalDeviceVulkan13Features *newer =
        fl_vk_chain_find(info->pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES);
    device->robust_images = (robustness && robustness->robustImageAccess2) ||
                            (images && images->robustImageAccess) ||
                            (newer && newer->robustImageAccess);
    device->null_descriptors = robustness && robustness->nullDescriptor;
    device->robust = core->robustBufferAccess;
    device->vertex_stores = core->vertexPipelineStoresAndAtomics |=
        offered.features.vertexPipelineStoresAndAtomics;
    device->fragment_stores = core->fragmentStoresAndAtomics |=
        offered.features.fragmentStoresAndAtomics;
    return NULL;
}
