/* inst.c: what an instruction's opcode and tokens mean. */
#include "ptx/ir.h"

static const char *const op_names[FL_OP_OTHER] = {
    [FL_OP_MOV] = "mov",   [FL_OP_ADD] = "add",     [FL_OP_SUB] = "sub", [FL_OP_MUL] = "mul",
    [FL_OP_MAD] = "mad",   [FL_OP_MUL24] = "mul24", [FL_OP_NEG] = "neg", [FL_OP_NOT] = "not",
    [FL_OP_ABS] = "abs",   [FL_OP_MIN] = "min",     [FL_OP_MAX] = "max", [FL_OP_DIV] = "div",
    [FL_OP_REM] = "rem",   [FL_OP_SHL] = "shl",     [FL_OP_SHR] = "shr", [FL_OP_AND] = "and",
    [FL_OP_OR] = "or",     [FL_OP_XOR] = "xor",     [FL_OP_BFE] = "bfe", [FL_OP_BFI] = "bfi",
    [FL_OP_POPC] = "popc", [FL_OP_CLZ] = "clz",     [FL_OP_CVT] = "cvt", [FL_OP_CVTA] = "cvta",
    [FL_OP_SETP] = "setp", [FL_OP_SELP] = "selp",   [FL_OP_LD] = "ld",   [FL_OP_LDU] = "ldu",
    [FL_OP_ST] = "st",     [FL_OP_ATOM] = "atom",   [FL_OP_RED] = "red", [FL_OP_BRA] = "bra",
    [FL_OP_BRX] = "brx",   [FL_OP_CALL] = "call",   [FL_OP_RET] = "ret", [FL_OP_EXIT] = "exit",
    [FL_OP_TRAP] = "trap"};

bool fl_ptx_next_modifier(const fl_inst *inst, fl_span *modifier) {
    const char *end = inst->opcode.at + inst->opcode.size;
    const char *at = modifier->at ? modifier->at + modifier->size + 1 : end; /* a label has none */
    if (at >= end)
        return false;
    const char *dot = memchr(at, '.', (size_t)(end - at));
    *modifier = (fl_span){at, (int)((dot ? dot : end) - at)};
    return true;
}

bool fl_ptx_has(const fl_inst *inst, const char *modifiers) {
    for (fl_span modifier = inst->name; fl_ptx_next_modifier(inst, &modifier);)
        if (fl_span_in(modifier, modifiers))
            return true;
    return false;
}

fl_state_space fl_ptx_inst_space(const fl_inst *inst) {
    for (fl_span modifier = inst->name; fl_ptx_next_modifier(inst, &modifier);)
        if (fl_ptx_space(modifier))
            return fl_ptx_space(modifier);
    return FL_IN_GENERIC;
}

static void decode_operand(fl_operand *operand) {
    const fl_token *at = operand->tokens;
    const fl_token *end = at + operand->count;
    operand->address = at < end && at->kind == '[';
    operand->negated = at < end && at->kind == '!';
    bool single = operand->count == 3 && at->kind == '{';
    at += operand->address || operand->negated || single;
    end -= operand->address || single;
    if (at < end && at->kind == FL_TOKEN_WORD)
        operand->base = at++;
    bool negative = false;
    for (; at < end && (at->kind == '+' || at->kind == '-'); at++)
        negative ^= at->kind == '-';
    uint64_t number = 0;
    bool numbered = at < end && at->kind == FL_TOKEN_NUMBER && fl_span_integer(at->text, &number);
    operand->offset = (int64_t)(negative ? -number : number);
    operand->simple = at + numbered == end && (numbered || operand->base) &&
                      !(operand->base && operand->base->reg && operand->base->text.size);
}

static void split_operands(fl_arena *arena, fl_inst *inst) {
    FL_ARRAY(fl_operand) operands = {0};
    int depth = 0;
    uint32_t start = inst->guard.count;
    for (uint32_t i = start; start < inst->token_count; i++) {
        int kind = i < inst->token_count ? inst->tokens[i].kind : 0;
        depth += (kind == '[' || kind == '{' || kind == '(');
        depth -= (kind == ']' || kind == '}' || kind == ')');
        if (!kind || (kind == ',' && !depth)) {
            decode_operand(FL_PUSH(arena, operands, (fl_operand){inst->tokens + start, i - start}));
            start = i + 1;
        }
    }
    inst->operands = operands.items;
    inst->operand_count = operands.count;
}

/* Taking a read for a write is safe: the register's value just counts as unknown afterwards. */
static bool writes_first_operand(const fl_inst *inst) {
    if (!inst->operand_count || inst->operands[0].address)
        return false;
    if (fl_span_in(inst->name, "bar barrier "))
        return fl_ptx_has(inst, "red ");
    if (inst->op == FL_OP_CALL)
        return inst->operands[0].tokens->kind == '(';
    return !fl_span_in(inst->name, "brx nanosleep stackrestore ");
}

void fl_ptx_decode(fl_arena *arena, fl_inst *inst) {
    inst->name = fl_span_stem(inst->opcode);
    for (inst->op = 0; inst->op < FL_OP_OTHER && !fl_span_is(inst->name, op_names[inst->op]);)
        inst->op++;
    for (fl_span modifier = inst->name; fl_ptx_next_modifier(inst, &modifier);)
        if (fl_ptx_type(modifier).bits)
            *(inst->type.bits ? &inst->source_type : &inst->type) = fl_ptx_type(modifier);
    inst->guard.tokens = inst->tokens;
    decode_operand(&inst->guard);
    split_operands(arena, inst);
    for (uint32_t i = 0; writes_first_operand(inst) && i < inst->operands[0].count; i++)
        inst->operands[0].tokens[i].written = inst->operands[0].tokens[i].reg;
}

bool fl_hides_a_call(const fl_inst *inst) {
    bool divides = inst->op == FL_OP_DIV || inst->op == FL_OP_REM;
    return (divides || fl_span_in(inst->name, "sqrt rcp rsqrt ")) &&
           (fl_ptx_has(inst, "rn rz rm rp ") ||
            (inst->type.bits == 64 && (divides || !fl_ptx_has(inst, "ftz "))));
}

static bool reads_clock(const fl_inst *inst) {
    FL_EACH_TOKEN (token, inst)
        if (fl_span_starts(token->text, "%clock") || fl_span_starts(token->text, "%globaltimer"))
            return true;
    return false;
}

bool fl_only_computes(const fl_inst *inst) {
    return inst->op <= FL_OP_SELP
               ? !reads_clock(inst)
               : fl_span_in(inst->name,
                            "fma rcp sqrt rsqrt sin cos ex2 lg2 tanh copysign testp set "
                            "slct prmt lop3 shf brev bfind sad dp4a dp2a mad24 ");
}

bool fl_is_integer_work(const fl_inst *inst) {
    return fl_only_computes(inst) && !fl_is_floating(inst) && !fl_ptx_has(inst, "cc ");
}

bool fl_is_barrier(const fl_inst *inst) {
    return fl_span_in(inst->name, "bar barrier ") && !fl_ptx_has(inst, "warp ");
}

const fl_inst *fl_ptx_definition(const fl_value *value) {
    const fl_inst *inst = value ? value->inst : NULL;
    return inst && !inst->guard.count && inst->operands[0].simple ? inst : NULL;
}

/* Follows `mov r, parameter` and additions of constants. */
static const fl_symbol *parameter_at(const fl_operand *address, int64_t *offset) {
    for (int steps = 0; steps < 8 && address->simple && address->base; steps++) {
        *offset += (int32_t)address->offset;
        if (address->base->symbol)
            return address->base->symbol->position ? address->base->symbol : NULL;
        const fl_inst *inst = fl_ptx_definition(address->base->value);
        if (inst && inst->op == FL_OP_ADD && inst->operand_count == 3 &&
            fl_is_number(&inst->operands[2]))
            *offset += (int32_t)inst->operands[2].offset;
        else if (!inst || inst->op != FL_OP_MOV || inst->operand_count != 2)
            return NULL;
        address = &inst->operands[1];
    }
    return NULL;
}

const fl_symbol *fl_ptx_parameter_read(const fl_value *value, int64_t *offset) {
    const fl_inst *inst = value->inst;
    if (!inst || inst->op != FL_OP_LD || inst->guard.count || inst->operand_count != 2 ||
        fl_ptx_inst_space(inst) != FL_IN_PARAM)
        return NULL;
    *offset = 0;
    for (const fl_token *token = inst->operands[0].tokens; token->value != value; token++)
        *offset += token->kind == ',' ? inst->type.bits / 8 : 0;
    const fl_symbol *parameter = parameter_at(&inst->operands[1], offset);
    bool inside =
        parameter && *offset >= 0 && (uint64_t)*offset + inst->type.bits / 8 <= parameter->size;
    return inside ? parameter : NULL;
}
