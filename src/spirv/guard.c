/* guard.c: checks each access that is left, on its own.
 *   before:  x = a[i];
 *   after:   if (a holds i) x = a[i]; else { report(); x = 0; } */
#include "spirv/branch.h"
#include "spirv/channel_code.h"
#include "spirv/passes.h"

static fl_id zero_of(fl_spv_builder *b, fl_id id) {
    fl_spv_module *m = b->m;
    const fl_spv_inst *type = fl_spv_def(m, id);
    if (!fl_spv_shape_of(m, (fl_spv_layout){id}).has_pointer)
        return fl_spv_shared(m, SpvOpConstantNull, id, NULL, 0);
    if (type->op == SpvOpTypePointer)
        return fl_spv_op(b, SpvOpBitcast, id, zero_of(b, fl_spv_vector(m, fl_spv_uint(m), 2)));
    uint32_t count = type->count;
    if (type->op != SpvOpTypeStruct && !fl_spv_constant(m, type->args[1], &count))
        fl_spv_damaged(m);
    fl_spv_spend(m, count);
    fl_ids parts = {0};
    for (uint32_t i = 0; i < count; i++) {
        fl_id part = type->op == SpvOpTypeStruct || !i ? zero_of(b, type->args[i]) : parts.items[0];
        FL_PUSH(m->arena, parts, part);
    }
    return fl_spv_emit(b, SpvOpCompositeConstruct, id, parts.items, parts.count);
}

/* Leaves `original` as the value that the access gave, or zero. A type that may only be stored
 * and converted passes through the phi with 32 bits. */
static void join_with_zero(fl_spv_builder *b, fl_spv_if *arms, fl_id value, fl_spv_inst *original,
                           const fl_spv_shape *shape) {
    fl_spv_module *m = b->m;
    SpvOp back = SpvOpCopyObject;
    fl_id type = original->type;
    if (shape->storage_only) {
        const fl_spv_inst *whole = fl_spv_def(m, type);
        const fl_spv_inst *scalar = fl_spv_def(m, shape->smallest_scalar);
        back = scalar->op == SpvOpTypeFloat ? SpvOpFConvert
               : scalar->args[1]            ? SpvOpSConvert
                                            : SpvOpUConvert;
        fl_id wide = back == SpvOpFConvert ? fl_spv_shared(m, SpvOpTypeFloat, 0, FL_WORDS(32))
                                           : fl_spv_uint(m);
        type = fl_spv_vector(m, wide, whole->op == SpvOpTypeVector ? whole->args[1] : 1);
        value = fl_spv_op(&arms->yes, back, type, value);
    }
    fl_id joined = fl_spv_emit_join(b, arms, value, zero_of(&arms->no, type));
    fl_spv_change(m, original, back, &joined, 1);
}

/* lavapipe runs a load from a uniform address even when no invocation reaches it, so an address
 * that is blocked must also be harmless. */
static fl_id harmless_pointer(fl_spv_builder *b, const fl_spv_address *address, fl_id pointer,
                              fl_id ok) {
    fl_spv_module *m = b->m;
    if (!address->terms.count)
        return pointer;
    fl_ids chain = {0};
    FL_PUSH(m->arena, chain, address->path.root->result);
    FL_EACH (index, address->path.indices) {
        fl_id safe = *index;
        uint32_t value;
        bool descriptor = address->element && index == address->path.indices.items;
        if (!descriptor && (!fl_spv_constant(m, safe, &value) || value > address->base))
            safe = fl_spv_select(b, ok, safe, zero_of(b, fl_spv_def(m, safe)->type));
        FL_PUSH(m->arena, chain, safe);
    }
    fl_id safe =
        fl_spv_emit(b, SpvOpAccessChain, fl_spv_def(m, pointer)->type, chain.items, chain.count);
    if (address->path.non_uniform)
        fl_spv_decorate(m, safe, SpvDecorationNonUniform);
    return safe;
}

static void guard(fl_spv_module *m, fl_spv_inst *access) {
    fl_spv_builder b = fl_spv_before(m, access);
    fl_spv_address address = fl_spv_address_of(m, access);
    FL_EACH (term, address.terms)
        term->index = fl_spv_as_uint(&b, term->index);
    fl_id size = fl_spv_emit_size(&b, &address);
    fl_id ok = fl_spv_emit_fits(&b, &address, size);
    if (access->op == SpvOpLoad)
        access->args[0] = harmless_pointer(&b, &address, access->args[0], ok);

    if (access->deferred)
        fl_spv_emit_deferral(&b, access->deferred, &address, ok);

    fl_spv_if arms = fl_spv_emit_if(&b, ok);
    fl_id value = fl_spv_emit_copy(&arms.yes, access)->result;
    if (!access->deferred)
        fl_spv_emit_report(&arms.no, access->site - 1, &address, size, 0);
    if (value)
        join_with_zero(&b, &arms, value, access, &address.shape);
    else
        fl_spv_remove(access);
}

static void collect(fl_spv_module *m, fl_spv_inst *inst, void *context) {
    fl_spv_insts *accesses = context;
    if (inst->site)
        FL_PUSH(m->arena, *accesses, inst);
}

/* An OpSampledImage must be in the block that uses it, and a check may have come between them. */
static void reunite_sampled_images(fl_spv_module *m, fl_spv_inst *inst, void *context) {
    (void)context;
    FL_SPV_EACH_ID (id, inst) {
        const fl_spv_inst *def = fl_spv_def(m, *id);
        fl_spv_builder b = fl_spv_before(m, inst);
        if (def->op == SpvOpSampledImage && def->block != inst->block)
            *id = fl_spv_emit_copy(&b, def)->result;
    }
}

void fl_spv_guard(fl_spv_module *m) {
    fl_spv_insts accesses = {0};
    fl_spv_visit(m, collect, &accesses);
    /* From the last, so that each split moves few instructions. */
    for (uint32_t i = accesses.count; i--;)
        guard(m, accesses.items[i]);
    fl_spv_visit(m, reunite_sampled_images, NULL);
}
