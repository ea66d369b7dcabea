/* work.c: before each draw or dispatch of a checked shader, writes its record and notes where in
 * the program it came from. */
#include "probe/vulkan/commands.h"
#include "probe/vulkan/hot_stack.h"

static const fl_vk_bound *share_bindings(fl_vk_commands *commands, fl_vk_point *point) {
    if (point->shared)
        return point->shared;
    fl_vk_bound *bound =
        fl_vk_keep(commands, NULL, sizeof *bound + point->set_count * sizeof *bound->sets);
    if (bound) {
        memcpy(bound->owners, point->owners, sizeof bound->owners);
        bound->set_count = point->set_count;
        memcpy(bound->sets, point->sets, point->set_count * sizeof *bound->sets);
    }
    return point->shared = bound;
}

static void prepare(fl_vk_commands *commands, fl_vk_point *point, const char *name,
                    const uint32_t *grid) {
    uint32_t rows = 0;
    for (int stage = 0; stage < FL_VK_BOUND_STAGES; stage++)
        if (point->stages[stage])
            rows = FL_MAX(rows, point->stages[stage]->rows);
    point->work_count++;
    fl_vk_restore_push_constants(commands, point);
    if (!rows)
        return;

    fl_vk_chunk *chunk;
    fl_vk_pushed pushed = {0};
    VkDeviceAddress record = fl_vk_write_record(commands, point, rows, &chunk, &pushed);
    const fl_vk_bound *bound = share_bindings(commands, point);
    fl_vk_command *command = fl_vk_keep(commands, NULL, sizeof *command);
    if (commands->out_of_memory)
        return;
    *command = (fl_vk_command){
        .next = chunk->commands,
        .owner = commands,
        .record = record,
        .name = name,
        .stack = fl_vk_hot_stack((uintptr_t)name),
        .bound = bound,
        .label = commands->label,
        .index = point->work_count,
        .has_grid = grid,
        .inherits_label = !commands->labels_ended,
    };
    if (grid)
        memcpy(command->grid, grid, sizeof command->grid);
    atomic_store_explicit(&chunk->commands, command, memory_order_release);
    commands->has_checks = true;
    fl_vk_push_record(commands, &pushed);
}

#define FL_VK_WORK(name, point, grid)                                        \
    static VKAPI_ATTR void VKAPI_CALL hook_##name(FL_VK_PARAMETERS_##name) { \
        fl_vk_commands *commands = fl_vk_commands_of(commandBuffer);         \
        prepare(commands, &commands->points[point], "vk" #name, grid);       \
        if (!commands->out_of_memory)                                        \
            commands->device->next.name(FL_VK_ARGUMENTS_##name);             \
    }
#include "vk_work.inc"
#undef FL_VK_WORK

const fl_vk_hook fl_vk_work_hooks[] = {
#define FL_VK_WORK(name, ...) FL_VK_HOOK(name),
#include "vk_work.inc"
    {0},
};
