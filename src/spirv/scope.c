#include "spirv/scope.h"

#include <spirv/unified1/GLSL.std.450.h>

#include "spirv/clone.h"

fl_spv_scope fl_spv_open_scope(fl_spv_module *m) {
    m->stamp++;
    return (fl_spv_scope){.b = fl_spv_draft(m), .ok = fl_spv_truth(m, true)};
}

void fl_spv_scope_add(fl_spv_scope *scope, const fl_spv_inst *inst) {
    fl_spv_module *m = scope->b.m;
    fl_spv_spend(m, 1);
    if (inst->result)
        fl_spv_info(m, inst->result)->stamp = m->stamp;
    scope->calls |= inst->op == SpvOpFunctionCall && !fl_spv_function_of(m, inst->args[0])->own;
    if (inst->op == SpvOpLoad || fl_spv_is_chain(inst))
        return;
    FL_SPV_EACH_ID (id, inst) {
        SpvStorageClass storage = fl_spv_storage_of(m, *id);
        if (!fl_spv_is_local_storage(storage))
            continue;
        const fl_spv_inst *root = fl_spv_path_of(m, *id).root;
        fl_spv_info(m, root->result)->written_stamp = m->stamp;
        scope->writes_outside |= root->op != SpvOpVariable || storage == SpvStorageClassPrivate;
    }
}

fl_spv_scope fl_spv_open_loop_scope(fl_spv_module *m, const fl_spv_flow *flow, fl_spv_loop *loop) {
    fl_spv_scope scope = fl_spv_open_scope(m);
    scope.flow = flow;
    scope.loop = loop;
    FL_EACH (block, loop->blocks)
        FL_SPV_EACH_INST (inst, *block)
            fl_spv_scope_add(&scope, inst);
    return scope;
}

bool fl_spv_is_fixed_input(fl_spv_module *m, const fl_spv_inst *load) {
    SpvStorageClass storage = fl_spv_storage_of(m, load->args[0]);
    return load->count == 1 &&
           (storage == SpvStorageClassInput || storage == SpvStorageClassPushConstant) &&
           !fl_spv_decoration(m, fl_spv_path_of(m, load->args[0]).root->result,
                              SpvDecorationVolatile);
}

/* It must give the same value before the stretch, and be safe there even if it is never reached. */
static bool load_can_move(const fl_spv_scope *scope, const fl_spv_inst *load) {
    fl_spv_module *m = scope->b.m;
    fl_spv_path path = fl_spv_path_of(m, load->args[0]);
    if (scope->everything || load->count > 1 || fl_spv_path_varies(m, &path))
        return false;
    if (fl_spv_is_fixed_input(m, load))
        return true;
    SpvStorageClass storage = fl_spv_storage_of(m, load->args[0]);
    if (!fl_spv_is_local_storage(storage))
        return load->proved && fl_spv_is_read_only(m, load);
    /* Parameters and private variables may be other names for each other. */
    bool own = path.root->op == SpvOpVariable && storage == SpvStorageClassFunction;
    const fl_spv_id *root = fl_spv_info(m, path.root->result);
    return root->written_stamp != m->stamp &&
           (own || root->fixed || !(scope->calls || scope->writes_outside));
}

/* Floating point is left out: computed twice, it may be rounded differently. */
static bool is_exact(fl_spv_module *m, const fl_spv_inst *inst) {
    const fl_spv_inst *type = fl_spv_component_type(m, inst->type);
    return type->op == SpvOpTypeInt || type->op == SpvOpTypeBool ||
           fl_spv_storage_of(m, inst->result) == SpvStorageClassPhysicalStorageBuffer;
}

bool fl_spv_is_exact_operation(fl_spv_module *m, const fl_spv_inst *inst) {
    if (!inst->type || !is_exact(m, inst))
        return false;
    if (fl_spv_is_glsl(m, inst))
        return inst->args[1] == GLSLstd450SAbs || fl_spv_is_clamp(m, inst);
    return (inst->traits & FL_SPV_COMPUTES) && inst->op != SpvOpUndef;
}

/* Such an instruction only names an image or a sampler, and reads none. */
static bool names_descriptor(fl_spv_module *m, const fl_spv_inst *inst) {
    return inst->op == SpvOpLoad
               ? fl_spv_storage_of(m, inst->args[0]) == SpvStorageClassUniformConstant
               : inst->op == SpvOpImage || inst->op == SpvOpSampledImage;
}

static bool can_move(const fl_spv_scope *scope, const fl_spv_inst *inst) {
    fl_spv_module *m = scope->b.m;
    if (fl_spv_is_chain(inst) || inst->op == SpvOpPtrAccessChain || names_descriptor(m, inst))
        return true;
    /* A buffer in an array of descriptors may be outside it, where the loop never asks. */
    if (inst->op == SpvOpArrayLength)
        return !scope->everything && fl_spv_origin(m, inst->args[0])->op == SpvOpVariable;
    return inst->op == SpvOpLoad ? is_exact(m, inst) && load_can_move(scope, inst)
                                 : fl_spv_is_exact_operation(m, inst);
}

static fl_id recompute(fl_spv_scope *scope, const fl_spv_inst *inst) {
    fl_spv_module *m = scope->b.m;
    if (scope->depth >= FL_SPV_DEEPEST || !can_move(scope, inst))
        return 0;
    bool possible = true;
    scope->depth++;
    FL_SPV_EACH_ID (id, inst)
        possible = possible && fl_spv_invariant(scope, *id);
    scope->depth--;
    if (!possible)
        return 0;
    fl_spv_inst *copy = fl_spv_emit_copy(&scope->b, inst);
    fl_spv_use_copies(m, copy);
    uint32_t x;
    uint32_t y;
    if (copy->count == 2 && copy->is_id[1] && fl_spv_is_int32(fl_spv_def(m, copy->type)) &&
        fl_spv_constant(m, copy->args[0], &x) && fl_spv_constant(m, copy->args[1], &y) &&
        fl_spv_fold(copy->op, x, y, &x))
        return fl_spv_shared(m, SpvOpConstant, copy->type, &x, 1);
    return copy->result;
}

fl_id fl_spv_invariant(fl_spv_scope *scope, fl_id id) {
    fl_spv_module *m = scope->b.m;
    const fl_spv_inst *def = fl_spv_def(m, id);
    const fl_spv_id *info = fl_spv_info(m, id);
    bool global = def->block == &m->globals || def->block == &m->imports;
    if (global || (!scope->everything && info->stamp != m->stamp))
        return id;
    if (info->copy_stamp != m->stamp) {
        fl_spv_set_copy(m, id, 0);
        fl_spv_set_copy(m, id, recompute(scope, def));
    }
    return info->copy;
}
