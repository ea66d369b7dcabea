#include "spirv/module.h"

#include <spirv/unified1/GLSL.std.450.h>
#include <string.h>

#include "base/text.h"

enum { MOST_IDS = 0x3fffff }; /* the limit that every driver accepts */

void fl_spv_fail(fl_spv_module *m, const char *reason) {
    m->result->failure = reason;
    longjmp(*m->arena->exhausted, 1);
}

void fl_spv_damaged(fl_spv_module *m) {
    fl_spv_fail(m, "the SPIR-V is damaged");
}

void fl_spv_spend(fl_spv_module *m, uint64_t steps) {
    if (steps > m->fuel)
        fl_spv_fail(m, "the shader is too complex to analyse");
    m->fuel -= steps;
}

void fl_spv_check_depth(fl_spv_module *m, unsigned depth) {
    fl_spv_spend(m, 1);
    if (depth > FL_SPV_DEEPEST)
        fl_spv_fail(m, "the shader's types or calls are nested too deeply");
}

fl_id fl_spv_new_id(fl_spv_module *m) {
    if (m->ids.count >= MOST_IDS)
        fl_spv_fail(m, "the shader has too many ids");
    FL_PUSH(m->arena, m->ids, NULL);
    return m->ids.count - 1;
}

fl_spv_id *fl_spv_info(fl_spv_module *m, fl_id id) {
    if (!id || id >= m->ids.count)
        fl_spv_damaged(m);
    if (!m->ids.items[id])
        m->ids.items[id] = FL_NEW(m->arena, fl_spv_id, 1);
    return m->ids.items[id];
}

fl_spv_inst *fl_spv_def(fl_spv_module *m, fl_id id) {
    fl_spv_inst *def = fl_spv_info(m, id)->def;
    if (!def)
        fl_spv_damaged(m);
    return def;
}

fl_spv_inst *fl_spv_type_of(fl_spv_module *m, fl_id value) {
    return fl_spv_def(m, fl_spv_def(m, value)->type);
}

fl_id fl_spv_pointee_of(fl_spv_module *m, fl_id pointer) {
    return fl_spv_type_of(m, pointer)->args[1];
}

const fl_spv_inst *fl_spv_component_type(fl_spv_module *m, fl_id type) {
    const fl_spv_inst *whole = fl_spv_def(m, type);
    return whole->op == SpvOpTypeVector ? fl_spv_def(m, whole->args[0]) : whole;
}

fl_spv_block *fl_spv_block_of(fl_spv_module *m, fl_id label) {
    const fl_spv_inst *def = fl_spv_def(m, label);
    if (def->op != SpvOpLabel)
        fl_spv_damaged(m);
    return def->block;
}

fl_spv_function *fl_spv_function_of(fl_spv_module *m, fl_id function) {
    fl_spv_function *found = fl_spv_info(m, function)->function;
    if (!found || !found->first)
        fl_spv_damaged(m);
    return found;
}

const char *fl_spv_string(fl_spv_module *m, const fl_spv_inst *inst, uint32_t first) {
    if (first >= inst->count ||
        !memchr(inst->args + first, 0, (inst->count - first) * sizeof(uint32_t)))
        fl_spv_damaged(m);
    return (const char *)(inst->args + first);
}

void fl_spv_change(fl_spv_module *m, fl_spv_inst *inst, SpvOp op, const uint32_t *args,
                   size_t count) {
    if (count > UINT16_MAX - 3)
        fl_spv_fail(m, "an instruction would grow too long");
    size_t room = FL_MAX(count, FL_SPV_SAFE_ARGS);
    uint32_t *words = fl_arena_alloc(m->arena, room, sizeof *words + sizeof(bool));
    if (count)
        memcpy(words, args, count * sizeof *args);
    inst->op = (uint16_t)op;
    inst->traits = fl_spv_traits(m, op);
    inst->count = (uint32_t)count;
    inst->args = words;
    inst->is_id = (bool *)(words + room);
    fl_spv_classify_operands(m, inst);
}

fl_spv_inst *fl_spv_new_inst(fl_spv_module *m, SpvOp op, fl_id type, fl_id result,
                             const uint32_t *args, size_t count) {
    fl_spv_inst *inst = FL_NEW(m->arena, fl_spv_inst, 1);
    inst->type = type;
    inst->result = result;
    fl_spv_change(m, inst, op, args, count);
    if (inst->traits & FL_SPV_RESULT)
        fl_spv_info(m, result)->def = inst;
    return inst;
}

void fl_spv_insert(fl_spv_block *block, fl_spv_inst *before, fl_spv_inst *inst) {
    inst->block = block;
    inst->next = before;
    inst->prev = before ? before->prev : block->last;
    *(inst->prev ? &inst->prev->next : &block->first) = inst;
    *(before ? &before->prev : &block->last) = inst;
}

void fl_spv_remove(fl_spv_inst *inst) {
    *(inst->prev ? &inst->prev->next : &inst->block->first) = inst->next;
    *(inst->next ? &inst->next->prev : &inst->block->last) = inst->prev;
}

fl_spv_block *fl_spv_new_block(fl_spv_module *m, fl_spv_function *function, fl_spv_block *after,
                               fl_id label) {
    fl_spv_block *block = FL_NEW(m->arena, fl_spv_block, 1);
    block->label = fl_spv_new_inst(m, SpvOpLabel, 0, label ? label : fl_spv_new_id(m), NULL, 0);
    block->label->block = block;
    block->function = function;
    block->prev = after ? after : function->last;
    block->next = after ? after->next : NULL;
    *(block->prev ? &block->prev->next : &function->first) = block;
    *(block->next ? &block->next->prev : &function->last) = block;
    return block;
}

void fl_spv_append_function(fl_spv_module *m, fl_spv_function *function) {
    function->next = NULL;
    *(m->last_function ? &m->last_function->next : &m->functions) = function;
    m->last_function = function;
}

fl_spv_function *fl_spv_new_function(fl_spv_module *m, fl_spv_inst *header) {
    fl_spv_function *function = FL_NEW(m->arena, fl_spv_function, 1);
    function->header = header;
    fl_spv_info(m, header->result)->function = function;
    fl_spv_append_function(m, function);
    return function;
}

void fl_spv_visit_function(fl_spv_module *m, fl_spv_function *function, fl_spv_visitor *visit,
                           void *context) {
    FL_SPV_EACH_BLOCK (block, function) {
        for (fl_spv_inst *inst = block->first, *next; inst; inst = next) {
            next = inst->next;
            visit(m, inst, context);
        }
    }
}

void fl_spv_visit(fl_spv_module *m, fl_spv_visitor *visit, void *context) {
    for (fl_spv_function *function = m->functions; function; function = function->next)
        fl_spv_visit_function(m, function, visit, context);
}

fl_spv_blocks fl_spv_blocks_of(fl_spv_module *m, const fl_spv_function *function) {
    fl_spv_blocks blocks = {0};
    FL_SPV_EACH_BLOCK (block, function)
        FL_PUSH(m->arena, blocks, block);
    return blocks;
}

bool fl_spv_may_end_invocation(const fl_spv_inst *inst) {
    return inst->op == SpvOpKill || inst->op == SpvOpTerminateInvocation ||
           inst->op == SpvOpDemoteToHelperInvocation || inst->op == SpvOpEmitMeshTasksEXT ||
           inst->op == SpvOpIgnoreIntersectionKHR || inst->op == SpvOpTerminateRayKHR ||
           inst->op == SpvOpReportIntersectionKHR || (uint32_t)inst->op == FL_SPV_OP_ABORT;
}

bool fl_spv_is_exit(const fl_spv_module *m, const fl_spv_inst *inst) {
    return fl_spv_may_end_invocation(inst) ||
           (inst->op == SpvOpReturn && inst->block->function == m->entry);
}

static const fl_spv_inst *find_note(fl_spv_module *m, fl_id id, SpvOp op, uint32_t at,
                                    uint32_t value) {
    const fl_spv_id *info = fl_spv_info(m, id);
    fl_spv_spend(m, info->notes.count / 8);
    FL_EACH (note, info->notes)
        if ((*note)->op == op && (*note)->args[at] == value)
            return *note;
    return NULL;
}

const uint32_t *fl_spv_decoration(fl_spv_module *m, fl_id id, SpvDecoration decoration) {
    const fl_spv_inst *note = find_note(m, id, SpvOpDecorate, 1, decoration);
    return note ? note->args + 2 : NULL;
}

bool fl_spv_member_has(fl_spv_module *m, fl_id type, SpvDecoration decoration) {
    return find_note(m, type, SpvOpMemberDecorate, 2, decoration);
}

const char *fl_spv_name(fl_spv_module *m, fl_id id) {
    const fl_spv_inst *note = find_note(m, id, SpvOpName, 0, id);
    const char *name = note ? fl_spv_string(m, note, 1) : "";
    return *name ? name : NULL;
}

bool fl_spv_has_capability(const fl_spv_module *m, uint32_t capability) {
    FL_SPV_EACH_INST (inst, &m->capabilities)
        if (inst->args[0] == capability)
            return true;
    return false;
}

bool fl_spv_is_extended(fl_spv_module *m, const fl_spv_inst *inst, const char *prefix) {
    enum { EXT_INST_WITH_FORWARD_REFS = 4433 }; /* which the oldest headers lack */
    return (inst->op == SpvOpExtInst || inst->op == EXT_INST_WITH_FORWARD_REFS) &&
           fl_has_prefix(fl_spv_string(m, fl_spv_def(m, inst->args[0]), 0), prefix);
}

bool fl_spv_is_old_debug_info(fl_spv_module *m, const fl_spv_inst *inst) {
    return fl_spv_is_extended(m, inst, "DebugInfo") ||
           fl_spv_is_extended(m, inst, "OpenCL.DebugInfo");
}

bool fl_spv_is_glsl(fl_spv_module *m, const fl_spv_inst *inst) {
    return fl_spv_is_extended(m, inst, "GLSL.std.450");
}

bool fl_spv_is_clamp(fl_spv_module *m, const fl_spv_inst *inst) {
    return fl_spv_is_glsl(m, inst) && inst->args[1] >= GLSLstd450UMin &&
           inst->args[1] <= GLSLstd450SClamp;
}
