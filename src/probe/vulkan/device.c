/* device.c: the life of a device. */
#include <stdio.h>
#include <stdlib.h>

#include "probe/common/guest.h"
#include "probe/vulkan/census.h"
#include "probe/vulkan/chain.h"
#include "probe/vulkan/collector.h"
#include "probe/vulkan/failure.h"
#include "probe/vulkan/feature_structs.h"
#include "probe/vulkan/features.h"
#include "probe/vulkan/heap.h"
#include "probe/vulkan/objects.h"
#include "probe/vulkan/queues.h"
#include "probe/vulkan/shaders.h"
#include "probe/vulkan/time/timer.h"
#include "probe/vulkan/validation.h"
#include "probe/vulkan/watch.h"
#include "record/settings.h"

/* Mesa's driver for the same cards has Mesa's version. */
static bool is_nvidias_driver(const VkPhysicalDeviceProperties *properties) {
    enum { NVIDIA = 0x10de, FIRST_WITH_VULKAN = 355 };
    return properties->vendorID == NVIDIA && properties->driverVersion >> 22 >= FIRST_WITH_VULKAN;
}

static void record_device(const VkPhysicalDeviceProperties *properties) {
    fl_device_event event = {FL_API_VULKAN};
    uint32_t version = properties->driverVersion;
    char driver[32];
    /* NVIDIA packs its version in its own way. */
    if (is_nvidias_driver(properties))
        snprintf(driver, sizeof driver, "%u.%u.%02u", version >> 22, version >> 14 & 0xff,
                 version >> 6 & 0xff);
    else
        snprintf(driver, sizeof driver, "%u.%u.%u", version >> 22, version >> 12 & 0x3ff,
                 version & 0xfff);
    if (fl_record_first_time(fl_hash_string(FL_EVENT_DEVICE, properties->deviceName)))
        fl_record(&(fl_new_event){FL_EVENT_DEVICE, FL_BODY(event),
                                  .parts = {[FL_DEVICE_NAME] = fl_text_part(properties->deviceName),
                                            [FL_DEVICE_DRIVER] = fl_text_part(driver)}});
}

static void stop_checking(fl_vk_device *device) {
    fl_vk_stop_collector(device);
    fl_vk_forget_all(device);
    fl_vk_release_shaders(device);
    fl_vk_release_heap(device);
    if (device->push_layout)
        device->next.DestroyPipelineLayout(device->handle, device->push_layout, NULL);
    device->push_layout = VK_NULL_HANDLE;
}

static bool start_checking(fl_vk_device *device, const VkDeviceCreateInfo *info,
                           uint32_t push_size) {
    device->push_range = (VkPushConstantRange){VK_SHADER_STAGE_ALL, 0, push_size};
    device->channel_offset = push_size / 8 * 8 - sizeof(VkDeviceAddress);
    VkPipelineLayoutCreateInfo layout = {VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                         .pushConstantRangeCount = 1,
                                         .pPushConstantRanges = &device->push_range};
    device->checking = device->next.GetBufferDeviceAddress &&
                       device->next.CreatePipelineLayout(device->handle, &layout, NULL,
                                                         &device->push_layout) == VK_SUCCESS &&
                       fl_vk_open_heap(device, info) && fl_vk_open_shaders(device) &&
                       fl_vk_start_collector(device);
    if (!device->checking)
        stop_checking(device);
    return device->checking;
}

static VKAPI_ATTR void VKAPI_CALL hook_DestroyDevice(VkDevice handle,
                                                     const VkAllocationCallbacks *allocator) {
    if (!handle)
        return;
    fl_vk_device *device = fl_vk_device_of(handle);
    fl_vk_unwatch(device);
    if (device->instance->reported_on == device)
        device->instance->reported_on = NULL;
    stop_checking(device);
    fl_vk_close_timer(device);
    fl_vk_release_markers(device);
    fl_vk_release_queues(device);
    fl_vk_release_census(device);
    fl_map_release(&device->named, NULL);
    fl_map_take(&fl_vk_devices, fl_vk_key(handle));
    device->next.DestroyDevice(handle, allocator);
    free(device);
}

/* Asks for all that the layer can use, then for less. The last try is the program's own, so that a
 * failure is one that it would have had anyway. Sets `obstacle` if checks are not possible. */
static VkResult create(fl_vk_device *device, VkPhysicalDevice physical,
                       const VkDeviceCreateInfo *info, const VkAllocationCallbacks *allocator,
                       VkDevice *out, const char **obstacle) {
    VkLayerDeviceCreateInfo *link =
        fl_vk_chain_link(info->pNext, VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO);
    const VkLayerDeviceLink *below = link->u.pLayerInfo;
    PFN_vkCreateDevice create_below = (PFN_vkCreateDevice)below->pfnNextGetInstanceProcAddr(
        device->instance->handle, "vkCreateDevice");
    for (bool evidence = true;;) {
        fl_arena arena = {0};
        fl_vk_offers offers = fl_vk_list_offers(&arena, device->instance, physical);
        VkDeviceCreateInfo changed = *info;
        link->u.pLayerInfo = below->pNext;
        if (!*obstacle && (*obstacle = fl_vk_enable_checks(&arena, device->instance, physical,
                                                           offers, &changed, device)))
            changed = *info;
        device->buffer_markers = device->checkpoints = false;
        device->fault_info = device->binding_reports = false;
        device->calibrated_clock = device->host_reset = false;
        if (evidence)
            fl_vk_enable_evidence(&arena, physical, offers, &changed, device);
        VkResult result = create_below(physical, &changed, allocator, out);
        fl_arena_release(&arena);
        if (result == VK_SUCCESS) {
            device->handle = *out;
            fl_vk_load_device_table(device, below->pfnNextGetDeviceProcAddr);
            return result;
        }
        if (evidence && (device->buffer_markers || device->checkpoints || device->fault_info ||
                         device->calibrated_clock || device->host_reset))
            evidence = false;
        else if (!*obstacle)
            *obstacle = "the driver refused the features that checks need";
        else
            return result;
    }
}

VkResult fl_vk_open_device(VkPhysicalDevice physical, const VkDeviceCreateInfo *info,
                           const VkAllocationCallbacks *allocator, VkDevice *out) {
    fl_vk_device *device = calloc(1, sizeof *device);
    if (!device)
        return VK_ERROR_OUT_OF_HOST_MEMORY;
    fl_vk_instance *instance = device->instance = fl_vk_instance_of(physical);
    VkPhysicalDeviceProperties properties;
    instance->next.GetPhysicalDeviceProperties(physical, &properties);
    instance->next.GetPhysicalDeviceMemoryProperties(physical, &device->memory);
    device->api_version = FL_MIN(properties.apiVersion, instance->api_version);
    device->on_nvidia = is_nvidias_driver(&properties);
    device->is_cpu = properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU;
    const uint32_t *groups = properties.limits.maxComputeWorkGroupCount;
    device->short_grids = FL_MAX(groups[1], groups[2]) <= FL_CHANNEL_SHORT_GRID;
    device->few_iterations = device->is_cpu && VK_API_VERSION_MAJOR(properties.driverVersion) < 26;
    device->shared_limit = properties.limits.maxComputeSharedMemorySize;
    device->most_allocations = properties.limits.maxMemoryAllocationCount;
    pthread_mutex_init(&device->lock, NULL);

    bool wanted = fl_settings_get()->mode == FL_MODE_CHECK;
    const char *obstacle = !wanted ? "checks are not asked for"
                           : properties.apiVersion < VK_API_VERSION_1_1
                               ? "the device has only Vulkan 1.0"
                               : NULL;
    VkResult result = fl_vk_open_census(device)
                          ? create(device, physical, info, allocator, out, &obstacle)
                          : VK_ERROR_OUT_OF_HOST_MEMORY;
    if (result == VK_SUCCESS && !fl_map_put(&fl_vk_devices, fl_vk_key(*out), device)) {
        device->next.DestroyDevice(*out, allocator);
        result = VK_ERROR_OUT_OF_HOST_MEMORY;
    }
    if (result != VK_SUCCESS) {
        fl_vk_release_census(device);
        free(device);
        return result;
    }

    record_device(&properties);
    if (device->binding_reports)
        instance->reported_on = device;
    if (!obstacle && !start_checking(device, info, properties.limits.maxPushConstantsSize))
        obstacle = "there was no memory for the checks' reports";
    if (wanted && obstacle)
        fl_record_unchecked(&(fl_unchecked){{.api = FL_API_VULKAN},
                                            "*",
                                            .reason = obstacle,
                                            .remedy = "no shader on this device is checked"});
    device->allows_brevity = device->on_nvidia && !wanted;
    /* The GPUs of a group would all write the same marks. */
    if (!fl_vk_is_group(info))
        fl_vk_open_markers(device, info, physical);
    if (fl_settings_get()->mode == FL_MODE_TIME)
        fl_vk_open_timer(device, physical, &properties);
    fl_vk_stack_hooks(device);
    fl_vk_watch(device);
    return VK_SUCCESS;
}

VkResult fl_vk_create_device(VkPhysicalDevice physical, const VkDeviceCreateInfo *info,
                             const VkAllocationCallbacks *allocator, VkDevice *out) {
    fl_vk_instance *instance = fl_vk_instance_of(physical);
    if (!instance || !fl_vk_chain_link(info->pNext, VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO))
        return VK_ERROR_INITIALIZATION_FAILED;
    *fl_vk_log = 0;
    VkResult result = fl_vk_can_validate(instance, physical, info)
                          ? fl_vk_open_validated_device(physical, info, allocator, out)
                          : fl_vk_open_device(physical, info, allocator, out);
    if (result == VK_SUCCESS) {
        fl_vk_load_device_top(fl_vk_device_of(*out));
        return result;
    }
    fl_label lack = result == VK_ERROR_FEATURE_NOT_PRESENT
                        ? fl_vk_missing_feature(instance, physical, info)
                        : (fl_label){""};
    return fl_vk_failed(&(fl_vk_failure){"vkCreateDevice", result, .subject = lack.text});
}

const fl_vk_hook fl_vk_device_hooks[] = {FL_VK_HOOK(DestroyDevice), {0}};
