/* switch.c: a layer, placed above faultline's, that takes it out of the program's way half the
 * time.
 *
 * Two processes differ by more than faultline costs, so it is compared with the bare driver inside
 * one. Each turn lasts for $SWITCH_BATCHES submissions, and gives a line in $SWITCH_FILE: its start
 * in nanoseconds, 1 if faultline is in the way, and the submissions before it. The program must
 * record each command buffer anew for each submission. */
#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "small_layer.h"

/* Those that faultline hooks, of the commands that llama.cpp, ffmpeg and libplacebo call all the
 * time. One that is recorded and missing here would add to a recording that was submitted. */
/* clang-format off */
#define PLAIN(X)                                                                             \
    X(CmdBindPipeline) X(CmdBindShadersEXT) X(CmdDispatch) X(CmdPipelineBarrier)             \
    X(CmdPipelineBarrier2) X(CmdCopyBuffer) X(CmdFillBuffer) X(CmdCopyBufferToImage)         \
    X(CmdCopyImageToBuffer) X(CmdCopyImage) X(CmdClearColorImage) X(CmdWaitEvents)           \
    X(EndCommandBuffer) X(GetFenceStatus) X(WaitForFences) X(ResetFences) X(ResetCommandPool) \
    X(WaitSemaphores) X(CmdDraw) X(CmdDrawIndexed) X(CmdBlitImage) X(CmdUpdateBuffer)        \
    X(CmdBeginRenderPass) X(CmdEndRenderPass) X(CmdBeginRendering) X(CmdEndRendering)        \
    X(CmdWriteTimestamp) X(CmdWriteTimestamp2) X(CmdBeginDebugUtilsLabelEXT)                 \
    X(CmdEndDebugUtilsLabelEXT) X(CmdInsertDebugUtilsLabelEXT)
#define ALL(X) PLAIN(X) X(BeginCommandBuffer) X(QueueSubmit) X(QueueSubmit2)
/* clang-format on */

/* They take only integers and pointers, and no more than this. */
typedef uintptr_t word;
#define WORDS word a, word b, word c, word d, word e, word f, word g, word h, word i, word j, word k
#define PASSED a, b, c, d, e, f, g, h, i, j, k
typedef VkResult (*command)(WORDS);

#define AS_ID(name) name##_id,
enum { ALL(AS_ID) COUNT };
static command below[2][COUNT]; /* without faultline, and with it */
static atomic_int through = 1;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static long recording, batches, turn_end, turn_length, turns;
static FILE *out;

#define AS_FUNCTION(name)                         \
    static VkResult name(WORDS) {                 \
        return below[through][name##_id](PASSED); \
    }
PLAIN(AS_FUNCTION)

/* A turn ends as a recording begins, so it holds the wait for its last submission. Each pair is in
 * a random order, since a fixed one keeps step with a program that rotates its queues or frames. */
static VkResult BeginCommandBuffer(WORDS) {
    static unsigned seed = 1;
    pthread_mutex_lock(&lock);
    if (!recording++ && batches >= turn_end) {
        through = turns++ % 2 ? !through : rand_r(&seed) > RAND_MAX / 2;
        turn_end = batches + turn_length;
        fprintf(out, "%" PRIu64 " %d %ld\n", now_ns(), through, batches);
    }
    pthread_mutex_unlock(&lock);
    return below[through][BeginCommandBuffer_id](PASSED);
}

static void count_submission(long buffers) {
    pthread_mutex_lock(&lock);
    recording -= buffers;
    batches++;
    pthread_mutex_unlock(&lock);
}

#define SUBMIT(name, info_type, count)                       \
    static VkResult name(WORDS) {                            \
        VkResult result = below[through][name##_id](PASSED); \
        long buffers = 0;                                    \
        for (uint32_t n = 0; n < (uint32_t)b; n++)           \
            buffers += ((const info_type *)c)[n].count;      \
        if (buffers)                                         \
            count_submission(buffers);                       \
        return result;                                       \
    }
SUBMIT(QueueSubmit, VkSubmitInfo, commandBufferCount)
SUBMIT(QueueSubmit2, VkSubmitInfo2, commandBufferInfoCount)

#define AS_HOOK(name) {"vk" #name, (PFN_vkVoidFunction)(name)},
static const hook hooks[] = {ALL(AS_HOOK){0}};

void instance_made(void) {}

VkResult make_device(VkPhysicalDevice physical, const VkDeviceCreateInfo *info,
                     const VkAllocationCallbacks *allocator) {
    const char *path = getenv("SWITCH_FILE");
    const char *length = getenv("SWITCH_BATCHES");
    const VkLayerDeviceLink *faultlines =
        ((VkLayerDeviceCreateInfo *)find_link(info->pNext,
                                              VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO))
            ->u.pLayerInfo;
    if (!faultlines || !length || !path || !(out = fopen(path, "we")))
        return VK_ERROR_INITIALIZATION_FAILED;
    PFN_vkGetDeviceProcAddr ways[] = {faultlines->pfnNextGetDeviceProcAddr, next_device_proc};
    turn_length = strtol(length, NULL, 10);
    VkResult result = NEXT_FOR_INSTANCE(CreateDevice)(physical, info, allocator, &device);
    for (int way = 0; way < 2 && result == VK_SUCCESS; way++)
        for (int id = 0; id < COUNT; id++)
            below[way][id] = (command)ways[way](device, hooks[id].name);
    return result;
}

/* The loader asks the instance for the commands of labels. */
PFN_vkVoidFunction instance_proc(VkInstance handle, const char *name) {
    return hook_over(next_proc(handle, name), hooks, name);
}

PFN_vkVoidFunction device_proc(VkDevice handle, const char *name) {
    return hook_over(next_device_proc(handle, name), hooks, name);
}
