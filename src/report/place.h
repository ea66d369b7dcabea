/* place.h: a place in the source, which is also a frame of a stack. */
#ifndef FL_REPORT_PLACE_H
#define FL_REPORT_PLACE_H

#include <jansson.h>
#include <stdbool.h>

/* Sets nothing without a line. A column of 0 is not known. */
void fl_place_set(json_t *place, const char *file, long long line, long long column);

/* Whether both are on one line, or else at one offset. */
bool fl_same_place(const json_t *a, const json_t *b);

/* Its file with `/` between the parts, also if it was named on Windows. The caller owns it. */
json_t *fl_place_path(const json_t *place);

/* The text of its own line, or "". */
const char *fl_place_code(const json_t *place);

#endif
