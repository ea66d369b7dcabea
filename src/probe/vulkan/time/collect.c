/* collect.c: takes the laps that have ended off their queues, and writes their spans. */
#include <stdio.h>
#include <utlist.h>

#include "probe/vulkan/census.h"
#include "probe/vulkan/time/timer.h"

enum { LAST_WAIT_NS = 200000000 };

static void write_spans(fl_vk_timer *timer) {
    if (timer->span_count)
        fl_timing_add(timer->spans, timer->span_count);
    fl_vk_count_missing(timer, FL_VK_GAP_UNREAD, -timer->settled);
    timer->span_count = 0;
    timer->settled = 0;
}

static uint64_t track_of(fl_vk_timer *timer, const fl_vk_timed_queue *queue) {
    fl_label given =
        fl_vk_census_name_of(timer->device, VK_OBJECT_TYPE_QUEUE, (uintptr_t)queue->handle);
    char name[2 * FL_LABEL_SIZE];
    snprintf(name, sizeof name, "queue %u.%u%s%s", queue->family, queue->index,
             *given.text ? " " : "", given.text);
    return fl_timing_track(FL_API_VULKAN, timer->number, timer->device_name.text, name);
}

static void follow(fl_vk_timer *timer, const fl_vk_lap *lap, fl_vk_cue cue, fl_vk_moment at) {
    fl_vk_timeline *line = &lap->queue->timeline;
    fl_span *span = &timer->spans[timer->span_count];
    fl_vk_time_gap gap = FL_VK_NO_GAP;
    if (!fl_vk_follow_cue(line, cue, lap->call, at, span, &gap))
        return;
    if (gap) {
        fl_vk_count_missing(timer, gap, 1);
        return;
    }
    if (span->others && !timer->has_sampled)
        fl_timing_note("Vulkan commands came too fast to time them all without slowing the "
                       "program. Counts and totals marked ~ are estimated from a random sample; "
                       "--each-command times every one.");
    timer->has_sampled |= span->others;
    /* This is late enough for the program to have named the queue. */
    span->track = lap->queue->track =
        lap->queue->track ? lap->queue->track : track_of(timer, lap->queue);
    if (++timer->span_count == FL_COUNT(timer->spans))
        write_spans(timer);
}

/* The command buffers that a suspended render pass runs through make one span. */
static void follow_lap(fl_vk_timer *timer, fl_vk_lap *lap) {
    const fl_vk_plan *plan = lap->plan;
    if (!plan || !lap->queue->suspended)
        follow(timer, lap, lap->cue, (fl_vk_moment){0});
    if (!plan)
        return;
    if (!lap->gap)
        fl_vk_to_host_times(&timer->clock, timer->families[lap->queue->family].valid_bits,
                            lap->call.ns, lap->read_ns, lap->stamps, plan->stamp_count);
    const fl_vk_stamp *stamp = lap->stamps;
    FL_EACH (cue, plan->cues) {
        bool stamped = !lap->gap && (cue->type == FL_VK_START || cue->type == FL_VK_FINISH);
        follow(timer, lap, *cue, (fl_vk_moment){stamped ? stamp++->ticks : 0, lap->gap});
    }
    lap->queue->suspended = fl_vk_leaves_suspended(plan, lap->queue->suspended);
    if (!lap->queue->suspended)
        follow(timer, lap, (fl_vk_cue){FL_VK_CLOSE, FL_VK_SUBMITS}, (fl_vk_moment){0});
}

static fl_vk_lap *take_ended_lap(fl_vk_timer *timer, fl_vk_timed_queue *queue) {
    pthread_mutex_lock(&timer->lock);
    fl_vk_lap *lap = queue->laps;
    if (lap && lap->handed_over && fl_vk_read_lap(timer, lap))
        DL_DELETE(queue->laps, lap);
    else
        lap = NULL;
    pthread_mutex_unlock(&timer->lock);
    return lap;
}

/* It stops at the laps that came after it began, or a busy program could keep it for ever. */
void fl_vk_collect_times(fl_vk_device *device) {
    fl_vk_timer *timer = device->timer;
    if (!timer || device->lost)
        return;
    uint64_t began_ns = fl_now_ns();
    fl_vk_renew_sampler(&timer->sampler, began_ns);
    if (timer->clock.stated.valid_bits)
        fl_vk_calibrate(device, &timer->clock);
    for (fl_vk_timed_queue *queue = timer->queues; queue; queue = queue->next) {
        fl_vk_lap *lap;
        for (bool older = true; older && (lap = take_ended_lap(timer, queue));) {
            older = lap->call.ns <= began_ns;
            if (!lap->refused)
                follow_lap(timer, lap);
            timer->settled += fl_vk_spans_of(lap);
            fl_vk_free_lap(timer, lap);
        }
    }
    write_spans(timer);
}

/* The program may have waited for its own work, but a relay's fence is signalled just after it. */
void fl_vk_collect_last_times(fl_vk_device *device) {
    fl_vk_timer *timer = device->timer;
    for (const fl_vk_timed_queue *queue = timer ? timer->queues : NULL; queue;
         queue = queue->next) {
        VkFence last = VK_NULL_HANDLE;
        pthread_mutex_lock(&timer->lock);
        for (const fl_vk_lap *lap = queue->laps; lap; lap = lap->next)
            last = lap->relay && lap->handed_over && !lap->refused ? lap->relay->ended : last;
        pthread_mutex_unlock(&timer->lock);
        if (last)
            device->next.WaitForFences(device->handle, 1, &last, VK_TRUE, LAST_WAIT_NS);
    }
    fl_vk_collect_times(device);
}
