#include "steps.h"

#include <pthread.h>

void full_barrier(VkCommandBuffer commands) {
    VkMemoryBarrier all = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL, VK_ACCESS_MEMORY_WRITE_BIT,
                           VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT};
    vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                         VK_PIPELINE_STAGE_ALL_COMMANDS_BIT | VK_PIPELINE_STAGE_HOST_BIT, 0, 1,
                         &all, 0, NULL, 0, NULL);
}

VkDeviceMemory back(const gpu *g, VkBuffer buffer, VkMemoryPropertyFlags place, bool addresses) {
    VkMemoryAllocateFlagsInfo flags = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                       .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
    VkMemoryRequirements needs;
    vkGetBufferMemoryRequirements(g->device, buffer, &needs);
    VkDeviceMemory memory = gpu_memory(g, needs, place, addresses ? &flags : NULL);
    MUST(vkBindBufferMemory(g->device, buffer, memory, 0));
    return memory;
}

VkDeviceAddress address_of(const gpu *g, VkBuffer buffer) {
    VkBufferDeviceAddressInfo info = {VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO,
                                      .buffer = buffer};
    return vkGetBufferDeviceAddress(g->device, &info);
}

VkQueryPool make_timestamps(const gpu *g, uint32_t count) {
    VkQueryPool queries;
    VkQueryPoolCreateInfo info = {VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                  .queryType = VK_QUERY_TYPE_TIMESTAMP, .queryCount = count};
    MUST(vkCreateQueryPool(g->device, &info, NULL, &queries));
    return queries;
}

void submit_all(const gpu *g, uint32_t count, const VkCommandBuffer *all) {
    VkSubmitInfo info = {VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = count,
                         .pCommandBuffers = all};
    MUST(vkQueueSubmit(g->queue, 1, &info, VK_NULL_HANDLE));
}

VkSemaphore make_gate(const gpu *g) {
    VkSemaphore gate;
    VkSemaphoreTypeCreateInfo type = {VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO, NULL,
                                      VK_SEMAPHORE_TYPE_TIMELINE};
    MUST(vkCreateSemaphore(g->device,
                           &(VkSemaphoreCreateInfo){VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, &type},
                           NULL, &gate));
    return gate;
}

VkSemaphore submit_behind_gate(const gpu *g, VkCommandBuffer commands,
                               VkPipelineStageFlags waiting) {
    VkSemaphore gate = make_gate(g);
    VkTimelineSemaphoreSubmitInfo values = {VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO, NULL,
                                            1, &(uint64_t){1}};
    VkSubmitInfo info = {VK_STRUCTURE_TYPE_SUBMIT_INFO, &values, 1, &gate, &waiting, 1, &commands};
    MUST(vkQueueSubmit(g->queue, 1, &info, VK_NULL_HANDLE));
    return gate;
}

void open_gate(const gpu *g, VkSemaphore gate) {
    VkSemaphoreSignalInfo signal = {VK_STRUCTURE_TYPE_SEMAPHORE_SIGNAL_INFO, NULL, gate, 1};
    MUST(vkSignalSemaphore(g->device, &signal));
}

VkEvent make_event(const gpu *g) {
    VkEvent event;
    MUST(vkCreateEvent(g->device, &(VkEventCreateInfo){VK_STRUCTURE_TYPE_EVENT_CREATE_INFO}, NULL,
                       &event));
    return event;
}

void wait_for_host(VkCommandBuffer commands, VkEvent event) {
    vkCmdWaitEvents(commands, 1, &event, VK_PIPELINE_STAGE_HOST_BIT,
                    VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, 0, NULL, 0, NULL, 0, NULL);
}

worker open_worker(const gpu *shared) {
    worker w = {*shared};
    VkCommandPoolCreateInfo pool = {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                    .queueFamilyIndex = w.g.family};
    VkFenceCreateInfo fence = {VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
    MUST(vkCreateCommandPool(w.g.device, &pool, NULL, &w.g.pool));
    MUST(vkCreateFence(w.g.device, &fence, NULL, &w.fence));
    return w;
}

void run_as_worker(const worker *w, VkCommandBuffer commands) {
    static pthread_mutex_t queue_lock = PTHREAD_MUTEX_INITIALIZER;
    MUST(vkEndCommandBuffer(commands));
    VkSubmitInfo info = {VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1,
                         .pCommandBuffers = &commands};
    pthread_mutex_lock(&queue_lock);
    MUST(vkQueueSubmit(w->g.queue, 1, &info, w->fence));
    pthread_mutex_unlock(&queue_lock);
    MUST(vkWaitForFences(w->g.device, 1, &w->fence, VK_TRUE, UINT64_MAX));
    MUST(vkResetFences(w->g.device, 1, &w->fence));
    vkFreeCommandBuffers(w->g.device, w->g.pool, 1, &commands);
}

void close_worker(const worker *w) {
    vkDestroyFence(w->g.device, w->fence, NULL);
    vkDestroyCommandPool(w->g.device, w->g.pool, NULL);
}
