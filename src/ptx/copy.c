/* copy.c: prints the original's instructions and their parts. Variables that must stay the original
 * module's turn into registers that hold their addresses, so constant memory is read as global
 * memory. */
#include "ptx/writer.h"

const char *fl_register_text(fl_writer *w, const fl_register *reg) {
    return reg->scoped ? fl_format(w, "%%fl_s%u", reg->number)
                       : fl_format(w, "%.*s", FL_SPAN(reg->name));
}

const char *fl_token_text(fl_writer *w, const fl_token *token) {
    if (token->reg && !token->text.size)
        return fl_register_text(w, token->reg);
    if (token->reg)
        return fl_format(w, "%s%.*s", fl_register_text(w, token->reg), FL_SPAN(token->text));
    if (token->label)
        return fl_format(w, "$L%u", token->label - 1);
    const fl_ptx_info *info = &w->kernel->info;
    for (uint32_t i = 0; token->symbol && i < info->variables.count; i++)
        if (info->variables.items[i] == token->symbol->name)
            return fl_format(w, "%%fl_v%u", i);
    return fl_format(w, "%.*s", FL_SPAN(token->text));
}

const char *fl_function_name(fl_writer *w, const fl_function *f) {
    return f->copy_depth ? fl_format(w, "%s$fl%u", f->symbol->name, f->index) : f->symbol->name;
}

const char *fl_operand_text(fl_writer *w, const fl_operand *operand) {
    const char *text = "";
    for (uint32_t i = 0; i < operand->count; i++)
        text = fl_format(w, "%s%s", text, fl_token_text(w, &operand->tokens[i]));
    return text;
}

const char *fl_base_text(fl_writer *w, const fl_operand *operand) {
    return operand->base ? fl_token_text(w, operand->base) : "0";
}

const char *fl_guard_text(fl_writer *w, const fl_inst *inst, bool opposite) {
    return fl_format(w, "%s%s", inst->guard.negated != opposite ? "!" : "",
                     fl_base_text(w, &inst->guard));
}

const char *fl_guard_prefix(fl_writer *w, const fl_inst *inst) {
    return inst->guard.count ? fl_format(w, "@%s ", fl_guard_text(w, inst, false)) : "";
}

const char *fl_and_runs(fl_writer *w, const fl_inst *inst, const char *predicate) {
    return inst->guard.count
               ? fl_compute(w, 1, "and.pred", "%s, %s", predicate, fl_guard_text(w, inst, false))
               : predicate;
}

const char *fl_or_skipped(fl_writer *w, const fl_inst *inst, const char *predicate) {
    return inst->guard.count
               ? fl_compute(w, 1, "or.pred", "%s, %s", predicate, fl_guard_text(w, inst, true))
               : predicate;
}

/* Of an inlined line only the innermost is kept: the host has the rest in its table of sites. */
void fl_mark_place(fl_writer *w, const fl_ptx_place *place) {
    if (place && place->file && place != w->place)
        fl_put(w, "\t.loc %u %u %u\n", place->file_number, place->line, place->column);
    w->place = place;
}

/* The compiler does not wait for an atomic whose result is unused, but no longer sees that once
 * there are two copies of it. With a fence, it waits anyway. */
static bool is_reduction(const fl_writer *w, const fl_inst *inst) {
    const fl_value *result =
        inst->op == FL_OP_ATOM && inst->access_count ? fl_operand_value(inst->operands) : NULL;
    return result && !result->used && !w->kernel->has_fence &&
           !fl_ptx_has(inst, "cas exch acquire acq_rel ");
}

static void put_opcode(fl_writer *w, const fl_inst *inst) {
    fl_put(w, "%.*s", FL_SPAN(is_reduction(w, inst) ? ((fl_span){"red", 3}) : inst->name));
    for (fl_span modifier = inst->name; fl_ptx_next_modifier(inst, &modifier);) {
        if (fl_span_is(modifier, "const"))
            fl_put(w, inst->op == FL_OP_LD ? ".global.nc" : ".global");
        else
            fl_put(w, ".%.*s", FL_SPAN(modifier));
    }
}

static void put_operands(fl_writer *w, const fl_inst *inst, const char *more) {
    bool listed = more && inst->tokens[inst->token_count - 1].kind == ')';
    int previous = ',';
    uint32_t dropped = is_reduction(w, inst) ? inst->operands[0].count + 1 : 0;
    for (uint32_t i = inst->guard.count + dropped; i < inst->token_count - listed; i++) {
        const fl_token *token = &inst->tokens[i];
        bool apart = previous == ',' || (previous >= FL_TOKEN_WORD && token->kind >= FL_TOKEN_WORD);
        bool called = inst->callee && token->symbol == inst->callee->symbol;
        fl_put(w, "%s%s", apart ? " " : "",
               called ? fl_function_name(w, inst->callee) : fl_token_text(w, token));
        previous = token->kind;
    }
    if (more)
        fl_put(w, "%s%s)", !listed ? ", (" : previous == '(' ? "" : ", ", more);
}

void fl_copy_inst(fl_writer *w, const fl_inst *inst, const char *guard, const char *more) {
    if (inst->op == FL_OP_LABEL) {
        fl_put(w, "$L%u:\n", inst->index);
        return;
    }
    if (inst->op == FL_OP_DIRECTIVE) {
        fl_put(w, "\t%.*s\n", FL_SPAN(inst->opcode));
        return;
    }
    if (inst->op == FL_OP_TARGETS) {
        fl_put(w, "$L%u: .branchtargets", inst->index);
    } else {
        fl_mark_place(w, inst->place);
        fl_put(w, guard ? "\t@%s " : "\t%s", guard ? guard : fl_guard_prefix(w, inst));
        put_opcode(w, inst);
    }
    put_operands(w, inst, more);
    fl_put(w, ";\n");
}
