/* dump.c: the stand-in's faults and core dumps. */
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "stand_in.h"

/* With CUPTI attached, a real driver never comes back from a dump. */
enum { HANG_S = 20 };

pthread_mutex_t contexts_lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static bool on_fault;
static char file[1024];
static int trigger = -1;

/* STAND_IN_DEBUGGER gives the library another name, as in a driver that faultline has not met. */
static bool write_dump(void) {
    const char *name = getenv("STAND_IN_DEBUGGER");
    pthread_setname_np(pthread_self(), "cuda-EvtHandlr");
    void *debugger = dlopen(name ? name : "libcudadebugger.so.1", RTLD_NOW);
    if (!debugger)
        return false;
    if (getenv("STAND_IN_SLOW_DUMP"))
        sleep(1);
    if (getenv("STAND_IN_NO_DUMP"))
        return false;
    if (tracer)
        sleep(HANG_S);
    return ((bool (*)(const char *))dlsym(debugger, "write_dump"))(file);
}

static void *die_later(void *code) {
    usleep(100000);
    sticky = (CUresult)(uintptr_t)code;
    return NULL;
}

static __attribute__((format(printf, 1, 2))) void print(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
}

bool fault(CUresult code) {
    pthread_t thread;
    if (code == CUDA_ERROR_ASSERT)
        print("Assertion `%s` failed.\n", "ok");
    bool runs_on = on_fault && write_dump();
    if (on_fault && !runs_on)
        pthread_mutex_lock(&contexts_lock);
    if (on_fault && code == CUDA_ERROR_ASSERT)
        code = CUDA_ERROR_LAUNCH_FAILED;
    if (runs_on && !pthread_create(&thread, NULL, die_later, (void *)(uintptr_t)code))
        pthread_detach(thread);
    else
        sticky = code;
    return runs_on;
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
    *(bool *)value = on_fault;
    return setting == CU_COREDUMP_ENABLE_ON_EXCEPTION ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuCoredumpSetAttributeGlobal(CUcoredumpSettings setting, void *value, size_t *size) {
    static char pipe_path[sizeof file];
    if (setting == CU_COREDUMP_ENABLE_ON_EXCEPTION)
        on_fault = *(bool *)value;
    if (setting == CU_COREDUMP_FILE || setting == CU_COREDUMP_PIPE)
        snprintf(setting == CU_COREDUMP_FILE ? file : pipe_path, sizeof file, "%s", (char *)value);
    if (setting == CU_COREDUMP_ENABLE_USER_TRIGGER && *(bool *)value && !mkfifo(pipe_path, 0600))
        trigger = open(pipe_path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    return CUDA_SUCCESS;
}
#endif
