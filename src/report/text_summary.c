/* text_summary.c: the end of a text report: what was not checked, and the totals. */
#include <string.h>

#include "base/arena.h"
#include "report/baseline.h"
#include "report/formats.h"
#include "report/names.h"
#include "report/report.h"
#include "report/text.h"
#include "report/value.h"

enum { MOST_NAMES = 3 };

/* The entries in `group` share a reason. */
static void print_unchecked_group(const fl_printer *p, const json_t *group) {
    const json_t *first = json_array_get(group, 0);
    size_t named = 0;
    size_t i;
    json_t *entry;
    fl_print(p, FL_YELLOW, "unchecked: ");
    fl_print(p, FL_PLAIN, "%s", fl_get_text(first, "reason"));
    json_array_foreach (group, i, entry) {
        const char *name = fl_unchecked_name(entry);
        if (!*name || named++ >= MOST_NAMES)
            continue;
        fl_print(p, FL_PLAIN, named == 1 ? ", in `" : ", `");
        fl_print_made(p, FL_PLAIN, fl_short_name(name));
        fl_print(p, FL_PLAIN, "`");
    }
    if (named > MOST_NAMES)
        fl_print(p, FL_PLAIN, " and %zu more", named - MOST_NAMES);
    if (*fl_get_text(first, "remedy"))
        fl_print(p, FL_PLAIN, "; %s", fl_get_text(first, "remedy"));
    fl_newline(p);
}

static void print_unchecked(const fl_printer *p, const json_t *unchecked) {
    json_t *by_reason = json_object();
    const char *reason;
    size_t i;
    json_t *item;
    json_array_foreach (unchecked, i, item)
        json_array_append(fl_array_at(by_reason, fl_get_text(item, "reason")), item);
    json_object_foreach (by_reason, reason, item)
        print_unchecked_group(p, item);
    json_decref(by_reason);
}

static void print_first_failure(const fl_printer *p, const json_t *report) {
    const json_t *first = json_array_get(json_object_get(report, "findings"), 0);
    if (fl_finding_is_error(first) && json_object_get(first, "ranks"))
        fl_print(p, FL_PLAIN, "; first on rank %lld (%s)", fl_get_int(first, "rank"),
                 fl_get_text(first, "host"));
}

/* A merged report has the mode of only one of its runs. */
static bool was_checked(const json_t *report) {
    static const char *const sites[] = {"proved", "checked", "weakly_checked", "unchecked"};
    for (size_t i = 0; i < FL_COUNT(sites); i++)
        if (fl_get_int(json_object_get(report, "summary"), sites[i]))
            return true;
    return !strcmp(fl_get_text(report, "mode"), "check");
}

static void print_totals(const fl_printer *p, const json_t *report) {
    const json_t *summary = json_object_get(report, "summary");
    long long errors = (long long)fl_report_errors(report);
    long long warnings = (long long)json_array_size(json_object_get(report, "findings")) - errors;
    fl_print(p, FL_BOLD, "faultline: ");
    fl_print(p, errors ? FL_RED : FL_PLAIN, "%lld error%s", errors, fl_plural(errors));
    if (warnings)
        fl_print(p, FL_PLAIN, ", %lld warning%s", warnings, fl_plural(warnings));
    if (json_array_size(json_object_get(report, "suppressed")))
        fl_print(p, FL_PLAIN, ", %zu suppressed",
                 json_array_size(json_object_get(report, "suppressed")));
    print_first_failure(p, report);
    if (was_checked(report))
        fl_print(p, FL_PLAIN,
                 "; sites: %lld proved, %lld checked, %lld weakly checked, %lld unchecked",
                 fl_get_int(summary, "proved"), fl_get_int(summary, "checked"),
                 fl_get_int(summary, "weakly_checked"), fl_get_int(summary, "unchecked"));
    fl_newline(p);
}

/* A shell would have said so, but sees only faultline's status. Like a shell, this keeps quiet
 * about an interruption and a closed pipe. The ranks of a job are killed when one of them fails. */
static void print_signal(const fl_printer *p, const json_t *report) {
    const char *name = fl_get_text(report, "program_signal");
    if (!*name || !strcmp(name, "SIGINT") || !strcmp(name, "SIGPIPE") ||
        json_array_size(json_object_get(report, "launchers")) > 1)
        return;
    fl_print(p, FL_RED, "killed: ");
    fl_print(p, FL_PLAIN, "the program was ended by %s", name);
    fl_newline(p);
}

void fl_text_closing(const fl_printer *p, const json_t *report) {
    size_t i;
    json_t *gap;
    json_t *gaps = fl_report_gaps(report);
    print_unchecked(p, json_object_get(report, "unchecked"));
    fl_text_kernels(p, report);
    json_array_foreach (gaps, i, gap) {
        fl_print(p, FL_YELLOW, "incomplete: ");
        fl_print_made(p, FL_PLAIN, json_incref(gap));
        fl_newline(p);
    }
    json_decref(gaps);
    if (*fl_get_text(report, "mode") && !fl_get_int(json_object_get(report, "summary"), "work") &&
        !json_object_get(report, "from_log_only")) {
        fl_print(p, FL_YELLOW, "no GPU work was seen: ");
        fl_print(p, FL_PLAIN, "%s",
                 json_array_size(json_object_get(report, "processes"))
                     ? "the program started a GPU API, but submitted nothing"
                     : "the program uses no GPU API that faultline follows, found no driver, "
                       "opened one without the Vulkan loader, cleared its environment, or is "
                       "set-user-ID");
        fl_newline(p);
    }
    print_signal(p, report);
    fl_text_baseline(p, json_object_get(report, "baseline"));
    print_totals(p, report);
}

void fl_text_summary(const fl_printer *p, const json_t *report) {
    fl_text_timings(p, report);
    fl_text_closing(p, report);
}

void fl_write_text(const json_t *report, FILE *out) {
    fl_printer printer = fl_printer_for(out);
    size_t i;
    json_t *finding;
    json_array_foreach (json_object_get(report, "findings"), i, finding)
        if (!fl_baseline_knows(finding))
            fl_text_finding(&printer, finding);
    fl_text_summary(&printer, report);
}
