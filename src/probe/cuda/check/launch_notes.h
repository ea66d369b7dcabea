/* launch_notes.h: remembers a launch until its samples have been read. */
#ifndef FL_CHECK_LAUNCH_NOTES_H
#define FL_CHECK_LAUNCH_NOTES_H

#include "probe/cuda/check/kernels.h"
#include "probe/cuda/launch.h"

typedef struct {
    _Atomic uint64_t id;
    uint64_t nth; /* among the launches of its kernel or graph */
    const char *kernel;
    const fl_stack *stack, *captured;
    uint32_t grid[3], block[3];
    uint32_t node; /* among its graph's kernels, from 1; else 0 */
    fl_label label;
} fl_launch_note;

uint64_t fl_new_launch_id(void);
uint64_t fl_last_launch_id(void);
/* Fills in what the lane's current item says. `lane` may be NULL. */
void fl_describe_launch(fl_launch_note *note, fl_cuda_lane *lane);
/* Keeps a note of a launch that is about to be made, and returns its id. */
uint64_t fl_note_launch(const fl_check_kernel *kernel, const fl_cuda_launch *launch,
                        fl_cuda_lane *lane);
/* False, with an empty note, if it is too old. */
bool fl_find_launch(uint64_t id, fl_launch_note *note);

/* graphs.c */
bool fl_find_graph_launch(uint64_t id, fl_launch_note *note);
/* The piece that held an address when the node of this launch was captured. */
bool fl_find_captured_piece(uint64_t id, uint64_t address, fl_region *found);

#endif
