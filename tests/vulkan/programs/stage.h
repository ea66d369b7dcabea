/* stage.h: a device with one pipeline and one buffer, for the programs in this folder. */
#ifndef STAGE_H
#define STAGE_H

#include "steps.h"

typedef struct {
    gpu g;
    VkBuffer buffer; /* "velocities" */
    VkDeviceMemory memory;
    uint32_t *values;
    VkDescriptorSetLayout set_layout;
    VkDescriptorPool pool;
    VkDescriptorSet set;
    VkPipelineLayout layout;
    VkPipeline pipeline; /* "spin" */
} stage;

stage open_stage(void);
void close_stage(const stage *s);
/* Points a set of its layout at its buffer. */
void write_set(const stage *s, VkDescriptorSet set);
/* Another compute pipeline with its layout. */
VkPipeline stage_pipeline(const stage *s, const uint32_t *words, size_t size);

/* After this a dispatch adds 4 / step to the first value. It never ends if `step` is 0. */
void bind_stage(const stage *s, VkCommandBuffer commands, uint32_t step);

/* An empty render pass. */
void render(VkCommandBuffer commands, VkRenderingFlags flags);

enum { MOST_THREADS = 64 };
/* That many threads each call `work` with the stage. It returns when all have ended. */
void run_threads(stage *s, long count, void *(*work)(void *stage));

/* A number from the environment. */
long setting(const char *name, long otherwise);

typedef struct {
    const char *name;
    void (*play)(stage *s);
} act;
/* The whole of main: plays the act that the first argument names, and prints the first value. */
int play_act(const act *acts, int argc, char **argv);

#endif
