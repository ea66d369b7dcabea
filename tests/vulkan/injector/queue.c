/* queue.c: plays command buffers as a GPU would, in place of the driver.
 *
 * Once a command is stuck, later ones still start, and transfers finish, until a barrier.
 * On NVIDIA's driver a signal holds them up too. */
#include "injector.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

typedef enum { WORK, BARRIER, WRITE_AT_START, WRITE_AT_END, CHECKPOINT, EXECUTE, BIND } op_type;
static const char letters[] = "W|tbcxP";

typedef struct {
    VkCommandBuffer owner;
    op_type type;
    const void *subject;
    VkDeviceSize offset;
    uint32_t value;
} op;

static op *ops;
static size_t op_count;
static long work_done;
static bool stuck, blocked, lost;
static const void *checkpoints[2]; /* at the top of the pipe, and at the bottom */

static void add(op o) {
    if (!(op_count & (op_count + 1)) && !(ops = reallocarray(ops, 2 * op_count + 2, sizeof o)))
        abort();
    ops[op_count++] = o;
}

static void play(VkCommandBuffer commands) {
    for (const op *o = ops; o < ops + op_count && !blocked; o++) {
        if (o->owner != commands)
            continue;
        if (o->type == WORK && !stuck && !(stuck = ++work_done == setting("INJECT_AT")) &&
            setting("INJECT_PACE_MS") > 0)
            usleep((useconds_t)setting("INJECT_PACE_MS") * 1000);
        blocked = stuck && o->type == BARRIER;
        if (o->type == WRITE_AT_START || (o->type == WRITE_AT_END && !stuck))
            write_word((VkBuffer)o->subject, o->offset, o->value);
        for (int end = 0; o->type == CHECKPOINT && end <= !stuck; end++)
            checkpoints[end] = o->subject;
        if (o->type == EXECUTE)
            play((VkCommandBuffer)o->subject);
    }
}

static void trace(VkCommandBuffer commands) {
    for (const op *o = ops; o < ops + op_count; o++)
        if (o->owner == commands)
            putchar(letters[o->type]);
    putchar('\n');
}

static VkResult CreateCommandPool(VkDevice handle, const VkCommandPoolCreateInfo *info,
                                  const VkAllocationCallbacks *allocator, VkCommandPool *out) {
    static int pools;
    if (setting("INJECT_ONE_POOL") > 0 && pools++)
        return VK_ERROR_OUT_OF_DEVICE_MEMORY;
    return NEXT(CreateCommandPool)(handle, info, allocator, out);
}

static VkResult BeginCommandBuffer(VkCommandBuffer commands, const VkCommandBufferBeginInfo *info) {
    for (op *o = ops; o < ops + op_count; o++)
        o->owner = o->owner == commands ? NULL : o->owner;
    return NEXT(BeginCommandBuffer)(commands, info);
}

static void CmdBindPipeline(VkCommandBuffer commands, VkPipelineBindPoint point,
                            VkPipeline pipeline) {
    add((op){commands, BIND});
    NEXT(CmdBindPipeline)(commands, point, pipeline);
}

static void CmdDispatch(VkCommandBuffer commands, uint32_t x, uint32_t y, uint32_t z) {
    (void)x, (void)y, (void)z;
    add((op){commands, WORK});
}

static void CmdBeginRendering(VkCommandBuffer commands, const VkRenderingInfo *info) {
    add((op){commands, WORK});
    NEXT(CmdBeginRendering)(commands, info);
}

static void CmdPipelineBarrier(VkCommandBuffer commands, VkPipelineStageFlags from,
                               VkPipelineStageFlags to, VkDependencyFlags flags, uint32_t count,
                               const VkMemoryBarrier *barriers, uint32_t buffer_count,
                               const VkBufferMemoryBarrier *buffers, uint32_t image_count,
                               const VkImageMemoryBarrier *images) {
    if (from & VK_PIPELINE_STAGE_ALL_COMMANDS_BIT)
        add((op){commands, BARRIER});
    NEXT(CmdPipelineBarrier)(commands, from, to, flags, count, barriers, buffer_count, buffers,
                             image_count, images);
}

static void CmdWaitEvents(VkCommandBuffer commands, uint32_t count, const VkEvent *events,
                          VkPipelineStageFlags from, VkPipelineStageFlags to,
                          uint32_t barrier_count, const VkMemoryBarrier *barriers,
                          uint32_t buffer_count, const VkBufferMemoryBarrier *buffers,
                          uint32_t image_count, const VkImageMemoryBarrier *images) {
    (void)count, (void)events;
    add((op){commands, WORK});
    CmdPipelineBarrier(commands, from | VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, to, 0, barrier_count,
                       barriers, buffer_count, buffers, image_count, images);
}

static void CmdExecuteCommands(VkCommandBuffer commands, uint32_t count,
                               const VkCommandBuffer *secondaries) {
    for (uint32_t i = 0; i < count; i++)
        add((op){commands, EXECUTE, secondaries[i]});
}

static void CmdFillBuffer(VkCommandBuffer commands, VkBuffer buffer, VkDeviceSize offset,
                          VkDeviceSize size, uint32_t value) {
    for (VkDeviceSize at = offset; at < offset + size; at += sizeof value)
        add((op){commands, WRITE_AT_START, buffer, at, value});
}

static void CmdWriteBufferMarkerAMD(VkCommandBuffer commands, VkPipelineStageFlagBits stage,
                                    VkBuffer buffer, VkDeviceSize offset, uint32_t value) {
    add((op){commands, stage == VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT ? WRITE_AT_START : WRITE_AT_END,
             buffer, offset, value});
}

static void CmdSetCheckpointNV(VkCommandBuffer commands, const void *marker) {
    add((op){commands, CHECKPOINT, marker});
}

static void GetQueueCheckpointDataNV(VkQueue queue, uint32_t *count, VkCheckpointDataNV *out) {
    (void)queue;
    if (!lost)
        abort(); /* It may only be asked of a lost device. */
    *count = out && *count < 2 ? *count : 2;
    for (uint32_t end = 0; out && end < *count; end++) {
        out[end].stage =
            end ? VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT : VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT;
        out[end].pCheckpointMarker = (void *)checkpoints[end];
    }
}

/* The driver has only one. Nothing on the first holds this one up. */
static void *second_queue;

static void GetDeviceQueue(VkDevice handle, uint32_t family, uint32_t index, VkQueue *out) {
    *out = (VkQueue)&second_queue;
    if (!index)
        NEXT(GetDeviceQueue)(handle, family, index, out);
}

static VkResult QueueSubmit(VkQueue queue, uint32_t count, const VkSubmitInfo *infos,
                            VkFence fence) {
    bool was[] = {stuck, blocked};
    bool signals_block = setting("INJECT_NVIDIA") > 0;
    if (work_done == setting("INJECT_SLOW_AFTER"))
        sleep(1);
    if (queue == (VkQueue)&second_queue)
        stuck = blocked = false;
    for (const VkSubmitInfo *info = infos; info < infos + count; info++) {
        const VkTimelineSemaphoreSubmitInfo *values =
            find_struct(info->pNext, VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO);
        for (uint32_t n = 0; n < info->commandBufferCount; n++) {
            if (setting("INJECT_TRACE") > 0)
                trace(info->pCommandBuffers[n]);
            play(info->pCommandBuffers[n]);
        }
        for (uint32_t n = 0; values && n < values->signalSemaphoreValueCount; n++)
            add_signal(info->pSignalSemaphores[n], values->pSignalSemaphoreValues[n], !stuck);
        blocked |= stuck && signals_block && values;
    }
    if (fence)
        add_signal(fence, 1, !stuck);
    blocked |= stuck && signals_block && fence;
    stuck |= was[0];
    blocked |= was[1];
    return lost ? VK_ERROR_DEVICE_LOST : VK_SUCCESS;
}

/* For one batch that signals one timeline semaphore. */
static VkResult QueueSubmit2(VkQueue queue, uint32_t count, const VkSubmitInfo2 *info,
                             VkFence fence) {
    VkCommandBuffer buffers[4];
    if (count != 1 || info->commandBufferInfoCount > 4 || info->signalSemaphoreInfoCount != 1)
        abort();
    for (uint32_t i = 0; i < info->commandBufferInfoCount; i++)
        buffers[i] = info->pCommandBufferInfos[i].commandBuffer;
    VkTimelineSemaphoreSubmitInfo values = {VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
                                            .signalSemaphoreValueCount = 1,
                                            &info->pSignalSemaphoreInfos->value};
    VkSubmitInfo batch = {VK_STRUCTURE_TYPE_SUBMIT_INFO,
                          &values,
                          .commandBufferCount = info->commandBufferInfoCount,
                          buffers,
                          1,
                          &info->pSignalSemaphoreInfos->semaphore};
    return QueueSubmit(queue, 1, &batch, fence);
}

static VkResult QueueBindSparse(VkQueue queue, uint32_t count, const VkBindSparseInfo *infos,
                                VkFence fence) {
    (void)queue, (void)count, (void)infos, (void)fence;
    return VK_SUCCESS;
}

static VkResult QueuePresentKHR(VkQueue queue, const VkPresentInfoKHR *info) {
    (void)queue, (void)info;
    return VK_SUCCESS;
}

VkResult wait_for_work(void) {
    if (!stuck || lost)
        return lost ? VK_ERROR_DEVICE_LOST : VK_SUCCESS;
    while (setting("INJECT_LOSS_MS") < 0)
        pause();
    usleep((useconds_t)setting("INJECT_LOSS_MS") * 1000);
    scramble();
    lost = true;
    return VK_ERROR_DEVICE_LOST;
}

static VkResult QueueWaitIdle(VkQueue queue) {
    (void)queue;
    return wait_for_work();
}

static VkResult reset_late(VkQueue queue) {
    (void)queue;
    usleep(lost ? 0 : (useconds_t)setting("INJECT_RESET_MS") * 1000);
    lost = true;
    return VK_ERROR_DEVICE_LOST;
}

const hook reset_hooks[] = {{"vkQueueWaitIdle", (PFN_vkVoidFunction)reset_late}, {0}};
const hook queue_hooks[] = {HOOK(CreateCommandPool, NULL),
                            HOOK(BeginCommandBuffer, NULL),
                            HOOK(CmdBindPipeline, NULL),
                            HOOK(CmdDispatch, NULL),
                            HOOK(CmdBeginRendering, NULL),
                            HOOK(CmdPipelineBarrier, NULL),
                            HOOK(CmdWaitEvents, NULL),
                            HOOK(CmdExecuteCommands, NULL),
                            HOOK(CmdFillBuffer, NULL),
                            HOOK(GetDeviceQueue, NULL),
                            HOOK(QueueSubmit, NULL),
                            HOOK(QueueSubmit2, NULL),
                            HOOK(QueueBindSparse, NULL),
                            HOOK(QueuePresentKHR, NULL),
                            HOOK(QueueWaitIdle, NULL),
                            HOOK(CmdWriteBufferMarkerAMD, "markers"),
                            HOOK(CmdSetCheckpointNV, "checkpoints"),
                            HOOK(GetQueueCheckpointDataNV, "checkpoints"),
                            {0}};
