/* A thread that runs on after a dump may fault again, as after a stack overflow. Driver 580 looks
 * at that second fault only as the process exits, and its event thread then crashes in the debugger
 * library. That thread is stopped instead, and the exit goes on. */
#include "probe/cuda/exit_guard.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { PATIENCE_S = 1 };

static struct sigaction theirs;
static volatile sig_atomic_t exit_status;

/* NOLINTBEGIN(bugprone-signal-handler): the thread that crashed holds none of stdio's locks. */
static void on_crash(int number) {
    char thread[16] = "";
    prctl(PR_GET_NAME, thread);
    if (strcmp(thread, "cuda-EvtHandlr") != 0) {
        sigaction(number, &theirs, NULL); /* The instruction runs again, and meets their handler. */
        return;
    }
    /* If the exit waits for this thread, it is finished from here. */
    sleep(PATIENCE_S);
    fflush(stdout);
    _exit(exit_status);
}
/* NOLINTEND(bugprone-signal-handler) */

void fl_cuda_guard_exit(int status) {
    exit_status = status;
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = on_crash}, &theirs);
}
