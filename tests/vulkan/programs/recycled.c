/* recycled.c: a new object gets the handle of one that was destroyed. Lavapipe's handles are the
 * addresses that its allocator gives it. An act with buffers prints whether the two were the same.
 */
#include "stage.h"

#include <pthread.h>
#include <stdio.h>

enum { THREADS = 16, ROUNDS = 2000 };
static _Alignas(64) char block[4096];
static VkDevice device;
static VkBuffer second;
static void *(*when_freed)(void *unused);

static VKAPI_ATTR void *VKAPI_CALL reallocate(void *user, void *old, size_t size, size_t alignment,
                                              VkSystemAllocationScope scope) {
    (void)user, (void)old, (void)alignment, (void)scope;
    return size <= sizeof block ? block : NULL;
}

static VKAPI_ATTR void *VKAPI_CALL allocate(void *user, size_t size, size_t alignment,
                                            VkSystemAllocationScope scope) {
    return reallocate(user, NULL, size, alignment, scope);
}

static VKAPI_ATTR void VKAPI_CALL release(void *user, void *memory) {
    (void)user;
    pthread_t other;
    if (!memory || !when_freed || pthread_create(&other, NULL, when_freed, NULL))
        return;
    pthread_join(other, NULL);
    when_freed = NULL;
}

static const VkAllocationCallbacks allocator = {NULL, allocate, reallocate, release};

static VkBuffer make_buffer(void) {
    VkBuffer buffer;
    VkMemoryRequirements needs;
    VkBufferCreateInfo info = {VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = 16,
                               .usage = VK_BUFFER_USAGE_TRANSFER_DST_BIT};
    MUST(vkCreateBuffer(device, &info, &allocator, &buffer));
    vkGetBufferMemoryRequirements(device, buffer, &needs);
    return buffer;
}

static void *make_second(void *unused) {
    second = make_buffer();
    return unused;
}

/* Correct: another thread gets the handle before vkDestroyBuffer has returned. */
static void at_once(stage *s) {
    device = s->g.device;
    VkBuffer first = make_buffer();
    when_freed = make_second;
    vkDestroyBuffer(device, first, &allocator);
    printf("%d\n", first == second);
    vkDestroyBuffer(device, second, &allocator);
}

/* The second buffer has no name, and is never destroyed. */
static void nameless_leak(stage *s) {
    device = s->g.device;
    VkBuffer first = make_buffer();
    gpu_name(&s->g, VK_OBJECT_TYPE_BUFFER, (uint64_t)first, "first");
    vkDestroyBuffer(device, first, &allocator);
    printf("%d\n", first == make_buffer());
}

/* Correct: a pool of its own, whose set it frees or resets in turn. */
static void *churn_sets(void *shared) {
    const stage *s = shared;
    VkDescriptorPoolCreateInfo info = {
        VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
        NULL,
        VK_DESCRIPTOR_POOL_CREATE_FREE_DESCRIPTOR_SET_BIT,
        1,
        1,
        &(VkDescriptorPoolSize){VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1}};
    VkDescriptorSetAllocateInfo one = {VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                       .descriptorSetCount = 1, &s->set_layout};
    MUST(vkCreateDescriptorPool(s->g.device, &info, NULL, &one.descriptorPool));
    for (int round = 0; round < ROUNDS; round++) {
        VkDescriptorSet set;
        MUST(vkAllocateDescriptorSets(s->g.device, &one, &set));
        write_set(s, set);
        MUST(round % 2 ? vkFreeDescriptorSets(s->g.device, one.descriptorPool, 1, &set)
                       : vkResetDescriptorPool(s->g.device, one.descriptorPool, 0));
    }
    vkDestroyDescriptorPool(s->g.device, one.descriptorPool, NULL);
    return NULL;
}

/* A set has no allocator of the program's, so its handle moves between threads only by chance. */
static void sets(stage *s) {
    run_threads(s, THREADS, churn_sets);
}

int main(int argc, char **argv) {
    static const act acts[] = {
        {"at-once", at_once}, {"nameless", nameless_leak}, {"sets", sets}, {0}};
    return play_act(acts, argc, argv);
}
