/* At a fault the driver loads its debugger library, which makes the dump. A context cannot be
 * disarmed, since that makes CUPTI and later module loads fail. But if the library does not load,
 * the driver ends the guilty context at once, as it would have. */
#include "probe/cuda/debugger.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#include "probe/common/imports.h"
#include "probe/cuda/arming.h"
#include "probe/cuda/dump.h"
#include "probe/cuda/profiler.h"
#include "probe/cuda/true_code.h"

/* NVOS54_PARAMETERS and NV83DE_CTRL_CMD_DEBUG_READ_ALL_SM_ERROR_STATES of the kernel module. */
typedef struct {
    uint32_t client, object, command, flags;
    const uint32_t *parameters;
    uint32_t size, status;
} control;
#define READ_ERROR_STATES 0x83de030c
enum { ERROR_STATES_SIZE = 4824, MEMORY_FAULT_IS_VALID = 1203 };

enum { LEAKED_AFTER_S = 1 };

static atomic_int dumping_thread;

/* When a dump fails, the driver's thread keeps a lock that is needed to end a context. Whoever has
 * waited long for it, with the dump over, takes it over. */
static int lock_unless_leaked(pthread_mutex_t *mutex) {
    for (;;) {
        struct timespec limit;
        unsigned dumps = fl_cuda_dumps;
        clock_gettime(CLOCK_REALTIME, &limit);
        limit.tv_sec += LEAKED_AFTER_S;
        int result = pthread_mutex_timedlock(mutex, &limit);
        if (result != ETIMEDOUT)
            return result;
        if (fl_cuda_no_dump_since(dumps) && mutex->__data.__count == 1 &&
            __sync_bool_compare_and_swap(&mutex->__data.__owner, dumping_thread, gettid()))
            return 0;
    }
}

static void *replace_lock(const char *name) {
    return strcmp(name, "pthread_mutex_lock") ? NULL : (void *)lock_unless_leaked;
}

static bool is_for_a_fault(const char *path) {
    char thread[16] = "";
    return path && strstr(path, "libcudadebugger") && !prctl(PR_GET_NAME, thread) &&
           !strcmp(thread, "cuda-EvtHandlr") && !fl_cuda_another_tool_is_attached();
}

static __attribute__((noinline)) bool may_load(const char *path) {
    if (!is_for_a_fault(path))
        return true;
    dumping_thread = gettid();
    fl_rebind_imports_of("libcuda.so*", replace_lock);
    if (!fl_cuda_no_dump)
        fl_cuda_dump_begins();
    return !fl_cuda_profiler_rules_dump_out();
}

/* The loader goes by the caller, so this must end in a jump. */
static void *open_unless_debugger(const char *path, int flags) {
    return may_load(path) ? dlopen(path, flags) : NULL;
}

/* With no dump, only the driver's message tells a failed assertion from a trap. */
static __attribute__((format(printf, 2, 0))) int print_and_note(FILE *file, const char *format,
                                                                va_list arguments) {
    if (strstr(format, "Assertion `"))
        fl_cuda_note_assertion();
    return vfprintf(file, format, arguments);
}

/* The driver asks for the state of the multiprocessors before it picks an error. */
static int control_and_note(int fd, unsigned long request, void *argument) {
    const control *call = argument;
    int result = ioctl(fd, request, argument);
    if (!result && request == _IOWR('F', 0x2a, control) && call->command == READ_ERROR_STATES &&
        call->size == ERROR_STATES_SIZE && !call->status &&
        (call->parameters[MEMORY_FAULT_IS_VALID] & 0xff))
        fl_cuda_note_memory_fault();
    return result;
}

static void *replacement_for(const char *name) {
    if (!strcmp(name, "dlopen"))
        return (void *)open_unless_debugger;
    if (!strcmp(name, "ioctl"))
        return (void *)control_and_note;
    return strcmp(name, "vfprintf") ? NULL : (void *)print_and_note;
}

bool fl_cuda_follow_debugger(void) {
    return fl_rebind_imports_of("libcuda.so*", replacement_for) > 0;
}
