/* steps.h: what the player and the programs both do with a device. */
#ifndef STEPS_H
#define STEPS_H

#include "gpu.h"

/* What a secondary outside any render pass inherits. */
static const VkCommandBufferInheritanceInfo NO_PASS = {
    VK_STRUCTURE_TYPE_COMMAND_BUFFER_INHERITANCE_INFO};

/* Binds the buffer to new memory. With `addresses`, buffers in that memory can have addresses. */
VkDeviceMemory back(const gpu *g, VkBuffer buffer, VkMemoryPropertyFlags place, bool addresses);
VkDeviceAddress address_of(const gpu *g, VkBuffer buffer);

void full_barrier(VkCommandBuffer commands);
VkQueryPool make_timestamps(const gpu *g, uint32_t count);
void submit_all(const gpu *g, uint32_t count, const VkCommandBuffer *all);

/* A timeline semaphore, which the host opens by giving it the value 1. */
VkSemaphore make_gate(const gpu *g);
/* Those stages of the work wait for the gate that this returns. */
VkSemaphore submit_behind_gate(const gpu *g, VkCommandBuffer commands,
                               VkPipelineStageFlags waiting);
void open_gate(const gpu *g, VkSemaphore gate);

VkEvent make_event(const gpu *g);
/* Later dispatches wait until the host sets the event. */
void wait_for_host(VkCommandBuffer commands, VkEvent event);

/* One of several threads that share a queue. It has a command pool of its own. */
typedef struct {
    gpu g;
    VkFence fence;
} worker;

worker open_worker(const gpu *shared);
/* Ends, submits, waits and frees. */
void run_as_worker(const worker *w, VkCommandBuffer commands);
void close_worker(const worker *w);

#endif
