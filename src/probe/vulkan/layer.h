/* layer.h: the layer's instances and devices, and how a file adds its hooks. */
#ifndef FL_VULKAN_LAYER_H
#define FL_VULKAN_LAYER_H

#include <stddef.h>
#include <vulkan/vk_layer.h>

#include "base/arena.h"
#include "base/map.h"
#include "record/format.h"

/* The tables of commands, and for each command FL_VK_PARAMETERS_name and FL_VK_ARGUMENTS_name,
 * whose parameters have the names that the specification gives them. */
#include "vk_tables.inc"

enum { FL_VK_MOST_FAMILIES = 32 };

typedef struct {
    VkInstance handle;
    PFN_vkGetInstanceProcAddr get;
    fl_vk_instance_table next;
    fl_vk_instance_table top; /* what the front tier calls */
    uint32_t api_version;     /* that the program asked for */

    PFN_vkGetInstanceProcAddr validate; /* the validation layer's, if it stands above this one */
    bool listens;                       /* to a validation layer that the user put below it */
    VkDebugUtilsMessengerEXT messenger, driver_messenger;
    atomic_bool wants_driver_messenger;
    atomic_bool has_lost_device;
    atomic_bool misjudges_libraries;                       /* see validation.c */
    PFN_vkDestroyDebugUtilsMessengerEXT destroy_messenger; /* for the first */
    atomic_int own_messengers;                             /* the program's */
    _Atomic(struct fl_vk_device *) reported_on; /* binding reports do not name their device */
} fl_vk_instance;

typedef struct fl_vk_device {
    VkDevice handle;
    /* Hooks come in tiers, so a command may have one in each. A hook passes its call on through the
     * table below its own tier; the layer's own calls go straight to `next`. */
    fl_vk_device_table next;          /* the layers below, and the driver */
    fl_vk_device_table checked;       /* `next`, under the hooks that check or time */
    fl_vk_device_table followed;      /* `checked`, under the hooks that serve every device */
    fl_vk_device_table top;           /* `judged`, under handles.c; front.c calls it */
    PFN_vkGetDeviceProcAddr validate; /* the validation layer's, if it serves this device */
    fl_vk_instance *instance;
    VkPhysicalDeviceMemoryProperties memory;
    uint32_t api_version, most_allocations;
    bool on_nvidia; /* its own driver, and not Mesa's */

    bool buffer_markers, checkpoints, fault_info, binding_reports;
    struct fl_vk_slab *markers;
    struct fl_vk_census *census;
    struct fl_vk_device *next_watched;
    _Atomic uint32_t drain_stride, pass_stride; /* between marks; see trail.c */
    uint32_t drawing_families;                  /* a bit for each */
    uint32_t transfer_families;                 /* a bit for each that can do nothing else */
    _Atomic uint32_t brief_families;            /* a bit for each whose last call had brief work */
    atomic_bool allows_brevity;
    _Atomic uint8_t streaks[FL_VK_MOST_FAMILIES]; /* see brevity.c */
    /* Guarded by `lock`. */
    struct fl_vk_queue *queues;
    struct fl_vk_run *polled;
    uint32_t polled_count;
    uint32_t awaited_families;  /* a bit for each whose next recording may be a leader */
    uint32_t unsteady_families; /* a bit for each that needed a prelude; see lockstep.h */
    uint64_t runs;
    uint64_t sound_at;       /* what was confirmed by then is believed after a loss */
    uint64_t drains, passes; /* lately submitted */
    uint32_t recordings;
    bool lost;
    fl_outcome_event *outcome; /* of the loss */

    bool calibrated_clock, host_reset;
    struct fl_vk_timer *timer; /* NULL unless the device is timed */

    bool checking; /* false leaves every call as it is */
    bool is_cpu;
    uint32_t shared_limit;
    bool short_grids, few_iterations; /* as in fl_spv_options */
    bool robust, robust_images, null_descriptors, vertex_stores, fragment_stores;
    /* Every layout gets this one range. Its last bytes hold the address of a command's record. */
    VkPushConstantRange push_range;
    uint32_t channel_offset;
    VkPipelineLayout push_layout;

    fl_map objects;
    fl_map interned; /* descriptions of layouts, by content; they last as long as the device */
    /* Held while findings are collected, and to change what that reads: names, and whether an
     * object or a command buffer's commands exist. */
    pthread_mutex_t lock;
    struct fl_vk_heap *heap;
    struct fl_vk_collector *collector;
    struct fl_vk_shaders *shaders;
    _Atomic(struct fl_vk_addresses *) addresses;

    fl_vk_device_table judged; /* `followed`, under the validation layer if that serves */
    fl_map named;              /* the handles that it has a name for */
} fl_vk_device;

extern fl_map fl_vk_instances, fl_vk_devices;

/* The loader gives an instance and all its physical devices one key, and likewise a device, its
 * queues and its command buffers. */
static inline uint64_t fl_vk_key(const void *dispatchable) {
    return *(const uintptr_t *)dispatchable;
}

static inline fl_vk_instance *fl_vk_instance_of(const void *dispatchable) {
    return fl_map_get(&fl_vk_instances, fl_vk_key(dispatchable));
}

static inline fl_vk_device *fl_vk_device_of(const void *dispatchable) {
    return fl_map_get(&fl_vk_devices, fl_vk_key(dispatchable));
}

/* These two look up commands for the validation layer, which stands above the layer's own hooks. */
VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL fl_vk_inner_instance_proc(VkInstance handle,
                                                                   const char *name);
VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL fl_vk_inner_device_proc(VkDevice handle, const char *name);

void fl_vk_load_instance_table(fl_vk_instance *instance);
void fl_vk_load_device_table(fl_vk_device *device, PFN_vkGetDeviceProcAddr get);
void fl_vk_load_instance_top(fl_vk_instance *instance);
void fl_vk_load_device_top(fl_vk_device *device);
/* Fills the upper tables, once it is known whether the device is checked. */
void fl_vk_stack_hooks(fl_vk_device *device);

/* A hook serves a command and its aliases. A list ends with {0}. */
typedef struct {
    size_t slot;
    PFN_vkVoidFunction function;
} fl_vk_hook;
#define FL_VK_HOOK(name) FL_VK_HOOK_IN(fl_vk_device_table, name)
#define FL_VK_INSTANCE_HOOK(name) FL_VK_HOOK_IN(fl_vk_instance_table, name)
#define FL_VK_HOOK_IN(table, name) \
    {offsetof(table, name), (PFN_vkVoidFunction)(1 ? hook_##name : (PFN_vk##name)0)}

/* The program calls the first three. Those open their object below, through the validation layer if
 * that is used. */
VKAPI_ATTR VkResult VKAPI_CALL fl_vk_create_instance(const VkInstanceCreateInfo *info,
                                                     const VkAllocationCallbacks *allocator,
                                                     VkInstance *out);
VKAPI_ATTR void VKAPI_CALL fl_vk_destroy_instance(VkInstance handle,
                                                  const VkAllocationCallbacks *allocator);
VKAPI_ATTR VkResult VKAPI_CALL fl_vk_create_device(VkPhysicalDevice physical,
                                                   const VkDeviceCreateInfo *info,
                                                   const VkAllocationCallbacks *allocator,
                                                   VkDevice *out);
VkResult fl_vk_open_instance(fl_vk_instance *instance, const VkInstanceCreateInfo *info,
                             const VkAllocationCallbacks *allocator, VkInstance *out);
VkResult fl_vk_open_device(VkPhysicalDevice physical, const VkDeviceCreateInfo *info,
                           const VkAllocationCallbacks *allocator, VkDevice *out);

extern const fl_vk_hook fl_vk_front_hooks[], fl_vk_instance_front_hooks[], fl_vk_messenger_hooks[];
/* These stand just above and just below the validation layer. */
extern const fl_vk_hook fl_vk_handle_hooks[], fl_vk_handle_gates[];
/* These serve every device. */
extern const fl_vk_hook fl_vk_device_hooks[], fl_vk_queue_hooks[], fl_vk_confirming_hooks[],
    fl_vk_signal_hooks[], fl_vk_lockstep_hooks[], fl_vk_label_hooks[], fl_vk_name_hooks[],
    fl_vk_command_buffer_hooks[], fl_vk_action_hooks[], fl_vk_census_hooks[];
/* These serve the devices that are checked. */
extern const fl_vk_hook fl_vk_resource_hooks[], fl_vk_layout_hooks[], fl_vk_set_hooks[],
    fl_vk_update_hooks[], fl_vk_module_hooks[], fl_vk_pipeline_hooks[], fl_vk_ray_pipeline_hooks[],
    fl_vk_shader_object_hooks[], fl_vk_execution_hooks[], fl_vk_bind_hooks[],
    fl_vk_push_constant_hooks[], fl_vk_work_hooks[], fl_vk_wait_hooks[], fl_vk_address_hooks[];
/* These serve the devices that are timed. */
extern const fl_vk_hook fl_vk_stamping_hooks[], fl_vk_timed_pass_hooks[],
    fl_vk_timed_shader_hooks[], fl_vk_timed_queue_hooks[];

#endif
