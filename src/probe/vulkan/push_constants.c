/* push_constants.c: shares the push constants between the program and the channel.
 *
 * Every layout has one range for all stages, so a push for one bind point, or of a record's
 * address, can displace values that another still needs. They are pushed again before it runs. */
#include "probe/vulkan/commands.h"

/* `keepers` are the stages that want these values. */
static void push(fl_vk_commands *commands, VkShaderStageFlags keepers, uint32_t offset,
                 uint32_t size, const void *values) {
    const fl_vk_device *device = commands->device;
    for (int i = 0; i < FL_VK_POINT_COUNT; i++)
        commands->points[i].push_stale |=
            !(keepers & fl_vk_point_stages[i]) && commands->points[i].push_end > offset;
    device->next.CmdPushConstants(commands->handle, device->push_layout, VK_SHADER_STAGE_ALL,
                                  offset, size, values);
}

void fl_vk_push_record(fl_vk_commands *commands, const fl_vk_pushed *pushed) {
    uint32_t size = pushed->count * sizeof *pushed->cells;
    push(commands, 0, commands->device->channel_offset + sizeof *pushed->cells - size, size,
         pushed->cells);
}

void fl_vk_restore_push_constants(fl_vk_commands *commands, fl_vk_point *point) {
    if (point->push_stale)
        push(commands, fl_vk_point_stages[point - commands->points], 0, point->push_end,
             point->push_values);
    point->push_stale = false;
}

static VKAPI_ATTR void VKAPI_CALL hook_CmdPushConstants(VkCommandBuffer handle,
                                                        VkPipelineLayout layout,
                                                        VkShaderStageFlags stages, uint32_t offset,
                                                        uint32_t size, const void *values) {
    (void)layout;
    fl_vk_commands *commands = fl_vk_commands_of(handle);
    uint32_t limit = commands->device->push_range.size;
    for (int i = 0; i < FL_VK_POINT_COUNT && (uint64_t)offset + size <= limit; i++) {
        fl_vk_point *point = &commands->points[i];
        if (!(stages & fl_vk_point_stages[i]) ||
            (!point->push_values && !(point->push_values = fl_vk_keep(commands, NULL, limit))))
            continue;
        memcpy(point->push_values + offset, values, size);
        point->push_stale &= offset || size < point->push_end;
        point->push_end = FL_MAX(point->push_end, offset + size);
    }
    push(commands, stages, offset, size, values);
}

#ifdef VK_KHR_maintenance6
static VKAPI_ATTR void VKAPI_CALL hook_CmdPushConstants2KHR(VkCommandBuffer handle,
                                                            const VkPushConstantsInfoKHR *info) {
    hook_CmdPushConstants(handle, info->layout, info->stageFlags, info->offset, info->size,
                          info->pValues);
}
#endif

const fl_vk_hook fl_vk_push_constant_hooks[] = {
    FL_VK_HOOK(CmdPushConstants),
#ifdef VK_KHR_maintenance6
    FL_VK_HOOK(CmdPushConstants2KHR),
#endif
    {0},
};
