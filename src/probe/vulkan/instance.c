/* instance.c: the life of an instance. */
#include <stdlib.h>

#include "probe/common/stack.h"
#include "probe/vulkan/chain.h"
#include "probe/vulkan/extensions.h"
#include "probe/vulkan/failure.h"
#include "probe/vulkan/messenger.h"
#include "probe/vulkan/validation.h"
#include "record/settings.h"

/* Drivers are among them, since they call back to report bindings and errors. */
static void set_up(void) {
    static const char *const plumbing[] = {
        "libvulkan.so*", "libVkLayer*",    "libvulkan_*", "libGLX_nvidia*",
        "libnvidia-gl*", "libnvidia-egl*", "amdvlk*",     NULL};
    fl_stack_setup(plumbing);
}

VkResult fl_vk_open_instance(fl_vk_instance *instance, const VkInstanceCreateInfo *info,
                             const VkAllocationCallbacks *allocator, VkInstance *out) {
    fl_arena arena = {0};
    VkInstanceCreateInfo changed = *info;
    VkApplicationInfo application = {VK_STRUCTURE_TYPE_APPLICATION_INFO};
    /* Some drivers have device addresses only in Vulkan 1.2, which runs every older program. */
    if (fl_settings_get()->mode == FL_MODE_CHECK) {
        application = info->pApplicationInfo ? *info->pApplicationInfo : application;
        application.apiVersion = FL_MAX(application.apiVersion, VK_API_VERSION_1_2);
        changed.pApplicationInfo = &application;
    }
    /* The loader provides both, whatever the driver has. */
    bool named = FL_VK_ADD_EXTENSION(&arena, &changed, VK_EXT_DEBUG_UTILS_EXTENSION_NAME) &&
                 (instance->api_version >= VK_API_VERSION_1_1 ||
                  FL_VK_ADD_EXTENSION(&arena, &changed,
                                      VK_KHR_GET_PHYSICAL_DEVICE_PROPERTIES_2_EXTENSION_NAME));
    PFN_vkCreateInstance create = (PFN_vkCreateInstance)instance->get(NULL, "vkCreateInstance");
    VkResult result = named ? create(&changed, allocator, out) : VK_ERROR_OUT_OF_HOST_MEMORY;
    fl_arena_release(&arena);
    if (result != VK_SUCCESS)
        return result;
    instance->handle = *out;
    fl_vk_load_instance_table(instance);
    if (fl_map_put(&fl_vk_instances, fl_vk_key(*out), instance))
        return result;
    instance->next.DestroyInstance(*out, allocator);
    return VK_ERROR_OUT_OF_HOST_MEMORY;
}

VkResult fl_vk_create_instance(const VkInstanceCreateInfo *info,
                               const VkAllocationCallbacks *allocator, VkInstance *out) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    VkLayerInstanceCreateInfo *link =
        fl_vk_chain_link(info->pNext, VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO);
    fl_vk_instance *instance = link ? calloc(1, sizeof *instance) : NULL;
    if (!instance)
        return link ? VK_ERROR_OUT_OF_HOST_MEMORY : VK_ERROR_INITIALIZATION_FAILED;
    const VkLayerInstanceLink *below = link->u.pLayerInfo;
    link->u.pLayerInfo = below->pNext;
    instance->get = below->pfnNextGetInstanceProcAddr;
    instance->api_version =
        FL_MAX(info->pApplicationInfo ? info->pApplicationInfo->apiVersion : 0, VK_API_VERSION_1_0);
    fl_record_work(0);
    pthread_once(&once, set_up);

    bool users_own = fl_vk_choose_validation(instance, below);
    *fl_vk_log = 0;
    VkResult result = instance->validate
                          ? fl_vk_open_validated_instance(instance, below, info, allocator, out)
                          : fl_vk_open_instance(instance, info, allocator, out);
    if (result != VK_SUCCESS) {
        free(instance);
        return fl_vk_failed(&(fl_vk_failure){"vkCreateInstance", result});
    }
    /* Any messenger stops the user's validation layer from printing, so it needs a reason. */
    instance->wants_driver_messenger = !users_own || instance->listens;
    if (instance->validate || instance->listens)
        fl_vk_listen_to_layer(instance);
    fl_vk_load_instance_top(instance);
    return result;
}

void fl_vk_destroy_instance(VkInstance handle, const VkAllocationCallbacks *allocator) {
    if (!handle)
        return;
    uint64_t key = fl_vk_key(handle);
    fl_vk_instance *instance = fl_vk_instance_of(handle);
    fl_vk_stop_listening(instance);
    fl_map_take(&fl_vk_instances, key);
    instance->top.DestroyInstance(handle, allocator);
    free(instance);
}
