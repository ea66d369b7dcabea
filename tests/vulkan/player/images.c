/* images.c: images of 32-bit words, for shaders to sample or write.
 *
 * "images": [{"name", "size": [width, height], "fill": word, "destroy": "view", "image" or
 * "memory"}] */
#include "player.h"

picture create_picture(const gpu *g, VkCommandBuffer commands, VkExtent2D size, VkFormat format,
                       VkImageUsageFlags usage) {
    picture p;
    VkImageCreateInfo image = {VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                               NULL,
                               0,
                               VK_IMAGE_TYPE_2D,
                               format,
                               {size.width, size.height, 1},
                               1,
                               1,
                               VK_SAMPLE_COUNT_1_BIT,
                               VK_IMAGE_TILING_OPTIMAL,
                               usage};
    MUST(vkCreateImage(g->device, &image, NULL, &p.image));
    VkMemoryRequirements needs;
    vkGetImageMemoryRequirements(g->device, p.image, &needs);
    p.memory = gpu_memory(g, needs, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, NULL);
    MUST(vkBindImageMemory(g->device, p.image, p.memory, 0));
    VkImageAspectFlags aspect = usage & VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT
                                    ? VK_IMAGE_ASPECT_DEPTH_BIT
                                    : VK_IMAGE_ASPECT_COLOR_BIT;
    VkImageViewCreateInfo view = {
        VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO, NULL, 0, p.image, VK_IMAGE_VIEW_TYPE_2D, format,
        .subresourceRange = {aspect, 0, 1, 0, 1}};
    MUST(vkCreateImageView(g->device, &view, NULL, &p.view));
    VkImageMemoryBarrier layout = {VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
                                   .dstAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
                                   .newLayout = VK_IMAGE_LAYOUT_GENERAL, .image = p.image,
                                   .subresourceRange = view.subresourceRange};
    vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                         VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 0, NULL, 0, NULL, 1, &layout);
    return p;
}

void destroy_picture(const gpu *g, const picture *p) {
    vkDestroyImageView(g->device, p->view, NULL);
    vkDestroyImage(g->device, p->image, NULL);
    vkFreeMemory(g->device, p->memory, NULL);
}

void create_images(scene *s) {
    VkCommandBuffer commands = gpu_begin(s->g, NULL);
    MUST(vkCreateSampler(s->g->device,
                         &(VkSamplerCreateInfo){VK_STRUCTURE_TYPE_SAMPLER_CREATE_INFO}, NULL,
                         &s->sampler));
    size_t i;
    json_t *image;
    json_array_foreach (json_object_get(s->json, "images"), i, image) {
        s->images[i] = create_picture(
            s->g, commands, (VkExtent2D){item(image, "size", 0, 8), item(image, "size", 1, 8)},
            VK_FORMAT_R32_UINT,
            VK_IMAGE_USAGE_SAMPLED_BIT | VK_IMAGE_USAGE_STORAGE_BIT |
                VK_IMAGE_USAGE_TRANSFER_DST_BIT);
        gpu_name(s->g, VK_OBJECT_TYPE_IMAGE, (uint64_t)s->images[i].image, text(image, "name"));
        vkCmdClearColorImage(commands, s->images[i].image, VK_IMAGE_LAYOUT_GENERAL,
                             &(VkClearColorValue){.uint32 = {(uint32_t)number(image, "fill", 0)}},
                             1, &(VkImageSubresourceRange){VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1});
    }
    full_barrier(commands);
    gpu_run(s->g, commands);
}

void destroy_images_early(scene *s) {
    size_t i;
    json_t *image;
    json_array_foreach (json_object_get(s->json, "images"), i, image) {
        picture *p = &s->images[i];
        picture gone = {0};
        if (is(image, "destroy", "view"))
            gone.view = p->view, p->view = VK_NULL_HANDLE;
        if (is(image, "destroy", "image"))
            gone.image = p->image, p->image = VK_NULL_HANDLE;
        if (is(image, "destroy", "memory"))
            gone.memory = p->memory, p->memory = VK_NULL_HANDLE;
        destroy_picture(s->g, &gone);
    }
}

void destroy_images(const scene *s) {
    for (int i = 0; i < MOST; i++)
        destroy_picture(s->g, &s->images[i]);
    vkDestroySampler(s->g->device, s->sampler, NULL);
}
