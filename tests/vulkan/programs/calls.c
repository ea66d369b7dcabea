/* calls.c: calls that fail, and calls that break the rules. No result is looked at. */
#include "stage.h"

#include <stdio.h>
#include <stdlib.h>

static void fences(stage *s) {
    VkFenceCreateInfo info = {VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
    for (int i = 0; i < 3; i++) {
        VkFence fence = VK_NULL_HANDLE;
        printf("%d\n", vkCreateFence(s->g.device, &info, NULL, &fence)); /* fence */
        vkDestroyFence(s->g.device, fence, NULL);
    }
}

static void huge(stage *s) {
    VkDeviceMemory memory;
    VkMemoryAllocateInfo info = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, NULL, 1ull << 50};
    vkAllocateMemory(s->g.device, &info, NULL, &memory); /* huge */
}

static void huge_and_fatal(stage *s) {
    huge(s);
    exit(3);
}

static void questions(stage *s) {
    VkImageFormatProperties limits;
    printf("%d\n",
           vkGetPhysicalDeviceImageFormatProperties(
               s->g.physical, VK_FORMAT_BC1_RGB_UNORM_BLOCK, VK_IMAGE_TYPE_2D,
               VK_IMAGE_TILING_OPTIMAL, VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT, 0, &limits));
}

static void try_device(const stage *s, const void *features, const char *extension) {
    VkDevice device;
    VkDeviceQueueCreateInfo queue = {VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, .queueCount = 1,
                                     .pQueuePriorities = &(float){1}};
    VkDeviceCreateInfo info = {VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                               features,
                               0,
                               1,
                               &queue,
                               .enabledExtensionCount = extension != NULL,
                               .ppEnabledExtensionNames = &extension};
    printf("%d\n", vkCreateDevice(s->g.physical, &info, NULL, &device)); /* device */
}

static void feature(stage *s) {
    try_device(
        s,
        &(VkPhysicalDeviceVulkan11Features){VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES,
                                            .multiview = VK_TRUE, .protectedMemory = VK_TRUE},
        NULL);
}

static void extension(stage *s) {
    try_device(s, NULL, "VK_NV_optical_flow");
}

/* More than ten times, after which the validation layer would say no more. */
static void misaligned(stage *s) {
    VkCommandBuffer commands = gpu_begin(&s->g, NULL);
    gpu_begin_label(&s->g, commands, "frame");
    gpu_begin_label(&s->g, commands, "clear");
    for (int i = 0; i < 25; i++)
        vkCmdFillBuffer(commands, s->buffer, 2, 4, 0); /* misaligned */
    gpu_end_label(&s->g, commands);
    vkCmdFillBuffer(commands, s->buffer, 6, 4, 0); /* once more */
    gpu_end_label(&s->g, commands);
    MUST(vkEndCommandBuffer(commands));
}

/* Below faultline this is no error, since checks widen every layout's range. */
static void push_too_far(stage *s) {
    VkCommandBuffer commands = gpu_begin(&s->g, NULL);
    gpu_begin_label(&s->g, commands, "update");
    vkCmdPushConstants(commands, s->layout, VK_SHADER_STAGE_COMPUTE_BIT, 8, 4, s->values); /* far */
    gpu_end_label(&s->g, commands);
    MUST(vkEndCommandBuffer(commands));
}

static VKAPI_ATTR VkBool32 VKAPI_CALL print(VkDebugUtilsMessageSeverityFlagBitsEXT severity,
                                            VkDebugUtilsMessageTypeFlagsEXT types,
                                            const VkDebugUtilsMessengerCallbackDataEXT *data,
                                            void *context) {
    (void)severity, (void)types, (void)context;
    printf("heard %s\n", data->pMessageIdName);
    return VK_FALSE;
}

static void own_messenger(stage *s) {
    const VkDebugUtilsMessageSeverityFlagBitsEXT error =
        VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT;
    const VkDebugUtilsMessageTypeFlagsEXT type = VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT;
    VkDebugUtilsMessengerEXT messenger;
    VkDebugUtilsMessengerCreateInfoEXT info = {
        VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT, NULL, 0, error, type, print};
    VkDebugUtilsMessengerCallbackDataEXT data = {
        VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CALLBACK_DATA_EXT, .pMessageIdName = "mine",
        .pMessage = "the program's own"};
    MUST(INSTANCE_PROC(&s->g, vkCreateDebugUtilsMessengerEXT)(s->g.instance, &info, NULL,
                                                              &messenger));
    INSTANCE_PROC(&s->g, vkSubmitDebugUtilsMessageEXT)(s->g.instance, error, type, &data);
    misaligned(s);
    INSTANCE_PROC(&s->g, vkDestroyDebugUtilsMessengerEXT)(s->g.instance, messenger, NULL);
}

static void leak(stage *s) {
    gpu_name(&s->g, VK_OBJECT_TYPE_BUFFER,
             (uint64_t)gpu_buffer(&s->g, 16, VK_BUFFER_USAGE_TRANSFER_DST_BIT), "forgotten");
}

static void second_instance(stage *s) {
    stage other = open_stage();
    misaligned(&other);
    close_stage(&other);
    misaligned(s);
}

int main(int argc, char **argv) {
    static const act acts[] = {{"fences", fences},           {"huge", huge},
                               {"fatal", huge_and_fatal},    {"questions", questions},
                               {"feature", feature},         {"extension", extension},
                               {"misaligned", misaligned},   {"push", push_too_far},
                               {"messenger", own_messenger}, {"leak", leak},
                               {"two", second_instance},     {0}};
    return play_act(acts, argc, argv);
}
