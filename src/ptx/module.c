/* module.c: reads the declarations of a module. Bodies wait until a kernel is launched. */
#include <stdlib.h>

#include "base/hash.h"
#include "ptx/ir.h"

uint64_t fl_ptx_name_key(uint64_t scope, fl_span name) {
    return fl_hash(scope, name.at, (size_t)name.size) | 1;
}

const fl_symbol *fl_ptx_symbol(const fl_ptx_module *module, fl_span name) {
    return fl_map_get((fl_map *)&module->symbols, fl_ptx_name_key(0, name));
}

const char *fl_ptx_file(const fl_ptx_module *module, uint32_t number) {
    return fl_map_get((fl_map *)&module->files, number + 1ULL);
}

static char *string_of(fl_arena *arena, fl_span span) {
    return memcpy(FL_NEW(arena, char, (size_t)span.size + 1), span.at, (size_t)span.size);
}

fl_type fl_ptx_type(fl_span word) {
    if (fl_span_is(word, "pred"))
        return (fl_type){1, 'p'};
    if (fl_span_in(word, "f16x2 bf16x2 tf32 u16x2 s16x2 "))
        return (fl_type){32, 'f'};
    if (fl_span_is(word, "bf16"))
        return (fl_type){16, 'f'};
    if (word.size > 1 && strchr("usbf", word.at[0]) &&
        fl_span_in((fl_span){word.at + 1, word.size - 1}, "8 16 32 64 128 "))
        return (fl_type){(uint8_t)strtoul(word.at + 1, NULL, 10), word.at[0]};
    return (fl_type){0};
}

fl_state_space fl_ptx_space(fl_span word) {
    static const char *const names[] = {[FL_IN_GLOBAL] = "global ",
                                        [FL_IN_SHARED] = "shared shared::cta ",
                                        [FL_IN_LOCAL] = "local ",
                                        [FL_IN_CONST] = "const ",
                                        [FL_IN_PARAM] = "param param::entry param::func ",
                                        [FL_IN_CLUSTER] = "shared::cluster "};
    for (fl_state_space space = 0; space < FL_COUNT(names); space++)
        if (names[space] && fl_span_in(word, names[space]))
            return space;
    return FL_IN_GENERIC;
}

bool fl_ptx_read_variable(fl_arena *arena, fl_lexer *l, fl_symbol *symbol) {
    uint64_t lanes = 1;
    bool pointee = false; /* what follows .ptr describes what it points to */
    while (l->kind == FL_TOKEN_DIRECTIVE) {
        fl_span word = fl_lex_next(l);
        word = (fl_span){word.at + 1, word.size - 1};
        uint32_t number = (uint32_t)fl_lex_number(l);
        pointee |= fl_span_is(word, "ptr");
        if (fl_lex_take(l, '('))
            fl_lex_skip_past(l, ')');
        if (fl_ptx_type(word).bits)
            symbol->size = fl_ptx_type(word).bits / 8;
        else if (fl_span_in(word, "v2 v4 "))
            lanes = (uint64_t)(word.at[1] - '0');
        else if (!pointee && fl_span_is(word, "align"))
            symbol->align = number;
        else if (!pointee && fl_ptx_space(word))
            symbol->space = fl_ptx_space(word);
    }
    if (l->kind != FL_TOKEN_WORD)
        return false;
    symbol->name = string_of(arena, fl_lex_next(l));
    symbol->size *= lanes;
    if (!symbol->align)
        symbol->align = (uint32_t)FL_MAX(symbol->size, 1);
    while (fl_lex_take(l, '[')) {
        symbol->size *= fl_lex_number(l);
        if (!fl_lex_take(l, ']'))
            return false;
    }
    return true;
}

static void put(fl_ptx_module *m, fl_map *map, uint64_t key, void *value) {
    if (!fl_map_put(map, key, value))
        longjmp(*m->arena.exhausted, 1);
}

static void declare(fl_ptx_module *m, fl_symbol *symbol) {
    fl_span name = fl_span_of(symbol->name);
    const fl_symbol *known = fl_ptx_symbol(m, name);
    symbol->module_scope = true;
    if (!known || !known->body)
        put(m, &m->symbols, fl_ptx_name_key(0, name), symbol);
    if (symbol->entry && symbol->body)
        FL_PUSH(&m->arena, m->kernels, symbol);
}

static bool read_function(fl_ptx_module *m, fl_lexer *l, fl_symbol *symbol) {
    symbol->function = true;
    symbol->entry = fl_span_is(fl_lex_next(l), ".entry");
    int depth = 0;
    for (bool pragma = false; l->kind && l->kind != '{' && (l->kind != ';' || pragma);) {
        depth += (l->kind == '(') - (l->kind == ')');
        if (!depth && l->kind == FL_TOKEN_WORD && !symbol->name)
            symbol->name = string_of(&m->arena, l->text);
        pragma = fl_span_is(l->text, ".pragma") || (pragma && l->kind != ';');
        fl_lex_next(l);
    }
    symbol->text = fl_lex_since(l, symbol->text.at);
    symbol->body = l->kind == '{' ? l->text.at : NULL;
    return symbol->name && (symbol->body ? fl_lex_skip_block(l) : fl_lex_take(l, ';'));
}

static bool read_declaration(fl_ptx_module *m, fl_lexer *l) {
    fl_symbol *symbol = FL_NEW(&m->arena, fl_symbol, 1);
    symbol->external = fl_span_is(l->text, ".extern");
    if (fl_span_in(l->text, ".extern .visible .weak .common "))
        fl_lex_next(l);
    symbol->text = l->text;
    if (fl_span_in(l->text, ".entry .func ")) {
        if (!read_function(m, l, symbol))
            return false;
    } else {
        if (!fl_ptx_read_variable(&m->arena, l, symbol))
            return false;
        symbol->initialised = l->kind == '=';
        while (l->kind && l->kind != ';')
            if (l->kind != '{' || !fl_lex_skip_block(l))
                fl_lex_next(l);
        symbol->text = fl_lex_since(l, symbol->text.at);
        if (!fl_lex_take(l, ';'))
            return false;
    }
    declare(m, symbol);
    return true;
}

static bool read_file(fl_ptx_module *m, fl_lexer *l) {
    uint64_t number = (uint32_t)fl_lex_number(l);
    if (l->kind != FL_TOKEN_STRING)
        return false;
    put(m, &m->files, number + 1, fl_unquote(&m->arena, fl_lex_next(l)));
    while (fl_lex_take(l, ','))
        fl_lex_number(l);
    return true;
}

/* The names of inlined functions, as labelled lists of bytes. */
static bool read_strings(fl_ptx_module *m, fl_lexer *l) {
    while (l->kind && l->kind != '}') {
        if (l->kind != FL_TOKEN_WORD) {
            fl_lex_next(l);
            continue;
        }
        uint64_t key = fl_ptx_name_key(0, fl_lex_next(l));
        FL_ARRAY(char) text = {0};
        for (; l->kind && l->kind != FL_TOKEN_WORD && l->kind != '}'; fl_lex_next(l))
            if (l->kind == FL_TOKEN_NUMBER)
                FL_PUSH(&m->arena, text, (char)strtoul(l->text.at, NULL, 0));
        FL_PUSH(&m->arena, text, 0);
        put(m, &m->strings, key, text.items);
    }
    return fl_lex_take(l, '}');
}

static uint32_t version_of(fl_span text) {
    uint64_t major;
    uint64_t minor;
    return text.size >= 3 && text.at[text.size - 2] == '.' &&
                   fl_span_integer((fl_span){text.at, text.size - 2}, &major) &&
                   fl_span_integer((fl_span){text.at + text.size - 1, 1}, &minor)
               ? (uint32_t)(10 * major + minor)
               : 0;
}

static bool read_statement(fl_ptx_module *m, fl_lexer *l) {
    if (fl_lex_take_word(l, ".version")) {
        m->version = version_of(fl_lex_next(l));
    } else if (fl_lex_take_word(l, ".target")) {
        m->target = fl_lex_next(l);
        if (fl_span_starts(m->target, "sm_"))
            m->architecture = (uint32_t)strtoul(m->target.at + strlen("sm_"), NULL, 10);
        while (fl_lex_take(l, ','))
            m->debug |= fl_span_is(fl_lex_next(l), "debug");
    } else if (fl_lex_take_word(l, ".address_size")) {
        return fl_lex_number(l) == 64;
    } else if (fl_lex_take_word(l, ".file")) {
        return read_file(m, l);
    } else if (fl_lex_take_word(l, ".section")) {
        if (fl_span_is(fl_lex_next(l), ".debug_str"))
            return read_strings(m, l);
        return l->kind == '{' && fl_lex_skip_block(l);
    } else if (fl_span_in(l->text, ".pragma .alias ")) {
        fl_lex_skip_past(l, ';');
    } else {
        return l->kind == FL_TOKEN_DIRECTIVE && read_declaration(m, l);
    }
    return true;
}

static bool read_module(fl_ptx_module *m, const char *text, fl_error *err) {
    jmp_buf exhausted;
    m->arena.exhausted = &exhausted;
    if (setjmp(exhausted))
        return fl_fail(err, "out of memory");
    for (fl_lexer l = fl_lex(text); l.kind;) {
        const char *start = l.text.at;
        if (!read_statement(m, &l))
            return fl_fail(err, FL_UNREADABLE(start));
    }
    return (m->version && m->target.size) || fl_fail(err, "the PTX has no version or target");
}

fl_ptx_module *fl_ptx_open(const char *text, fl_error *err) {
    fl_ptx_module *m = calloc(1, sizeof *m);
    if (m ? read_module(m, text, err) : fl_fail(err, "out of memory"))
        return m;
    fl_ptx_close(m);
    return NULL;
}

void fl_ptx_close(fl_ptx_module *m) {
    if (!m)
        return;
    fl_map_release(&m->symbols, NULL);
    fl_map_release(&m->files, NULL);
    fl_map_release(&m->strings, NULL);
    fl_arena_release(&m->arena);
    free(m);
}

const char *fl_ptx_kernel_name(const fl_ptx_module *m, uint32_t index) {
    return index < m->kernels.count ? m->kernels.items[index]->name : NULL;
}
