#include "analysis/cuda_place.h"

#include <stdlib.h>

#include "analysis/cubin_frames.h"
#include "base/arena.h"
#include "report/tuple.h"
#include "report/value.h"

enum { INSTRUCTION_SIZE = 16, RECURSION_DEPTH = 3, MOST_PLACES = 256 };

static json_t *frames_at(fl_bytes dump, uint64_t address, json_t **kernel) {
    return fl_cubin_frames(fl_cuda_dump_cubin(dump, address), address, kernel);
}

static bool is_recursing(const fl_cuda_culprit *c) {
    return c->call_depth > RECURSION_DEPTH && c->callers[0] && c->callers[0] == c->callers[2];
}

static const char *describe_exception(const fl_cuda_culprit *c, bool in_code) {
    switch (c->exception) {
    case 0:
        return c->trap ? "trap" : NULL;
    case FL_CUDA_ILLEGAL_INSTRUCTION:
        return in_code || !c->pc ? "illegal instruction" : "jump to an address that holds no code";
    case FL_CUDA_OUT_OF_RANGE:
        return is_recursing(c) ? "stack overflow" : "shared or local address out of range";
    case FL_CUDA_MISALIGNED:
        return "misaligned address";
    case FL_CUDA_WRONG_SPACE:
        return "address in the wrong memory space";
    case FL_CUDA_INVALID_PC:
    case FL_CUDA_MISALIGNED_PC:
        return "jump to a bad address";
    case FL_CUDA_HARDWARE_STACK_OVERFLOW:
    case FL_CUDA_STACK_OVERFLOW:
        return "stack overflow";
    case FL_CUDA_DEVICE_ILLEGAL_ADDRESS:
    case FL_CUDA_ILLEGAL_ADDRESS:
    case FL_CUDA_MMU_FAULT:
        return "illegal address";
    case FL_CUDA_ASSERT:
        return "failed assertion";
    case FL_CUDA_CLUSTER_OUT_OF_RANGE:
    case FL_CUDA_CLUSTER_BLOCK_ABSENT:
        return "bad access to another block's shared memory";
    case FL_CUDA_STACK_CANARY:
        return "overwritten stack";
    default:
        return NULL;
    }
}

static void add_callers(fl_bytes dump, const fl_cuda_culprit *c, json_t *frames) {
    for (int i = 0; i < FL_CUDA_DUMP_CALLERS && c->callers[i]; i++) {
        if (i && c->callers[i] == c->callers[i - 1])
            continue;
        /* From code that it does not know, the driver gives an offset into the kernel. */
        uint64_t back = c->callers[i] < c->entry ? c->entry + c->callers[i] : c->callers[i];
        json_t *more = frames_at(dump, back - INSTRUCTION_SIZE, NULL);
        json_array_extend(frames, more);
        json_decref(more);
    }
}

static json_t *describe(fl_bytes dump, const fl_cuda_culprit *c) {
    json_t *place = json_object();
    json_t *kernel = NULL;
    json_t *frames = frames_at(dump, c->pc - (c->pc_is_next ? INSTRUCTION_SIZE : 0), &kernel);
    fl_set_text(place, "what", describe_exception(c, frames));
    frames = frames ? frames : json_array();
    add_callers(dump, c, frames);
    fl_set(place, "frames", frames);
    fl_set(place, "kernel", kernel);
    if (c->exception)
        fl_set_int(place, "exception", c->exception);
    if (c->trap)
        fl_set(place, "trap", json_true());
    if (c->has_grid) {
        kernel = NULL;
        json_decref(frames_at(dump, c->entry, &kernel));
        fl_set(place, "kernel", kernel);
        fl_set(place, "grid", fl_tuple(c->grid, 3));
        fl_set(place, "block", fl_tuple(c->block, 3));
    }
    if (c->has_thread) {
        fl_set(place, "block_index", fl_tuple(c->block_index, 3));
        fl_set(place, "thread", fl_tuple(c->thread, 3));
        fl_set_int(place, "call_depth", c->call_depth);
    }
    return place;
}

json_t *fl_cuda_place_fault(fl_bytes dump) {
    fl_cuda_culprit culprit;
    return fl_cuda_dump_fault(dump, &culprit) ? describe(dump, &culprit) : NULL;
}

typedef struct {
    struct {
        fl_cuda_culprit first;
        int threads;
    } places[MOST_PLACES];
    int count;
} census;

static void count_threads(const fl_cuda_culprit *warp, void *context) {
    census *c = context;
    int i = 0;
    while (i < c->count &&
           (c->places[i].first.pc != warp->pc || c->places[i].first.entry != warp->entry))
        i++;
    if (i == MOST_PLACES)
        return;
    if (i == c->count)
        c->places[c->count++].first = *warp;
    c->places[i].threads += (int)warp->threads;
}

static bool same_line(const json_t *a, const json_t *b) {
    return json_equal(json_object_get(a, "kernel"), json_object_get(b, "kernel")) &&
           json_equal(json_object_get(a, "frames"), json_object_get(b, "frames"));
}

/* A thread that waits for others is less likely to be the one that spins. */
enum { WAITS_FOR_BLOCK, WAITS_FOR_WARP, RUNS };

static long long suspicion(const json_t *place) {
    return fl_get_int(place, "activity") * INT32_MAX + fl_get_int(place, "threads");
}

/* From Volta on, the low nine bits of an instruction say what it does. */
enum {
    BARRIER = 0x11d,
    RECONVERGE = 0x141,
    BRANCH = 0x147,
    WARP_BARRIER = 0x148,
    LOAD = 0x180,
    LOAD_GLOBAL = 0x181,
    LOAD_SHARED = 0x184,
};

static int operation_at(fl_bytes dump, uint64_t pc) {
    uint16_t start = 0;
    fl_cuda_dump_code(dump, pc, &start, sizeof start);
    return start & 0x1ff;
}

/* A warp may run a few instructions past a barrier, but none that branches or loads. */
static int find_activity(fl_bytes dump, uint64_t pc) {
    for (uint64_t back = 0; back <= 8; back++) {
        int operation = operation_at(dump, pc - back * INSTRUCTION_SIZE);
        if (operation == BARRIER)
            return WAITS_FOR_BLOCK;
        if (back <= 1 && (operation == RECONVERGE || operation == WARP_BARRIER))
            return WAITS_FOR_WARP;
        if (back && (operation == BRANCH || operation == LOAD || operation == LOAD_GLOBAL ||
                     operation == LOAD_SHARED))
            break;
    }
    return RUNS;
}

static void add_to_line(json_t *lines, json_t *place, int threads) {
    size_t i;
    json_t *line;
    json_array_foreach (lines, i, line) {
        if (same_line(line, place)) {
            fl_add_int(line, "threads", threads);
            fl_set_int(line, "activity",
                       FL_MAX(fl_get_int(line, "activity"), fl_get_int(place, "activity")));
            json_decref(place);
            return;
        }
    }
    fl_set_int(place, "threads", threads);
    json_array_append_new(lines, place);
}

json_t *fl_cuda_place_running(fl_bytes dump) {
    census *c = calloc(1, sizeof *c);
    json_t *lines = json_array();
    json_t *by_kernel = json_object();
    if (c)
        fl_cuda_dump_threads(dump, count_threads, c);
    for (int i = 0; c && i < c->count; i++) {
        json_t *place = describe(dump, &c->places[i].first);
        fl_set_int(place, "activity", find_activity(dump, c->places[i].first.pc));
        add_to_line(lines, place, c->places[i].threads);
    }
    size_t i;
    json_t *line;
    json_array_foreach (lines, i, line) {
        const char *kernel = fl_get_text(line, "kernel");
        json_t *best = json_object_get(by_kernel, kernel);
        long long all = fl_get_int(best, "all_threads") + fl_get_int(line, "threads");
        if (!best || suspicion(line) > suspicion(best))
            json_object_set(by_kernel, kernel, best = line);
        fl_set_int(best, "all_threads", all);
    }
    json_array_foreach (lines, i, line) {
        json_t *best = json_object_get(by_kernel, fl_get_text(line, "kernel"));
        json_t *frame = json_array_get(json_object_get(line, "frames"), 0);
        if (best != line && fl_get_int(frame, "line"))
            json_array_append(fl_array_at(best, "elsewhere"), frame);
    }
    json_decref(lines);
    free(c);
    return by_kernel;
}
