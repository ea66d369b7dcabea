/* arming.h: has the driver write a light core dump at a fault, where that is safe. */
#ifndef FL_CUDA_ARMING_H
#define FL_CUDA_ARMING_H

#include <stdbool.h>

/* Why a fault will not be dumped; NULL if it will. If it is set before cuInit, none is armed. */
extern _Atomic(const char *) fl_cuda_no_dump;
/* Sets that, unless there is a reason already. */
void fl_cuda_rule_dump_out(const char *reason);

/* A debugger, a sanitizer, or a profiler that starts with the program. */
bool fl_cuda_another_tool_is_attached(void);

/* Call once for a new context, while it is current. */
void fl_cuda_check_armed(void);

/* Asks the driver for a dump now. False if none will come. */
bool fl_cuda_trigger_dump(void);
void fl_cuda_remove_trigger(void);

#endif
