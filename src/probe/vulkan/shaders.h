/* shaders.h: adds checks to the shaders of a pipeline or a shader object. */
#ifndef FL_VULKAN_SHADERS_H
#define FL_VULKAN_SHADERS_H

#include "probe/vulkan/descriptors.h"
#include "probe/vulkan/heap.h"
#include "record/format.h"
#include "spirv/rewrite.h"

/* A rewritten shader. Equal ones are the same, and last as long as the device. */
typedef struct {
    uint64_t hash;   /* of the original code and entry point */
    uint32_t number; /* as its samples give it */
    fl_stage stage;
    uint32_t column;
    uint32_t rows; /* of the record */
    fl_vk_layout layout;
    const char *name, *entry_point;
    fl_spv_result info; /* without the words */
    fl_vk_span slots;
    VkDeviceAddress top_cell; /* of its column: its slots, or the roster */
    VkDeviceAddress ranges;
    uint32_t seat;
} fl_vk_shader;

/* The shaders of a ray tracing pipeline read the same record, so one of them is bound for all. */
enum { FL_VK_BOUND_STAGES = FL_STAGE_RAY_GENERATION + 1 };
static inline fl_stage fl_vk_bound_as(fl_stage stage) {
    return FL_MIN(stage, FL_STAGE_RAY_GENERATION);
}

/* What a pipeline or a shader object runs. A stage is NULL if it was left unchanged. */
typedef struct {
    fl_vk_object object;
    const fl_vk_shader *stages[FL_VK_BOUND_STAGES];
} fl_vk_program;
/* Accepts a NULL shader. */
void fl_vk_add_to_program(fl_vk_program *program, const fl_vk_shader *shader);

/* One stage on its way to the driver. */
typedef struct {
    VkShaderStageFlagBits stage;
    const void *code; /* NULL if the program gave none */
    size_t size;
    const char *entry_point, *name;
    const fl_vk_layout *layout;
    const VkSpecializationInfo *constants;
    bool robust_storage, robust_uniform, robust_images, allow_early_tests;
    bool wide_indices;    /* it was made with the flag for 64-bit indexing */
    const char *obstacle; /* why it must stay as it is, if the caller knows */

    /* Set by fl_vk_rewrite. `result.words` is what to compile, or NULL for the original. */
    uint64_t hash;
    fl_spv_result result;
    const fl_vk_shader *shader;
} fl_vk_stage;

/* FL_STAGE_KERNEL for a stage that is not checked. */
fl_stage fl_vk_stage_of(VkShaderStageFlagBits stage);

/* Rewrites stages that run together. `whole` says that no others will join them. */
void fl_vk_rewrite(fl_vk_device *device, fl_vk_stage *stages, uint32_t count, bool whole);
/* Falls back to the original code of every stage. True if any had been rewritten. */
bool fl_vk_give_up(fl_vk_stage *stages, uint32_t count, const char *reason);
/* Frees what the stages hold. If `created`, first records what they cover. */
void fl_vk_finish(fl_vk_stage *stages, uint32_t count, bool created);

bool fl_vk_open_shaders(fl_vk_device *device);
void fl_vk_release_shaders(fl_vk_device *device);
/* NULL if no shader has that number. */
const fl_vk_shader *fl_vk_shader_numbered(fl_vk_device *device, uint32_t number);

/* modules.c: fills in a stage's code and name from wherever the program put them. */
void fl_vk_find_code(fl_vk_device *device, const VkPipelineShaderStageCreateInfo *info,
                     fl_vk_stage *stage);

/* coverage.c */
void fl_vk_record_coverage(const fl_vk_stage *stage);
/* What --only, --skip and reports call a shader. */
typedef struct {
    char text[17];
} fl_vk_hash_name;
fl_vk_hash_name fl_vk_name_hash(uint64_t hash);

#endif
