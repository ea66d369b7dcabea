/* attached.h: the program as the one that started faultline, from a probe that found FAULTLINE set.
 * Standard input is a socket to that probe. */
#ifndef FL_CLI_ATTACHED_H
#define FL_CLI_ATTACHED_H

#include "cli/options.h"

/* Lets go of the program's terminal and files, and reads FAULTLINE and FAULTLINE_OPTIONS. */
bool fl_attached_start(fl_arena *arena, fl_options *options, fl_error *err);
/* Sends the probe the settings that fl_settings_export has set. */
void fl_attached_answer(void);
/* Waits up to that long. False once the program has ended; `status` is -1 if it did not say how. */
bool fl_attached_wait(const char *pid, int milliseconds, int *status);

#endif
