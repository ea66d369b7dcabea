/* origins.c: traces each address back to the parameter, variable or loaded pointer that it came
 * from. PTX has no pointer type, so any 64-bit input may be an origin; where two meet in a sum,
 * the one that is used as a pointer elsewhere wins. Needs sites. */
#include "base/hash.h"
#include "ptx/ir.h"

typedef struct {
    fl_ptx_kernel *kernel;
    fl_function *f;
    fl_origin **own; /* by value: the origin that starts at it */
    uint8_t *visits; /* by value: how often its origin was set */
    bool changed;
} tracer;

static fl_origin *new_origin(tracer *t, fl_origin origin) {
    origin.index = t->f->origins.count;
    origin.pointer = FL_PTX_NONE;
    origin.open = origin.kind == FL_ORIGIN_OPAQUE || origin.kind == FL_ORIGIN_ARGUMENT;
    origin.only_variables = origin.kind == FL_ORIGIN_VARIABLE || origin.kind == FL_ORIGIN_CHOICE;
    origin.only_parameters = origin.kind == FL_ORIGIN_PARAMETER || origin.kind == FL_ORIGIN_CHOICE;
    return *FL_PUSH(&t->kernel->arena, t->f->origins,
                    fl_arena_copy(&t->kernel->arena, &origin, 1, sizeof origin));
}

static fl_origin *named_origin(tracer *t, fl_origin origin) {
    uint64_t name[] = {(uintptr_t)origin.symbol, origin.offset, origin.size};
    uint64_t key = fl_hash(fl_hash_word(0, t->f->index), name, sizeof name);
    fl_origin *known = fl_map_get(&t->kernel->names, key);
    if (!known)
        fl_ptx_set_name(t->kernel, key, known = new_origin(t, origin));
    return known;
}

static fl_origin *starts_at(tracer *t, const fl_value *value, fl_origin_kind kind) {
    fl_origin **own = &t->own[value->index];
    if (!*own)
        *own = new_origin(t, (fl_origin){kind, .value = value});
    return *own;
}

fl_origin *fl_ptx_origin_of(const fl_function *f, const fl_operand *operand) {
    if (!operand->simple || !operand->base)
        return NULL;
    if (operand->base->symbol)
        FL_EACH (origin, f->variables)
            if ((*origin)->symbol == operand->base->symbol)
                return *origin;
    return operand->base->value ? operand->base->value->origin : NULL;
}

/* The compiler packs local arrays into one frame, and names each as `add.u64 r, %SP, offset`. */
static bool names_local_array(const fl_inst *inst) {
    return inst->op == FL_OP_ADD && fl_span_is(inst->opcode, "add.u64") &&
           inst->operand_count == 3 && inst->operands[1].base && inst->operands[1].base->reg &&
           fl_span_in(inst->operands[1].base->reg->name, "%SP %SPL ") &&
           fl_is_number(&inst->operands[2]);
}

static fl_origin *local_array(tracer *t, const fl_value *value, const fl_origin *frame) {
    fl_origin **own = &t->own[value->index];
    uint64_t offset = (uint64_t)value->inst->operands[2].offset;
    uint64_t end = frame->size;
    if (*own)
        return *own;
    FL_EACH (inst, t->f->insts)
        if (names_local_array(inst) && (uint64_t)inst->operands[2].offset > offset)
            end = FL_MIN(end, (uint64_t)inst->operands[2].offset);
    return *own =
               named_origin(t, (fl_origin){FL_ORIGIN_VARIABLE, .symbol = frame->symbol,
                                           .offset = offset, .size = end - offset, .sure = true});
}

static fl_origin *opaque(tracer *t, const fl_value *value) {
    return value->reg->bits == 64 ? starts_at(t, value, FL_ORIGIN_OPAQUE) : NULL;
}

static fl_origin *sum(tracer *t, const fl_value *value, fl_origin *a, fl_origin *b) {
    if (!a || !b)
        return a ? a : b;
    if (a->sure != b->sure)
        return a->sure ? a : b;
    /* Unoptimised code has no casts to tell by, but there the pointer comes first. */
    return t->kernel->info.debug && !a->sure ? a : opaque(t, value);
}

static fl_origin *choice(tracer *t, const fl_value *value, bool sure) {
    fl_origin *origin = starts_at(t, value, FL_ORIGIN_CHOICE);
    t->changed |= sure && !origin->sure;
    origin->sure |= sure;
    return origin;
}

bool fl_ptx_takes_bounds(const fl_function *f, const fl_symbol *parameter) {
    return !f->symbol->entry && parameter->size == 8 &&
           !memchr(parameter->text.at, '[', (size_t)parameter->text.size);
}

static fl_origin *loaded(tracer *t, const fl_value *value) {
    int64_t offset;
    const fl_symbol *parameter = fl_ptx_parameter_read(value, &offset);
    if (value->inst->type.bits != 64 || value->inst->type.kind == 'f')
        return NULL;
    if (parameter && (t->f->symbol->entry || fl_ptx_takes_bounds(t->f, parameter)))
        return named_origin(
            t, (fl_origin){t->f->symbol->entry ? FL_ORIGIN_PARAMETER : FL_ORIGIN_ARGUMENT,
                           .symbol = parameter, .offset = (uint64_t)offset});
    return opaque(t, value);
}

/* Rounding down keeps the origin. */
static fl_origin *masked(tracer *t, const fl_value *value, fl_origin *origin, int64_t mask) {
    if ((int32_t)mask < 0 && (int32_t)mask >= -4096 && (value->reg->bits == 32 || mask < 0))
        return origin;
    return (uint64_t)mask >> 32 ? opaque(t, value) : NULL;
}

static fl_origin *computed(tracer *t, const fl_value *value) {
    const fl_inst *inst = value->inst;
    if (inst->op == FL_OP_LD)
        return loaded(t, value);
    if (fl_is_floating(inst) || value->reg->bits < 32)
        return NULL;
    if (!fl_ptx_definition(value) || inst->op > FL_OP_SELP || inst->operand_count < 2 ||
        !inst->operands[1].simple)
        return opaque(t, value);
    fl_origin *in[3] = {0};
    for (uint32_t i = 1; i < FL_MIN(inst->operand_count, 4); i++)
        in[i - 1] = fl_ptx_origin_of(t->f, &inst->operands[i]);
    const fl_operand *last = &inst->operands[inst->operand_count - 1];
    switch (inst->op) {
    case FL_OP_MOV:
    case FL_OP_CVTA:
        return in[0];
    case FL_OP_CVT: /* only addresses in shared and local memory fit in 32 bits */
        return in[0] && in[0]->sure && in[0]->kind != FL_ORIGIN_PARAMETER &&
                       in[0]->kind != FL_ORIGIN_OPAQUE
                   ? in[0]
                   : NULL;
    case FL_OP_ADD:
        if (names_local_array(inst) && in[0] && in[0]->kind == FL_ORIGIN_VARIABLE &&
            (uint64_t)last->offset < in[0]->size)
            return local_array(t, value, in[0]);
        return sum(t, value, in[0], in[1]);
    case FL_OP_MAD:
        return in[2];
    case FL_OP_SUB:
        return !in[1] || (fl_is_sure(in[0]) && !in[1]->sure) ? in[0] : NULL;
    case FL_OP_AND:
        if (fl_is_number(last))
            return masked(t, value, in[0], last->offset);
        return in[0] || in[1] ? opaque(t, value) : NULL;
    case FL_OP_OR:
    case FL_OP_XOR:
        if (fl_is_number(last) && (uint64_t)last->offset < 4096)
            return in[0];
        return in[0] || in[1] ? opaque(t, value) : NULL;
    case FL_OP_MIN:
    case FL_OP_MAX:
        return in[0] == in[1]                           ? in[0]
               : fl_is_sure(in[0]) || fl_is_sure(in[1]) ? opaque(t, value)
                                                        : NULL;
    case FL_OP_SELP:
        return in[0] == in[1] ? in[0] : choice(t, value, fl_is_sure(in[0]) || fl_is_sure(in[1]));
    default:
        return NULL;
    }
}

/* Inputs that have not been seen yet are assumed to agree. */
static fl_origin *joined(tracer *t, const fl_value *phi) {
    fl_origin *first = NULL;
    bool any = false;
    bool differ = t->own[phi->index] || t->visits[phi->index] > 2;
    bool undefined = false;
    bool sure = false;
    for (uint32_t i = 0; i < t->f->nodes[phi->block].predecessors.count; i++) {
        const fl_value *in = phi->incoming[i];
        undefined |= !in;
        if (!in || !t->visits[in->index])
            continue;
        differ |= any && in->origin != first;
        sure |= fl_is_sure(in->origin);
        first = in->origin;
        any = true;
    }
    /* An origin that does not dominate the phi may have moved on since this value left it. */
    return differ || (undefined && first && first->value) ? choice(t, phi, sure) : first;
}

static void update(tracer *t, fl_value *value) {
    fl_origin *origin = value->inst ? computed(t, value) : joined(t, value);
    if (origin != value->origin || !t->visits[value->index]) {
        value->origin = origin;
        t->visits[value->index] += t->visits[value->index] < UINT8_MAX;
        t->changed = true;
    }
}

static void loosen(tracer *t, fl_value *value) {
    if (!value->loose && fl_ptx_is_loose(t->f, value))
        value->loose = t->changed = true;
}

static void settle(tracer *t, void (*step)(tracer *t, fl_value *value)) {
    int rounds = 0;
    do {
        if (++rounds > 256)
            fl_ptx_refuse(t->kernel, "its pointers are too entangled to trace");
        t->changed = false;
        FL_EACH (value, t->f->ordered)
            step(t, *value);
    } while (t->changed);
}

static void find_variables(tracer *t) {
    FL_EACH (inst, t->f->insts) {
        FL_EACH_TOKEN (token, inst) {
            const fl_symbol *symbol = token->symbol;
            if (!symbol || symbol->function || symbol->space == FL_IN_PARAM)
                continue;
            uint32_t before = t->f->origins.count;
            fl_origin *origin = named_origin(t, (fl_origin){FL_ORIGIN_VARIABLE, .symbol = symbol,
                                                            .size = symbol->size, .sure = true});
            if (t->f->origins.count > before)
                FL_PUSH(&t->kernel->arena, t->f->variables, origin);
        }
    }
}

static void mark_sure(const fl_function *f, const fl_operand *operand) {
    fl_origin *origin = fl_ptx_origin_of(f, operand);
    if (origin)
        origin->sure = true;
}

const fl_operand *fl_ptx_passed(const fl_function *f, const fl_inst *call, uint32_t position) {
    const fl_operand *list = &call->operands[call->operand_count - 1];
    if (list->tokens->kind != '(' || 2 * position >= list->count)
        return NULL;
    const fl_symbol *slot = list->tokens[2 * position - 1].symbol;
    for (const fl_inst *inst = call - 1;
         slot && inst >= f->insts.items + f->blocks[call->block].first; inst--)
        if (inst->op == FL_OP_ST && inst->operand_count == 2 && inst->operands[0].base &&
            inst->operands[0].base->symbol == slot)
            return inst->type.bits == 64 && inst->type.kind != 'f' && inst->operands[1].simple &&
                           !inst->guard.count
                       ? &inst->operands[1]
                       : NULL;
    return NULL;
}

static void list_passed(fl_arena *arena, fl_function *f) {
    FL_EACH (call, f->insts) {
        for (uint32_t i = 1; call->callee && i <= call->callee->parameters.count; i++) {
            const fl_operand *argument = fl_ptx_passed(f, call, i);
            if (argument)
                FL_PUSH(arena, f->passed, argument);
        }
    }
}

void fl_ptx_find_origins(fl_ptx_kernel *kernel, fl_function *f) {
    fl_arena *arena = &kernel->arena;
    tracer t = {kernel, f, FL_NEW(arena, fl_origin *, f->values.count),
                FL_NEW(arena, uint8_t, f->values.count)};
    find_variables(&t);
    list_passed(arena, f);
    settle(&t, update);
    FL_EACH (access, f->accesses)
        mark_sure(f, access->address);
    FL_EACH (inst, f->insts)
        if (inst->op == FL_OP_CVTA && inst->operand_count == 2)
            mark_sure(f, &inst->operands[1]);
    /* Start again with that knowledge. A choice is made anew only where it is still one. */
    FL_EACH (value, f->values) {
        t.visits[(*value)->index] = 0;
        if (t.own[(*value)->index] && t.own[(*value)->index]->kind == FL_ORIGIN_CHOICE) {
            t.own[(*value)->index]->kind = FL_ORIGIN_OPAQUE;
            t.own[(*value)->index] = NULL;
        }
    }
    settle(&t, update);
    fl_ptx_find_indices(kernel, f);
    settle(&t, loosen);
}
