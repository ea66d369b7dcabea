/* shadows.c: keeps the origin of each pointer where its checks can read it.
 *
 * Parameters and variables need no registers. Any other origin has three: the pointer and its
 * bounds. Those of a loaded pointer are a cache that the judge refills, so a walk through one
 * allocation looks it up once. A choice copies them from the option taken, through three more at
 * a phi, and a call passes them as extra arguments. A choice between parameters has only the number
 * of the one taken. */
#include <inttypes.h>
#include <stdlib.h>

#include "ptx/writer.h"

static fl_shadow registers(fl_writer *w, char set, const fl_origin *origin) {
    uint32_t cache = set == 'o' && origin->walk ? origin->walk->index : origin->index;
    return (fl_shadow){fl_format(w, "%%fl_%c%u", set, 3 * origin->index),
                       fl_format(w, "%%fl_%c%u", set, 3 * cache + 1),
                       fl_format(w, "%%fl_%c%u", set, 3 * cache + 2)};
}

static fl_shadow unbounded(fl_writer *w, const char *pointer) {
    const char *none = fl_format(w, "0x%" PRIx64, FL_NO_BOUNDS.start);
    return (fl_shadow){pointer, none, none};
}

static fl_shadow variable_shadow(fl_writer *w, const fl_origin *origin) {
    const fl_symbol *variable = origin->symbol;
    const char *start =
        fl_token_text(w, &(fl_token){.symbol = variable, .text = fl_span_of(variable->name)});
    if (!fl_ptx_is_bound(variable))
        start = fl_generic_address(w, variable->space, start);
    if (origin->offset)
        start = fl_compute(w, 64, "add.s64", "%s, %" PRIu64, start, origin->offset);
    const char *size = fl_format(w, "%" PRIu64, origin->size);
    if (!variable->size) {
        size = fl_compute(w, 32, "mov.u32", "%%dynamic_smem_size");
        size = fl_compute(w, 64, "cvt.u64.u32", "%s", size);
    }
    return (fl_shadow){start, start, fl_compute(w, 64, "add.s64", "%s, %s", start, size)};
}

static const char *number_register(fl_writer *w, char set, const fl_origin *choice) {
    return fl_format(w, "%%fl_%c%u", set, choice->index);
}

const char *fl_argument_number(fl_writer *w, const fl_origin *origin) {
    return origin->kind == FL_ORIGIN_PARAMETER ? fl_number(w, origin->pointer)
                                               : number_register(w, 'i', origin);
}

const char *fl_from_argument(fl_writer *w, const char *number, size_t offset) {
    if (*number != '%')
        return fl_from_context(w, sizeof(fl_ptx_context) + offset +
                                      strtoul(number, NULL, 10) * sizeof(fl_ptx_argument));
    const char *context = fl_compute(w, 64, "mov.u64", "fl_context");
    const char *at =
        fl_compute(w, 64, "mad.wide.u32", "%s, %zu, %s", number, sizeof(fl_ptx_argument), context);
    return fl_compute(w, 64, "ld.param.u64", "[%s+%zu]", at, sizeof(fl_ptx_context) + offset);
}

fl_shadow fl_argument_shadow(fl_writer *w, const char *number) {
    fl_shadow shadow;
    shadow.pointer = fl_from_argument(w, number, offsetof(fl_ptx_argument, pointer));
    shadow.start = fl_from_argument(w, number, offsetof(fl_ptx_argument, bounds.start));
    shadow.end = fl_from_argument(w, number, offsetof(fl_ptx_argument, bounds.end));
    return shadow;
}

fl_shadow fl_shadow_of(fl_writer *w, const fl_origin *origin) {
    if (origin->kind == FL_ORIGIN_VARIABLE)
        return variable_shadow(w, origin);
    return origin->only_parameters ? fl_argument_shadow(w, fl_argument_number(w, origin))
                                   : registers(w, 'o', origin);
}

/* An argument whose offset is loose goes as a pointer of its own. */
static fl_origin *argument_origin(const fl_writer *w, const fl_operand *argument) {
    const fl_value *value = argument ? fl_operand_value(argument) : NULL;
    return argument && !(value && value->loose) ? fl_ptx_origin_of(w->f, argument) : NULL;
}

void fl_find_shadows(fl_writer *w) {
    const fl_function *f = w->f;
    w->shadowed = FL_NEW(w->arena, bool, f->origins.count);
    FL_EACH (access, f->accesses)
        if (w->needs[access->site])
            fl_ptx_mark_options(w->arena, access->origin, w->shadowed);
    FL_EACH (inst, f->insts)
        for (uint32_t i = 0; inst->callee && i < inst->callee->parameters.count; i++)
            if (fl_ptx_takes_bounds(inst->callee, inst->callee->parameters.items[i]))
                fl_ptx_mark_options(w->arena, argument_origin(w, fl_ptx_passed(f, inst, i + 1)),
                                    w->shadowed);
}

void fl_assign_shadow(fl_writer *w, fl_shadow to, fl_shadow from) {
    fl_emit(w, "mov.b64 %s, %s", to.pointer, from.pointer);
    fl_emit(w, "mov.b64 %s, %s", to.start, from.start);
    fl_emit(w, "mov.b64 %s, %s", to.end, from.end);
}

void fl_start_shadows(fl_writer *w) {
    FL_EACH (each, w->f->origins) {
        const fl_origin *origin = *each;
        if (!w->shadowed[origin->index] || origin->kind < FL_ORIGIN_ARGUMENT)
            continue;
        if (origin->only_parameters) {
            fl_emit(w, "mov.u32 %s, 0", number_register(w, 'i', origin));
            continue;
        }
        fl_shadow first = unbounded(w, "0");
        if (origin->kind == FL_ORIGIN_ARGUMENT) {
            uint32_t position = origin->symbol->position;
            first.pointer = fl_compute(w, 64, "ld.param.u64", "[fl_origin%u]", position);
            first.start = fl_compute(w, 64, "ld.param.u64", "[fl_origin%u+8]", position);
            first.end = fl_compute(w, 64, "ld.param.u64", "[fl_origin%u+16]", position);
        }
        fl_assign_shadow(w, registers(w, 'o', origin), first);
    }
}

const fl_origin *fl_shadow_made_by(const fl_writer *w, const fl_value *value) {
    const fl_origin *origin = value ? value->origin : NULL;
    return origin && origin->value == value && w->shadowed[origin->index] ? origin : NULL;
}

/* What a choice becomes when it takes one option. Unless that has bounds of its own, the choice
 * keeps its cache. `value` is the option's register, if that can still be read. */
static fl_shadow option_shadow(fl_writer *w, const fl_origin *choice, const fl_origin *option,
                               const char *value) {
    fl_shadow shadow = registers(w, 'o', choice);
    if (option && option->kind != FL_ORIGIN_OPAQUE)
        return fl_shadow_of(w, option);
    shadow.pointer = option ? fl_shadow_of(w, option).pointer : value;
    return shadow;
}

static const char *pointer_in(fl_writer *w, const fl_register *reg) {
    return reg->bits == 64 ? fl_register_text(w, reg) : "0";
}

void fl_shadow_inst(fl_writer *w, const fl_inst *inst) {
    FL_EACH_TOKEN (token, inst) {
        const fl_origin *origin = token->written ? fl_shadow_made_by(w, token->value) : NULL;
        if (!origin)
            continue;
        fl_shadow own = registers(w, 'o', origin);
        if (origin->kind == FL_ORIGIN_OPAQUE) {
            fl_emit(w, "mov.b64 %s, %s", own.pointer, fl_token_text(w, token));
            continue;
        }
        const char *test = fl_base_text(w, &inst->operands[3]);
        if (origin->only_parameters) {
            fl_emit(w, "selp.b32 %s, %s, %s, %s", number_register(w, 'i', origin),
                    fl_argument_number(w, origin->options.items[0]),
                    fl_argument_number(w, origin->options.items[1]), test);
            continue;
        }
        fl_shadow a = option_shadow(w, origin, origin->options.items[0], pointer_in(w, token->reg));
        fl_shadow b = option_shadow(w, origin, origin->options.items[1], pointer_in(w, token->reg));
        fl_emit(w, "selp.b64 %s, %s, %s, %s", own.pointer, a.pointer, b.pointer, test);
        fl_emit(w, "selp.b64 %s, %s, %s, %s", own.start, a.start, b.start, test);
        fl_emit(w, "selp.b64 %s, %s, %s, %s", own.end, a.end, b.end, test);
    }
}

void fl_shadow_block_start(fl_writer *w, uint32_t block) {
    FL_EACH (phi, w->f->blocks[block].phis) {
        const fl_origin *choice = fl_shadow_made_by(w, *phi);
        if (choice && choice->only_parameters)
            fl_emit(w, "mov.u32 %s, %s", number_register(w, 'i', choice),
                    number_register(w, 'j', choice));
        else if (choice)
            fl_assign_shadow(w, registers(w, 'o', choice), registers(w, 'n', choice));
    }
}

void fl_shadow_block_end(fl_writer *w, uint32_t block) {
    const fl_function *f = w->f;
    FL_EACH (next, f->nodes[block].successors) {
        uint32_t edge = fl_edge_number(f, block, *next);
        FL_EACH (each, f->blocks[*next].phis) {
            const fl_value *phi = *each;
            const fl_value *in = phi->incoming[edge];
            if (!fl_shadow_made_by(w, phi))
                continue;
            if (phi->origin->only_parameters) {
                fl_emit(w, "mov.u32 %s, %s", number_register(w, 'j', phi->origin),
                        in ? fl_argument_number(w, in->origin) : "0");
                continue;
            }
            const char *value = in ? pointer_in(w, phi->reg) : "0";
            fl_assign_shadow(w, registers(w, 'n', phi->origin),
                             option_shadow(w, phi->origin, in ? in->origin : NULL, value));
        }
    }
}

void fl_write_call(fl_writer *w, const fl_inst *call) {
    const fl_function *callee = call->callee;
    const char *more = "fl_pass";
    fl_put(w, "\t{\n");
    fl_emit(w, ".param .align 8 .b8 fl_pass[%zu]", sizeof(fl_ptx_context));
    FL_EACH (parameter, callee->parameters) {
        uint32_t position = (*parameter)->position;
        if (!fl_ptx_takes_bounds(callee, *parameter))
            continue;
        const fl_operand *argument = fl_ptx_passed(w->f, call, position);
        const fl_origin *origin = argument_origin(w, argument);
        fl_shadow shadow = origin ? fl_shadow_of(w, origin) : unbounded(w, "0");
        if (!origin && argument && argument->base && argument->base->reg)
            shadow.pointer = pointer_in(w, argument->base->reg);
        fl_emit(w, ".param .align 8 .b8 fl_pass%u[24]", position);
        fl_emit(w, "st.param.b64 [fl_pass%u], %s", position, shadow.pointer);
        fl_emit(w, "st.param.b64 [fl_pass%u+8], %s", position, shadow.start);
        fl_emit(w, "st.param.b64 [fl_pass%u+16], %s", position, shadow.end);
        more = fl_format(w, "%s, fl_pass%u", more, position);
    }
    for (size_t at = 0; at < sizeof(fl_ptx_context); at += sizeof(uint64_t))
        fl_emit(w, "st.param.b64 [fl_pass+%zu], %s", at, fl_from_context(w, at));
    fl_copy_inst(w, call, NULL, more);
    fl_put(w, "\t}\n");
}

void fl_write_hidden_parameters(fl_writer *w, const fl_function *f) {
    uint32_t arguments = f->symbol->entry ? w->kernel->info.pointers.count : 0;
    fl_put(w, ".param .align 8 .b8 fl_context[%zu]",
           sizeof(fl_ptx_context) + arguments * sizeof(fl_ptx_argument));
    FL_EACH (parameter, f->parameters)
        if (fl_ptx_takes_bounds(f, *parameter))
            fl_put(w, ",\n\t.param .align 8 .b8 fl_origin%u[24]", (*parameter)->position);
}
