/* descriptors.c: layouts, descriptor sets and push constants.
 *
 * "update": write, template, copy, push, push_template, buffer for a descriptor buffer, or late for
 * after the commands are recorded     "partial": the bindings are partially bound
 * "sets": how many      "push": [words]
 * "spare": the last binding has a variable count, and its layout allows this many more */
#include "player.h"

enum { MOST_PUSHED = 1024 };

static bool pushed(const scene *s) {
    return is(s->json, "update", "push") || is(s->json, "update", "push_template");
}

static void create_layouts(scene *s) {
    contents c;
    bool late = is(s->json, "update", "late");
    VkDescriptorBindingFlags flags[MOST];
    for (int i = 0; i < MOST; i++)
        flags[i] = (late ? VK_DESCRIPTOR_BINDING_UPDATE_AFTER_BIND_BIT : 0) |
                   (flag(s->json, "partial") ? VK_DESCRIPTOR_BINDING_PARTIALLY_BOUND_BIT : 0);
    for (uint32_t set = 0; set < s->set_count; set++) {
        read_set(s, set, &c);
        if (number(s->json, "spare", 0)) {
            c.bindings[c.count - 1].descriptorCount += (uint32_t)number(s->json, "spare", 0);
            flags[c.count - 1] |= VK_DESCRIPTOR_BINDING_VARIABLE_DESCRIPTOR_COUNT_BIT;
        }
        VkDescriptorSetLayoutBindingFlagsCreateInfo each = {
            VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_BINDING_FLAGS_CREATE_INFO, NULL, c.count,
            flags};
        VkDescriptorSetLayoutCreateInfo info = {VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                                                *flags ? &each : NULL, 0, c.count, c.bindings};
        info.flags |= late ? VK_DESCRIPTOR_SET_LAYOUT_CREATE_UPDATE_AFTER_BIND_POOL_BIT : 0;
        info.flags |= pushed(s) ? VK_DESCRIPTOR_SET_LAYOUT_CREATE_PUSH_DESCRIPTOR_BIT_KHR : 0;
        info.flags |= is(s->json, "update", "buffer")
                          ? VK_DESCRIPTOR_SET_LAYOUT_CREATE_DESCRIPTOR_BUFFER_BIT_EXT
                          : 0;
        MUST(vkCreateDescriptorSetLayout(s->g->device, &info, NULL, &s->set_layouts[set]));
    }
    s->push_range = (VkPushConstantRange){s->stages, 0,
                                          4 * read_words(s, json_object_get(s->json, "push"),
                                                         (uint32_t[MOST_PUSHED]){0}, MOST_PUSHED)};
    s->layout = create_layout(s, s->set_count);
}

VkPipelineLayout create_layout(const scene *s, uint32_t sets) {
    VkPipelineLayoutCreateInfo info = {VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                       NULL,
                                       0,
                                       sets,
                                       s->set_layouts,
                                       s->push_range.size > 0,
                                       &s->push_range};
    VkPipelineLayout layout;
    MUST(vkCreatePipelineLayout(s->g->device, &info, NULL, &layout));
    return layout;
}

static void create_pool(scene *s) {
    VkDescriptorPoolSize sizes[8] = {{VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER, 64},
                                     {VK_DESCRIPTOR_TYPE_STORAGE_IMAGE, 64},
                                     {VK_DESCRIPTOR_TYPE_STORAGE_TEXEL_BUFFER, 64},
                                     {VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, 64},
                                     {VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 64},
                                     {VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER_DYNAMIC, 8},
                                     {VK_DESCRIPTOR_TYPE_STORAGE_BUFFER_DYNAMIC, 8},
                                     {VK_DESCRIPTOR_TYPE_INLINE_UNIFORM_BLOCK, 256}};
    VkDescriptorPoolInlineUniformBlockCreateInfo blocks = {
        VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_INLINE_UNIFORM_BLOCK_CREATE_INFO, NULL, 1};
    VkDescriptorPoolCreateInfo info = {
        VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
        &blocks,
        is(s->json, "update", "late") ? VK_DESCRIPTOR_POOL_CREATE_UPDATE_AFTER_BIND_BIT : 0,
        2 * MOST,
        8,
        sizes};
    MUST(vkCreateDescriptorPool(s->g->device, &info, NULL, &s->pool));
}

static VkDescriptorSet allocate(const scene *s, uint32_t set) {
    VkDescriptorSet handle;
    contents c;
    read_set(s, set, &c);
    VkDescriptorSetVariableDescriptorCountAllocateInfo chosen = {
        VK_STRUCTURE_TYPE_DESCRIPTOR_SET_VARIABLE_DESCRIPTOR_COUNT_ALLOCATE_INFO, NULL, 1,
        c.count ? &c.bindings[c.count - 1].descriptorCount : NULL};
    VkDescriptorSetAllocateInfo info = {VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                        number(s->json, "spare", 0) ? &chosen : NULL, s->pool, 1,
                                        &s->set_layouts[set]};
    MUST(vkAllocateDescriptorSets(s->g->device, &info, &handle));
    return handle;
}

static void fill_set(scene *s, uint32_t set) {
    VkDevice device = s->g->device;
    contents c;
    bool in_buffer = is(s->json, "update", "buffer");
    if (!pushed(s) && !in_buffer)
        s->sets[set] = allocate(s, set);
    read_set(s, set, &c);
    if (in_buffer)
        fill_descriptor_buffer(s, &c);
    if (is(s->json, "update", "template") || is(s->json, "update", "push_template")) {
        VkDescriptorUpdateTemplateCreateInfo info = {
            VK_STRUCTURE_TYPE_DESCRIPTOR_UPDATE_TEMPLATE_CREATE_INFO,
            NULL,
            0,
            c.write_count,
            c.entries,
            pushed(s) ? VK_DESCRIPTOR_UPDATE_TEMPLATE_TYPE_PUSH_DESCRIPTORS_KHR
                      : VK_DESCRIPTOR_UPDATE_TEMPLATE_TYPE_DESCRIPTOR_SET,
            s->set_layouts[set],
            s->point,
            s->layout,
            set};
        MUST(vkCreateDescriptorUpdateTemplate(device, &info, NULL, &s->templates[set]));
    }
    if (!s->sets[set])
        return;
    /* A late update replaces descriptors of the smallest size. */
    for (uint32_t i = 0; is(s->json, "update", "late") && i < c.write_count; i++)
        c.data[i].buffer.range = 4;
    if (s->templates[set])
        vkUpdateDescriptorSetWithTemplate(device, s->sets[set], s->templates[set], c.data);
    else
        vkUpdateDescriptorSets(device, c.write_count, c.writes, 0, NULL);
    if (is(s->json, "update", "copy"))
        s->sets[set] = allocate(s, set);
    for (const VkWriteDescriptorSet *w = c.writes;
         w < c.writes + c.write_count && w->dstSet != s->sets[set]; w++) {
        VkCopyDescriptorSet copy = {VK_STRUCTURE_TYPE_COPY_DESCRIPTOR_SET,
                                    NULL,
                                    w->dstSet,
                                    w->dstBinding,
                                    w->dstArrayElement,
                                    s->sets[set],
                                    w->dstBinding,
                                    w->dstArrayElement,
                                    w->descriptorCount};
        vkUpdateDescriptorSets(device, 0, NULL, 1, &copy);
    }
}

void create_descriptors(scene *s) {
    s->set_count = (uint32_t)number(s->json, "sets", 1);
    create_layouts(s);
    create_pool(s);
    for (uint32_t set = 0; set < s->set_count; set++)
        fill_set(s, set);
}

void update_late(const scene *s) {
    contents c;
    for (uint32_t set = 0; is(s->json, "update", "late") && set < s->set_count; set++) {
        read_set(s, set, &c);
        vkUpdateDescriptorSets(s->g->device, c.write_count, c.writes, 0, NULL);
    }
}

void bind_descriptors(const scene *s, VkCommandBuffer commands) {
    contents c;
    for (uint32_t set = 0; set < s->set_count; set++) {
        read_set(s, set, &c);
        if (s->descriptor_buffer)
            bind_descriptor_buffer(s, commands);
        else if (!pushed(s))
            vkCmdBindDescriptorSets(commands, s->point, s->layout, set, 1, &s->sets[set],
                                    c.dynamic_count, c.dynamic_offsets);
        else if (s->templates[set])
            PROC(s->g, vkCmdPushDescriptorSetWithTemplateKHR)(commands, s->templates[set],
                                                              s->layout, set, c.data);
        else
            for (uint32_t i = 0; i < c.write_count;
                 i++) /* one at a time: each push must keep the others */
                PROC(s->g, vkCmdPushDescriptorSetKHR)(commands, s->point, s->layout, set, 1,
                                                      &c.writes[i]);
    }
    uint32_t words[MOST_PUSHED];
    read_words(s, json_object_get(s->json, "push"), words, MOST_PUSHED);
    if (s->push_range.size)
        vkCmdPushConstants(commands, s->layout, s->stages, 0, s->push_range.size, words);
}

void destroy_descriptors(const scene *s) {
    for (uint32_t set = 0; set < s->set_count; set++) {
        vkDestroyDescriptorUpdateTemplate(s->g->device, s->templates[set], NULL);
        vkDestroyDescriptorSetLayout(s->g->device, s->set_layouts[set], NULL);
    }
    vkDestroyBuffer(s->g->device, s->descriptor_buffer, NULL);
    vkFreeMemory(s->g->device, s->descriptor_memory, NULL);
    vkDestroyDescriptorPool(s->g->device, s->pool, NULL);
    vkDestroyPipelineLayout(s->g->device, s->layout, NULL);
}
