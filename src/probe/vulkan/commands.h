/* commands.h: the state of a command buffer, and what is kept of each checked command. */
#ifndef FL_VULKAN_COMMANDS_H
#define FL_VULKAN_COMMANDS_H

#include "probe/common/stack.h"
#include "probe/vulkan/queues.h"
#include "probe/vulkan/shaders.h"
#include "probe/vulkan/time/stamper.h"
#include "probe/vulkan/trail.h"
#include "spirv/channel.h"

typedef enum {
    FL_VK_GRAPHICS,
    FL_VK_COMPUTE,
    FL_VK_RAY_TRACING,
    FL_VK_OTHER_POINT,
    FL_VK_POINT_COUNT
} fl_vk_point_index;

static inline fl_vk_point_index fl_vk_point_of(VkPipelineBindPoint point) {
    return point == VK_PIPELINE_BIND_POINT_GRAPHICS          ? FL_VK_GRAPHICS
           : point == VK_PIPELINE_BIND_POINT_COMPUTE         ? FL_VK_COMPUTE
           : point == VK_PIPELINE_BIND_POINT_RAY_TRACING_KHR ? FL_VK_RAY_TRACING
                                                             : FL_VK_OTHER_POINT;
}

/* The shader stages of each bind point. */
extern const VkShaderStageFlags fl_vk_point_stages[FL_VK_POINT_COUNT];

typedef struct {
    VkDescriptorSet handle; /* not a pointer: the program may free it at any time */
    fl_vk_set *pushed;
    const uint32_t *dynamic_offsets;
} fl_vk_bound_set;

/* What was bound for a command. Commands share it until something changes. */
typedef struct {
    uint64_t owners[FL_VK_BOUND_STAGES]; /* the keys of the pipeline or shader objects */
    uint32_t set_count;
    fl_vk_bound_set sets[];
} fl_vk_bound;

typedef struct {
    const fl_vk_shader *stages[FL_VK_BOUND_STAGES];
    uint64_t owners[FL_VK_BOUND_STAGES];
    bool from_pipeline;
    uint32_t set_count;
    fl_vk_bound_set sets[FL_VK_MOST_SETS];
    const fl_vk_bound *shared; /* NULL after a change */
    uint32_t work_count;

    char *push_values; /* as the program set them for this bind point */
    uint32_t push_end;
    bool push_stale; /* the driver holds other values now */
} fl_vk_point;

typedef struct fl_vk_label {
    const struct fl_vk_label *outer;
    const char *name;
} fl_vk_label;

typedef struct fl_vk_command {
    struct fl_vk_command *next;
    const struct fl_vk_commands *owner;
    VkDeviceAddress record;
    const char *name;
    const fl_stack *stack;
    const fl_vk_bound *bound;
    const fl_vk_label *label;
    uint32_t index;
    uint32_t grid[3];
    bool has_grid;
    bool inherits_label; /* no label that was open before its command buffer has ended */
} fl_vk_command;

typedef struct fl_vk_execution {
    struct fl_vk_execution *next;
    VkCommandBuffer secondary;
    const fl_vk_label *label;
} fl_vk_execution;

typedef struct fl_vk_commands {
    fl_vk_member member;
    fl_vk_device *device;
    VkCommandBuffer handle;
    bool primary;
    uint32_t family; /* VK_QUEUE_FAMILY_IGNORED if it is protected */
    fl_vk_slot *slot;
    fl_vk_run run;
    uint32_t recording;            /* changes when it is reset */
    char *_Atomic inherited_label; /* what was open around it when it was last submitted */
    fl_arena arena;
    fl_vk_chunk *chunks;
    fl_map tables; /* by layout, the addresses of those that stand in for missing sets */

    /* From here on, all is zeroed when it is reset. */
    fl_vk_trail trail;
    const fl_vk_label *label;
    uint32_t labels_ended;       /* that earlier command buffers began */
    fl_vk_set *pushed;           /* the latest */
    fl_vk_execution *executions; /* of secondaries with checks, at any depth */
    bool has_checks, out_of_memory;
    fl_vk_stamper stamper;
    /* This is large, so it is left alone on a device that is not checked. */
    fl_vk_point points[FL_VK_POINT_COUNT];
} fl_vk_commands;

extern fl_map fl_vk_command_buffers;

/* A driver records a dispatch in a few nanoseconds, so even the map is too slow. A command buffer
 * holds its shortcut, if that was free, for its whole life. */
typedef struct {
    _Atomic(VkCommandBuffer) handle;
    fl_vk_commands *commands;
} fl_vk_shortcut;
enum { FL_VK_SHORTCUT_BITS = 14 };
extern fl_vk_shortcut fl_vk_shortcuts[1 << FL_VK_SHORTCUT_BITS]
    __attribute__((visibility("hidden")));

static inline fl_vk_shortcut *fl_vk_shortcut_of(VkCommandBuffer handle) {
    return &fl_vk_shortcuts[(uintptr_t)handle * 0x9e3779b97f4a7c15 >> (64 - FL_VK_SHORTCUT_BITS)];
}

static inline fl_vk_commands *fl_vk_commands_of(VkCommandBuffer handle) {
    const fl_vk_shortcut *shortcut = fl_vk_shortcut_of(handle);
    return shortcut->handle == handle ? shortcut->commands
                                      : fl_map_get(&fl_vk_command_buffers, (uintptr_t)handle);
}

/* A copy of `data`, or zeros, that lasts until the next reset. If memory runs out it is NULL, and
 * vkEndCommandBuffer fails. */
void *fl_vk_keep(fl_vk_commands *commands, const void *data, size_t size);

/* bind.c: NULL if it is not known. */
fl_vk_set *fl_vk_resolve_set(fl_vk_device *device, const fl_vk_bound_set *bound);
/* Call it before a reset, holding the device's lock. */
void fl_vk_forget_pushes(fl_vk_commands *commands);

/* What a command adds to the push constants: the addresses of tables, then of its record. */
typedef struct {
    VkDeviceAddress cells[FL_CHANNEL_MOST_PUSHED_TABLES + 1];
    uint32_t count;
} fl_vk_pushed;

/* push_constants.c: gives the driver the program's values again, if they were displaced. */
void fl_vk_restore_push_constants(fl_vk_commands *commands, fl_vk_point *point);
void fl_vk_push_record(fl_vk_commands *commands, const fl_vk_pushed *pushed);

/* records.c: writes the record for the shaders that are bound. 0 if memory ran out. */
VkDeviceAddress fl_vk_write_record(fl_vk_commands *commands, const fl_vk_point *point,
                                   uint32_t rows, fl_vk_chunk **chunk, fl_vk_pushed *pushed);
/* Like fl_vk_keep, in memory that shaders can read. */
fl_vk_span fl_vk_share(fl_vk_commands *commands, size_t size);

/* labels.c: hands the labels that are open on a queue to a command buffer, and back. */
void fl_vk_submit_labels(fl_vk_device *device, VkQueue queue, fl_vk_commands *commands);
const char *fl_vk_label_of(const fl_vk_command *command);

#endif
