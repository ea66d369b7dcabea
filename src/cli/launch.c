/* launch.c: `faultline run` and `faultline check`. */
#include <errno.h>
#include <string.h>

#include "cli/child.h"
#include "cli/commands.h"
#include "cli/follow.h"
#include "cli/install.h"
#include "cli/options.h"
#include "cli/output.h"
#include "report/report.h"
#include "report/value.h"

typedef struct {
    fl_arena arena;
    fl_options options;
    fl_run run;
    fl_output json;
    fl_follower follower;
} launch;

static bool prepare(launch *l, fl_error *err) {
    fl_settings *settings = &l->options.settings;
    if (!*l->options.program)
        return fl_fail(err, "no program to run; see faultline --help");
    if (!fl_run_start(&l->run, l->options.keep, err) ||
        !fl_output_open(&l->json, l->options.json, 0666, err) || !fl_inject_probes(err) ||
        !fl_follow_start(&l->follower, &l->run, err))
        return false;
    settings->directory = l->run.directory;
    settings->run = l->run.name;
    return fl_settings_export(settings) ||
           fl_fail(err, "cannot set the environment: %s", strerror(errno));
}

static bool keep_report(const fl_run *run, const json_t *report, fl_error *err) {
    char path[PATH_MAX];
    fl_output output = {0};
    bool kept = run->temporary ||
                (fl_run_report_path(run, path, err) && fl_output_open(&output, path, 0600, err) &&
                 fl_output_write(&output, fl_report_write_json, report, err));
    fl_output_close(&output);
    return kept;
}

static int supervise(launch *l) {
    fl_error err;
    fl_child child;
    if (!fl_child_start(&child, l->options.program, &err)) {
        fl_complain(&err);
        return child.status;
    }
    while (fl_child_wait(&child, FL_FOLLOW_INTERVAL_MS))
        fl_follow_poll(&l->follower);

    json_t *report = fl_follow_finish(&l->follower, l->options.settings.mode, child.status);
    fl_set_int(report, "program_status", child.status);
    int status = fl_report_errors(report) > 0;
    if (!fl_output_write(&l->json, fl_report_write_json, report, &err))
        status = fl_complain(&err);
    if (!keep_report(&l->run, report, &err))
        status = fl_complain(&err);
    json_decref(report);
    return child.status ? child.status : status;
}

int fl_command_launch(fl_mode mode, int argc, char **argv) {
    launch l = {0};
    fl_error err;
    int status;
    bool parsed = fl_parse_options(argc, argv, &l.arena, &l.options, &err);
    l.options.settings.mode = mode;
    if (parsed && l.options.help)
        status = fl_print_help();
    else
        status = parsed && prepare(&l, &err) ? supervise(&l) : fl_complain(&err);
    fl_follow_release(&l.follower);
    fl_output_close(&l.json);
    fl_run_finish(&l.run);
    fl_arena_release(&l.arena);
    return status;
}
