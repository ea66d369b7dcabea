/* instance.c: the life of an instance. */
#include <stdlib.h>

#include "probe/common/stack.h"
#include "probe/vulkan/chain.h"
#include "record/settings.h"

static void set_up(void) {
    static const char *const plumbing[] = {"libvulkan.so*", "libVkLayer*", NULL};
    fl_stack_setup(plumbing);
}

VkResult fl_vk_create_instance(const VkInstanceCreateInfo *info,
                               const VkAllocationCallbacks *allocator, VkInstance *out) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    VkLayerInstanceCreateInfo *link =
        fl_vk_chain_link(info->pNext, VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO);
    fl_vk_instance *instance = link ? calloc(1, sizeof *instance) : NULL;
    if (!instance)
        return link ? VK_ERROR_OUT_OF_HOST_MEMORY : VK_ERROR_INITIALIZATION_FAILED;
    instance->get = link->u.pLayerInfo->pfnNextGetInstanceProcAddr;
    link->u.pLayerInfo = link->u.pLayerInfo->pNext;
    fl_record_work(0);

    /* Device addresses build on Vulkan 1.1, which runs every 1.0 program. */
    VkInstanceCreateInfo changed = *info;
    VkApplicationInfo application = {VK_STRUCTURE_TYPE_APPLICATION_INFO};
    if (fl_settings_get()->mode == FL_MODE_CHECK) {
        pthread_once(&once, set_up);
        application = info->pApplicationInfo ? *info->pApplicationInfo : application;
        application.apiVersion = FL_MAX(application.apiVersion, VK_API_VERSION_1_1);
        changed.pApplicationInfo = &application;
    }
    VkResult result =
        ((PFN_vkCreateInstance)instance->get(NULL, "vkCreateInstance"))(&changed, allocator, out);
    if (result == VK_SUCCESS) {
        instance->handle = *out;
        fl_vk_load_instance_table(instance);
        if (fl_map_put(&fl_vk_instances, fl_vk_key(*out), instance))
            return result;
        instance->next.DestroyInstance(*out, allocator);
        result = VK_ERROR_OUT_OF_HOST_MEMORY;
    }
    free(instance);
    return result;
}

void fl_vk_destroy_instance(VkInstance handle, const VkAllocationCallbacks *allocator) {
    fl_vk_instance *instance = handle ? fl_map_take(&fl_vk_instances, fl_vk_key(handle)) : NULL;
    if (instance)
        instance->next.DestroyInstance(handle, allocator);
    free(instance);
}
