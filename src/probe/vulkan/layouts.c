/* layouts.c: descriptor set layouts and pipeline layouts. */
#include <stdlib.h>

#include "probe/vulkan/chain.h"
#include "probe/vulkan/descriptors.h"
#include "spirv/channel.h"

typedef struct {
    fl_vk_object object;
    const void *description;
} tracked_layout;

static const void *description_of(const tracked_layout *tracked) {
    return tracked ? tracked->description : NULL;
}

static void describe(fl_vk_device *device, uint64_t key, const void *description, size_t size) {
    tracked_layout *tracked = fl_vk_track(device, key, sizeof *tracked);
    if (tracked)
        tracked->description = fl_vk_intern(device, description, size);
}

const fl_vk_set_layout *fl_vk_set_layout_of(fl_vk_device *device, VkDescriptorSetLayout handle) {
    return description_of(fl_vk_find(device, DESCRIPTOR_SET_LAYOUT, handle));
}

const fl_vk_layout *fl_vk_layout_of(fl_vk_device *device, VkPipelineLayout handle) {
    return description_of(fl_vk_find(device, PIPELINE_LAYOUT, handle));
}

bool fl_vk_is_dynamic(VkDescriptorType type) {
    return type == VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER_DYNAMIC ||
           type == VK_DESCRIPTOR_TYPE_STORAGE_BUFFER_DYNAMIC;
}

bool fl_vk_holds_resources(VkDescriptorType type) {
    return (type >= VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER &&
            type <= VK_DESCRIPTOR_TYPE_INPUT_ATTACHMENT) ||
           type == VK_DESCRIPTOR_TYPE_MUTABLE_EXT;
}

static int by_number(const void *a, const void *b) {
    return FL_COMPARE(((const fl_vk_binding *)a)->number, ((const fl_vk_binding *)b)->number);
}

const fl_vk_binding *fl_vk_find_binding(const fl_vk_set_layout *layout, uint32_t number) {
    if (layout && number < layout->binding_count && layout->bindings[number].number == number)
        return &layout->bindings[number];
    return layout ? bsearch(&(fl_vk_binding){number}, layout->bindings, layout->binding_count,
                            sizeof(fl_vk_binding), by_number)
                  : NULL;
}

static void read_bindings(fl_vk_set_layout *layout, const VkDescriptorSetLayoutCreateInfo *info) {
    const VkDescriptorSetLayoutBindingFlagsCreateInfo *flags = fl_vk_chain_find(
        info->pNext, VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_BINDING_FLAGS_CREATE_INFO);
    layout->untracked =
        (info->flags & VK_DESCRIPTOR_SET_LAYOUT_CREATE_DESCRIPTOR_BUFFER_BIT_EXT) != 0;
    layout->binding_count = info->bindingCount;
    for (uint32_t i = 0; i < info->bindingCount; i++) {
        const VkDescriptorSetLayoutBinding *from = &info->pBindings[i];
        layout->bindings[i] = (fl_vk_binding){
            from->binding, fl_vk_holds_resources(from->descriptorType) ? from->descriptorCount : 0,
            from->descriptorType,
            .variable =
                flags && i < flags->bindingCount &&
                (flags->pBindingFlags[i] & VK_DESCRIPTOR_BINDING_VARIABLE_DESCRIPTOR_COUNT_BIT)};
        if (from->descriptorType == VK_DESCRIPTOR_TYPE_INLINE_UNIFORM_BLOCK)
            layout->bindings[i].inline_size = from->descriptorCount;
    }
    qsort(layout->bindings, layout->binding_count, sizeof *layout->bindings, by_number);
    for (fl_vk_binding *binding = layout->bindings;
         binding < layout->bindings + layout->binding_count; binding++) {
        binding->first = layout->descriptor_count;
        binding->first_dynamic = layout->dynamic_count;
        binding->word = FL_MAX(layout->word_count, FL_CHANNEL_FLAGS_WORD + 1);
        layout->descriptor_count += binding->count;
        layout->dynamic_count += fl_vk_is_dynamic(binding->type) ? binding->count : 0;
        if (binding->inline_size || binding->count)
            layout->word_count = binding->word + 2 + (binding->inline_size ? 1 : binding->count);
    }
}

static VKAPI_ATTR VkResult VKAPI_CALL
hook_CreateDescriptorSetLayout(VkDevice handle, const VkDescriptorSetLayoutCreateInfo *info,
                               const VkAllocationCallbacks *allocator, VkDescriptorSetLayout *out) {
    fl_vk_device *device = fl_vk_device_of(handle);
    VkResult result = device->next.CreateDescriptorSetLayout(handle, info, allocator, out);
    size_t size = sizeof(fl_vk_set_layout) + info->bindingCount * sizeof(fl_vk_binding);
    fl_vk_set_layout *layout = result == VK_SUCCESS ? calloc(1, size) : NULL;
    if (layout) {
        read_bindings(layout, info);
        describe(device, FL_VK_KEY(DESCRIPTOR_SET_LAYOUT, *out), layout, size);
    }
    free(layout);
    return result;
}

fl_vk_layout fl_vk_describe_layout(fl_vk_device *device, const VkPipelineLayoutCreateInfo *info) {
    fl_vk_layout layout = {0};
    for (uint32_t i = 0; i < info->pushConstantRangeCount; i++)
        layout.push_end = FL_MAX(layout.push_end, (uint64_t)info->pPushConstantRanges[i].offset +
                                                      info->pPushConstantRanges[i].size);
    for (uint32_t i = 0; i < FL_MIN(info->setLayoutCount, FL_VK_MOST_SETS); i++)
        layout.sets[i] = fl_vk_set_layout_of(device, info->pSetLayouts[i]);
    return layout;
}

static VKAPI_ATTR VkResult VKAPI_CALL
hook_CreatePipelineLayout(VkDevice handle, const VkPipelineLayoutCreateInfo *info,
                          const VkAllocationCallbacks *allocator, VkPipelineLayout *out) {
    fl_vk_device *device = fl_vk_device_of(handle);
    VkPipelineLayoutCreateInfo widened = *info;
    widened.pushConstantRangeCount = 1;
    widened.pPushConstantRanges = &device->push_range;
    VkResult result = device->next.CreatePipelineLayout(handle, &widened, allocator, out);
    if (result == VK_SUCCESS) {
        fl_vk_layout layout = fl_vk_describe_layout(device, info);
        describe(device, FL_VK_KEY(PIPELINE_LAYOUT, *out), &layout, sizeof layout);
    }
    return result;
}

FL_VK_DESTROY_HOOK(DestroyDescriptorSetLayout, VkDescriptorSetLayout, DESCRIPTOR_SET_LAYOUT)
FL_VK_DESTROY_HOOK(DestroyPipelineLayout, VkPipelineLayout, PIPELINE_LAYOUT)

const fl_vk_hook fl_vk_layout_hooks[] = {FL_VK_HOOK(CreateDescriptorSetLayout),
                                         FL_VK_HOOK(DestroyDescriptorSetLayout),
                                         FL_VK_HOOK(CreatePipelineLayout),
                                         FL_VK_HOOK(DestroyPipelineLayout),
                                         {0}};
