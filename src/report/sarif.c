/* sarif.c: findings as SARIF 2.1.0, for code scanning. */
#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/text.h"
#include "report/evidence.h"
#include "report/formats.h"
#include "report/place.h"
#include "report/report.h"
#include "report/value.h"

#define ROOT_NAME "%SRCROOT%"

static json_t *uri_of(const char *scheme, const char *path) {
    char *encoded = malloc(3 * strlen(path) + 1);
    char *out = encoded;
    if (!encoded)
        return NULL;
    for (const unsigned char *in = (const unsigned char *)path; *in; in++) {
        if (isalnum(*in) || strchr("/-._~", *in))
            *out++ = (char)*in;
        else
            out += snprintf(out, 4, "%%%02X", *in);
    }
    json_t *uri = fl_textf("%s%.*s", scheme, (int)(out - encoded), encoded);
    free(encoded);
    return uri;
}

/* Code scanning wants paths from the top of the checkout, which is taken to be `root`. */
static json_t *artifact_of(const char *root, const char *file) {
    if (*root && fl_has_prefix(file, root))
        file += strlen(root);
    if (*file == '/')
        return json_pack("{s:o}", "uri", uri_of("file://", file));
    if (isalpha((unsigned char)*file) && fl_has_prefix(file + 1, ":/"))
        return json_pack("{s:o}", "uri", uri_of("file:///", file));
    while (fl_has_prefix(file, "./"))
        file += 2;
    return json_pack("{s:o, s:s}", "uri", uri_of("", file), "uriBaseId", ROOT_NAME);
}

/* Viewers make a link of [text](target). */
static json_t *message_of(const char *text) {
    char *plain = malloc(2 * strlen(text) + 1);
    char *out = plain;
    if (!plain)
        return NULL;
    for (const char *in = text; *in; in++) {
        *out++ = *in;
        if (*in == ']' && in[1] == '(')
            *out++ = ' ';
    }
    json_t *message = json_pack("{s:s%}", "text", plain, (size_t)(out - plain));
    free(plain);
    return message;
}

static json_t *region_of(const json_t *place) {
    if (fl_get_int(place, "line") < 1)
        return NULL;
    json_t *region = json_pack("{s:I}", "startLine", fl_get_int(place, "line"));
    if (fl_get_int(place, "column") > 0)
        fl_set_int(region, "startColumn", fl_get_int(place, "column"));
    return region;
}

/* A place without source is given as the binary that holds it. */
static json_t *location_of(const char *root, const json_t *place) {
    json_t *location = json_object();
    json_t *path = fl_place_path(place);
    const char *file =
        json_string_length(path) ? json_string_value(path) : fl_get_text(place, "module");
    if (*file)
        fl_set(location, "physicalLocation",
               json_pack("{s:o, s:o*}", "artifactLocation", artifact_of(root, file), "region",
                         region_of(place)));
    if (*fl_get_text(place, "function"))
        fl_set(
            location, "logicalLocations",
            json_pack("[{s:s, s:s}]", "name", fl_get_text(place, "function"), "kind", "function"));
    json_decref(path);
    return location;
}

static json_t *stack_of(const char *root, const char *title, const json_t *frames) {
    json_t *stack = json_pack("{s:o, s:[]}", "message", message_of(title), "frames");
    size_t i;
    json_t *frame;
    json_array_foreach (frames, i, frame)
        json_array_append_new(json_object_get(stack, "frames"),
                              json_pack("{s:o}", "location", location_of(root, frame)));
    return stack;
}

/* Code scanning refuses a result that has no file, so the last resort is the program. */
static json_t *main_location(const char *root, const json_t *finding, const char *program) {
    const json_t *shader = json_object_get(finding, "shader");
    const json_t *place = *fl_get_text(shader, "file") ? shader : fl_finding_own_call(finding);
    json_t *location = location_of(root, place);
    if (!json_object_get(location, "physicalLocation"))
        fl_set(location, "physicalLocation",
               json_pack("{s:o}", "artifactLocation",
                         artifact_of(root, *program ? program : "unknown")));
    return location;
}

/* The message gets the claim and the evidence, and the result gets the evidence's stacks. */
static void add_evidence(const char *root, const json_t *finding, json_t *result) {
    char *text = NULL;
    size_t size, i;
    json_t *line;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        return;
    json_t *lines = fl_evidence(finding);
    json_t *claim = fl_finding_claim(finding);
    fputs(claim ? json_string_value(claim) : "", out);
    json_decref(claim);
    if (*fl_finding_detail(finding))
        fprintf(out, ": %s", fl_finding_detail(finding));
    json_array_foreach (lines, i, line) {
        const char *title = fl_get_text(line, "title");
        if (*fl_get_text(line, "text"))
            fprintf(out, "\n%s: %s", title, fl_get_text(line, "text"));
        if (!json_array_size(json_object_get(line, "stack")))
            continue;
        json_array_append_new(fl_array_at(result, "stacks"),
                              stack_of(root, title, json_object_get(line, "stack")));
        json_t *related = location_of(root, json_array_get(json_object_get(line, "stack"), 0));
        fl_set_int(related, "id", (int64_t)i + 1);
        fl_set(related, "message", message_of(title));
        json_array_append_new(fl_array_at(result, "relatedLocations"), related);
    }
    if (!fclose(out))
        fl_set(result, "message", message_of(text));
    free(text);
    json_decref(lines);
}

static json_t *result_of(const char *root, const json_t *finding, const char *program) {
    static const char *const properties[] = {"kind", "api", "code", "label", "ranks", "work"};
    const fl_kind_info *kind = fl_kind_named(fl_get_text(finding, "kind"));
    const char *baseline = fl_get_text(finding, "baseline");
    json_t *result = json_pack("{s:s, s:i, s:s, s:[o], s:{s:o}, s:I}", "ruleId", kind->code,
                               "ruleIndex", (int)(kind - fl_kind_get(0)), "level",
                               fl_finding_is_error(finding) ? "error" : "warning", "locations",
                               main_location(root, finding, program), "partialFingerprints",
                               "faultline/v1", fl_finding_fingerprint(finding), "occurrenceCount",
                               FL_MAX(fl_get_int(finding, "count"), 1));
    add_evidence(root, finding, result);
    fl_set_text(result, "baselineState", baseline);
    if (json_object_get(finding, "suppressed_by"))
        fl_set(result, "suppressions",
               json_pack("[{s:s, s:s}]", "kind", "external", "justification",
                         fl_get_text(finding, "suppressed_by")));
    for (size_t i = 0; i < FL_COUNT(properties); i++)
        fl_set(fl_object_at(result, "properties"), properties[i],
               fl_get_ref(finding, properties[i]));
    return result;
}

static json_t *rules(void) {
    json_t *all = json_array();
    for (uint32_t i = 0; i < FL_KIND_COUNT; i++) {
        const fl_kind_info *kind = fl_kind_get(i);
        json_array_append_new(all,
                              json_pack("{s:s, s:s, s:{s:o}, s:{s:o}}", "id", kind->code, "name",
                                        kind->name, "shortDescription", "text",
                                        fl_textf("GPU: %s", kind->title), "help", "text",
                                        fl_textf("To accept a known finding, list it in a file for "
                                                 "--suppressions: kind=%s kernel=NAME",
                                                 kind->name)));
    }
    return all;
}

/* Consumes `text`. */
static void notify(json_t *invocation, const char *level, json_t *text) {
    if (json_is_string(text))
        json_array_append_new(fl_array_at(invocation, "toolExecutionNotifications"),
                              json_pack("{s:s, s:o}", "level", level, "message",
                                        message_of(json_string_value(text))));
    json_decref(text);
}

static json_t *invocation_of(const json_t *report) {
    json_t *invocation = json_pack("{s:b}", "executionSuccessful", true);
    json_t *gaps = fl_report_gaps(report);
    size_t i;
    json_t *item;
    json_array_foreach (gaps, i, item)
        notify(invocation, "warning", json_incref(item));
    json_array_foreach (json_object_get(report, "unchecked"), i, item) {
        const char *name = fl_unchecked_name(item);
        notify(invocation, "note",
               fl_textf("unchecked: %s%s%s", name, *name ? ": " : "", fl_get_text(item, "reason")));
    }
    json_decref(gaps);
    return invocation;
}

/* Consumes `value`, and leaves out the end of its text. */
static void write_compact(json_t *value, size_t omitted, FILE *out) {
    char *text = json_dumps(value, JSON_COMPACT);
    if (text)
        fwrite(text, 1, strlen(text) - omitted, out);
    free(text);
    json_decref(value);
}

/* The results come last, and are made one at a time, each on a line. */
void fl_write_sarif(const json_t *report, FILE *out) {
    static const char ending[] = "]}]}";
    char root[PATH_MAX + 1] = "";
    if (getcwd(root, PATH_MAX) && root[1])
        root[strlen(root)] = '/';
    const char *program =
        fl_get_text(json_array_get(json_object_get(report, "processes"), 0), "program");
    const json_t *summary = json_object_get(report, "summary");
    json_t *run =
        json_pack("{s:{s:{s:s, s:s, s:o}}, s:[o], s:{s:{s:o}}, s:O, s:[]}", "tool", "driver",
                  "name", "faultline", "version", FL_VERSION, "rules", rules(), "invocations",
                  invocation_of(report), "originalUriBaseIds", ROOT_NAME, "uri",
                  uri_of("file://", *root ? root : "/"), "properties", summary, "results");
    write_compact(json_pack("{s:s, s:s, s:[o]}", "$schema",
                            "https://json.schemastore.org/sarif-2.1.0.json", "version", "2.1.0",
                            "runs", run),
                  strlen(ending), out);
    json_t *findings = fl_report_all_findings(report);
    size_t i;
    json_t *finding;
    json_array_foreach (findings, i, finding) {
        fputs(i ? ",\n" : "\n", out);
        write_compact(result_of(root, finding, program), 0, out);
    }
    fprintf(out, "%s\n", ending);
    json_decref(findings);
}
