#include "spirv/address.h"

SpvStorageClass fl_spv_storage_of(fl_spv_module *m, fl_id value) {
    enum { TYPE_UNTYPED_POINTER = 4417 }; /* newer than the oldest headers that we build with */
    fl_id id = fl_spv_def(m, value)->type;
    const fl_spv_inst *type = id ? fl_spv_def(m, id) : NULL;
    return type && (type->op == SpvOpTypePointer || type->op == TYPE_UNTYPED_POINTER)
               ? type->args[0]
               : FL_SPV_NO_POINTER;
}

bool fl_spv_is_buffer_storage(SpvStorageClass storage) {
    return storage == SpvStorageClassUniform || storage == SpvStorageClassStorageBuffer;
}

bool fl_spv_is_chain(const fl_spv_inst *inst) {
    return inst->op == SpvOpAccessChain || inst->op == SpvOpInBoundsAccessChain ||
           inst->op == SpvOpCopyObject;
}

static void walk(fl_spv_module *m, fl_id pointer, fl_spv_path *path, unsigned depth) {
    fl_spv_check_depth(m, depth);
    fl_spv_inst *def = fl_spv_def(m, pointer);
    if (!fl_spv_is_chain(def)) {
        path->root = def;
        return;
    }
    walk(m, def->args[0], path, depth + 1);
    path->non_uniform |= fl_spv_decoration(m, pointer, SpvDecorationNonUniform) != NULL;
    for (uint32_t i = 1; i < def->count; i++)
        FL_PUSH(m->arena, path->indices, def->args[i]);
}

fl_spv_path fl_spv_path_of(fl_spv_module *m, fl_id pointer) {
    fl_spv_path path = {0};
    walk(m, pointer, &path, 0);
    return path;
}

bool fl_spv_path_varies(fl_spv_module *m, const fl_spv_path *path) {
    uint32_t value;
    FL_EACH (index, path->indices)
        if (!fl_spv_constant(m, *index, &value))
            return true;
    return false;
}

static void step(fl_spv_module *m, fl_spv_address *address, fl_spv_layout *layout, fl_id index) {
    uint32_t value = 0;
    bool constant = fl_spv_constant(m, index, &value);
    if (fl_spv_def(m, layout->type)->op == SpvOpTypeStruct) {
        if (!constant || __builtin_add_overflow(
                             address->base, fl_spv_enter_member(m, layout, value), &address->base))
            fl_spv_damaged(m);
        return;
    }
    uint32_t stride = fl_spv_enter_element(m, layout);
    if (!stride)
        fl_spv_damaged(m);
    if (constant && address->base + (uint64_t)value * stride <= INT32_MAX)
        address->base += value * stride;
    else
        FL_PUSH(m->arena, address->terms, (fl_spv_term){index, stride});
}

bool fl_spv_trace(fl_spv_module *m, fl_id pointer, fl_spv_address *address) {
    *address = (fl_spv_address){.path = fl_spv_path_of(m, pointer)};
    const fl_ids *indices = &address->path.indices;
    const fl_spv_inst *root = address->path.root;
    if (root->op != SpvOpVariable || root->block != &m->globals)
        return false;
    const fl_spv_inst *type = fl_spv_def(m, fl_spv_def(m, root->type)->args[1]);
    uint32_t first = 0;
    if (indices->count && (type->op == SpvOpTypeArray || type->op == SpvOpTypeRuntimeArray)) {
        address->element = indices->items[first++];
        address->path.non_uniform |=
            fl_spv_decoration(m, address->element, SpvDecorationNonUniform) != NULL;
        type = fl_spv_def(m, type->args[0]);
    }
    if (type->op != SpvOpTypeStruct)
        return false;
    address->block = type->result;
    fl_spv_layout layout = {type->result};
    for (uint32_t i = first; i < indices->count; i++)
        step(m, address, &layout, indices->items[i]);
    address->shape = fl_spv_shape_of(m, layout);
    address->width = (uint32_t)FL_MIN(address->shape.extent, UINT32_MAX);
    return true;
}

fl_spv_address fl_spv_address_of(fl_spv_module *m, const fl_spv_inst *access) {
    fl_spv_address address;
    if (!fl_spv_trace(m, access->args[0], &address) ||
        !fl_spv_info(m, address.path.root->result)->buffer)
        fl_spv_damaged(m);
    return address;
}

uint32_t fl_spv_least_end(const fl_spv_address *address) {
    return (uint32_t)FL_MIN((uint64_t)address->base + address->width, UINT32_MAX);
}

/* Each index is compared with how many steps are left, so nothing can wrap, and for one index
 * all but the comparison is the same for every invocation. */
fl_id fl_spv_emit_fits(fl_spv_builder *b, const fl_spv_address *address, fl_id size) {
    fl_id used = fl_spv_number(b->m, fl_spv_least_end(address));
    fl_id ok = fl_spv_math(b, SpvOpULessThanEqual, used, size);
    fl_id room = size;
    for (uint32_t i = 0; i < address->terms.count; i++) {
        const fl_spv_term *term = &address->terms.items[i];
        if (i)
            used = fl_spv_math_n(b, SpvOpIMul, term[-1].index, term[-1].stride);
        room = fl_spv_math(b, SpvOpISub, room, used);
        fl_id steps = fl_spv_math_n(b, SpvOpUDiv, room, term->stride);
        fl_spv_require(b, &ok, SpvOpULessThanEqual, term->index, steps);
    }
    return ok;
}
