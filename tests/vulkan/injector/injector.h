/* injector.h: a layer, placed below faultline's, that stands in for a GPU that goes wrong.
 *
 * INJECT_AT=N         the Nth dispatch, render pass or wait for events never ends
 * INJECT_LOSS_MS=MS   the device is lost that long after; without it, waits never return
 * INJECT_PACE_MS=MS   what each dispatch before it takes
 * INJECT_SLOW_AFTER=N after that many, the next submission stays on the host for a second
 * INJECT_OFFERS       has any of: markers, checkpoints, fault, bindings
 * INJECT_NVIDIA=N     the card is NVIDIA's, and N the driver's major version
 * INJECT_SCRAMBLE     zeros, ones or noise: what marker memory holds after the loss
 * INJECT_OFFSET=N     the fault is a write N bytes into the buffer of TARGET_SIZE bytes
 * INJECT_RESET_MS=MS  the driver runs the work after all, and a wait loses the device that late
 * INJECT_FALSE_SIGNALS=1  work that never ends signals its fence and semaphores too
 * INJECT_FALSE_SIGNALS=2  and the wait that succeeds for it loses the device
 * INJECT_LATE_SIGNALS=1   a signal does not show until the program waits for it
 * INJECT_QUEUE_FLAGS=N    what the queues say they can do
 * INJECT_TRACE=1      prints each command buffer that is submitted, with a letter for each command
 * INJECT_ONE_POOL=1   there is no memory for a second command pool
 * INJECT_RESULT=CODE  what vkCreateFence returns
 *
 * With the first of these, it instead runs the work and plays a GPU's clock:
 * INJECT_PERIOD=NS    a tick
 * INJECT_BITS=N       the valid bits
 * INJECT_STAMPS_MS    the times of the first timestamps that are recorded, with spaces between
 * INJECT_UNCALIBRATED=1 */
#ifndef INJECTOR_H
#define INJECTOR_H

#include "small_layer.h"

enum { TARGET_SIZE = 65536 };

extern const hook queue_hooks[], reset_hooks[], signal_hooks[], memory_hooks[], clock_hooks[];

/* -1 if it is not set. */
long setting(const char *name);
bool is_enabled(const char *offer);
void report_binding(VkBuffer buffer, VkDeviceAddress address, VkDeviceSize size, bool binds);

/* As vkQueueWaitIdle. */
VkResult wait_for_work(void);
/* For a fence or a timeline semaphore. */
void add_signal(void *handle, uint64_t value, bool ended);

void write_word(VkBuffer buffer, VkDeviceSize offset, uint32_t value);
void scramble(void);

void play_clock_properties(VkPhysicalDeviceProperties *properties);
void play_clock_family(VkQueueFamilyProperties *family);

#endif
