/* layer.c: the entry from the loader, and the look-up of commands by name. */
#include "probe/vulkan/layer.h"

#include <stdlib.h>
#include <string.h>

#include "probe/vulkan/validation.h"
#include "record/settings.h"

fl_map fl_vk_instances, fl_vk_devices;

typedef struct {
    const char *name;
    size_t slot;
} command;

static const command instance_commands[] = {FL_VK_INSTANCE_TABLE_NAMES};
static const command device_commands[] = {FL_VK_DEVICE_TABLE_NAMES};

static const fl_vk_hook *const always[] = {fl_vk_device_hooks,
                                           fl_vk_queue_hooks,
                                           fl_vk_confirming_hooks,
                                           fl_vk_signal_hooks,
                                           fl_vk_label_hooks,
                                           fl_vk_name_hooks,
                                           fl_vk_command_buffer_hooks,
                                           fl_vk_action_hooks,
                                           fl_vk_census_hooks,
                                           fl_vk_lockstep_hooks,
                                           NULL};
static const fl_vk_hook *const when_checking[] = {
    fl_vk_resource_hooks,     fl_vk_layout_hooks,        fl_vk_set_hooks,
    fl_vk_update_hooks,       fl_vk_module_hooks,        fl_vk_pipeline_hooks,
    fl_vk_ray_pipeline_hooks, fl_vk_shader_object_hooks, fl_vk_execution_hooks,
    fl_vk_bind_hooks,         fl_vk_push_constant_hooks, fl_vk_work_hooks,
    fl_vk_wait_hooks,         fl_vk_address_hooks,       NULL};
static const fl_vk_hook *const when_timing[] = {fl_vk_stamping_hooks, fl_vk_timed_pass_hooks,
                                                fl_vk_timed_shader_hooks, fl_vk_timed_queue_hooks,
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

static void load_instance(fl_vk_instance_table *table, PFN_vkGetInstanceProcAddr get,
                          VkInstance handle) {
    for (const command *c = instance_commands; c < instance_commands + FL_COUNT(instance_commands);
         c++)
        fill(table, c->slot, get(handle, c->name));
}

void fl_vk_load_instance_table(fl_vk_instance *instance) {
    load_instance(&instance->next, instance->get, instance->handle);
}

void fl_vk_load_device_table(fl_vk_device *device, PFN_vkGetDeviceProcAddr get) {
    const fl_vk_instance *instance = device->instance;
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

static PFN_vkVoidFunction find_hook(const fl_vk_hook *hooks, const command *c) {
    while (c && hooks->function && hooks->slot != c->slot)
        hooks++;
    return c ? hooks->function : NULL;
}

static void lay_over(void *table, const fl_vk_hook *const *lists) {
    for (; *lists; lists++)
        for (const fl_vk_hook *hook = *lists; hook->function; hook++)
            if (entry(table, hook->slot))
                fill(table, hook->slot, hook->function);
}

void fl_vk_stack_hooks(fl_vk_device *device) {
    device->checked = device->next;
    if (device->checking)
        lay_over(&device->checked, when_checking);
    if (device->timer)
        lay_over(&device->checked, when_timing);
    device->followed = device->checked;
    lay_over(&device->followed, always);
}

void fl_vk_load_instance_top(fl_vk_instance *instance) {
    instance->top = instance->next;
    if (instance->validate)
        load_instance(&instance->top, instance->validate, instance->handle);
    lay_over(&instance->top, (const fl_vk_hook *[]){fl_vk_messenger_hooks, NULL});
}

void fl_vk_load_device_top(fl_vk_device *device) {
    fl_vk_device_table *judged = &device->judged;
    *judged = device->followed;
    for (size_t i = 0; device->validate && i < FL_COUNT(device_commands); i++)
        fill(judged, device_commands[i].slot,
             device->validate(device->handle, device_commands[i].name));
    if (fl_vk_hides_labels(device->instance)) {
        judged->CmdBeginDebugUtilsLabelEXT = device->followed.CmdBeginDebugUtilsLabelEXT;
        judged->CmdEndDebugUtilsLabelEXT = device->followed.CmdEndDebugUtilsLabelEXT;
        judged->CmdInsertDebugUtilsLabelEXT = device->followed.CmdInsertDebugUtilsLabelEXT;
    }
    device->top = *judged;
    if (device->validate)
        lay_over(&device->top, (const fl_vk_hook *[]){fl_vk_handle_hooks, NULL});
}

static PFN_vkVoidFunction followed_proc(VkDevice handle, const char *name) {
    const fl_vk_device *device = fl_vk_device_of(handle);
    const command *c = find_command(name);
    if (c && belongs_to_instance(name))
        return entry(&device->followed, c->slot);
    PFN_vkVoidFunction next = device->next.GetDeviceProcAddr(handle, name);
    PFN_vkVoidFunction hook = c && next ? entry(&device->followed, c->slot) : NULL;
    return hook && hook != entry(&device->next, c->slot) ? hook : next;
}

PFN_vkVoidFunction fl_vk_inner_device_proc(VkDevice handle, const char *name) {
    if (!strcmp(name, "vkGetDeviceProcAddr"))
        return (PFN_vkVoidFunction)fl_vk_inner_device_proc;
    PFN_vkVoidFunction followed = followed_proc(handle, name);
    PFN_vkVoidFunction gate = followed ? find_hook(fl_vk_handle_gates, find_command(name)) : NULL;
    return gate ? gate : followed;
}

static VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL get_device_proc(VkDevice handle, const char *name) {
    if (!strcmp(name, "vkGetDeviceProcAddr"))
        return (PFN_vkVoidFunction)get_device_proc;
    const fl_vk_device *device = fl_vk_device_of(handle);
    const command *c = find_command(name);
    PFN_vkVoidFunction followed = followed_proc(handle, name);
    PFN_vkVoidFunction above = followed ? find_hook(fl_vk_front_hooks, c) : NULL;
    if (followed && !above && device->validate) {
        above = find_hook(fl_vk_handle_hooks, c);
        above = above ? above : device->validate(handle, name);
    }
    return above ? above : followed;
}

typedef struct {
    const char *name;
    PFN_vkVoidFunction function;
} own_command;
#define OWN(name, function) {name, (PFN_vkVoidFunction)(function)}

static PFN_vkVoidFunction find_own(const own_command *own, const char *name) {
    while (own->name && strcmp(name, own->name) != 0)
        own++;
    return own->function;
}

PFN_vkVoidFunction fl_vk_inner_instance_proc(VkInstance handle, const char *name) {
    static const own_command own[] = {OWN("vkGetInstanceProcAddr", fl_vk_inner_instance_proc),
                                      OWN("vkGetDeviceProcAddr", fl_vk_inner_device_proc),
                                      OWN("vkCreateInstance", fl_vk_resume_instance),
                                      OWN("vkCreateDevice", fl_vk_resume_device),
                                      {0}};
    PFN_vkVoidFunction function = find_own(own, name);
    const fl_vk_instance *instance = handle && !function ? fl_vk_instance_of(handle) : NULL;
    return instance ? instance->get(handle, name) : function;
}

static VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL get_instance_proc(VkInstance handle,
                                                                  const char *name) {
    static const own_command own[] = {OWN("vkGetInstanceProcAddr", get_instance_proc),
                                      OWN("vkGetDeviceProcAddr", get_device_proc),
                                      OWN("vkCreateInstance", fl_vk_create_instance),
                                      OWN("vkDestroyInstance", fl_vk_destroy_instance),
                                      OWN("vkCreateDevice", fl_vk_create_device),
                                      {0}};
    PFN_vkVoidFunction function = find_own(own, name);
    const fl_vk_instance *instance = handle && !function ? fl_vk_instance_of(handle) : NULL;
    PFN_vkVoidFunction next = instance ? instance->get(handle, name) : NULL;
    const command *c =
        bsearch(name, instance_commands, FL_COUNT(instance_commands), sizeof *c, by_name);
    if (!next)
        return function;
    if (c) {
        function = find_hook(fl_vk_instance_front_hooks, c);
        return function ? function : entry(&instance->top, c->slot);
    }
    /* Whether the validation layer serves a device is only known from the device. */
    if ((c = find_command(name)))
        return belongs_to_instance(name) ? find_hook(fl_vk_front_hooks, c) : next;
    function = instance->validate ? instance->validate(handle, name) : NULL;
    return function ? function : next;
}

__attribute__((visibility("default"))) VKAPI_ATTR VkResult VKAPI_CALL
vkNegotiateLoaderLayerInterfaceVersion(VkNegotiateLayerInterface *interface) {
    if (interface->loaderLayerInterfaceVersion < 2 || fl_settings_get()->mode == FL_MODE_OFF)
        return VK_ERROR_INITIALIZATION_FAILED;
    interface->loaderLayerInterfaceVersion = 2;
    interface->pfnGetInstanceProcAddr = get_instance_proc;
    interface->pfnGetDeviceProcAddr = get_device_proc;
    interface->pfnGetPhysicalDeviceProcAddr = NULL;
    return VK_SUCCESS;
}
