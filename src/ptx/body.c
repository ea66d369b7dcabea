/* body.c: parses one function. Inner blocks are flattened: every name is tied to what it means. */
#include "base/hash.h"
#include "ptx/ir.h"

enum { DEEPEST_SCOPE = 64, DEEPEST_INLINING = 256, MOST_INSTRUCTIONS = 1 << 20 };

typedef struct scope {
    uint64_t key;
    const struct scope *outer;
    uint32_t depth;
} scope;

/* What a name means. `%r<9>` is entered as "%r", with `numbered` set. */
typedef struct {
    fl_register *reg;
    const fl_symbol *symbol;
    uint32_t label;
    uint64_t numbered;
} meaning;

typedef struct {
    fl_ptx_kernel *kernel;
    fl_arena *arena;
    fl_function *f;
    fl_lexer l;
    const scope *scope;
    uint64_t scopes_opened;
    const fl_ptx_place *place;
    FL_ARRAY(const scope *) inst_scopes;
    FL_ARRAY(fl_token) tokens;
} parser;

static void expect(parser *p, bool holds) {
    if (!holds)
        fl_ptx_refuse(p->kernel, FL_UNREADABLE(p->l.text.at));
}

static meaning *define(parser *p, uint64_t scope_key, fl_span name, meaning m) {
    meaning *copy = fl_arena_copy(p->arena, &m, 1, sizeof m);
    fl_ptx_set_name(p->kernel, fl_ptx_name_key(scope_key + !!m.numbered, name), copy);
    return copy;
}

static void open_scope(parser *p) {
    scope inner = {fl_hash_word(p->f->index + 1, ++p->scopes_opened << 32), p->scope,
                   p->scope ? p->scope->depth + 1 : 0};
    if (inner.depth > DEEPEST_SCOPE)
        fl_ptx_refuse(p->kernel, "its blocks nest more than %d deep", DEEPEST_SCOPE);
    p->scope = fl_arena_copy(p->arena, &inner, 1, sizeof inner);
}

static fl_register *new_register(parser *p, const fl_register *like, fl_span name) {
    fl_register *reg = fl_arena_copy(p->arena, like, 1, sizeof *like);
    reg->name = name;
    reg->number = p->f->registers.count;
    FL_PUSH(p->arena, p->f->registers, reg);
    return reg;
}

static const meaning *find_in(parser *p, const scope *s, fl_span name) {
    const meaning *m = fl_map_get(&p->kernel->names, fl_ptx_name_key(s->key, name));
    uint64_t number = 0;
    uint64_t unit = 1;
    for (fl_span stem = name; !m && stem.size > 1 && unit < UINT32_MAX; unit *= 10) {
        unsigned digit = (unsigned)(stem.at[--stem.size] - '0');
        if (digit > 9)
            break;
        number += digit * unit;
        const meaning *family = fl_map_get(&p->kernel->names, fl_ptx_name_key(s->key + 1, stem));
        if (family && number < family->numbered)
            m = define(p, s->key, name, (meaning){new_register(p, family->reg, name)});
    }
    return m;
}

static void resolve(parser *p, const scope *s, fl_token *token) {
    fl_span name = fl_span_stem(token->text);
    const meaning *m = NULL;
    for (; s && !m; s = s->outer)
        m = find_in(p, s, name);
    if (!m)
        return;
    token->reg = m->reg;
    token->symbol = m->symbol;
    token->label = m->label;
    if (m->reg)
        token->text = (fl_span){name.at + name.size, token->text.size - name.size};
}

static void read_registers(parser *p) {
    fl_register like = {.type = fl_lex_next(&p->l), .scoped = p->scope->depth > 0};
    like.bits = fl_ptx_type((fl_span){like.type.at + 1, like.type.size - 1}).bits;
    if (!like.bits)
        fl_ptx_refuse(p->kernel, "it has vector registers");
    do {
        expect(p, p->l.kind == FL_TOKEN_WORD);
        fl_span name = fl_lex_next(&p->l);
        meaning m = {0};
        if (fl_lex_take(&p->l, '<')) {
            m = (meaning){fl_arena_copy(p->arena, &like, 1, sizeof like),
                          .numbered = fl_lex_number(&p->l) + 1};
            expect(p, fl_lex_take(&p->l, '>'));
            m.numbered -= m.numbered > 1;
        } else {
            m.reg = new_register(p, &like, name);
        }
        define(p, p->scope->key, name, m);
    } while (fl_lex_take(&p->l, ','));
    expect(p, fl_lex_take(&p->l, ';'));
}

static fl_symbol *read_variable(parser *p) {
    fl_symbol *symbol = FL_NEW(p->arena, fl_symbol, 1);
    symbol->text = p->l.text;
    expect(p, fl_ptx_read_variable(p->arena, &p->l, symbol));
    symbol->text = fl_lex_since(&p->l, symbol->text.at);
    define(p, p->scope->key, fl_span_of(symbol->name), (meaning){.symbol = symbol});
    return symbol;
}

static fl_inst *add_inst(parser *p, fl_op op, fl_span opcode) {
    if (p->f->insts.count >= MOST_INSTRUCTIONS)
        fl_ptx_refuse(p->kernel, "it has more than %d instructions", MOST_INSTRUCTIONS);
    FL_PUSH(p->arena, p->inst_scopes, p->scope);
    return FL_PUSH(p->arena, p->f->insts,
                   (fl_inst){op, opcode, .place = p->place, .index = p->f->insts.count});
}

static void read_declaration(parser *p) {
    fl_symbol *symbol = read_variable(p);
    expect(p, fl_lex_take(&p->l, ';'));
    fl_span text = fl_lex_since(&p->l, symbol->text.at);
    if (symbol->space == FL_IN_PARAM) {
        add_inst(p, FL_OP_DIRECTIVE, text);
        return;
    }
    if (!fl_is_window(symbol->space))
        fl_ptx_refuse(p->kernel, "it declares a global variable inside a function");
    FL_PUSH(p->arena, p->f->declarations, text);
}

static uint64_t read_position(parser *p, fl_ptx_place *place) {
    place->file_number = (uint32_t)fl_lex_number(&p->l);
    place->line = (uint32_t)fl_lex_number(&p->l);
    place->column = (uint32_t)fl_lex_number(&p->l);
    place->file = fl_ptx_file(p->kernel->module, place->file_number);
    return fl_hash_word(fl_hash_word(p->f->index, place->file_number),
                        (uint64_t)place->line << 32 | place->column);
}

/* inlined_at names the latest .loc with that position. Line 0 stands for no line. */
static void read_place(parser *p) {
    fl_ptx_place *place = FL_NEW(p->arena, fl_ptx_place, 1);
    uint64_t key = read_position(p, place);
    while (fl_lex_take(&p->l, ',')) {
        if (fl_lex_take_word(&p->l, "function_name")) {
            place->function = fl_map_get((fl_map *)&p->kernel->module->strings,
                                         fl_ptx_name_key(0, fl_lex_next(&p->l)));
            if (fl_lex_take(&p->l, '+') && fl_lex_number(&p->l))
                place->function = NULL;
        } else {
            expect(p, fl_lex_take_word(&p->l, "inlined_at"));
            fl_ptx_place *caller = FL_NEW(p->arena, fl_ptx_place, 1);
            const fl_ptx_place *seen = fl_map_get(&p->kernel->names, read_position(p, caller));
            place->caller = seen ? seen : caller;
        }
    }
    if (!place->caller && p->f->called_at) {
        place->caller = p->f->called_at;
        place->function = p->f->symbol->name;
    }
    int depth = 0;
    for (const fl_ptx_place *outer = place; outer; outer = outer->caller)
        if (++depth > DEEPEST_INLINING)
            place->caller = NULL;
    fl_ptx_set_name(p->kernel, key, place);
    p->place = place;
}

static void read_token(parser *p) {
    expect(p, p->l.kind != FL_TOKEN_END);
    fl_token *token = FL_PUSH(p->arena, p->tokens, (fl_token){p->l.kind, p->l.text});
    fl_lex_next(&p->l);
    if (token->kind == FL_TOKEN_WORD)
        resolve(p, p->scope, token);
}

static void read_operands(parser *p, fl_inst *inst) {
    while (!fl_lex_take(&p->l, ';'))
        read_token(p);
    inst->tokens = fl_arena_copy(p->arena, p->tokens.items, p->tokens.count, sizeof(fl_token));
    inst->token_count = p->tokens.count;
    p->tokens.count = 0;
}

static void read_labelled(parser *p, fl_span name) {
    define(p, p->scope->key, name, (meaning){.label = p->f->insts.count + 1});
    if (fl_lex_take_word(&p->l, ".branchtargets")) {
        read_operands(p, add_inst(p, FL_OP_TARGETS, name));
    } else if (fl_span_in(p->l.text, ".callprototype .calltargets ")) {
        fl_lex_skip_past(&p->l, ';');
    } else {
        add_inst(p, FL_OP_LABEL, name);
    }
}

static void read_instruction(parser *p) {
    if (fl_lex_take(&p->l, '@')) {
        if (p->l.kind == '!')
            read_token(p);
        read_token(p);
        expect(p, p->tokens.items[p->tokens.count - 1].reg);
    }
    expect(p, p->l.kind == FL_TOKEN_WORD);
    fl_span opcode = fl_lex_next(&p->l);
    if (!p->tokens.count && fl_lex_take(&p->l, ':')) {
        read_labelled(p, opcode);
        return;
    }
    for (int parts = 0; p->l.kind == FL_TOKEN_DIRECTIVE; parts++) {
        expect(p, parts < 32);
        fl_span more = fl_lex_next(&p->l);
        char *joined = FL_NEW(p->arena, char, (size_t)opcode.size + (size_t)more.size + 1);
        memcpy(mempcpy(joined, opcode.at, (size_t)opcode.size), more.at, (size_t)more.size);
        opcode = (fl_span){joined, opcode.size + more.size};
    }
    fl_inst *inst = add_inst(p, FL_OP_OTHER, opcode);
    inst->guard.count = p->tokens.count;
    read_operands(p, inst);
    fl_ptx_decode(p->arena, inst);
}

/* A block's braces are kept only around a call, whose parameters they scope. */
static void read_block(parser *p) {
    bool braced = false;
    while (!fl_lex_take(&p->l, '}')) {
        fl_span start = p->l.text;
        if (fl_lex_take(&p->l, '{')) {
            open_scope(p);
            read_block(p);
            p->scope = p->scope->outer;
        } else if (fl_lex_take_word(&p->l, ".reg")) {
            read_registers(p);
        } else if (fl_lex_take_word(&p->l, ".loc")) {
            read_place(p);
        } else if (fl_lex_take_word(&p->l, ".pragma")) {
            fl_lex_skip_past(&p->l, ';');
            add_inst(p, FL_OP_DIRECTIVE, fl_lex_since(&p->l, start.at));
        } else if (p->l.kind == FL_TOKEN_DIRECTIVE) {
            if (fl_span_is(start, ".param") && p->scope->depth && !braced) {
                add_inst(p, FL_OP_DIRECTIVE, (fl_span){"{", 1});
                braced = true;
            }
            read_declaration(p);
        } else if (!fl_lex_take(&p->l, ';')) {
            read_instruction(p);
        }
    }
    if (braced)
        add_inst(p, FL_OP_DIRECTIVE, (fl_span){"}", 1});
}

static void read_parameters(parser *p, bool results) {
    uint64_t offset = 0;
    while (p->l.kind != ')') {
        if (!fl_span_is(p->l.text, ".param"))
            fl_ptx_refuse(p->kernel, "it passes arguments in registers");
        fl_symbol *symbol = read_variable(p);
        fl_lex_take(&p->l, ',');
        if (results)
            continue;
        offset = FL_ALIGN(offset, symbol->align);
        expect(p, symbol->size <= UINT16_MAX && offset <= UINT16_MAX);
        symbol->offset = (uint32_t)offset;
        offset += symbol->size;
        FL_PUSH(p->arena, p->f->parameters, symbol);
        symbol->position = p->f->parameters.count;
    }
}

static void read_signature(parser *p) {
    fl_function *f = p->f;
    const char *start = fl_lex_next(&p->l).at;
    if (fl_lex_take(&p->l, '(')) {
        read_parameters(p, true);
        fl_lex_next(&p->l);
    }
    f->name = p->l.text;
    expect(p, fl_lex_take(&p->l, FL_TOKEN_WORD));
    f->has_parentheses = fl_lex_take(&p->l, '(');
    if (f->has_parentheses)
        read_parameters(p, false);
    f->signature = fl_lex_since(&p->l, start);
    fl_lex_take(&p->l, ')');
    expect(p, p->l.previous_end <= f->symbol->body);
    f->directives = (fl_span){p->l.previous_end, (int)(f->symbol->body - p->l.previous_end)};
}

/* Labels may be used before they are defined, and hide the module's names. */
static void resolve_the_rest(parser *p) {
    FL_EACH (inst, p->f->insts) {
        FL_EACH_TOKEN (token, inst) {
            if (token->kind != FL_TOKEN_WORD || token->reg || token->symbol)
                continue;
            resolve(p, p->inst_scopes.items[inst->index], token);
            if (token->reg || token->label > p->f->insts.count)
                fl_ptx_refuse(p->kernel, "it uses a name before declaring it");
            if (!token->label && !token->symbol)
                token->symbol = fl_ptx_symbol(p->kernel->module, token->text);
        }
    }
}

void fl_ptx_parse_body(fl_ptx_kernel *kernel, fl_function *f) {
    parser p = {kernel, &kernel->arena, f, fl_lex(f->symbol->text.at), .place = f->called_at};
    open_scope(&p);
    read_signature(&p);
    p.l = fl_lex(f->symbol->body + 1);
    read_block(&p);
    resolve_the_rest(&p);
}
