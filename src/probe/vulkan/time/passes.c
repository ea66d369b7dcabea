/* passes.c: shows the stamper each render pass, with its name and the views of its subpasses. */
#include <stdio.h>

#include "probe/vulkan/chain.h"
#include "probe/vulkan/commands.h"
#include "probe/vulkan/time/timer.h"

typedef struct {
    fl_vk_object object;
    uint32_t count;
    uint32_t view_masks[];
} render_pass;

/* Without its view masks, timestamps in the pass would overwrite each other. */
static render_pass *track(fl_vk_device *device, VkResult *result, VkRenderPass handle,
                          uint32_t count, const VkAllocationCallbacks *allocator) {
    render_pass *pass = fl_vk_track(device, FL_VK_KEY(RENDER_PASS, handle),
                                    sizeof *pass + count * sizeof *pass->view_masks);
    if (pass) {
        pass->count = count;
    } else {
        device->next.DestroyRenderPass(device->handle, handle, allocator);
        *result = VK_ERROR_OUT_OF_HOST_MEMORY;
    }
    return pass;
}

static VKAPI_ATTR VkResult VKAPI_CALL hook_CreateRenderPass(VkDevice handle,
                                                            const VkRenderPassCreateInfo *info,
                                                            const VkAllocationCallbacks *allocator,
                                                            VkRenderPass *out) {
    fl_vk_device *device = fl_vk_device_of(handle);
    const VkRenderPassMultiviewCreateInfo *views =
        fl_vk_chain_find(info->pNext, VK_STRUCTURE_TYPE_RENDER_PASS_MULTIVIEW_CREATE_INFO);
    VkResult result = device->next.CreateRenderPass(handle, info, allocator, out);
    uint32_t count = views ? views->subpassCount : 0;
    render_pass *pass =
        result == VK_SUCCESS ? track(device, &result, *out, count, allocator) : NULL;
    for (uint32_t i = 0; pass && i < count; i++)
        pass->view_masks[i] = views->pViewMasks[i];
    return result;
}

static VKAPI_ATTR VkResult VKAPI_CALL hook_CreateRenderPass2(VkDevice handle,
                                                             const VkRenderPassCreateInfo2 *info,
                                                             const VkAllocationCallbacks *allocator,
                                                             VkRenderPass *out) {
    fl_vk_device *device = fl_vk_device_of(handle);
    VkResult result = device->next.CreateRenderPass2(handle, info, allocator, out);
    render_pass *pass =
        result == VK_SUCCESS ? track(device, &result, *out, info->subpassCount, allocator) : NULL;
    for (uint32_t i = 0; pass && i < info->subpassCount; i++)
        pass->view_masks[i] = info->pSubpasses[i].viewMask;
    return result;
}

FL_VK_DESTROY_HOOK(DestroyRenderPass, VkRenderPass, RENDER_PASS)

static fl_vk_subpass subpass_of(fl_vk_device *device, VkRenderPass handle, uint32_t number,
                                VkSubpassContents contents) {
    const render_pass *pass = fl_vk_find(device, RENDER_PASS, handle);
    return (fl_vk_subpass){pass && number < pass->count ? pass->view_masks[number] : 0,
                           contents == VK_SUBPASS_CONTENTS_SECONDARY_COMMAND_BUFFERS};
}

fl_vk_subpass fl_vk_inherited_subpass(fl_vk_device *device,
                                      const VkCommandBufferInheritanceInfo *info) {
    if (info && info->renderPass)
        return subpass_of(device, info->renderPass, info->subpass, VK_SUBPASS_CONTENTS_INLINE);
    const VkCommandBufferInheritanceRenderingInfo *rendering = fl_vk_chain_find(
        info ? info->pNext : NULL, VK_STRUCTURE_TYPE_COMMAND_BUFFER_INHERITANCE_RENDERING_INFO);
    return (fl_vk_subpass){rendering ? rendering->viewMask : 0};
}

static fl_vk_commands *begin(VkCommandBuffer handle, VkRenderPass pass, VkExtent2D size,
                             VkRenderingFlags flags) {
    fl_vk_commands *commands = fl_vk_commands_of(handle);
    const char *name = pass ? fl_vk_name(fl_vk_find(commands->device, RENDER_PASS, pass)) : NULL;
    char plain[48];
    if (!name)
        snprintf(plain, sizeof plain, "render pass %ux%u", size.width, size.height);
    commands->stamper.pass = pass;
    commands->stamper.subpass_number = 0;
    fl_vk_stamp_pass(&commands->stamper, name ? name : plain, flags);
    return commands;
}

static fl_vk_subpass next_subpass(fl_vk_commands *commands, VkSubpassContents contents) {
    fl_vk_stamper *s = &commands->stamper;
    return subpass_of(commands->device, s->pass, s->subpass_number++, contents);
}

static VKAPI_ATTR void VKAPI_CALL hook_CmdBeginRenderPass(VkCommandBuffer handle,
                                                          const VkRenderPassBeginInfo *info,
                                                          VkSubpassContents contents) {
    fl_vk_commands *commands = begin(handle, info->renderPass, info->renderArea.extent, 0);
    commands->device->next.CmdBeginRenderPass(handle, info, contents);
    fl_vk_stamp_after_pass_begins(&commands->stamper, next_subpass(commands, contents));
}

static VKAPI_ATTR void VKAPI_CALL hook_CmdBeginRenderPass2(VkCommandBuffer handle,
                                                           const VkRenderPassBeginInfo *info,
                                                           const VkSubpassBeginInfo *first) {
    fl_vk_commands *commands = begin(handle, info->renderPass, info->renderArea.extent, 0);
    commands->device->next.CmdBeginRenderPass2(handle, info, first);
    fl_vk_stamp_after_pass_begins(&commands->stamper, next_subpass(commands, first->contents));
}

static VKAPI_ATTR void VKAPI_CALL hook_CmdBeginRendering(VkCommandBuffer handle,
                                                         const VkRenderingInfo *info) {
    enum { ALSO_INLINE = 0x10 }; /* VK_RENDERING_CONTENTS_INLINE_BIT_KHR, which old headers lack */
    fl_vk_commands *commands = begin(handle, VK_NULL_HANDLE, info->renderArea.extent, info->flags);
    commands->device->next.CmdBeginRendering(handle, info);
    bool of_secondaries = (info->flags & VK_RENDERING_CONTENTS_SECONDARY_COMMAND_BUFFERS_BIT) &&
                          !(info->flags & ALSO_INLINE);
    fl_vk_stamp_after_pass_begins(&commands->stamper,
                                  (fl_vk_subpass){info->viewMask, of_secondaries});
}

static VKAPI_ATTR void VKAPI_CALL hook_CmdNextSubpass(VkCommandBuffer handle,
                                                      VkSubpassContents contents) {
    fl_vk_commands *commands = fl_vk_commands_of(handle);
    fl_vk_write_finish(&commands->stamper);
    commands->device->next.CmdNextSubpass(handle, contents);
    commands->stamper.subpass = next_subpass(commands, contents);
}

static VKAPI_ATTR void VKAPI_CALL hook_CmdNextSubpass2(VkCommandBuffer handle,
                                                       const VkSubpassBeginInfo *next,
                                                       const VkSubpassEndInfo *last) {
    fl_vk_commands *commands = fl_vk_commands_of(handle);
    fl_vk_write_finish(&commands->stamper);
    commands->device->next.CmdNextSubpass2(handle, next, last);
    commands->stamper.subpass = next_subpass(commands, next->contents);
}

#define ENDING_HOOK(name)                                                    \
    static VKAPI_ATTR void VKAPI_CALL hook_##name(FL_VK_PARAMETERS_##name) { \
        fl_vk_commands *commands = fl_vk_commands_of(commandBuffer);         \
        fl_vk_stamp_pass_end(&commands->stamper);                            \
        commands->device->next.name(FL_VK_ARGUMENTS_##name);                 \
        fl_vk_stamp_after_pass(&commands->stamper);                          \
    }
ENDING_HOOK(CmdEndRenderPass)
ENDING_HOOK(CmdEndRenderPass2)
ENDING_HOOK(CmdEndRendering)
#ifdef VK_EXT_fragment_density_map_offset
ENDING_HOOK(CmdEndRendering2EXT)
#endif

const fl_vk_hook fl_vk_timed_pass_hooks[] = {
    FL_VK_HOOK(CreateRenderPass),
    FL_VK_HOOK(CreateRenderPass2),
    FL_VK_HOOK(DestroyRenderPass),
    FL_VK_HOOK(CmdBeginRenderPass),
    FL_VK_HOOK(CmdBeginRenderPass2),
    FL_VK_HOOK(CmdBeginRendering),
    FL_VK_HOOK(CmdNextSubpass),
    FL_VK_HOOK(CmdNextSubpass2),
    FL_VK_HOOK(CmdEndRenderPass),
    FL_VK_HOOK(CmdEndRenderPass2),
    FL_VK_HOOK(CmdEndRendering),
#ifdef VK_EXT_fragment_density_map_offset
    FL_VK_HOOK(CmdEndRendering2EXT),
#endif
    {0},
};
