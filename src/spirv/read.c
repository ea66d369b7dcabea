/* read.c: words to a module. Checks what the passes rely on: every id that a function uses is
 * defined, once, and every block has a last instruction. */
#include <string.h>

#include "spirv/builder.h"
#include "spirv/passes.h"

enum { HEADER_WORDS = 5, NEWEST_VERSION = 0x10600 };

typedef struct {
    fl_spv_function *function;
    fl_spv_block *block;
} position;

static fl_spv_block *section_of(fl_spv_module *m, const fl_spv_inst *inst) {
    switch (inst->op) {
    case SpvOpCapability:
        return &m->capabilities;
    case SpvOpExtension:
        return &m->extensions;
    case SpvOpExtInstImport:
        return &m->imports;
    case SpvOpMemoryModel:
        return &m->memory_model;
    case SpvOpEntryPoint:
        return &m->entry_points;
    case SpvOpExecutionMode:
    case SpvOpExecutionModeId:
        return &m->modes;
    case SpvOpString:
    case SpvOpSource:
    case SpvOpSourceContinued:
    case SpvOpSourceExtension:
        return &m->strings;
    default:
        return &m->globals;
    }
}

static bool ends_block(const fl_spv_inst *inst) {
    switch ((uint32_t)inst->op) {
    case SpvOpBranch:
    case SpvOpBranchConditional:
    case SpvOpSwitch:
    case SpvOpReturn:
    case SpvOpReturnValue:
    case SpvOpKill:
    case SpvOpUnreachable:
    case SpvOpTerminateInvocation:
    case SpvOpEmitMeshTasksEXT:
    case SpvOpIgnoreIntersectionKHR:
    case SpvOpTerminateRayKHR:
    case FL_SPV_OP_ABORT:
        return true;
    default:
        return false;
    }
}

static void place(fl_spv_module *m, position *at, fl_spv_inst *inst) {
    bool structural = inst->op == SpvOpFunction || inst->op == SpvOpFunctionParameter ||
                      inst->op == SpvOpFunctionEnd || inst->op == SpvOpLabel;
    if (structural && (at->block || !at->function != (inst->op == SpvOpFunction)))
        fl_spv_damaged(m);
    if (inst->op == SpvOpDecorationGroup || inst->op == SpvOpGroupDecorate ||
        inst->op == SpvOpGroupMemberDecorate)
        fl_spv_fail(m, "the SPIR-V uses decoration groups");

    if (inst->traits & FL_SPV_ANNOTATION) {
        FL_PUSH(m->arena, fl_spv_info(m, inst->args[0])->notes, inst);
    } else if (at->block) {
        fl_spv_insert(at->block, NULL, inst);
        at->block = ends_block(inst) ? NULL : at->block;
    } else if (inst->op == SpvOpFunction) {
        at->function = fl_spv_new_function(m, inst);
    } else if (inst->op == SpvOpFunctionParameter) {
        FL_PUSH(m->arena, at->function->parameters, inst);
    } else if (inst->op == SpvOpFunctionEnd) {
        at->function = NULL;
    } else if (inst->op == SpvOpLabel) {
        at->block = fl_spv_new_block(m, at->function, NULL, inst->result);
    } else if (inst->op != SpvOpLine && inst->op != SpvOpNoLine &&
               inst->op != SpvOpModuleProcessed) {
        fl_spv_insert(section_of(m, inst), NULL, inst);
        fl_spv_intern(m, inst);
    }
}

static fl_spv_inst *decode(fl_spv_module *m, const uint32_t *words, uint32_t count) {
    uint32_t op = words[0] & SpvOpCodeMask;
    uint16_t traits = fl_spv_traits(m, op);
    uint32_t typed = (traits & FL_SPV_TYPED) != 0;
    uint32_t head = 1 + typed + ((traits & FL_SPV_RESULT) != 0);
    if (count < head)
        fl_spv_damaged(m);
    fl_id type = typed ? words[1] : 0;
    fl_id result = traits & FL_SPV_RESULT ? words[head - 1] : 0;
    if ((op == SpvOpCopyObject && count != head + 1) || (typed && !fl_spv_info(m, type)->def) ||
        (result && fl_spv_info(m, result)->def))
        fl_spv_damaged(m);
    return fl_spv_new_inst(m, op, type, result, words + head, count - head);
}

/* The literals in old debug information would be taken for ids. */
static void check_operands(fl_spv_module *m, fl_spv_inst *inst, void *context) {
    (void)context;
    if (fl_spv_is_old_debug_info(m, inst))
        return;
    FL_SPV_EACH_ID (id, inst) {
        const fl_spv_inst *def = fl_spv_def(m, *id);
        if (def->block && def->block->function && def->block->function != inst->block->function)
            fl_spv_damaged(m);
    }
}

void fl_spv_read(fl_spv_module *m, const void *code, size_t size) {
    size_t total = size / sizeof(uint32_t);
    if (size > FL_SPV_LARGEST_MODULE)
        fl_spv_fail(m, "the SPIR-V is larger than 64 MiB");
    const uint32_t *words = fl_arena_copy(m->arena, code, total, sizeof *words);
    if (size % sizeof *words || total < HEADER_WORDS || words[0] != SpvMagicNumber)
        fl_spv_fail(m, "the shader's code is not SPIR-V");
    m->version = words[1];
    m->generator = words[2];
    if (m->version > NEWEST_VERSION)
        fl_spv_fail(m, "the SPIR-V is newer than version 1.6");
    do
        fl_spv_new_id(m);
    while (m->ids.count < words[3]);

    position at = {0};
    uint32_t number = 0;
    for (size_t i = HEADER_WORDS; i < total;) {
        uint32_t count = words[i] >> SpvWordCountShift;
        if (!count || count > total - i)
            fl_spv_damaged(m);
        fl_spv_inst *inst = decode(m, words + i, count);
        inst->number = ++number;
        place(m, &at, inst);
        i += count;
    }
    if (at.function || !m->memory_model.first)
        fl_spv_damaged(m);
    fl_spv_visit(m, check_operands, NULL);
}
