#include "analysis/cuda_cause.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "analysis/region.h"
#include "codes/codes.h"
#include "codes/cuda_numbers.h"
#include "report/finding.h"
#include "report/tuple.h"
#include "report/units.h"
#include "report/value.h"

#define U "%" PRIu64

enum { MAX_DYNAMIC_SHARED_ATTRIBUTE = 8 };

/* The first of these names that the call has, or "". */
#define FIRST(f, ...) first_of(f, (const char *const[]){__VA_ARGS__, ""})
static const char *first_of(const fl_failure *f, const char *const *names) {
    while (**names && !fl_has_fact(f, *names))
        names++;
    return *names;
}

static bool call_has(const fl_failure *f, const char *word) {
    return strstr(f->event->parts[FL_FAILURE_CALL], word);
}

static void hint(const fl_failure *f, const char *text) {
    fl_set_text(f->finding, "hint", text);
}

static void hint_as_for(const fl_failure *f, int code) {
    hint(f, fl_code_numbered(&fl_cuda_codes, code)->hint);
}

static bool exceeds(const fl_failure *f, uint64_t value, const char *limit) {
    return fl_has_fact(f, limit) && value > fl_fact_of(f, limit);
}

static uint64_t along(const fl_failure *f, const char *shape, char axis) {
    char name[32];
    snprintf(name, sizeof name, "%s_%c", shape, axis);
    return fl_fact_of(f, name);
}

static uint64_t volume(const fl_failure *f, const char *shape) {
    uint64_t total = along(f, shape, 'x') * along(f, shape, 'y');
    return __builtin_mul_overflow(total, along(f, shape, 'z'), &total) ? UINT64_MAX : total;
}

static json_t *bad_extent(const fl_failure *f, const char *shape, const char *limits) {
    for (const char *axis = "xyz"; *axis; axis++) {
        uint64_t extent = along(f, shape, *axis);
        uint64_t limit = along(f, limits, *axis);
        if (!extent) {
            hint(f, "skip the launch when there is nothing to do, or round the division up");
            return fl_textf("%s %c is 0; it must be at least 1", shape, *axis);
        }
        if (limit && extent > limit)
            return fl_textf("%s %c is " U "; this device allows " U, shape, *axis, extent, limit);
    }
    return NULL;
}

static json_t *too_much_shared(const fl_failure *f) {
    uint64_t dynamic = fl_fact_of(f, "dynamic_shared");
    uint64_t fixed = fl_fact_of(f, "kernel_shared");
    const char *most = fl_fact_of(f, "max_shared_opt_in") ? "max_shared_opt_in" : "max_shared";
    if (exceeds(f, dynamic + fixed, most))
        return fl_textf(U " bytes of shared memory in a block (" U " dynamic, " U
                          " static); this device allows " U,
                        dynamic + fixed, dynamic, fixed, fl_fact_of(f, most));
    if (!exceeds(f, dynamic, "kernel_max_dynamic"))
        return NULL;
    fl_set(f->finding, "hint",
           fl_textf("this device allows " U " bytes to a kernel that asks for them: call "
                    "cudaFuncSetAttribute with cudaFuncAttributeMaxDynamicSharedMemorySize",
                    fl_fact_of(f, most)));
    return fl_textf(U " bytes of dynamic shared memory; this kernel's limit is " U, dynamic,
                    fl_fact_of(f, "kernel_max_dynamic"));
}

static json_t *too_many_for_kernel(const fl_failure *f, uint64_t threads) {
    uint64_t registers = fl_fact_of(f, "kernel_registers");
    uint64_t most = fl_fact_of(f, "kernel_max_threads");
    if (!exceeds(f, threads, "kernel_max_threads"))
        return NULL;
    if (f->body.code != FL_CU_OUT_OF_RESOURCES && !exceeds(f, threads * registers, "max_registers"))
        return fl_textf(U " threads in a block; this kernel's launch bounds allow " U, threads,
                        most);
    hint_as_for(f, FL_CU_OUT_OF_RESOURCES);
    return fl_textf(U " threads of " U " registers each need " U "; this device has " U
                      " for a block, which is room for " U " such threads",
                    threads, registers, threads * registers, fl_fact_of(f, "max_registers"), most);
}

static void note_launch(const fl_failure *f) {
    uint32_t grid[3];
    uint32_t block[3];
    for (int i = 0; i < 3; i++) {
        grid[i] = (uint32_t)along(f, "grid", "xyz"[i]);
        block[i] = (uint32_t)along(f, "block", "xyz"[i]);
    }
    fl_finding_note(f->finding, "launch",
                    fl_textf("%s, " U " bytes of dynamic shared memory",
                             fl_describe_shape(grid, block).text, fl_fact_of(f, "dynamic_shared")),
                    NULL);
}

static json_t *bad_launch(const fl_failure *f) {
    int code = f->body.code;
    if (!fl_has_fact(f, "grid_x"))
        return NULL;
    note_launch(f);
    if (code == FL_CU_COOPERATIVE_TOO_LARGE && fl_has_fact(f, "resident_blocks"))
        return fl_textf(U " blocks in a cooperative launch; this device holds " U " at once",
                        volume(f, "grid"),
                        fl_fact_of(f, "resident_blocks") * fl_fact_of(f, "multiprocessors"));
    if (code != FL_CU_INVALID_VALUE && code != FL_CU_INVALID_CONFIGURATION &&
        code != FL_CU_OUT_OF_RESOURCES)
        return NULL;
    uint64_t threads = volume(f, "block");
    if (exceeds(f, threads, "max_threads"))
        return fl_textf(U " threads in a block; this device allows " U, threads,
                        fl_fact_of(f, "max_threads"));
    json_t *cause = bad_extent(f, "block", "max_block");
    cause = cause ? cause : bad_extent(f, "grid", "max_grid");
    cause = cause ? cause : too_much_shared(f);
    return cause ? cause : too_many_for_kernel(f, threads);
}

static json_t *bad_attribute(const fl_failure *f) {
    uint64_t asked = fl_fact_of(f, FIRST(f, "value", "val"));
    if (!call_has(f, "SetAttribute") || fl_fact_of(f, "attrib") != MAX_DYNAMIC_SHARED_ATTRIBUTE ||
        !exceeds(f, asked, "max_shared_opt_in"))
        return NULL;
    return fl_textf("%" PRId64 " bytes of dynamic shared memory; this device allows " U,
                    (int64_t)asked, fl_fact_of(f, "max_shared_opt_in"));
}

typedef struct {
    const fl_event *event;
    fl_region_event body;
    uint64_t address, offset;
} pointee;

static pointee follow(const fl_failure *f, const char *argument) {
    pointee p = {.address = fl_fact_of(f, argument)};
    p.event = *argument ? fl_failure_region(f, argument, &p.body) : NULL;
    p.offset = p.address - p.body.address;
    return p;
}

/* `lead` is consumed. */
static json_t *blame(const fl_failure *f, const pointee *p, json_t *lead, const char *tail) {
    json_t *made = fl_region_place(f->process, p->event, FL_REGION_MADE);
    json_t *freed = fl_region_place(f->process, p->event, FL_REGION_FREED);
    bool placed = json_string_length(made);
    json_t *cause = fl_textf("%s a " U "-byte %s%sallocation%s%s%s%s%s", json_string_value(lead),
                             p->body.size, p->body.space ? fl_space_name(p->body.space) : "",
                             p->body.space ? " " : "", placed ? " made" : "",
                             json_string_value(made), p->body.freed ? ", already freed" : "",
                             json_string_value(freed), p->body.freed ? "" : tail);
    fl_region_blame(f->process, p->event, p->address, f->finding);
    json_decref(made);
    json_decref(freed);
    json_decref(lead);
    return cause;
}

static json_t *bad_free(const fl_failure *f) {
    static const char *const releases[FL_SPACE_COUNT] = {
        [FL_SPACE_PINNED] = "; free that with cudaFreeHost",
        [FL_SPACE_REGISTERED] = "; release that with cudaHostUnregister",
        [FL_SPACE_MAPPED] = "; release that with cuMemUnmap",
        [FL_SPACE_IMPORTED] = "; close that as it was opened",
    };
    const char *argument = FIRST(f, "devPtr", "dptr", "ptr", "p");
    if (!(call_has(f, "Free") || call_has(f, "HostUnregister")) || !*argument ||
        f->body.code != FL_CU_INVALID_VALUE)
        return NULL;
    pointee p = follow(f, argument);
    if (!p.event)
        return fl_textf("0x%" PRIx64 " is not memory that CUDA allocated", p.address);
    if (p.offset)
        return blame(f, &p, fl_textf("the pointer is " U " bytes into", p.offset),
                     ", not at its start");
    const char *tail = p.body.space < FL_SPACE_COUNT ? releases[p.body.space] : "";
    return blame(f, &p, fl_text("the pointer is to"), tail ? tail : "; free that with cudaFree");
}

static uint64_t copy_size(const fl_failure *f) {
    uint64_t unit = call_has(f, "D32") ? 4 : call_has(f, "D16") ? 2 : 1;
    return fl_fact_of(f, FIRST(f, "count", "ByteCount", "N")) * unit;
}

static json_t *bad_end(const fl_failure *f, const char *argument, bool is_source, bool on_device) {
    const char *role = is_source ? "source" : "destination";
    uint64_t size = copy_size(f);
    pointee p = follow(f, argument);
    if (!*argument)
        return NULL;
    if (!p.address)
        return fl_textf("the %s is a null pointer", role);
    if (!p.event)
        return on_device ? fl_textf("the %s, 0x%" PRIx64 ", is in no allocation that CUDA made",
                                    role, p.address)
                         : NULL;
    if (p.body.freed)
        return on_device ? blame(f, &p, fl_textf("the %s is", role), "") : NULL;
    if (p.body.space == FL_SPACE_MAPPED || size <= p.body.size - p.offset)
        return NULL;
    if (p.offset)
        return blame(
            f, &p,
            fl_textf(U " bytes %s offset " U " of", size, is_source ? "from" : "to", p.offset), "");
    return blame(f, &p, fl_textf(U " bytes %s", size, is_source ? "from" : "into"), "");
}

static json_t *bad_copy(const fl_failure *f) {
    enum { TO_DEVICE = 1, TO_HOST = 2, ON_DEVICE = 3, LAST_KIND = 4 };
    uint64_t kind = fl_fact_of(f, "kind");
    if (!call_has(f, "Memcpy") && !call_has(f, "Memset"))
        return NULL;
    if (f->body.code == FL_CU_INVALID_DIRECTION && fl_has_fact(f, "kind"))
        return fl_textf(kind > LAST_KIND ? "%" PRId64 " is not a cudaMemcpyKind"
                                         : "cudaMemcpyKind %" PRId64 " does not suit this call",
                        (int64_t)kind);
    if (f->body.code != FL_CU_INVALID_VALUE && f->body.code != FL_CU_INVALID_PITCH)
        return NULL;
    const char *pitch = exceeds(f, fl_fact_of(f, "width"), "dpitch") ? "dpitch" : "spitch";
    if (fl_has_fact(f, "width"))
        return exceeds(f, fl_fact_of(f, "width"), pitch)
                   ? fl_textf("rows of " U " bytes, but the %s's pitch is " U,
                              fl_fact_of(f, "width"), *pitch == 'd' ? "destination" : "source",
                              fl_fact_of(f, pitch))
                   : NULL;
    json_t *symbol = fl_failure_symbol(f->process, f->event);
    uint64_t room = (uint64_t)fl_get_int(symbol, "size");
    json_decref(symbol);
    if (room && (copy_size(f) > room || fl_fact_of(f, "offset") > room - copy_size(f)))
        return fl_textf(U " bytes at offset " U " of a " U "-byte variable", copy_size(f),
                        fl_fact_of(f, "offset"), room);
    const char *target = FIRST(f, "dst", "dstDevice", "dstHost");
    const char *source = FIRST(f, "src", "srcDevice", "srcHost");
    bool to_device = fl_has_fact(f, "dstDevice") || kind == TO_DEVICE || kind == ON_DEVICE;
    bool from_device = fl_has_fact(f, "srcDevice") || kind == TO_HOST || kind == ON_DEVICE;
    json_t *cause = bad_end(f, target, false, to_device);
    cause = cause ? cause : bad_end(f, source, true, from_device);
    pointee from = follow(f, source);
    pointee to = follow(f, target);
    if (to_device != from_device && (to_device ? from.event && !to.event : to.event && !from.event))
        hint(f, "are the source and the destination swapped, or is the direction wrong?");
    return cause;
}

static json_t *out_of_memory(const fl_failure *f) {
    if (f->body.code != FL_CU_OUT_OF_MEMORY)
        return NULL;
    uint64_t asked = fl_has_fact(f, "Height")
                         ? fl_fact_of(f, "WidthInBytes") * fl_fact_of(f, "Height")
                         : fl_fact_of(f, FIRST(f, "bytesize", "size"));
    char request[64] = "";
    char room[96] = "";
    if (asked)
        snprintf(request, sizeof request, "asked for %s; ", fl_byte_count(asked).text);
    if (fl_has_fact(f, "total_bytes") && !call_has(f, "Host"))
        snprintf(room, sizeof room, "%s of %s are free; ",
                 fl_byte_count(fl_fact_of(f, "free_bytes")).text,
                 fl_byte_count(fl_fact_of(f, "total_bytes")).text);
    fl_failure_add_request(f, asked);
    uint64_t count = fl_fact_of(f, "live_count");
    return fl_textf("%s%sthis process holds %s in " U " allocation%s", request, room,
                    fl_byte_count(fl_fact_of(f, "live_bytes")).text, count,
                    fl_plural((long long)count));
}

static json_t *bad_device(const fl_failure *f) {
    const char *argument = FIRST(f, "ordinal", "dev", "device");
    int64_t device = (int64_t)fl_fact_of(f, argument);
    int64_t count = (int64_t)fl_fact_of(f, "device_count");
    if (f->body.code == FL_CU_NO_DEVICE)
        hint_as_for(f, FL_CU_NO_DEVICE);
    if (f->body.code != FL_CU_INVALID_DEVICE || !*argument || !count ||
        (device >= 0 && device < count))
        return NULL;
    return fl_textf("there is no device %" PRId64 "; this process sees %" PRId64
                    " device%s, numbered from 0",
                    device, count, fl_plural(count));
}

static json_t *bad_version(const fl_failure *f) {
    uint64_t driver = fl_fact_of(f, "driver_version");
    uint64_t runtime = fl_fact_of(f, "runtime_version");
    if (f->body.code == FL_CU_NO_BINARY && fl_has_fact(f, "major")) {
        fl_set(f->finding, "hint",
               fl_textf("compile with -arch=sm_" U U ", or include PTX for that or an older GPU",
                        fl_fact_of(f, "major"), fl_fact_of(f, "minor")));
        return fl_textf("there is no code in it for this GPU, which is sm_" U U,
                        fl_fact_of(f, "major"), fl_fact_of(f, "minor"));
    }
    if (!driver ||
        (f->body.code != FL_CU_INSUFFICIENT_DRIVER && f->body.code != FL_CU_UNSUPPORTED_PTX))
        return NULL;
    hint_as_for(f, FL_CU_INSUFFICIENT_DRIVER);
    if (f->body.code == FL_CU_UNSUPPORTED_PTX)
        return fl_textf("the PTX is from a newer toolkit than this driver's CUDA " U "." U,
                        driver / 1000, driver % 1000 / 10);
    return runtime
               ? fl_textf("the program needs CUDA " U " or later; this driver has CUDA " U "." U,
                          runtime / 1000, driver / 1000, driver % 1000 / 10)
               : NULL;
}

static json_t *missing_symbol(const fl_failure *f) {
    const char *name = f->event->parts[FL_FAILURE_SUBJECT];
    if (f->body.code != FL_CU_NOT_FOUND || !*name)
        return NULL;
    hint_as_for(f, FL_CU_NOT_FOUND);
    return fl_textf("the module has nothing named `%s`", name);
}

json_t *fl_cuda_cause(const fl_failure *failure) {
    static json_t *(*const explainers[])(const fl_failure *) = {
        bad_launch,    bad_attribute, bad_free,    bad_copy,
        out_of_memory, bad_device,    bad_version, missing_symbol,
    };
    json_t *cause = NULL;
    for (size_t i = 0; !cause && i < FL_COUNT(explainers); i++)
        cause = explainers[i](failure);
    return cause;
}
