/* descriptor_buffer.c: set 0 as a descriptor buffer, for storage and uniform buffers with ranges.
 */
#include "player.h"

static const VkBufferUsageFlags usage =
    VK_BUFFER_USAGE_RESOURCE_DESCRIPTOR_BUFFER_BIT_EXT | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;

void fill_descriptor_buffer(scene *s, const contents *c) {
    const gpu *g = s->g;
    VkPhysicalDeviceDescriptorBufferPropertiesEXT sizes = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DESCRIPTOR_BUFFER_PROPERTIES_EXT};
    vkGetPhysicalDeviceProperties2(
        g->physical,
        &(VkPhysicalDeviceProperties2){VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &sizes});
    char *host;
    s->descriptor_buffer = gpu_buffer(g, 1 << 16, usage);
    s->descriptor_memory =
        back(s->g, s->descriptor_buffer, VK_MEMORY_PROPERTY_HOST_COHERENT_BIT, true);
    MUST(vkMapMemory(g->device, s->descriptor_memory, 0, VK_WHOLE_SIZE, 0, (void **)&host));
    for (const VkWriteDescriptorSet *w = c->writes; w < c->writes + c->write_count; w++) {
        VkDeviceSize offset;
        PROC(g, vkGetDescriptorSetLayoutBindingOffsetEXT)(g->device, s->set_layouts[0],
                                                          w->dstBinding, &offset);
        VkDescriptorAddressInfoEXT range = {VK_STRUCTURE_TYPE_DESCRIPTOR_ADDRESS_INFO_EXT, NULL,
                                            address_of(s->g, w->pBufferInfo->buffer) +
                                                w->pBufferInfo->offset,
                                            w->pBufferInfo->range};
        VkDescriptorGetInfoEXT info = {VK_STRUCTURE_TYPE_DESCRIPTOR_GET_INFO_EXT,
                                       NULL,
                                       w->descriptorType,
                                       {.pStorageBuffer = &range}};
        size_t size = w->descriptorType == VK_DESCRIPTOR_TYPE_STORAGE_BUFFER
                          ? sizes.storageBufferDescriptorSize
                          : sizes.uniformBufferDescriptorSize;
        PROC(g, vkGetDescriptorEXT)(g->device, &info, size,
                                    host + offset + w->dstArrayElement * size);
    }
}

void bind_descriptor_buffer(const scene *s, VkCommandBuffer commands) {
    VkDescriptorBufferBindingInfoEXT info = {VK_STRUCTURE_TYPE_DESCRIPTOR_BUFFER_BINDING_INFO_EXT,
                                             NULL, address_of(s->g, s->descriptor_buffer), usage};
    PROC(s->g, vkCmdBindDescriptorBuffersEXT)(commands, 1, &info);
    PROC(s->g, vkCmdSetDescriptorBufferOffsetsEXT)(commands, s->point, s->layout, 0, 1,
                                                   &(uint32_t){0}, &(VkDeviceSize){0});
}
