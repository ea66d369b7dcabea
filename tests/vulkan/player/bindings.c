/* bindings.c: what a scene wants in each descriptor set.
 *
 * "bindings": [{"set", "binding", "uniform": bool, "dynamic": offset, "inline": bytes,
 *               "type": sampled, image or texels, "ranges": [one for each element]}]
 * An element is {"buffer": index, "offset", "range"}, {"image": index}, {} for null, or null to
 * leave it unwritten. */
#include "player.h"

static VkDescriptorType type_of(const json_t *binding) {
    if (text(binding, "type"))
        return is(binding, "type", "sampled") ? VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER
               : is(binding, "type", "image") ? VK_DESCRIPTOR_TYPE_STORAGE_IMAGE
                                              : VK_DESCRIPTOR_TYPE_STORAGE_TEXEL_BUFFER;
    if (json_object_get(binding, "inline"))
        return VK_DESCRIPTOR_TYPE_INLINE_UNIFORM_BLOCK;
    if (json_object_get(binding, "dynamic"))
        return flag(binding, "uniform") ? VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER_DYNAMIC
                                        : VK_DESCRIPTOR_TYPE_STORAGE_BUFFER_DYNAMIC;
    return flag(binding, "uniform") ? VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER
                                    : VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
}

static descriptor_data data_of(const scene *s, const json_t *binding, const json_t *element) {
    uint64_t buffer = number(element, "buffer", MOST);
    if (is(binding, "type", "texels"))
        return (descriptor_data){.texels = s->texel_views[buffer % MOST]};
    if (text(binding, "type"))
        return (descriptor_data){.image = {s->sampler,
                                           s->images[number(element, "image", MOST - 1)].view,
                                           VK_IMAGE_LAYOUT_GENERAL}};
    return (descriptor_data){.buffer = {buffer < MOST ? s->buffers[buffer] : VK_NULL_HANDLE,
                                        number(element, "offset", 0),
                                        number(element, "range", VK_WHOLE_SIZE)}};
}

static void add_write(contents *c, VkDescriptorSet set, const VkDescriptorSetLayoutBinding *binding,
                      uint32_t element, descriptor_data value) {
    uint32_t at = c->write_count++;
    descriptor_data *data = &c->data[at];
    *data = value;
    c->writes[at] = (VkWriteDescriptorSet){VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                           NULL,
                                           set,
                                           binding->binding,
                                           element,
                                           1,
                                           binding->descriptorType,
                                           &data->image,
                                           &data->buffer,
                                           &data->texels};
    c->entries[at] = (VkDescriptorUpdateTemplateEntry){
        binding->binding, element, 1, binding->descriptorType, at * sizeof *data, sizeof *data};
}

void read_set(const scene *s, uint32_t set, contents *c) {
    static uint32_t ones[64] = {1, 1, 1, 1, 1, 1, 1, 1};
    static VkWriteDescriptorSetInlineUniformBlock inline_data = {
        VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET_INLINE_UNIFORM_BLOCK, .pData = ones};
    size_t i;
    size_t n;
    json_t *binding;
    json_t *element;
    c->count = c->write_count = c->dynamic_count = 0;
    json_array_foreach (json_object_get(s->json, "bindings"), i, binding) {
        if (number(binding, "set", 0) != set)
            continue;
        const json_t *elements = json_object_get(binding, "ranges");
        VkDescriptorSetLayoutBinding *layout = &c->bindings[c->count++];
        *layout = (VkDescriptorSetLayoutBinding){
            (uint32_t)number(binding, "binding", i), type_of(binding),
            (uint32_t)number(binding, "inline", json_array_size(elements)), s->stages};
        json_array_foreach (elements, n, element)
            if (!json_is_null(element))
                add_write(c, s->sets[set], layout, (uint32_t)n, data_of(s, binding, element));
        if (layout->descriptorType == VK_DESCRIPTOR_TYPE_INLINE_UNIFORM_BLOCK) {
            add_write(c, s->sets[set], layout, 0, (descriptor_data){0});
            c->writes[c->write_count - 1].pNext = &inline_data;
            c->writes[c->write_count - 1].descriptorCount = inline_data.dataSize =
                layout->descriptorCount;
        }
        if (json_object_get(binding, "dynamic"))
            c->dynamic_offsets[c->dynamic_count++] = (uint32_t)number(binding, "dynamic", 0);
    }
}
