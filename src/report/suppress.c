#include "report/suppress.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/arena.h"
#include "base/globs.h"
#include "base/text.h"
#include "base/words.h"
#include "report/finding.h"
#include "report/place.h"
#include "report/text_file.h"
#include "report/value.h"

enum { MOST_MIB = 16 };

/* A rule is an object of terms, each a field and a glob, and `origin`, its file and line. */
static const struct {
    const char *word, *field;
} terms[] = {{"kind", "kind"}, {"kernel", "kernel"}, {"shader", "kernel"}, {"file", "file"},
             {"vuid", "code"}, {"code", "code"},     {"label", "label"},   {"id", "id"}};

static bool matches_any(const char *glob, const char *const *names, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!strcmp(glob, names[i])) /* C++ names have brackets */
            return true;
    return fl_glob_matches(glob, names, count);
}

static bool names_kind(const char *glob, const fl_kind_info *kind) {
    return matches_any(glob, (const char *[]){kind->name, kind->code}, 2);
}

static bool names_some_kind(const char *glob) {
    for (uint32_t kind = 0; kind < FL_KIND_COUNT; kind++)
        if (names_kind(glob, fl_kind_get(kind)))
            return true;
    return false;
}

/* As FILE, FILE:LINE or FILE:LINE:COLUMN. */
static bool names_file(const char *glob, const json_t *place) {
    static const char *const numbers[] = {"line", "column"};
    json_t *name = fl_place_path(place);
    bool found = false;
    for (size_t i = 0; json_string_length(name) && !found; i++) {
        const char *text = json_string_value(name);
        long long next = i < FL_COUNT(numbers) ? fl_get_int(place, numbers[i]) : 0;
        json_t *longer = next ? fl_textf("%s:%lld", text, next) : NULL;
        found = matches_any(glob, &text, 1);
        json_decref(name);
        name = longer;
    }
    json_decref(name);
    return found;
}

static bool term_holds(const char *field, const char *glob, const json_t *finding) {
    const json_t *shader = json_object_get(finding, "shader");
    if (!strcmp(field, "kind"))
        return names_kind(glob, fl_kind_named(fl_get_text(finding, "kind")));
    if (!strcmp(field, "kernel"))
        return matches_any(glob,
                           (const char *[]){fl_get_text(shader, "function"),
                                            fl_get_text(shader, "name"),
                                            fl_get_text(shader, "hash")},
                           3);
    if (!strcmp(field, "file"))
        return names_file(glob, shader) || names_file(glob, fl_finding_own_call(finding));
    return matches_any(glob, (const char *[]){fl_get_text(finding, field)}, 1);
}

static bool rule_holds(const json_t *rule, const json_t *finding) {
    const char *field;
    json_t *glob;
    json_object_foreach (json_object_get(rule, "terms"), field, glob)
        if (!term_holds(field, json_string_value(glob), finding))
            return false;
    return true;
}

void fl_suppress(json_t *report, const json_t *rules) {
    if (!json_array_size(rules))
        return;
    json_t *kept = json_array();
    size_t i;
    json_t *finding;
    json_array_foreach (json_object_get(report, "findings"), i, finding) {
        size_t r = 0;
        while (r < json_array_size(rules) && !rule_holds(json_array_get(rules, r), finding))
            r++;
        json_t *origin = json_object_get(json_array_get(rules, r), "origin");
        fl_set(finding, "suppressed_by", json_incref(origin));
        json_array_append(origin ? fl_array_at(report, "suppressed") : kept, finding);
    }
    json_object_set_new(report, "findings", kept);
}

static char *as_path(char *glob) {
    return glob + (fl_has_prefix(fl_forward_slashes(glob), "./") ? 2 : 0);
}

/* A term is NAME=GLOB or NAME:GLOB, with or without spaces around the sign. */
static bool read_term(char **line, json_t *into, fl_error *err) {
    const char *name = *line;
    size_t length = strcspn(name, "=: \t");
    size_t t = 0;
    while (t < FL_COUNT(terms) &&
           (strlen(terms[t].word) != length || strncasecmp(name, terms[t].word, length) != 0))
        t++;
    *line += length + strspn(name + length, " \t");
    if (t == FL_COUNT(terms) || (**line != '=' && **line != ':'))
        return fl_fail(err,
                       "`%.*s` is not a term; write kind=, kernel=, file=, vuid=, code=, label= or "
                       "id=, and a pattern, in quotes if it has spaces",
                       (int)FL_MIN(strcspn(name, " \t"), 80), name);
    const char *field = terms[t].field;
    char unclosed;
    bool spaced = isspace((unsigned char)*++*line);
    char *glob = fl_next_word(line, &unclosed);
    if (unclosed)
        return fl_fail(err, "a %c is not closed", unclosed);
    if (!glob || !*glob || (spaced && (*glob == '#' || strchr(glob, '='))))
        return fl_fail(err, "%s= needs a pattern", terms[t].word);
    if (glob[strlen(glob) - 1] == ',' || glob[strlen(glob) - 1] == ';')
        return fl_fail(err, "`%s` ends in a separator; put only spaces between terms", glob);
    if (json_object_get(into, field))
        return fl_fail(err, "%s= is given twice; put each on its own line", terms[t].word);
    if (!strcmp(field, "kind") && !names_some_kind(glob))
        return fl_fail(err, "`%s` is not a kind of finding, such as oob-global or FL0101", glob);
    json_t *text = json_string(strcmp(field, "file") ? glob : as_path(glob));
    return !json_object_set_new(into, field, text) ||
           fl_fail(err, "it is not UTF-8; save the file in that encoding");
}

static bool read_line(char *line, json_t *into, fl_error *err) {
    for (;;) {
        while (isspace((unsigned char)*line))
            line++;
        if (!*line || *line == '#')
            return true;
        if (!read_term(&line, into, err))
            return false;
    }
}

static bool read_rules(json_t *rules, const char *path, char *text, fl_error *err) {
    bool ok = true;
    for (int number = 1; ok && *text; number++) {
        char *line = text;
        char *end = line + strcspn(line, "\r\n");
        text = end + (*end != 0) + fl_has_prefix(end, "\r\n");
        *end = 0;
        json_t *found = json_object();
        fl_error cause;
        ok = read_line(line, found, &cause) || fl_fail(err, "%s:%d: %s", path, number, cause.text);
        if (ok && json_object_size(found))
            json_array_append_new(rules, json_pack("{s:O, s:o}", "terms", found, "origin",
                                                   fl_textf("%s:%d", path, number)));
        json_decref(found);
    }
    return ok;
}

bool fl_suppressions_load(json_t **rules, const char *path, fl_error *err) {
    size_t size;
    char *text = fl_read_text_file(path, MOST_MIB, &size, err);
    *rules = *rules ? *rules : json_array();
    bool ok = text &&
              (strlen(text) == size ? read_rules(*rules, path, text, err)
                                    : fl_fail(err, "%s: not a text file; save it as UTF-8", path));
    free(text);
    return ok;
}
