/* descriptors.h: which range of which buffer each descriptor holds.
 *
 * This gives findings their names, and uniform buffers their sizes. Wherever the layer has lost
 * track, a size is unknown and the access is let through. */
#ifndef FL_VULKAN_DESCRIPTORS_H
#define FL_VULKAN_DESCRIPTORS_H

#include "probe/vulkan/objects.h"

enum { FL_VK_MOST_SETS = 32 };

typedef struct {
    uint32_t number, count;
    VkDescriptorType type;
    uint32_t first;         /* its first descriptor in a set, if it can hold buffers */
    uint32_t first_dynamic; /* its first dynamic offset */
    VkDescriptorBindingFlags flags;
} fl_vk_binding;

/* Both kinds of layout are interned, so they outlive the program's objects. */
typedef struct {
    VkDescriptorSetLayoutCreateFlags flags;
    uint32_t descriptor_count, dynamic_count, binding_count;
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
bool fl_vk_holds_buffers(VkDescriptorType type);
bool fl_vk_is_dynamic(VkDescriptorType type);

typedef struct {
    VkBuffer buffer;
    VkDeviceSize offset;
    VkDeviceSize size; /* 0 if it is unknown, unwritten or null */
} fl_vk_descriptor;

typedef struct {
    fl_vk_member member; /* unused for push descriptors */
    const fl_vk_set_layout *layout;
    uint32_t count;
    _Atomic uint32_t version; /* changes with every update */
    fl_vk_descriptor descriptors[];
} fl_vk_set;

static inline size_t fl_vk_set_size(uint32_t descriptor_count) {
    return sizeof(fl_vk_set) + descriptor_count * sizeof(fl_vk_descriptor);
}

/* sets.c: the descriptors from an element of a binding to the end of the set, since an update runs
 * on into the following bindings. Shortens `*count` to what is there. Accepts a NULL set. */
fl_vk_descriptor *fl_vk_descriptors_at(fl_vk_set *set, uint32_t binding, uint32_t element,
                                       uint32_t *count);

typedef struct {
    fl_vk_object object;
    VkPipelineBindPoint point;
    uint32_t count;
    VkDescriptorUpdateTemplateEntry entries[];
} fl_vk_template;

/* updates.c. Both accept a NULL set. */
void fl_vk_apply_write(fl_vk_device *device, fl_vk_set *set, const VkWriteDescriptorSet *write);
void fl_vk_apply_template(fl_vk_device *device, fl_vk_set *set, const fl_vk_template *template,
                          const void *data);

#endif
