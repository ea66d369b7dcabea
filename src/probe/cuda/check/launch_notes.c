#include "probe/cuda/check/launch_notes.h"

#include "probe/cuda/thread.h"

enum { NOTES_KEPT = 16384 };

static fl_launch_note notes[NOTES_KEPT];
static _Atomic uint64_t last_id;

uint64_t fl_new_launch_id(void) {
    return ++last_id;
}

uint64_t fl_last_launch_id(void) {
    return last_id;
}

FL_HOT void fl_describe_launch(fl_launch_note *note, fl_cuda_lane *lane) {
    const fl_cuda_thread *thread = fl_cuda_this_thread();
    const fl_work *item = lane ? fl_lane_item(&lane->lane, lane->lane.begun) : NULL;
    note->nth = item ? item->nth : 0;
    note->stack = item ? item->stack : fl_cuda_stack(0);
    fl_label_set(&note->label, fl_labels_top(thread ? &thread->labels : NULL));
}

bool fl_find_launch(uint64_t id, fl_launch_note *note) {
    const fl_launch_note *kept = &notes[id % NOTES_KEPT];
    memcpy(note, kept, sizeof *note);
    atomic_thread_fence(memory_order_acquire);
    if ((note->id == id && kept->id == id) || fl_find_graph_launch(id, note))
        return true;
    memset(note, 0, sizeof *note);
    return false;
}

FL_HOT uint64_t fl_note_launch(const fl_check_kernel *kernel, const fl_cuda_launch *launch,
                               fl_cuda_lane *lane) {
    uint64_t id = fl_new_launch_id();
    fl_launch_note *note = &notes[id % NOTES_KEPT];
    atomic_store_explicit(&note->id, 0, memory_order_relaxed);
    atomic_thread_fence(memory_order_release);
    fl_describe_launch(note, lane);
    note->kernel = kernel->name;
    memcpy(note->grid, launch->grid, sizeof note->grid);
    memcpy(note->block, launch->block, sizeof note->block);
    atomic_store_explicit(&note->id, id, memory_order_release);
    FL_PREFETCH_FOR_WRITING(&notes[(id + 1) % NOTES_KEPT]);
    return id;
}
