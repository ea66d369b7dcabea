#include "cli/follow.h"

#include <string.h>

#include "report/job.h"
#include "report/report.h"
#include "report/suppress.h"
#include "report/text.h"
#include "report/value.h"

enum { LONGEST_WAIT = 10, POLLS_A_TRIM = 10, MOST_KEPT_SPAN_FILES = 256 };

bool fl_follow_start(fl_follower *follower, fl_run *run, fl_error *err) {
    *follower = (fl_follower){run, fl_analysis_new(), fl_printer_for(stderr), fl_text_finding,
                              .printed = json_object()};
    return (follower->analysis && follower->printed) || fl_fail(err, "out of memory");
}

/* A finding that is not suppressed is printed once, and again if it turns into an error or a
 * victim. One whose evidence is still arriving waits, unless this is the last chance. */
static void print_news(fl_follower *follower, json_t *report, bool last) {
    size_t i;
    json_t *finding;
    fl_suppress(report, follower->suppressions);
    json_array_foreach (json_object_get(report, "findings"), i, finding) {
        const char *id = fl_get_text(finding, "id");
        const json_t *before = json_object_get(follower->printed, id);
        if (!last && json_object_get(finding, "provisional"))
            continue;
        if (!before || fl_finding_is_error(finding) > fl_finding_is_error(before) ||
            fl_finding_is(finding, FL_KIND_VICTIM) > fl_finding_is(before, FL_KIND_VICTIM)) {
            follower->tell(&follower->printer, finding);
            json_object_set(follower->printed, id, finding);
        }
    }
}

static void tend(fl_follower *follower) {
    if (++follower->polls % POLLS_A_TRIM == 0)
        fl_analysis_trim(follower->analysis);
    fl_analysis_drain(follower->analysis, follower->run->temporary ? 0 : MOST_KEPT_SPAN_FILES);
    for (json_t *line; (line = fl_analysis_progress(follower->analysis)); json_decref(line)) {
        fl_print(&follower->printer, FL_PLAIN, "faultline: %s", json_string_value(line));
        fl_newline(&follower->printer);
    }
}

void fl_follow_poll(fl_follower *follower) {
    fl_run_gather(follower->run, follower->analysis, NULL);
    bool news = fl_analysis_read(follower->analysis);
    if (!follower->only_watches)
        tend(follower);
    follower->waited += news || follower->waited;
    /* Evidence for one finding comes in a burst. A quiet poll marks its end. */
    if (!follower->waited || (news && follower->waited < LONGEST_WAIT))
        return;
    follower->waited = 0;
    json_t *report = fl_analysis_report(follower->analysis);
    print_news(follower, report, false);
    json_decref(report);
}

static void gather_all(fl_follower *follower, json_t *report) {
    fl_run_gather(follower->run, follower->analysis, report);
    fl_analysis_read(follower->analysis);
    fl_report_merge(report, fl_analysis_report(follower->analysis));
}

void fl_follow_flush(fl_follower *follower) {
    json_t *report = fl_report_new();
    gather_all(follower, report);
    print_news(follower, report, true);
    json_decref(report);
}

static json_t *name_signal(int number) {
    const char *name = sigabbrev_np(number);
    return name ? fl_textf("SIG%s", name) : fl_textf("signal %d", number);
}

json_t *fl_follow_finish(fl_follower *follower, fl_mode mode, int status, int signal,
                         json_t *overheard) {
    json_t *report = fl_report_new();
    fl_set_text(report, "mode", fl_mode_name(mode));
    gather_all(follower, report);
    fl_report_merge(report, overheard);
    fl_analysis_trim(follower->analysis);
    if (!FL_HAS_CUDA && !FL_HAS_METAL && !fl_get_int(json_object_get(report, "summary"), "work"))
        fl_report_problem(
            report, "this faultline was built without a CUDA toolkit, so it cannot follow CUDA");
    if (status)
        fl_report_program_failed(report);
    if (signal)
        fl_set(report, "program_signal", name_signal(signal));
    fl_job_end_launch(report, follower->run->rank, status);
    print_news(follower, report, true);
    size_t i;
    json_t *finding;
    json_array_foreach (json_object_get(report, "findings"), i, finding) {
        const json_t *printed = json_object_get(follower->printed, fl_get_text(finding, "id"));
        if (fl_get_int(finding, "count") != fl_get_int(printed, "count"))
            fl_text_recount(&follower->printer, finding);
    }
    fl_text_summary(&follower->printer, report);
    return report;
}

void fl_follow_release(fl_follower *follower) {
    fl_analysis_free(follower->analysis);
    json_decref(follower->printed);
}
