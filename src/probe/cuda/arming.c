#include "probe/cuda/arming.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/descriptors.h"
#include "probe/cuda/debugger.h"
#include "probe/cuda/dump.h"
#include "probe/cuda/true_code.h"
#include "record/settings.h"

enum { LONGEST_PATH = 1024 };

static const char unarmed[] = "the driver was started out of faultline's sight";
_Atomic(const char *) fl_cuda_no_dump = unarmed;

static char fifo_path[64];
static char trigger_path[LONGEST_PATH];
static pid_t owner;
static atomic_bool ever_armed;

void fl_cuda_rule_dump_out(const char *reason) {
    if (!fl_cuda_no_dump || fl_cuda_no_dump == unarmed)
        fl_cuda_no_dump = reason;
}

static bool make_fifo(char path[LONGEST_PATH], const char *directory, const char *suffix) {
    /* The driver expands a % in a path. */
    return snprintf(path, LONGEST_PATH, "%s/%s.%lx.%d.%s", directory, fl_settings_get()->run,
                    (unsigned long)&owner, (int)getpid(), suffix) < LONGEST_PATH &&
           !strchr(path, '%') && !mkfifo(path, 0600);
}

static bool make_fifo_somewhere(char path[LONGEST_PATH], const char *suffix) {
    return make_fifo(path, fl_settings_get()->directory, suffix) || make_fifo(path, "/tmp", suffix);
}

/* The FIFO has no name but its descriptor's. If it had one that someone removed, the driver would
 * write a plain file there and let the GPU run on unseen. */
static bool open_fifo(void) {
    char path[LONGEST_PATH];
    if (!make_fifo_somewhere(path, "dump"))
        return false;
    int fd = fl_above_streams(open(path, O_PATH | O_CLOEXEC));
    unlink(path);
    snprintf(fifo_path, sizeof fifo_path, "/proc/self/fd/%d", fd);
    return fd >= 0 && !access(fifo_path, R_OK | W_OK);
}

static bool set(CUcoredumpSettings setting, void *value, size_t size) {
    return !FL_CU(cuCoredumpSetAttributeGlobal, setting, value, &size);
}

static bool set_flag(CUcoredumpSettings setting, bool value) {
    return set(setting, &value, sizeof value);
}

static bool set_contents(int flags) {
    return set(CU_COREDUMP_GENERATION_FLAGS, &flags, sizeof flags);
}

static bool any_is_set(const char *const *names) {
    while (*names && !getenv(*names))
        names++;
    return *names;
}

bool fl_cuda_another_tool_is_attached(void) {
    static const char *const tools[] = {"CUDA_INJECTION64_PATH", "CUDA_DEVICE_WAITS_ON_EXCEPTION",
                                        "NV_SANITIZER_INJECTION_PORT_BASE",
                                        "NV_COMPUTE_PROFILER_PERFWORKS_DIR", NULL};
    const uint32_t *debugger = fl_cuda_driver_symbol("cudbgIpcFlag");
    return any_is_set(tools) || (debugger && *debugger);
}

static const char *find_obstacle(void) {
    static const char *const dump_settings[] = {"CUDA_ENABLE_COREDUMP_ON_EXCEPTION",
                                                "CUDA_ENABLE_USER_TRIGGERED_COREDUMP",
                                                "CUDA_ENABLE_LIGHTWEIGHT_COREDUMP",
                                                "CUDA_ENABLE_CPU_COREDUMP_ON_EXCEPTION",
                                                "CUDA_COREDUMP_FILE",
                                                "CUDA_COREDUMP_PIPE",
                                                "CUDA_COREDUMP_GENERATION_FLAGS",
                                                NULL};
    if (any_is_set(dump_settings))
        return "the environment has its own CUDA core dump settings";
    if (getenv("CUDA_MPS_PIPE_DIRECTORY"))
        return "under MPS a dump would stop other programs too";
    if (fl_cuda_another_tool_is_attached())
        return "another CUDA tool is attached";
    if (!fl_cuda_driver.cuFuncGetParamInfo ||
        !set_contents(CU_COREDUMP_LIGHTWEIGHT_FLAGS | CU_COREDUMP_SKIP_ABORT))
        return "this driver cannot dump a fault without aborting the program";
    return NULL;
}

/* The pipe stays open, since the driver has yet to read it and the process is about to end. */
bool fl_cuda_trigger_dump(void) {
    int trigger = fl_cuda_no_dump ? -1 : open(trigger_path, O_WRONLY | O_NONBLOCK | O_CLOEXEC);
    return trigger >= 0 && write(trigger, "1", 1) == 1;
}

__attribute__((destructor)) void fl_cuda_remove_trigger(void) {
    if (owner == getpid())
        unlink(trigger_path);
}

static void arm(void) {
    const char *obstacle = fl_cuda_no_dump == unarmed ? find_obstacle() : fl_cuda_no_dump;
    if (!obstacle &&
        (!fl_cuda_follow_debugger() || !open_fifo() || !fl_cuda_start_reading_dumps(fifo_path) ||
         !set(CU_COREDUMP_FILE, fifo_path, sizeof fifo_path) ||
         !set_flag(CU_COREDUMP_ENABLE_ON_EXCEPTION, true))) {
        set_contents(CU_COREDUMP_DEFAULT_FLAGS);
        obstacle = "the driver's core dump could not be set up";
    }
    fl_cuda_no_dump = obstacle;
    ever_armed = !obstacle;
    /* The driver makes this FIFO itself. A trial shows that it can. */
    if (!obstacle && make_fifo_somewhere(trigger_path, "trigger") && !unlink(trigger_path) &&
        set(CU_COREDUMP_PIPE, trigger_path, sizeof trigger_path) &&
        set_flag(CU_COREDUMP_ENABLE_USER_TRIGGER, true))
        owner = getpid();
    else
        *trigger_path = 0;
}

FL_CUDA_HOOK(arming, cuInit) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    CUresult result = FL_CUDA_PASS(arming, cuInit);
    if (!result)
        pthread_once(&once, arm);
    return result;
}

void fl_cuda_check_armed(void) {
    bool armed = false;
    size_t size = sizeof armed;
    if (fl_cuda_live_contexts())
        return;
    fl_cuda_forget_fault();
    if (fl_cuda_no_dump)
        return;
    FL_CU(cuCoredumpGetAttribute, CU_COREDUMP_ENABLE_ON_EXCEPTION, &armed, &size);
    if (!armed)
        fl_cuda_no_dump = "the driver has switched its dump off";
}

/* The program's own settings come first, and start from the driver's defaults. Once there is a
 * context, switching dumps off would make later module loads fail. */
FL_CUDA_HOOK(arming, cuCoredumpSetAttributeGlobal) {
    char file[] = "core.cuda.%h.%p";
    char pipe[] = "corepipe.cuda.%h.%p";
    CUcontext current = NULL;
    FL_CU(cuCtxGetCurrent, &current);
    if (!current && !fl_cuda_contexts && atomic_exchange(&ever_armed, false)) {
        fl_cuda_no_dump = "the program sets up its own dumps";
        set_flag(CU_COREDUMP_ENABLE_ON_EXCEPTION, false);
        set_flag(CU_COREDUMP_ENABLE_USER_TRIGGER, false);
        set_contents(CU_COREDUMP_DEFAULT_FLAGS);
        set(CU_COREDUMP_FILE, file, sizeof file);
        set(CU_COREDUMP_PIPE, pipe, sizeof pipe);
    }
    return FL_CUDA_PASS(arming, cuCoredumpSetAttributeGlobal);
}

/* With its own file, the context must abort after a dump as it would have, and not run on. */
FL_CUDA_HOOK(arming, cuCoredumpSetAttribute) {
    int flags = CU_COREDUMP_DEFAULT_FLAGS;
    int current = 0;
    size_t flags_size = sizeof flags;
    if (!fl_cuda_no_dump && attrib == CU_COREDUMP_FILE && value &&
        !FL_CU(cuCoredumpGetAttribute, CU_COREDUMP_GENERATION_FLAGS, &current, &flags_size) &&
        current == (CU_COREDUMP_LIGHTWEIGHT_FLAGS | CU_COREDUMP_SKIP_ABORT))
        FL_CU(cuCoredumpSetAttribute, CU_COREDUMP_GENERATION_FLAGS, &flags, &flags_size);
    return FL_CUDA_PASS(arming, cuCoredumpSetAttribute);
}
