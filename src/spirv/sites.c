/* sites.c: numbers the accesses and loops that get a check, and counts the accesses that do not. */
#include "spirv/channel_code.h"
#include "spirv/passes.h"

static uint32_t add_site(fl_spv_module *m, const fl_spv_inst *inst, fl_spv_site site) {
    static const fl_spv_place nowhere;
    bool writes = inst->op == SpvOpStore || inst->op == SpvOpImageWrite;
    site.place = inst->place ? *inst->place : nowhere;
    site.instruction = inst->number;
    site.access = inst->traits & FL_SPV_ATOMIC ? FL_SPV_ATOMIC_ACCESS
                  : writes                     ? FL_SPV_WRITE
                                               : FL_SPV_READ;
    FL_PUSH(&m->result->arena, m->result->sites, site);
    return m->result->sites.count;
}

static const char *name_of(fl_spv_module *m, const fl_spv_address *address) {
    const char *name = fl_spv_name(m, address->path.root->result);
    return fl_arena_string(&m->result->arena,
                           name || !address->block ? name : fl_spv_name(m, address->block));
}

/* 1 + the index of the access's binding. */
static uint32_t binding_of(fl_spv_module *m, const fl_spv_address *address) {
    fl_spv_result *result = m->result;
    fl_id variable = address->path.root->result;
    fl_spv_id *info = fl_spv_info(m, variable);
    if (!info->binding) {
        const uint32_t *set = fl_spv_decoration(m, variable, SpvDecorationDescriptorSet);
        const uint32_t *number = fl_spv_decoration(m, variable, SpvDecorationBinding);
        if (!set || !number)
            fl_spv_fail(m, "a resource has no descriptor set or binding");
        fl_spv_binding binding = {name_of(m, address), *set, *number, address->element != 0};
        binding.tracked = m->options->locate && m->options->locate(&binding, m->options->context);
        FL_PUSH(&result->arena, result->bindings, binding);
        FL_PUSH(m->arena, m->channel->bindings,
                (fl_spv_bound){address->path.root, .grain_size = 4});
        info->binding = result->bindings.count;
    }
    return info->binding;
}

/* A blocked load must give a zero of its type, and that must be able to pass through a phi. */
static bool has_zero(fl_spv_module *m, const fl_spv_inst *inst, const fl_spv_shape *shape) {
    if (!inst->result)
        return true;
    SpvOp type = fl_spv_def(m, inst->type)->op;
    bool convertible = type == SpvOpTypeInt || type == SpvOpTypeFloat || type == SpvOpTypeVector;
    return !shape->opaque && !(shape->storage_only && !convertible) &&
           !(shape->has_pointer && shape->at_least);
}

static void add_texel_site(fl_spv_module *m, fl_spv_inst *inst, const fl_spv_address *address,
                           uint32_t binding) {
    bool other_level = inst->op == SpvOpImageWrite && (inst->args[3] & SpvImageOperandsLodMask);
    if (fl_spv_is_texel_buffer(m, address) ? m->options->robust_storage : m->options->robust_images)
        m->result->gaps[FL_SPV_GAP_ROBUST]++;
    else if (other_level || !fl_spv_can_measure(m, address))
        m->result->gaps[FL_SPV_GAP_EXTENT]++;
    else
        inst->texel_site = add_site(m, inst, (fl_spv_site){FL_SPV_CHECK_TEXEL, .binding = binding});
}

/* False if nothing tells the descriptor's size. The driver does, for a storage buffer. */
static bool describe_descriptor(fl_spv_module *m, const fl_spv_address *address,
                                fl_spv_site *site) {
    uint32_t ignored;
    site->binding = binding_of(m, address);
    bool tracked = m->result->bindings.items[site->binding - 1].tracked;
    m->result->gaps[FL_SPV_GAP_ROBUST] += address->block && address->anywhere;
    if (!tracked && (address->anywhere || address->uniform)) {
        m->result->gaps[FL_SPV_GAP_UNTRACKED]++;
        return false;
    }
    site->weak |= !tracked && address->element && !fl_spv_constant(m, address->element, &ignored);
    fl_spv_note_descriptor_access(m, address);
    return true;
}

/* The largest power of two that the access may rely on, and that its offsets keep. */
static uint32_t alignment_of(const fl_spv_inst *inst, const fl_spv_address *address) {
    const uint32_t *operands = inst->args + (inst->op == SpvOpStore ? 2 : 1);
    bool stated = !(inst->traits & FL_SPV_ATOMIC) && (operands[0] & SpvMemoryAccessAlignedMask);
    uint32_t bits = address->width | address->base | (stated ? operands[1] : 0) | 16;
    FL_EACH (term, address->terms)
        bits |= term->stride;
    return bits & -bits;
}

static void describe_array(fl_spv_module *m, const fl_spv_address *address, fl_spv_site *site) {
    uint32_t *strides = FL_NEW(&m->result->arena, uint32_t, address->terms.count);
    FL_EACH (term, address->terms)
        strides[site->dimensions++] = term->stride;
    site->strides = strides;

    site->variable = name_of(m, address);
    SpvStorageClass storage = fl_spv_storage_of(m, address->path.root->result);
    site->shared =
        storage == SpvStorageClassWorkgroup || storage == SpvStorageClassTaskPayloadWorkgroupEXT;
}

static void add_access(fl_spv_module *m, fl_spv_inst *inst, const fl_spv_address *address) {
    const fl_spv_term *first = address->terms.items;
    fl_spv_site site = {
        address->check,
        .width = address->width,
        .base = address->base,
        .stride = first ? first->stride : 0,
        .wide_index = first && fl_spv_type_of(m, first->index)->args[0] > 32,
        .weak = address->shape.at_least,
    };
    bool image = address->check == FL_SPV_CHECK_DESCRIPTOR && !address->block;
    if ((address->check == FL_SPV_CHECK_ARRAY && !address->terms.count) ||
        (!image && !address->width && !address->shape.opaque))
        return;
    if (!has_zero(m, inst, &address->shape)) {
        m->result->gaps[FL_SPV_GAP_BULK]++;
        return;
    }
    if (address->check == FL_SPV_CHECK_ARRAY)
        describe_array(m, address, &site);
    if (address->check == FL_SPV_CHECK_POINTER)
        site.alignment = alignment_of(inst, address);
    if (address->check != FL_SPV_CHECK_DESCRIPTOR || describe_descriptor(m, address, &site))
        inst->site = add_site(m, inst, site);
    if (image && (inst->op == SpvOpImageWrite || (inst->traits & FL_SPV_ATOMIC)))
        add_texel_site(m, inst, address, site.binding);
}

static bool is_buffer_pointer(fl_spv_module *m, fl_id id) {
    SpvStorageClass storage = fl_spv_storage_of(m, id);
    return fl_spv_is_buffer_storage(storage) || storage == SpvStorageClassPhysicalStorageBuffer;
}

/* Whether an instruction with a pointer operand leaves the memory there alone. */
static bool only_passes_pointer(fl_spv_module *m, const fl_spv_inst *inst) {
    bool makes_pointer = inst->result && fl_spv_storage_of(m, inst->result) != FL_SPV_NO_POINTER;
    return makes_pointer || (inst->traits & FL_SPV_COMPUTES) || inst->op == SpvOpArrayLength ||
           inst->op == SpvOpFunctionCall || inst->op == SpvOpReturnValue ||
           (inst->op >= SpvOpPtrEqual && inst->op <= SpvOpPtrDiff);
}

static bool indexes_samplers(fl_spv_module *m, const fl_spv_inst *inst) {
    if (inst->op != SpvOpLoad || fl_spv_def(m, inst->type)->op != SpvOpTypeSampler)
        return false;
    fl_spv_path path = fl_spv_path_of(m, inst->args[0]);
    return fl_spv_path_varies(m, &path);
}

static void classify(fl_spv_module *m, fl_spv_inst *inst, void *context) {
    (void)context;
    uint32_t *gaps = m->result->gaps;
    bool image = fl_spv_is_image_access(m, inst);
    fl_spv_address address;
    gaps[FL_SPV_GAP_SAMPLERS] += indexes_samplers(m, inst);
    if (inst->op == SpvOpLoopMerge) {
        inst->site = add_site(m, inst, (fl_spv_site){FL_SPV_CHECK_LOOP});
    } else if (image || fl_spv_is_memory_access(inst)) {
        if (fl_spv_trace(m, inst, &address))
            add_access(m, inst, &address);
        else
            gaps[FL_SPV_GAP_VARIABLE_POINTER] += image || is_buffer_pointer(m, inst->args[0]);
    } else if (!only_passes_pointer(m, inst)) {
        FL_SPV_EACH_ID (id, inst)
            gaps[FL_SPV_GAP_BULK] += is_buffer_pointer(m, *id);
    }
}

void fl_spv_find_sites(fl_spv_module *m) {
    fl_spv_visit(m, classify, NULL);
}
