/* A thread that is inside a call to C has frames that stand still, so it can read its own without
 * the GIL, which frameworks have released by then. That rules out CPython's own functions for
 * frames, which allocate; those used here only read. */
#include "probe/common/stack_python.h"

#include <dlfcn.h>
#include <stddef.h>
#include <stdlib.h>

#include "base/arena.h"
#include "base/hash.h"
#include "base/hot.h"
#include "base/map.h"
#include "probe/common/wide.h"

enum {
    OLDEST_MINOR = 8,
    ABSENT = -1,
    TYPE_SIZE_AT = 32,    /* tp_basicsize */
    CODE_VERSION_AT = 92, /* co_version, from 3.12 on */
    FIRST_SHIM_OWNER = 3,
    /* Recursion and eval can make new stacks without end. Past this many, new ones get a few
       frames, and past twice as many, none. */
    MOST_STACKS = 1 << 16,
    FEW_FRAMES = 4,
};

/* Offsets in CPython's structs. */
typedef struct {
    int cframe, top;                     /* from the thread's state to its innermost frame */
    int previous, code, position, owner; /* in a frame */
    int unit;                            /* bytes that a position counts; 0 if it is a pointer */
    int code_size, file, name, lines, first_line;
} layout;

static const layout layouts[] = {
    {ABSENT, 24, 24, 32, 104, ABSENT, 1, 176, 104, 112, 120, 40}, /* 3.8 */
    {ABSENT, 24, 24, 32, 104, ABSENT, 1, 176, 104, 112, 120, 40}, /* 3.9 */
    {ABSENT, 24, 24, 32, 96, ABSENT, 2, 176, 104, 112, 120, 40},  /* 3.10 */
    {56, 8, 48, 32, 56, ABSENT, 0, 184, 112, 120, 136, 72},       /* 3.11 */
    {56, 0, 8, 0, 56, 70, 0, 192, 112, 120, ABSENT, ABSENT},      /* 3.12 */
    {ABSENT, 72, 8, 0, 56, 70, 0, 200, 112, 120, ABSENT, ABSENT}, /* 3.13 */
    {ABSENT, 72, 8, 0, 56, 74, 0, 208, 112, 120, ABSENT, ABSENT}, /* 3.14 */
    {ABSENT, 72, 8, 0, 56, 74, 0, 208, 112, 120, ABSENT, ABSENT}, /* 3.15 */
};

static struct {
    const char *(*this_thread)(void); /* NULL without an interpreter */
    int (*is_initialised)(void);
    layout at;
    int (*line_at)(const void *code, int offset);
    ptrdiff_t (*hash)(const void *object);
    ptrdiff_t (*widen)(const void *text, wchar_t *to, ptrdiff_t room);
} python;

static fl_map stacks, lines;

static const char *pointer_at(const char *object, int offset) {
    return *(const char *const *)(object + offset);
}

static int32_t int_at(const char *object, int offset) {
    return *(const int32_t *)(object + offset);
}

void fl_python_setup(void) {
    const char *(*version)(void) = dlsym(RTLD_DEFAULT, "Py_GetVersion");
    const char *code_type = dlsym(RTLD_DEFAULT, "PyCode_Type");
    const char *text = version && code_type ? version() : "";
    size_t index = strncmp(text, "3.", 2) ? SIZE_MAX : strtoul(text + 2, NULL, 10) - OLDEST_MINOR;
    /* Free-threaded and debugging builds have other layouts, which shows in this size. */
    if (index < FL_COUNT(layouts) && int_at(code_type, TYPE_SIZE_AT) == layouts[index].code_size) {
        python.at = layouts[index];
        python.is_initialised = dlsym(RTLD_DEFAULT, "Py_IsInitialized");
        python.line_at = dlsym(RTLD_DEFAULT, "PyCode_Addr2Line");
        python.hash = dlsym(RTLD_DEFAULT, "PyObject_Hash");
        python.widen = dlsym(RTLD_DEFAULT, "PyUnicode_AsWideChar");
        if (python.is_initialised && python.line_at && python.hash && python.widen)
            python.this_thread = dlsym(RTLD_DEFAULT, "PyGILState_GetThisThreadState");
    }
    dlerror();
}

bool fl_python_is_known(void) {
    return python.this_thread;
}

static const char *skip_shims(const char *frame) {
    while (frame && python.at.owner != ABSENT && frame[python.at.owner] >= FIRST_SHIM_OWNER)
        frame = pointer_at(frame, python.at.previous);
    return frame;
}

/* An interpreter that is ending frees the frames of threads that still run. */
static const char *top_frame(void) {
    const char *state = python.this_thread && python.is_initialised() ? python.this_thread() : NULL;
    if (state && python.at.cframe != ABSENT)
        state = pointer_at(state, python.at.cframe);
    return state ? skip_shims(pointer_at(state, python.at.top)) : NULL;
}

static const char *caller_of(const char *frame) {
    return skip_shims(pointer_at(frame, python.at.previous));
}

/* From 3.14 on, the low bits are a tag. */
static const char *code_of(const char *frame) {
    return (const char *)((uintptr_t)pointer_at(frame, python.at.code) & ~(uintptr_t)7);
}

static int offset_in(const char *frame, const char *code) {
    if (python.at.unit)
        return int_at(frame, python.at.position) * python.at.unit;
    return (int)(pointer_at(frame, python.at.position) - code) - python.at.code_size;
}

/* New code takes the address of code that was freed, as each cell of a notebook does. */
static inline uint64_t identify_code(const char *code) {
    if (python.at.lines == ABSENT)
        return (uint32_t)int_at(code, CODE_VERSION_AT);
    return (uint64_t)(python.hash(pointer_at(code, python.at.file)) ^
                      python.hash(pointer_at(code, python.at.lines))) +
           (uint32_t)int_at(code, python.at.first_line);
}

static inline __attribute__((always_inline)) uint64_t identify(const char *frame) {
    const char *code = code_of(frame);
    return fl_hash_word(fl_hash_word(0, identify_code(code)),
                        (uintptr_t)code ^ (uint64_t)offset_in(frame, code) << 47);
}

/* Returns the bytes written, with the zero at their end. */
static size_t encode(const void *text, char *to, size_t room) {
    wchar_t wide[PATH_MAX / 4] = {0};
    python.widen(text, wide, FL_COUNT(wide) - 1);
    return strlen(fl_narrow(wide, to, room)) + 1;
}

static const fl_script_line *line_of(const char *frame) {
    uint64_t key = identify(frame);
    fl_script_line *line = fl_map_get(&lines, key);
    if (line)
        return line;
    const char *code = code_of(frame);
    int number = python.line_at(code, offset_in(frame, code));
    char names[PATH_MAX + 256];
    size_t size = encode(pointer_at(code, python.at.name), names, 256);
    size += encode(pointer_at(code, python.at.file), names + size, PATH_MAX);
    if (number <= 0 || !(line = malloc(sizeof *line + size)))
        return NULL;
    line->number = (uint32_t)number;
    memcpy(line->names, names, size);
    fl_map_put(&lines, key, line);
    return line;
}

static FL_HOT uint64_t key_of(const fl_stack *native, const char *frame, int depth) {
    uint64_t key = (uintptr_t)native;
    for (; frame && depth--; frame = caller_of(frame))
        key = fl_hash_word(key, identify(frame));
    return key;
}

static __attribute__((noinline)) const fl_stack *add_stack(const fl_stack *native,
                                                           const char *frame) {
    static atomic_uint added;
    int depth = added < MOST_STACKS ? FL_SCRIPT_DEPTH : FEW_FRAMES;
    uint64_t key = key_of(native, frame, depth);
    const fl_stack *kept = fl_map_get(&stacks, key);
    if (kept || added >= 2 * MOST_STACKS)
        return kept ? kept : native;
    fl_stack stack = native ? *native : (fl_stack){0};
    for (; frame && depth--; frame = caller_of(frame)) {
        const fl_script_line *line = line_of(frame);
        if (line)
            stack.frames[stack.depth++] = FL_SCRIPT_FRAME | (uintptr_t)line;
    }
    added++;
    kept = fl_stack_keep(&stack);
    if (kept)
        fl_map_put(&stacks, key, (void *)kept);
    return kept;
}

FL_HOT const fl_stack *fl_stack_with_python(const fl_stack *native) {
    const char *frame = top_frame();
    if (!frame)
        return native;
    const fl_stack *stack = fl_map_get(&stacks, key_of(native, frame, FL_SCRIPT_DEPTH));
    return stack ? stack : add_stack(native, frame);
}
