/* sites.c: lists the memory accesses and loops of a function, and the instructions that reach
 * memory in ways that are not checked. Needs values. */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#include "ptx/ir.h"

static void add_gap(fl_ptx_kernel *kernel, const char *reason) {
    FL_EACH (gap, kernel->info.gaps) {
        if (!strcmp(gap->reason, reason)) {
            gap->count++;
            return;
        }
    }
    FL_PUSH(&kernel->arena, kernel->info.gaps,
            (fl_ptx_gap){fl_arena_string(&kernel->arena, reason), 1});
}

static void add_unknown(fl_ptx_kernel *kernel, const fl_inst *inst) {
    char reason[96];
    fl_span name = fl_ptx_has(inst, "bulk ") ? (fl_span){"cp.async.bulk", 13} : inst->name;
    snprintf(reason, sizeof reason, "`%.*s` instructions are not checked", FL_MIN(name.size, 32),
             name.at);
    add_gap(kernel, reason);
}

static uint32_t add_site(fl_ptx_kernel *kernel, const fl_function *f, const fl_inst *inst,
                         fl_ptx_site site) {
    site.function = f->outermost;
    site.place = inst->place;
    site.instruction = inst->index;
    site.pointer = FL_PTX_NONE;
    FL_PUSH(&kernel->arena, kernel->info.sites, site);
    return kernel->info.sites.count - 1;
}

/* Counts a gap if it is not. */
static bool is_understood(fl_ptx_kernel *kernel, const fl_access *access) {
    if (access->address->simple && !(access->address->offset / (1 << 30)) && access->width &&
        access->width <= FL_PADDING)
        return true;
    add_gap(kernel, "an address has a form that is not understood");
    return false;
}

static void add_access(fl_ptx_kernel *kernel, fl_function *f, fl_inst *inst, fl_access access,
                       fl_access_type type) {
    if (!is_understood(kernel, &access))
        return;
    access.inst = inst;
    access.site =
        add_site(kernel, f, inst,
                 (fl_ptx_site){.width = access.width, .access = type, .space = access.space});
    if (!inst->access_count++)
        inst->first_access = f->accesses.count;
    FL_PUSH(&kernel->arena, f->accesses, access);
}

static const fl_operand *address_of(const fl_inst *inst) {
    for (uint32_t i = 0; i < inst->operand_count; i++)
        if (inst->operands[i].address)
            return &inst->operands[i];
    return NULL;
}

/* The compiler may widen a load over elements that the source never reads. */
static uint32_t lanes_read(const fl_inst *inst, uint32_t lanes) {
    uint32_t lane = 1;
    uint32_t last_used = lanes;
    for (uint32_t i = 0; i < inst->operands[0].count; i++) {
        const fl_token *token = &inst->operands[0].tokens[i];
        lane += token->kind == ',';
        if (token->value && token->value->used)
            last_used = lane;
    }
    return FL_MIN(last_used, lanes);
}

static void add_plain(fl_ptx_kernel *kernel, fl_function *f, fl_inst *inst) {
    fl_access access = {.address = address_of(inst), .space = fl_ptx_inst_space(inst)};
    if (access.space == FL_IN_PARAM)
        return;
    if (access.space == FL_IN_CLUSTER || fl_ptx_has(inst, "async ")) {
        add_gap(kernel, "the shared memory of a cluster is not checked");
        return;
    }
    bool load = inst->op == FL_OP_LD || inst->op == FL_OP_LDU;
    uint32_t lanes = fl_ptx_has(inst, "v2 ") ? 2 : fl_ptx_has(inst, "v4 ") ? 4 : 1;
    lanes = fl_ptx_has(inst, "v8 ") ? 8 : lanes;
    access.align = lanes * inst->type.bits / 8;
    access.width = load ? lanes_read(inst, lanes) * inst->type.bits / 8 : access.align;
    add_access(kernel, f, inst, access,
               load                   ? FL_ACCESS_READ
               : inst->op == FL_OP_ST ? FL_ACCESS_WRITE
                                      : FL_ACCESS_ATOMIC);
}

/* cp.async [to], [from], size {, bytes to read or whether to read none} {, cache policy} */
static void add_copy(fl_ptx_kernel *kernel, fl_function *f, fl_inst *inst) {
    const fl_operand *operands = inst->operands;
    uint32_t width = (uint32_t)operands[2].offset;
    fl_access to = {.address = &operands[0], .width = width, .align = width, FL_IN_SHARED};
    fl_access from = {.address = &operands[1], .width = width, .align = width, FL_IN_GLOBAL};
    if (inst->operand_count > 3U + fl_ptx_has(inst, "L2::cache_hint "))
        from.size = &operands[3];
    if (!operands[0].simple || !operands[1].simple || (from.size && !from.size->simple)) {
        add_unknown(kernel, inst);
        return;
    }
    if (!is_understood(kernel, &to) || !is_understood(kernel, &from))
        return;
    add_access(kernel, f, inst, to, FL_ACCESS_WRITE);
    add_access(kernel, f, inst, from, FL_ACCESS_READ);
}

static uint32_t element_size(const fl_inst *inst) {
    return fl_ptx_has(inst, "s8 u8 ")          ? 1
           : fl_ptx_has(inst, "f16 bf16 ")     ? 2
           : fl_ptx_has(inst, "f32 tf32 s32 ") ? 4
                                               : 8 * fl_ptx_has(inst, "f64 ");
}

/* From a shape such as m16n8k32, or 0. */
static uint32_t dimension(const fl_inst *inst, char letter) {
    for (fl_span modifier = inst->name; fl_ptx_next_modifier(inst, &modifier);) {
        const char *at = memchr(modifier.at, letter, (size_t)modifier.size);
        if (at && modifier.size > 1 && *modifier.at == 'm' && isdigit(modifier.at[1]))
            return (uint32_t)FL_MIN(strtoul(at + 1, NULL, 10), FL_PADDING);
    }
    return 0;
}

/* wmma.load.a {fragment}, [address], stride. The whole warp gives the same address, and if the
 * first and last lines of the matrix fit, so do the others. */
static void add_matrix(fl_ptx_kernel *kernel, fl_function *f, fl_inst *inst) {
    uint32_t rows = dimension(inst, fl_ptx_has(inst, "b ") ? 'k' : 'm');
    uint32_t columns = dimension(inst, fl_ptx_has(inst, "a ") ? 'k' : 'n');
    bool by_rows = fl_ptx_has(inst, "row ");
    uint32_t size = element_size(inst);
    fl_access line = {.address = address_of(inst),
                      .width = (by_rows ? columns : rows) * size,
                      .align = 1,
                      fl_ptx_inst_space(inst)};
    if (!size || !rows || !columns || inst->operand_count != 3 || !inst->operands[2].simple) {
        add_unknown(kernel, inst);
        return;
    }
    fl_access_type type = fl_ptx_has(inst, "load ") ? FL_ACCESS_READ : FL_ACCESS_WRITE;
    add_access(kernel, f, inst, line, type);
    line.stride = &inst->operands[2];
    line.steps = ((by_rows ? rows : columns) - 1) * size;
    add_access(kernel, f, inst, line, type);
}

/* The handle is the first thing in the brackets. */
static void add_image(fl_ptx_kernel *kernel, fl_function *f, fl_inst *inst) {
    const fl_operand *whole = address_of(inst);
    if (whole->count < 3 || !whole->tokens[1].reg) {
        add_unknown(kernel, inst);
        return;
    }
    fl_operand handle = {whole->tokens + 1, 1, whole->tokens + 1, .simple = true};
    fl_access access = {.address = fl_arena_copy(&kernel->arena, &handle, 1, sizeof handle),
                        .width = 1,
                        .align = 1,
                        inst->name.at[0] == 't' ? FL_IN_TEXTURE : FL_IN_SURFACE};
    add_access(kernel, f, inst, access,
               fl_span_in(inst->name, "sust sured ") ? FL_ACCESS_WRITE : FL_ACCESS_READ);
}

static void add_inst(fl_ptx_kernel *kernel, fl_function *f, fl_inst *inst) {
    if (fl_span_is(inst->name, "wgmma") && fl_ptx_has(inst, "mma_async "))
        add_unknown(kernel, inst);
    if (!address_of(inst) || fl_span_in(inst->name, "prefetch prefetchu createpolicy fence "))
        return;
    if (inst->op >= FL_OP_LD && inst->op <= FL_OP_RED)
        add_plain(kernel, f, inst);
    else if (fl_span_is(inst->name, "cp") && fl_ptx_has(inst, "ca cg ") && inst->operand_count >= 3)
        add_copy(kernel, f, inst);
    else if (fl_span_is(inst->name, "wmma"))
        add_matrix(kernel, f, inst);
    else if (fl_span_in(inst->name, "tex tld4 txq suld sust sured suq "))
        add_image(kernel, f, inst);
    else
        add_unknown(kernel, inst);
}

static bool has_line(const fl_inst *inst) {
    return inst->place && inst->place->line;
}

static const fl_ptx_place *outermost(const fl_ptx_place *place) {
    while (place->caller)
        place = place->caller;
    return place;
}

/* The branch that repeats a loop carries the line of its `for` or `while`. One without a line of
 * its own inherits that of the code before it. */
static const fl_inst *loop_statement(const fl_function *f, const fl_loop *loop) {
    const fl_inst *best = &f->insts.items[f->blocks[loop->header].first];
    bool found = false;
    FL_EACH (latch, loop->latches) {
        const fl_inst *last = &f->insts.items[f->blocks[*latch].end - 1];
        if (has_line(last) &&
            (!found || outermost(last->place)->line < outermost(best->place)->line)) {
            best = last;
            found = true;
        }
    }
    return best;
}

void fl_ptx_find_sites(fl_ptx_kernel *kernel, fl_function *f) {
    FL_EACH (inst, f->insts)
        if (inst->op <= FL_OP_OTHER && fl_reachable(&f->nodes[inst->block]))
            add_inst(kernel, f, inst);
    FL_EACH (loop, f->loops)
        (*loop)->site = add_site(kernel, f, loop_statement(f, *loop), (fl_ptx_site){.loop = true});
    if (f->irreducible)
        add_gap(kernel, "a loop with several entries is not watched");
}
