/* write.c: a module to words. Names and decorations of ids that are gone are left out. */
#include <stdlib.h>
#include <string.h>

#include "spirv/channel_code.h"
#include "spirv/passes.h"

static void put(fl_spv_module *m, fl_ids *out, const fl_spv_inst *inst) {
    uint32_t operands = fl_spv_is_bounded(inst) ? 1 : inst->count;
    uint32_t count = 1 + !!inst->type + !!inst->result + operands;
    FL_PUSH(m->arena, *out, count << SpvWordCountShift | inst->op);
    if (inst->type)
        FL_PUSH(m->arena, *out, inst->type);
    if (inst->result) {
        FL_PUSH(m->arena, *out, inst->result);
        fl_spv_info(m, inst->result)->stamp = m->stamp;
    }
    for (uint32_t i = 0; i < operands; i++)
        FL_PUSH(m->arena, *out, inst->args[i]);
    if (inst->result && inst->result == m->channel->seat)
        m->result->seat_word = out->count - 1;
}

static void put_block(fl_spv_module *m, fl_ids *out, const fl_spv_block *block) {
    FL_SPV_EACH_INST (inst, block)
        put(m, out, inst);
}

static void put_function(fl_spv_module *m, fl_ids *out, const fl_spv_function *function) {
    put(m, out, function->header);
    FL_EACH (parameter, function->parameters)
        put(m, out, *parameter);
    FL_SPV_EACH_BLOCK (block, function) {
        put(m, out, block->label);
        put_block(m, out, block);
    }
    FL_PUSH(m->arena, *out, 1U << SpvWordCountShift | SpvOpFunctionEnd);
}

static void put_notes(fl_spv_module *m, fl_ids *out, bool names) {
    FL_EACH (info, m->ids) {
        if (!*info || (*info)->stamp != m->stamp)
            continue;
        FL_EACH (note, (*info)->notes)
            if (((*note)->op == SpvOpName || (*note)->op == SpvOpMemberName) == names)
                put(m, out, *note);
    }
}

static void put_entry_point(fl_spv_module *m, fl_ids *out) {
    fl_ids args = {0};
    FL_PUSH(m->arena, args, m->options->model);
    FL_PUSH(m->arena, args, m->entry->header->result);
    fl_spv_push_string(m, &args, m->options->entry_point);
    FL_EACH (variable, m->interface)
        FL_PUSH(m->arena, args, *variable);
    put(m, out, fl_spv_new_inst(m, SpvOpEntryPoint, 0, 0, args.items, args.count));
}

void fl_spv_write(fl_spv_module *m) {
    fl_ids head = {0};
    fl_ids body = {0};
    m->stamp++;
    put_block(m, &body, &m->globals);
    for (const fl_spv_function *function = m->functions; function; function = function->next)
        put_function(m, &body, function);

    const uint32_t header[] = {SpvMagicNumber, m->version, m->generator, m->ids.count, 0};
    for (size_t i = 0; i < FL_COUNT(header); i++)
        FL_PUSH(m->arena, head, header[i]);
    put_block(m, &head, &m->capabilities);
    put_block(m, &head, &m->extensions);
    put_block(m, &head, &m->imports);
    put_block(m, &head, &m->memory_model);
    put_entry_point(m, &head);
    put_block(m, &head, &m->modes);
    put_block(m, &head, &m->strings);
    put_notes(m, &head, true);
    put_notes(m, &head, false);

    uint32_t *words = calloc((size_t)head.count + body.count, sizeof *words);
    if (!words)
        longjmp(*m->arena->exhausted, 1);
    memcpy(words, head.items, head.count * sizeof *words);
    if (body.count)
        memcpy(words + head.count, body.items, body.count * sizeof *words);
    m->result->seat_word += m->channel->seat ? head.count : 0;
    m->result->words = words;
    m->result->word_count = (size_t)head.count + body.count;
}
