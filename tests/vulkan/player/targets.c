/* targets.c: the colour and depth images that a scene draws to.
 *
 * "side": their width and height in pixels */
#include "player.h"

const VkFormat target_formats[2] = {VK_FORMAT_R8G8B8A8_UNORM, VK_FORMAT_D32_SFLOAT};

VkRect2D target_area(const scene *s) {
    uint32_t side = (uint32_t)number(s->json, "side", 8);
    return (VkRect2D){.extent = {side, side}};
}

void create_targets(scene *s) {
    VkImageUsageFlags usages[2] = {VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT |
                                       VK_IMAGE_USAGE_TRANSFER_SRC_BIT,
                                   VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT};
    VkCommandBuffer commands = gpu_begin(s->g, NULL);
    for (int i = 0; i < 2; i++)
        s->targets[i] =
            create_picture(s->g, commands, target_area(s).extent, target_formats[i], usages[i]);
    gpu_run(s->g, commands);
}

void begin_drawing(const scene *s, VkCommandBuffer commands) {
    VkRenderingAttachmentInfo attachments[2];
    for (int i = 0; i < 2; i++)
        attachments[i] = (VkRenderingAttachmentInfo){VK_STRUCTURE_TYPE_RENDERING_ATTACHMENT_INFO,
                                                     NULL,
                                                     s->targets[i].view,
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
    VkBufferImageCopy region = {.imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1},
                                .imageExtent = {size.width, size.height, 1}};
    full_barrier(commands);
    vkCmdCopyImageToBuffer(commands, s->targets[0].image, VK_IMAGE_LAYOUT_GENERAL,
                           s->buffers[json_array_size(json_object_get(s->json, "buffers")) - 1], 1,
                           &region);
}

void destroy_targets(const scene *s) {
    for (int i = 0; i < 2; i++)
        destroy_picture(s->g, &s->targets[i]);
}
