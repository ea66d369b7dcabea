/* dump.h: reads the driver's core dump, which names the line of a fault or a hang. */
#ifndef FL_CUDA_DUMP_H
#define FL_CUDA_DUMP_H

#include "probe/cuda/context.h"

/* Starts the thread that waits at that path, which must last. */
bool fl_cuda_start_reading_dumps(const char *fifo);

/* The driver has met a fault. To gather its dump can take longer than --hang-after, so from now
 * until it is read the program's calls are held, and so is its exit. */
void fl_cuda_dump_begins(void);
/* Ends that if the context was lost without one. Call it often, with fl_cuda_lifetimes held. */
void fl_cuda_dump_may_not_come(void);

/* Dumps the running kernels, which kills their contexts, and records the incident. The program's
 * calls are held from then on: this is for a process that is about to end. */
void fl_cuda_dump_last(fl_incident_event *incident, const fl_cuda_context *context);

#endif
