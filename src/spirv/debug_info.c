/* debug_info.c: gives each instruction its place in the source, lists the sources and functions,
 * and removes the debug instructions, which the later passes would otherwise have to keep valid. */
#include <spirv/unified1/NonSemanticShaderDebugInfo100.h>
#include <string.h>

#include "base/text.h"
#include "spirv/passes.h"

#define DEBUG_INFO(name) NonSemanticShaderDebugInfo100Debug##name
enum { OPERANDS = 2 }; /* an extended instruction's own operands start here */
enum { GENERATOR_GLSLANG = 8, GENERATOR_SHADERC = 13 };

typedef struct {
    fl_spv_module *m;
    const char **kept;   /* by id: the copy of an OpString that outlives the module */
    FL_ARRAY(char) text; /* of the last source */
} reader;

static const char *string_at(reader *r, fl_id id) {
    const char *text = fl_spv_string(r->m, fl_spv_def(r->m, id), 0);
    if (!r->kept[id])
        r->kept[id] = fl_arena_string(&r->m->result->arena, text);
    return r->kept[id];
}

static bool is_debug_info(fl_spv_module *m, const fl_spv_inst *inst, uint32_t instruction) {
    return inst->args[1] == instruction &&
           fl_spv_is_extended(m, inst, "NonSemantic.Shader.DebugInfo");
}

static void finish_source(reader *r) {
    fl_spv_result *result = r->m->result;
    if (r->text.count && result->sources.count) {
        FL_PUSH(r->m->arena, r->text, 0);
        result->sources.items[result->sources.count - 1].text =
            fl_arena_string(&result->arena, r->text.items);
    }
    r->text.count = 0;
}

static void start_source(reader *r, fl_id file) {
    finish_source(r);
    const char *name = string_at(r, file);
    FL_PUSH(&r->m->result->arena, r->m->result->sources, (fl_spv_source){.file = name});
}

static void add_text(reader *r, const fl_spv_inst *inst, uint32_t first) {
    for (const char *text = fl_spv_string(r->m, inst, first); *text; text++)
        FL_PUSH(r->m->arena, r->text, *text);
}

static void read_sources(reader *r) {
    fl_spv_module *m = r->m;
    FL_SPV_EACH_INST (inst, &m->strings) {
        if (inst->op == SpvOpSource && inst->count > 2)
            start_source(r, inst->args[2]);
        if (inst->op == SpvOpSource && inst->count > 3)
            add_text(r, inst, 3);
        if (inst->op == SpvOpSourceContinued)
            add_text(r, inst, 0);
    }
    FL_SPV_EACH_INST (inst, &m->globals) {
        if (is_debug_info(m, inst, DEBUG_INFO(Source))) {
            start_source(r, inst->args[OPERANDS]);
            if (inst->count > OPERANDS + 1)
                add_text(r, fl_spv_def(m, inst->args[OPERANDS + 1]), 0);
        } else if (is_debug_info(m, inst, DEBUG_INFO(SourceContinued))) {
            add_text(r, fl_spv_def(m, inst->args[OPERANDS]), 0);
        }
    }
    finish_source(r);
}

/* A file that only #line names is a source too, for --only and --skip. */
static const char *file_at(reader *r, fl_id id) {
    fl_spv_def(r->m, id);
    if (!r->kept[id])
        start_source(r, id);
    return r->kept[id];
}

/* glslang appends the parameter types, and dxc puts "src." before the entry point. */
static const char *add_function(fl_spv_module *m, const char *name) {
    if (!name)
        return NULL;
    char *plain = fl_arena_string(&m->result->arena, name + (fl_has_prefix(name, "src.") ? 4 : 0));
    plain[strcspn(plain, "(")] = 0;
    return *FL_PUSH(&m->result->arena, m->result->functions, plain);
}

/* After inlining, only the scope says which function an instruction came from. */
static const char *function_of_scope(reader *r, fl_id id, const char *otherwise) {
    fl_spv_module *m = r->m;
    for (unsigned depth = 0; depth < FL_SPV_DEEPEST; depth++) {
        const fl_spv_inst *scope = fl_spv_def(m, id);
        if (is_debug_info(m, scope, DEBUG_INFO(Function))) {
            if (!r->kept[id])
                r->kept[id] = add_function(m, string_at(r, scope->args[OPERANDS]));
            return r->kept[id];
        }
        if (is_debug_info(m, scope, DEBUG_INFO(LexicalBlock)))
            id = scope->args[OPERANDS + 3];
        else if (is_debug_info(m, scope, DEBUG_INFO(LexicalBlockDiscriminator)))
            id = scope->args[OPERANDS + 2];
        else
            break;
    }
    return otherwise;
}

/* False if the instruction says nothing about the place. */
static bool move_place(reader *r, const fl_spv_inst *inst, const char *function,
                       fl_spv_place *place) {
    fl_spv_module *m = r->m;
    const uint32_t *args = inst->args + OPERANDS;
    if (inst->op == SpvOpLine) {
        *place = (fl_spv_place){place->function, file_at(r, inst->args[0]), inst->args[1],
                                inst->args[2]};
    } else if (is_debug_info(m, inst, DEBUG_INFO(Line))) {
        place->file = file_at(r, fl_spv_def(m, args[0])->args[OPERANDS]);
        place->line = fl_spv_def(m, args[1])->args[0];
        place->column = fl_spv_def(m, args[3])->args[0];
    } else if (inst->op == SpvOpNoLine || is_debug_info(m, inst, DEBUG_INFO(NoLine))) {
        *place = (fl_spv_place){place->function};
    } else if (is_debug_info(m, inst, DEBUG_INFO(Scope))) {
        place->function = function_of_scope(r, args[0], function);
    } else {
        return false;
    }
    return true;
}

static bool only_describes(fl_spv_module *m, const fl_spv_inst *inst) {
    if (fl_spv_is_extended(m, inst, "NonSemantic.DebugPrintf") ||
        fl_spv_is_extended(m, inst, "NonSemantic.DebugBreak"))
        return false;
    return fl_spv_is_extended(m, inst, "NonSemantic.") || fl_spv_is_old_debug_info(m, inst);
}

static void read_places(reader *r, fl_spv_function *function) {
    fl_spv_module *m = r->m;
    const char *name = fl_spv_name(m, function->header->result);
    name = add_function(m, name || function != m->entry ? name : m->options->entry_point);
    /* A line ends with its block, but glslang does not repeat it while it stays on that line. */
    uint32_t tool = m->generator >> 16;
    bool carries_over = tool == GENERATOR_GLSLANG || tool == GENERATOR_SHADERC;
    fl_spv_place place = {name};
    FL_SPV_EACH_BLOCK (block, function) {
        const fl_spv_place *shared = NULL;
        if (!carries_over)
            place = (fl_spv_place){name};
        FL_SPV_EACH_INST (inst, block) {
            bool moved = move_place(r, inst, name, &place);
            if (moved || !shared)
                shared = fl_arena_copy(m->arena, &place, 1, sizeof place);
            if (moved || only_describes(m, inst))
                fl_spv_remove(inst);
            inst->place = shared;
        }
    }
}

void fl_spv_take_debug_info(fl_spv_module *m) {
    reader r = {m, FL_NEW(m->arena, const char *, m->ids.count)};
    read_sources(&r);
    for (fl_spv_function *function = m->functions; function; function = function->next)
        read_places(&r, function);
    FL_SPV_EACH_INST (inst, &m->globals)
        if (only_describes(m, inst))
            fl_spv_remove(inst);
}
