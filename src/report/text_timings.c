/* text_timings.c: the table of GPU times. */
#include <string.h>

#include "base/text.h"
#include "report/text.h"
#include "report/units.h"
#include "report/value.h"

enum { MOST_ROWS = 30, MOST_GPUS = 8, LONGEST_NAME = 72 };

static fl_amount_text field(const json_t *object, const char *key) {
    return json_object_get(object, key) ? fl_duration((double)fl_get_int(object, key))
                                        : (fl_amount_text){""};
}

/* The name goes last, so that the columns line up whatever letters it has. */
static void print_row(const fl_printer *p, const json_t *timing) {
    const char *name = fl_get_text(timing, "name");
    const json_t *share = json_object_get(timing, "share");
    int length = (int)fl_fitting_length(name, LONGEST_NAME);
    if (share)
        fl_print(p, FL_PLAIN, "%6.1f%%", 100 * json_number_value(share));
    fl_print(p, FL_PLAIN, "%*s %9lld%c%9s %9s  %-8s %.*s%s", share ? 10 : 17,
             field(timing, "total_ns").text, fl_get_int(timing, "count"),
             json_object_get(timing, "estimated") ? '~' : ' ', field(timing, "median_ns").text,
             field(timing, "p99_ns").text, fl_get_text(timing, "type"), length, name,
             name[length] ? "..." : "");
    fl_newline(p);
}

static void print_rest(const fl_printer *p, size_t count, size_t shown) {
    if (count <= shown)
        return;
    fl_print(p, FL_PLAIN, "  and %zu more, which --json lists", count - shown);
    fl_newline(p);
}

static void print_frames(const fl_printer *p, const json_t *timing) {
    fl_print(p, FL_BOLD, "frames: ");
    fl_print(p, FL_PLAIN, "%lld at %.1f a second; median %s, 99th percentile %s, worst %s",
             fl_get_int(timing, "count"),
             1e9 * (double)fl_get_int(timing, "count") / (double)fl_get_int(timing, "total_ns"),
             field(timing, "median_ns").text, field(timing, "p99_ns").text,
             field(timing, "max_ns").text);
    fl_newline(p);
}

static void print_gpu(const fl_printer *p, const json_t *gpu, bool one_of_many) {
    double busy = (double)fl_get_int(gpu, "busy_ns");
    double idle = (double)fl_get_int(gpu, "idle_ns");
    fl_print(p, FL_BOLD, "gpu: ");
    fl_print(p, FL_PLAIN, "%s", fl_get_text(gpu, "name"));
    if (one_of_many)
        fl_print(p, FL_PLAIN, " (pid %lld on %s)", fl_get_int(gpu, "pid"),
                 fl_get_text(gpu, "host"));
    fl_print(p, FL_PLAIN, " was busy %s and idle %s (%.0f%%) from its first work to its last",
             fl_duration(busy).text, fl_duration(idle).text,
             idle > 0 ? 100 * idle / (busy + idle) : 0);
    fl_newline(p);
}

void fl_text_timings(const fl_printer *p, const json_t *report) {
    const json_t *timings = json_object_get(report, "timings");
    const json_t *gpus = json_object_get(report, "gpus");
    size_t i;
    json_t *item;
    if (json_array_size(timings)) {
        fl_print(p, FL_BOLD, "%7s%10s %9s %9s %9s  %-8s %s", "share", "total", "count", "median",
                 "99th", "type", "name");
        fl_newline(p);
    }
    for (i = 0; i < json_array_size(timings) && i < MOST_ROWS; i++)
        print_row(p, json_array_get(timings, i));
    print_rest(p, json_array_size(timings), MOST_ROWS);
    json_array_foreach (timings, i, item)
        if (!strcmp(fl_get_text(item, "type"), "frame") && fl_get_int(item, "total_ns"))
            print_frames(p, item);
    for (i = 0; i < json_array_size(gpus) && i < MOST_GPUS; i++)
        print_gpu(p, json_array_get(gpus, i), json_array_size(gpus) > 1);
    print_rest(p, json_array_size(gpus), MOST_GPUS);
    json_array_foreach (json_object_get(report, "timing_notes"), i, item) {
        fl_print(p, FL_BOLD, "note: ");
        fl_print_made(p, FL_PLAIN, json_incref(item));
        fl_newline(p);
    }
}
