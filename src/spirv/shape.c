#include "spirv/shape.h"

#include "spirv/builder.h"

static fl_spv_shape measure(fl_spv_module *m, fl_spv_layout layout, unsigned depth);

static uint32_t scalar_size(fl_spv_module *m, fl_id type) {
    return fl_spv_def(m, type)->args[0] / 8;
}

uint32_t fl_spv_enter_element(fl_spv_module *m, fl_spv_layout *layout) {
    const fl_spv_inst *type = fl_spv_def(m, layout->type);
    const uint32_t *stride;
    layout->type = type->args[0];
    switch (type->op) {
    case SpvOpTypeArray:
    case SpvOpTypeRuntimeArray:
        stride = fl_spv_decoration(m, type->result, SpvDecorationArrayStride);
        return stride ? *stride : 0;
    case SpvOpTypeMatrix:
        return layout->row_major ? scalar_size(m, fl_spv_def(m, layout->type)->args[0])
                                 : layout->matrix_stride;
    case SpvOpTypeVector:
        return layout->row_major ? layout->matrix_stride : scalar_size(m, layout->type);
    default:
        fl_spv_fail(m, "a buffer holds a type that this build of faultline does not know");
    }
}

uint32_t fl_spv_enter_member(fl_spv_module *m, fl_spv_layout *layout, uint32_t member) {
    fl_spv_shape shape = measure(m, *layout, 0);
    if (!shape.members || member >= fl_spv_def(m, layout->type)->count)
        fl_spv_damaged(m);
    *layout = shape.members[member];
    return shape.offsets[member];
}

static fl_spv_shape measure_scalar(fl_spv_module *m, const fl_spv_inst *type) {
    uint32_t size = type->args[0] / 8;
    uint32_t arithmetic = type->op == SpvOpTypeFloat ? SpvCapabilityFloat16
                          : size == 1                ? SpvCapabilityInt8
                                                     : SpvCapabilityInt16;
    bool other_encoding =
        type->op == SpvOpTypeFloat && type->count > 1; /* it has its own capability */
    return (fl_spv_shape){.extent = size,
                          .smallest_scalar = size < 4 ? type->result : 0,
                          .smallest_size = size,
                          .largest_size = size,
                          .storage_only =
                              size < 4 && !other_encoding && !fl_spv_has_capability(m, arithmetic)};
}

static fl_spv_shape measure_sequence(fl_spv_module *m, const fl_spv_inst *type,
                                     fl_spv_layout layout, unsigned depth) {
    uint32_t count = type->args[1];
    bool known = type->op != SpvOpTypeRuntimeArray &&
                 (type->op != SpvOpTypeArray || fl_spv_constant(m, type->args[1], &count));
    uint64_t stride = fl_spv_enter_element(m, &layout);
    fl_spv_shape shape = measure(m, layout, depth + 1);
    stride = stride ? stride : shape.extent; /* outside buffers, types have no layout */
    if (known && count)
        shape.extent = FL_MIN(shape.extent + stride * (count - 1), 1ULL << 32);
    shape.at_least |= !known;
    shape.members = NULL;
    return shape;
}

static bool holds_matrix(fl_spv_module *m, fl_id id) {
    const fl_spv_inst *type = fl_spv_def(m, id);
    for (unsigned depth = 0; type->op == SpvOpTypeArray || type->op == SpvOpTypeRuntimeArray;
         depth++) {
        fl_spv_check_depth(m, depth);
        type = fl_spv_def(m, type->args[0]);
    }
    return type->op == SpvOpTypeMatrix;
}

static fl_spv_shape measure_struct(fl_spv_module *m, const fl_spv_inst *type, unsigned depth) {
    fl_spv_layout *members = FL_NEW(m->arena, fl_spv_layout, type->count);
    uint32_t *offsets = FL_NEW(m->arena, uint32_t, type->count);
    FL_EACH (entry, fl_spv_info(m, type->result)->notes) {
        const uint32_t *note = (*entry)->args;
        if ((*entry)->op != SpvOpMemberDecorate || note[1] >= type->count)
            continue;
        if (note[2] == SpvDecorationOffset)
            offsets[note[1]] = note[3];
        if (note[2] == SpvDecorationMatrixStride)
            members[note[1]].matrix_stride = note[3];
        if (note[2] == SpvDecorationRowMajor)
            members[note[1]].row_major = holds_matrix(m, type->args[note[1]]);
    }
    bool laid_out = fl_spv_member_has(m, type->result, SpvDecorationOffset);
    fl_spv_shape whole = {.smallest_size = 4, .members = members, .offsets = offsets};
    for (uint32_t i = 0; i < type->count; i++) {
        members[i].type = type->args[i];
        fl_spv_shape part = measure(m, members[i], depth + 1);
        uint64_t start = laid_out ? offsets[i] : whole.extent;
        whole.extent = FL_MAX(whole.extent, FL_MIN(start + part.extent, 1ULL << 32));
        whole.largest_size = FL_MAX(whole.largest_size, part.largest_size);
        if (part.smallest_scalar && part.smallest_size < whole.smallest_size) {
            whole.smallest_scalar = part.smallest_scalar;
            whole.smallest_size = part.smallest_size;
        }
        whole.at_least |= part.at_least;
        whole.has_pointer |= part.has_pointer;
        whole.storage_only |= part.storage_only;
        whole.opaque |= part.opaque;
    }
    return whole;
}

static fl_spv_shape measure(fl_spv_module *m, fl_spv_layout layout, unsigned depth) {
    fl_spv_check_depth(m, depth);
    const fl_spv_inst *type = fl_spv_def(m, layout.type);
    fl_spv_id *info = fl_spv_info(m, layout.type);
    switch (type->op) {
    case SpvOpTypeBool:
        return (fl_spv_shape){.extent = 4};
    case SpvOpTypeInt:
    case SpvOpTypeFloat:
        return measure_scalar(m, type);
    case SpvOpTypeVector:
    case SpvOpTypeMatrix:
    case SpvOpTypeArray:
    case SpvOpTypeRuntimeArray:
        return measure_sequence(m, type, layout, depth);
    case SpvOpTypeStruct:
        if (!info->shape) {
            fl_spv_shape shape = measure_struct(m, type, depth);
            info->shape = fl_arena_copy(m->arena, &shape, 1, sizeof shape);
        }
        return *info->shape;
    default:
        if (type->op == SpvOpTypePointer && type->args[0] == SpvStorageClassPhysicalStorageBuffer)
            return (fl_spv_shape){
                .extent = 8, .smallest_size = 8, .largest_size = 8, .has_pointer = true};
        return (fl_spv_shape){.opaque = true};
    }
}

fl_spv_shape fl_spv_shape_of(fl_spv_module *m, fl_id type) {
    return measure(m, (fl_spv_layout){type}, 0);
}

fl_spv_shape fl_spv_shape_in(fl_spv_module *m, fl_spv_layout layout) {
    return measure(m, layout, 0);
}
