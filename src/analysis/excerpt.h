/* excerpt.h: the source lines that a finding shows. */
#ifndef FL_ANALYSIS_EXCERPT_H
#define FL_ANALYSIS_EXCERPT_H

#include <jansson.h>

/* Finds what the compiler called `file`:`line` in `text`, the contents of the file `text_name`,
 * following #line directives. Returns that line and the one before it as [{line, text}], or NULL
 * if no line, or more than one, has that number. */
json_t *fl_excerpt_from_text(const char *text_name, const char *text, const char *file,
                             long long line);

/* The same for the file on disk. A relative path starts at `directory`. */
json_t *fl_excerpt_from_disk(const char *directory, const char *file, long long line);

#endif
