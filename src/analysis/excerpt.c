#include "analysis/excerpt.h"

#include <fcntl.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/regular_file.h"
#include "base/text.h"
#include "report/value.h"

enum { LONGEST_LINE = 400, LARGEST_FILE = 64 << 20 };

typedef struct {
    const char *text;
    size_t size;
} span;

static const char *skip_blanks(const char *text) {
    return text + strspn(text, " \t");
}

/* Reads `#line N` or `#line N "file"` into the number of the next line and its file. */
static bool read_directive(span line, long long *number, span *file) {
    const char *at = skip_blanks(line.text);
    if (*at != '#' || !fl_has_prefix(at = skip_blanks(at + 1), "line"))
        return false;
    at = skip_blanks(at + 4);
    if (*at < '0' || *at > '9')
        return false;
    char *end;
    long long value = strtoll(at, &end, 10);
    *number = FL_MIN(value, (long long)UINT32_MAX);
    at = skip_blanks(end);
    if (*at == '"')
        *file = (span){at + 1, strcspn(at + 1, "\"\r\n")};
    return true;
}

/* Lines that cannot hold an instruction share their numbers freely, as in a generated prologue. */
static bool is_code(span line) {
    const char *at = skip_blanks(line.text);
    return at < line.text + line.size && *at != '#' && !fl_has_prefix(at, "//");
}

static void add_row(json_t *rows, long long number, span line) {
    json_t *row = json_pack("{s:I}", "line", (json_int_t)number);
    json_object_set_new(row, "text", fl_text_n(line.text, FL_MIN(line.size, LONGEST_LINE)));
    json_array_append_new(rows, row);
}

json_t *fl_excerpt_from_text(const char *text_name, const char *text, const char *file,
                             long long line) {
    span current_file = {text_name, strlen(text_name)};
    span previous = {0};
    span found = {0};
    span before = {0};
    bool has_directives = !fl_has_suffix(text_name, ".py"); /* there, `# line 2` is a comment */
    if (fl_has_prefix(text, "\xef\xbb\xbf"))
        text += 3;
    for (long long number = 1; *text;) {
        span here = {text, strcspn(text, "\r\n")};
        text += here.size;
        text += *text == '\r';
        text += *text == '\n';
        if (has_directives && read_directive(here, &number, &current_file)) {
            previous = (span){0};
            continue;
        }
        if (number++ == line && is_code(here) && strlen(file) == current_file.size &&
            !memcmp(file, current_file.text, current_file.size)) {
            if (found.text)
                return NULL;
            found = here;
            before = previous;
        }
        previous = here;
    }
    json_t *rows = found.text ? json_array() : NULL;
    if (before.size)
        add_row(rows, line - 1, before);
    if (found.text)
        add_row(rows, line, found);
    return rows;
}

json_t *fl_excerpt_from_disk(const char *directory, const char *file, long long line) {
    int base = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
    char *text = fl_read_regular(base < 0 ? AT_FDCWD : base, file, LARGEST_FILE, &(size_t){0});
    json_t *rows = text ? fl_excerpt_from_text(file, text, file, line) : NULL;
    free(text);
    if (base >= 0)
        close(base);
    return rows;
}
