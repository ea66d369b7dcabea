/* operands.c: what the grammar says of each instruction. */
#include <string.h>

#include "spirv/module.h"

/* A letter for each operand: i id, l literal, s string, m memory operands; * repeats the last. */
typedef struct {
    const char *letters;
    uint16_t required, traits;
} opcode;

static const opcode *look_up(fl_spv_module *m, uint32_t op) {
    switch (op) {
#define FL_SPV_OPCODE(number, letters, required, traits)       \
    case number: {                                             \
        static const opcode row = {letters, required, traits}; \
        return &row;                                           \
    }
#include "spirv_opcodes.inc"
    default:
        fl_spv_fail(m, "the SPIR-V has an instruction that this build of faultline does not know");
    }
}

uint16_t fl_spv_traits(fl_spv_module *m, uint32_t op) {
    return look_up(m, op)->traits;
}

/* Returns the index after them. Each bit's parameter follows the mask, lowest bit first. */
static uint32_t classify_memory_operands(fl_spv_module *m, fl_spv_inst *inst, uint32_t at) {
    uint32_t mask = inst->args[at++];
    if (mask >= 2 * SpvMemoryAccessNonPrivatePointerMask)
        fl_spv_fail(m,
                    "the SPIR-V has a memory operand that this build of faultline does not know");
    at += (mask & SpvMemoryAccessAlignedMask) != 0;
    int scopes = __builtin_popcount(
        mask & (SpvMemoryAccessMakePointerAvailableMask | SpvMemoryAccessMakePointerVisibleMask));
    for (; scopes && at < inst->count; scopes--)
        inst->is_id[at++] = true;
    if (scopes || at > inst->count)
        fl_spv_damaged(m);
    return at;
}

/* Each case is a literal as wide as the selector, then a label. */
static void classify_switch(fl_spv_module *m, fl_spv_inst *inst) {
    uint32_t step = fl_spv_type_of(m, inst->args[0])->args[0] > 32 ? 3 : 2;
    if ((inst->count - 2) % step)
        fl_spv_damaged(m);
    inst->is_id[0] = true;
    for (uint32_t at = 1; at < inst->count; at += step)
        inst->is_id[at] = true;
}

void fl_spv_classify_operands(fl_spv_module *m, fl_spv_inst *inst) {
    const opcode *row = look_up(m, inst->op);
    if (inst->count < row->required || (inst->op == SpvOpPhi && inst->count % 2))
        fl_spv_damaged(m);
    if (inst->op == SpvOpSwitch) {
        classify_switch(m, inst);
        return;
    }
    const char *letter =
        inst->op == SpvOpCopyObject ? "i*" : row->letters; /* see fl_spv_is_bounded */
    for (uint32_t at = 0; at < inst->count && *letter; letter += letter[1] != '*') {
        if (*letter == 's')
            at += (uint32_t)strlen(fl_spv_string(m, inst, at)) / 4 + 1;
        else if (*letter == 'm')
            at = classify_memory_operands(m, inst, at);
        else
            inst->is_id[at++] = *letter == 'i';
    }
}
