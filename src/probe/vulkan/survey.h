/* survey.h: the state of each step on a queue, from what its marks show. Hold the device's lock. */
#ifndef FL_VULKAN_SURVEY_H
#define FL_VULKAN_SURVEY_H

#include "probe/vulkan/commands.h"

/* A step of a run, or of a secondary that it executes. */
typedef struct fl_vk_entry {
    struct fl_vk_entry *next;
    const fl_vk_step *step;
    const fl_vk_run *run;
    const fl_vk_commands *owner;
    const char *label;   /* NULL for none */
    const void *opening; /* differs between two labels with the same text */
    uint32_t count;      /* of its commands */
    uint32_t drains;     /* of its run, before it */
    fl_state state;
} fl_vk_entry;

typedef struct {
    fl_vk_entry *first;
    bool damaged;          /* a slot held what no mark writes */
    bool from_checkpoints; /* which stood in for it */
} fl_vk_survey;

/* `only` limits it to one run. `checkpoints` is NULL until the device is lost. */
fl_vk_survey fl_vk_take_survey(fl_arena *arena, const fl_vk_queue *queue, const fl_vk_run *only,
                               const fl_vk_checkpoints *checkpoints);

/* The reading of a run's slot, if it agrees with what was seen before. */
fl_vk_reading fl_vk_read_run(const fl_vk_run *run);

#endif
