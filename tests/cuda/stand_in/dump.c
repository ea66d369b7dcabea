/* dump.c: the stand-in's faults and core dumps. */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "stand_in.h"

static bool on_fault;
static char file[1024];
static int trigger = -1;

static void write_dump(void) {
    const char *source = getenv("STAND_IN_DUMP");
    int from = source ? open(source, O_RDONLY) : -1;
    int to = open(file, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    char block[4096] = "";
    ssize_t size;
    while (from >= 0 && (size = read(from, block, sizeof block)) > 0 &&
           write(to, block, (size_t)size) > 0)
        ;
    /* A real dump is always more than a pipe holds. */
    memset(block, 0, sizeof block);
    for (int i = 0; i < 32 && write(to, block, sizeof block) > 0; i++)
        ;
    close(from);
    close(to);
}

static atomic_bool exiting;

static void wake_to_crash(void) {
    exiting = true;
    for (;;)
        pause();
}

/* With STAND_IN_CRASH it crashes at exit, and the exit waits for it. */
static void *die_later(void *code) {
    usleep(100000);
    sticky = (CUresult)(uintptr_t)code;
    if (getenv("STAND_IN_CRASH")) {
        sigset_t none;
        sigemptyset(&none);
        pthread_sigmask(SIG_SETMASK, &none, NULL);
        pthread_setname_np(pthread_self(), "cuda-EvtHandlr");
        while (!exiting)
            usleep(1000);
        raise(SIGSEGV);
    }
    return NULL;
}

bool fault(CUresult code) {
    pthread_t thread;
    if (!on_fault) {
        sticky = code;
        return false;
    }
    write_dump();
    if (getenv("STAND_IN_CRASH"))
        atexit(wake_to_crash);
    code = code == CUDA_ERROR_ASSERT ? CUDA_ERROR_LAUNCH_FAILED : code;
    pthread_create(&thread, NULL, die_later, (void *)(uintptr_t)code);
    pthread_detach(thread);
    return true;
}

bool take_triggered_dump(void) {
    char byte;
    if (trigger < 0 || read(trigger, &byte, 1) != 1)
        return false;
    write_dump();
    sticky = CUDA_ERROR_LAUNCH_FAILED;
    return true;
}

#ifndef OLD_DRIVER
CUresult cuCoredumpGetAttribute(CUcoredumpSettings setting, void *value, size_t *size) {
    (void)size;
    *(bool *)value = on_fault;
    return setting == CU_COREDUMP_ENABLE_ON_EXCEPTION ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}
CUresult cuCoredumpSetAttributeGlobal(CUcoredumpSettings setting, void *value, size_t *size) {
    static char pipe_path[sizeof file];
    (void)size;
    if (setting == CU_COREDUMP_ENABLE_ON_EXCEPTION)
        on_fault = *(bool *)value;
    if (setting == CU_COREDUMP_FILE || setting == CU_COREDUMP_PIPE)
        snprintf(setting == CU_COREDUMP_FILE ? file : pipe_path, sizeof file, "%s", (char *)value);
    if (setting == CU_COREDUMP_ENABLE_USER_TRIGGER && *(bool *)value && !mkfifo(pipe_path, 0600))
        trigger = open(pipe_path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    return CUDA_SUCCESS;
}
#endif
