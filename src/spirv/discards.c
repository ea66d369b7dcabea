/* discards.c: finds the reads of local arrays whose value is thrown away on some condition.
 *   x = a[i]; y = i < n ? x : 0;          a failure of the read is reported only if i < n
 * Compilers make that of a correct program when they flatten a branch, as Mesa's does, or evaluate
 * both sides of ?:, && and ||, as HLSL did before 2021. The read is blocked all the same. */
#include "spirv/address.h"
#include "spirv/flow.h"
#include "spirv/passes.h"

/* What all the uses of a value that were seen so far agree on. */
typedef struct {
    bool used;
    fl_spv_needs needs;
} uses;

static uses *uses_of(fl_spv_module *m, uses *all, fl_id id) {
    fl_spv_info(m, id); /* refuses one that is out of range */
    return &all[id];
}

static bool reads_local(fl_spv_module *m, const fl_spv_inst *inst) {
    return (inst->op == SpvOpLoad || fl_spv_is_chain(inst)) &&
           fl_spv_is_local_storage(fl_spv_storage_of(m, inst->args[0]));
}

static bool only_computes(fl_spv_module *m, const fl_spv_inst *inst) {
    if (reads_local(m, inst))
        return true;
    if (!inst->result || !((inst->traits & FL_SPV_COMPUTES) || fl_spv_is_glsl(m, inst)))
        return false;
    return !fl_spv_takes_pointer(m, inst);
}

static bool includes(const fl_spv_needs *needs, fl_spv_need need) {
    for (uint32_t i = 0; i < needs->count; i++)
        if (needs->items[i].condition == need.condition && needs->items[i].truth == need.truth)
            return true;
    return false;
}

static void add_use(uses *of, const fl_spv_needs *needs) {
    fl_spv_needs before = of->used ? of->needs : *needs;
    *of = (uses){true};
    for (uint32_t i = 0; i < before.count; i++)
        if (includes(needs, before.items[i]))
            of->needs.items[of->needs.count++] = before.items[i];
}

/* The one truth value that a condition is, or that each of its components is; else 0. */
static fl_id as_scalar(fl_spv_module *m, fl_id condition) {
    const fl_spv_inst *def = fl_spv_def(m, condition);
    if (def->op == SpvOpCompositeConstruct && def->count) {
        condition = def->args[0];
        for (uint32_t i = 1; i < def->count; i++)
            if (def->args[i] != condition)
                return 0;
    }
    return fl_spv_type_of(m, condition)->op == SpvOpTypeBool ? condition : 0;
}

/* What must hold for an operand to matter, given that of the result. */
static fl_spv_needs needs_of(fl_spv_module *m, const fl_spv_inst *inst, uint32_t operand,
                             fl_spv_needs needs) {
    bool chooses =
        inst->op == SpvOpSelect || inst->op == SpvOpLogicalAnd || inst->op == SpvOpLogicalOr;
    fl_id condition = chooses && operand ? as_scalar(m, inst->args[0]) : 0;
    if (!condition)
        return needs;
    needs.count -= needs.count == FL_COUNT(needs.items);
    needs.items[needs.count++] =
        (fl_spv_need){condition, inst->op != SpvOpLogicalOr && operand == 1};
    return needs;
}

static void note_plain_use(fl_spv_module *m, fl_spv_inst *inst, void *all) {
    if (!only_computes(m, inst))
        FL_SPV_EACH_ID (id, inst)
            add_use(uses_of(m, all, *id), &(fl_spv_needs){0});
}

/* A condition is of use only if it is known by the time of the read. */
static void keep_needs(fl_spv_module *m, const fl_spv_flow *flow, fl_spv_inst *read,
                       const fl_spv_needs *needs) {
    fl_spv_needs known = {0};
    for (uint32_t i = 0; i < needs->count; i++) {
        const fl_spv_inst *def = fl_spv_def(m, needs->items[i].condition);
        bool inside = def->block && def->block->function == read->block->function;
        if (!inside ||
            (fl_spv_precedes(def, read) && fl_spv_dominates(flow, def->block, read->block)))
            known.items[known.count++] = needs->items[i];
    }
    if (known.count)
        read->needs = fl_arena_copy(m->arena, &known, 1, sizeof known);
}

/* From the end, so that all the uses of a value come before it. */
static void search(fl_spv_module *m, fl_spv_function *function, uses *all) {
    const fl_spv_flow *flow = fl_spv_analyse_flow(m, function);
    fl_spv_visit_function(m, function, note_plain_use, all);
    for (fl_spv_block *block = function->last; block; block = block->prev) {
        for (fl_spv_inst *inst = block->last; inst; inst = inst->prev) {
            if (inst->site && reads_local(m, inst))
                keep_needs(m, flow, inst, &all[inst->result].needs);
            if (!all[inst->result].used || !only_computes(m, inst))
                continue;
            FL_SPV_EACH_ID (id, inst) {
                fl_spv_needs needs =
                    needs_of(m, inst, (uint32_t)(id - inst->args), all[inst->result].needs);
                add_use(uses_of(m, all, *id), &needs);
            }
        }
    }
}

static void note_local_read(fl_spv_module *m, fl_spv_inst *inst, void *found) {
    *(bool *)found |= inst->site && reads_local(m, inst);
}

void fl_spv_find_discards(fl_spv_module *m) {
    uses *all = NULL;
    for (fl_spv_function *function = m->functions; function; function = function->next) {
        bool found = false;
        fl_spv_visit_function(m, function, note_local_read, &found);
        if (found && !all)
            all = FL_NEW(m->arena, uses, m->ids.count);
        if (found)
            search(m, function, all);
    }
}
