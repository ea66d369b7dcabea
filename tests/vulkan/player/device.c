/* device.c: opens a device with the features that the file names, and no others. */
#include "player.h"

#include <stdlib.h>

static VkPhysicalDeviceFeatures2 core = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2};
static VkPhysicalDeviceVulkan11Features v11 = {
    VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES};
static VkPhysicalDeviceVulkan12Features v12 = {
    VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES};
static VkPhysicalDeviceVulkan13Features v13 = {
    VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES};
static VkPhysicalDeviceGraphicsPipelineLibraryFeaturesEXT library = {
    VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_GRAPHICS_PIPELINE_LIBRARY_FEATURES_EXT};
static VkPhysicalDeviceRobustness2FeaturesEXT robustness = {
    VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ROBUSTNESS_2_FEATURES_EXT};
static VkPhysicalDevicePipelineRobustnessFeaturesEXT pipeline_robustness = {
    VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PIPELINE_ROBUSTNESS_FEATURES_EXT};
static VkPhysicalDeviceMeshShaderFeaturesEXT mesh = {
    VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MESH_SHADER_FEATURES_EXT};
static VkPhysicalDeviceDescriptorBufferFeaturesEXT descriptor_buffer = {
    VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DESCRIPTOR_BUFFER_FEATURES_EXT};
static VkPhysicalDeviceShaderClockFeaturesKHR shader_clock = {
    VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_CLOCK_FEATURES_KHR};
static VkPhysicalDeviceAccelerationStructureFeaturesKHR structures = {
    VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ACCELERATION_STRUCTURE_FEATURES_KHR};
static VkPhysicalDeviceRayTracingPipelineFeaturesKHR rays = {
    VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_RAY_TRACING_PIPELINE_FEATURES_KHR};
#ifdef VK_EXT_shader_object
static VkPhysicalDeviceShaderObjectFeaturesEXT object = {
    VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_OBJECT_FEATURES_EXT};
#endif
#ifdef VK_EXT_attachment_feedback_loop_dynamic_state
static VkPhysicalDeviceAttachmentFeedbackLoopDynamicStateFeaturesEXT feedback = {
    VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ATTACHMENT_FEEDBACK_LOOP_DYNAMIC_STATE_FEATURES_EXT};
#endif

#define CORE(name) {#name, &core, &core.features.name}
#define IN(owner, name, ...)              \
    {                                     \
        #name, &(owner), &(owner).name, { \
            __VA_ARGS__                   \
        }                                 \
    }
static const struct feature {
    const char *name;
    void *owner;
    VkBool32 *value;
    const char *extensions[2];
} features[] = {
    CORE(robustBufferAccess),
    CORE(geometryShader),
    CORE(tessellationShader),
    CORE(fragmentStoresAndAtomics),
    CORE(shaderInt64),
    CORE(shaderStorageBufferArrayDynamicIndexing),
    CORE(shaderUniformBufferArrayDynamicIndexing),
    IN(v11, storageBuffer16BitAccess),
    IN(v11, variablePointersStorageBuffer),
    IN(v12, storageBuffer8BitAccess),
    IN(v12, bufferDeviceAddress),
    IN(v12, descriptorBindingUniformBufferUpdateAfterBind),
    IN(v12, descriptorBindingStorageBufferUpdateAfterBind),
    IN(v12, shaderStorageBufferArrayNonUniformIndexing),
    IN(v12, runtimeDescriptorArray),
    IN(v12, descriptorBindingPartiallyBound),
    IN(v12, descriptorBindingVariableDescriptorCount),
    IN(v12, shaderSampledImageArrayNonUniformIndexing),
    IN(v12, timelineSemaphore),
    IN(v13, robustImageAccess),
    IN(descriptor_buffer, descriptorBuffer, "VK_EXT_descriptor_buffer"),
    IN(shader_clock, shaderDeviceClock, "VK_KHR_shader_clock"),
    IN(v13, dynamicRendering),
    IN(v13, inlineUniformBlock),
    IN(v13, maintenance4),
    IN(library, graphicsPipelineLibrary, "VK_KHR_pipeline_library",
       "VK_EXT_graphics_pipeline_library"),
    IN(robustness, nullDescriptor, "VK_EXT_robustness2"),
    IN(pipeline_robustness, pipelineRobustness, "VK_EXT_pipeline_robustness"),
    IN(mesh, meshShader, "VK_EXT_mesh_shader"),
    IN(mesh, taskShader),
    IN(structures, accelerationStructure, "VK_KHR_acceleration_structure",
       "VK_KHR_deferred_host_operations"),
    IN(rays, rayTracingPipeline, "VK_KHR_ray_tracing_pipeline", "VK_KHR_pipeline_library"),
#ifdef VK_EXT_shader_object
    IN(object, shaderObject, "VK_EXT_shader_object"),
#endif
#ifdef VK_EXT_attachment_feedback_loop_dynamic_state
    IN(feedback, attachmentFeedbackLoopDynamicState, "VK_EXT_attachment_feedback_loop_layout",
       "VK_EXT_attachment_feedback_loop_dynamic_state"),
#endif
    {"pushDescriptor", .extensions = {"VK_KHR_push_descriptor"}},
    {"generatedCommands",
     .extensions = {"VK_EXT_device_generated_commands", "VK_KHR_maintenance5"}},
};

static void link_in(void *owner) {
    VkBaseOutStructure *last = (void *)&core;
    while (last != owner && last->pNext)
        last = last->pNext;
    if (last != owner)
        last->pNext = owner;
}

static const struct feature *named(const char *name) {
    for (size_t i = 0; i < sizeof features / sizeof *features; i++)
        if (!strcmp(features[i].name, name))
            return &features[i];
    unsupported(name);
}

static bool has_extension(const gpu *g, const char *name) {
    static VkExtensionProperties all[1024];
    uint32_t count = sizeof all / sizeof *all;
    vkEnumerateDeviceExtensionProperties(g->physical, NULL, &count, all);
    while (count && strcmp(all[count - 1].extensionName, name) != 0)
        count--;
    return count;
}

static bool offered(const gpu *g, const struct feature *feature) {
    static VkBaseOutStructure room[64];
    if (!feature->owner)
        return has_extension(g, feature->extensions[0]);
    VkPhysicalDeviceFeatures2 asked = {core.sType, feature->owner == &core ? NULL : room};
    memset(room, 0, sizeof room);
    room->sType = ((VkBaseOutStructure *)feature->owner)->sType;
    vkGetPhysicalDeviceFeatures2(g->physical, &asked);
    VkBool32 value;
    memcpy(&value,
           (char *)(asked.pNext ? asked.pNext : &asked) +
               ((char *)feature->value - (char *)feature->owner),
           sizeof value);
    return value;
}

gpu open_device(const json_t *names) {
    gpu g = gpu_find(VK_API_VERSION_1_3);
    const char *extensions[2 * MOST];
    uint32_t count = 0;
    for (size_t i = 0; i < json_array_size(names) && i < MOST; i++) {
        const struct feature *feature = named(json_string_value(json_array_get(names, i)));
        if (!offered(&g, feature))
            unsupported(feature->name);
        if (feature->owner) {
            *feature->value = VK_TRUE;
            link_in(feature->owner);
        }
        for (int n = 0; n < 2 && feature->extensions[n]; n++)
            extensions[count++] = feature->extensions[n];
    }
    gpu_open(&g, (VkDeviceCreateInfo){.pNext = &core,
                                      .enabledExtensionCount = count,
                                      .ppEnabledExtensionNames = extensions});
    return g;
}
