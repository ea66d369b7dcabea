/* host_stack.h: recorded return addresses to frames. */
#ifndef FL_ANALYSIS_HOST_STACK_H
#define FL_ANALYSIS_HOST_STACK_H

#include "analysis/process.h"

/* A part that holds return addresses, as frames from the program's own call up to main. */
json_t *fl_process_stack(fl_process *process, const fl_event *event, int part);

/* The same with the frames of the probe and of the API's own libraries. */
json_t *fl_process_whole_stack(fl_process *process, const fl_event *event, int part);

#endif
