#include "analysis/work.h"

#include <stdlib.h>
#include <string.h>

fl_work_list fl_work_of(fl_process *process, uint64_t incident, uint64_t context) {
    const fl_events *events = &process->events[FL_EVENT_WORK];
    fl_work_list list = {process, calloc(events->count + 1, sizeof *list.runs), 0};
    for (uint32_t i = 0; list.runs && i < events->count; i++) {
        fl_work_run *run = &list.runs[list.count];
        run->event = &events->items[i];
        fl_event_body(run->event, &run->body, sizeof run->body);
        list.count += run->body.incident == incident && (!context || run->body.context == context);
    }
    return list;
}

static bool same_part(const fl_work_run *a, const fl_work_run *b, int part) {
    return a->event->part_sizes[part] == b->event->part_sizes[part] &&
           !memcmp(a->event->parts[part], b->event->parts[part], a->event->part_sizes[part]);
}

fl_suspects fl_work_suspect(fl_work_list *list, bool (*test)(const fl_work_run *, const void *),
                            const void *context) {
    fl_suspects s = {.one_name = true, .one_site = true, .one_lane = true};
    for (fl_work_run *run = list->runs; run < list->runs + list->count; run++) {
        run->suspect = run->body.state == FL_STATE_AFFECTED && test(run, context);
        if (!run->suspect)
            continue;
        s.first = s.first ? s.first : run;
        s.last = run;
        s.count += run->body.count;
        s.one_name &= same_part(run, s.first, FL_WORK_NAME);
        s.one_site &= same_part(run, s.first, FL_WORK_STACK);
        s.one_lane &= run->body.lane == s.first->body.lane;
    }
    return s;
}

void fl_work_narrow(fl_work_list *list, const fl_suspects *suspects, fl_state lone) {
    for (size_t i = 0; suspects->first && suspects->one_lane && i < list->count; i++) {
        fl_work_run *run = &list->runs[i];
        if (run->body.lane != suspects->first->body.lane || run->body.state != FL_STATE_AFFECTED)
            continue;
        if (run < suspects->first)
            run->body.state = FL_STATE_COMPLETED;
        else if (run > suspects->last)
            run->body.state = FL_STATE_PENDING;
        else if (suspects->count == 1)
            run->body.state = lone;
    }
}
