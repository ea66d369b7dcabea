#include "probe/common/last_words.h"

#include <signal.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

#include "base/arena.h"

enum { LONGEST_DELAY_S = 15 };

static const int fatal[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGALRM, SIGUSR1, SIGUSR2, SIGXCPU};
static atomic_int caught;
static _Atomic pid_t owner;

static void delay(int number);

static bool is_handled_by(int number, void (*handler)(int)) {
    struct sigaction current;
    return !sigaction(number, NULL, &current) && current.sa_handler == handler;
}

/* A handler that the program set later may pass the signal on to this one. */
static void delay(int number) {
    if (!is_handled_by(number, delay))
        return;
    if (owner == getpid()) {
        caught = number;
        for (struct timespec left = {LONGEST_DELAY_S}; nanosleep(&left, &left);)
            ;
    }
    fl_end_program(number);
}

void fl_catch_fatal_signals(bool on) {
    static bool catching;
    if (on == catching)
        return;
    catching = on;
    owner = getpid();
    for (size_t i = 0; i < FL_COUNT(fatal); i++)
        if (is_handled_by(fatal[i], on ? SIG_DFL : delay))
            sigaction(fatal[i], &(struct sigaction){.sa_handler = on ? delay : SIG_DFL}, NULL);
}

int fl_fatal_signal(void) {
    return caught;
}

void fl_end_program(int signal) {
    if (signal) {
        sigset_t only;
        sigemptyset(&only);
        sigaddset(&only, signal);
        sigaction(signal, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
        pthread_sigmask(SIG_UNBLOCK, &only, NULL);
        raise(signal);
    }
    _exit(signal ? 128 + signal : 1);
}
