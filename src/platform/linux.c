#include "platform/platform.h"

#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/clock.h"
#include "base/text.h"

bool fl_own_program(char path[PATH_MAX]) {
    return realpath("/proc/self/exe", path);
}

bool fl_process_lives(pid_t pid) {
    char text[256];
    snprintf(text, sizeof text, "/proc/%d/stat", (int)pid);
    FILE *in = fopen(text, "re");
    size_t size = in ? fread(text, 1, sizeof text - 1, in) : 0;
    if (in)
        fclose(in);
    text[size] = 0;
    const char *name_end = strrchr(text, ')');
    return name_end && !fl_has_prefix(name_end, ") Z");
}

static void find_build_id(const char *at, const char *end, fl_loaded_file *image) {
    while (!image->build_id && at + sizeof(ElfW(Nhdr)) < end) {
        const ElfW(Nhdr) *note = (const void *)at;
        const char *data = (const char *)(note + 1) + FL_ALIGN(note->n_namesz, 4);
        if (note->n_type == NT_GNU_BUILD_ID && data + note->n_descsz <= end) {
            image->build_id = data;
            image->build_id_size = note->n_descsz;
        }
        at = data + FL_ALIGN(note->n_descsz, 4);
    }
}

typedef struct {
    fl_loaded_file_visitor *visit;
    void *context;
} visitor;

static int visit_object(struct dl_phdr_info *info, size_t info_size, void *argument) {
    (void)info_size;
    fl_loaded_file image = {.start = UINT64_MAX, .bias = info->dlpi_addr, .name = info->dlpi_name};
    for (const ElfW(Phdr) *segment = info->dlpi_phdr; segment < info->dlpi_phdr + info->dlpi_phnum;
         segment++) {
        uint64_t start = image.bias + segment->p_vaddr;
        uint64_t end = start + segment->p_memsz;
        if (segment->p_type == PT_NOTE)
            find_build_id((const char *)start, (const char *)end, &image);
        if (segment->p_type == PT_LOAD) {
            image.start = FL_MIN(image.start, start);
            image.end = FL_MAX(image.end, end);
        }
    }
    const visitor *v = argument;
    v->visit(&image, v->context);
    return 0;
}

void fl_each_loaded_file(fl_loaded_file_visitor *visit, void *context) {
    dl_iterate_phdr(visit_object, &(visitor){visit, context});
}

bool fl_socket_pair(int ends[2]) {
    return !socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends);
}

/* No fork handler runs, and a child made with no exit signal is one that the program never sees. */
static pid_t bare_fork(int exit_signal) {
    return (pid_t)syscall(SYS_clone, exit_signal, 0, 0, 0, 0);
}

void fl_start_unseen(char **argv, int input) {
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

bool fl_await_signal(const sigset_t *signals, long milliseconds, fl_signal *arrived) {
    siginfo_t info;
    struct timespec patience = fl_timespec_of((uint64_t)milliseconds * 1000000);
    if (sigtimedwait(signals, &info, &patience) <= 0)
        return false;
    *arrived = (fl_signal){info.si_signo, info.si_pid, info.si_code == SI_KERNEL};
    return true;
}
