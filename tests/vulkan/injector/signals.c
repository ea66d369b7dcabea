/* signals.c: the fences and timeline semaphores of the work that queue.c plays. To ask for one that
 * stands for no work, as after it was reset or destroyed, ends the program. */
#include "injector.h"

#include <stdatomic.h>
#include <stdlib.h>

enum { MOST_SIGNALS = 1024 };

static struct signal {
    _Atomic(void *) handle;
    _Atomic uint64_t value;  /* 1 for a signalled fence */
    _Atomic uint64_t coming; /* what a wait finds */
} signals[MOST_SIGNALS];

static struct signal *find(const void *handle) {
    for (struct signal *s = signals; s < signals + MOST_SIGNALS; s++)
        if (s->handle == handle)
            return s;
    return NULL;
}

static struct signal *must_find(const void *handle) {
    struct signal *s = find(handle);
    if (!s)
        abort();
    return s;
}

static void forget(const void *handle) {
    struct signal *s = find(handle);
    if (s) {
        s->value = s->coming = 0;
        s->handle = NULL;
    }
}

void add_signal(void *handle, uint64_t value, bool ended) {
    struct signal *s = find(handle) ? find(handle) : must_find(NULL);
    if (ended || setting("INJECT_FALSE_SIGNALS") > 0)
        s->coming = value;
    if (setting("INJECT_LATE_SIGNALS") <= 0)
        s->value = s->coming;
    s->handle = handle;
}

static VkResult wait_for_value(const void *handle, uint64_t value) {
    struct signal *s = must_find(handle);
    s->value = s->coming;
    if (setting("INJECT_FALSE_SIGNALS") == 2)
        wait_for_work();
    return s->value >= value ? VK_SUCCESS : wait_for_work();
}

static VkResult GetFenceStatus(VkDevice handle, VkFence fence) {
    (void)handle;
    return must_find(fence)->value ? VK_SUCCESS : VK_NOT_READY;
}

static VkResult WaitForFences(VkDevice handle, uint32_t count, const VkFence *all, VkBool32 each,
                              uint64_t timeout) {
    (void)handle, (void)each, (void)timeout;
    VkResult result = VK_SUCCESS;
    while (count-- && !result)
        result = wait_for_value(all[count], 1);
    return result;
}

static VkResult ResetFences(VkDevice handle, uint32_t count, const VkFence *all) {
    (void)handle;
    while (count--)
        forget(all[count]);
    return VK_SUCCESS;
}

static void DestroyFence(VkDevice handle, VkFence fence, const VkAllocationCallbacks *allocator) {
    forget(fence);
    NEXT(DestroyFence)(handle, fence, allocator);
}

static VkResult GetSemaphoreCounterValue(VkDevice handle, VkSemaphore semaphore, uint64_t *value) {
    (void)handle;
    *value = must_find(semaphore)->value;
    return VK_SUCCESS;
}

static VkResult WaitSemaphores(VkDevice handle, const VkSemaphoreWaitInfo *info, uint64_t timeout) {
    (void)handle, (void)timeout;
    return wait_for_value(*info->pSemaphores, *info->pValues);
}

static VkResult SignalSemaphore(VkDevice handle, const VkSemaphoreSignalInfo *info) {
    (void)handle;
    add_signal(info->semaphore, info->value, true);
    return wait_for_value(info->semaphore, info->value);
}

static VkResult CreateSemaphore(VkDevice handle, const VkSemaphoreCreateInfo *info,
                                const VkAllocationCallbacks *allocator, VkSemaphore *out) {
    VkResult result = NEXT(CreateSemaphore)(handle, info, allocator, out);
    if (!result && info->pNext)
        add_signal(*out, 0, true);
    return result;
}

static void DestroySemaphore(VkDevice handle, VkSemaphore semaphore,
                             const VkAllocationCallbacks *allocator) {
    forget(semaphore);
    NEXT(DestroySemaphore)(handle, semaphore, allocator);
}

const hook signal_hooks[] = {HOOK(GetFenceStatus, NULL),
                             HOOK(WaitForFences, NULL),
                             HOOK(ResetFences, NULL),
                             HOOK(DestroyFence, NULL),
                             HOOK(GetSemaphoreCounterValue, NULL),
                             HOOK(WaitSemaphores, NULL),
                             HOOK(SignalSemaphore, NULL),
                             HOOK(CreateSemaphore, NULL),
                             HOOK(DestroySemaphore, NULL),
                             {0}};
