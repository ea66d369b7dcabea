#include "cli/explanation.h"

#include <inttypes.h>
#include <string.h>

#include "base/arena.h"
#include "base/text.h"
#include "codes/query.h"
#include "report/printer.h"
#include "report/report.h"
#include "report/value.h"

enum { MOST_SUGGESTIONS = 3 };

static json_t *survival(fl_aftermath aftermath) {
    return aftermath == FL_DEPENDS
               ? NULL
               : json_boolean(aftermath == FL_SURVIVES || aftermath == FL_NOT_AN_ERROR ||
                              aftermath == FL_WORK_LOST);
}

static json_t *describe(fl_found_code found, const fl_answers *answers) {
    const fl_code *code = found.code;
    json_t *entry = json_object();
    fl_set_text(entry, "family", found.family->title);
    fl_set_text(entry, "api", found.family->api);
    fl_set_text(entry, "name", code->name);
    fl_set_text(entry, "alias", code->alias);
    if (found.family != &fl_own_codes)
        fl_set_int(entry, "number", code->number);
    if (answers->is_number && answers->number != code->number)
        fl_set(entry, "note",
               fl_textf("it was number %" PRId64 " before CUDA 10.1", answers->number));
    fl_set_text(entry, "text", code->text);
    if (code->aftermath != FL_NOT_AN_ERROR)
        fl_set_text(entry, "kind", fl_kind_get(code->kind)->name);
    fl_set_text(entry, "meaning", code->meaning);
    fl_set_text(entry, "context", fl_aftermath_text(code->aftermath));
    fl_set(entry, "survives", survival(code->aftermath));
    fl_set_text(entry, "causes", code->causes);
    fl_set_text(entry, "hint", code->hint);
    if (code->causes)
        fl_set_text(entry, "next", fl_code_command(found.family, code));
    return entry;
}

static void refuse(const char *query, const fl_answers *answers, fl_error *err) {
    const char *near[MOST_SUGGESTIONS] = {"", "", ""};
    size_t count = answers->is_number ? 0 : fl_suggest_codes(query, near, FL_COUNT(near));
    if (fl_has_prefix(query, "VUID-"))
        fl_fail(err,
                "%.200s is a rule of Vulkan's, not a code; give the whole message to `faultline "
                "explain -`",
                query);
    else if (answers->is_number)
        fl_fail(err, "unknown code `%.200s`: no error of that kind has the number %" PRId64, query,
                answers->number);
    else if (count)
        fl_fail(err, "unknown code `%.200s`; did you mean %s%s%s%s%s?", query, near[0],
                count == 2  ? " or "
                : count > 2 ? ", "
                            : "",
                count > 1 ? near[1] : "", count > 2 ? " or " : "", count > 2 ? near[2] : "");
    else
        fl_fail(err, "`%.200s` is neither a file nor a known error code; see faultline --help",
                query);
}

json_t *fl_explain_code(const char *query, fl_error *err) {
    fl_answers answers = fl_answer_query(query);
    if (!answers.count) {
        refuse(query, &answers, err);
        return NULL;
    }
    json_t *report = fl_report_new();
    for (size_t i = 0; i < answers.count; i++)
        json_array_append_new(fl_array_at(report, "codes"), describe(answers.items[i], &answers));
    return report;
}

/* Causes are listed one to a line. */
static void print_field(const fl_printer *p, const json_t *entry, const char *key) {
    const char *text = fl_get_text(entry, key);
    bool is_list = !strcmp(key, "causes");
    for (const char *title = key; *text; title = "") {
        size_t length = is_list ? strcspn(text, ";") : strlen(text);
        fl_print(p, FL_BLUE, "  %s%-*s", title, 10 - (int)strlen(title), *title ? ":" : "");
        fl_print(p, FL_PLAIN, "%.*s", (int)length, text);
        fl_newline(p);
        text += length + strspn(text + length, "; ");
    }
}

void fl_write_explanation(const json_t *report, FILE *out) {
    static const char *const fields[] = {"note",   "text", "meaning", "context",
                                         "causes", "hint", "next"};
    fl_printer p = fl_printer_for(out);
    size_t i;
    json_t *entry;
    json_array_foreach (json_object_get(report, "codes"), i, entry) {
        if (i)
            fl_newline(&p);
        fl_print(&p, FL_BOLD, "%s", fl_get_text(entry, "family"));
        if (json_object_get(entry, "number"))
            fl_print(&p, FL_BOLD, " %lld", fl_get_int(entry, "number"));
        if (!fl_has_prefix(fl_get_text(entry, "name"), "Xid"))
            fl_print(&p, FL_BOLD, ": %s", fl_get_text(entry, "name"));
        if (*fl_get_text(entry, "alias"))
            fl_print(&p, FL_PLAIN, " (%s)", fl_get_text(entry, "alias"));
        fl_newline(&p);
        for (size_t j = 0; j < FL_COUNT(fields); j++)
            print_field(&p, entry, fields[j]);
    }
}
