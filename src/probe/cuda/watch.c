/* Work only ever waits for work that was queued before it. So the oldest unfinished item of a
 * context, its front, is running, unless it is itself a wait. That item's age is what counts. */
#include "probe/cuda/watch.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/hash.h"
#include "base/map.h"
#include "probe/common/guest.h"
#include "probe/common/last_words.h"
#include "probe/common/stall.h"
#include "probe/cuda/check/findings.h"
#include "probe/cuda/dump.h"
#include "probe/cuda/incident.h"
#include "probe/cuda/queue.h"
#include "probe/cuda/time/time.h"
#include "probe/cuda/true_code.h"
#include "record/settings.h"

enum { PACED_ITEMS = 64 };

bool fl_cuda_launches_block;
static pid_t owner;
static fl_map paces; /* by kernel or graph, the nanoseconds that it last took */

/* A call that is not back may only be loading its kernel. */
static uint64_t last_item(const fl_cuda_lane *lane) {
    return fl_cuda_launches_block ? lane->lane.begun : lane->lane.queued;
}

static bool can_ask(const fl_cuda_lane *lane) {
    return lane->stream && lane->stream != CU_STREAM_PER_THREAD && !fl_cuda_captures;
}

/* No marker follows a lane's last items, so its stream is asked once the lane has gone quiet. */
static void ask(fl_cuda_lane *lane, bool now) {
    uint64_t queued = lane->lane.queued;
    uint64_t completed = fl_lane_completed(&lane->lane);
    bool quiet = now || lane->seen == queued;
    lane->seen = queued;
    if (!quiet || completed >= queued || lane->lane.marked > completed || !can_ask(lane))
        return;
    unsigned dumps = fl_cuda_dumps;
    if (!FL_CU(cuStreamQuery, lane->stream) && fl_cuda_no_dump_since(dumps))
        fl_lane_confirm(&lane->lane, queued);
}

/* The front as it stands. Its lane is NULL if no work is known to be unfinished. */
static fl_cuda_front find_front(fl_cuda_context *context, bool ask_now) {
    fl_cuda_front front = {.order = UINT64_MAX};
    for (fl_cuda_lane *lane = context->lanes; lane; lane = lane->next) {
        ask(lane, ask_now);
        uint64_t completed = fl_lane_completed(&lane->lane);
        front.progress += completed;
        if (completed >= last_item(lane))
            continue;
        uint64_t order = fl_lane_item(&lane->lane, completed + 1)->order;
        if (order < front.order && (lane->lane.marked > completed || can_ask(lane))) {
            front.lane = lane;
            front.completed = completed;
            front.order = order;
        }
    }
    return front;
}

/* An error that comes with a dump is the reader's to record. */
static void look_for_loss(fl_cuda_context *context) {
    unsigned dumps = fl_cuda_dumps;
    CUresult code = context->own_stream ? FL_CU(cuStreamQuery, context->own_stream) : CUDA_SUCCESS;
    if (fl_cuda_is_loss(code) && fl_cuda_no_dump_since(dumps))
        fl_cuda_note_loss(context, fl_cuda_true_code(code));
}

static uint64_t window(const fl_cuda_front *front) {
    return fl_lane_frontier(&front->lane->lane, front->completed) - front->completed;
}

static bool only_waits(const fl_cuda_front *front) {
    for (uint64_t n = FL_MIN(window(front), FL_LANE_ITEMS); n; n--) {
        const fl_work *item = fl_lane_item(&front->lane->lane, front->completed + n);
        if (item->type != FL_WORK_HOST && item->type != FL_WORK_WAIT && !item->may_wait)
            return false;
    }
    return true;
}

static uint64_t pace_key(const fl_cuda_front *front, uint64_t ahead) {
    const fl_work *item = fl_lane_item(&front->lane->lane, front->completed + ahead);
    return fl_hash_word((uintptr_t)item->name, item->type == FL_WORK_GRAPH ? item->detail : 0);
}

static void learn_pace(const fl_cuda_front *from, uint64_t items, uint64_t took_ns) {
    for (uint64_t n = 1; n <= FL_MIN(items, PACED_ITEMS); n++)
        fl_map_put(&paces, pace_key(from, n), (void *)(uintptr_t)(took_ns / items));
}

/* Progress between two markers cannot be seen. All items there but the slowest are given twice the
 * time that their kind took before. */
static uint64_t allowance(const fl_cuda_front *front) {
    uint64_t sum = 0;
    uint64_t slowest = 0;
    for (uint64_t n = FL_MIN(window(front), PACED_ITEMS); n; n--) {
        uint64_t pace = (uintptr_t)fl_map_get(&paces, pace_key(front, n));
        sum += pace;
        slowest = FL_MAX(slowest, pace);
    }
    return 2 * (sum - slowest);
}

/* Brings the context's front up to date, and returns how long it has been running. */
static uint64_t update(fl_cuda_context *context, bool ask_now) {
    fl_cuda_front *old = &context->front;
    if (fl_cuda_dumps % 2)
        return 0;
    if (!context->handle || context->loss || FL_CU(cuCtxPushCurrent_v2, context->handle)) {
        old->lane = NULL;
        return 0;
    }
    fl_cuda_front front = find_front(context, ask_now);
    uint64_t now = fl_now_ns();
    bool same = front.lane && front.lane == old->lane && front.order == old->order;
    if (same)
        look_for_loss(context);
    FL_CU(cuCtxPopCurrent_v2, &(CUcontext){0});

    /* Without a marker, only the stream says that it is busy, perhaps with another lane's work. */
    if (same && !only_waits(&front) &&
        (front.lane->lane.marked > front.completed || front.progress == old->progress)) {
        uint64_t due = old->since_ns + allowance(&front);
        return now > due && !context->loss ? now - due : 0;
    }
    front.since_ns = now;
    if (front.lane && front.lane == old->lane && front.completed > old->completed)
        learn_pace(old, front.completed - old->completed, now - old->since_ns);
    *old = front;
    return 0;
}

static void judge(fl_cuda_context *context, uint64_t age) {
    fl_incident_event incident = {.front = context->front.order};
    if (!fl_judge_stall(age, context->front.warned, &incident))
        return;
    incident.stalled_ns = fl_now_ns() - context->front.since_ns;
    if (incident.type == FL_INCIDENT_TIMEOUT)
        fl_break_on_error();
    if (incident.type != FL_INCIDENT_HANG) {
        fl_cuda_dump_last(&incident, context);
        fl_end_program((int)incident.signal);
    }
    fl_cuda_record_outcome(fl_cuda_record_incident(&incident, context, NULL), NULL, CUDA_SUCCESS);
    context->front.warned = true;
}

static void *watch(void *unused) {
    fl_cuda_adopt_thread();
    for (;; fl_cuda_tick++) {
        usleep(FL_WATCH_TICK_NS / 1000);
        fl_record_alive();
        uint64_t oldest = 0;
        if (!pthread_mutex_trylock(&fl_cuda_lifetimes)) {
            int signal = fl_fatal_signal();
            fl_cuda_dump_may_not_come();
            for (fl_cuda_context *context = fl_cuda_contexts; context; context = context->next) {
                uint64_t age = update(context, false);
                judge(context, age);
                oldest = FL_MAX(oldest, age);
            }
            pthread_mutex_unlock(&fl_cuda_lifetimes);
            if (signal)
                fl_end_program(signal);
            fl_catch_fatal_signals(oldest >= FL_SUSPECT_NS);
        }
    }
    return unused;
}

/* With --timeout, the watcher ends the wait. */
void fl_cuda_drain(fl_cuda_context *context) {
    for (unsigned pause = 50;; pause = FL_MIN(2 * pause, 5000)) {
        pthread_mutex_lock(&fl_cuda_lifetimes);
        judge(context, update(context, true));
        const fl_cuda_front *front = &context->front;
        bool busy = context->handle && !context->loss && front->lane && !only_waits(front) &&
                    (!front->warned || fl_settings_get()->timeout_ns);
        pthread_mutex_unlock(&fl_cuda_lifetimes);
        if (!busy && fl_cuda_dumps % 2 == 0)
            return;
        usleep(pause);
    }
}

/* This runs before the runtime's own exit handlers, which were registered earlier. */
static void drain_at_exit(void) {
    if (owner != getpid())
        return;
    fl_cuda_mark_own_stream();
    for (fl_cuda_context *context = fl_cuda_contexts; context; context = context->next)
        fl_cuda_drain(context);
    fl_check_collect_at_exit();
    fl_time_finish();
}

static void start(void) {
    pthread_t thread;
    const char *blocking = getenv("CUDA_LAUNCH_BLOCKING");
    fl_cuda_launches_block = blocking && *blocking == '1';
    owner = getpid();
    fl_start_thread(&thread, "faultline-watch", watch, NULL);
    fl_time_start_reading();
    atexit(drain_at_exit);
}

void fl_cuda_watch_start(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start);
}
