/* report.c: `faultline report`. */
#include "report/report.h"

#include <fnmatch.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "analysis/symbols.h"
#include "base/arena.h"
#include "cli/commands.h"
#include "cli/inputs.h"
#include "cli/output.h"
#include "report/baseline.h"
#include "report/formats.h"
#include "report/suppress.h"

/* A format has one of the two writers. */
typedef struct {
    const char *name, *suffix;
    fl_report_writer *write;
    bool (*draw)(json_t *report, const fl_timeline *timeline, FILE *out, fl_error *err);
    bool binary;
} format;

static const format formats[] = {
    {"text", ".txt", fl_write_text},
    {"json", ".json", fl_report_write_json},
    {"sarif", ".sarif", fl_write_sarif},
    {"html", ".html", .draw = fl_write_html},
    {"perfetto", ".pftrace", .draw = fl_write_perfetto, .binary = true},
};

typedef struct {
    const format *format;
    const char *output;
    char **baselines; /* up to NULL */
    int baseline_count;
    double threshold;
    json_t *suppressions;
    bool help;
} request;

static bool read_format(const char *name, request *r, fl_error *err) {
    for (r->format = formats; r->format < formats + FL_COUNT(formats); r->format++)
        if (!strcasecmp(r->format->name, name))
            return true;
    return fl_fail(err, "unknown format `%s`; choose text, json, sarif, html or perfetto", name);
}

static const format *format_for(const char *output) {
    static const char *const other_spellings[][2] = {{"*.sarif.json", ".sarif"},
                                                     {"*.htm", ".html"}};
    const char *suffix = strrchr(output, '.');
    for (size_t i = 0; i < FL_COUNT(other_spellings); i++)
        suffix =
            fnmatch(other_spellings[i][0], output, FNM_CASEFOLD) ? suffix : other_spellings[i][1];
    for (size_t i = 0; suffix && i < FL_COUNT(formats); i++)
        if (!strcasecmp(formats[i].suffix, suffix))
            return &formats[i];
    return formats;
}

static bool read_threshold(const char *text, request *r, fl_error *err) {
    char *end;
    r->threshold = strtod(text, &end) / 100;
    return (end != text && (!*end || !strcmp(end, "%")) && r->threshold >= 0 &&
            r->threshold < 1e6) ||
           fl_fail(err, "--threshold needs a percentage, such as 5, not `%s`", text);
}

static bool parse(int argc, char **argv, request *r, fl_error *err) {
    enum { FORMAT = 256, BASELINE, THRESHOLD, SUPPRESSIONS, SYMBOLS };
    static const struct option known[] = {
        {"format", required_argument, NULL, FORMAT},
        {"baseline", required_argument, NULL, BASELINE},
        {"threshold", required_argument, NULL, THRESHOLD},
        {"suppressions", required_argument, NULL, SUPPRESSIONS},
        {"symbols", required_argument, NULL, SYMBOLS},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    bool ok = true;
    for (int option; ok && (option = getopt_long(argc, argv, ":o:h", known, NULL)) != -1;) {
        if (option == 'o')
            r->output = optarg;
        else if (option == 'h')
            r->help = true;
        else if (option == BASELINE)
            r->baselines[r->baseline_count++] = optarg;
        else if (option == FORMAT)
            ok = read_format(optarg, r, err);
        else if (option == THRESHOLD)
            ok = read_threshold(optarg, r, err);
        else if (option == SUPPRESSIONS)
            ok = fl_suppressions_load(&r->suppressions, optarg, err);
        else if (option == SYMBOLS)
            ok = fl_symbols_add_directory(optarg, err);
        else
            ok = fl_bad_option(option, argv, err);
    }
    r->format = r->format ? r->format : format_for(r->output);
    return ok && (r->help || optind < argc ||
                  fl_fail(err, "report needs a recording, a JSON report or a directory"));
}

static bool spares_all(const char *output, char **paths, fl_error *err) {
    for (; *paths; paths++)
        if (!fl_output_spares(output, *paths, err))
            return false;
    return true;
}

static bool check_output(const request *r, char **paths, fl_error *err) {
    if (r->format->binary && !strcmp(r->output, "-") && isatty(STDOUT_FILENO))
        return fl_fail(err, "a trace is not text; add -o FILE%s", r->format->suffix);
    return spares_all(r->output, paths, err) && spares_all(r->output, r->baselines, err);
}

static bool is_directory_among(const char *path, char **paths) {
    for (; *paths; paths++)
        if (fl_are_one(path, *paths, S_IFDIR))
            return true;
    return false;
}

static bool compare(const request *r, char **paths, json_t *report, fl_error *err) {
    json_t *baselines = json_array();
    bool ok = true;
    for (char **path = r->baselines; ok && *path; path++) {
        fl_inputs old = {.want_previous = is_directory_among(*path, paths)};
        ok = fl_inputs_read(&old, path, 1, err);
        json_array_append(baselines, old.report);
        fl_inputs_release(&old);
    }
    fl_baseline_forget(report);
    if (ok && r->baseline_count)
        fl_baseline_compare(report, baselines, r->threshold);
    json_decref(baselines);
    return ok;
}

/* What the format had to leave out is also said where the user is looking. */
static bool draw(const format *f, fl_inputs *inputs, FILE *out, fl_error *err) {
    const fl_timeline *timeline = fl_analysis_timeline(inputs->timed);
    size_t known = json_array_size(json_object_get(inputs->report, "problems"));
    bool ok =
        timeline ? f->draw(inputs->report, timeline, out, err) : fl_fail(err, "out of memory");
    for (json_t *problem;
         (problem = json_array_get(json_object_get(inputs->report, "problems"), known++));)
        fl_say("%s", json_string_value(problem));
    return ok;
}

static bool write_out(const request *r, fl_inputs *inputs, fl_error *err) {
    fl_output output = {0};
    bool ok = fl_output_open(&output, r->output, 0666, err) &&
              (r->format->write
                   ? fl_output_write(&output, r->format->write, inputs->report, err)
                   : fl_output_begin(&output, err) && draw(r->format, inputs, output.file, err) &&
                         fl_output_end(&output, err));
    fl_output_close(&output);
    return ok;
}

static int report(const request *r, char **paths, int count) {
    fl_inputs inputs = {.want_timeline = r->format->draw};
    fl_error err;
    bool ok = check_output(r, paths, &err) && fl_inputs_read(&inputs, paths, count, &err);
    if (ok)
        fl_suppress(inputs.report, r->suppressions);
    ok = ok && compare(r, paths, inputs.report, &err) && write_out(r, &inputs, &err);
    int status = ok ? fl_baseline_fails(inputs.report) : fl_complain(&err);
    fl_inputs_release(&inputs);
    return status;
}

int fl_command_report(int argc, char **argv) {
    char *baselines[argc];
    request r = {
        .output = "-", .baselines = memset(baselines, 0, sizeof baselines), .threshold = 0.1};
    fl_error err;
    int status = !parse(argc, argv, &r, &err) ? fl_complain(&err)
                 : r.help                     ? fl_print_help()
                                              : report(&r, argv + optind, argc - optind);
    json_decref(r.suppressions);
    return status;
}
