/* command_buffers.c: the life of command buffers. */
#include <stdlib.h>

#include "probe/vulkan/collector.h"
#include "probe/vulkan/commands.h"

fl_map fl_vk_command_buffers;
fl_vk_shortcut fl_vk_shortcuts[1 << FL_VK_SHORTCUT_BITS];

void *fl_vk_keep(fl_vk_commands *commands, const void *data, size_t size) {
    void *memory = data ? fl_arena_copy(&commands->arena, data, 1, size)
                        : fl_arena_alloc(&commands->arena, 1, size);
    commands->out_of_memory |= !memory;
    return memory;
}

/* What its last run reported is collected first, while the commands can still be named. */
static void reset(fl_vk_commands *commands) {
    fl_vk_device *device = commands->device;
    fl_vk_retire(commands);
    if (commands->chunks) {
        fl_vk_collect(device);
        pthread_mutex_lock(&device->lock);
        fl_vk_forget_pushes(commands);
        fl_vk_give_back(device, &commands->chunks);
        pthread_mutex_unlock(&device->lock);
    }
    if (commands->stamper.plan)
        fl_vk_stop_stamping(&commands->stamper);
    fl_map_release(&commands->tables, NULL);
    fl_arena_reuse(&commands->arena);
    size_t end = device->checking ? sizeof *commands : offsetof(fl_vk_commands, points);
    memset(&commands->trail, 0, end - offsetof(fl_vk_commands, trail));
}

static void release(void *object) {
    fl_vk_commands *commands = object;
    fl_vk_shortcut *shortcut = fl_vk_shortcut_of(commands->handle);
    pthread_mutex_lock(&commands->device->lock);
    fl_map_take(&fl_vk_command_buffers, (uintptr_t)commands->handle);
    if (shortcut->handle == commands->handle) {
        shortcut->commands = NULL;
        shortcut->handle = NULL;
    }
    pthread_mutex_unlock(&commands->device->lock);
    reset(commands);
    fl_vk_slab_give_back(commands->device->markers, commands->slot);
    fl_arena_release(&commands->arena);
    free(commands->inherited_label);
}

static VKAPI_ATTR void VKAPI_CALL hook_FreeCommandBuffers(VkDevice handle, VkCommandPool pool,
                                                          uint32_t count,
                                                          const VkCommandBuffer *buffers) {
    fl_vk_device *device = fl_vk_device_of(handle);
    for (uint32_t i = 0; i < count; i++)
        fl_vk_forget_member(device, FL_VK_KEY(COMMAND_BUFFER, buffers[i]));
    device->checked.FreeCommandBuffers(handle, pool, count, buffers);
}

typedef struct {
    fl_vk_pool pool;
    uint32_t family; /* VK_QUEUE_FAMILY_IGNORED if its commands may not write to host memory */
} command_pool;

static VKAPI_ATTR VkResult VKAPI_CALL hook_CreateCommandPool(VkDevice handle,
                                                             const VkCommandPoolCreateInfo *info,
                                                             const VkAllocationCallbacks *allocator,
                                                             VkCommandPool *out) {
    fl_vk_device *device = fl_vk_device_of(handle);
    VkResult result = device->checked.CreateCommandPool(handle, info, allocator, out);
    if (result != VK_SUCCESS)
        return result;
    command_pool *pool = fl_vk_track(device, FL_VK_KEY(COMMAND_POOL, *out), sizeof *pool);
    if (!pool) {
        device->checked.DestroyCommandPool(handle, *out, allocator);
        return VK_ERROR_OUT_OF_HOST_MEMORY;
    }
    pool->family = info->flags & VK_COMMAND_POOL_CREATE_PROTECTED_BIT ? VK_QUEUE_FAMILY_IGNORED
                                                                      : info->queueFamilyIndex;
    return result;
}

static bool track(fl_vk_device *device, const VkCommandBufferAllocateInfo *info,
                  VkCommandBuffer handle) {
    fl_vk_commands *commands =
        fl_vk_track_member(device, FL_VK_KEY(COMMAND_POOL, info->commandPool),
                           FL_VK_KEY(COMMAND_BUFFER, handle), sizeof *commands);
    if (!commands)
        return false;
    commands->member.object.release = release;
    commands->device = device;
    commands->handle = handle;
    commands->primary = info->level == VK_COMMAND_BUFFER_LEVEL_PRIMARY;
    commands->family = ((command_pool *)commands->member.pool)->family;
    commands->slot = fl_vk_take_slot(device, commands->family);
    fl_vk_shortcut *shortcut = fl_vk_shortcut_of(handle);
    if (atomic_compare_exchange_strong(&shortcut->handle, &(VkCommandBuffer){NULL}, handle))
        shortcut->commands = commands;
    return fl_map_put(&fl_vk_command_buffers, (uintptr_t)handle, commands);
}

static VKAPI_ATTR VkResult VKAPI_CALL hook_AllocateCommandBuffers(
    VkDevice handle, const VkCommandBufferAllocateInfo *info, VkCommandBuffer *out) {
    fl_vk_device *device = fl_vk_device_of(handle);
    VkResult result = device->checked.AllocateCommandBuffers(handle, info, out);
    for (uint32_t i = 0; result == VK_SUCCESS && i < info->commandBufferCount; i++) {
        if (!track(device, info, out[i])) {
            hook_FreeCommandBuffers(handle, info->commandPool, info->commandBufferCount, out);
            memset(out, 0, info->commandBufferCount * sizeof *out);
            result = VK_ERROR_OUT_OF_HOST_MEMORY;
        }
    }
    return result;
}

/* Every way to reset a command buffer leads here before it is used again. */
static VKAPI_ATTR VkResult VKAPI_CALL
hook_BeginCommandBuffer(VkCommandBuffer handle, const VkCommandBufferBeginInfo *info) {
    fl_vk_commands *commands = fl_vk_commands_of(handle);
    reset(commands);
    fl_vk_begin_trail(commands, info->flags);
    VkResult result = commands->device->checked.BeginCommandBuffer(handle, info);
    if (result == VK_SUCCESS && !fl_vk_may_draw(commands))
        fl_vk_open_trail(commands);
    return result;
}

/* A wait alone does not make a shader's reports visible to the host. On NVIDIA's driver it does,
 * and this barrier would take 1.5 µs. No barrier may stand between the parts of a suspended render
 * pass, so the command buffer that ends the pass gets it. */
static VKAPI_ATTR VkResult VKAPI_CALL hook_EndCommandBuffer(VkCommandBuffer handle) {
    static const VkMemoryBarrier to_host = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL,
                                            VK_ACCESS_SHADER_WRITE_BIT, VK_ACCESS_HOST_READ_BIT};
    fl_vk_commands *commands = fl_vk_commands_of(handle);
    const fl_vk_device_table *next = &commands->device->next;
    if (commands->primary && commands->has_checks && !commands->trail.in_pass &&
        !commands->device->on_nvidia)
        next->CmdPipelineBarrier(handle, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                                 VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &to_host, 0, NULL, 0, NULL);
    fl_vk_end_stamping(&commands->stamper);
    fl_vk_end_trail(commands);
    VkResult result = commands->device->checked.EndCommandBuffer(handle);
    return commands->out_of_memory ? VK_ERROR_OUT_OF_HOST_MEMORY : result;
}

FL_VK_DESTROY_POOL_HOOK(DestroyCommandPool, VkCommandPool, COMMAND_POOL)

const fl_vk_hook fl_vk_command_buffer_hooks[] = {FL_VK_HOOK(AllocateCommandBuffers),
                                                 FL_VK_HOOK(FreeCommandBuffers),
                                                 FL_VK_HOOK(DestroyCommandPool),
                                                 FL_VK_HOOK(BeginCommandBuffer),
                                                 FL_VK_HOOK(EndCommandBuffer),
                                                 FL_VK_HOOK(CreateCommandPool),
                                                 {0}};
