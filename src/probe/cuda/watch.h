/* watch.h: a thread that notices work that makes no progress, and faults that no call asks about.
 */
#ifndef FL_CUDA_WATCH_H
#define FL_CUDA_WATCH_H

#include "probe/cuda/context.h"

/* CUDA_LAUNCH_BLOCKING is set. */
extern bool fl_cuda_launches_block;

/* Only the first call does anything. */
void fl_cuda_watch_start(void);

/* Waits until the context's work is done, has faulted, waits for the host, or counts as hung. */
void fl_cuda_drain(fl_cuda_context *context);

#endif
