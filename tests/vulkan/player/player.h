/* player.h: an ordinary Vulkan program whose work is described in JSON, for tests and benchmarks.
 *
 * usage: player FILE    FILE has {"features": [NAME...], "scenes": [SCENE...]}
 * Each file says which keys of a scene it reads. One line of JSON is printed for each scene. */
#ifndef PLAYER_H
#define PLAYER_H

#include <jansson.h>
#include <string.h>

#include "steps.h"

enum { UNSUPPORTED = 77, MOST = 16 };

typedef struct {
    VkImage image;
    VkImageView view;
    VkDeviceMemory memory;
} picture;

typedef union {
    VkDescriptorBufferInfo buffer;
    VkDescriptorImageInfo image;
    VkBufferView texels;
} descriptor_data;

/* One set, with a write and a template entry for each element. */
typedef struct {
    uint32_t count, write_count, dynamic_count;
    VkDescriptorSetLayoutBinding bindings[MOST];
    VkWriteDescriptorSet writes[4 * MOST];
    VkDescriptorUpdateTemplateEntry entries[4 * MOST];
    descriptor_data data[4 * MOST];
    uint32_t dynamic_offsets[MOST];
} contents;

typedef struct {
    gpu *g;
    const json_t *json;
    bool graphics;
    VkPipelineBindPoint point;
    VkShaderStageFlags stages;

    /* memory.c */
    VkBuffer buffers[MOST], whole, staging;
    VkDeviceSize offsets[MOST], sizes[MOST], size;
    VkDeviceMemory memory, staging_memory;
    uint32_t *host;
    VkBufferView texel_views[MOST];

    /* images.c */
    picture images[MOST];
    VkSampler sampler;

    /* descriptors.c */
    uint32_t set_count;
    VkDescriptorSetLayout set_layouts[MOST];
    VkPushConstantRange push_range;
    VkPipelineLayout layout;
    VkDescriptorPool pool;
    VkDescriptorSet sets[MOST];
    VkDescriptorUpdateTemplate templates[MOST];
    VkBuffer descriptor_buffer;
    VkDeviceMemory descriptor_memory;

    /* shaders.c */
    uint32_t stage_count;
    VkShaderStageFlagBits stage_bits[MOST];
    VkPipeline pipeline, libraries[MOST];
    void *objects[MOST];

    /* ray_world.c */
    VkAccelerationStructureKHR structures[2];
    VkBuffer ray_buffer;
    VkDeviceMemory ray_memory;
    VkStridedDeviceAddressRegionKHR regions[4];

    /* targets.c */
    picture targets[2];
} scene;

static inline const char *text(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

static inline bool is(const json_t *object, const char *key, const char *value) {
    return text(object, key) && !strcmp(text(object, key), value);
}

static inline bool flag(const json_t *object, const char *key) {
    return json_is_true(json_object_get(object, key));
}

static inline uint64_t number(const json_t *object, const char *key, uint64_t otherwise) {
    const json_t *value = json_object_get(object, key);
    return value ? (uint64_t)json_integer_value(value) : otherwise;
}

static inline uint32_t item(const json_t *object, const char *key, size_t index,
                            uint32_t otherwise) {
    const json_t *value = json_array_get(json_object_get(object, key), index);
    return value ? (uint32_t)json_integer_value(value) : otherwise;
}

_Noreturn void unsupported(const char *what);
double milliseconds(void);

gpu open_device(const json_t *features);

void create_buffers(scene *s, bool addresses);
json_t *read_buffers(const scene *s);
void destroy_buffers_early(scene *s);
void destroy_buffers(const scene *s);
/* Each value is a word, or {"address_of": buffer, "plus"} for two. Returns how many words that is.
 */
uint32_t read_words(const scene *s, const json_t *values, uint32_t *words, size_t room);

picture create_picture(const gpu *g, VkCommandBuffer commands, VkExtent2D size, VkFormat format,
                       VkImageUsageFlags usage);
void destroy_picture(const gpu *g, const picture *p);
void create_images(scene *s);
void destroy_images_early(scene *s);
void destroy_images(const scene *s);

void read_set(const scene *s, uint32_t set, contents *c);
void fill_descriptor_buffer(scene *s, const contents *c);
void bind_descriptor_buffer(const scene *s, VkCommandBuffer commands);

void create_descriptors(scene *s);
VkPipelineLayout create_layout(const scene *s, uint32_t sets);
void bind_descriptors(const scene *s, VkCommandBuffer commands);
void update_late(const scene *s);
void destroy_descriptors(const scene *s);

VkShaderStageFlags stages_of(const json_t *json);
/* Returns the milliseconds that the driver took. */
double create_shaders(scene *s);
void bind_shaders(const scene *s, VkCommandBuffer commands);
void destroy_shaders(const scene *s);

void create_objects(scene *s, const VkShaderModuleCreateInfo *code);
void bind_objects(const scene *s, VkCommandBuffer commands);
void destroy_objects(const scene *s);

void create_ray_pipeline(scene *s, const VkPipelineShaderStageCreateInfo *stages);
/* `groups` are those of the pipeline, each the kind of its first shader. */
void create_ray_world(scene *s, const VkShaderStageFlagBits *groups, uint32_t count);
void trace_rays(const scene *s, VkCommandBuffer commands, const uint32_t *grid);
void destroy_ray_world(const scene *s);

extern const VkFormat target_formats[2];
VkRect2D target_area(const scene *s);
void create_targets(scene *s);
void begin_drawing(const scene *s, VkCommandBuffer commands);
/* Copies the picture into the last buffer. */
void copy_picture(const scene *s, VkCommandBuffer commands);
void destroy_targets(const scene *s);

#endif
