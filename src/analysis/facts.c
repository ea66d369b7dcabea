#include "analysis/facts.h"

#include <string.h>

#include "analysis/host_stack.h"
#include "report/value.h"

bool fl_fact_at(const fl_failure *failure, size_t index, fl_fact *fact) {
    if (index >= failure->event->part_sizes[FL_FAILURE_FACTS] / sizeof *fact)
        return false;
    memcpy(fact, failure->event->parts[FL_FAILURE_FACTS] + index * sizeof *fact, sizeof *fact);
    fact->name[sizeof fact->name - 1] = 0;
    return true;
}

static bool find_fact(const fl_failure *failure, const char *name, fl_fact *fact) {
    for (size_t i = 0; fl_fact_at(failure, i, fact); i++)
        if (!strcmp(fact->name, name))
            return true;
    return false;
}

bool fl_has_fact(const fl_failure *failure, const char *name) {
    fl_fact fact;
    return find_fact(failure, name, &fact);
}

uint64_t fl_fact_of(const fl_failure *failure, const char *name) {
    fl_fact fact;
    return find_fact(failure, name, &fact) ? fact.value : 0;
}

json_t *fl_failure_symbol(fl_process *process, const fl_event *event) {
    json_t *frames = fl_process_stack(process, event, FL_FAILURE_SYMBOL);
    json_t *symbol = json_incref(fl_array_last(frames));
    json_decref(frames);
    return symbol;
}

const fl_event *fl_failure_region(const fl_failure *failure, const char *argument,
                                  fl_region_event *region) {
    FL_EACH (event, failure->process->events[FL_EVENT_REGION]) {
        fl_event_body(event, region, sizeof *region);
        if (region->failure == failure->body.id &&
            !strcmp(event->parts[FL_REGION_ARGUMENT], argument))
            return event;
    }
    return NULL;
}

void fl_failure_add_request(const fl_failure *failure, uint64_t bytes) {
    if (bytes > INT64_MAX)
        fl_set_text(failure->finding, "hint", "the size is a negative number, taken as unsigned");
    else if (bytes)
        fl_set(failure->finding, "resource", json_pack("{s:I}", "size", (json_int_t)bytes));
}
