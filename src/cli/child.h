/* child.h: the program as a child that keeps its streams, terminal and signals. */
#ifndef FL_CLI_CHILD_H
#define FL_CLI_CHILD_H

#include <signal.h>

#include "base/error.h"

typedef struct {
    pid_t pid;
    sigset_t watched;
    int status; /* as a shell gives it, once the child has ended or failed to start */
    int signal; /* the one that ended it, or 0 */
} fl_child;

/* `errors` becomes its standard error, unless it is -1. */
bool fl_child_start(fl_child *child, char **argv, int errors, fl_error *err);

/* Waits up to that long, passing signals on to the child. False once it has ended. */
bool fl_child_wait(fl_child *child, long milliseconds);

#endif
