/* html.c: the page of src/report/page, with a report and its spans inside. page/types.d.ts gives
 * the shape of the data. */
#include <stdlib.h>
#include <string.h>

#include "page.inc"
#include "report/evidence.h"
#include "report/formats.h"
#include "report/layout.h"
#include "report/report.h"
#include "report/text.h"
#include "report/value.h"

enum { MOST_SPANS = 2000000 };

/* A band of each track, from the top. */
enum { FRAMES, SUBMITS, LABELS, PASSES, WORK };
static const fl_layout_rules rules = {MOST_SPANS,
                                      {[FL_SPAN_FRAME] = FRAMES,
                                       [FL_SPAN_SUBMIT] = SUBMITS,
                                       [FL_SPAN_LABEL] = LABELS,
                                       [FL_SPAN_PASS] = PASSES,
                                       [FL_SPAN_GRAPH] = PASSES,
                                       [FL_SPAN_KERNEL] = WORK,
                                       [FL_SPAN_COPY] = WORK,
                                       [FL_SPAN_COMMAND] = WORK}};

/* Without a `<`, nothing in JSON can end its script element. */
static int put_json(const char *text, size_t size, void *out) {
    for (const char *next; (next = memchr(text, '<', size)); text = next + 1) {
        fwrite(text, 1, (size_t)(next - text), out);
        fputs("\\u003c", out);
        size -= (size_t)(next - text) + 1;
    }
    fwrite(text, 1, size, out);
    return 0;
}

static json_t *view_finding(const json_t *finding, uint64_t first_ns) {
    const fl_kind_info *kind = fl_kind_named(fl_get_text(finding, "kind"));
    json_t *view = json_pack(
        "{s:s, s:s, s:b, s:o, s:s, s:o, s:O*, s:O*, s:s, s:s}", "code", kind->code, "kind",
        kind->name, "error", fl_finding_is_error(finding), "claim", fl_finding_claim(finding),
        "detail", fl_finding_detail(finding), "evidence", fl_evidence(finding), "place",
        fl_finding_place(finding), "work",
        json_is_array(json_object_get(finding, "work")) ? json_object_get(finding, "work") : NULL,
        "baseline", fl_get_text(finding, "baseline"), "suppressedBy",
        fl_get_text(finding, "suppressed_by"));
    if (fl_finding_has_own_rank(finding))
        fl_set_int(view, "rank", fl_get_int(finding, "rank"));
    if (first_ns && fl_get_time(finding, "time"))
        fl_set_int(view, "at", fl_get_time(finding, "time") - (int64_t)first_ns);
    return view;
}

/* The closing lines of the text report. */
static json_t *closing_text(const json_t *report) {
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        return NULL;
    fl_text_closing(&(fl_printer){out}, report);
    json_t *value = fclose(out) ? NULL : fl_text(text);
    free(text);
    return value;
}

static json_t *view_report(const json_t *report, const fl_timeline *timeline, uint64_t first_ns) {
    static const char *const arrays[] = {"timings", "gpus", "timing_notes", "processes"};
    json_t *view = json_pack("{s:s, s:o, s:O, s:O, s:o, s:[], s:[], s:O*}", "mode",
                             fl_get_text(report, "mode"), "closing", closing_text(report), "names",
                             timeline->names, "tracks", timeline->tracks, "owners",
                             fl_track_owners(timeline, report), "findings", "types", "changes",
                             json_object_get(json_object_get(report, "baseline"), "timings"));
    size_t i;
    json_t *finding;
    for (i = 0; i < FL_COUNT(arrays); i++)
        json_array_extend(fl_array_at(view, arrays[i]), json_object_get(report, arrays[i]));
    for (uint32_t type = 0; type < FL_SPAN_TYPE_COUNT; type++)
        json_array_append_new(json_object_get(view, "types"), fl_text(fl_span_type_name(type)));
    json_t *findings = fl_report_all_findings(report);
    json_array_foreach (findings, i, finding)
        json_array_append_new(json_object_get(view, "findings"), view_finding(finding, first_ns));
    json_decref(findings);
    return view;
}

static bool same_band(const fl_placed_span *a, const fl_placed_span *b) {
    return a->track == b->track && rules.bands[a->type] == rules.bands[b->type];
}

/* A third of the time went to fprintf. Writes backwards from `end`, and returns the start. */
static char *put_number(char *end, uint64_t number) {
    do
        *--end = (char)('0' + number % 10);
    while (number /= 10);
    *--end = ',';
    return end;
}

/* The last start and the last call in a band. */
typedef struct {
    uint64_t start_ns, call_ns;
} position;

/* Calls need not come in order, so the lowest bit is the sign. 0 is for a call that is not known.
 */
static uint64_t step_to_call(position *at, const fl_placed_span *span) {
    uint64_t from = at->call_ns;
    if (!span->call_ns)
        return 0;
    at->call_ns = FL_MIN(span->call_ns, span->start_ns);
    return at->call_ns >= from ? 2 * (at->call_ns - from) + 1 : 2 * (from - at->call_ns);
}

/* Small numbers keep the file short, and are the fastest for a browser to parse. */
static void write_span(const fl_placed_span *span, position *at, bool first, FILE *out) {
    const uint64_t numbers[] = {span->lane, (uint64_t)span->name * FL_SPAN_TYPE_COUNT + span->type,
                                span->start_ns - at->start_ns, span->end_ns - span->start_ns,
                                step_to_call(at, span)};
    at->start_ns = span->start_ns;
    char text[FL_COUNT(numbers) * sizeof ",18446744073709551615"];
    char *start = text + sizeof text;
    for (size_t i = FL_COUNT(numbers); i--;)
        start = put_number(start, numbers[i]);
    start += first;
    fwrite(start, 1, (size_t)(text + sizeof text - start), out);
}

static void write_spans(const fl_layout *layout, FILE *out) {
    position at = {0};
    fputc('[', out);
    for (size_t i = 0; i < layout->count; i++) {
        const fl_placed_span *span = &layout->spans[i];
        bool first = !i || !same_band(span, span - 1);
        if (first) {
            fprintf(out, "%s{\"track\":%u,\"spans\":[", i ? "]}," : "", span->track);
            at = (position){layout->first_ns, layout->first_ns};
        }
        write_span(span, &at, first, out);
    }
    fputs(layout->count ? "]}]" : "]", out);
}

bool fl_write_html(json_t *report, const fl_timeline *timeline, FILE *out, fl_error *err) {
    fl_layout layout;
    bool ok = fl_lay_out(timeline, &rules, report, &layout, err);
    if (ok) {
        json_t *view = view_report(report, timeline, layout.first_ns);
        fputs((const char *)page_before_report, out);
        json_dump_callback(view, put_json, out, JSON_COMPACT);
        fputs((const char *)page_before_spans, out);
        write_spans(&layout, out);
        fputs((const char *)page_end, out);
        json_decref(view);
    }
    free(layout.spans);
    return ok;
}
