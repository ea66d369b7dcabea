/* job.h: what only the ranks of a job together can tell: who was a victim, and who is missing. */
#ifndef FL_REPORT_JOB_H
#define FL_REPORT_JOB_H

#include <jansson.h>

#include "record/format.h"

/* Sets the fields of a rank in an entry of `processes` or `launchers`, if there is a job. */
void fl_job_set_rank(json_t *entry, fl_rank rank);

/* Gives a finding the rank, host and devices of its entry in `processes`, if that has a rank. */
void fl_job_place_finding(json_t *finding, const json_t *process);

/* For a folded report of a job that has ended. Marks the victims, lists the ranks that are missing,
 * and puts the first fault first. It may be called again after more has been merged. */
void fl_job_conclude(json_t *report);

/* Adds how the program ended, which is -1 if it is not known. A launcher that is one rank of a job
 * says which; any other has seen all the ranks that it will, and draws the conclusions. */
void fl_job_end_launch(json_t *report, fl_rank rank, int status);

#endif
