/* hooks.c: shows the stamper each command; passes.c has those of render passes. */
#include "probe/vulkan/commands.h"
#include "probe/vulkan/time/timer.h"

/* Defines a hook that runs `before`, in which `s` is the stamper, and then passes the call on. */
#define STAMPING_HOOK(name, before)                                          \
    static VKAPI_ATTR void VKAPI_CALL hook_##name(FL_VK_PARAMETERS_##name) { \
        fl_vk_commands *commands = fl_vk_commands_of(commandBuffer);         \
        fl_vk_stamper *s = &commands->stamper;                               \
        before;                                                              \
        commands->device->next.name(FL_VK_ARGUMENTS_##name);                 \
    }

static void before_work(fl_vk_commands *commands, const char *name, fl_vk_point_index point,
                        bool is_copy) {
    fl_vk_subject subject = {name};
    if (point != FL_VK_OTHER_POINT && commands->trail.pipelines[point])
        subject = (fl_vk_subject){name, VK_OBJECT_TYPE_PIPELINE,
                                  (uint64_t)commands->trail.pipelines[point]};
#ifdef VK_EXT_shader_object
    else if (point <= FL_VK_COMPUTE)
        subject =
            (fl_vk_subject){name, VK_OBJECT_TYPE_SHADER_EXT, commands->stamper.shaders[point]};
#endif
    fl_vk_stamp_work(&commands->stamper, &subject, is_copy);
}

#define STARTS_WITH(name, word) (!__builtin_strncmp(name, word, sizeof(word) - 1))
#define IS_COPY(name)                                                        \
    (STARTS_WITH(name, "CmdCopy") || STARTS_WITH(name, "CmdBlit") ||         \
     STARTS_WITH(name, "CmdFill") || STARTS_WITH(name, "CmdUpdateBuffer") || \
     STARTS_WITH(name, "CmdResolve"))
#define FL_VK_ACTION(name, point)                                            \
    static VKAPI_ATTR void VKAPI_CALL hook_##name(FL_VK_PARAMETERS_##name) { \
        fl_vk_commands *own = fl_vk_commands_of(commandBuffer);              \
        before_work(own, "vk" #name, point, IS_COPY(#name));                 \
        own->device->next.name(FL_VK_ARGUMENTS_##name);                      \
        fl_vk_stamp_after_work(&own->stamper);                               \
    }
#include "vk_actions.inc"
#undef FL_VK_ACTION

STAMPING_HOOK(CmdPipelineBarrier, fl_vk_stamp_barrier(s))
STAMPING_HOOK(CmdPipelineBarrier2, fl_vk_stamp_barrier(s))
STAMPING_HOOK(CmdWaitEvents, fl_vk_stamp_barrier(s))
STAMPING_HOOK(CmdWaitEvents2, fl_vk_stamp_barrier(s))

/* One that starts an interval is mostly at the top of the pipe, or the first of a pair. */
#define TIMESTAMP_HOOK(name, stage_type)                                                    \
    static VKAPI_ATTR void VKAPI_CALL hook_##name(VkCommandBuffer handle, stage_type stage, \
                                                  VkQueryPool pool, uint32_t query) {       \
        fl_vk_commands *commands = fl_vk_commands_of(handle);                               \
        if (stage <= VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT || query % 2 == 0)                   \
            fl_vk_mark_early(commands);                                                     \
        commands->device->next.name(handle, stage, pool, query);                            \
        fl_vk_stamp_after_timestamp(&commands->stamper,                                     \
                                    stage <= VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT);            \
    }
TIMESTAMP_HOOK(CmdWriteTimestamp, VkPipelineStageFlagBits)
TIMESTAMP_HOOK(CmdWriteTimestamp2, VkPipelineStageFlags2)

STAMPING_HOOK(CmdBeginDebugUtilsLabelEXT, fl_vk_stamp_label(s, pLabelInfo->pLabelName))
STAMPING_HOOK(CmdDebugMarkerBeginEXT, fl_vk_stamp_label(s, pMarkerInfo->pMarkerName))
STAMPING_HOOK(CmdEndDebugUtilsLabelEXT, fl_vk_stamp_label_end(s))
STAMPING_HOOK(CmdDebugMarkerEndEXT, fl_vk_stamp_label_end(s))

#ifdef VK_EXT_shader_object
/* A draw goes by its fragment shader, if it has one. */
static void bind_shaders(fl_vk_stamper *s, uint32_t count, const VkShaderStageFlagBits *stages,
                         const VkShaderEXT *shaders) {
    for (uint32_t i = 0; i < count; i++) {
        fl_vk_point_index point =
            stages[i] == VK_SHADER_STAGE_COMPUTE_BIT ? FL_VK_COMPUTE : FL_VK_GRAPHICS;
        uint64_t shader = shaders ? (uint64_t)shaders[i] : 0;
        if (stages[i] == s->shader_stages[point] ||
            (shader && (!s->shaders[point] || stages[i] == VK_SHADER_STAGE_FRAGMENT_BIT))) {
            s->shader_stages[point] = stages[i];
            s->shaders[point] = shader;
        }
    }
}

STAMPING_HOOK(CmdBindShadersEXT, bind_shaders(s, stageCount, pStages, pShaders))
#endif

static VKAPI_ATTR void VKAPI_CALL hook_CmdExecuteCommands(VkCommandBuffer handle, uint32_t count,
                                                          const VkCommandBuffer *buffers) {
    fl_vk_commands *commands = fl_vk_commands_of(handle);
    for (uint32_t i = 0; i < count; i++) {
        const fl_vk_commands *secondary = fl_vk_commands_of(buffers[i]);
        if (secondary && secondary != commands)
            fl_vk_stamp_secondary(&commands->stamper, &secondary->stamper);
        commands->device->next.CmdExecuteCommands(handle, 1, &buffers[i]);
    }
}

static VKAPI_ATTR VkResult VKAPI_CALL
hook_BeginCommandBuffer(VkCommandBuffer handle, const VkCommandBufferBeginInfo *info) {
    fl_vk_commands *commands = fl_vk_commands_of(handle);
    fl_vk_subpass continued;
    if (commands->trail.continues_pass)
        continued = fl_vk_inherited_subpass(commands->device, info->pInheritanceInfo);
    fl_vk_start_stamping(commands, info->flags, commands->trail.continues_pass ? &continued : NULL);
    return commands->device->next.BeginCommandBuffer(handle, info);
}

const fl_vk_hook fl_vk_stamping_hooks[] = {
#define FL_VK_ACTION(name, ...) FL_VK_HOOK(name),
#include "vk_actions.inc"
    FL_VK_HOOK(CmdPipelineBarrier),
    FL_VK_HOOK(CmdPipelineBarrier2),
    FL_VK_HOOK(CmdWaitEvents),
    FL_VK_HOOK(CmdWaitEvents2),
    FL_VK_HOOK(CmdWriteTimestamp),
    FL_VK_HOOK(CmdWriteTimestamp2),
    FL_VK_HOOK(CmdBeginDebugUtilsLabelEXT),
    FL_VK_HOOK(CmdEndDebugUtilsLabelEXT),
    FL_VK_HOOK(CmdDebugMarkerBeginEXT),
    FL_VK_HOOK(CmdDebugMarkerEndEXT),
#ifdef VK_EXT_shader_object
    FL_VK_HOOK(CmdBindShadersEXT),
#endif
    FL_VK_HOOK(CmdExecuteCommands),
    FL_VK_HOOK(BeginCommandBuffer),
    {0},
};
