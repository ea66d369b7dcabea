/* follow.h: prints the findings of a run as they happen. */
#ifndef FL_CLI_FOLLOW_H
#define FL_CLI_FOLLOW_H

#include "cli/run_files.h"
#include "record/settings.h"
#include "report/printer.h"

enum { FL_FOLLOW_INTERVAL_MS = 50 };

typedef struct {
    fl_run *run;
    fl_analysis *analysis;
    fl_printer printer;
    void (*tell)(const fl_printer *printer, const json_t *finding);
    bool only_watches; /* another process has the run, and drains its timings */
    json_t *printed;   /* by id, each finding as it stood when it was printed */
    int waited;        /* polls since the oldest event that is not yet printed */
    unsigned polls;
    const json_t *suppressions; /* the caller may set them */
} fl_follower;

bool fl_follow_start(fl_follower *follower, fl_run *run, fl_error *err);
/* Call every FL_FOLLOW_INTERVAL_MS or so. */
void fl_follow_poll(fl_follower *follower);
/* Prints every finding so far, also one whose evidence may still be arriving. */
void fl_follow_flush(fl_follower *follower);
/* Prints the rest and the summary, and returns the whole report. `status` is the program's, and
 * `signal` is known to have ended it, or 0. `overheard` is a report to merge in, which is consumed,
 * or NULL. */
json_t *fl_follow_finish(fl_follower *follower, fl_mode mode, int status, int signal,
                         json_t *overheard);
/* Accepts a follower that is zero. */
void fl_follow_release(fl_follower *follower);

#endif
