#include "probe/vulkan/watch.h"

#include <stdlib.h>
#include <unistd.h>
#include <utlist.h>

#include "probe/common/guest.h"
#include "probe/common/last_words.h"
#include "probe/common/stall.h"
#include "probe/vulkan/brevity.h"
#include "probe/vulkan/confirmation.h"
#include "probe/vulkan/incident.h"
#include "probe/vulkan/signals.h"
#include "probe/vulkan/survey.h"
#include "probe/vulkan/time/timer.h"

enum {
    COMPLETED_RUNS = 16, /* stay listed */
    MOST_OVERLAPS = 8,
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static fl_vk_device *devices;
static bool running, exiting;

/* Marks alone do not tell that it is running: it may have ended, or not have left the host. */
static bool needs_poll(const fl_vk_run *run) {
    return fl_vk_is_brief(&run->commands->trail) || run->start == FL_VK_START_INFERRED;
}

/* Notes what the marks show, drops old runs, and returns the oldest that is running. */
static fl_vk_run *find_front(fl_vk_queue *queue) {
    fl_vk_run *front = NULL;
    unsigned completed = 0;
    bool vouched = false;
    for (fl_vk_run *run = fl_vk_newest_run(queue), *older; run; run = older) {
        older = fl_vk_run_before(run);
        fl_vk_reading reading = fl_vk_read_run(run);
        if (reading.valid && !run->earlier)
            run->passed = reading.passed;
        if (vouched || run->confirmed || run->passed == FL_VK_LAST_MARK)
            completed++;
        else if (reading.valid && reading.reached && reading.passed != FL_VK_LAST_MARK &&
                 ((run->is_polled && run->polls) || !needs_poll(run)))
            front = run;
        vouched |= run->confirmed || run->passed;
        if (completed > COMPLETED_RUNS)
            fl_vk_unlist(run);
    }
    return front;
}

/* How long the queue's work has stood at one mark. Where marks are spaced out, the stretches
 * between two first get twice the time that such stretches took before. */
static uint64_t update(fl_vk_queue *queue) {
    fl_vk_run *front = find_front(queue);
    fl_arena arena = {0};
    uint64_t place = 0;
    uint32_t before = 0;
    uint32_t until = front ? front->commands->trail.drains.chances : 0;
    bool waits = false;
    for (const fl_vk_entry *entry = front ? fl_vk_take_survey(&arena, queue, front, NULL).first
                                          : NULL;
         entry; entry = entry->next) {
        if (entry->state == FL_STATE_AFFECTED) {
            before = place ? before : entry->drains;
            place = fl_hash_word(place ? place : front->order, (uintptr_t)entry->step);
            waits |= entry->step->type == FL_VK_STEP_HOST_WAIT;
        } else if (place) {
            until = entry->drains;
            break;
        }
    }
    fl_arena_release(&arena);
    uint64_t now = fl_now_ns();
    if (!place || waits) {
        if (front)
            front->started_ns = 0;
        queue->place = 0;
        return 0;
    }
    front->started_ns = front->started_ns ? front->started_ns : now;
    if (place != queue->place) {
        queue->place = place;
        queue->since_ns = now;
        queue->warned = false;
    }
    uint64_t pace = before && queue->since_ns > front->started_ns
                        ? (queue->since_ns - front->started_ns) / before
                        : 0;
    uint64_t due = queue->since_ns + (until > before ? 2 * pace * (until - before - 1) : 0);
    /* Overlapping executions of one command buffer look alike. Their count only grows if the
     * program waits on nothing but semaphores, so it is capped. */
    return now > due ? (now - due) / FL_MIN(front->earlier + 1, MOST_OVERLAPS) : 0;
}

static uint64_t look_at(fl_vk_device *device) {
    uint64_t oldest = 0;
    pthread_mutex_lock(&device->lock);
    fl_vk_ease_load(device);
    fl_vk_ease_brevity(device);
    if (!device->lost) {
        fl_vk_poll_signals(device);
        fl_vk_note_soundness(device);
    }
    for (fl_vk_queue *queue = device->queues; queue && !device->lost; queue = queue->next) {
        uint64_t age = update(queue);
        oldest = FL_MAX(oldest, age);
        fl_incident_event incident = {.stalled_ns = fl_now_ns() - queue->since_ns};
        if (!fl_judge_stall(age, queue->warned, &incident))
            continue;
        fl_vk_record_stall(device, queue, &incident);
        queue->warned = true;
        if (incident.type == FL_INCIDENT_TIMEOUT)
            fl_break_on_error();
        if (incident.type != FL_INCIDENT_HANG)
            fl_end_program((int)incident.signal);
    }
    pthread_mutex_unlock(&device->lock);
    return oldest;
}

static void *watch(void *unused) {
    pthread_detach(pthread_self());
    for (bool go_on = true; go_on;) {
        usleep(FL_WATCH_TICK_NS / 1000);
        fl_record_alive();
        pthread_mutex_lock(&lock);
        go_on = running = devices && !exiting;
        int signal = fl_fatal_signal();
        uint64_t oldest = 0;
        for (fl_vk_device *device = devices; go_on && device; device = device->next_watched) {
            fl_vk_collect_times(device);
            uint64_t age = look_at(device);
            oldest = FL_MAX(oldest, age);
        }
        if (signal)
            fl_end_program(signal);
        fl_catch_fatal_signals(oldest >= FL_SUSPECT_NS);
        pthread_mutex_unlock(&lock);
    }
    return unused;
}

/* The driver's own exit handlers, which come later, may unmap the marks. */
static void stop(void) {
    pthread_mutex_lock(&lock);
    exiting = true;
    for (fl_vk_device *device = devices; device; device = device->next_watched)
        fl_vk_collect_last_times(device);
    pthread_mutex_unlock(&lock);
}

static void forget_in_child(void) {
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    devices = NULL;
    running = false;
}

static void set_up(void) {
    pthread_atfork(NULL, NULL, forget_in_child);
    atexit(stop);
}

void fl_vk_watch(fl_vk_device *device) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, set_up);
    pthread_t thread;
    pthread_mutex_lock(&lock);
    LL_PREPEND2(devices, device, next_watched);
    running = running || fl_start_thread(&thread, "faultline-watch", watch, NULL);
    pthread_mutex_unlock(&lock);
}

void fl_vk_unwatch(fl_vk_device *device) {
    pthread_mutex_lock(&lock);
    if (devices)
        LL_DELETE2(devices, device, next_watched);
    pthread_mutex_unlock(&lock);
}
