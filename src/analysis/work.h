/* work.h: the work around an incident: which of it is to blame, and the state of the rest. */
#ifndef FL_ANALYSIS_WORK_H
#define FL_ANALYSIS_WORK_H

#include "analysis/process.h"

typedef struct {
    const fl_event *event;
    fl_work_event body;
    bool suspect;
} fl_work_run;

typedef struct {
    fl_process *process;
    fl_work_run *runs;
    size_t count;
} fl_work_list;

/* The work of an incident, in one context unless that is 0. Release it with free(list.runs). */
fl_work_list fl_work_of(fl_process *process, uint64_t incident, uint64_t context);

typedef struct {
    const fl_work_run *first, *last; /* NULL if there is no suspect */
    uint64_t count;                  /* of items */
    bool one_name, one_site, one_lane;
} fl_suspects;

/* Makes suspects of the items that may have been running and pass the test. */
fl_suspects fl_work_suspect(fl_work_list *list, bool (*test)(const fl_work_run *, const void *),
                            const void *context);

/* Given that one of the suspects was running: what came before them in their lane has completed,
 * and what came after has not begun. A lone suspect is put in the state `lone`. */
void fl_work_narrow(fl_work_list *list, const fl_suspects *suspects, fl_state lone);

#endif
