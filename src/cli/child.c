#include "cli/child.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/arena.h"
#include "cli/commands.h"
#include "platform/platform.h"

static const int forwarded[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM,
                                SIGUSR1, SIGUSR2, SIGALRM, SIGWINCH};

bool fl_child_start(fl_child *child, char **argv, int errors, fl_error *err) {
    *child = (fl_child){.status = FL_EXIT_FAILED};
    sigemptyset(&child->watched);
    sigaddset(&child->watched, SIGCHLD);
    sigaddset(&child->watched, SIGPIPE);
    for (size_t i = 0; i < FL_COUNT(forwarded); i++)
        sigaddset(&child->watched, forwarded[i]);

    /* The pipe closes on a successful exec, and carries errno from a failed one. */
    int channel[2];
    if (pipe2(channel, O_CLOEXEC))
        return fl_fail(err, "cannot make a pipe: %s", strerror(errno));
    sigset_t inherited_mask;
    sigprocmask(SIG_BLOCK, &child->watched, &inherited_mask);
    sighandler_t inherited_handler = signal(SIGCHLD, SIG_DFL);
    child->pid = fork();
    int cause = errno;
    if (child->pid == 0) {
        signal(SIGCHLD, inherited_handler);
        sigprocmask(SIG_SETMASK, &inherited_mask, NULL);
        if (errors >= 0)
            dup2(errors, STDERR_FILENO);
        execvp(argv[0], argv);
        _exit(write(channel[1], &errno, sizeof errno) < 0 ? FL_EXIT_FAILED : FL_EXIT_CANNOT_RUN);
    }
    close(channel[1]);
    bool started = child->pid > 0 && read(channel[0], &cause, sizeof cause) == 0;
    close(channel[0]);
    if (started)
        return true;
    if (child->pid > 0) {
        waitpid(child->pid, NULL, 0);
        child->status = cause == ENOENT ? FL_EXIT_NOT_FOUND : FL_EXIT_CANNOT_RUN;
    }
    return fl_fail(err, "cannot run %s: %s", argv[0], strerror(cause));
}

/* The terminal signals its whole foreground group, so the child has those already. Only the
 * hang-up goes to the session's leader alone. */
static bool needs_forwarding(const fl_signal *arrived) {
    if (arrived->number == SIGCHLD || arrived->number == SIGPIPE)
        return false;
    return !arrived->from_terminal || (arrived->number == SIGHUP && getsid(0) == getpid());
}

bool fl_child_wait(fl_child *child, long milliseconds) {
    fl_signal arrived;
    if (fl_await_signal(&child->watched, milliseconds, &arrived) && needs_forwarding(&arrived) &&
        arrived.sender != child->pid)
        kill(child->pid, arrived.number);
    /* As a container's first process, faultline also inherits the orphans. */
    int status;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        if (pid == child->pid) {
            child->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
            child->status = child->signal ? 128 + child->signal : WEXITSTATUS(status);
            return false;
        }
    }
    return true;
}
