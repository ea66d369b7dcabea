/* A marker costs the host and the device a microsecond or two, so not every item gets one:
 * - every 64th does, which bounds the range that a fault is tied to;
 * - the first from each call site does, since that is where most bugs show;
 * - a few more each tick do, so a program that launches little is followed exactly;
 * - where no dump will name the kernel, each change of kernel does. Under `time` markers
 *   would spoil what is measured, so after the first thousand only a few each tick do. */
#include "probe/cuda/queue.h"

#include "base/arena.h"
#include "base/hash.h"
#include "probe/cuda/arming.h"
#include "probe/cuda/incident.h"
#include "probe/cuda/time/time.h"
#include "probe/cuda/watch.h"

enum { FIRST_CHANGES = 1024, CHANGES_A_TICK = 4 };
enum { LONGEST_GAP = 64, MOST_TOKENS = 64, TOKENS_A_TICK = 1, SITE_BITS = 1 << 16 };

atomic_uint fl_cuda_tick = MOST_TOKENS;

static bool is_new_site(const fl_work *work) {
    static _Atomic uint64_t seen[SITE_BITS / 64];
    uint64_t bit = fl_hash_word((uintptr_t)work->stack, (uintptr_t)work->name << 20) % SITE_BITS;
    uint64_t mask = UINT64_C(1) << bit % 64;
    return !(seen[bit / 64] & mask) && !(atomic_fetch_or(&seen[bit / 64], mask) & mask);
}

static bool spend_token(fl_cuda_lane *lane) {
    unsigned tick = atomic_load_explicit(&fl_cuda_tick, memory_order_relaxed);
    unsigned earned = FL_MIN(tick - lane->tick, (unsigned)MOST_TOKENS) * TOKENS_A_TICK;
    lane->tick = tick;
    lane->tokens = FL_MIN(lane->tokens + earned, (unsigned)MOST_TOKENS);
    bool any = lane->tokens;
    lane->tokens -= any;
    return any;
}

static bool marks_change(fl_cuda_lane *lane, const fl_work *work) {
    if (!fl_cuda_no_dump || fl_lane_item(&lane->lane, lane->lane.queued)->name == work->name)
        return false;
    if (fl_time_by != FL_TIME_BY_CUPTI)
        return true;
    unsigned tick = atomic_load_explicit(&fl_cuda_tick, memory_order_relaxed);
    if (lane->change_tick != tick)
        lane->changes_marked -= FL_MIN(lane->changes_marked, (unsigned)CHANGES_A_TICK);
    lane->change_tick = tick;
    bool allowed = lane->changes_marked < FIRST_CHANGES;
    lane->changes_marked += allowed;
    return allowed;
}

FL_HOT void fl_cuda_queue_begin(fl_cuda_item *item) {
    fl_cuda_thread *thread = fl_cuda_this_thread();
    item->captured = fl_cuda_is_capturing(item->stream);
    item->lane = NULL;
    item->entry = NULL;
    if (!thread)
        return;
    item->work.stack = fl_stack_cached(&thread->stacks, (uintptr_t)item->work.name);
    if (item->captured)
        return;
    fl_cuda_lane *lane = item->lane = fl_cuda_lane_for(thread, item->stream);
    item->work.order = fl_record_work(1);
    if (lane) {
        item->alone |= is_new_site(&item->work);
        if (item->alone || marks_change(lane, &item->work))
            fl_cuda_mark(lane);
        fl_lane_begin(&lane->lane, &item->work, &thread->labels);
        const fl_work *next = fl_lane_item(&lane->lane, lane->lane.queued + 2);
        __builtin_prefetch(next, 1);
        __builtin_prefetch(&next->marked, 1);
    }
    if (fl_time_by)
        fl_time_begin(item, thread);
}

FL_HOT CUresult fl_cuda_queue_end(fl_cuda_item *item, CUresult result) {
    fl_cuda_lane *lane = item->lane;
    if (!lane)
        return result;
    if (item->entry)
        fl_time_end(item, result);
    /* A call that waits may return the fault of its own work. */
    fl_lane_end(&lane->lane, !result || (fl_cuda_launches_block && fl_cuda_is_loss(result)));
    if (!result &&
        (item->alone || lane->lane.queued - lane->lane.marked >= LONGEST_GAP || spend_token(lane)))
        fl_cuda_mark(lane);
    return result;
}

void fl_cuda_mark_own_stream(void) {
    fl_cuda_lane *lane = fl_cuda_per_thread_streams
                             ? fl_cuda_find_lane(fl_cuda_this_thread(), CU_STREAM_PER_THREAD)
                             : NULL;
    if (lane && lane->lane.confirmed < lane->lane.queued && !fl_cuda_is_capturing(lane->stream))
        fl_cuda_mark(lane);
}
