/* doctor.c: `faultline doctor`. It finds what each mode can do by running the demos in it. */

#include "cli/commands.h"
#include "cli/install.h"
#include "cli/run_files.h"
#include "cli/trial.h"
#include "report/printer.h"
#include "report/value.h"

static bool mode_works(fl_mode mode, const json_t *report) {
    if (fl_get_int(report, "program_status"))
        return false;
    if (mode == FL_MODE_CHECK)
        return fl_trial_found_bug(report);
    if (mode == FL_MODE_TIME)
        return json_array_size(json_object_get(report, "timings"));
    return fl_get_int(json_object_get(report, "summary"), "work");
}

static void add_limits(const char *topic, const json_t *report, json_t *lines) {
    size_t i;
    json_t *item;
    json_array_foreach (json_object_get(report, "unchecked"), i, item) {
        const char *remedy = fl_get_text(item, "remedy");
        fl_survey_lacks(lines, topic, fl_text(fl_get_text(item, "reason")),
                        *remedy ? remedy : "no remedy is known");
    }
    json_array_foreach (json_object_get(report, "timing_notes"), i, item)
        fl_survey_has(lines, topic, json_incref(item));
}

static bool try_mode(fl_mode mode, const char *program, json_t *lines) {
    static const char *const shown[] = {[FL_MODE_RUN] = "followed a test program",
                                        [FL_MODE_CHECK] = "found its planted bug",
                                        [FL_MODE_TIME] = "timed its work"};
    const char *name = fl_mode_name(mode);
    json_t *report = fl_trial_run(mode, program, false);
    bool works = mode_works(mode, report);
    if (works) {
        fl_survey_has(lines, name, fl_text(shown[mode]));
    } else {
        json_t *mend = fl_textf("see why with: faultline %s '%s'", name, program);
        fl_survey_lacks(lines, name, fl_text("failed on a test program"), json_string_value(mend));
        json_decref(mend);
    }
    add_limits(name, report, lines);
    json_decref(report);
    return works;
}

static bool try_api(const fl_trial_api *api, json_t *lines) {
    char program[PATH_MAX];
    bool works = true;
    if (!fl_trial_survey(api, lines))
        return false;
    if (!api->built)
        return fl_survey_lacks(lines, "probe", fl_text("this faultline was built without one"),
                               "install that API's toolkit, and run ./dev build");
    if (!fl_installed_path(api->demo, program, &(fl_error){0}))
        return fl_survey_lacks(lines, "modes", fl_text("not tried: the test program is missing"),
                               "put that API's compiler on the path, and run ./dev build");
    for (fl_mode mode = FL_MODE_RUN; mode <= FL_MODE_TIME; mode++)
        works &= try_mode(mode, program, lines);
    return works;
}

static void try_installation(json_t *lines) {
    char path[PATH_MAX];
    fl_error err;
    fl_run run;
    if (fl_installed_path("", path, &err))
        fl_survey_has(lines, "parts", fl_text(path));
    if (fl_run_start(&run, NULL, &err))
        fl_run_finish(&run);
    else
        fl_survey_lacks(lines, "space", fl_text(err.text), "export TMPDIR=A-WRITABLE-DIRECTORY");
}

/* Prints the lines, and empties them. */
static void print_section(const char *title, json_t *lines) {
    fl_printer p = fl_printer_for(stdout);
    size_t i;
    json_t *line;
    fl_print(&p, FL_BOLD, "%s", title);
    fl_newline(&p);
    json_array_foreach (lines, i, line) {
        const char *mend = fl_get_text(line, "mend");
        fl_print(&p, *mend ? FL_YELLOW : FL_BLUE, "  %-7s", *mend ? "lacks" : "ok");
        fl_print(&p, FL_PLAIN, "%-9s%s", fl_get_text(line, "topic"), fl_get_text(line, "text"));
        fl_newline(&p);
        if (*mend) {
            fl_print(&p, FL_PLAIN, "%18smend: %s", "", mend);
            fl_newline(&p);
        }
    }
    json_array_clear(lines);
}

int fl_command_doctor(int argc, char **argv) {
    if (argc > 1)
        return fl_say("doctor takes no `%s`; see faultline --help", argv[1]);
    json_t *lines = json_array();
    bool any_works = false;
    try_installation(lines);
    print_section("faultline " FL_VERSION, lines);
    for (const fl_trial_api *api = fl_trial_apis; api->name; api++) {
        any_works |= try_api(api, lines);
        print_section(api->title, lines);
    }
    json_decref(lines);
    return !any_works;
}
