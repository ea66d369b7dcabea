/* timer.h: what `faultline time` keeps for a device.
 *
 * Each execution of a command buffer is a lap. Laps wait in their queue's list until the watcher's
 * thread finds their timestamps written, so the program never waits for one.
 *
 * The host resets and reads the queries itself, which adds nothing to the queue. A relay does it in
 * the queue instead where the host cannot: for a command buffer that may run again before it is
 * read, without hostQueryReset, and on lavapipe, whose every read waits for the device to idle. */
#ifndef FL_VULKAN_TIME_TIMER_H
#define FL_VULKAN_TIME_TIMER_H

#include "probe/common/labels.h"
#include "probe/vulkan/time/host_clock.h"
#include "probe/vulkan/time/sampler.h"
#include "probe/vulkan/time/stamper.h"
#include "probe/vulkan/time/timeline.h"
#include "record/timing.h"

typedef struct {
    uint32_t valid_bits; /* 0 if its work cannot be timed */
    bool copies_queries, draws;
} fl_vk_timed_family;

/* Two command buffers that go around one of the program's. */
typedef struct fl_vk_relay {
    struct fl_vk_relay *next_free, *next_made;
    VkCommandBuffer resets, copies;
    VkFence fence;
    VkFence ended;     /* its own fence, or that of the last relay of the same call */
    fl_vk_slot *trays; /* one for each series */
    volatile uint64_t *last_tick;
} fl_vk_relay;

typedef struct fl_vk_lap {
    struct fl_vk_lap *prev, *next;
    struct fl_vk_timed_queue *queue;
    fl_vk_plan *plan; /* NULL if all that it does is `cue` */
    fl_vk_cue cue;    /* or else opens its own span */
    fl_vk_call call;
    fl_vk_relay *relay;
    uint64_t read_ns;   /* 0 until its stamps are read */
    fl_vk_time_gap gap; /* why they are of no use */
    bool handed_over;   /* the driver's call has returned */
    bool refused;       /* and it failed */
    fl_vk_stamp stamps[];
} fl_vk_lap;

typedef struct fl_vk_timed_queue {
    struct fl_vk_timed_queue *next;
    VkQueue handle;
    uint32_t family, index;
    VkCommandPool pool; /* like the queue, for one thread at a time */
    fl_vk_relay *made_relays;
    /* Under the timer's lock. */
    fl_vk_relay *free_relays;
    fl_vk_lap *laps; /* oldest first */
    bool has_work;
    /* For the thread that collects. */
    fl_vk_timeline timeline;
    uint64_t track;
    bool suspended; /* a render pass, by the last lap */
} fl_vk_timed_queue;

typedef struct fl_vk_timer {
    fl_vk_device *device;
    uint32_t number;
    fl_label device_name;
    fl_vk_timed_family families[FL_VK_MOST_FAMILIES];
    bool always_relays;
    fl_vk_stamp_api api;
    fl_vk_slab trays;
    fl_vk_sampler sampler;
    fl_missing_times_event *missing[FL_VK_GAP_COUNT];

    pthread_mutex_t block_lock;
    fl_vk_stamps queries;
    FL_ARRAY(uint32_t) free_blocks;

    pthread_mutex_t lock;
    _Atomic(fl_vk_timed_queue *) queues; /* may be walked without the lock */

    /* For the thread that collects. */
    fl_vk_host_clock clock;
    fl_span spans[1024];
    uint32_t span_count;
    bool has_sampled;
    int64_t settled; /* spans that are no longer owed, once those above are written */
} fl_vk_timer;

/* Leaves `device->timer` NULL, and says why, if it cannot be timed. */
void fl_vk_open_timer(fl_vk_device *device, VkPhysicalDevice physical,
                      const VkPhysicalDeviceProperties *properties);
/* Once the device's command buffers are forgotten. This and the next two accept a device that is
 * not timed. */
void fl_vk_close_timer(fl_vk_device *device);

/* collect.c: writes the spans of the laps that have ended. For one thread at a time. */
void fl_vk_collect_times(fl_vk_device *device);
/* The same, as the device or the process ends. */
void fl_vk_collect_last_times(fl_vk_device *device);

/* Counts times that are missing, or takes some back. Each span counts as unread from its submission
 * on, so that the count is right however the process ends. */
void fl_vk_count_missing(fl_vk_timer *timer, fl_vk_time_gap why, int64_t count);

/* laps.c. A lap is made outside the timer's lock, and listed and read under it. */
fl_vk_lap *fl_vk_new_lap(fl_vk_timed_queue *queue, fl_vk_plan *plan, fl_vk_cue cue,
                         fl_vk_call call);
/* Also readies its queries, unless it has a relay. It may lose that here. */
void fl_vk_list_lap(fl_vk_timer *timer, fl_vk_lap *lap);
/* False if it must be tried again later. */
bool fl_vk_read_lap(const fl_vk_timer *timer, fl_vk_lap *lap);
uint32_t fl_vk_spans_of(const fl_vk_lap *lap);
/* Outside the lock, once it is read and off the list. */
void fl_vk_free_lap(fl_vk_timer *timer, fl_vk_lap *lap);

/* relay.c. NULL if memory ran out. */
fl_vk_relay *fl_vk_record_relay(fl_vk_timer *timer, fl_vk_timed_queue *queue,
                                const fl_vk_plan *plan);
/* This is known before its fence is signalled. */
bool fl_vk_has_copied(const fl_vk_relay *relay);
/* Under the timer's lock. */
void fl_vk_give_back_relay(fl_vk_timer *timer, fl_vk_timed_queue *queue, fl_vk_relay *relay);
void fl_vk_release_relays(const fl_vk_device *device, fl_vk_timed_queue *queue);

/* submit.c. A queue that is known already is left as it is. */
void fl_vk_add_timed_queue(fl_vk_timer *timer, VkQueue handle, uint32_t family, uint32_t index);

/* passes.c */
fl_vk_subpass fl_vk_inherited_subpass(fl_vk_device *device,
                                      const VkCommandBufferInheritanceInfo *info);

#endif
