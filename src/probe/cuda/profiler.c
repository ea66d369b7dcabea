/* If CUPTI attaches to a context whose dump is armed, a later fault stops the GPU for good and the
 * program hangs. If the dump is switched off first, CUPTI fails and faults get a wrong code. But
 * when CUPTI detaches, it leaves the context as if no dump had ever been armed. So a second copy of
 * it attaches and detaches first; the program's own is in the middle of a call. */
#include "probe/cuda/profiler.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "probe/cuda/dump.h"
#include "probe/cuda/lookup.h"
#include "probe/cuda/runtime.h"

static void *load_copy(const char *path) {
    char copy_path[64];
    int original = open(path, O_RDONLY | O_CLOEXEC);
    int copy = original < 0 ? -1 : memfd_create("libcupti", MFD_CLOEXEC);
    while (copy >= 0 && sendfile(copy, original, NULL, 1 << 30) > 0)
        ;
    if (original >= 0)
        close(original);
    /* The descriptor stays open: the loader would take another library of that name for this. */
    snprintf(copy_path, sizeof copy_path, "/proc/self/fd/%d", copy);
    return copy < 0 ? NULL : dlopen(copy_path, RTLD_LAZY | RTLD_LOCAL | RTLD_DEEPBIND);
}

static void ignore(void) {}

static void attach_and_detach(void *cupti) {
    int (*subscribe)(void **, void (*)(void), void *) = fl_real_dlsym(cupti, "cuptiSubscribe");
    int (*finalize)(void) = fl_real_dlsym(cupti, "cuptiFinalize");
    void *subscriber;
    if (subscribe && finalize && !subscribe(&subscriber, ignore, NULL))
        finalize();
}

void fl_cuda_profiler_arrives(const char *path) {
    fl_cuda_runtime_show_launches(true);
    void *copy = fl_cuda_give_up_dumps("a profiler uses CUPTI") ? load_copy(path) : NULL;
    if (copy)
        attach_and_detach(copy);
}
