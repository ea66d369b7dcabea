/* work_words.h: how a finding lists the work around an incident. */
#ifndef FL_ANALYSIS_WORK_WORDS_H
#define FL_ANALYSIS_WORK_WORDS_H

#include "analysis/work.h"

/* The `work` of a finding. */
json_t *fl_work_describe(const fl_work_list *list);
json_t *fl_work_describe_run(const fl_work_list *list, const fl_work_run *run, bool many_streams);
json_t *fl_work_stack(const fl_work_list *list, const fl_work_run *run);
json_t *fl_work_queue(const fl_work_run *run);

/* Adds the signposts of an incident, and notes those on either side of the suspects. */
void fl_work_add_signposts(const fl_work_list *work, uint64_t incident, json_t *finding);

#endif
