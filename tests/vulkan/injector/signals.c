/* signals.c: the fences and timeline semaphores of the work that queue.c plays. To ask for one that
 * stands for no work, as after it was reset or destroyed, ends the program. */
#include "injector.h"

#include <stdatomic.h>
#include <stdlib.h>

enum { MOST_SIGNALS = 1024 };

static struct signal {
    _Atomic(void *) handle;
    _Atomic uint64_t value; /* 1 for a signalled fence */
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
        s->value = 0;
        s->handle = NULL;
    }
}

void add_signal(void *handle, uint64_t value, bool ended) {
    struct signal *s = find(handle) ? find(handle) : must_find(NULL);
    if (ended || setting("INJECT_FALSE_SIGNALS") > 0)
        s->value = value;
    s->handle = handle;
}

static VkResult GetFenceStatus(VkDevice handle, VkFence fence) {
    (void)handle;
    return must_find(fence)->value ? VK_SUCCESS : VK_NOT_READY;
}

static VkResult WaitForFences(VkDevice handle, uint32_t count, const VkFence *all, VkBool32 each,
                              uint64_t timeout) {
    (void)each, (void)timeout;
    while (count--)
        if (GetFenceStatus(handle, all[count]))
            return wait_for_work();
    return VK_SUCCESS;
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
    return must_find(*info->pSemaphores)->value >= *info->pValues ? VK_SUCCESS : wait_for_work();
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
                             HOOK(DestroySemaphore, NULL),
                             {0}};
