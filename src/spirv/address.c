#include "spirv/address.h"

#include <string.h>

#include "spirv/channel.h"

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

bool fl_spv_is_local_storage(SpvStorageClass storage) {
    return storage == SpvStorageClassFunction || storage == SpvStorageClassPrivate;
}

bool fl_spv_takes_pointer(fl_spv_module *m, const fl_spv_inst *inst) {
    FL_SPV_EACH_ID (id, inst)
        if (fl_spv_storage_of(m, *id) != FL_SPV_NO_POINTER)
            return true;
    return false;
}

bool fl_spv_is_chain(const fl_spv_inst *inst) {
    return inst->op == SpvOpAccessChain || inst->op == SpvOpInBoundsAccessChain ||
           inst->op == SpvOpCopyObject;
}

bool fl_spv_is_memory_access(const fl_spv_inst *inst) {
    return inst->op == SpvOpLoad || inst->op == SpvOpStore || (inst->traits & FL_SPV_ATOMIC);
}

bool fl_spv_is_image_access(fl_spv_module *m, const fl_spv_inst *inst) {
    if (inst->traits & FL_SPV_ATOMIC)
        return fl_spv_storage_of(m, inst->args[0]) == SpvStorageClassImage;
    return (inst->traits & FL_SPV_IMAGE) && inst->op != SpvOpImage &&
           inst->op != SpvOpSampledImage && inst->op != SpvOpImageSparseTexelsResident;
}

static void walk(fl_spv_module *m, fl_id pointer, fl_spv_path *path, unsigned depth) {
    fl_spv_check_depth(m, depth);
    fl_spv_inst *def = fl_spv_def(m, pointer);
    if (!fl_spv_is_chain(def) || fl_spv_is_bounded(def)) {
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

fl_id fl_spv_emit_path(fl_spv_builder *b, fl_id type, fl_id root, const fl_spv_path *path) {
    fl_ids chain = {0};
    FL_PUSH(b->m->arena, chain, root);
    FL_EACH (index, path->indices)
        FL_PUSH(b->m->arena, chain, *index);
    if (!path->indices.count)
        return root;
    fl_id pointer = fl_spv_emit(b, SpvOpAccessChain, type, chain.items, chain.count);
    if (path->non_uniform)
        fl_spv_decorate(b->m, pointer, SpvDecorationNonUniform);
    return pointer;
}

static fl_id length_of(fl_spv_module *m, const fl_spv_inst *type) {
    if (type->op == SpvOpTypeArray)
        return type->args[1];
    return fl_spv_number(m, type->op == SpvOpTypeRuntimeArray ? UINT32_MAX : type->args[1]);
}

static void step(fl_spv_module *m, fl_spv_address *address, fl_spv_layout *layout, fl_id index) {
    uint32_t value = 0;
    bool constant = fl_spv_constant(m, index, &value);
    const fl_spv_inst *type = fl_spv_def(m, layout->type);
    if (type->op == SpvOpTypeStruct) {
        if (!constant || __builtin_add_overflow(
                             address->base, fl_spv_enter_member(m, layout, value), &address->base))
            fl_spv_damaged(m);
        return;
    }
    uint32_t stride = fl_spv_enter_element(m, layout);
    if (address->check == FL_SPV_CHECK_ARRAY) {
        fl_spv_term term = {index, stride ? stride : (uint32_t)fl_spv_shape_in(m, *layout).extent,
                            length_of(m, type)};
        uint32_t length;
        if (!constant || !fl_spv_constant(m, term.length, &length) || value >= length)
            FL_PUSH(m->arena, address->terms, term);
    } else if (!stride) {
        fl_spv_damaged(m);
    } else if (constant && address->base + (uint64_t)value * stride <= INT32_MAX) {
        address->base += value * stride;
    } else {
        FL_PUSH(m->arena, address->terms,
                (fl_spv_term){index, stride, .declared = length_of(m, type)});
    }
}

/* False if the path enters something opaque, such as a cooperative matrix. */
static bool follow(fl_spv_module *m, fl_spv_address *address, fl_id type, uint32_t first) {
    fl_spv_layout layout = {type};
    for (uint32_t i = first; i < address->path.indices.count; i++) {
        SpvOp op = fl_spv_def(m, layout.type)->op;
        if (op < SpvOpTypeVector || op > SpvOpTypeStruct)
            return false;
        step(m, address, &layout, address->path.indices.items[i]);
    }
    address->shape = fl_spv_shape_in(m, layout);
    address->width = (uint32_t)FL_MIN(address->shape.extent, UINT32_MAX);
    return true;
}

/* The type of one descriptor of the path's variable, or NULL if its root is no such variable. */
static const fl_spv_inst *enter_descriptor(fl_spv_module *m, fl_spv_address *address) {
    const fl_spv_inst *root = address->path.root;
    if (root->op != SpvOpVariable || root->block != &m->globals)
        return NULL;
    const fl_spv_inst *type = fl_spv_def(m, fl_spv_pointee_of(m, root->result));
    if (!address->path.indices.count ||
        (type->op != SpvOpTypeArray && type->op != SpvOpTypeRuntimeArray))
        return type;
    address->element = address->path.indices.items[0];
    address->path.non_uniform |=
        fl_spv_decoration(m, address->element, SpvDecorationNonUniform) != NULL;
    return fl_spv_def(m, type->args[0]);
}

static bool trace_buffer(fl_spv_module *m, fl_spv_address *address) {
    const fl_spv_inst *type = enter_descriptor(m, address);
    if (!type || type->op != SpvOpTypeStruct ||
        !follow(m, address, type->result, address->element != 0))
        return false;
    address->block = type->result;
    address->uniform = address->path.root->args[0] == SpvStorageClassUniform &&
                       !fl_spv_decoration(m, type->result, SpvDecorationBufferBlock);
    address->anywhere = address->uniform ? m->options->robust_uniform : m->options->robust_storage;
    if (address->anywhere)
        address->terms.count = 0;
    return true;
}

static bool trace_image(fl_spv_module *m, const fl_spv_inst *access, fl_spv_address *address) {
    const fl_spv_inst *def = fl_spv_def(m, access->args[0]);
    for (unsigned depth = 0;
         def->op == SpvOpImage || def->op == SpvOpSampledImage || def->op == SpvOpCopyObject;
         depth++) {
        fl_spv_check_depth(m, depth);
        def = fl_spv_def(m, def->args[0]);
    }
    if ((def->op != SpvOpLoad && def->op != SpvOpImageTexelPointer) ||
        fl_spv_storage_of(m, def->args[0]) != SpvStorageClassUniformConstant)
        return false;
    address->path = fl_spv_path_of(m, def->args[0]);
    address->anywhere = true;
    if (access->type)
        address->shape = fl_spv_shape_of(m, access->type);
    return enter_descriptor(m, address) && address->path.indices.count == (address->element != 0);
}

/* Its arrays have their lengths in their types. */
static bool is_own_storage(SpvStorageClass storage) {
    switch (storage) {
    case SpvStorageClassWorkgroup:
    case SpvStorageClassTaskPayloadWorkgroupEXT:
    case SpvStorageClassPrivate:
    case SpvStorageClassFunction:
    case SpvStorageClassPushConstant:
    case SpvStorageClassRayPayloadKHR:
    case SpvStorageClassIncomingRayPayloadKHR:
    case SpvStorageClassCallableDataKHR:
    case SpvStorageClassIncomingCallableDataKHR:
    case SpvStorageClassHitAttributeKHR:
    case SpvStorageClassShaderRecordBufferKHR:
        return true;
    default:
        return false;
    }
}

bool fl_spv_trace(fl_spv_module *m, const fl_spv_inst *access, fl_spv_address *address) {
    *address = (fl_spv_address){FL_SPV_CHECK_DESCRIPTOR, .near = access->reach};
    if (fl_spv_is_image_access(m, access))
        return trace_image(m, access, address);
    SpvStorageClass storage = fl_spv_storage_of(m, access->args[0]);
    address->path = fl_spv_path_of(m, access->args[0]);
    const fl_spv_inst *root = address->path.root;
    if (fl_spv_is_buffer_storage(storage))
        return trace_buffer(m, address);
    if (storage == SpvStorageClassPhysicalStorageBuffer)
        address->check = FL_SPV_CHECK_POINTER;
    else if (is_own_storage(storage))
        address->check = FL_SPV_CHECK_ARRAY;
    else
        return false;
    if (fl_spv_is_bounded(root))
        memcpy(address->bounds, root->args, sizeof address->bounds);
    const fl_spv_inst *type = fl_spv_def(m, root->type);
    return type->op == SpvOpTypePointer && follow(m, address, type->args[1], 0);
}

fl_spv_address fl_spv_address_of(fl_spv_module *m, const fl_spv_inst *access) {
    fl_spv_address address;
    if (!fl_spv_trace(m, access, &address) || (address.check == FL_SPV_CHECK_DESCRIPTOR &&
                                               !fl_spv_info(m, address.path.root->result)->binding))
        fl_spv_damaged(m);
    return address;
}

bool fl_spv_is_read_only(fl_spv_module *m, const fl_spv_inst *load) {
    fl_spv_address address = fl_spv_address_of(m, load);
    fl_id variable = address.path.root->result;
    if (address.uniform)
        return true;
    uint32_t member;
    uint32_t first = address.element != 0;
    if (fl_spv_decoration(m, variable, SpvDecorationAliased) ||
        address.path.indices.count <= first ||
        !fl_spv_constant(m, address.path.indices.items[first], &member))
        return false;
    FL_EACH (note, fl_spv_info(m, address.block)->notes)
        if ((*note)->op == SpvOpMemberDecorate && (*note)->args[1] == member &&
            (*note)->args[2] == SpvDecorationNonWritable)
            return true;
    return fl_spv_decoration(m, variable, SpvDecorationNonWritable);
}

uint32_t fl_spv_least_end(const fl_spv_address *address) {
    return address->anywhere
               ? 1
               : (uint32_t)FL_MIN((uint64_t)address->base + address->width, UINT32_MAX);
}

static fl_id emit_within_lengths(fl_spv_builder *b, const fl_spv_address *address) {
    fl_id ok = fl_spv_truth(b->m, true);
    FL_EACH (term, address->terms)
        fl_spv_require(b, &ok, SpvOpULessThan, term->index, fl_spv_as_uint(b, term->length));
    return ok;
}

/* Each index is compared with how many steps are left, so nothing can wrap, and for one index
 * all but the comparison is the same for every invocation. */
fl_id fl_spv_emit_fits(fl_spv_builder *b, const fl_spv_address *address, fl_id size) {
    if (address->check == FL_SPV_CHECK_ARRAY)
        return emit_within_lengths(b, address);
    fl_id used = fl_spv_number(b->m, fl_spv_least_end(address));
    if (address->near && address->terms.count > 1) {
        FL_EACH (term, address->terms)
            used = fl_spv_math(b, SpvOpIAdd, used,
                               fl_spv_math_n(b, SpvOpIMul, term->index, term->stride));
        return fl_spv_math(b, SpvOpULessThanEqual, used, size);
    }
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
    if (!address->terms.count || !b->m->far_offsets)
        return ok;
    return fl_spv_math(b, SpvOpLogicalOr, ok,
                       fl_spv_math_n(b, SpvOpIEqual, size, FL_CHANNEL_ANY_SIZE));
}
