/* invocation.c: reads the built-ins that say which invocation is reporting. */
#include "spirv/channel_code.h"
#include "spirv/scope.h"

/* The shader's own variable for a built-in, or a new one. 0 if it is a member of a block. */
static fl_id built_in(fl_spv_module *m, SpvBuiltIn which, fl_id type) {
    FL_EACH (variable, m->interface) {
        const uint32_t *decoration = fl_spv_decoration(m, *variable, SpvDecorationBuiltIn);
        if (fl_spv_storage_of(m, *variable) != SpvStorageClassInput)
            continue;
        if (decoration && *decoration == which)
            return *variable;
        FL_EACH (note, fl_spv_info(m, fl_spv_pointee_of(m, *variable))->notes)
            if ((*note)->op == SpvOpMemberDecorate && (*note)->args[2] == SpvDecorationBuiltIn &&
                (*note)->args[3] == which)
                return 0;
    }
    fl_id variable = fl_spv_variable(m, SpvStorageClassInput, type);
    fl_spv_decorate(m, variable, SpvDecorationBuiltIn, which);
    return variable;
}

/* Fills in `count` words. A built-in with more than one is a vector. */
static void read_built_in(fl_spv_builder *b, SpvBuiltIn which, uint32_t count, fl_id *words) {
    fl_spv_module *m = b->m;
    fl_id uint = fl_spv_uint(m);
    bool position = which == SpvBuiltInFragCoord;
    fl_id type = position ? fl_spv_vector(m, fl_spv_shared(m, SpvOpTypeFloat, 0, FL_WORDS(32)), 4)
                          : fl_spv_vector(m, uint, count);
    fl_id variable = built_in(m, which, type);
    m->result->names_invocation &= variable != 0;
    if (!variable)
        return;
    type = fl_spv_pointee_of(m, variable);
    fl_id value = fl_spv_load(b, variable);
    for (uint32_t i = 0; i < count; i++) {
        fl_id part =
            count > 1 ? fl_spv_op(b, SpvOpCompositeExtract, fl_spv_def(m, type)->args[0], value, i)
                      : value;
        words[i] = position ? fl_spv_op(b, SpvOpConvertFToU, uint, part) : fl_spv_as_uint(b, part);
    }
}

/* A driver keeps each word in a register from the top of the shader, for all its reports. So a
 * group that is one row puts its y and z in one. */
static void read_position(fl_spv_builder *b, fl_id *words) {
    fl_spv_module *m = b->m;
    read_built_in(b, SpvBuiltInGlobalInvocationId, 3, words);
    if (!m->options->short_grids || fl_spv_group_size(m, 1) != 1 || fl_spv_group_size(m, 2) != 1)
        return;
    if (!m->channel->row) {
        fl_spv_builder top = fl_spv_at_start(m, m->entry);
        fl_id first[3] = {0};
        read_built_in(&top, SpvBuiltInGlobalInvocationId, 3, first);
        if (!first[0])
            return;
        m->channel->row = fl_spv_fixed_variable(m, fl_spv_uint(m));
        fl_id layer = fl_spv_math_n(&top, SpvOpIMul, first[2], FL_CHANNEL_SHORT_GRID);
        fl_spv_store(&top, m->channel->row, fl_spv_math(&top, SpvOpIAdd, first[1], layer));
    }
    words[1] = fl_spv_load(b, m->channel->row);
    words[2] = fl_spv_number(m, 0);
    m->result->packs_invocation = true;
}

void fl_spv_emit_invocation(fl_spv_builder *b, fl_id *words) {
    words[0] = words[1] = words[2] = fl_spv_number(b->m, 0);
    b->m->result->names_invocation = true;
    switch (b->m->options->model) {
    case SpvExecutionModelVertex:
        read_built_in(b, SpvBuiltInVertexIndex, 1, words);
        read_built_in(b, SpvBuiltInInstanceIndex, 1, words + 1);
        break;
    case SpvExecutionModelTessellationControl:
    case SpvExecutionModelGeometry:
        read_built_in(b, SpvBuiltInInvocationId, 1, words + 1);
        /* fall through */
    case SpvExecutionModelTessellationEvaluation:
        read_built_in(b, SpvBuiltInPrimitiveId, 1, words);
        break;
    case SpvExecutionModelFragment:
        read_built_in(b, SpvBuiltInFragCoord, 2, words);
        break;
    default:
        if (fl_spv_traces_rays(b->m))
            read_built_in(b, SpvBuiltInLaunchIdKHR, 3, words);
        else
            read_position(b, words);
    }
}
