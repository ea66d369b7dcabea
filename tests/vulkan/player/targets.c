/* targets.c: the colour and depth images that a scene draws to.
 *
 * "side": their width and height in pixels */
#include "player.h"

const VkFormat target_formats[2] = {VK_FORMAT_R8G8B8A8_UNORM, VK_FORMAT_D32_SFLOAT};
static const VkImageAspectFlags aspects[2] = {VK_IMAGE_ASPECT_COLOR_BIT, VK_IMAGE_ASPECT_DEPTH_BIT};

VkRect2D target_area(const scene *s) {
    uint32_t side = (uint32_t)number(s->json, "side", 8);
    return (VkRect2D){.extent = {side, side}};
}

void create_targets(scene *s) {
    VkDevice device = s->g->device;
    VkExtent2D size = target_area(s).extent;
    VkCommandBuffer commands = gpu_begin(s->g, NULL);
    for (int i = 0; i < 2; i++) {
        VkImageCreateInfo image = {VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                                   NULL,
                                   0,
                                   VK_IMAGE_TYPE_2D,
                                   target_formats[i],
                                   {size.width, size.height, 1},
                                   1,
                                   1,
                                   VK_SAMPLE_COUNT_1_BIT,
                                   VK_IMAGE_TILING_OPTIMAL,
                                   i ? VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT
                                     : VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT |
                                           VK_IMAGE_USAGE_TRANSFER_SRC_BIT};
        MUST(vkCreateImage(device, &image, NULL, &s->images[i]));
        VkMemoryRequirements needs;
        vkGetImageMemoryRequirements(device, s->images[i], &needs);
        s->image_memory[i] = gpu_memory(s->g, needs, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, NULL);
        MUST(vkBindImageMemory(device, s->images[i], s->image_memory[i], 0));
        VkImageViewCreateInfo view = {VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
                                      NULL,
                                      0,
                                      s->images[i],
                                      VK_IMAGE_VIEW_TYPE_2D,
                                      target_formats[i],
                                      .subresourceRange = {aspects[i], 0, 1, 0, 1}};
        MUST(vkCreateImageView(device, &view, NULL, &s->views[i]));
        VkImageMemoryBarrier layout = {VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
                                       .newLayout = VK_IMAGE_LAYOUT_GENERAL, .image = s->images[i],
                                       .subresourceRange = view.subresourceRange};
        vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                             VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 0, NULL, 0, NULL, 1, &layout);
    }
    gpu_run(s->g, commands);
}

void begin_drawing(const scene *s, VkCommandBuffer commands) {
    VkRenderingAttachmentInfo attachments[2];
    for (int i = 0; i < 2; i++)
        attachments[i] = (VkRenderingAttachmentInfo){VK_STRUCTURE_TYPE_RENDERING_ATTACHMENT_INFO,
                                                     NULL,
                                                     s->views[i],
                                                     VK_IMAGE_LAYOUT_GENERAL,
                                                     .loadOp = VK_ATTACHMENT_LOAD_OP_CLEAR,
                                                     .clearValue.depthStencil.depth = (float)i};
    VkRenderingInfo info = {VK_STRUCTURE_TYPE_RENDERING_INFO,
                            NULL,
                            0,
                            target_area(s),
                            1,
                            0,
                            1,
                            &attachments[0],
                            &attachments[1]};
    vkCmdBeginRendering(commands, &info);
}

void copy_picture(const scene *s, VkCommandBuffer commands) {
    VkExtent2D size = target_area(s).extent;
    VkBufferImageCopy region = {.imageSubresource = {aspects[0], 0, 0, 1},
                                .imageExtent = {size.width, size.height, 1}};
    barrier(commands);
    vkCmdCopyImageToBuffer(commands, s->images[0], VK_IMAGE_LAYOUT_GENERAL,
                           s->buffers[json_array_size(json_object_get(s->json, "buffers")) - 1], 1,
                           &region);
}

void destroy_targets(const scene *s) {
    for (int i = 0; i < 2; i++) {
        vkDestroyImageView(s->g->device, s->views[i], NULL);
        vkDestroyImage(s->g->device, s->images[i], NULL);
        vkFreeMemory(s->g->device, s->image_memory[i], NULL);
    }
}
