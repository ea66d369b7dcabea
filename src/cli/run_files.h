/* run_files.h: the files of one run. All their names start with the run's name and a dot, and
 * names of later runs sort later. */
#ifndef FL_CLI_RUN_FILES_H
#define FL_CLI_RUN_FILES_H

#include <limits.h>

#include "analysis/analysis.h"

typedef struct {
    char directory[PATH_MAX];
    char name[NAME_MAX + 1];
    bool temporary;
} fl_run;

/* Names a new run, whose files go to `keep`, or to a private directory if that is NULL. */
bool fl_run_start(fl_run *run, const char *keep, fl_error *err);
/* Removes the files, unless they are to be kept. Accepts a run that failed to start. */
void fl_run_finish(const fl_run *run);

/* Finds the newest run in a directory. */
bool fl_run_find(fl_run *run, const char *directory, fl_error *err);

/* The path of the run's JSON report. */
bool fl_run_report_path(const fl_run *run, char path[PATH_MAX], fl_error *err);

/* Adds the run's recordings. Those that do not open are noted in `report`, if it is given.
 * Returns how many there are. */
size_t fl_run_gather(const fl_run *run, fl_analysis *analysis, json_t *report);

#endif
