/* waits.c: the calls that tell a program that work has finished. Its reports are collected before
 * the call returns, so they survive whatever the program does next. */
#include "probe/vulkan/collector.h"

#define WAITS(X)                                                                                   \
    X(QueueWaitIdle, (VkQueue handle), (handle))                                                   \
    X(DeviceWaitIdle, (VkDevice handle), (handle))                                                 \
    X(WaitForFences,                                                                               \
      (VkDevice handle, uint32_t count, const VkFence *fences, VkBool32 all, uint64_t timeout),    \
      (handle, count, fences, all, timeout))                                                       \
    X(GetFenceStatus, (VkDevice handle, VkFence fence), (handle, fence))                           \
    X(WaitSemaphores, (VkDevice handle, const VkSemaphoreWaitInfo *info, uint64_t timeout),        \
      (handle, info, timeout))                                                                     \
    X(GetSemaphoreCounterValue, (VkDevice handle, VkSemaphore semaphore, uint64_t *value),         \
      (handle, semaphore, value))                                                                  \
    X(GetEventStatus, (VkDevice handle, VkEvent event), (handle, event))                           \
    X(GetQueryPoolResults,                                                                         \
      (VkDevice handle, VkQueryPool pool, uint32_t first, uint32_t count, size_t size, void *data, \
       VkDeviceSize stride, VkQueryResultFlags flags),                                             \
      (handle, pool, first, count, size, data, stride, flags))

#define AS_FUNCTION(name, parameters, arguments)                                        \
    static VKAPI_ATTR VkResult VKAPI_CALL hook_##name parameters {                      \
        fl_vk_device *device = fl_vk_device_of(handle);                                 \
        VkResult result = device->next.name arguments;                                  \
        if (result != VK_NOT_READY && result != VK_TIMEOUT && result != VK_EVENT_RESET) \
            fl_vk_collect(device);                                                      \
        return result;                                                                  \
    }
WAITS(AS_FUNCTION)

#define AS_HOOK(name, parameters, arguments) FL_VK_HOOK(name),
const fl_vk_hook fl_vk_wait_hooks[] = {WAITS(AS_HOOK){0}};
