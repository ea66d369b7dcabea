/* host_stack.h: where in the program a message of a log came from. */
#ifndef FL_LOGS_HOST_STACK_H
#define FL_LOGS_HOST_STACK_H

#include "logs/message.h"

/* Gives the message its stack: the place in its own words, then a traceback's frames. Failing both,
 * it takes a place from a line nearby, or the logger's own. */
void fl_add_host_stack(fl_message *message, const fl_window *window);

#endif
