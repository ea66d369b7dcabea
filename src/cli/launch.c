/* launch.c: `faultline run`, `check` and `time`, with or without the launcher. */
#include <errno.h>
#include <string.h>

#include "cli/attached.h"
#include "cli/child.h"
#include "cli/commands.h"
#include "cli/crash_file.h"
#include "cli/follow.h"
#include "cli/install.h"
#include "cli/leftovers.h"
#include "cli/options.h"
#include "cli/output.h"
#include "cli/overhear.h"
#include "record/metal_settings.h"
#include "report/report.h"

typedef struct {
    fl_arena arena;
    fl_options options;
    fl_run run;
    fl_output json;
    fl_follower follower;
    fl_overhearer overhearer;
    bool leaves_crash_file;
} launch;

static bool prepare(launch *l, fl_error *err) {
    fl_settings *settings = &l->options.settings;
    if (!fl_run_start(&l->run, l->options.keep, err) ||
        !fl_output_open(&l->json, l->options.json, 0666, err) ||
        !fl_run_save_rules(&l->run, l->options.suppressions, err) ||
        !fl_follow_start(&l->follower, &l->run, err))
        return false;
    l->follower.suppressions = l->options.suppressions;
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

/* `program_status` is -1 if it is not known: the program did not exit, so it was killed. */
static int finish(launch *l, int program_status, int signal) {
    fl_error err;
    json_t *report = fl_follow_finish(&l->follower, l->options.settings.mode, program_status,
                                      signal, fl_overhear_finish(&l->overhearer));
    int status = fl_report_errors(report) > 0;
    if (l->leaves_crash_file && fl_crash_file_is_due(report, program_status) &&
        !fl_crash_file_write(&l->run, program_status, &err)) {
        l->run.temporary = false;
        fl_complain(&err);
    }
    if (!fl_output_write(&l->json, fl_report_write_json, report, &err))
        status = fl_complain(&err);
    if (!keep_report(&l->run, report, &err))
        status = fl_complain(&err);
    json_decref(report);
    return program_status > 0 ? program_status : status;
}

static bool arrange_to_follow(launch *l, fl_error *err) {
    if (FL_HAS_METAL)
        fl_metal_set_validation(&l->options.settings);
    if (FL_HAS_METAL && fl_find_protection(*l->options.program, &l->overhearer.protection))
        return fl_overhear_start(&l->overhearer, err);
    return fl_inject_probes(err);
}

static int supervise(launch *l, bool named_mode) {
    fl_error err;
    fl_child child;
    if (!*l->options.program)
        return fl_say("no program to run; see faultline --help");
    fl_warn_of_slips(&l->options, named_mode);
    if (!prepare(l, &err) || !arrange_to_follow(l, &err))
        return fl_complain(&err);
    if (!fl_child_start(&child, l->options.program, fl_overhear_stream(&l->overhearer), &err)) {
        bool may_be_command =
            !named_mode && child.status == FL_EXIT_NOT_FOUND && !strchr(*l->options.program, '/');
        fl_say("%s%s", err.text, may_be_command ? "; for the commands, see faultline --help" : "");
        return child.status;
    }
    fl_sweep_leftovers(&l->run, NULL);
    while (fl_child_wait(&child, FL_FOLLOW_INTERVAL_MS))
        fl_follow_poll(&l->follower);
    return finish(l, child.status, child.signal);
}

static int release(launch *l, int status) {
    json_decref(fl_overhear_finish(&l->overhearer));
    fl_follow_release(&l->follower);
    fl_output_close(&l->json);
    fl_run_finish(&l->run);
    json_decref(l->options.suppressions);
    fl_arena_release(&l->arena);
    return status;
}

int fl_command_launch(fl_mode mode, int argc, char **argv) {
    launch l = {0};
    fl_error err;
    if (!fl_parse_options(argc, argv, &l.arena, &l.options, &err))
        return release(&l, fl_complain(&err));
    l.options.settings.mode = mode ? mode : FL_MODE_RUN;
    return release(&l, l.options.help ? fl_print_help() : supervise(&l, mode));
}

int fl_command_attached(char **words) {
    const char *pid = words[0];
    launch l = {0};
    fl_error err;
    int status;
    if (!fl_attached_start(words + 1, &l.arena, &l.options, &err) || !prepare(&l, &err))
        return release(&l, fl_say("%s; the program runs without faultline", err.text));
    fl_attached_answer();
    l.leaves_crash_file = words[1] && *words[1] && l.run.temporary;
    fl_sweep_leftovers(&l.run, l.leaves_crash_file ? fl_crash_file_rescue : NULL);
    while (fl_attached_wait(pid, FL_FOLLOW_INTERVAL_MS, &status))
        fl_follow_poll(&l.follower);
    return release(&l, finish(&l, status, 0));
}
