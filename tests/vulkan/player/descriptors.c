/* descriptors.c: layouts, descriptors and push constants.
 *
 * "bindings": [{"set", "binding", "uniform": bool, "dynamic": offset, "inline": bytes,
 *               "ranges": [{"buffer": index or absent for null, "offset", "range"}...]}]
 * "update": write, template, copy, push, push_template, or late for after the commands are recorded
 * "sets": how many, if more than the bindings use      "push": [words] */
#include "player.h"

typedef struct {
    uint32_t count;
    VkDescriptorSetLayoutBinding bindings[MOST];
    VkWriteDescriptorSet writes[MOST];
    VkDescriptorUpdateTemplateEntry entries[MOST];
    VkDescriptorBufferInfo ranges[MOST][MOST];
    uint32_t dynamic_count, dynamic_offsets[MOST];
} contents;

static VkDescriptorType type_of(const json_t *binding) {
    if (json_object_get(binding, "inline"))
        return VK_DESCRIPTOR_TYPE_INLINE_UNIFORM_BLOCK;
    if (json_object_get(binding, "dynamic"))
        return flag(binding, "uniform") ? VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER_DYNAMIC
                                        : VK_DESCRIPTOR_TYPE_STORAGE_BUFFER_DYNAMIC;
    return flag(binding, "uniform") ? VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER
                                    : VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
}

static void read_set(const scene *s, uint32_t set, contents *c) {
    static uint32_t ones[64] = {1, 1, 1, 1, 1, 1, 1, 1};
    static VkWriteDescriptorSetInlineUniformBlock inline_data = {
        VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET_INLINE_UNIFORM_BLOCK, .pData = ones};
    size_t i;
    size_t n;
    json_t *binding;
    json_t *range;
    c->count = c->dynamic_count = 0;
    json_array_foreach (json_object_get(s->json, "bindings"), i, binding) {
        if (number(binding, "set", 0) != set)
            continue;
        uint32_t at = c->count++;
        json_array_foreach (json_object_get(binding, "ranges"), n, range)
            c->ranges[at][n] = (VkDescriptorBufferInfo){
                json_object_get(range, "buffer") ? s->buffers[number(range, "buffer", 0)]
                                                 : VK_NULL_HANDLE,
                number(range, "offset", 0), number(range, "range", VK_WHOLE_SIZE)};
        uint32_t index = (uint32_t)number(binding, "binding", i);
        uint32_t count = (uint32_t)number(binding, "inline", n);
        VkDescriptorType type = type_of(binding);
        bool is_inline = type == VK_DESCRIPTOR_TYPE_INLINE_UNIFORM_BLOCK;
        if (is_inline)
            inline_data.dataSize = count;
        if (json_object_get(binding, "dynamic"))
            c->dynamic_offsets[c->dynamic_count++] = (uint32_t)number(binding, "dynamic", 0);
        c->bindings[at] = (VkDescriptorSetLayoutBinding){index, type, count, s->stages};
        c->writes[at] = (VkWriteDescriptorSet){VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                               is_inline ? &inline_data : NULL,
                                               s->sets[set],
                                               index,
                                               0,
                                               count,
                                               type,
                                               .pBufferInfo = c->ranges[at]};
        c->entries[at] = (VkDescriptorUpdateTemplateEntry){
            index, 0, count, type, at * sizeof *c->ranges, sizeof **c->ranges};
    }
}

static bool pushed(const scene *s) {
    return is(s->json, "update", "push") || is(s->json, "update", "push_template");
}

static void create_layouts(scene *s) {
    contents c;
    bool late = is(s->json, "update", "late");
    VkDescriptorBindingFlags flags[MOST];
    for (int i = 0; i < MOST; i++)
        flags[i] = VK_DESCRIPTOR_BINDING_UPDATE_AFTER_BIND_BIT;
    for (uint32_t set = 0; set < s->set_count; set++) {
        read_set(s, set, &c);
        VkDescriptorSetLayoutBindingFlagsCreateInfo each = {
            VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_BINDING_FLAGS_CREATE_INFO, NULL, c.count,
            flags};
        VkDescriptorSetLayoutCreateInfo info = {VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                                                late ? &each : NULL, 0, c.count, c.bindings};
        info.flags |= late ? VK_DESCRIPTOR_SET_LAYOUT_CREATE_UPDATE_AFTER_BIND_POOL_BIT : 0;
        info.flags |= pushed(s) ? VK_DESCRIPTOR_SET_LAYOUT_CREATE_PUSH_DESCRIPTOR_BIT_KHR : 0;
        MUST(vkCreateDescriptorSetLayout(s->g->device, &info, NULL, &s->set_layouts[set]));
    }
    s->push_range = (VkPushConstantRange){
        s->stages, 0, 4 * (uint32_t)json_array_size(json_object_get(s->json, "push"))};
    VkPipelineLayoutCreateInfo info = {VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                       NULL,
                                       0,
                                       s->set_count,
                                       s->set_layouts,
                                       s->push_range.size > 0,
                                       &s->push_range};
    MUST(vkCreatePipelineLayout(s->g->device, &info, NULL, &s->layout));
}

static void create_pool(scene *s) {
    VkDescriptorPoolSize sizes[5] = {{VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, 64},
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
        5,
        sizes};
    MUST(vkCreateDescriptorPool(s->g->device, &info, NULL, &s->pool));
}

static VkDescriptorSet allocate(const scene *s, uint32_t set) {
    VkDescriptorSet handle;
    VkDescriptorSetAllocateInfo info = {VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO, NULL,
                                        s->pool, 1, &s->set_layouts[set]};
    MUST(vkAllocateDescriptorSets(s->g->device, &info, &handle));
    return handle;
}

static void fill_set(scene *s, uint32_t set) {
    VkDevice device = s->g->device;
    contents c;
    if (!pushed(s))
        s->sets[set] = allocate(s, set);
    read_set(s, set, &c);
    if (is(s->json, "update", "template") || is(s->json, "update", "push_template")) {
        VkDescriptorUpdateTemplateCreateInfo info = {
            VK_STRUCTURE_TYPE_DESCRIPTOR_UPDATE_TEMPLATE_CREATE_INFO,
            NULL,
            0,
            c.count,
            c.entries,
            pushed(s) ? VK_DESCRIPTOR_UPDATE_TEMPLATE_TYPE_PUSH_DESCRIPTORS_KHR
                      : VK_DESCRIPTOR_UPDATE_TEMPLATE_TYPE_DESCRIPTOR_SET,
            s->set_layouts[set],
            s->point,
            s->layout,
            set};
        MUST(vkCreateDescriptorUpdateTemplate(device, &info, NULL, &s->templates[set]));
    }
    if (pushed(s))
        return;
    /* A late update replaces descriptors of the smallest size. */
    for (uint32_t i = 0; is(s->json, "update", "late") && i < c.count; i++)
        for (uint32_t n = 0; n < c.writes[i].descriptorCount; n++)
            c.ranges[i][n].range = 4;
    if (s->templates[set])
        vkUpdateDescriptorSetWithTemplate(device, s->sets[set], s->templates[set], c.ranges);
    else
        vkUpdateDescriptorSets(device, c.count, c.writes, 0, NULL);
    if (is(s->json, "update", "copy"))
        s->sets[set] = allocate(s, set);
    for (const VkWriteDescriptorSet *w = c.writes;
         w < c.writes + c.count && w->dstSet != s->sets[set]; w++) {
        VkCopyDescriptorSet copy = {VK_STRUCTURE_TYPE_COPY_DESCRIPTOR_SET,
                                    NULL,
                                    w->dstSet,
                                    w->dstBinding,
                                    0,
                                    s->sets[set],
                                    w->dstBinding,
                                    0,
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
        vkUpdateDescriptorSets(s->g->device, c.count, c.writes, 0, NULL);
    }
}

void bind_descriptors(const scene *s, VkCommandBuffer commands) {
    contents c;
    for (uint32_t set = 0; set < s->set_count; set++) {
        read_set(s, set, &c);
        if (!pushed(s))
            vkCmdBindDescriptorSets(commands, s->point, s->layout, set, 1, &s->sets[set],
                                    c.dynamic_count, c.dynamic_offsets);
        else if (s->templates[set])
            PROC(s->g, vkCmdPushDescriptorSetWithTemplateKHR)(commands, s->templates[set],
                                                              s->layout, set, c.ranges);
        else
            for (uint32_t i = 0; i < c.count;
                 i++) /* one at a time: each push must keep the others */
                PROC(s->g, vkCmdPushDescriptorSetKHR)(commands, s->point, s->layout, set, 1,
                                                      &c.writes[i]);
    }
    uint32_t words[1024];
    for (uint32_t i = 0; i < s->push_range.size / 4; i++)
        words[i] = item(s->json, "push", i, 0);
    if (s->push_range.size)
        vkCmdPushConstants(commands, s->layout, s->stages, 0, s->push_range.size, words);
}

void destroy_descriptors(const scene *s) {
    for (uint32_t set = 0; set < s->set_count; set++) {
        vkDestroyDescriptorUpdateTemplate(s->g->device, s->templates[set], NULL);
        vkDestroyDescriptorSetLayout(s->g->device, s->set_layouts[set], NULL);
    }
    vkDestroyDescriptorPool(s->g->device, s->pool, NULL);
    vkDestroyPipelineLayout(s->g->device, s->layout, NULL);
}
