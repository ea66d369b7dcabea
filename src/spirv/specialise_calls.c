/* specialise_calls.c: gives a call that passes an image, or a pointer into a buffer, its own copy
 * of the callee, which takes the indices instead. Every access in it then leads back to a variable.
 *   before:  add(&buffer.values[i])    void add(int *p) { *p += 1; }
 *   after:   add_1(i)                  void add_1(int i) { buffer.values[i] += 1; } */
#include "spirv/address.h"
#include "spirv/clone.h"
#include "spirv/passes.h"

static bool traceable(fl_spv_module *m, fl_id argument) {
    SpvStorageClass storage = fl_spv_storage_of(m, argument);
    return (fl_spv_is_buffer_storage(storage) || storage == SpvStorageClassUniformConstant) &&
           fl_spv_path_of(m, argument).root->op == SpvOpVariable;
}

/* Turns `parameter` into an access chain at the top of the callee. */
static void pass_indices(fl_spv_module *m, fl_spv_function *callee, fl_spv_inst *parameter,
                         fl_id argument, fl_ids *arguments) {
    fl_spv_path path = fl_spv_path_of(m, argument);
    fl_ids chain = {0};
    FL_PUSH(m->arena, chain, path.root->result);
    FL_EACH (index, path.indices) {
        const fl_spv_inst *def = fl_spv_origin(m, *index);
        fl_id inside = def->result;
        if (def->block != &m->globals) {
            inside = fl_spv_new_id(m);
            fl_spv_inst *added = fl_spv_new_inst(m, SpvOpFunctionParameter,
                                                 fl_spv_def(m, *index)->type, inside, NULL, 0);
            FL_PUSH(m->arena, callee->parameters, added);
            FL_PUSH(m->arena, *arguments, *index);
            path.non_uniform |= fl_spv_decoration(m, *index, SpvDecorationNonUniform) != NULL;
        }
        FL_PUSH(m->arena, chain, inside);
    }
    fl_spv_change(m, parameter, chain.count > 1 ? SpvOpAccessChain : SpvOpCopyObject, chain.items,
                  chain.count);
    fl_spv_builder b = fl_spv_at_start(m, callee);
    fl_spv_insert(b.block, b.before, parameter);
    fl_spv_info(m, parameter->result)->notes.count = 0;
    if (path.non_uniform)
        fl_spv_decorate(m, parameter->result, SpvDecorationNonUniform);
}

static void specialise(fl_spv_module *m, fl_spv_inst *call, void *context) {
    (void)context;
    bool needed = false;
    for (uint32_t i = 1; call->op == SpvOpFunctionCall && i < call->count; i++)
        needed |= traceable(m, call->args[i]);
    if (!needed)
        return;
    fl_spv_function *callee = fl_spv_clone_function(m, fl_spv_function_of(m, call->args[0]));
    fl_spv_insts parameters = callee->parameters;
    if (parameters.count != call->count - 1)
        fl_spv_damaged(m);
    callee->parameters = (fl_spv_insts){0};
    fl_ids arguments = {0};
    FL_PUSH(m->arena, arguments, callee->header->result);
    for (uint32_t i = 0; i < parameters.count; i++) {
        fl_id argument = call->args[1 + i];
        if (traceable(m, argument)) {
            pass_indices(m, callee, parameters.items[i], argument, &arguments);
        } else {
            FL_PUSH(m->arena, callee->parameters, parameters.items[i]);
            FL_PUSH(m->arena, arguments, argument);
        }
    }
    fl_ids signature = {0};
    FL_PUSH(m->arena, signature, callee->header->type);
    FL_EACH (parameter, callee->parameters)
        FL_PUSH(m->arena, signature, (*parameter)->type);
    callee->header->args[1] =
        fl_spv_shared(m, SpvOpTypeFunction, 0, signature.items, signature.count);
    fl_spv_change(m, call, SpvOpFunctionCall, arguments.items, arguments.count);
}

/* The copies join the end of the list, so their own calls are visited too. */
void fl_spv_specialise_calls(fl_spv_module *m) {
    fl_spv_visit(m, specialise, NULL);
    fl_spv_drop_dead_functions(m);
}
