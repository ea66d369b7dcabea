/* device.c: the life of a device. */
#include <stdlib.h>

#include "probe/common/guest.h"
#include "probe/vulkan/chain.h"
#include "probe/vulkan/collector.h"
#include "probe/vulkan/features.h"
#include "probe/vulkan/heap.h"
#include "probe/vulkan/objects.h"
#include "probe/vulkan/shaders.h"
#include "record/settings.h"

static void record_device(const VkPhysicalDeviceProperties *properties) {
    fl_device_event event = {FL_API_VULKAN};
    if (fl_record_first_time(fl_hash_string(FL_EVENT_DEVICE, properties->deviceName)))
        fl_record(
            &(fl_new_event){FL_EVENT_DEVICE, FL_BODY(event),
                            .parts = {[FL_DEVICE_NAME] = fl_text_part(properties->deviceName)}});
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
    uint64_t key = fl_vk_key(handle);
    fl_vk_device *device = fl_vk_device_of(handle);
    stop_checking(device);
    fl_map_take(&fl_vk_devices, key);
    device->next.DestroyDevice(handle, allocator);
    free(device);
}

VkResult fl_vk_create_device(VkPhysicalDevice physical, const VkDeviceCreateInfo *info,
                             const VkAllocationCallbacks *allocator, VkDevice *out) {
    const fl_vk_instance *instance = fl_map_get(&fl_vk_instances, fl_vk_key(physical));
    VkLayerDeviceCreateInfo *link =
        fl_vk_chain_link(info->pNext, VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO);
    fl_vk_device *device = link && instance ? calloc(1, sizeof *device) : NULL;
    if (!device)
        return link && instance ? VK_ERROR_OUT_OF_HOST_MEMORY : VK_ERROR_INITIALIZATION_FAILED;
    const VkLayerDeviceLink *next = link->u.pLayerInfo;
    PFN_vkCreateDevice create =
        (PFN_vkCreateDevice)next->pfnNextGetInstanceProcAddr(instance->handle, "vkCreateDevice");
    link->u.pLayerInfo = next->pNext;
    VkPhysicalDeviceProperties properties;
    instance->next.GetPhysicalDeviceProperties(physical, &properties);
    instance->next.GetPhysicalDeviceMemoryProperties(physical, &device->memory);

    bool wanted = fl_settings_get()->mode == FL_MODE_CHECK;
    const char *obstacle =
        properties.apiVersion < VK_API_VERSION_1_1 ? "the device has only Vulkan 1.0" : NULL;
    fl_arena arena = {0};
    VkDeviceCreateInfo changed = *info;
    if (wanted && !obstacle)
        obstacle = fl_vk_enable_checks(&arena, instance, physical, &changed, device);
    if (wanted && !obstacle && create(physical, &changed, allocator, out) != VK_SUCCESS)
        obstacle = "the driver refused the features that checks need";
    fl_arena_release(&arena);
    link->u.pLayerInfo = next->pNext;
    VkResult result = wanted && !obstacle ? VK_SUCCESS : create(physical, info, allocator, out);
    if (result != VK_SUCCESS) {
        free(device);
        return result;
    }

    device->handle = *out;
    device->is_cpu = properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU;
    device->shared_limit = properties.limits.maxComputeSharedMemorySize;
    pthread_mutex_init(&device->lock, NULL);
    fl_vk_load_device_table(device, instance, next->pfnNextGetDeviceProcAddr);
    if (!fl_map_put(&fl_vk_devices, fl_vk_key(*out), device)) {
        device->next.DestroyDevice(*out, allocator);
        free(device);
        return VK_ERROR_OUT_OF_HOST_MEMORY;
    }
    record_device(&properties);
    if (wanted && !obstacle &&
        !start_checking(device, info, properties.limits.maxPushConstantsSize))
        obstacle = "there was no memory for the checks' reports";
    if (wanted && obstacle)
        fl_record_unchecked(&(fl_unchecked){{.api = FL_API_VULKAN},
                                            "*",
                                            .reason = obstacle,
                                            .remedy = "no shader on this device is checked"});
    fl_vk_stack_hooks(device);
    return VK_SUCCESS;
}

const fl_vk_hook fl_vk_device_hooks[] = {FL_VK_HOOK(DestroyDevice), {0}};
