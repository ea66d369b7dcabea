#include "probe/common/lane.h"

#include "base/arena.h"
#include "base/hot.h"

/* The oldest items of a full ring are not read: the lane's thread may be writing over them. */
enum { READABLE = FL_LANE_ITEMS - 128, COMPLETED_RUNS = 4, PENDING_RUNS = 16 };

void fl_lane_assign(fl_lane *lane, uint64_t context, uint64_t queue) {
    lane->context = context;
    lane->queue = queue;
    lane->inherited = lane->marked = lane->queued;
    lane->label_changes = 0;
}

static uint32_t keep_label(fl_lane *lane, const fl_labels *labels) {
    if (!labels || !labels->depth)
        return 0;
    if (lane->label_changes != labels->changes) {
        lane->label_changes = labels->changes;
        lane->label_count += lane->label_count == UINT32_MAX ? 2 : 1;
        fl_label_set(&lane->labels[lane->label_count % FL_LANE_ITEMS], fl_labels_top(labels));
    }
    return lane->label_count;
}

FL_HOT void fl_lane_begin(fl_lane *lane, const fl_work *work, const fl_labels *labels) {
    uint64_t number = lane->queued + 1;
    fl_work *item = fl_lane_item(lane, number);
    *item = *work;
    item->label = keep_label(lane, labels);
    atomic_store_explicit(&lane->begun, number, memory_order_release);
}

FL_HOT void fl_lane_end(fl_lane *lane, bool queued) {
    if (queued)
        atomic_store_explicit(&lane->queued, lane->begun, memory_order_release);
    else
        lane->begun = lane->queued;
}

FL_HOT void fl_lane_mark(fl_lane *lane) {
    fl_lane_item(lane, lane->queued)->marked = true;
    atomic_store_explicit(&lane->marked, lane->queued, memory_order_release);
}

void fl_lane_confirm(fl_lane *lane, uint64_t number) {
    uint64_t known = lane->confirmed;
    while (known < number && !atomic_compare_exchange_weak(&lane->confirmed, &known, number))
        ;
}

uint64_t fl_lane_completed(const fl_lane *lane) {
    uint32_t written = lane->marker ? __atomic_load_n(lane->marker, __ATOMIC_ACQUIRE) : 0;
    uint64_t confirmed = lane->confirmed;
    uint64_t begun = lane->begun;
    uint32_t behind = (uint32_t)begun - written;
    return behind <= begun - confirmed ? begun - behind : confirmed;
}

static uint64_t oldest_readable(uint64_t last) {
    return last > READABLE ? last - READABLE + 1 : 1;
}

uint64_t fl_lane_frontier(fl_lane *lane, uint64_t completed) {
    uint64_t last = lane->begun;
    uint64_t number = FL_MAX(completed + 1, oldest_readable(last));
    while (number < last && !fl_lane_item(lane, number)->marked)
        number++;
    return FL_MIN(number, last);
}

static const char *label_of(const fl_lane *lane, const fl_work *item) {
    return item->label ? lane->labels[item->label % FL_LANE_ITEMS].text : "";
}

static bool alike(fl_lane *lane, uint64_t first, uint64_t second) {
    const fl_work *a = fl_lane_item(lane, first);
    const fl_work *b = fl_lane_item(lane, second);
    return a->name == b->name && a->stack == b->stack && a->detail == b->detail &&
           !memcmp(a->grid, b->grid, sizeof a->grid) &&
           !memcmp(a->block, b->block, sizeof a->block) &&
           !strcmp(label_of(lane, a), label_of(lane, b));
}

/* A marker follows a signpost at once, so one that is not completed was not reached. */
static void record_signpost(const fl_lane *lane, fl_work_event run, const fl_work *item) {
    run.state = run.state == FL_STATE_COMPLETED ? run.state : FL_STATE_PENDING;
    run.type = item->type;
    run.order = item->order;
    run.count = 1;
    fl_record(&(fl_new_event){FL_EVENT_SIGNPOST, .finding = true, FL_BODY(run),
                              .parts = {[FL_WORK_NAME] = fl_text_part(label_of(lane, item)),
                                        [FL_WORK_STACK] = fl_stack_part(item->stack)}});
}

static void record_run(fl_lane *lane, fl_work_event run, uint64_t first, uint64_t last) {
    const fl_work *item = fl_lane_item(lane, first);
    if (item->type == FL_WORK_SIGNPOST) {
        record_signpost(lane, run, item);
        return;
    }
    run.type = item->type;
    run.order = item->order;
    run.nth = item->nth;
    run.last = fl_lane_item(lane, last)->nth;
    run.count = last - first + 1;
    run.detail = item->detail;
    memcpy(run.grid, item->grid, sizeof run.grid);
    memcpy(run.block, item->block, sizeof run.block);
    fl_record(&(fl_new_event){FL_EVENT_WORK, .finding = true, FL_BODY(run),
                              .parts = {[FL_WORK_NAME] = fl_text_part(item->name),
                                        [FL_WORK_STACK] = fl_stack_part(item->stack),
                                        [FL_WORK_LABEL] = fl_text_part(label_of(lane, item))}});
}

static void record_more(fl_work_event run, uint64_t count) {
    run.type = FL_WORK_MORE;
    run.count = count;
    if (count)
        fl_record(&(fl_new_event){FL_EVENT_WORK, .finding = true, FL_BODY(run)});
}

static void record_runs(fl_lane *lane, fl_work_event run, uint64_t first, uint64_t last, int most) {
    for (; first <= last && most; most--) {
        uint64_t end = first;
        while (end < last && alike(lane, first, end + 1))
            end++;
        record_run(lane, run, first, end);
        first = end + 1;
    }
    record_more(run, last + 1 - first);
}

void fl_lane_record(fl_lane *lane, uint64_t incident, uint64_t completed) {
    uint64_t frontier = fl_lane_frontier(lane, completed);
    uint64_t last = FL_MAX(lane->begun, frontier);
    uint64_t oldest = FL_MAX(oldest_readable(last), lane->inherited + 1);
    fl_work_event run = {.incident = incident,
                         .context = lane->context,
                         .lane = (uintptr_t)lane,
                         .queue = lane->queue};
    if (completed + 1 < oldest) {
        run.state = FL_STATE_UNKNOWN;
        record_more(run, last - completed);
        return;
    }
    uint64_t first = completed + 1;
    for (int runs = 0; first > oldest; first--) {
        runs += first > completed || !alike(lane, first - 1, first);
        if (runs > COMPLETED_RUNS)
            break;
    }
    run.state = FL_STATE_COMPLETED;
    uint64_t passed = completed;
    while (passed >= oldest && fl_lane_item(lane, passed)->type != FL_WORK_SIGNPOST)
        passed--;
    if (passed >= oldest && passed < first)
        record_signpost(lane, run, fl_lane_item(lane, passed));
    record_runs(lane, run, first, completed, COMPLETED_RUNS);
    run.state = FL_STATE_AFFECTED;
    record_runs(lane, run, completed + 1, frontier, FL_LANE_ITEMS);
    run.state = FL_STATE_PENDING;
    record_runs(lane, run, frontier + 1, last, PENDING_RUNS);
}
