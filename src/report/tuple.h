/* tuple.h: the coordinates of threads, and the shapes of launches. */
#ifndef FL_REPORT_TUPLE_H
#define FL_REPORT_TUPLE_H

#include <jansson.h>
#include <stdint.h>

typedef struct {
    char text[96];
} fl_tuple_text;

/* Up to three coordinates as an array, and an array of them as "(3,0,0)". */
json_t *fl_tuple(const uint32_t *values, int count);
fl_tuple_text fl_describe_tuple(const json_t *tuple);

/* "grid (4,1,1), block (256,1,1)" */
fl_tuple_text fl_describe_shape(const uint32_t grid[3], const uint32_t block[3]);

/* Consumes both tuples. `more` ends the line of evidence. */
void fl_add_thread(json_t *finding, json_t *block, json_t *thread, const char *more);

#endif
