/* report.c: what a shader does when it blocks an access. Every such access is counted in its site's
 * slot. One that is nearer to the buffer than all before it is also logged, up to a limit. */
#include <string.h>

#include "spirv/branch.h"
#include "spirv/channel_code.h"

enum { SITE, VALUES, BEYOND = VALUES + 4, COUNT, PARAMETER_COUNT };
enum { SAMPLE_WORDS = sizeof(fl_channel_sample) / sizeof(uint32_t) };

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
    fl_id value = fl_spv_op(b, SpvOpLoad, type, variable);
    for (uint32_t i = 0; i < count; i++) {
        fl_id part =
            count > 1 ? fl_spv_op(b, SpvOpCompositeExtract, fl_spv_def(m, type)->args[0], value, i)
                      : value;
        words[i] = position ? fl_spv_op(b, SpvOpConvertFToU, uint, part) : fl_spv_as_uint(b, part);
    }
}

static void read_invocation(fl_spv_builder *b, fl_id *words) {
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
        read_built_in(b, SpvBuiltInGlobalInvocationId, 3, words);
    }
}

static fl_id atomic(fl_spv_builder *b, SpvOp op, fl_id address, fl_id word, uint32_t member,
                    fl_id value) {
    fl_spv_module *m = b->m;
    /* Under the Vulkan memory model, device scope needs a feature of its own. */
    fl_id scope =
        fl_spv_number(m, fl_spv_has_vulkan_model(m) ? SpvScopeQueueFamily : SpvScopeDevice);
    fl_id relaxed = fl_spv_number(m, SpvMemorySemanticsMaskNone);
    fl_id pointer =
        fl_spv_emit_element(b, FL_SPV_WORDS, address, fl_spv_math_n(b, SpvOpIAdd, word, member));
    return fl_spv_op(b, op, fl_spv_uint(m), pointer, scope, relaxed, value);
}

static void emit_sample(fl_spv_builder *b, fl_id slots, const fl_id *parameters) {
    fl_spv_module *m = b->m;
    fl_id uint = fl_spv_uint(m);
    fl_id zero = fl_spv_number(m, 0);
    fl_id log = fl_spv_emit_read(b, FL_SPV_READ_CELLS, slots, zero);
    fl_id ticket = atomic(b, SpvOpAtomicIAdd, log, zero, FL_SPV_WORD(fl_channel_log, tickets),
                          fl_spv_number(m, 1));
    fl_id words[SAMPLE_WORDS] = {[FL_SPV_WORD(fl_channel_sample, site)] = parameters[SITE]};
    memcpy(words + FL_SPV_WORD(fl_channel_sample, values), parameters + VALUES,
           (BEYOND - VALUES) * sizeof *words);
    words[FL_SPV_WORD(fl_channel_sample, shader)] = fl_spv_emit_read(
        b, FL_SPV_READ_WORDS, slots, fl_spv_number(m, FL_SPV_WORD(fl_channel_slots, shader)));
    fl_spv_split_words(b, fl_spv_emit_record(b), 2, words + FL_SPV_WORD(fl_channel_sample, record));
    read_invocation(b, words + FL_SPV_WORD(fl_channel_sample, invocation));
    fl_id *seal = &words[FL_SPV_WORD(fl_channel_sample, seal)];
    *seal = fl_spv_op(b, SpvOpNot, uint, ticket);
    for (const fl_id *word = words; word < seal; word++)
        *seal = fl_spv_math(b, SpvOpBitwiseXor, *seal, *word);

    fl_id first = fl_spv_math_n(b, SpvOpBitwiseAnd, ticket, FL_CHANNEL_LOG_SAMPLES - 1);
    first = fl_spv_math_n(b, SpvOpIMul, first, SAMPLE_WORDS / 4);
    for (uint32_t i = 0; i < SAMPLE_WORDS / 4; i++) {
        fl_id quad =
            fl_spv_emit(b, SpvOpCompositeConstruct, fl_spv_vector(m, uint, 4), words + 4 * i, 4);
        fl_id index =
            fl_spv_math_n(b, SpvOpIAdd, first, FL_SPV_WORD(fl_channel_log, samples) / 4 + i);
        fl_id pointer = fl_spv_emit_element(b, FL_SPV_QUADS, log, index);
        fl_spv_op(b, SpvOpStore, 0, pointer, quad, SpvMemoryAccessAlignedMask, 16);
    }
}

static void emit_body(fl_spv_builder *b, const fl_id *parameters) {
    fl_spv_module *m = b->m;
    fl_id one = fl_spv_number(m, 1);
    fl_id slots = fl_spv_emit_cell(b, FL_CHANNEL_SLOTS_ROW);
    fl_id slot = fl_spv_emit_slot_word(b, parameters[SITE], 0);
    atomic(b, SpvOpAtomicIAdd, slots, slot, FL_SPV_WORD(fl_channel_slot, count), parameters[COUNT]);
    fl_id alone = fl_spv_math(b, SpvOpIEqual, parameters[COUNT], one);
    fl_id farthest = fl_spv_select(b, alone, parameters[BEYOND], fl_spv_number(m, FL_CHANNEL_FAR));
    atomic(b, SpvOpAtomicUMax, slots, slot, FL_SPV_WORD(fl_channel_slot, farthest), farthest);
    fl_id nearness = fl_spv_op(b, SpvOpNot, fl_spv_uint(m), parameters[BEYOND]);
    fl_id before =
        atomic(b, SpvOpAtomicUMax, slots, slot, FL_SPV_WORD(fl_channel_slot, nearest), nearness);
    fl_spv_builder nearer = fl_spv_emit_if(b, fl_spv_math(b, SpvOpULessThan, before, nearness)).yes;
    fl_id logged =
        atomic(&nearer, SpvOpAtomicIAdd, slots, slot, FL_SPV_WORD(fl_channel_slot, logged), one);
    fl_spv_builder room = fl_spv_emit_if(&nearer, fl_spv_math_n(&nearer, SpvOpULessThan, logged,
                                                                FL_CHANNEL_SAMPLES_A_SITE))
                              .yes;
    emit_sample(&room, slots, parameters);
}

static fl_id make_function(fl_spv_module *m) {
    fl_id parameters[PARAMETER_COUNT];
    fl_spv_builder b = fl_spv_start_function(m, fl_spv_void(m), parameters, PARAMETER_COUNT);
    emit_body(&b, parameters);
    fl_spv_emit(&b, SpvOpReturn, 0, NULL, 0);
    return b.block->function->header->result;
}

void fl_spv_emit_failure(fl_spv_builder *b, const fl_spv_failure *failure) {
    fl_spv_module *m = b->m;
    if (!m->channel->report)
        m->channel->report = make_function(m);
    const fl_id *values = failure->values;
    fl_id count = failure->count ? failure->count : fl_spv_number(m, 1);
    fl_spv_op(b, SpvOpFunctionCall, fl_spv_void(m), m->channel->report, failure->site, values[0],
              values[1], values[2], values[3], failure->beyond, count);
}
