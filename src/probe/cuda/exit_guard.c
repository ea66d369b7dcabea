/* A thread that runs on after a dump may fault again. With driver 580, the driver's event thread
 * then crashes in the debugger library as the process begins to exit. That thread is stopped
 * instead, and the exit goes on. */
#include "probe/cuda/exit_guard.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { PATIENCE_S = 2 };

static struct sigaction theirs;
static atomic_int exit_status = -1;

static void note_status(int status, void *unused) {
    (void)unused;
    exit_status = status & 0xff;
}

static void on_crash(int number, siginfo_t *info, void *context) {
    (void)context;
    char thread[16] = "";
    prctl(PR_GET_NAME, thread);
    if (!strcmp(thread, "cuda-EvtHandlr")) {
        sleep(PATIENCE_S);
        /* The exit is waiting for this thread, so it is finished from here. */
        if (exit_status >= 0) {
            fflush(NULL);
            _exit(exit_status);
        }
    }
    /* The instruction runs again, and meets the program's own handler. */
    sigaction(number, &theirs, NULL);
    if (info->si_code <= 0)
        raise(number);
}

/* The library's own exit handlers date from the dump, and so run before any older one. */
static void install(void) {
    on_exit(note_status, NULL);
    sigaction(SIGSEGV,
              &(struct sigaction){.sa_sigaction = on_crash, .sa_flags = SA_SIGINFO | SA_ONSTACK},
              &theirs);
}

void fl_cuda_guard_exit(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, install);
}
