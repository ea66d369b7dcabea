/* queues.h: the command buffers that each queue was given, and how far it has come with them.
 *
 * All of it is guarded by the device's lock. */
#ifndef FL_VULKAN_QUEUES_H
#define FL_VULKAN_QUEUES_H

#include "probe/common/stack.h"
#include "probe/vulkan/markers.h"

/* A fence, or else a timeline semaphore and its value. */
typedef struct {
    VkFence fence;
    VkSemaphore semaphore;
    uint64_t value;
} fl_vk_signal;

/* What tells that a run has begun. Only a leader may lack a mark for it; see lockstep.h. */
typedef enum { FL_VK_START_MARKED, FL_VK_START_INFERRED, FL_VK_START_UNKNOWN } fl_vk_start;

/* A command buffer's latest submission. It leaves its queue's list when it is reset. */
typedef struct fl_vk_run {
    struct fl_vk_run *prev, *next;
    struct fl_vk_run *prev_polled, *next_polled;
    struct fl_vk_commands *commands;
    _Atomic(struct fl_vk_queue *) queue; /* NULL if it is not listed */
    const fl_stack *stack;
    VkFence fence;
    fl_vk_signal signal;   /* that is polled; see signals.h */
    uint64_t order;        /* among all runs of the device */
    uint64_t submit;       /* counts from 1 among the calls that submitted to its queue */
    uint64_t started_ns;   /* when it was first seen at the front; 0 if it never was */
    uint64_t confirmed_at; /* counted with `order`; 0 if a mark confirmed it */
    fl_vk_start start;
    uint32_t polls;   /* that found it unsignalled */
    uint32_t earlier; /* executions of the same command buffer that may not have ended */
    uint16_t passed;  /* the last mark that was seen passed while the device was sound */
    bool confirmed;   /* a wait for it has returned */
    bool is_polled;
} fl_vk_run;

struct fl_vk_step;

typedef struct fl_vk_queue {
    struct fl_vk_queue *next;
    VkQueue handle;
    uint32_t family, index;
    uint64_t submits;
    uint64_t ended;         /* the last of those calls that was seen to end */
    bool has_unlisted_work; /* it has presented, or bound sparse memory */
    fl_vk_run *runs;        /* oldest first */
    VkFence spare_fence;
    VkCommandPool preludes;        /* like the queue, for one thread at a time */
    fl_vk_checkpoints checkpoints; /* once the device is lost */

    /* As the watcher last saw it. */
    uint64_t place; /* stands for the run in front, and its marks; 0 if none is running */
    uint64_t since_ns;
    bool warned;
} fl_vk_queue;

/* These go from a queue's newest run to its oldest, and then give NULL. */
static inline fl_vk_run *fl_vk_newest_run(const fl_vk_queue *queue) {
    return queue->runs ? queue->runs->prev : NULL;
}

static inline fl_vk_run *fl_vk_run_before(const fl_vk_run *run) {
    return run != run->queue->runs ? run->prev : NULL;
}

fl_vk_queue *fl_vk_find_queue(const fl_vk_device *device, VkQueue handle);
/* Accepts a run that is not listed. */
void fl_vk_unlist(fl_vk_run *run);
/* Takes a command buffer off its queue, and away from the primaries that executed it. */
void fl_vk_retire(struct fl_vk_commands *commands);
/* The secondary of one of `owner`'s steps, or NULL if it is none or has been reset since. */
struct fl_vk_commands *fl_vk_secondary_of(const struct fl_vk_commands *owner,
                                          const struct fl_vk_step *step);
void fl_vk_release_queues(fl_vk_device *device);

#endif
