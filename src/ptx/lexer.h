/* lexer.h: PTX text as tokens. */
#ifndef FL_PTX_LEXER_H
#define FL_PTX_LEXER_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "base/arena.h"

typedef struct {
    const char *at;
    int size;
} fl_span;

/* The arguments for "%.*s". */
#define FL_SPAN(span) (span).size, (span).at

static inline fl_span fl_span_of(const char *text) {
    return (fl_span){text, (int)strlen(text)};
}

static inline bool fl_span_is(fl_span span, const char *text) {
    return span.size && span.at[0] == text[0] && !strncmp(span.at, text, (size_t)span.size) &&
           !text[span.size];
}

static inline bool fl_span_starts(fl_span span, const char *text) {
    return (size_t)span.size >= strlen(text) && !memcmp(span.at, text, strlen(text));
}

static inline bool fl_span_has(fl_span span, const char *text) {
    return memmem(span.at, (size_t)span.size, text, strlen(text));
}

/* What comes before its first dot, or all of it. */
static inline fl_span fl_span_stem(fl_span span) {
    const char *dot = memchr(span.at, '.', (size_t)span.size);
    return (fl_span){span.at, dot ? (int)(dot - span.at) : span.size};
}

/* Whether the span is one of the words in a list that has a space after each. */
bool fl_span_in(fl_span span, const char *words);

/* Any other token is its one character. */
enum { FL_TOKEN_END, FL_TOKEN_WORD = 256, FL_TOKEN_DIRECTIVE, FL_TOKEN_NUMBER, FL_TOKEN_STRING };

typedef struct {
    int kind;
    fl_span text;
    const char *previous_end;
} fl_lexer;

/* Stands on the first token of a string. */
fl_lexer fl_lex(const char *text);
/* Moves on, and returns the token that it stood on. */
fl_span fl_lex_next(fl_lexer *l);
/* These move on if the token matches. */
bool fl_lex_take(fl_lexer *l, int kind);
bool fl_lex_take_word(fl_lexer *l, const char *word);
/* Moves past a number and returns it; 0 if there is none. */
uint64_t fl_lex_number(fl_lexer *l);
/* Moves past the next token of a kind, or to the end. */
void fl_lex_skip_past(fl_lexer *l, int kind);
/* Moves from a '{' to past its '}'. False if the text ends first. */
bool fl_lex_skip_block(fl_lexer *l);

/* False for a floating-point constant. */
bool fl_span_integer(fl_span span, uint64_t *value);
/* From a place in the text to the end of the last token that was passed. */
fl_span fl_lex_since(const fl_lexer *l, const char *start);
/* A format and its arguments, which say that the line from here on makes no sense. */
#define FL_UNREADABLE(at) \
    "the PTX cannot be read at `%.*s`", (int)FL_MIN(strcspn(at, "\r\n"), 60), at

/* Between a string token and its text. The arena needs `exhausted`. */
char *fl_quote(fl_arena *arena, const char *text);
char *fl_unquote(fl_arena *arena, fl_span quoted);

#endif
