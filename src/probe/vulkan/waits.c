/* waits.c: the calls that tell a program that work has finished. Its reports are collected before
 * the call returns, so they survive whatever the program does next. */
#include "probe/vulkan/collector.h"

#define WAITS(X)                        \
    X(QueueWaitIdle, queue)             \
    X(DeviceWaitIdle, device)           \
    X(WaitForFences, device)            \
    X(GetFenceStatus, device)           \
    X(WaitSemaphores, device)           \
    X(GetSemaphoreCounterValue, device) \
    X(GetEventStatus, device)           \
    X(GetQueryPoolResults, device)

#define AS_FUNCTION(name, handle)                                                       \
    static VKAPI_ATTR VkResult VKAPI_CALL hook_##name(FL_VK_PARAMETERS_##name) {        \
        fl_vk_device *own = fl_vk_device_of(handle);                                    \
        VkResult result = own->next.name(FL_VK_ARGUMENTS_##name);                       \
        if (result != VK_NOT_READY && result != VK_TIMEOUT && result != VK_EVENT_RESET) \
            fl_vk_collect(own);                                                         \
        return result;                                                                  \
    }
WAITS(AS_FUNCTION)

#define AS_HOOK(name, handle) FL_VK_HOOK(name),
const fl_vk_hook fl_vk_wait_hooks[] = {WAITS(AS_HOOK){0}};
