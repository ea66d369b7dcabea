/* sites.c: numbers the buffer accesses that get a check, and counts the accesses that do not. */
#include "spirv/address.h"
#include "spirv/channel_code.h"
#include "spirv/passes.h"

static bool is_uniform(fl_spv_module *m, const fl_spv_address *address) {
    return address->path.root->args[0] == SpvStorageClassUniform &&
           !fl_spv_decoration(m, address->block, SpvDecorationBufferBlock);
}

static uint32_t buffer_of(fl_spv_module *m, const fl_spv_address *address) {
    fl_spv_result *result = m->result;
    fl_id variable = address->path.root->result;
    fl_spv_id *info = fl_spv_info(m, variable);
    if (!info->buffer) {
        const uint32_t *set = fl_spv_decoration(m, variable, SpvDecorationDescriptorSet);
        const uint32_t *binding = fl_spv_decoration(m, variable, SpvDecorationBinding);
        if (!set || !binding)
            fl_spv_fail(m, "a buffer has no descriptor set or binding");
        const char *name = fl_spv_name(m, variable);
        name = fl_arena_string(&result->arena, name ? name : fl_spv_name(m, address->block));
        FL_PUSH(
            &result->arena, result->buffers,
            (fl_spv_buffer){name, *set, *binding, is_uniform(m, address), address->element != 0});
        info->buffer = result->buffers.count;
    }
    fl_spv_channel_note_access(m, address);
    return info->buffer - 1;
}

/* A blocked load must give a zero of its type, and that must be able to pass through a phi. */
static bool has_zero(fl_spv_module *m, const fl_spv_inst *inst, const fl_spv_shape *shape) {
    if (!inst->result)
        return true;
    SpvOp type = fl_spv_def(m, inst->type)->op;
    bool convertible = type == SpvOpTypeInt || type == SpvOpTypeFloat || type == SpvOpTypeVector;
    return !(shape->storage_only && !convertible) && !(shape->has_pointer && shape->at_least);
}

static void add_site(fl_spv_module *m, fl_spv_inst *inst) {
    fl_spv_result *result = m->result;
    fl_spv_address address;
    uint32_t ignored;
    if (!fl_spv_trace(m, inst->args[0], &address)) {
        result->gaps[FL_SPV_GAP_VARIABLE_POINTER]++;
    } else if (is_uniform(m, &address) ? m->options->robust_uniform : m->options->robust_storage) {
        result->gaps[FL_SPV_GAP_ROBUST]++;
    } else if (address.shape.opaque || !has_zero(m, inst, &address.shape)) {
        result->gaps[FL_SPV_GAP_BULK]++;
    } else if (address.width) {
        const fl_spv_term *first = address.terms.items;
        fl_spv_site site = {
            .place = *inst->place,
            .instruction = inst->number,
            .buffer = buffer_of(m, &address),
            .access = inst->op == SpvOpLoad    ? FL_SPV_READ
                      : inst->op == SpvOpStore ? FL_SPV_WRITE
                                               : FL_SPV_ATOMIC_ACCESS,
            .width = address.width,
            .base = address.base,
            .stride = first ? first->stride : 0,
            .wide_index = first && fl_spv_type_of(m, first->index)->args[0] > 32,
            .weak = address.shape.at_least ||
                    (address.element && !fl_spv_constant(m, address.element, &ignored)),
        };
        FL_PUSH(&result->arena, result->sites, site);
        inst->site = result->sites.count;
    }
}

static bool indexes_array(fl_spv_module *m, fl_id pointer, SpvStorageClass storage) {
    if (storage != SpvStorageClassWorkgroup && storage != SpvStorageClassPrivate &&
        storage != SpvStorageClassFunction && storage != SpvStorageClassPushConstant)
        return false;
    fl_spv_path path = fl_spv_path_of(m, pointer);
    return fl_spv_path_varies(m, &path);
}

/* Whether an instruction with a pointer operand leaves the memory there alone. */
static bool only_passes_pointer(fl_spv_module *m, const fl_spv_inst *inst) {
    bool makes_pointer = inst->result && fl_spv_storage_of(m, inst->result) != FL_SPV_NO_POINTER;
    return makes_pointer || (inst->traits & FL_SPV_COMPUTES) || inst->op == SpvOpArrayLength ||
           inst->op == SpvOpFunctionCall || inst->op == SpvOpReturnValue ||
           (inst->op >= SpvOpPtrEqual && inst->op <= SpvOpPtrDiff);
}

static void classify(fl_spv_module *m, fl_spv_inst *inst, void *context) {
    (void)context;
    uint32_t *gaps = m->result->gaps;
    if (inst->op == SpvOpImageWrite || inst->op == SpvOpImageTexelPointer) {
        gaps[FL_SPV_GAP_IMAGE]++;
    } else if (inst->op == SpvOpLoad || inst->op == SpvOpStore || (inst->traits & FL_SPV_ATOMIC)) {
        SpvStorageClass storage = fl_spv_storage_of(m, inst->args[0]);
        if (fl_spv_is_buffer_storage(storage))
            add_site(m, inst);
        gaps[FL_SPV_GAP_DEVICE_ADDRESS] += storage == SpvStorageClassPhysicalStorageBuffer;
        gaps[FL_SPV_GAP_ARRAY] += indexes_array(m, inst->args[0], storage);
    } else if (!only_passes_pointer(m, inst)) {
        FL_SPV_EACH_ID (id, inst) {
            SpvStorageClass storage = fl_spv_storage_of(m, *id);
            gaps[FL_SPV_GAP_BULK] += fl_spv_is_buffer_storage(storage) ||
                                     storage == SpvStorageClassPhysicalStorageBuffer;
        }
    }
}

void fl_spv_find_sites(fl_spv_module *m) {
    fl_spv_visit(m, classify, NULL);
}
