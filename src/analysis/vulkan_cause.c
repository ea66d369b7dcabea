#include "analysis/vulkan_cause.h"

#include <inttypes.h>

#include "codes/codes.h"
#include "report/units.h"
#include "report/value.h"

static json_t *describe_heap(const fl_failure *f) {
    uint64_t count = fl_fact_of(f, "live_count");
    uint64_t asked = fl_fact_of(f, "allocationSize");
    if (fl_fact_of(f, "all_count") >= fl_fact_of(f, "most_count")) {
        fl_set_text(f->finding, "hint", "place many resources in each allocation");
        return fl_textf("the device has %" PRIu64 " allocations, and maxMemoryAllocationCount is "
                        "%" PRIu64,
                        fl_fact_of(f, "all_count"), fl_fact_of(f, "most_count"));
    }
    if (f->body.kind != FL_KIND_OUT_OF_MEMORY)
        return NULL;
    fl_failure_add_request(f, asked);
    return fl_textf("asked for %s from heap %" PRIu64 ", which has %s; this device holds "
                    "%s of it in %" PRIu64 " allocation%s",
                    fl_byte_count(asked).text, fl_fact_of(f, "heap"),
                    fl_byte_count(fl_fact_of(f, "total_bytes")).text,
                    fl_byte_count(fl_fact_of(f, "live_bytes")).text, count,
                    fl_plural((long long)count));
}

json_t *fl_vulkan_cause(const fl_failure *f) {
    const fl_code *code = fl_code_numbered(&fl_vulkan_codes, f->body.code);
    const char *subject = f->event->parts[FL_FAILURE_SUBJECT];
    fl_set_text(f->finding, "hint", code ? code->hint : NULL);
    if (*subject)
        return fl_textf("the device does not support %s", subject);
    json_t *cause = fl_fact_of(f, "total_bytes") ? describe_heap(f) : NULL;
    return cause ? cause : fl_text(code ? code->meaning : NULL);
}
