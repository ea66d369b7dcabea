/* early_tests.c: keeps a fragment shader's depth test early.
 *
 * A driver runs a fragment shader that can write memory even for hidden fragments, and reporting
 * writes memory. Where the shader as written cannot tell, the early test is asked for by name. */
#include "spirv/address.h"
#include "spirv/passes.h"

static bool is_output(fl_spv_module *m, fl_id variable) {
    return fl_spv_storage_of(m, variable) == SpvStorageClassOutput;
}

static void look_for_effects(fl_spv_module *m, fl_spv_inst *inst, void *found) {
    bool writes = (inst->traits & FL_SPV_ATOMIC) || inst->op == SpvOpImageWrite ||
                  fl_spv_is_extended(m, inst, "NonSemantic");
    if (inst->op == SpvOpStore || inst->op == SpvOpCopyMemory) {
        SpvStorageClass storage = fl_spv_storage_of(m, inst->args[0]);
        writes = !fl_spv_is_local_storage(storage) && storage != SpvStorageClassOutput;
    }
    *(bool *)found |= fl_spv_may_end_invocation(inst) || writes;
}

void fl_spv_keep_early_tests(fl_spv_module *m) {
    enum { TILE_IMAGE_DEPTH_READ = 4167, TILE_IMAGE_STENCIL_READ = 4168 };
    if (m->options->model != SpvExecutionModelFragment || !m->options->allow_early_tests)
        return;
    /* It might read the depth that an early test has already replaced. */
    bool can_tell = fl_spv_has_capability(m, SpvCapabilityInputAttachment) ||
                    fl_spv_has_capability(m, TILE_IMAGE_DEPTH_READ) ||
                    fl_spv_has_capability(m, TILE_IMAGE_STENCIL_READ) ||
                    m->result->gaps[FL_SPV_GAP_BULK];
    FL_SPV_EACH_INST (mode, &m->modes)
        can_tell |= mode->args[1] == SpvExecutionModeEarlyFragmentTests ||
                    mode->args[1] == SpvExecutionModeEarlyAndLateFragmentTestsAMD;
    /* Depth, stencil and the sample mask are the only built-in outputs. */
    FL_EACH (variable, m->interface)
        can_tell |= is_output(m, *variable) &&
                    (fl_spv_decoration(m, *variable, SpvDecorationBuiltIn) ||
                     fl_spv_member_has(m, fl_spv_pointee_of(m, *variable), SpvDecorationBuiltIn));
    fl_spv_visit(m, look_for_effects, &can_tell);
    if (!can_tell)
        fl_spv_op(&((fl_spv_builder){m, &m->modes}), SpvOpExecutionMode, 0,
                  m->entry->header->result, SpvExecutionModeEarlyFragmentTests);
}
