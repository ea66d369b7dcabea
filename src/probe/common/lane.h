/* lane.h: the recent work that one thread gave to one queue, and how far the device has come.
 *
 * Items count from 1. A marker is a command that follows an item in the queue and writes the
 * item's number to host memory. Only the lane's own thread adds items; any thread may read. */
#ifndef FL_PROBE_LANE_H
#define FL_PROBE_LANE_H

#include "probe/common/labels.h"
#include "probe/common/stack.h"

/* Twice what a driver queues before it makes the thread wait. */
enum { FL_LANE_ITEMS = 2048 };

typedef struct {
    const char *name; /* lasts as long as the process */
    const fl_stack *stack;
    uint64_t order, nth, detail; /* as in fl_work_event */
    uint32_t grid[3], block[3];
    uint32_t label; /* counts from 1 in its lane; 0 for none */
    uint8_t type;
    bool may_wait; /* for the host, though it is not of that type */
    bool marked;
} fl_work;

typedef struct {
    uint64_t context, queue;
    const volatile uint32_t *marker; /* the low half of the last number that a marker wrote */
    _Atomic uint64_t begun;          /* the last item; the call that queues it may not be back */
    _Atomic uint64_t queued;
    _Atomic uint64_t marked;    /* the last item with a marker */
    _Atomic uint64_t confirmed; /* the last item that the API itself said was done */
    uint64_t inherited;         /* the last item of an earlier thread or queue */
    uint64_t label_changes;
    uint32_t label_count;
    fl_work items[FL_LANE_ITEMS];
    fl_label labels[FL_LANE_ITEMS];
} fl_lane;

static inline fl_work *fl_lane_item(fl_lane *lane, uint64_t number) {
    return &lane->items[number % FL_LANE_ITEMS];
}

/* Gives a lane that is zero, or has no unfinished work, to a queue. */
void fl_lane_assign(fl_lane *lane, uint64_t context, uint64_t queue);

/* Adds an item before it is queued, since the device may fault before the call returns. */
void fl_lane_begin(fl_lane *lane, const fl_work *work, const fl_labels *labels);
/* Keeps the item, or takes it back. */
void fl_lane_end(fl_lane *lane, bool queued);
/* Notes that a marker follows the last item that was queued. */
void fl_lane_mark(fl_lane *lane);
void fl_lane_confirm(fl_lane *lane, uint64_t number);

/* The last item that is known to be done. */
uint64_t fl_lane_completed(const fl_lane *lane);
/* The last item that may have started, given that `completed` is: the next with a marker. */
uint64_t fl_lane_frontier(fl_lane *lane, uint64_t completed);

/* Records the lane's recent work, with the state of each item. */
void fl_lane_record(fl_lane *lane, uint64_t incident, uint64_t completed);

#endif
