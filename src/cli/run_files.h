/* run_files.h: the files of one launch. All their names start with its name and a dot, and names of
 * later launches sort later. */
#ifndef FL_CLI_RUN_FILES_H
#define FL_CLI_RUN_FILES_H

#include <limits.h>
#include <time.h>

#include "analysis/analysis.h"
#include "record/format.h"

#define FL_REPORT_SUFFIX ".json"
#define FL_RULES_SUFFIX ".suppressions"

typedef struct {
    char directory[PATH_MAX];
    char name[NAME_MAX + 1];
    bool temporary;
    fl_rank rank;            /* of the launcher itself */
    struct timespec changed; /* the directory's time, and how long it has stood */
    unsigned quiet_calls;
} fl_run;

/* Names a new run, whose files go to `keep`, or to a private directory if that is NULL. */
bool fl_run_start(fl_run *run, const char *keep, fl_error *err);
/* Removes the files, unless they are to be kept. Accepts a run that failed to start. */
void fl_run_finish(const fl_run *run);

/* The seconds since 1970 that a file's name starts with; 0 if it is not the name of a run's file.
 */
double fl_run_started(const char *file);

/* The path of the run's JSON report. */
bool fl_run_report_path(const fl_run *run, char path[PATH_MAX], fl_error *err);

/* Suppressions pass to the process that feeds the library's callback through a file, which lasts
 * until fl_run_finish: the user's own may be a pipe, or change. NULL stands for none. */
bool fl_run_save_rules(const fl_run *run, const json_t *rules, fl_error *err);
json_t *fl_run_load_rules(const fl_run *run);

/* Adds the run's recordings. Give `report` the last time: it is told of those that do not open. */
void fl_run_gather(fl_run *run, fl_analysis *analysis, json_t *report);

#endif
