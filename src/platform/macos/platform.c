#include "platform/platform.h"
#include "base/clock.h"

#include <fcntl.h>
#include <libproc.h>
#include <mach-o/dyld.h>
#include <spawn.h>
#include <sys/proc.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/wait.h>

bool fl_own_program(char path[PATH_MAX]) {
    char found[PROC_PIDPATHINFO_MAXSIZE];
    return proc_pidpath(getpid(), found, sizeof found) > 0 && realpath(found, path);
}

bool fl_process_lives(pid_t pid) {
    struct proc_bsdshortinfo info;
    return proc_pidinfo(pid, PROC_PIDT_SHORTBSDINFO, 0, &info, sizeof info) == sizeof info &&
           info.pbsi_status != SZOMB;
}

/* Only __TEXT counts: in the shared cache, a library's other segments lie far from it. */
static void read_commands(const struct mach_header_64 *header, fl_loaded_file *image) {
    const char *at = (const char *)(header + 1);
    for (uint32_t i = 0; i < header->ncmds; i++) {
        const struct load_command *command = (const void *)at;
        const struct segment_command_64 *segment = (const void *)at;
        if (command->cmd == LC_SEGMENT_64 && !strcmp(segment->segname, SEG_TEXT)) {
            image->start = (uintptr_t)header;
            image->end = image->start + segment->vmsize;
            image->bias = image->start - segment->vmaddr;
        } else if (command->cmd == LC_UUID) {
            image->build_id = ((const struct uuid_command *)command)->uuid;
            image->build_id_size = sizeof(uuid_t);
        }
        at += command->cmdsize;
    }
}

void fl_each_loaded_file(fl_loaded_file_visitor *visit, void *context) {
    for (uint32_t i = 0; i < _dyld_image_count(); i++) {
        const struct mach_header *header = _dyld_get_image_header(i);
        fl_loaded_file image = {.name = _dyld_get_image_name(i)};
        if (!header || !image.name)
            continue;
        read_commands((const void *)header, &image);
        visit(&image, context);
    }
}

bool fl_socket_pair(int ends[2]) {
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends))
        return false;
    for (int i = 0; i < 2; i++) {
        fcntl(ends[i], F_SETFD, FD_CLOEXEC);
        setsockopt(ends[i], SOL_SOCKET, SO_NOSIGPIPE, &(int){1}, sizeof(int));
    }
    return true;
}

/* fork would run the handlers, so a shell is the parent in between. It gives a command in the
 * background /dev/null as input, so the real one waits in descriptor 3. */
void fl_start_unseen(char **argv, int input) {
    enum { MOST_WORDS = 16, SHELL_WORDS = 3 };
    char *words[MOST_WORDS] = {"/bin/sh", "-c", "exec 3<&0; \"$0\" \"$@\" <&3 3<&- &"};
    for (int i = 0; argv[i] && SHELL_WORDS + i + 1 < MOST_WORDS; i++)
        words[SHELL_WORDS + i] = argv[i];
    posix_spawn_file_actions_t actions;
    pid_t shell;
    if (posix_spawn_file_actions_init(&actions))
        return;
    if (!posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO) &&
        !posix_spawn(&shell, words[0], &actions, NULL, words, environ))
        waitpid(shell, NULL, 0);
    posix_spawn_file_actions_destroy(&actions);
}

static volatile sig_atomic_t pending[NSIG], senders[NSIG];

static void note_signal(int number, siginfo_t *info, void *context) {
    (void)context;
    senders[number] = info->si_pid;
    pending[number] = true;
}

/* The kernel does not mark a terminal's signals: their sender is whoever typed, or hung up. That
 * process is outside the session, and only the foreground group is signalled. */
static bool is_from_terminal(int number, pid_t sender) {
    if (number != SIGINT && number != SIGQUIT && number != SIGWINCH)
        return false;
    int terminal = open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (terminal < 0)
        return false;
    bool foreground = tcgetpgrp(terminal) == getpgrp();
    close(terminal);
    return foreground && (!sender || getsid(sender) != getsid(0));
}

static bool take_pending(fl_signal *arrived) {
    for (int number = 1; number < NSIG; number++) {
        if (pending[number]) {
            pending[number] = false;
            pid_t sender = senders[number];
            *arrived = (fl_signal){number, sender, is_from_terminal(number, sender)};
            return true;
        }
    }
    return false;
}

/* There is no sigtimedwait. The handlers can run only within pselect. */
bool fl_await_signal(const sigset_t *signals, long milliseconds, fl_signal *arrived) {
    if (take_pending(arrived))
        return true;
    sigset_t open_mask;
    sigprocmask(SIG_BLOCK, NULL, &open_mask);
    struct sigaction action = {.sa_sigaction = note_signal, .sa_flags = SA_SIGINFO};
    for (int number = 1; number < NSIG; number++) {
        if (sigismember(signals, number)) {
            sigaction(number, &action, NULL);
            sigdelset(&open_mask, number);
        }
    }
    struct timespec patience = fl_timespec_of((uint64_t)milliseconds * 1000000);
    pselect(0, NULL, NULL, NULL, &patience, &open_mask);
    return take_pending(arrived);
}
