/* actions.c: adds each command that does work, waits or drains the pipeline to its trail. */
#include "probe/vulkan/commands.h"

#define SITE __builtin_return_address(0)

static void start_work(fl_vk_commands *commands, const char *name, fl_vk_point_index point,
                       const void *site) {
    commands->trail.point = (uint8_t)point;
    fl_vk_step *step = fl_vk_add_step(commands, FL_VK_STEP_WORK, name, site);
    if (step && point != FL_VK_OTHER_POINT)
        step->subject = (uint64_t)commands->trail.pipelines[point];
    if (!commands->trail.is_validated)
        commands->trail.key = (uintptr_t)site + (uintptr_t)name;
}

/* A command like the one before it takes the short way, which makes no call but the last. The long
 * way is kept out of line, so that the short one saves no registers. */
#define FL_VK_ACTION(name, point)                                                           \
    static const char name_of_##name[] = "vk" #name;                                        \
    __attribute__((noinline)) static void start_##name(const void *site,                    \
                                                       FL_VK_PARAMETERS_##name) {           \
        fl_vk_commands *own = fl_vk_commands_of(commandBuffer);                             \
        if (own->trail.key != (uintptr_t)site + (uintptr_t)name_of_##name)                  \
            start_work(own, name_of_##name, point, site);                                   \
        own->trail.count++;                                                                 \
        own->device->checked.name(FL_VK_ARGUMENTS_##name);                                  \
    }                                                                                       \
    static VKAPI_ATTR void VKAPI_CALL hook_##name(FL_VK_PARAMETERS_##name) {                \
        const fl_vk_shortcut *shortcut = fl_vk_shortcut_of(commandBuffer);                  \
        if (shortcut->handle != commandBuffer ||                                            \
            shortcut->commands->trail.key != (uintptr_t)SITE + (uintptr_t)name_of_##name) { \
            start_##name(SITE, FL_VK_ARGUMENTS_##name);                                     \
            return;                                                                         \
        }                                                                                   \
        shortcut->commands->trail.count++;                                                  \
        shortcut->commands->device->checked.name(FL_VK_ARGUMENTS_##name);                   \
    }
#include "vk_actions.inc"
#undef FL_VK_ACTION

#define DRAIN(commands, name, ends_pass) \
    if (ends_pass)                       \
        end_pass(&(commands)->trail);    \
    fl_vk_drain(&(commands)->trail);     \
    (commands)->device->checked.name(FL_VK_ARGUMENTS_##name)
#define DRAINING_HOOK(name, ends_pass)                                                  \
    __attribute__((noinline)) static void look_up_##name(FL_VK_PARAMETERS_##name) {     \
        fl_vk_commands *commands = fl_vk_commands_of(commandBuffer);                    \
        fl_vk_open_trail(commands);                                                     \
        DRAIN(commands, name, ends_pass);                                               \
    }                                                                                   \
    static VKAPI_ATTR void VKAPI_CALL hook_##name(FL_VK_PARAMETERS_##name) {            \
        const fl_vk_shortcut *shortcut = fl_vk_shortcut_of(commandBuffer);              \
        if (shortcut->handle != commandBuffer || shortcut->commands->trail.must_mark) { \
            look_up_##name(FL_VK_ARGUMENTS_##name);                                     \
            return;                                                                     \
        }                                                                               \
        DRAIN(shortcut->commands, name, ends_pass);                                     \
    }

/* A pass counts as a command only if it has no other. Nothing may stand between the parts of a
 * suspended pass. */
static void end_pass(fl_vk_trail *trail) {
    trail->count += trail->count == trail->pass_start;
    trail->in_pass = trail->suspends;
    trail->key = 0;
}

DRAINING_HOOK(CmdPipelineBarrier, false)
DRAINING_HOOK(CmdPipelineBarrier2, false)
DRAINING_HOOK(CmdEndRenderPass, true)
DRAINING_HOOK(CmdEndRenderPass2, true)
DRAINING_HOOK(CmdEndRendering, true)
#ifdef VK_EXT_fragment_density_map_offset
DRAINING_HOOK(CmdEndRendering2EXT, true)
#endif

static void resume_pass(fl_vk_trail *trail) {
    trail->resumes |= !trail->count;
    trail->in_pass = true;
}

static const fl_vk_device_table *begin_pass(VkCommandBuffer handle, const char *name,
                                            VkRenderingFlags flags, const void *site) {
    fl_vk_commands *commands = fl_vk_commands_of(handle);
    fl_vk_trail *trail = &commands->trail;
    if (flags & VK_RENDERING_RESUMING_BIT)
        resume_pass(trail);
    trail->point = FL_VK_GRAPHICS;
    fl_vk_add_step(commands, FL_VK_STEP_WORK, name, site);
    trail->pass_start = trail->count;
    trail->in_pass = true;
    trail->suspends = flags & VK_RENDERING_SUSPENDING_BIT;
    return &commands->device->checked;
}

static VKAPI_ATTR void VKAPI_CALL hook_CmdBeginRenderPass(VkCommandBuffer handle,
                                                          const VkRenderPassBeginInfo *info,
                                                          VkSubpassContents contents) {
    begin_pass(handle, "vkCmdBeginRenderPass", 0, SITE)->CmdBeginRenderPass(handle, info, contents);
}

static VKAPI_ATTR void VKAPI_CALL hook_CmdBeginRenderPass2(VkCommandBuffer handle,
                                                           const VkRenderPassBeginInfo *info,
                                                           const VkSubpassBeginInfo *first) {
    begin_pass(handle, "vkCmdBeginRenderPass2", 0, SITE)->CmdBeginRenderPass2(handle, info, first);
}

static VKAPI_ATTR void VKAPI_CALL hook_CmdBeginRendering(VkCommandBuffer handle,
                                                         const VkRenderingInfo *info) {
    begin_pass(handle, "vkCmdBeginRendering", info->flags, SITE)->CmdBeginRendering(handle, info);
}

static void execute(fl_vk_commands *commands, fl_vk_commands *secondary, const void *site) {
    fl_vk_trail *trail = &commands->trail;
    const fl_vk_trail *inner = &secondary->trail;
    if (inner->resumes)
        resume_pass(trail);
    trail->point = FL_VK_GRAPHICS;
    fl_vk_step *step = fl_vk_add_step(commands, FL_VK_STEP_SECONDARY, "vkCmdExecuteCommands", site);
    if (step) {
        step->subject = (uintptr_t)secondary->handle;
        step->recording = secondary->recording;
    }
    trail->count++;
    trail->has_secondaries = true;
    trail->drains.chances += inner->drains.chances;
    trail->passes.chances += inner->passes.chances;
    if (inner->count && !inner->continues_pass)
        trail->in_pass = trail->suspends = inner->in_pass;
    if (inner->drained_at == inner->count + 1)
        fl_vk_drain(trail);
}

static VKAPI_ATTR void VKAPI_CALL hook_CmdExecuteCommands(VkCommandBuffer handle, uint32_t count,
                                                          const VkCommandBuffer *buffers) {
    fl_vk_commands *commands = fl_vk_commands_of(handle);
    for (uint32_t i = 0, first = 0; i < count; i++) {
        fl_vk_commands *secondary = fl_vk_commands_of(buffers[i]);
        if (secondary)
            execute(commands, secondary, SITE);
        /* The call is split wherever a mark may come next. */
        if (i + 1 == count || !commands->trail.in_pass) {
            commands->device->checked.CmdExecuteCommands(handle, i + 1 - first, buffers + first);
            first = i + 1;
        }
    }
}

/* A wait for the host gets marks on both sides, so it neither passes for a hang nor hides one. */
static const fl_vk_device_table *wait_for(VkCommandBuffer handle, VkPipelineStageFlags2 sources) {
    fl_vk_commands *commands = fl_vk_commands_of(handle);
    fl_vk_trail *trail = &commands->trail;
    if (sources & VK_PIPELINE_STAGE_2_HOST_BIT) {
        trail->must_mark = true;
        fl_vk_add_step(commands, FL_VK_STEP_HOST_WAIT, "vkCmdWaitEvents", NULL);
        trail->count++;
        trail->must_mark = true;
    }
    return &commands->device->checked;
}

static VKAPI_ATTR void VKAPI_CALL hook_CmdWaitEvents(FL_VK_PARAMETERS_CmdWaitEvents) {
    wait_for(commandBuffer, srcStageMask)->CmdWaitEvents(FL_VK_ARGUMENTS_CmdWaitEvents);
}

static VKAPI_ATTR void VKAPI_CALL hook_CmdWaitEvents2(VkCommandBuffer handle, uint32_t count,
                                                      const VkEvent *events,
                                                      const VkDependencyInfo *infos) {
    VkPipelineStageFlags2 sources = 0;
    for (const VkDependencyInfo *info = infos; info < infos + count; info++) {
        for (uint32_t i = 0; i < info->memoryBarrierCount; i++)
            sources |= info->pMemoryBarriers[i].srcStageMask;
        for (uint32_t i = 0; i < info->bufferMemoryBarrierCount; i++)
            sources |= info->pBufferMemoryBarriers[i].srcStageMask;
        for (uint32_t i = 0; i < info->imageMemoryBarrierCount; i++)
            sources |= info->pImageMemoryBarriers[i].srcStageMask;
    }
    wait_for(handle, sources)->CmdWaitEvents2(handle, count, events, infos);
}

static VKAPI_ATTR void VKAPI_CALL hook_CmdBindPipeline(VkCommandBuffer handle,
                                                       VkPipelineBindPoint point,
                                                       VkPipeline pipeline) {
    fl_vk_commands *commands = fl_vk_commands_of(handle);
    fl_vk_point_index index = fl_vk_point_of(point);
    if (index != FL_VK_OTHER_POINT)
        commands->trail.pipelines[index] = pipeline;
    commands->trail.key = 0;
    commands->device->checked.CmdBindPipeline(handle, point, pipeline);
}

#ifdef VK_EXT_shader_object
static VKAPI_ATTR void VKAPI_CALL hook_CmdBindShadersEXT(VkCommandBuffer handle, uint32_t count,
                                                         const VkShaderStageFlagBits *stages,
                                                         const VkShaderEXT *shaders) {
    fl_vk_commands *commands = fl_vk_commands_of(handle);
    for (uint32_t i = 0; i < count; i++)
        commands->trail.pipelines[stages[i] == VK_SHADER_STAGE_COMPUTE_BIT] = VK_NULL_HANDLE;
    commands->trail.key = 0;
    commands->device->checked.CmdBindShadersEXT(handle, count, stages, shaders);
}
#endif

const fl_vk_hook fl_vk_action_hooks[] = {
#define FL_VK_ACTION(name, ...) FL_VK_HOOK(name),
#include "vk_actions.inc"
    FL_VK_HOOK(CmdPipelineBarrier),
    FL_VK_HOOK(CmdPipelineBarrier2),
    FL_VK_HOOK(CmdBeginRenderPass),
    FL_VK_HOOK(CmdBeginRenderPass2),
    FL_VK_HOOK(CmdBeginRendering),
    FL_VK_HOOK(CmdEndRenderPass),
    FL_VK_HOOK(CmdEndRenderPass2),
    FL_VK_HOOK(CmdEndRendering),
#ifdef VK_EXT_fragment_density_map_offset
    FL_VK_HOOK(CmdEndRendering2EXT),
#endif
    FL_VK_HOOK(CmdExecuteCommands),
    FL_VK_HOOK(CmdWaitEvents),
    FL_VK_HOOK(CmdWaitEvents2),
    FL_VK_HOOK(CmdBindPipeline),
#ifdef VK_EXT_shader_object
    FL_VK_HOOK(CmdBindShadersEXT),
#endif
    {0},
};
