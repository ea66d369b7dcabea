/* layer.c: the entry from the loader, and the look-up of commands by name. */
#include "probe/vulkan/layer.h"

#include <stdlib.h>
#include <string.h>

fl_map fl_vk_instances, fl_vk_devices;

typedef struct {
    const char *name;
    size_t slot;
} command;

static const command instance_commands[] = {FL_VK_INSTANCE_TABLE_NAMES};
static const command device_commands[] = {FL_VK_DEVICE_TABLE_NAMES};

static const fl_vk_hook *const always[] = {fl_vk_device_hooks, fl_vk_queue_hooks, fl_vk_label_hooks,
                                           NULL};
static const fl_vk_hook *const when_checking[] = {fl_vk_buffer_hooks,
                                                  fl_vk_layout_hooks,
                                                  fl_vk_set_hooks,
                                                  fl_vk_update_hooks,
                                                  fl_vk_module_hooks,
                                                  fl_vk_pipeline_hooks,
                                                  fl_vk_shader_object_hooks,
                                                  fl_vk_command_buffer_hooks,
                                                  fl_vk_bind_hooks,
                                                  fl_vk_push_constant_hooks,
                                                  fl_vk_work_hooks,
                                                  fl_vk_wait_hooks,
                                                  NULL};

/* Names are in order, so an extension's alias replaces the core name. It is only there if the
 * program enabled it, while a core name may be there and too new for the device. */
static void fill(void *table, size_t slot, PFN_vkVoidFunction function) {
    if (function)
        memcpy((char *)table + slot, &function, sizeof function);
}

/* Device commands of an instance extension, which the loader asks the instance for. */
static bool belongs_to_instance(const char *name) {
    return strstr(name, "DebugUtils");
}

void fl_vk_load_instance_table(fl_vk_instance *instance) {
    for (const command *c = instance_commands; c < instance_commands + FL_COUNT(instance_commands);
         c++)
        fill(&instance->next, c->slot, instance->get(instance->handle, c->name));
}

void fl_vk_load_device_table(fl_vk_device *device, const fl_vk_instance *instance,
                             PFN_vkGetDeviceProcAddr get) {
    for (const command *c = device_commands; c < device_commands + FL_COUNT(device_commands); c++)
        fill(&device->next, c->slot,
             belongs_to_instance(c->name) ? instance->get(instance->handle, c->name)
                                          : get(device->handle, c->name));
    device->next.GetDeviceProcAddr = get;
}

static int by_name(const void *name, const void *entry) {
    return strcmp(name, ((const command *)entry)->name);
}

static const command *find_command(const char *name) {
    return bsearch(name, device_commands, FL_COUNT(device_commands), sizeof(command), by_name);
}

static PFN_vkVoidFunction entry(const void *table, size_t slot) {
    PFN_vkVoidFunction function;
    memcpy(&function, (const char *)table + slot, sizeof function);
    return function;
}

static PFN_vkVoidFunction find_hook(const fl_vk_hook *const *lists, const char *name) {
    const command *c = find_command(name);
    for (; c && *lists; lists++)
        for (const fl_vk_hook *hook = *lists; hook->function; hook++)
            if (hook->slot == c->slot)
                return hook->function;
    return NULL;
}

static void lay_over(fl_vk_device_table *table, const fl_vk_hook *const *lists) {
    for (; *lists; lists++)
        for (const fl_vk_hook *hook = *lists; hook->function; hook++)
            if (entry(table, hook->slot))
                fill(table, hook->slot, hook->function);
}

void fl_vk_stack_hooks(fl_vk_device *device) {
    device->checked = device->next;
    if (device->checking)
        lay_over(&device->checked, when_checking);
    device->followed = device->checked;
    lay_over(&device->followed, always);
}

static VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL get_device_proc(VkDevice handle, const char *name) {
    if (!strcmp(name, "vkGetDeviceProcAddr"))
        return (PFN_vkVoidFunction)get_device_proc;
    const fl_vk_device *device = fl_vk_device_of(handle);
    PFN_vkVoidFunction next = device->next.GetDeviceProcAddr(handle, name);
    const command *c = next ? find_command(name) : NULL;
    PFN_vkVoidFunction hook = c ? entry(&device->followed, c->slot) : NULL;
    return hook && hook != entry(&device->next, c->slot) ? hook : next;
}

static VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL get_instance_proc(VkInstance handle,
                                                                  const char *name) {
    static const struct {
        const char *name;
        PFN_vkVoidFunction function;
    } own[] = {
        {"vkGetInstanceProcAddr", (PFN_vkVoidFunction)get_instance_proc},
        {"vkGetDeviceProcAddr", (PFN_vkVoidFunction)get_device_proc},
        {"vkCreateInstance", (PFN_vkVoidFunction)fl_vk_create_instance},
        {"vkDestroyInstance", (PFN_vkVoidFunction)fl_vk_destroy_instance},
        {"vkCreateDevice", (PFN_vkVoidFunction)fl_vk_create_device},
    };
    for (size_t i = 0; i < FL_COUNT(own); i++)
        if (!strcmp(name, own[i].name))
            return own[i].function;
    const fl_vk_instance *instance =
        handle ? fl_map_get(&fl_vk_instances, fl_vk_key(handle)) : NULL;
    PFN_vkVoidFunction next = instance ? instance->get(handle, name) : NULL;
    PFN_vkVoidFunction hook = belongs_to_instance(name) ? find_hook(always, name) : NULL;
    return next && hook ? hook : next;
}

__attribute__((visibility("default"))) VKAPI_ATTR VkResult VKAPI_CALL
vkNegotiateLoaderLayerInterfaceVersion(VkNegotiateLayerInterface *interface) {
    if (interface->loaderLayerInterfaceVersion < 2)
        return VK_ERROR_INITIALIZATION_FAILED;
    interface->loaderLayerInterfaceVersion = 2;
    interface->pfnGetInstanceProcAddr = get_instance_proc;
    interface->pfnGetDeviceProcAddr = get_device_proc;
    interface->pfnGetPhysicalDeviceProcAddr = NULL;
    return VK_SUCCESS;
}
