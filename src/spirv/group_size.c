/* group_size.c: the range of an invocation's position in its group. */
#include "spirv/scope.h"

uint32_t fl_spv_group_size(fl_spv_module *m, uint32_t axis) {
    uint32_t size = 0;
    fl_spv_spend(m, 1);
    if (m->group_size_constant) {
        const fl_spv_inst *constant = m->group_size_constant;
        return axis < constant->count && fl_spv_constant(m, constant->args[axis], &size) ? size : 0;
    }
    FL_SPV_EACH_INST (mode, &m->modes) {
        if (mode->args[1] == SpvExecutionModeLocalSize)
            return mode->args[2 + axis];
        if (mode->args[1] == SpvExecutionModeLocalSizeId)
            return fl_spv_constant(m, mode->args[2 + axis], &size) ? size : 0;
    }
    return 0;
}

uint32_t fl_spv_positions_in_group(fl_spv_module *m, const fl_spv_inst *value) {
    uint32_t axis = UINT32_MAX;
    if (value->op == SpvOpCompositeExtract) {
        axis = value->args[1];
        value = fl_spv_origin(m, value->args[0]);
    }
    if (value->op != SpvOpLoad || fl_spv_storage_of(m, value->args[0]) != SpvStorageClassInput)
        return 0;
    fl_spv_path path = fl_spv_path_of(m, value->args[0]);
    const uint32_t *built_in = fl_spv_decoration(m, path.root->result, SpvDecorationBuiltIn);
    if (!built_in || (path.indices.count && !fl_spv_constant(m, path.indices.items[0], &axis)))
        return 0;
    if (*built_in == SpvBuiltInLocalInvocationIndex)
        return fl_spv_group_size(m, 0) * fl_spv_group_size(m, 1) * fl_spv_group_size(m, 2);
    return *built_in == SpvBuiltInLocalInvocationId && axis < 3 ? fl_spv_group_size(m, axis) : 0;
}
