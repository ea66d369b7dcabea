/* fences.c: the fences of the work that queue.c plays. To ask for one that stands for no work, as
 * after it was reset or destroyed, ends the program. */
#include "injector.h"

#include <stdatomic.h>
#include <stdlib.h>

enum { MOST_FENCES = 1024 };

static struct fence {
    _Atomic(VkFence) handle;
    atomic_bool signalled;
} fences[MOST_FENCES];

static struct fence *find(VkFence handle) {
    for (struct fence *f = fences; f < fences + MOST_FENCES; f++)
        if (f->handle == handle)
            return f;
    return NULL;
}

static struct fence *must_find(VkFence handle) {
    struct fence *f = find(handle);
    if (!f)
        abort();
    return f;
}

void add_fence(VkFence fence, bool signalled) {
    struct fence *f = must_find(VK_NULL_HANDLE);
    f->signalled = signalled || setting("INJECT_FALSE_FENCES") > 0;
    f->handle = fence;
}

static VkResult GetFenceStatus(VkDevice handle, VkFence fence) {
    (void)handle;
    return must_find(fence)->signalled ? VK_SUCCESS : VK_NOT_READY;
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
        if (find(all[count]))
            find(all[count])->handle = VK_NULL_HANDLE;
    return VK_SUCCESS;
}

static void DestroyFence(VkDevice handle, VkFence fence, const VkAllocationCallbacks *allocator) {
    ResetFences(handle, 1, &fence);
    NEXT(DestroyFence)(handle, fence, allocator);
}

const hook fence_hooks[] = {HOOK(GetFenceStatus, NULL),
                            HOOK(WaitForFences, NULL),
                            HOOK(ResetFences, NULL),
                            HOOK(DestroyFence, NULL),
                            {0}};
