/* kept_run.h: finds the newest run in a directory of -o, by the names of its files alone.
 *
 * A run is one launch of faultline, or the launches that the ranks of one job made on any hosts. */
#ifndef FL_CLI_KEPT_RUN_H
#define FL_CLI_KEPT_RUN_H

#include <jansson.h>

#include "base/arena.h"
#include "base/error.h"

typedef struct {
    const char *report; /* the path of its JSON report; NULL if it has none */
    FL_ARRAY(const char *) recordings;
} fl_launch;

typedef FL_ARRAY(fl_launch) fl_launches;

/* The launches of the newest run or, with `previous`, of the one before it; oldest first. The arena
 * needs `exhausted` set. */
bool fl_kept_run_find(fl_arena *arena, const char *directory, bool previous, fl_launches *run,
                      fl_error *err);

/* The same for all files of one launch; 0 for a file that is not named like them. */
uint64_t fl_launch_key(const char *path);

/* The launch that wrote a JSON report, with the recordings that still lie beside it. `*last` starts
 * as NULL, and spares listing a directory for each of its reports. */
typedef struct fl_kept_directory fl_kept_directory;
fl_launch fl_kept_launch(fl_arena *arena, fl_kept_directory **last, const char *report);

#endif
