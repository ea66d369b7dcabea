#include "analysis/region.h"

#include <string.h>

#include "analysis/cuda_stack.h"
#include "report/finding.h"
#include "report/value.h"

const char *fl_space_name(uint32_t space) {
#define AS_SPACE_NAME(id, name) name,
    static const char *const names[] = {FL_SPACES(AS_SPACE_NAME)};
    return space < FL_SPACE_COUNT ? names[space] : "other";
}

json_t *fl_region_describe(fl_process *process, const fl_event *region) {
    fl_region_event body;
    fl_event_body(region, &body, sizeof body);
    json_t *resource = json_object();
    fl_set_int(resource, "size", (int64_t)body.size);
    fl_set_text(resource, "name", region->parts[FL_REGION_NAME]);
    if (body.address)
        fl_set(resource, "address", fl_hex(body.address));
    fl_set_text(resource, "space", fl_space_name(body.space));
    fl_set(resource, "allocated", fl_cuda_stack(process, region, FL_REGION_MADE, ""));
    fl_set(resource, "freed", fl_cuda_stack(process, region, FL_REGION_FREED, ""));
    return resource;
}

void fl_region_blame(fl_process *process, const fl_event *region, uint64_t address,
                     json_t *finding) {
    static const char *const titles[] = {"allocated", "freed"};
    fl_region_event body;
    fl_event_body(region, &body, sizeof body);
    json_t *resource = fl_region_describe(process, region);
    fl_set_int(resource, "offset", (int64_t)(address - body.address));
    for (size_t i = 0; i < FL_COUNT(titles); i++)
        fl_finding_add_stack(finding, resource, titles[i], fl_get_ref(resource, titles[i]));
    fl_set(finding, "resource", resource);
}

json_t *fl_region_place(fl_process *process, const fl_event *region, int part) {
    json_t *stack = fl_cuda_stack(process, region, part, "");
    const json_t *frame = json_array_get(stack, 0);
    long long line = fl_get_int(frame, "line");
    json_t *text =
        line ? fl_textf(" at %s:%lld", basename(fl_get_text(frame, "file")), line) : fl_text("");
    json_decref(stack);
    return text;
}
