#include "random_kernel.h"

#include <stdbool.h>
#include <stdio.h>

#include "../unit/unit.h"
#include "base/arena.h"

enum { NARROW = 8, WIDE = 3, DEEPEST = 3 };

typedef struct {
    FILE *out;
    uint64_t *seed;
    uint32_t labels, lines, depth;
    uint32_t busy; /* the registers that count enclosing loops */
    uint32_t last; /* the one written last, which is the likeliest to be read */
} author;

#define SAY(...) fprintf(a->out, __VA_ARGS__)
#define PICK(...) \
    (((const char *const[]){__VA_ARGS__})[below(a, FL_COUNT(((const char *const[]){__VA_ARGS__})))])

static uint32_t below(const author *a, uint32_t limit) {
    return random_below(a->seed, limit);
}

uint32_t random_scalar(uint64_t *seed) {
    static const uint32_t edges[] = {0, 1U << 31, 1U << 30, 1U << 16, 1U << 24, 0xaaaaaaabU};
    uint32_t small = random_below(seed, 17);
    if (random_below(seed, 6))
        return small;
    return edges[random_below(seed, FL_COUNT(edges))] + small - 8;
}

static uint32_t source(const author *a) {
    return below(a, 2) ? a->last : below(a, NARROW);
}

static uint32_t target(author *a) {
    do
        a->last = below(a, NARROW);
    while (a->busy >> a->last & 1);
    return a->last;
}

/* The last operand of an instruction. */
static void operand(const author *a, uint32_t in_ten) {
    if (below(a, 10) < in_ten)
        SAY("%%r%u;\n", below(a, NARROW));
    else
        SAY("%d;\n", (int32_t)random_scalar(a->seed));
}

static void comparison(const author *a, int predicate, uint32_t left) {
    SAY("setp.%s", PICK("lt", "le", "gt", "ge", "lt", "eq", "ne"));
    SAY(".%s %%p%d, %%r%u, ", PICK("s32", "u32"), predicate, left);
    operand(a, 5);
}

static void condition(const author *a) {
    comparison(a, 0, source(a));
    if (!below(a, 4)) {
        comparison(a, 1, below(a, NARROW));
        SAY("%s.pred %%p0, %%p0, %%p1;\n", PICK("and", "or"));
    }
}

static void wide_arithmetic(author *a) {
    uint32_t from = source(a);
    uint32_t x = below(a, WIDE);
    uint32_t y = below(a, WIDE);
    SAY("%s %%d%u, %%r%u;\n", PICK("cvt.s64.s32", "cvt.u64.u32"), x, from);
    SAY("%s %%d%u, %%d%u, ",
        PICK("add.s64", "sub.s64", "mul.lo.s64", "and.b64", "min.u64", "max.s64", "div.u64",
             "rem.s64"),
        y, x);
    if (below(a, 2))
        SAY("%%d%u;\n", below(a, WIDE));
    else
        SAY("%d;\n", (int32_t)random_scalar(a->seed));
    if (below(a, 2)) {
        const char *shift = PICK("shr.u64", "shr.s64", "shl.b64");
        SAY("%s %%d%u, %%d%u, %u;\n", shift, y, y, below(a, 2) ? below(a, 4) : 29 + below(a, 36));
    }
    SAY("cvt.u32.u64 %%r%u, %%d%u;\n", target(a), y);
}

/* As an image filter treats an index beyond an edge, or nearly so. */
static void reflection(author *a) {
    uint32_t from = source(a);
    uint32_t signed_by = below(a, 4) ? from : source(a);
    const char *shift = PICK("shr.s32", "shr.s32", "shr.u32");
    SAY("%s %%t, %%r%u, %u;\n", shift, signed_by, below(a, 4) ? 31 : 1 + below(a, 30));
    uint32_t to = target(a);
    SAY("xor.b32 %%r%u, %%t, %%r%u;\n", to, from);
    if (below(a, 2))
        return;
    SAY("sub.s32 %%t, %d, %%r%u;\n", (int32_t)random_scalar(a->seed), to);
    SAY("min.%s %%r%u, %%r%u, %%t;\n", PICK("s32", "u32"), to, to);
}

static void arithmetic(author *a) {
    uint32_t from = source(a);
    uint32_t kind = below(a, 17);
    if (kind == 0 || kind == 16) {
        (kind ? reflection : wide_arithmetic)(a);
        return;
    }
    if (kind == 1)
        condition(a);
    uint32_t to = target(a);
    uint32_t other = below(a, NARROW);
    if (kind == 1) {
        SAY(below(a, 3) ? "selp.b32 %%r%u, %%r%u, %%r%u, %%p0;\n"
                        : "@%%p0 add.s32 %%r%u, %%r%u, %%r%u;\n",
            to, from, other);
    } else if (kind == 2) {
        SAY("%s %%r%u, %%r%u;\n",
            PICK("neg.s32", "not.b32", "abs.s32", "popc.b32", "cvt.s32.s8", "cvt.u32.u8",
                 "cvt.u16.u32", "cvt.s8.s32"),
            to, from);
    } else if (kind == 3) {
        SAY("mad.lo.s32 %%r%u, %%r%u, %u, %%r%u;\n", to, from, below(a, 9), other);
    } else if (kind == 4) {
        SAY("bfe.u32 %%r%u, %%r%u, %u, %u;\n", to, from, other % 4, below(a, 5));
    } else if (kind < 8) {
        const char *opcode = PICK("shl.b32", "shr.u32", "shr.s32");
        SAY("%s %%r%u, %%r%u, %u;\n", opcode, to, from,
            below(a, 4) ? below(a, 4) : 27 + below(a, 7));
    } else {
        SAY("%s %%r%u, %%r%u, ",
            PICK("add.s32", "add.s32", "sub.s32", "mul.lo.s32", "and.b32", "and.b32", "or.b32",
                 "xor.b32", "min.s32", "min.u32", "max.s32", "max.u32", "div.s32", "div.u32",
                 "rem.s32", "rem.u32", "mul.hi.u32", "mul.hi.s32", "mul24.lo.s32", "mul24.lo.u32",
                 "shl.b32", "shr.u32"),
            to, from);
        operand(a, 4);
    }
}

/* Returns the register that then holds it. */
static const char *find_address(author *a, uint32_t buffer, const char *index, uint32_t scale) {
    if (buffer == RANDOM_TILE) {
        SAY("mov.u32 %%t, tile;\nmad.lo.s32 %%s, %s, %u, %%t;\n", index, scale);
        return "%s";
    }
    SAY("mul.wide.%s %%a, %s, %u;\n", PICK("s32", "u32"), index, scale);
    if (buffer != RANDOM_EITHER) {
        SAY("add.s64 %%a, %%b%u, %%a;\n", buffer);
    } else if (below(a, 2)) {
        SAY("selp.b64 %%e, %%b1, %%b0, %%odd;\nadd.s64 %%a, %%e, %%a;\n");
    } else {
        uint32_t label = a->labels++;
        SAY("add.s64 %%e, %%b1, %%a;\n@%%odd bra end%u;\nadd.s64 %%e, %%b0, %%a;\nend%u:\n", label,
            label);
        return "%e";
    }
    return "%a";
}

/* `pointer` is a register that walks through `buffer`, or NULL to work an address out. */
static void memory_access(author *a, const char *pointer, uint32_t buffer) {
    uint32_t index = source(a);
    uint32_t scale = below(a, 8) ? 4 : 1 + below(a, 8);
    bool shared = buffer == RANDOM_TILE;
    char name[16];
    snprintf(name, sizeof name, "%%r%u", index);
    pointer = pointer ? pointer : find_address(a, buffer, name, scale);
    const char *space = shared ? "shared" : "global";
    for (uint32_t copies = 1 + !below(a, 3); copies; copies--) {
        bool guarded = !below(a, 6);
        if (guarded)
            condition(a);
        int offset = below(a, 2) ? 0 : 4 * (int)below(a, 5) - 4;
        SAY(".loc 1 %u 1\n%s", ++a->lines * RANDOM_TARGETS + buffer, guarded ? "@%p0 " : "");
        uint32_t kind = below(a, 6);
        if (kind < 3)
            SAY("st.%s.u32 [%s+%d], %%r%u;\n", space, pointer, offset, index);
        else if (kind == 3)
            SAY("atom.%s.add.u32 %%r%u, [%s+%d], 1;\n", space, target(a), pointer, offset);
        else
            SAY("ld.%s.%s %%r%u, [%s+%d];\n", space, kind == 4 ? "u32" : "u8", target(a), pointer,
                offset);
    }
}

/* Where the compiler has put the blocks of a short branch. */
typedef enum { NO_BRANCH, NO_ELSE, IN_ORDER, ELSE_FIRST, JOIN_APART, LAYOUTS } layout;

static void else_arm(author *a, uint32_t label) {
    SAY("else%u:\nadd.s32 %%r%u, %%r0, 1;\n", label, target(a));
}

static void open_branch(author *a, layout order, uint32_t label) {
    if (order == ELSE_FIRST) {
        SAY("bra head%u;\n", label);
        else_arm(a, label);
        SAY("bra end%u;\nhead%u:\n", label, label);
    }
    condition(a);
    SAY("@%%p0 bra %s%u;\n", order == NO_ELSE ? "end" : "else", label);
    if (order == JOIN_APART)
        SAY("bra then%u;\nback%u:\nbar.warp.sync -1;\nbra on%u;\nthen%u:\n", label, label, label,
            label);
}

static void close_branch(author *a, layout order, uint32_t label) {
    if (order == IN_ORDER || order == JOIN_APART) {
        SAY("bra end%u;\n", label);
        else_arm(a, label);
    }
    SAY("end%u:\n", label);
    if (order == JOIN_APART)
        SAY("bar.warp.sync -1;\nbra back%u;\non%u:\n", label, label);
}

/* As an unrolled loop leaves them: copies of one line, perhaps each in a short branch. */
static void unrolled(author *a) {
    uint32_t buffer = below(a, RANDOM_TARGETS);
    uint32_t line = ++a->lines * RANDOM_TARGETS + buffer;
    bool branches = below(a, 2);
    bool stores = below(a, 2);
    for (uint32_t copies = 3 + below(a, 8); copies; copies--) {
        uint32_t label = a->labels++;
        layout order = branches ? NO_ELSE + below(a, LAYOUTS - NO_ELSE) : NO_BRANCH;
        if (order)
            open_branch(a, order, label);
        SAY("and.b32 %%s, %%r%u, %u;\n", source(a), below(a, 2) ? 15U : 127U);
        const char *pointer = find_address(a, buffer, "%s", 4);
        SAY(".loc 1 %u 1\n", line);
        const char *space = buffer == RANDOM_TILE ? "shared" : "global";
        if (stores)
            SAY("st.%s.u32 [%s], %%r%u;\n", space, pointer, source(a));
        else
            SAY("ld.%s.u32 %%r%u, [%s];\n", space, target(a), pointer);
        if (order)
            close_branch(a, order, label);
        if (!below(a, 4))
            SAY("bar.warp.sync -1;\n");
    }
    if (!below(a, 3))
        SAY("bar.sync 0;\n");
}

static void statements(author *a, uint32_t count);

static void branch(author *a) {
    uint32_t label = a->labels++;
    condition(a);
    SAY("@%s%%p0 bra else%u;\n", below(a, 2) ? "!" : "", label);
    statements(a, 1 + below(a, 3));
    SAY(below(a, 8) ? "bra end%u;\nelse%u:\n" : "ret; // %u\nelse%u:\n", label, label);
    statements(a, below(a, 3));
    SAY("end%u:\n", label);
}

/* In the shapes that compilers leave: tested at the bottom, perhaps after a test before it. */
static void loop(author *a) {
    uint32_t label = a->labels++;
    uint32_t from = source(a);
    uint32_t counter = target(a);
    uint32_t buffer = below(a, RANDOM_BUFFERS);
    uint32_t kind = below(a, 8);
    char pointer[16];
    char test[64];
    char bound[16];
    snprintf(pointer, sizeof pointer, "%%w%u", a->depth);
    if (below(a, 2))
        snprintf(bound, sizeof bound, "%%r%u", below(a, NARROW));
    else
        snprintf(bound, sizeof bound, "%d",
                 kind < 4 || kind == 6 ? (int32_t)random_scalar(a->seed) : 0);
    const char *relation = kind == 3 || kind == 4  ? "ne"
                           : kind < 3 || kind == 6 ? PICK("lt", "le")
                                                   : PICK("gt", "gt", "ge");
    snprintf(test, sizeof test, "setp.%s.%s %%p2, %%r%u, %s;\n", relation, PICK("s32", "u32"),
             counter, bound);
    if (below(a, 3))
        SAY("and.b32 %%r%u, %%r%u, %s;\n", counter, from, PICK("-1", "-1", "-4", "3", "0"));
    SAY("mov.b64 %s, %%b%u;\n", pointer, buffer);
    if (below(a, 4))
        SAY("%s@!%%p2 bra done%u;\n", test, label);
    SAY("loop%u:\n", label);
    a->busy |= 1U << counter;
    statements(a, below(a, 3));
    a->last = counter;
    memory_access(a, below(a, 2) ? pointer : NULL, buffer);
    if (!below(a, 5)) {
        condition(a);
        SAY("@%%p0 bra %s%u;\n", PICK("done", "done", "loop"), label);
    }
    a->busy &= ~(1U << counter);
    SAY("add.s64 %s, %s, %u;\n", pointer, pointer, 4 * below(a, 3));
    SAY("%s %%r%u, %%r%u, ",
        kind < 4    ? "add.s32"
        : kind < 6  ? "sub.s32"
        : kind == 6 ? "shl.b32"
                    : PICK("shr.u32", "shr.s32"),
        counter, counter);
    if (kind == 0)
        operand(a, 5);
    else
        SAY("%s;\n", kind > 5 ? "1" : PICK("1", "1", "2", "4"));
    SAY("%s@%%p2 bra loop%u;\ndone%u:\n", test, label, label);
}

static void statements(author *a, uint32_t count) {
    a->depth++;
    while (count--) {
        uint32_t kind = below(a, a->depth > DEEPEST ? 7 : 10);
        if (!below(a, 24))
            unrolled(a);
        else if (kind < 4)
            arithmetic(a);
        else if (kind < 7)
            memory_access(a, NULL, below(a, RANDOM_TARGETS));
        else if (kind < 9)
            branch(a);
        else
            loop(a);
    }
    a->depth--;
}

char *random_kernel(uint64_t *seed) {
    static const char *const starts[NARROW] = {"%tid.x", "%ctaid.x", "%tid.y", "%ntid.x",
                                               "%nctaid.x"};
    char *text = NULL;
    size_t size;
    author *a = &(author){open_memstream(&text, &size), seed};
    SAY(".version 8.0\n.target sm_80\n.address_size 64\n.file 1 \"random.cu\"\n.visible .entry k(");
    for (int i = 0; i < RANDOM_BUFFERS + RANDOM_SCALARS; i++)
        SAY("%s.param .u%d p%d", i ? ", " : "", i < RANDOM_BUFFERS ? 64 : 32, i);
    SAY(") {\n.reg .pred %%p<3>, %%odd;\n.reg .b32 %%r<%d>, %%s, %%t;\n.reg .b64 %%d<%d>, %%b<%d>, "
        "%%w<%d>, "
        "%%a, %%e;\n"
        ".shared .align 4 .b8 tile[%d];\n",
        NARROW, WIDE, RANDOM_BUFFERS, DEEPEST + 1, RANDOM_SHARED_SIZE);
    for (int i = 0; i < RANDOM_BUFFERS; i++)
        SAY("ld.param.u64 %%b%d, [p%d];\n", i, i);
    for (int i = 0; i < NARROW; i++) {
        if (starts[i])
            SAY("mov.u32 %%r%d, %s;\n", i, starts[i]);
        else
            SAY("ld.param.u32 %%r%d, [p%d];\n", i, RANDOM_BUFFERS + NARROW - 1 - i);
    }
    SAY("and.b32 %%s, %%r%d, 1;\nsetp.ne.u32 %%odd, %%s, 0;\n", NARROW - 1);
    for (int i = 0; i < WIDE; i++)
        SAY("cvt.s64.s32 %%d%d, %%r%d;\n", i, 3 * i);
    statements(a, 3 + below(a, 6));
    SAY("ret;\n}\n");
    fclose(a->out);
    return text;
}
