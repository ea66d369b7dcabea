#include "analysis/fault_address.h"

#include <inttypes.h>
#include <string.h>

#include "analysis/python_stack.h"
#include "analysis/region.h"
#include "report/finding.h"
#include "report/value.h"

bool fl_find_fault_address(const fl_process *process, uint64_t incident,
                           fl_fault_address_event *address) {
    FL_EACH (event, process->events[FL_EVENT_FAULT_ADDRESS]) {
        fl_event_body(event, address, sizeof *address);
        if (address->incident == incident)
            return true;
    }
    return false;
}

static json_t *name_region(const fl_event *event, const fl_region_event *region) {
    const char *name = event->parts[FL_REGION_NAME];
    return fl_textf("%s%s%s%s%s (%" PRIu64 " bytes)", region->freed ? "freed " : "",
                    event->parts[FL_REGION_NOUN], FL_QUOTED(" ", name), region->size);
}

/* A buffer or an image says more than its memory. What is live comes first in the recording. */
static const fl_event *choose_region(fl_process *process, const fl_fault_address_event *at,
                                     json_t *finding) {
    const fl_event *best = NULL;
    fl_region_event chosen = {0};
    bool best_is_memory = false;
    bool alone = true;
    FL_EACH (event, process->events[FL_EVENT_REGION]) {
        fl_region_event region;
        fl_event_body(event, &region, sizeof region);
        bool is_memory = !strcmp(event->parts[FL_REGION_NOUN], "memory");
        if (region.failure != at->id)
            continue;
        if (!best || (best_is_memory && !is_memory)) {
            best = event;
            chosen = region;
            best_is_memory = is_memory;
            alone = true;
        } else if (is_memory == best_is_memory) {
            /* Unless it only lay in the same place earlier. */
            alone &= region.freed && (region.address - chosen.address < chosen.size ||
                                      chosen.address - region.address < region.size);
        }
    }
    best = alone ? best : NULL;
    FL_EACH (event, process->events[FL_EVENT_REGION]) {
        fl_region_event region;
        fl_event_body(event, &region, sizeof region);
        if (region.failure == at->id && event != best)
            fl_finding_note(
                finding, best ? "also there" : "there", name_region(event, &region),
                fl_program_stack(process, event, region.freed ? FL_REGION_FREED : FL_REGION_MADE));
    }
    return best;
}

void fl_describe_fault_address(fl_process *process, const fl_fault_address_event *at,
                               json_t *finding) {
    static const char *const accesses[] = {"read", "write", "instruction fetch"};
    const char *access = accesses[at->access % FL_COUNT(accesses)];
    const char *near = at->precision > 1 ? "near" : "at";
    fl_set(finding, "address", fl_hex(at->address));
    fl_set_int(finding, "address_precision", (int64_t)at->precision);
    fl_set_text(finding, "access", access);
    fl_set(finding, "message", fl_textf("%s %s 0x%" PRIx64, access, near, at->address));
    const fl_event *event = choose_region(process, at, finding);
    if (!event)
        return;
    fl_region_event region;
    fl_event_body(event, &region, sizeof region);
    uint64_t offset = at->address > region.address ? at->address - region.address : 0;
    bool beyond = offset >= region.size;
    json_t *name = name_region(event, &region);
    fl_region_blame(process, event, region.address + offset, finding);
    fl_set(finding, "message",
           fl_textf("%s %s 0x%" PRIx64 ", %" PRIu64 " bytes %s %s", access, near, at->address,
                    beyond ? offset - region.size : offset, beyond ? "past the end of" : "into",
                    json_string_value(name)));
    json_decref(name);
    if (region.freed)
        fl_set_text(finding, "hint", "wait for the work that uses it before freeing it");
}
