/* executions.c: notes the checked work that a command buffer takes over from others, by executing
 * them or by resuming their render pass. */
#include "probe/vulkan/commands.h"

static VKAPI_ATTR void VKAPI_CALL hook_CmdBeginRendering(VkCommandBuffer handle,
                                                         const VkRenderingInfo *info) {
    fl_vk_commands *commands = fl_vk_commands_of(handle);
    commands->has_checks |= (info->flags & VK_RENDERING_RESUMING_BIT) != 0;
    commands->device->next.CmdBeginRendering(handle, info);
}

static void add_execution(fl_vk_commands *commands, VkCommandBuffer secondary,
                          const fl_vk_label *label) {
    fl_vk_execution execution = {commands->executions, secondary, label};
    commands->executions = fl_vk_keep(commands, &execution, sizeof execution);
}

static VKAPI_ATTR void VKAPI_CALL hook_CmdExecuteCommands(VkCommandBuffer handle, uint32_t count,
                                                          const VkCommandBuffer *buffers) {
    fl_vk_commands *commands = fl_vk_commands_of(handle);
    for (uint32_t i = 0; i < count; i++) {
        const fl_vk_commands *secondary = fl_vk_commands_of(buffers[i]);
        if (!secondary)
            continue;
        commands->has_checks |= secondary->has_checks;
        if (secondary->has_checks)
            add_execution(commands, buffers[i], commands->label);
        for (const fl_vk_execution *e = secondary->executions; e; e = e->next)
            add_execution(commands, e->secondary, e->label ? e->label : commands->label);
    }
    commands->device->next.CmdExecuteCommands(handle, count, buffers);
}

const fl_vk_hook fl_vk_execution_hooks[] = {
    FL_VK_HOOK(CmdBeginRendering), FL_VK_HOOK(CmdExecuteCommands), {0}};
