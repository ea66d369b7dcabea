/* rewrite.c: writes a module with one kernel, its functions, and the checks that it needs. */
#include <inttypes.h>
#include <stdlib.h>

#include "ptx/writer.h"

enum { VERSION_WITH_HINTS = 90 };

static void write_prologue(fl_writer *w) {
    const fl_ptx_info *info = &w->kernel->info;
    for (uint32_t i = 0; i < info->variables.count; i++)
        fl_emit(w, "ld.const.u64 %%fl_v%u, [" FL_PTX_SETUP "+%zu]", i,
                sizeof(fl_ptx_setup) + i * sizeof(uint64_t));
    for (int i = 0; i < 2; i++)
        fl_emit(w, "mov.b64 %%fl_c%d, 0x%" PRIx64, i, FL_NO_BOUNDS.start);
    fl_start_shadows(w);
    fl_choose_deferred(w);
    fl_start_reaches(w);
    fl_choose_fused(w);
    fl_flatten(w);
}

/* A limit on registers replaces the kernel's own, which the original has met already. */
static void write_directives(fl_writer *w, const fl_function *f) {
    uint32_t registers = f->symbol->entry ? w->tuning.registers : 0;
    const char *end = f->directives.at + f->directives.size;
    for (fl_lexer l = fl_lex(f->directives.at); l.kind && l.text.at < end;) {
        if (registers && fl_span_in(l.text, ".maxnreg .minnctapersm .maxnctapersm ")) {
            fl_lex_next(&l);
            fl_lex_number(&l);
            continue;
        }
        fl_put(w, "%c%.*s", l.kind == FL_TOKEN_DIRECTIVE ? '\n' : ' ', FL_SPAN(l.text));
        fl_lex_next(&l);
    }
    if (registers)
        fl_put(w, "\n.maxnreg %u", registers);
}

static void write_signature(fl_writer *w, const fl_function *f) {
    const char *after = f->name.at + f->name.size;
    fl_put(w, "\n%s%.*s%s%.*s%s%s\n\t", f->symbol->entry ? ".visible " : "",
           (int)(f->name.at - f->signature.at), f->signature.at, fl_function_name(w, f),
           (int)(f->signature.at + f->signature.size - after), after, f->has_parentheses ? "" : "(",
           f->parameters.count ? "," : "");
    fl_write_hidden_parameters(w, f);
    fl_put(w, "\n)");
    write_directives(w, f);
}

static void declare_family(fl_writer *w, const char *type, char letter, uint32_t count) {
    if (count)
        fl_emit(w, ".reg %s %%fl_%c<%u>", type, letter, count);
}

static void write_declarations(fl_writer *w) {
    const fl_function *f = w->f;
    FL_EACH (declaration, f->declarations)
        fl_put(w, "\t%.*s\n", FL_SPAN(*declaration));
    FL_EACH (reg, f->registers)
        fl_emit(w, ".reg %.*s %s", FL_SPAN((*reg)->type), fl_register_text(w, *reg));
    fl_declare_slots(w);
    declare_family(w, ".pred", 'p', w->predicate_count);
    declare_family(w, ".b16", 'h', w->half_count);
    declare_family(w, ".b32", 'r', w->narrow_count);
    declare_family(w, ".b64", 'd', w->wide_count);
    declare_family(w, ".b64", 'o', 3 * f->origins.count);
    declare_family(w, ".b64", 'n', 3 * f->origins.count);
    declare_family(w, ".b32", 'i', f->origins.count);
    declare_family(w, ".b32", 'j', f->origins.count);
    declare_family(w, ".b64", 'c', 2);
    declare_family(w, ".b64", 'v', w->kernel->info.variables.count);
    declare_family(w, ".b32", 'a', w->reaches.count);
    declare_family(w, ".b32", 'w', f->loops.count);
}

static void write_function(fl_writer *module, const fl_function *f) {
    fl_writer w = {module->arena, module->kernel, f, module->needs, module->tuning};
    fl_switch_to(&w, &w.hot);
    fl_find_shadows(&w);
    write_prologue(&w);
    fl_write_blocks(&w);
    if (fl_falls_through(f, f->block_count - 1))
        fl_emit(&w, "%s", fl_span_has(f->directives, ".noreturn") ? "trap" : "ret");

    fl_switch_to(&w, module->out);
    module->slot_bytes += w.slot_bytes;
    fl_write_slot_table(&w);
    write_signature(&w, f);
    fl_put(&w, "\n{\n");
    write_declarations(&w);
    fl_put(&w, "%s%s}\n", w.hot.items, w.cold.count ? w.cold.items : "");
}

static void write_global(fl_writer *w, const fl_symbol *symbol) {
    if (symbol->body || fl_ptx_is_bound(symbol))
        return;
    fl_span text = symbol->text;
    bool constant = fl_span_starts(text, ".const");
    if (constant)
        text = (fl_span){text.at + strlen(".const"), text.size - (int)strlen(".const")};
    fl_put(w, "%s%s%.*s;\n", symbol->external ? ".extern " : "", constant ? ".global" : "",
           FL_SPAN(text));
}

static void write_files(fl_writer *w) {
    FL_ARRAY(uint32_t) written = {0};
    FL_EACH (f, w->kernel->functions) {
        FL_EACH (inst, (*f)->insts) {
            bool known = !inst->place || !inst->place->file;
            for (uint32_t i = written.count; !known && i--;)
                known = written.items[i] == inst->place->file_number;
            if (known)
                continue;
            FL_PUSH(w->arena, written, inst->place->file_number);
            fl_put(w, ".file %u %s\n", inst->place->file_number,
                   fl_quote(w->arena, inst->place->file));
        }
    }
}

static void write_module(fl_writer *w) {
    const fl_ptx_kernel *k = w->kernel;
    uint32_t version = FL_MAX(k->module->version, w->tuning.hints ? VERSION_WITH_HINTS : 0);
    fl_put(w, ".version %u.%u\n.target %.*s\n.address_size 64\n\n", version / 10, version % 10,
           FL_SPAN(k->module->target));
    fl_put(w, ".visible .const .align 8 .b8 " FL_PTX_SETUP "[%zu];\n",
           sizeof(fl_ptx_setup) + k->info.variables.count * sizeof(uint64_t));
    fl_put(w, ".visible .global .align 8 .b8 " FL_PTX_TALLIES "[%zu];\n",
           FL_MAX(k->info.sites.count, 1) * sizeof(fl_ptx_tally));
    FL_EACH (symbol, k->globals)
        write_global(w, *symbol);
    for (uint32_t i = 1; i < k->functions.count; i++) {
        write_signature(w, k->functions.items[i]);
        fl_put(w, ";\n");
    }
    FL_EACH (f, k->functions)
        write_function(w, *f);
    write_files(w);
}

static char *write_text(fl_writer *w) {
    jmp_buf exhausted;
    char *volatile text = NULL;
    w->arena->exhausted = &exhausted;
    if (!setjmp(exhausted)) {
        write_module(w);
        text = strdup(w->hot.items);
    }
    w->arena->exhausted = NULL;
    return text;
}

fl_ptx_rewritten fl_ptx_rewrite(const fl_ptx_kernel *kernel, const uint8_t *needs,
                                fl_ptx_tuning tuning, fl_error *err) {
    if (kernel->info.obstacle) {
        fl_error_set(err, "%s", kernel->info.obstacle);
        return (fl_ptx_rewritten){0};
    }
    fl_arena arena = {.limit = 2ULL << 30};
    fl_writer w = {&arena, kernel, .needs = needs, tuning};
    w.out = &w.hot;
    char *text = write_text(&w);
    fl_arena_release(&arena);
    if (!text)
        fl_error_set(err, "its checked code needs more than 2 GiB");
    return (fl_ptx_rewritten){text, w.slot_bytes};
}
