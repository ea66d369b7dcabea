/* text_baseline.c: the comparison with a baseline, as text. */
#include <string.h>

#include "report/text.h"
#include "report/units.h"
#include "report/value.h"

static void print_change(const fl_printer *p, const json_t *change, fl_style style) {
    double before = (double)fl_get_int(change, "old_ns");
    double now = (double)fl_get_int(change, "new_ns");
    const char *type = fl_get_text(change, "type");
    fl_print(p, style, "%s: ", fl_get_text(change, "change"));
    fl_print(p, FL_PLAIN, "%+.0f%%, %s from %s to %s, %s%s`%s`", 100 * (now / before - 1),
             fl_get_text(change, "measure"), fl_duration(before).text, fl_duration(now).text, type,
             *type ? " " : "", fl_get_text(change, "name"));
    fl_newline(p);
}

static void print_changes(const fl_printer *p, const json_t *baseline, const char *which,
                          fl_style style) {
    size_t i;
    json_t *change;
    json_array_foreach (json_object_get(baseline, "timings"), i, change)
        if (!strcmp(fl_get_text(change, "change"), which))
            print_change(p, change, style);
}

void fl_text_baseline(const fl_printer *p, const json_t *baseline) {
    if (!baseline)
        return;
    long long fresh = fl_get_int(baseline, "new");
    long long compared = fl_get_int(baseline, "compared");
    long long only_new = fl_get_int(baseline, "only_new");
    long long only_old = fl_get_int(baseline, "only_old");
    print_changes(p, baseline, "faster", FL_BLUE);
    print_changes(p, baseline, "unsure", FL_YELLOW);
    print_changes(p, baseline, "slower", FL_RED);
    fl_print(p, FL_BOLD, "baseline: ");
    fl_print(p, FL_PLAIN, "%lld new finding%s, %lld known, %lld gone", fresh, fl_plural(fresh),
             fl_get_int(baseline, "unchanged"), fl_get_int(baseline, "gone"));
    if (compared || only_new || only_old)
        fl_print(p, FL_PLAIN, "; of %lld time%s, %lld slower and %lld faster", compared,
                 fl_plural(compared), fl_get_int(baseline, "slower"),
                 fl_get_int(baseline, "faster"));
    if (fl_get_int(baseline, "unsure"))
        fl_print(p, FL_PLAIN, "; %lld unsure, as the runs were too unsteady",
                 fl_get_int(baseline, "unsure"));
    if (only_new || only_old)
        fl_print(p, FL_PLAIN, "; not compared: %lld new and %lld only in the baseline", only_new,
                 only_old);
    fl_newline(p);
}
