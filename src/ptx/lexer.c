#include "ptx/lexer.h"

#include <stdio.h>
#include <stdlib.h>

/* <ctype.h> would follow the program's locale. */
static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static bool in_word(char c) {
    return is_digit(c) || ((c | 32) >= 'a' && (c | 32) <= 'z') || c == '_' || c == '$';
}

bool fl_span_in(fl_span span, const char *words) {
    for (const char *end; (end = strchr(words, ' ')); words = end + 1)
        if (end - words == span.size && !memcmp(words, span.at, (size_t)span.size))
            return true;
    return false;
}

static const char *skip_space(const char *at) {
    for (;;) {
        if (*at && (unsigned char)*at <= ' ') {
            at++;
        } else if (at[0] == '/' && at[1] == '/') {
            at = strchrnul(at, '\n');
        } else if (at[0] == '/' && at[1] == '*') {
            const char *end = strstr(at + 2, "*/");
            at = end ? end + 2 : at + strlen(at);
        } else {
            return at;
        }
    }
}

static const char *word_end(const char *at, bool dotted) {
    for (;;) {
        if (in_word(*at) || (dotted && *at == '.'))
            at++;
        else if (at[0] == ':' && at[1] == ':')
            at += 2;
        else
            return at;
    }
}

static const char *string_end(const char *at) {
    while (*at && *at != '"')
        at += at[0] == '\\' && at[1] ? 2 : 1;
    return *at ? at + 1 : at;
}

fl_span fl_lex_next(fl_lexer *l) {
    fl_span passed = l->text;
    l->previous_end = passed.at + passed.size;
    const char *at = skip_space(l->previous_end);
    const char *end = *at ? at + 1 : at;
    l->kind = (unsigned char)*at;
    if (*at == '"') {
        l->kind = FL_TOKEN_STRING;
        end = string_end(end);
    } else if (*at == '.' && in_word(*end)) {
        l->kind = FL_TOKEN_DIRECTIVE;
        end = word_end(end, false);
    } else if (in_word(*at) || *at == '%') {
        l->kind = is_digit(*at) ? FL_TOKEN_NUMBER : FL_TOKEN_WORD;
        end = word_end(end, true);
    }
    l->text = (fl_span){at, (int)(end - at)};
    return passed;
}

fl_lexer fl_lex(const char *text) {
    fl_lexer l = {.text = {text, 0}};
    fl_lex_next(&l);
    return l;
}

bool fl_lex_take(fl_lexer *l, int kind) {
    if (l->kind != kind)
        return false;
    fl_lex_next(l);
    return true;
}

bool fl_lex_take_word(fl_lexer *l, const char *word) {
    return fl_span_is(l->text, word) && fl_lex_take(l, l->kind);
}

void fl_lex_skip_past(fl_lexer *l, int kind) {
    while (l->kind && !fl_lex_take(l, kind))
        fl_lex_next(l);
}

fl_span fl_lex_since(const fl_lexer *l, const char *start) {
    return (fl_span){start, (int)(l->previous_end - start)};
}

bool fl_span_integer(fl_span span, uint64_t *value) {
    char *end;
    bool binary = span.size > 2 && span.at[0] == '0' && (span.at[1] | 32) == 'b';
    *value = strtoull(span.at + (binary ? 2 : 0), &end, binary ? 2 : 0);
    return end + (*end == 'U') == span.at + span.size;
}

uint64_t fl_lex_number(fl_lexer *l) {
    uint64_t value = 0;
    if (l->kind == FL_TOKEN_NUMBER)
        fl_span_integer(fl_lex_next(l), &value);
    return value;
}

/* Most of a module's bodies are never parsed, so this makes no tokens. */
bool fl_lex_skip_block(fl_lexer *l) {
    const char *at = l->text.at + 1;
    for (size_t depth = 1; depth;) {
        at += strcspn(at, "{}/\"");
        if (!*at)
            return false;
        depth += (*at == '{') - (*at == '}');
        const char *after_comment = *at == '/' ? skip_space(at) : at;
        at = *at == '"' ? string_end(at + 1) : after_comment > at ? after_comment : at + 1;
    }
    l->text = (fl_span){at, 0};
    fl_lex_next(l);
    return true;
}

char *fl_quote(fl_arena *arena, const char *text) {
    char *quoted = FL_NEW(arena, char, strlen(text) * strlen("\\000") + sizeof "\"\"");
    char *out = stpcpy(quoted, "\"");
    for (const unsigned char *c = (const void *)text; *c; c++)
        out += sprintf(out, *c < ' ' || *c > '~' || *c == '"' || *c == '\\' ? "\\%03o" : "%c", *c);
    *out = '"';
    return quoted;
}

/* Quoted names escape a backslash, a quote, and in octal any byte that is not ASCII. */
char *fl_unquote(fl_arena *arena, fl_span quoted) {
    char *text = FL_NEW(arena, char, (size_t)quoted.size);
    const char *end = quoted.at + quoted.size - 1;
    char *out = text;
    for (const char *at = quoted.at + 1; at < end; at++) {
        bool escaped = *at == '\\';
        at += escaped;
        if (escaped && strspn(at, "01234567") >= 3) {
            *out++ = (char)((at[0] & 7) << 6 | (at[1] & 7) << 3 | (at[2] & 7));
            at += 2;
        } else {
            *out++ = *at;
        }
    }
    return text;
}
