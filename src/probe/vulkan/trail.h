/* trail.h: what a command buffer does, as steps, and the marks that tell how far it has come.
 *
 * A step is a run of commands from one call site. A mark stands before a step, and only where the
 * program already drains the pipeline: anywhere else it would stop commands from overlapping. */
#ifndef FL_VULKAN_TRAIL_H
#define FL_VULKAN_TRAIL_H

#include "probe/common/stack.h"
#include "probe/vulkan/markers.h"

typedef enum {
    FL_VK_STEP_WORK,
    FL_VK_STEP_SECONDARY,
    FL_VK_STEP_HOST_WAIT,
    FL_VK_STEP_SIGNPOST,
} fl_vk_step_type;

typedef struct fl_vk_step {
    struct fl_vk_step *next;
    const char *name;      /* of the command, or the text of a signpost */
    const void *site;      /* the call's return address */
    const fl_stack *stack; /* in its place, where that is in the validation layer */
    const struct fl_vk_label *label;
    uint64_t subject;   /* the pipeline, or the secondary command buffer */
    uint32_t recording; /* of that secondary */
    uint32_t first;     /* the commands before it */
    uint32_t drains;    /* before it */
    uint16_t mark;      /* 0 for none */
    uint8_t type;
    bool inherits_label;
} fl_vk_step;

/* Not every chance of a mark is taken, and the gaps grow. */
typedef struct {
    uint32_t chances, due, taken;
} fl_vk_spacing;

/* The mark, or 0 for none, that the next step is to have if nothing changes until then. */
typedef struct {
    uint32_t before; /* the number of that step's command */
    uint32_t drains;
    uint16_t mark;
} fl_vk_early_mark;

/* Zero at the start of a recording. */
typedef struct {
    uintptr_t key; /* of the commands that extend the last step; 0 if none does */
    uint32_t count;
    uint32_t drained_at; /* the number of the command that would follow the last drain */
    uint32_t pass_start; /* the count when the render pass began */
    fl_vk_spacing drains, passes;
    fl_vk_early_mark early;
    fl_vk_step *first, *last;
    const struct fl_vk_label *last_label; /* of the last command */
    VkPipeline pipelines[3];              /* by fl_vk_point_index */
    uint16_t marks;
    uint8_t point;       /* the fl_vk_point_index of the newest step; graphics if it may draw */
    uint8_t spare_steps; /* that follow the last in memory */
    bool in_pass, suspends, continues_pass, resumes, must_mark;
    bool once, simultaneous, has_secondaries, is_validated;
    bool expects_brevity, starts_unmarked; /* see brevity.h */
    bool may_lead, leads;                  /* see lockstep.h */
} fl_vk_trail;

struct fl_vk_commands;

/* Whether it has a slot, and its queue family can. */
bool fl_vk_may_draw(const struct fl_vk_commands *commands);

void fl_vk_begin_trail(struct fl_vk_commands *commands, VkCommandBufferUsageFlags usage);
/* Writes the first mark of a command buffer that is expected to be brief, if it is still due. On
 * NVIDIA's driver that is quicker at the very start than just before a dispatch. Where the family
 * draws, a suspended pass may go on at the start, so this must wait for a barrier or a step. */
void fl_vk_open_trail(struct fl_vk_commands *commands);
/* `handle` is its own, or a leader's prelude. */
void fl_vk_write_first_mark(const struct fl_vk_commands *commands, VkCommandBuffer handle);
void fl_vk_end_trail(struct fl_vk_commands *commands);

/* Adds a step for the next command, after a mark if one is due. NULL if memory ran out. */
fl_vk_step *fl_vk_add_step(struct fl_vk_commands *commands, fl_vk_step_type type, const char *name,
                           const void *site);

/* Writes the next step's mark now, before a timestamp of the program's, so that it is no part of
 * the time that the program measures. */
void fl_vk_mark_early(struct fl_vk_commands *commands);

/* The busier a device, the fewer of its drains get a mark. Call the first at each submission and
 * the second at each tick of the watcher, with the device's lock. */
void fl_vk_add_load(fl_vk_device *device, const fl_vk_trail *trail);
void fl_vk_ease_load(fl_vk_device *device);

static inline void fl_vk_drain(fl_vk_trail *trail) {
    trail->drained_at = trail->count + 1;
    if (++trail->drains.chances >= trail->drains.due)
        trail->key = 0;
}

#endif
