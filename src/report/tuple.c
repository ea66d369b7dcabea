#include "report/tuple.h"

#include <stdio.h>

#include "base/arena.h"
#include "report/finding.h"
#include "report/value.h"

json_t *fl_tuple(const uint32_t *values, int count) {
    json_t *tuple = json_array();
    for (int i = 0; i < count; i++)
        json_array_append_new(tuple, json_integer(values[i]));
    return tuple;
}

fl_tuple_text fl_describe_tuple(const json_t *tuple) {
    fl_tuple_text out = {""};
    size_t count = FL_MIN(json_array_size(tuple), 3);
    for (size_t i = 0, used = 0; i < count; i++)
        used +=
            (size_t)snprintf(out.text + used, sizeof out.text - used, "%c%u%s", i ? ',' : '(',
                             (uint32_t)fl_int(json_array_get(tuple, i)), i + 1 == count ? ")" : "");
    return out;
}

fl_tuple_text fl_describe_shape(const uint32_t grid[3], const uint32_t block[3]) {
    fl_tuple_text out;
    snprintf(out.text, sizeof out.text, "grid (%u,%u,%u), block (%u,%u,%u)", grid[0], grid[1],
             grid[2], block[0], block[1], block[2]);
    return out;
}

void fl_add_thread(json_t *finding, json_t *block, json_t *thread, const char *more) {
    json_t *text = fl_textf("block %s, thread %s%s", fl_describe_tuple(block).text,
                            fl_describe_tuple(thread).text, more);
    fl_set(finding, "block", block);
    fl_set(finding, "thread", thread);
    fl_finding_note(finding, "thread", text, NULL);
}
