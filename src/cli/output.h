/* output.h: a file for a report. It is opened early, so that a bad path costs no run, and what it
 * holds is replaced only when there is a report to put there. */
#ifndef FL_CLI_OUTPUT_H
#define FL_CLI_OUTPUT_H

#include <jansson.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/error.h"

typedef struct {
    const char *path;
    FILE *file;
    bool created;
} fl_output;

typedef void fl_report_writer(const json_t *report, FILE *out);

/* "-" is standard input. */
const char *fl_input_path(const char *input);

/* Whether both paths lead to one thing, of a type such as S_IFDIR. */
bool fl_are_one(const char *path, const char *other, mode_t type);

/* False if writing to `output` would replace `input`. */
bool fl_output_spares(const char *output, const char *input, fl_error *err);

/* "-" is standard output. With a NULL path, the other functions do nothing. */
bool fl_output_open(fl_output *output, const char *path, mode_t permissions, fl_error *err);
bool fl_output_write(fl_output *output, fl_report_writer *writer, const json_t *report,
                     fl_error *err);
/* The same in two steps, around the caller's own writing to `file`. These need a path. */
bool fl_output_begin(fl_output *output, fl_error *err);
bool fl_output_end(fl_output *output, fl_error *err);
/* Removes a file that was created and never written. Accepts an output that is zero. */
void fl_output_close(fl_output *output);

#endif
