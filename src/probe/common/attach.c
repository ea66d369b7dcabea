/* attach.c: with FAULTLINE set and no launcher, the probe starts the faultline process itself. That
 * process answers with the settings, and is told the exit status. See src/cli/attached.c. */
#include <dlfcn.h>
#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "record/settings.h"

enum { PATIENCE_MS = 30000, LONGEST_ANSWER = 1 << 16 };

static int channel = -1;
static ino_t channel_inode;
static pid_t owner;

static bool find_program(char path[PATH_MAX]) {
    Dl_info probe;
    char resolved[PATH_MAX];
    return dladdr(&owner, &probe) && realpath(probe.dli_fname, resolved) &&
           snprintf(path, PATH_MAX, "%s/../../bin/faultline", dirname(resolved)) < PATH_MAX;
}

/* No fork handler runs, and a child made with no exit signal is one that the program never sees. */
static pid_t bare_fork(int exit_signal) {
    return (pid_t)syscall(SYS_clone, exit_signal, 0, 0, 0, 0);
}

static void start(char **argv, int input) {
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pid_t middle = bare_fork(0);
    if (!middle) {
        if (!bare_fork(SIGCHLD) && dup2(input, STDIN_FILENO) == STDIN_FILENO)
            execv(argv[0], argv);
        _exit(0);
    }
    if (middle > 0)
        waitpid(middle, NULL, __WCLONE);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static ssize_t receive(void *data, size_t size) {
    int ready;
    while ((ready = poll(&(struct pollfd){channel, POLLIN}, 1, PATIENCE_MS)) < 0 && errno == EINTR)
        ;
    return ready > 0 ? recv(channel, data, size, 0) : -1;
}

/* The report is whole before the program's parent learns of its end. */
static void say_goodbye(int status, void *unused) {
    (void)unused;
    struct stat now;
    unsigned char byte = (unsigned char)status;
    if (owner == getpid() && !fstat(channel, &now) && now.st_ino == channel_inode &&
        send(channel, &byte, 1, MSG_NOSIGNAL) == 1)
        receive(&byte, 1);
}

/* They go into the environment, so that other probes and child processes join the same run. */
static bool take_settings(void) {
    static char answer[LONGEST_ANSWER];
    size_t size = 0;
    for (ssize_t got; size < 2 || answer[size - 1] || answer[size - 2]; size += (size_t)got)
        if ((got = receive(answer + size, sizeof answer - size)) <= 0)
            return false;
    for (char *entry = answer; *entry; entry += strlen(entry) + 1)
        putenv(entry);
    return true;
}

void fl_attach(void) {
    char program[PATH_MAX];
    char pid[16];
    int ends[2];
    struct stat status;
    if (!find_program(program) || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
        return;
    owner = getpid();
    snprintf(pid, sizeof pid, "%d", (int)owner);
    start((char *[]){program, FL_ATTACH_COMMAND, pid, NULL}, ends[1]);
    close(ends[1]);
    channel = ends[0];
    if (take_settings() && !fstat(channel, &status)) {
        channel_inode = status.st_ino;
        on_exit(say_goodbye, NULL);
    } else {
        close(channel);
    }
}
