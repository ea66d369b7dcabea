/* explain.c: `faultline explain`. */
#include <getopt.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/explanation.h"
#include "cli/log_file.h"
#include "cli/output.h"
#include "report/formats.h"
#include "report/report.h"
#include "report/value.h"

typedef struct {
    const char *json;
    char **words;
    int count;
    bool help;
} request;

/* Words are gathered at the front of `argv`. A negative number is a word, not an option. */
static bool parse(int argc, char **argv, request *r, fl_error *err) {
    enum { WORD = 1, JSON = 256 };
    static const struct option known[] = {
        {"json", required_argument, NULL, JSON}, {"help", no_argument, NULL, 'h'}, {0}};
    for (int option; (option = getopt_long(argc, argv, "-:h0::1::2::3::4::5::6::7::8::9::", known,
                                           NULL)) != -1;) {
        if (option == JSON)
            r->json = optarg;
        else if (option == 'h')
            r->help = true;
        else if (option == WORD || (option >= '0' && option <= '9'))
            r->words[r->count++] = argv[optind - 1];
        else
            return fl_bad_option(option, argv, err);
    }
    while (optind < argc)
        r->words[r->count++] = argv[optind++];
    return r->help || r->count ||
           fl_fail(err, "explain needs an error code, a log file, or - for standard input");
}

/* A directory may share its name with a word of a code, such as "cuda". */
static bool names_a_log(const char *word) {
    struct stat status;
    const char *dot = strrchr(word, '.');
    bool has_suffix = dot && dot[1] && strlen(dot) <= strlen(".stderr") && !strchr(dot, ' ') &&
                      !strchr(word, ':');
    bool is_like_a_path = has_suffix || word[strcspn(word, "/ ")] == '/';
    return !strcmp(word, "-") || is_like_a_path ||
           (!stat(word, &status) && !S_ISDIR(status.st_mode));
}

static bool add_log(json_t *report, const request *r, const char *path, fl_error *err) {
    bool is_piped = !strcmp(path, "-");
    if (r->json && !fl_output_spares(r->json, path, err))
        return false;
    if (is_piped && isatty(STDIN_FILENO))
        fputs("faultline: paste the log, then press Ctrl-D\n", stderr);
    json_t *found = fl_log_file_report(path, err);
    size_t i;
    json_t *item;
    json_array_foreach (json_object_get(found, "findings"), i, item) {
        long long line = fl_get_int(item, "log_line");
        fl_set_text(item, "log_file", is_piped ? NULL : path);
        fl_finding_note(item, "log",
                        fl_textf("%s%s%lld", is_piped ? "line " : path, is_piped ? "" : ":", line),
                        NULL);
        json_array_append(json_object_get(report, "findings"), item);
    }
    json_array_foreach (json_object_get(found, "problems"), i, item)
        fl_report_problem(report, json_string_value(item));
    json_decref(found);
    return found;
}

static json_t *explain_logs(const request *r, fl_error *err) {
    json_t *report = fl_report_new();
    for (int i = 0; i < r->count; i++) {
        if (!add_log(report, r, r->words[i], err)) {
            json_decref(report);
            return NULL;
        }
    }
    return report;
}

static json_t *explain_words(const request *r, fl_error *err) {
    char query[1024] = "";
    for (int i = 0; i < r->count; i++)
        snprintf(query + strlen(query), sizeof query - strlen(query), "%s%s", i ? " " : "",
                 r->words[i]);
    json_t *report = fl_explain_code(query, err);
    if (!report && !access(query, F_OK))
        fl_fail(err,
                "%s is a directory; name a log in it, or give a kept run to `faultline report`",
                query);
    return report;
}

int fl_command_explain(int argc, char **argv) {
    request r = {.words = argv + 1};
    fl_error err;
    if (!parse(argc, argv, &r, &err))
        return fl_complain(&err);
    if (r.help)
        return fl_print_help();

    bool is_log = names_a_log(r.words[0]);
    fl_output json;
    json_t *report = NULL;
    if (fl_output_open(&json, r.json, 0666, &err))
        report = is_log ? explain_logs(&r, &err) : explain_words(&r, &err);
    fl_output text = {"standard output", json.file == stdout ? NULL : stdout};
    bool ok = report && fl_output_write(&json, fl_report_write_json, report, &err) &&
              fl_output_write(&text, is_log ? fl_write_text : fl_write_explanation, report, &err);
    int status = ok ? fl_report_errors(report) > 0 : fl_complain(&err);
    fl_output_close(&json);
    json_decref(report);
    return status;
}
