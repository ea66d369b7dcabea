/* inputs.c: marks the values that an address or a branch depends on, and lists the parameter bytes
 * among them. A proof holds for every launch that agrees on those bytes. Needs origins. */
#include "ptx/ir.h"

static void mark(fl_arena *arena, fl_values *work, fl_value *value) {
    if (value && !value->relevant) {
        value->relevant = true;
        FL_PUSH(arena, *work, value);
    }
}

static void mark_reads(fl_arena *arena, fl_values *work, const fl_inst *inst) {
    FL_EACH_TOKEN (token, inst)
        if (!token->written)
            mark(arena, work, token->value);
}

static void mark_function(fl_ptx_kernel *kernel, fl_function *f, bool *bytes) {
    fl_arena *arena = &kernel->arena;
    fl_values work = {0};
    FL_EACH (access, f->accesses) {
        mark(arena, &work, fl_operand_value(access->address));
        mark(arena, &work, fl_operand_value(&access->inst->guard));
        mark(arena, &work, access->stride ? fl_operand_value(access->stride) : NULL);
    }
    FL_EACH (inst, f->insts)
        if (inst->op == FL_OP_BRA || fl_leaves(inst))
            mark_reads(arena, &work, inst);
    while (work.count) {
        const fl_value *value = work.items[--work.count];
        const fl_inst *inst = value->inst;
        int64_t offset;
        const fl_symbol *parameter = fl_ptx_parameter_read(value, &offset);
        if (parameter && f->symbol->entry)
            memset(bytes + parameter->offset + offset, true, inst->type.bits / 8);
        if (inst && inst->op <= FL_OP_SELP && !fl_is_floating(inst))
            mark_reads(arena, &work, inst);
        for (uint32_t i = 0; !inst && i < f->nodes[value->block].predecessors.count; i++)
            mark(arena, &work, value->incoming[i]);
    }
}

void fl_ptx_find_inputs(fl_ptx_kernel *kernel) {
    fl_ptx_info *info = &kernel->info;
    bool *bytes = FL_NEW(&kernel->arena, bool, info->parameter_size);
    FL_EACH (f, kernel->functions)
        mark_function(kernel, *f, bytes);
    FL_EACH (pointer, info->pointers)
        memset(bytes + pointer->offset, true, sizeof(uint64_t));
    for (uint32_t i = 0; i < info->parameter_size; i++) {
        if (bytes[i] && (!i || !bytes[i - 1]))
            FL_PUSH(&kernel->arena, info->inputs, (fl_ptx_parameter){i});
        if (bytes[i])
            info->inputs.items[info->inputs.count - 1].size++;
    }
}
