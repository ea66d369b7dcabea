/* prove.c: removes the checks of accesses whose reach is known before the shader starts: constant
 * offsets, and indices that are masked or clamped by constants. One test of the bound sizes stands
 * for them all. If it fails, a copy of the shader runs that has every check.
 *   after:   void main() { if (sizes are enough) { ... } else main_exact(); }
 * A driver lays the first arm out first, where a small dispatch finds it sooner. */
#include "spirv/branch.h"
#include "spirv/clone.h"
#include "spirv/passes.h"
#include "spirv/scope.h"

typedef struct {
    fl_spv_scope scope;
    fl_spv_insts covered;
    bool interlocks;
} proof;

static void try_access(fl_spv_module *m, fl_spv_inst *inst, void *context) {
    proof *p = context;
    /* Drivers expect an interlock once, outside any branch. */
    p->interlocks |= inst->op == SpvOpBeginInvocationInterlockEXT;
    if (inst->site && fl_spv_site_of(m, inst)->check == FL_SPV_CHECK_DESCRIPTOR &&
        fl_spv_cover(&p->scope, inst))
        FL_PUSH(m->arena, p->covered, inst);
}

static void call_exact_copy(fl_spv_module *m, fl_spv_inst *inst, void *copies) {
    fl_spv_function *copy =
        inst->op == SpvOpFunctionCall ? ((fl_spv_function **)copies)[inst->args[0]] : NULL;
    if (copy)
        inst->args[0] = copy->header->result;
    (void)m;
}

static fl_id copy_shader(fl_spv_module *m) {
    fl_spv_function **copies = FL_NEW(m->arena, fl_spv_function *, m->ids.count);
    for (fl_spv_function *function = m->functions; function && !function->exact;
         function = function->next) {
        if (function->own)
            continue;
        fl_spv_function *copy = fl_spv_clone_function(m, function);
        copy->exact = true;
        copies[function->header->result] = copy;
        fl_spv_visit_function(m, copy, call_exact_copy, copies);
    }
    return copies[m->entry->header->result]->header->result;
}

void fl_spv_prove(fl_spv_module *m) {
    proof p = {fl_spv_open_scope(m)};
    p.scope.everything = true;
    fl_spv_visit(m, try_access, &p);
    if (!p.covered.count || p.interlocks)
        return;
    fl_id ok = fl_spv_emit_test(&p.scope);
    fl_id exact = copy_shader(m);
    FL_EACH (access, p.covered) {
        fl_spv_site_of(m, *access)->proved = true;
        (*access)->site = 0;
        (*access)->proved = true;
    }

    fl_spv_builder b = fl_spv_at_start(m, m->entry);
    fl_spv_commit(&b, &p.scope.b);
    const fl_spv_block *body = fl_spv_split(&b);
    fl_spv_builder other = {m, fl_spv_new_block(m, m->entry, NULL, 0)};
    fl_spv_builder never = {m, fl_spv_new_block(m, m->entry, NULL, 0)};
    fl_spv_op(&b, SpvOpSelectionMerge, 0, never.block->label->result, SpvSelectionControlMaskNone);
    fl_spv_op(&b, SpvOpBranchConditional, 0, ok, body->label->result, other.block->label->result);
    fl_spv_op(&other, SpvOpFunctionCall, m->entry->header->type, exact);
    fl_spv_emit(&other, SpvOpReturn, 0, NULL, 0);
    fl_spv_emit(&never, SpvOpUnreachable, 0, NULL, 0);
}
