#include "analysis/cuda_stack.h"

#include <fnmatch.h>

#include "base/toolkit.h"

#include "analysis/host_stack.h"
#include "analysis/kernel_source.h"
#include "analysis/python_stack.h"
#include "report/value.h"

static bool matches(const char *glob, const json_t *frame, const char *key) {
    return !fnmatch(glob, fl_get_text(frame, key), FNM_EXTMATCH);
}

/* A function of the program may be named like the runtime's, but it has a source file. */
static bool is_runtime_call(const json_t *frame) {
    return !json_object_get(frame, "file") &&
           matches("cuda[A-Z]*([a-zA-Z0-9_])", frame, "function");
}

static bool is_stub(const json_t *frame) {
    return matches("*@(__device_stub_|__wrapper__device_stub_)*", frame, "function");
}

static bool is_plumbing(const json_t *frame) {
    return is_runtime_call(frame) || is_stub(frame) ||
           matches("@(libcudart_static_|__cudart|__cuda[A-Z]|cudart::|cudaError cuda[A-Z])*", frame,
                   "function") ||
           matches("*.cudafe1.stub.c", frame, "file") ||
           fl_is_toolkit_header(fl_get_text(frame, "file"));
}

/* nvcc gives each kernel a host function of the same name, which launches it. */
static bool is_host_side(const json_t *frame, const char *kernel) {
    json_t *full = fl_demangle(kernel);
    json_t *name = fl_kernel_name(kernel);
    const json_t *function = json_object_get(frame, "function");
    bool same = *kernel && (json_equal(function, full) || json_equal(function, name));
    json_decref(full);
    json_decref(name);
    return same;
}

static bool is_thread_library(const json_t *frame) {
    return matches("*/lib@(c|pthread)[.-]*", frame, "module");
}

json_t *fl_cuda_stack(fl_process *process, const fl_event *event, int part, const char *kernel) {
    json_t *frames = fl_process_stack(process, event, part);
    size_t skip = 0;
    /* The runtime starts the driver from inside pthread_once. */
    for (size_t i = 0; i < json_array_size(frames); i++) {
        const json_t *frame = json_array_get(frames, i);
        if (is_plumbing(frame) || is_host_side(frame, kernel))
            skip = i + 1;
        else if (!is_thread_library(frame) && json_object_get(frame, "function"))
            break;
    }
    while (skip < json_array_size(frames) && is_thread_library(json_array_get(frames, skip)))
        skip++;
    while (skip--)
        json_array_remove(frames, 0);
    while (is_thread_library(fl_array_last(frames)))
        json_array_remove(frames, json_array_size(frames) - 1);
    fl_add_python_frames(process, event, part, frames);
    return frames;
}

static json_t *find_function(fl_process *process, const fl_event *event, int part,
                             bool (*test)(const json_t *frame)) {
    json_t *frames = fl_process_whole_stack(process, event, part);
    json_t *name = NULL;
    size_t i;
    json_t *frame;
    json_array_foreach (frames, i, frame)
        if (!name && test(frame))
            name = fl_get_ref(frame, "function");
    json_decref(frames);
    return name;
}

json_t *fl_cuda_runtime_call(fl_process *process, const fl_event *event, int part) {
    return find_function(process, event, part, is_runtime_call);
}

static bool looks_up_kernel(const json_t *frame) {
    return matches("__cudaGetKernel", frame, "function");
}

bool fl_cuda_prepares_launch(fl_process *process, const fl_event *event, int part) {
    json_t *name = find_function(process, event, part, looks_up_kernel);
    json_decref(name);
    return name;
}
