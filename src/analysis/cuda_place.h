/* cuda_place.h: a CUDA core dump to a kernel, a source line and a thread. */
#ifndef FL_ANALYSIS_CUDA_PLACE_H
#define FL_ANALYSIS_CUDA_PLACE_H

#include <jansson.h>

#include "record/cuda_dump.h"

/* The frames at an address, inlined ones first: [{function, file, line}], as far as they are known.
 * `kernel`, if given, gets the mangled name of the code's section: a kernel, or a function that was
 * linked apart. NULL if no code is there. */
json_t *fl_cubin_frames(fl_bytes cubin, uint64_t address, json_t **kernel);

/* What a dump shows of the thread that faulted: {"kernel" (mangled), "frames", "what", "exception",
 * "trap", "grid", "block", "block_index", "thread", "call_depth"}. NULL if it shows none. */
json_t *fl_cuda_place_fault(fl_bytes dump);

/* By mangled name, the same for each kernel that was running: at the line that most of its busy
 * threads were on, with "threads" there of "all_threads", and the lines of the others as
 * "elsewhere". */
json_t *fl_cuda_place_running(fl_bytes dump);

#endif
