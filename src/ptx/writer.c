/* writer.c: builds new PTX, and owns its registers and labels. */
#include "ptx/writer.h"

#include <stdarg.h>
#include <stdio.h>

static void put_list(fl_arena *arena, fl_chars *out, const char *format, va_list arguments) {
    for (;;) {
        va_list copy;
        va_copy(copy, arguments);
        uint32_t room = out->capacity - out->count;
        int size = vsnprintf(room ? out->items + out->count : NULL, room, format, copy);
        va_end(copy);
        if ((uint32_t)size < room) {
            out->count += (uint32_t)size;
            return;
        }
        out->items =
            fl_arena_grow(arena, out->items, out->capacity + (uint32_t)size + 1, &out->capacity, 1);
    }
}

#define PUT_ARGUMENTS(w, out, format)                 \
    do {                                              \
        va_list arguments;                            \
        va_start(arguments, format);                  \
        put_list((w)->arena, out, format, arguments); \
        va_end(arguments);                            \
    } while (0)

void fl_put(fl_writer *w, const char *format, ...) {
    PUT_ARGUMENTS(w, w->out, format);
}

void fl_emit(fl_writer *w, const char *format, ...) {
    fl_put(w, "\t");
    PUT_ARGUMENTS(w, w->out, format);
    fl_put(w, ";\n");
}

const char *fl_format(fl_writer *w, const char *format, ...) {
    fl_chars text = {FL_NEW(w->arena, char, 32), 0, 32};
    PUT_ARGUMENTS(w, &text, format);
    return text.items;
}

const char *fl_new_register(fl_writer *w, unsigned bits) {
    if (bits == 1)
        return fl_format(w, "%%fl_p%u", w->predicate_count++);
    if (bits == 16)
        return fl_format(w, "%%fl_h%u", w->half_count++);
    return bits == 32 ? fl_format(w, "%%fl_r%u", w->narrow_count++)
                      : fl_format(w, "%%fl_d%u", w->wide_count++);
}

const char *fl_compute(fl_writer *w, unsigned bits, const char *opcode, const char *operands, ...) {
    const char *result = fl_new_register(w, bits);
    fl_put(w, "\t%s %s, ", opcode, result);
    PUT_ARGUMENTS(w, w->out, operands);
    fl_put(w, ";\n");
    return result;
}

const char *fl_new_label(fl_writer *w) {
    return fl_format(w, "$fl_%u", w->label_count++);
}

void fl_hint_frequency(fl_writer *w) {
    enum { HOT = 1024, DEEPEST = 3 };
    if (w->tuning.hints)
        fl_emit(w, ".pragma \"frequency %d\"",
                w->out == &w->cold || w->rare ? 1 : HOT << 3 * FL_MIN(w->depth, DEEPEST));
}

void fl_branch(fl_writer *w, const char *when, const char *label) {
    fl_emit(w, "%sbra %s", when ? fl_format(w, "@%s ", when) : "", label);
    if (when)
        fl_hint_frequency(w);
}

void fl_label(fl_writer *w, const char *label) {
    fl_put(w, "%s:\n", label);
    fl_hint_frequency(w);
}

void fl_loop_label(fl_writer *w, const char *label) {
    fl_label(w, label);
    fl_emit(w, ".pragma \"nounroll\"");
}

void fl_switch_to(fl_writer *w, fl_chars *out) {
    w->out = out;
    w->place = NULL;
}

const char *fl_from_context(fl_writer *w, size_t offset) {
    return fl_compute(w, 64, "ld.param.u64", "[fl_context+%zu]", offset);
}

const char *fl_from_setup(fl_writer *w, unsigned bits, size_t offset) {
    return fl_compute(w, bits, bits == 32 ? "ld.const.u32" : "ld.const.u64",
                      "[" FL_PTX_SETUP "+%zu]", offset);
}

const char *fl_generic_address(fl_writer *w, fl_state_space space, const char *address) {
    const char *opcode = space == FL_IN_SHARED  ? "cvta.shared.u64"
                         : space == FL_IN_LOCAL ? "cvta.local.u64"
                                                : "cvta.global.u64";
    return fl_compute(w, 64, opcode, "%s", address);
}

const char *fl_also(fl_writer *w, const char *ok, const char *comparison, const char *a,
                    const char *b) {
    const char *opcode =
        fl_format(w, "setp.%.2s%s%s", comparison, ok ? ".and" : "", comparison + 2);
    return fl_compute(w, 1, opcode, "%s, %s%s%s", a, b, ok ? ", " : "", ok ? ok : "");
}

void fl_branch_if(fl_writer *w, const char *comparison, const char *a, const char *b,
                  const char *label) {
    fl_branch(w, fl_also(w, NULL, comparison, a, b), label);
}

const char *fl_not(fl_writer *w, const char *predicate) {
    return fl_format(w, "!%s", predicate);
}

const char *fl_number(fl_writer *w, int64_t value) {
    return fl_format(w, "%lld", (long long)value);
}
