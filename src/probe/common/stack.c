#include "probe/common/stack.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdlib.h>

#include "base/arena.h"
#include "base/hash.h"
#include "base/map.h"
#include "platform/platform.h"
#include "probe/common/stack_python.h"

static int (*unwind)(void **frames, int depth) = backtrace;
static const char *const *plumbing_globs;
static fl_map stacks;

void fl_stack_setup(const char *const *plumbing) {
    plumbing_globs = plumbing;
    fl_python_setup();
    /* libunwind is over ten times as fast as glibc. Linking it would replace the program's C++
     * unwinder, so it is opened privately. */
    void *library = dlopen("libunwind.so.8", RTLD_NOW | RTLD_LOCAL);
    void *fast = library ? dlsym(library, "unw_backtrace") : NULL;
    if (fast)
        memcpy(&unwind, &fast, sizeof unwind);
}

const fl_stack *fl_stack_keep(const fl_stack *found) {
    static pthread_mutex_t adding = PTHREAD_MUTEX_INITIALIZER;
    size_t size = found->depth * sizeof *found->frames;
    uint64_t key = fl_hash(0, found->frames, size);
    fl_stack *stack = fl_map_get(&stacks, key);
    if (stack)
        return stack;
    pthread_mutex_lock(&adding);
    stack = fl_map_get(&stacks, key);
    if (!stack && (stack = calloc(1, sizeof *stack))) {
        stack->depth = found->depth;
        memcpy(stack->frames, found->frames, size);
        fl_map_put(&stacks, key, stack);
    }
    pthread_mutex_unlock(&adding);
    return stack;
}

const fl_stack *fl_stack_native(void) {
    void *frames[FL_STACK_DEPTH];
    int depth = unwind(frames, FL_STACK_DEPTH);
    fl_stack found;
    found.depth = (uint64_t)FL_MAX(depth, 0);
    for (int i = 0; i < depth; i++)
        found.frames[i] = (uintptr_t)frames[i];
    return fl_stack_keep(&found);
}

const fl_stack *fl_stack_here(void) {
    return fl_stack_with_python(fl_stack_native());
}

static bool is_plumbing(const char *path) {
    for (const char *const *glob = plumbing_globs; glob && *glob; glob++)
        if (!fnmatch(*glob, basename(path), 0))
            return true;
    return false;
}

const char *fl_stack_caller(const fl_stack *stack) {
    Dl_info own;
    Dl_info frame;
    for (uint64_t i = 0; stack && i < stack->depth && dladdr(&stacks, &own); i++)
        if (dladdr((void *)(uintptr_t)stack->frames[i], &frame) &&
            frame.dli_fbase != own.dli_fbase && !is_plumbing(frame.dli_fname))
            return basename(frame.dli_fname);
    return "";
}

static bool holds(const fl_module_event *module, uint64_t address) {
    return module->start <= address && address < module->end;
}

static void record_module(const fl_loaded_file *image, void *context) {
    const fl_stack *stack = context;
    fl_module_event module = {.start = image->start, .end = image->end, .bias = image->bias};
    bool used = false;
    for (uint64_t i = 0; i < stack->depth; i++)
        used |= holds(&module, stack->frames[i]);
    if (!used || !fl_record_first_time(fl_hash_string(module.start, image->name)))
        return;

    char resolved[PATH_MAX];
    bool found = *image->name ? realpath(image->name, resolved) != NULL : fl_own_program(resolved);
    const char *path = found ? resolved : image->name;
    module.hidden = holds(&module, (uintptr_t)&stacks) || is_plumbing(path) ||
                    !fnmatch("libfaultline.*", basename(path), 0);
    fl_record(
        &(fl_new_event){FL_EVENT_MODULE, .finding = true, FL_BODY(module),
                        .parts = {[FL_MODULE_PATH] = fl_text_part(path),
                                  [FL_MODULE_BUILD_ID] = {image->build_id, image->build_id_size}}});
}

static void record_script_lines(const fl_stack *stack) {
    for (const uint64_t *id = stack->frames; id < stack->frames + stack->depth; id++) {
        if (!(*id & FL_SCRIPT_FRAME) || !fl_record_first_time(*id))
            continue;
        const fl_script_line *line = (const void *)(uintptr_t)(*id & ~FL_SCRIPT_FRAME);
        fl_script_line_event event = {*id, line->number};
        fl_record(&(fl_new_event){
            FL_EVENT_SCRIPT_LINE, .finding = true, FL_BODY(event),
            .parts = {[FL_SCRIPT_FUNCTION] = fl_text_part(line->names),
                      [FL_SCRIPT_FILE] = fl_text_part(strchr(line->names, 0) + 1)}});
    }
}

fl_part fl_stack_part(const fl_stack *stack) {
    if (!stack)
        return (fl_part){0};
    if (fl_record_first_time((uintptr_t)stack)) {
        fl_each_loaded_file(record_module, (void *)stack);
        record_script_lines(stack);
    }
    return (fl_part){stack->frames, stack->depth * sizeof *stack->frames};
}
