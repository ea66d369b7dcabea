#include "report/evidence.h"

#include "report/finding.h"
#include "report/rank_set.h"
#include "report/value.h"

static void add_ranks(json_t *lines, const json_t *finding) {
    const json_t *ranks = json_object_get(finding, "ranks");
    size_t i;
    json_t *device;
    fl_finding_note(lines, "process",
                    fl_textf("rank %lld on %s, pid %lld", fl_get_int(finding, "rank"),
                             fl_get_text(finding, "host"), fl_get_int(finding, "pid")),
                    NULL);
    json_array_foreach (json_object_get(finding, "devices"), i, device) {
        const char *bus = fl_get_text(device, "bus");
        const char *driver = fl_get_text(device, "driver");
        fl_finding_note(lines, "GPU",
                        fl_textf("%s%s%s%s%s", fl_get_text(device, "name"), *bus ? " at " : "", bus,
                                 *driver ? ", driver " : "", driver),
                        NULL);
    }
    if (json_array_size(ranks) > 1)
        fl_finding_note(lines, "seen on", fl_ranks_text(ranks), NULL);
}

json_t *fl_evidence(const json_t *finding) {
    json_t *lines = json_object();
    json_array_extend(fl_array_at(lines, "notes"), json_object_get(finding, "notes"));
    if (fl_finding_has_own_rank(finding))
        add_ranks(lines, finding);
    fl_finding_note(lines, "label", fl_get_ref(finding, "label"), NULL);
    fl_finding_note(lines, "host", NULL, fl_get_ref(finding, "host_stack"));
    if (fl_get_int(finding, "count") > 1 && !json_object_get(finding, "cause"))
        fl_finding_note(lines, "count", fl_textf("%lld times", fl_get_int(finding, "count")), NULL);
    fl_finding_note(lines, "hint", fl_get_ref(finding, "hint"), NULL);

    json_t *filled = json_array();
    size_t i;
    json_t *line;
    json_array_foreach (json_object_get(lines, "notes"), i, line)
        if (*fl_get_text(line, "text") || json_array_size(json_object_get(line, "stack")))
            json_array_append(filled, line);
    json_decref(lines);
    return filled;
}
