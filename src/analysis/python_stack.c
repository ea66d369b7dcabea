#include "analysis/python_stack.h"

#include <fnmatch.h>

#include "analysis/host_stack.h"
#include "report/value.h"

bool fl_is_framework_source(const char *path) {
    static const char *const globs[] = {
        "*/@(site|dist)-packages/@(torch|functorch|triton|jax|jaxlib)/*",
        "*/@(site|dist)-packages/@(cupy|cupyx|cupy_backends|numba|numba_cuda|cuda)/*",
        "*/@(site|dist)-packages/@(wgpu|pygfx|rendercanvas|vulkan|slangpy|taichi|mlx|cffi)/*",
        "*/lib/python3.+([0-9])/@(contextlib.py|functools.py|ctypes/*)",
        "<@(frozen |eval_with_key>|faultline>)*",
        /* torch.compile names a file by its hash, in a folder named by the start of that. */
        "*/[a-z2-7][a-z2-7]/c???????????????????????????????????????????????????.py",
    };
    for (size_t i = 0; i < FL_COUNT(globs); i++)
        if (!fnmatch(globs[i], path, FNM_EXTMATCH))
            return true;
    return false;
}

static json_t *find_line(const fl_process *process, uint64_t id) {
    FL_EACH (event, process->events[FL_EVENT_SCRIPT_LINE]) {
        fl_script_line_event line;
        fl_event_body(event, &line, sizeof line);
        if (line.id != id)
            continue;
        json_t *frame = json_object();
        fl_set_text(frame, "function", event->parts[FL_SCRIPT_FUNCTION]);
        fl_set_text(frame, "file", event->parts[FL_SCRIPT_FILE]);
        fl_set_int(frame, "line", line.line);
        fl_set_text(frame, "language", "python");
        return frame;
    }
    return NULL;
}

static bool is_interpreter(const json_t *frame) {
    return !fnmatch("*/@(?(lib)python[0-9]|libffi|_ctypes.|_cffi_backend.)*([!/])",
                    fl_get_text(frame, "module"), FNM_EXTMATCH) ||
           !fnmatch("?(_)Py[A-Z]*_[A-Z]*", fl_get_text(frame, "function"), FNM_EXTMATCH);
}

static void drop_interpreter(json_t *frames) {
    size_t kept = 0;
    while (kept < json_array_size(frames) && !is_interpreter(json_array_get(frames, kept)))
        kept++;
    fl_array_truncate(frames, kept);
}

void fl_add_python_frames(const fl_process *process, const fl_event *event, int part,
                          json_t *frames) {
    const uint64_t *addresses = (const void *)event->parts[part];
    json_t *lines = json_array();
    for (size_t i = 0; i < event->part_sizes[part] / sizeof *addresses; i++)
        if (addresses[i] & FL_SCRIPT_FRAME)
            json_array_append_new(lines, find_line(process, addresses[i]));
    size_t count = json_array_size(lines);
    size_t own = 0;
    while (own < count && fl_is_framework_source(fl_get_text(json_array_get(lines, own), "file")))
        own++;
    if (count)
        drop_interpreter(frames);
    for (size_t first = own < count ? own : 0; count-- > first;)
        json_array_insert(frames, 0, json_array_get(lines, count));
    json_decref(lines);
}

json_t *fl_program_stack(fl_process *process, const fl_event *event, int part) {
    json_t *frames = fl_process_stack(process, event, part);
    fl_add_python_frames(process, event, part, frames);
    return frames;
}
