/* late.c: a program that starts faultline itself, for the stand-in driver: late CASE DIRECTORY. */
#include <dlfcn.h>
#include <faultline.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../cuda/stand_in/stand_in.h"

static CUresult launch(CUmodule module, const char *name, int action, unsigned block) {
    CUfunction f;
    FL_CHECK(cuModuleGetFunction(&f, module, name));
    void *arguments[] = {&action, &(long){action == DO_SPIN ? 20000 : CUDA_ERROR_ILLEGAL_ADDRESS},
                         &(void *){NULL}};
    return cuLaunchKernel(f, 2, 1, 1, block, 1, 1, 0, NULL, arguments, NULL); /* the launch */
}

static _Atomic bool heard;

static void hear(const fl_finding *f, void *user) {
    heard = true;
    printf("%s %s %s %d %s:%d %d\n", (char *)user, f->api, f->kind, f->is_error, basename(f->file),
           f->line, *f->json == '{' && strstr(f->text, f->message));
}

static void fault(CUmodule module) {
    FL_CHECK(launch(module, "before", DO_NOTHING, 32));
    fl_cuda_signpost(NULL, "early");
    for (int i = 0; i < 3; i++) {
        FL_CHECK(launch(module, "one", DO_NOTHING, 32));
        FL_CHECK(launch(module, "two", DO_NOTHING, 32));
    }
    {
        FL_CUDA_LABEL("forward");
        launch(module, "load", DO_FAULT, 32);
    }
    FL_CHECK(cuCtxSynchronize());
}

int main(int argc, char **argv) {
    const char *name = argv[1];
    CUcontext context;
    CUmodule module;
    fl_on_finding(hear, "heard");
    if (!strcmp(name, "too_late"))
        FL_CHECK(cuInit(0));
    printf("started %d\n", argc > 2 && fl_start(argv[2], argc > 3 ? argv[3] : NULL));
    FL_CHECK(cuInit(0));
    FL_CHECK(cuDevicePrimaryCtxRetain(&context, 0));
    FL_CHECK(cuCtxSetCurrent(context));
    FL_CHECK(cuModuleLoadData(&module, "code"));
    if (!strcmp(name, "fault"))
        fault(module);
    if (!strcmp(name, "labels")) {
        FL_CUDA_LABEL("forward");
        FL_CHECK_LAUNCH(FL_CHECK(launch(module, "one", DO_NOTHING, 32)));
        fl_cuda_signpost(NULL, "halfway");
        FL_CHECK_LAUNCH(FL_CHECK(launch(module, "two", DO_NOTHING, 32)));
    }
    if (!strcmp(name, "plugin"))
        ((int (*)(void))dlsym(dlopen(getenv("PLUGIN"), RTLD_LAZY), "plugin"))();
    if (!strcmp(name, "memory"))
        return cuMemAlloc_v2(&(CUdeviceptr){0}, (size_t)1 << 40) ? 3 : 0;
    if (!strncmp(name, "refused", 7)) {
        launch(module, "big", DO_NOTHING, 2048);
        fl_flush_findings();
        puts("flushed");
    }
    if (!strcmp(name, "hang")) {
        launch(module, "spin", DO_SPIN, 32);
        for (int waited = 0; !heard && waited < 10000; waited++)
            usleep(1000);
        raise(SIGKILL);
    }
    fflush(stdout);
    if (!strcmp(name, "refused_abort"))
        abort();
    if (!strcmp(name, "refused_wait"))
        sleep(10);
    return 0;
}
