/* descriptors.h: what each descriptor holds, for findings, and its size, in a table for shaders.
 *
 * A set's table is always current, so it serves descriptors that are updated after they are bound,
 * and resources that are destroyed under submitted work. */
#ifndef FL_VULKAN_DESCRIPTORS_H
#define FL_VULKAN_DESCRIPTORS_H

#include "probe/vulkan/heap.h"
#include "probe/vulkan/resources.h"

enum { FL_VK_MOST_SETS = 32 };

typedef struct {
    uint32_t number;
    uint32_t count; /* 0 unless it can hold buffers or images */
    VkDescriptorType type;
    uint32_t first;         /* its first descriptor in a set */
    uint32_t first_dynamic; /* its first dynamic offset */
    uint32_t word;          /* at which it starts in a set's table */
    uint32_t inline_size;
    uint32_t variable; /* each set chooses its count */
} fl_vk_binding;

/* Both kinds of layout are interned: they outlive the program's objects, and compatible ones are
 * the same. */
typedef struct {
    uint32_t untracked; /* it is for descriptor buffers */
    uint32_t descriptor_count, dynamic_count, word_count, binding_count;
    fl_vk_binding bindings[]; /* by number */
} fl_vk_set_layout;

typedef struct {
    uint64_t push_end; /* of the program's own ranges */
    const fl_vk_set_layout *sets[FL_VK_MOST_SETS];
} fl_vk_layout;

/* layouts.c. These give NULL for what is not known. */
const fl_vk_set_layout *fl_vk_set_layout_of(fl_vk_device *device, VkDescriptorSetLayout handle);
const fl_vk_layout *fl_vk_layout_of(fl_vk_device *device, VkPipelineLayout handle);
fl_vk_layout fl_vk_describe_layout(fl_vk_device *device, const VkPipelineLayoutCreateInfo *info);
const fl_vk_binding *fl_vk_find_binding(const fl_vk_set_layout *layout, uint32_t number);
bool fl_vk_holds_resources(VkDescriptorType type);
bool fl_vk_is_dynamic(VkDescriptorType type);

typedef struct fl_vk_descriptor {
    struct fl_vk_descriptor *prev, *next; /* among its resource's users */
    struct fl_vk_set *set;                /* this and the next are NULL until it is written */
    uint32_t *entry;                      /* in the table */
    fl_vk_resource *resource;             /* NULL if it is null or not known */
    VkDeviceSize offset, size;            /* of a buffer's range; else 0 */
} fl_vk_descriptor;

typedef struct fl_vk_set {
    fl_vk_member member;       /* unused for push descriptors */
    struct fl_vk_set *earlier; /* pushed in the same command buffer */
    fl_vk_device *device;
    const fl_vk_set_layout *layout;
    fl_vk_span table;
    uint32_t count;
    uint32_t flags; /* as in the table, which is slow to read */
    bool written;
    fl_vk_descriptor descriptors[];
} fl_vk_set;

static inline size_t fl_vk_set_size(uint32_t descriptor_count) {
    return sizeof(fl_vk_set) + descriptor_count * sizeof(fl_vk_descriptor);
}

/* tables.c. `count` is the set's number of descriptors. */
size_t fl_vk_table_size(const fl_vk_set_layout *layout, uint32_t count);
/* Fills in a new table, in which every descriptor has that size. */
void fl_vk_start_table(const fl_vk_set_layout *layout, uint32_t count, uint32_t size,
                       uint32_t *words);
uint32_t fl_vk_binding_count(const fl_vk_set *set, const fl_vk_binding *binding);

/* A place in a set. An update runs on into the following bindings. */
typedef struct {
    fl_vk_set *set;
    const fl_vk_binding *binding;
    uint32_t element;
} fl_vk_place;
/* Accepts a NULL set. */
fl_vk_place fl_vk_place_in(fl_vk_set *set, uint32_t binding, uint32_t element);

/* Hold the device's lock for the rest. The first two move on to the next place. */
fl_vk_descriptor *fl_vk_next_descriptor(fl_vk_place *place); /* NULL past the end */
/* A NULL `value` makes it unwritten. False past the end. */
bool fl_vk_write_descriptor(fl_vk_place *place, const fl_vk_descriptor *value);
void fl_vk_publish_descriptor(const fl_vk_descriptor *descriptor);
void fl_vk_empty_set(fl_vk_set *set);

typedef struct {
    fl_vk_object object;
    VkPipelineBindPoint point;
    uint32_t count;
    VkDescriptorUpdateTemplateEntry entries[];
} fl_vk_template;

/* updates.c. These accept a NULL set. */
void fl_vk_apply_write(fl_vk_set *set, const VkWriteDescriptorSet *write);
void fl_vk_apply_template(fl_vk_set *set, const fl_vk_template *template, const void *data);
void fl_vk_copy_descriptors(fl_vk_place to, fl_vk_place from, uint32_t count);

#endif
