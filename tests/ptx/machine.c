#include "machine.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"

__extension__ typedef __int128 wide;

typedef struct {
    machine *m;
    const fl_function *f;
    const fl_inst *inst;
    uint64_t *registers;
    uint32_t block[3], thread[3];
    const fl_symbol *arrays[15];
} thread;

static _Noreturn void give_up(const thread *t) {
    fprintf(stderr, "the machine cannot run `%.*s`\n", FL_SPAN(t->inst->opcode));
    abort();
}

static wide extend(uint64_t value, fl_type type) {
    unsigned spare = 64U - type.bits;
    return type.kind == 's' ? (wide)((int64_t)(value << spare) >> spare)
                            : (wide)(value << spare >> spare);
}

static uint64_t special(const thread *t, fl_span name) {
    const fl_ptx_launch *launch = &t->m->launch;
    if (fl_span_is(name, "%globaltimer"))
        return fl_clock_ns(CLOCK_MONOTONIC);
    if (fl_span_is(name, "%dynamic_smem_size"))
        return launch->dynamic_shared;
    if (fl_span_is(name, "%total_smem_size"))
        return sizeof t->m->shared - 4096;
    const uint32_t *values = fl_span_starts(name, "%tid.")      ? t->thread
                             : fl_span_starts(name, "%ctaid.")  ? t->block
                             : fl_span_starts(name, "%ntid.")   ? launch->block
                             : fl_span_starts(name, "%nctaid.") ? launch->grid
                                                                : NULL;
    if (!values)
        give_up(t);
    return values[name.at[name.size - 1] - 'x'];
}

static uint64_t fill_table(machine *m, const fl_symbol *symbol) {
    char *at = strchr(symbol->text.at, '{');
    for (size_t i = 0; *at != '}' && i < FL_COUNT(m->table); i++)
        m->table[i] = (uint32_t)strtoul(at + 1, &at, 10);
    return (uintptr_t)m->table;
}

static uint64_t address_of(thread *t, const fl_symbol *symbol) {
    if (symbol->space == FL_IN_PARAM)
        return symbol->offset;
    if (symbol->space == FL_IN_LOCAL)
        return 0;
    if (symbol->initialised)
        return fill_table(t->m, symbol);
    if (symbol->space != FL_IN_SHARED)
        return t->m->locate(t->m, symbol);
    size_t i = 0;
    while (i + 1 < FL_COUNT(t->arrays) && t->arrays[i] && t->arrays[i] != symbol)
        i++;
    t->arrays[i] = symbol;
    return (i + 1) * MACHINE_ARRAY_STRIDE;
}

static uint64_t value_of(thread *t, const fl_operand *operand) {
    const fl_token *base = operand->base;
    if (!operand->simple)
        give_up(t);
    uint64_t value = !base          ? 0
                     : base->reg    ? t->registers[base->reg->number]
                     : base->symbol ? address_of(t, base->symbol)
                                    : special(t, base->text);
    return (value + (uint64_t)operand->offset) ^ operand->negated;
}

static wide typed(thread *t, uint32_t i, fl_type type) {
    return extend(value_of(t, &t->inst->operands[i]), type);
}

static void set(thread *t, const fl_token *token, wide value) {
    t->registers[token->reg->number] =
        (uint64_t)extend((uint64_t)value, (fl_type){token->reg->bits, 'u'});
}

static uint64_t window(const thread *t, fl_state_space space) {
    return space == FL_IN_SHARED  ? (uintptr_t)t->m->shared
           : space == FL_IN_LOCAL ? (uintptr_t)t->m->local
                                  : 0;
}

static bool compare(thread *t, wide a, wide b) {
    const fl_inst *inst = t->inst;
    bool holds = (a < b && fl_ptx_has(inst, "lt le ne ")) ||
                 (a == b && fl_ptx_has(inst, "le eq ge ")) ||
                 (a > b && fl_ptx_has(inst, "ge gt ne "));
    return holds && (!fl_ptx_has(inst, "and ") || value_of(t, &inst->operands[3]));
}

static wide multiply(thread *t, wide a, wide b) {
    __extension__ unsigned __int128 product = (unsigned __int128)a * (unsigned __int128)b;
    return fl_ptx_has(t->inst, "hi ") ? (wide)product >> t->inst->type.bits
                                      : (wide)(uint64_t)product;
}

static wide convert(thread *t) {
    wide source = typed(t, 1, t->inst->source_type);
    if (t->inst->type.kind != 'f')
        return extend((uint64_t)source, t->inst->type);
    /* To a float, rounding towards zero. */
    int top = source ? 63 - __builtin_clzll((uint64_t)source) : -127;
    return source ? (wide)(top + 127) << 23 | (source << 23 >> top & 0x7fffff) : 0;
}

static wide compute(thread *t) {
    const fl_inst *inst = t->inst;
    fl_type type = inst->type;
    wide a = typed(t, 1, type);
    wide b = inst->operand_count > 2 ? typed(t, 2, type) : 0;
    unsigned by = inst->operand_count > 2
                      ? (unsigned)FL_MIN((uint32_t)value_of(t, &inst->operands[2]), type.bits)
                      : 0;
    switch (inst->op) {
    case FL_OP_MOV:
        return a;
    case FL_OP_ADD:
        return a + b;
    case FL_OP_SUB:
        return a - b;
    case FL_OP_MUL:
        return multiply(t, a, b);
    case FL_OP_MAD:
        return multiply(t, a, b) + value_of(t, &inst->operands[3]);
    case FL_OP_MUL24:
        return typed(t, 1, (fl_type){24, type.kind}) * typed(t, 2, (fl_type){24, type.kind});
    case FL_OP_NEG:
        return -a;
    case FL_OP_NOT:
        return ~a;
    case FL_OP_ABS:
        return a < 0 ? -a : a;
    case FL_OP_MIN:
        return FL_MIN(a, b);
    case FL_OP_MAX:
        return FL_MAX(a, b);
    case FL_OP_DIV:
        return b ? a / b : -1;
    case FL_OP_REM:
        return b ? a % b : -1;
    case FL_OP_SHL:
        return by < 64 ? (uint64_t)a << by : 0;
    case FL_OP_SHR:
        return a >> by;
    case FL_OP_AND:
        return a & b;
    case FL_OP_OR:
        return a | b;
    case FL_OP_XOR:
        return a ^ b;
    case FL_OP_BFE:
        return a >> by & ((1LL << value_of(t, &inst->operands[3])) - 1);
    case FL_OP_POPC:
        return __builtin_popcountll((uint64_t)a);
    case FL_OP_CVT:
        return convert(t);
    case FL_OP_CVTA:
        return a + (fl_ptx_has(inst, "to ") ? -1 : 1) * (wide)window(t, fl_ptx_inst_space(inst));
    case FL_OP_SETP:
        return compare(t, a, b);
    case FL_OP_SELP:
        return value_of(t, &inst->operands[3]) ? a : b;
    default:
        give_up(t);
    }
}

static void *reach(thread *t, const fl_operand *operand, uint32_t size) {
    fl_state_space space = fl_ptx_inst_space(t->inst);
    uint64_t address = value_of(t, operand);
    if (space == FL_IN_PARAM)
        return (char *)t->m->launch.parameters + address;
    address = window(t, space) ? window(t, space) + (uint32_t)address : address;
    return t->m->reach ? t->m->reach(t->m, t->inst, address, size) : (void *)address;
}

static void access_memory(thread *t) {
    const fl_inst *inst = t->inst;
    bool result = inst->op == FL_OP_LD || inst->op == FL_OP_ATOM;
    uint32_t size = inst->type.bits / 8;
    void *memory = reach(t, &inst->operands[result], size);
    uint64_t old = 0;
    if (memory)
        memcpy(&old, memory, size);
    if (memory && inst->op != FL_OP_LD) {
        wide operand = typed(t, result + 1U, inst->type);
        uint64_t changed =
            (uint64_t)(inst->op == FL_OP_ST       ? operand
                       : fl_ptx_has(inst, "max ") ? FL_MAX(extend(old, inst->type), operand)
                                                  : old + operand);
        atomic_thread_fence(memory_order_release);
        memcpy(memory, &changed, size);
    }
    if (result)
        set(t, inst->operands[0].base, extend(old, inst->type));
}

/* Returns the next instruction's index. */
static uint32_t step(thread *t) {
    const fl_inst *inst = t->inst;
    if (inst->op > FL_OP_OTHER || (inst->guard.count && !value_of(t, &inst->guard)))
        return inst->index + 1;
    if (inst->op == FL_OP_BRA)
        return inst->operands[0].base->label - 1;
    if (inst->op == FL_OP_RET || inst->op == FL_OP_EXIT)
        return UINT32_MAX;
    if (inst->op <= FL_OP_SELP) {
        set(t, inst->operands[0].base, compute(t));
    } else if (inst->op <= FL_OP_RED) {
        access_memory(t);
    } else if (fl_span_is(inst->name, "isspacep")) {
        fl_state_space space = fl_ptx_inst_space(inst);
        set(t, inst->operands[0].base,
            value_of(t, &inst->operands[1]) - window(t, space) <
                (space == FL_IN_SHARED ? sizeof t->m->shared : sizeof t->m->local));
    } else if (fl_span_is(inst->name, "vote")) {
        set(t, inst->operands[0].base, value_of(t, &inst->operands[1]));
    } else if (!fl_span_in(inst->name, "membar activemask bar ")) {
        give_up(t);
    }
    return inst->index + 1;
}

static void run_thread(thread *t) {
    machine *m = t->m;
    uint32_t from = 0;
    for (uint64_t steps = 1, next = 0; next < t->f->insts.count; steps++) {
        t->inst = &t->f->insts.items[next];
        if (m->enter && next == t->f->blocks[t->inst->block].first)
            m->enter(m, from, t->inst->block);
        from = t->inst->block;
        next = step(t);
        if ((m->stopped |= steps == m->patience))
            return;
    }
}

static void unflatten(uint64_t index, const uint32_t *shape, uint32_t *out) {
    for (int i = 0; i < 3; index /= shape[i++])
        out[i] = (uint32_t)(index % shape[i]);
}

void machine_run(machine *m) {
    const fl_ptx_launch *launch = &m->launch;
    thread t = {m, m->kernel->functions.items[0]};
    t.registers = calloc(t.f->registers.count + 1, sizeof *t.registers);
    uint64_t threads = (uint64_t)launch->block[0] * launch->block[1] * launch->block[2];
    for (uint64_t i = 0; t.registers && !m->stopped &&
                         i < threads * launch->grid[0] * launch->grid[1] * launch->grid[2];
         i++) {
        unflatten(i / threads, launch->grid, t.block);
        unflatten(i % threads, launch->block, t.thread);
        run_thread(&t);
    }
    free(t.registers);
}
