#include "spirv/speculate.h"

#include "spirv/channel_code.h"
#include "spirv/clone.h"

enum { MOST_SAVED_BYTES = 256 };

static bool note_store(fl_spv_module *m, fl_spv_speculation *s, const fl_spv_inst *store,
                       uint64_t *bytes) {
    const fl_spv_inst *variable = fl_spv_path_of(m, store->args[0]).root;
    if (variable->op != SpvOpVariable || variable->args[0] != SpvStorageClassFunction)
        return false;
    FL_EACH (known, s->variables)
        if (*known == variable->result)
            return true;
    FL_PUSH(m->arena, s->variables, variable->result);
    fl_spv_shape shape = fl_spv_shape_of(m, fl_spv_pointee_of(m, variable->result));
    *bytes += FL_MAX(shape.extent, 1);
    return !shape.opaque && !shape.at_least && *bytes <= MOST_SAVED_BYTES;
}

static bool has_no_effect(fl_spv_module *m, const fl_spv_inst *inst) {
    if (fl_spv_is_glsl(m, inst))
        return !fl_spv_takes_pointer(m, inst);
    bool steers = inst->op >= SpvOpPhi && inst->op <= SpvOpSwitch;
    return steers || inst->op == SpvOpLoad || fl_spv_is_chain(inst) ||
           (inst->traits & FL_SPV_NO_EFFECT);
}

static bool can_run_twice(fl_spv_module *m, const fl_spv_loop *loop, fl_spv_speculation *s) {
    uint64_t bytes = 0;
    FL_EACH (block, loop->blocks)
        FL_SPV_EACH_INST (inst, *block)
            if (inst->op == SpvOpStore ? !note_store(m, s, inst, &bytes) : !has_no_effect(m, inst))
                return false;
    return true;
}

/* The loops' own sites must be covered, so wrong values cannot keep one going. */
fl_spv_speculation *fl_spv_plan_speculation(fl_spv_scope *scope, fl_spv_insts uncovered) {
    fl_spv_builder *b = &scope->b;
    fl_spv_speculation *s = FL_NEW(b->m->arena, fl_spv_speculation, 1);
    if (!uncovered.count || !can_run_twice(b->m, scope->loop, s))
        return NULL;
    fl_id ok = scope->ok;
    FL_EACH (load, uncovered) {
        fl_spv_address address =
            (*load)->op == SpvOpLoad ? fl_spv_address_of(b->m, *load) : (fl_spv_address){0};
        if (address.terms.count != 1 || address.check == FL_SPV_CHECK_ARRAY ||
            !fl_spv_fix_size(scope, &address) ||
            !fl_spv_is_int32(fl_spv_type_of(b->m, address.terms.items->index)))
            return NULL;
        fl_id size = fl_spv_emit_size(b, &address);
        fl_id least = fl_spv_number(b->m, fl_spv_least_end(&address));
        fl_spv_require(b, &ok, SpvOpULessThanEqual, least, size);
        fl_id limit = fl_spv_math_n(b, SpvOpUDiv, fl_spv_math(b, SpvOpISub, size, least),
                                    address.terms.items->stride);
        FL_PUSH(b->m->arena, s->limits, limit);
    }
    scope->ok = ok;
    s->loads = uncovered;
    return s;
}

void fl_spv_save_variables(fl_spv_builder *b, fl_spv_speculation *s) {
    s->strayed = fl_spv_local_variable(b->m, b->block->function);
    fl_spv_store(b, s->strayed, fl_spv_number(b->m, 0));
    FL_EACH (variable, s->variables) {
        fl_id value = fl_spv_load(b, *variable);
        FL_PUSH(b->m->arena, s->saved, value);
    }
}

void fl_spv_clamp_copies(fl_spv_module *m, const fl_spv_speculation *s) {
    for (uint32_t i = 0; i < s->loads.count; i++) {
        fl_spv_inst *load = fl_spv_def(m, fl_spv_copy_of(m, s->loads.items[i]->result));
        fl_spv_address address = fl_spv_address_of(m, load);
        fl_spv_builder b = fl_spv_before(m, load);
        fl_id *place = address.path.indices.items + (address.element != 0);
        while (*place != address.terms.items->index)
            place++;
        fl_id index = fl_spv_as_uint(&b, *place);
        *place = fl_spv_min(&b, index, s->limits.items[i]);
        fl_id change = fl_spv_math(&b, SpvOpBitwiseXor, index, *place);
        fl_spv_store(&b, s->strayed,
                     fl_spv_math(&b, SpvOpBitwiseOr, change, fl_spv_load(&b, s->strayed)));
        load->args[0] = fl_spv_emit_path(&b, fl_spv_def(m, load->args[0])->type,
                                         address.path.root->result, &address.path);
        load->site = 0;
    }
}

void fl_spv_restore_variables(fl_spv_builder *b, const fl_spv_speculation *s) {
    for (uint32_t i = 0; i < s->variables.count; i++)
        fl_spv_store(b, s->variables.items[i], s->saved.items[i]);
}
