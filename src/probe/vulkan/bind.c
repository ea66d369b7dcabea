/* bind.c: follows the pipelines and descriptor sets that a command buffer binds. */
#include "probe/vulkan/commands.h"

const VkShaderStageFlags fl_vk_point_stages[FL_VK_POINT_COUNT] = {
    [FL_VK_GRAPHICS] =
        VK_SHADER_STAGE_ALL_GRAPHICS | VK_SHADER_STAGE_TASK_BIT_EXT | VK_SHADER_STAGE_MESH_BIT_EXT,
    [FL_VK_COMPUTE] = VK_SHADER_STAGE_COMPUTE_BIT,
    [FL_VK_RAY_TRACING] = VK_SHADER_STAGE_RAYGEN_BIT_KHR | VK_SHADER_STAGE_ANY_HIT_BIT_KHR |
                          VK_SHADER_STAGE_CLOSEST_HIT_BIT_KHR | VK_SHADER_STAGE_MISS_BIT_KHR |
                          VK_SHADER_STAGE_INTERSECTION_BIT_KHR | VK_SHADER_STAGE_CALLABLE_BIT_KHR,
};

fl_vk_set *fl_vk_resolve_set(fl_vk_device *device, const fl_vk_bound_set *bound) {
    return bound->pushed ? bound->pushed : fl_vk_find(device, DESCRIPTOR_SET, bound->handle);
}

static VKAPI_ATTR void VKAPI_CALL hook_CmdBindPipeline(VkCommandBuffer handle,
                                                       VkPipelineBindPoint bind_point,
                                                       VkPipeline pipeline) {
    fl_vk_commands *commands = fl_vk_commands_of(handle);
    fl_vk_point *point = &commands->points[fl_vk_point_of(bind_point)];
    uint64_t key = FL_VK_KEY(PIPELINE, pipeline);
    const fl_vk_program *program = fl_map_get(&commands->device->objects, key);
    for (int stage = 0; stage < FL_VK_BOUND_STAGES; stage++) {
        point->stages[stage] = program ? program->stages[stage] : NULL;
        point->owners[stage] = key;
    }
    point->from_pipeline = true;
    point->shared = NULL;
    commands->device->next.CmdBindPipeline(handle, bind_point, pipeline);
}

static void set_slot(fl_vk_point *point, uint32_t index, fl_vk_bound_set bound) {
    if (index >= FL_VK_MOST_SETS)
        return;
    point->sets[index] = bound;
    point->set_count = FL_MAX(point->set_count, index + 1);
    point->shared = NULL;
}

static void bind_sets(fl_vk_commands *commands, fl_vk_point_index point, uint32_t first,
                      uint32_t count, const VkDescriptorSet *sets, uint32_t offset_count,
                      const uint32_t *offsets) {
    const uint32_t *kept =
        offset_count ? fl_vk_keep(commands, offsets, offset_count * sizeof *offsets) : NULL;
    uint64_t used = 0;
    for (uint32_t i = 0; i < count; i++) {
        const fl_vk_set *set = kept ? fl_vk_find(commands->device, DESCRIPTOR_SET, sets[i]) : NULL;
        uint32_t own = set ? set->layout->dynamic_count : 0;
        set_slot(&commands->points[point], first + i,
                 (fl_vk_bound_set){sets[i], NULL,
                                   own && used + own <= offset_count ? kept + used : NULL});
        used += own;
    }
}

static VKAPI_ATTR void VKAPI_CALL hook_CmdBindDescriptorSets(
    VkCommandBuffer handle, VkPipelineBindPoint point, VkPipelineLayout layout, uint32_t first,
    uint32_t count, const VkDescriptorSet *sets, uint32_t offset_count, const uint32_t *offsets) {
    fl_vk_commands *commands = fl_vk_commands_of(handle);
    bind_sets(commands, fl_vk_point_of(point), first, count, sets, offset_count, offsets);
    commands->device->next.CmdBindDescriptorSets(handle, point, layout, first, count, sets,
                                                 offset_count, offsets);
}

/* A push changes only the descriptors that it writes, and earlier commands keep theirs. */
static fl_vk_set *start_push(fl_vk_commands *commands, fl_vk_point_index index,
                             VkPipelineLayout handle, uint32_t number) {
    fl_vk_point *point = &commands->points[index];
    const fl_vk_layout *whole = fl_vk_layout_of(commands->device, handle);
    const fl_vk_set_layout *layout = whole && number < FL_VK_MOST_SETS ? whole->sets[number] : NULL;
    fl_vk_set *before = layout ? point->sets[number].pushed : NULL;
    uint32_t count = layout ? layout->descriptor_count : 0;
    fl_vk_span table =
        count ? fl_vk_share(commands, fl_vk_table_size(layout, count)) : (fl_vk_span){0};
    fl_vk_set *set = table.host ? fl_vk_keep(commands, NULL, fl_vk_set_size(count)) : NULL;
    set_slot(point, number, (fl_vk_bound_set){.pushed = set});
    if (!set)
        return NULL;
    *set = (fl_vk_set){.earlier = commands->pushed,
                       .device = commands->device,
                       .layout = layout,
                       .table = table,
                       .count = count};
    commands->pushed = set;
    fl_vk_start_table(layout, count, 0, table.host);
    if (before && before->layout == layout)
        fl_vk_copy_descriptors((fl_vk_place){set, layout->bindings},
                               (fl_vk_place){before, layout->bindings}, count);
    return set;
}

void fl_vk_forget_pushes(fl_vk_commands *commands) {
    for (fl_vk_set *set = commands->pushed; set; set = set->earlier)
        fl_vk_empty_set(set);
}

static void push_writes(fl_vk_commands *commands, fl_vk_point_index point, VkPipelineLayout layout,
                        uint32_t number, uint32_t count, const VkWriteDescriptorSet *writes) {
    pthread_mutex_lock(&commands->device->lock);
    fl_vk_set *set = start_push(commands, point, layout, number);
    for (uint32_t i = 0; i < count; i++)
        fl_vk_apply_write(set, &writes[i]);
    pthread_mutex_unlock(&commands->device->lock);
}

static void push_template(fl_vk_commands *commands, VkDescriptorUpdateTemplate update,
                          VkPipelineLayout layout, uint32_t number, const void *data) {
    const fl_vk_template *template =
        fl_vk_find(commands->device, DESCRIPTOR_UPDATE_TEMPLATE, update);
    pthread_mutex_lock(&commands->device->lock);
    if (template)
        fl_vk_apply_template(start_push(commands, fl_vk_point_of(template->point), layout, number),
                             template, data);
    pthread_mutex_unlock(&commands->device->lock);
}

static VKAPI_ATTR void VKAPI_CALL hook_CmdPushDescriptorSetKHR(VkCommandBuffer handle,
                                                               VkPipelineBindPoint point,
                                                               VkPipelineLayout layout,
                                                               uint32_t set, uint32_t count,
                                                               const VkWriteDescriptorSet *writes) {
    fl_vk_commands *commands = fl_vk_commands_of(handle);
    push_writes(commands, fl_vk_point_of(point), layout, set, count, writes);
    commands->device->next.CmdPushDescriptorSetKHR(handle, point, layout, set, count, writes);
}

static VKAPI_ATTR void VKAPI_CALL
hook_CmdPushDescriptorSetWithTemplateKHR(VkCommandBuffer handle, VkDescriptorUpdateTemplate update,
                                         VkPipelineLayout layout, uint32_t set, const void *data) {
    fl_vk_commands *commands = fl_vk_commands_of(handle);
    push_template(commands, update, layout, set, data);
    commands->device->next.CmdPushDescriptorSetWithTemplateKHR(handle, update, layout, set, data);
}

#ifdef VK_KHR_maintenance6
static VKAPI_ATTR void VKAPI_CALL
hook_CmdBindDescriptorSets2KHR(VkCommandBuffer handle, const VkBindDescriptorSetsInfoKHR *info) {
    fl_vk_commands *commands = fl_vk_commands_of(handle);
    for (fl_vk_point_index point = FL_VK_GRAPHICS; point < FL_VK_OTHER_POINT; point++)
        if (info->stageFlags & fl_vk_point_stages[point])
            bind_sets(commands, point, info->firstSet, info->descriptorSetCount,
                      info->pDescriptorSets, info->dynamicOffsetCount, info->pDynamicOffsets);
    commands->device->next.CmdBindDescriptorSets2KHR(handle, info);
}

static VKAPI_ATTR void VKAPI_CALL
hook_CmdPushDescriptorSet2KHR(VkCommandBuffer handle, const VkPushDescriptorSetInfoKHR *info) {
    fl_vk_commands *commands = fl_vk_commands_of(handle);
    for (fl_vk_point_index point = FL_VK_GRAPHICS; point < FL_VK_OTHER_POINT; point++)
        if (info->stageFlags & fl_vk_point_stages[point])
            push_writes(commands, point, info->layout, info->set, info->descriptorWriteCount,
                        info->pDescriptorWrites);
    commands->device->next.CmdPushDescriptorSet2KHR(handle, info);
}

static VKAPI_ATTR void VKAPI_CALL hook_CmdPushDescriptorSetWithTemplate2KHR(
    VkCommandBuffer handle, const VkPushDescriptorSetWithTemplateInfoKHR *info) {
    fl_vk_commands *commands = fl_vk_commands_of(handle);
    push_template(commands, info->descriptorUpdateTemplate, info->layout, info->set, info->pData);
    commands->device->next.CmdPushDescriptorSetWithTemplate2KHR(handle, info);
}
#endif

const fl_vk_hook fl_vk_bind_hooks[] = {
    FL_VK_HOOK(CmdBindPipeline),
    FL_VK_HOOK(CmdBindDescriptorSets),
    FL_VK_HOOK(CmdPushDescriptorSetKHR),
    FL_VK_HOOK(CmdPushDescriptorSetWithTemplateKHR),
#ifdef VK_KHR_maintenance6
    FL_VK_HOOK(CmdBindDescriptorSets2KHR),
    FL_VK_HOOK(CmdPushDescriptorSet2KHR),
    FL_VK_HOOK(CmdPushDescriptorSetWithTemplate2KHR),
#endif
    {0},
};
