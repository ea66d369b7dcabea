/* perfetto.c: spans and findings as a Perfetto trace of track events.
 *
 * Each process has a track for each queue, its frames and each host thread. Spans that cross go to
 * further tracks, which Perfetto draws as one. */
#include <pb_encode.h>
#include <stdlib.h>

#include "base/hash.h"
#include "base/map.h"
#include "base/text.h"
#include "report/finding.h"
#include "report/formats.h"
#include "report/layout.h"
#include "report/value.h"

/* Field numbers and values of Perfetto's schema, by message. */
enum { TRACE_PACKET = 1 };
enum {
    PACKET_TIME = 8,
    PACKET_SEQUENCE = 10,
    PACKET_EVENT = 11,
    PACKET_INTERNED = 12,
    PACKET_FLAGS = 13,
    PACKET_TRACK = 60
};
enum { STATE_CLEARED = 1, STATE_NEEDED = 2 };
enum {
    TRACK_UUID = 1,
    TRACK_NAME = 2,
    TRACK_PROCESS = 3,
    TRACK_PARENT = 5,
    TRACK_MERGING = 15,
    TRACK_MERGE_KEY = 17
};
enum { MERGE_BY_KEY = 3 };
enum { PROCESS_PID = 1, PROCESS_NAME = 6 };
enum { INTERNED_CATEGORY = 1, INTERNED_NAME = 2, ENTRY_ID = 1, ENTRY_TEXT = 2 };
enum {
    EVENT_CATEGORY_ID = 3,
    EVENT_TYPE = 9,
    EVENT_NAME_ID = 10,
    EVENT_TRACK = 11,
    EVENT_NAME = 23,
    EVENT_FLOW = 47,
    EVENT_LAST_FLOW = 48
};
enum { SLICE_BEGIN = 1, SLICE_END = 2, INSTANT = 3 };

enum { MOST_SPANS = 16000000, LONGEST_TEXT = 4000, PID_LIMIT = 1 << 22 };

/* No message has more than one text, so each fits. */
typedef struct {
    pb_ostream_t stream;
    pb_byte_t bytes[LONGEST_TEXT + 256];
} message;

typedef struct {
    FILE *out;
    const fl_timeline *timeline;
    json_t *owners;
    fl_map tracks; /* a key to its uuid */
    fl_map pids;
    uint64_t track_count, flow_count;
} trace;

static message *start(message *m) {
    m->stream = pb_ostream_from_buffer(m->bytes, sizeof m->bytes);
    return m;
}

static void put_number(message *m, uint32_t field, uint64_t value) {
    pb_encode_tag(&m->stream, PB_WT_VARINT, field);
    pb_encode_varint(&m->stream, value);
}

static void put_bytes(message *m, uint32_t field, const void *data, size_t size) {
    pb_encode_tag(&m->stream, PB_WT_STRING, field);
    pb_encode_string(&m->stream, data, size);
}

static void put_text(message *m, uint32_t field, const char *text) {
    put_bytes(m, field, text, fl_fitting_length(text, LONGEST_TEXT));
}

static void put_message(message *m, uint32_t field, const message *inner) {
    put_bytes(m, field, inner->bytes, inner->stream.bytes_written);
}

/* `time_ns` and `flags` are left out if they are 0. */
static void write_packet(const trace *t, uint64_t time_ns, uint32_t flags, uint32_t field,
                         const message *content) {
    message packet, whole;
    put_number(start(&packet), PACKET_SEQUENCE, 1);
    if (time_ns)
        put_number(&packet, PACKET_TIME, time_ns);
    if (flags)
        put_number(&packet, PACKET_FLAGS, flags);
    put_message(&packet, field, content);
    put_message(start(&whole), TRACE_PACKET, &packet);
    fwrite(whole.bytes, 1, whole.stream.bytes_written, t->out);
}

static void intern(const trace *t, uint32_t flags, uint32_t table, size_t index, const char *text) {
    message entry, interned;
    put_number(start(&entry), ENTRY_ID, index + 1);
    put_text(&entry, ENTRY_TEXT, text);
    put_message(start(&interned), table, &entry);
    write_packet(t, 0, flags, PACKET_INTERNED, &interned);
}

static void write_names(const trace *t) {
    size_t i;
    json_t *name;
    for (uint32_t type = 0; type < FL_SPAN_TYPE_COUNT; type++)
        intern(t, type ? STATE_NEEDED : STATE_CLEARED, INTERNED_CATEGORY, type,
               fl_span_type_name(type));
    json_array_foreach (t->timeline->names, i, name)
        intern(t, STATE_NEEDED, INTERNED_NAME, i, json_string_value(name));
}

static uint64_t find_track(trace *t, uint64_t key) {
    return (uintptr_t)fl_map_get(&t->tracks, key);
}

/* `descriptor` has all but the uuid. */
static uint64_t add_track(trace *t, uint64_t key, message *descriptor) {
    put_number(descriptor, TRACK_UUID, ++t->track_count);
    write_packet(t, 0, 0, PACKET_TRACK, descriptor);
    fl_map_put(&t->tracks, key, (void *)(uintptr_t)t->track_count);
    return t->track_count;
}

/* Perfetto takes processes with the same pid for one, though they be on different hosts. */
static uint64_t process_track(trace *t, uint32_t track) {
    const char *name = json_string_value(json_array_get(t->owners, track));
    uint64_t key = fl_hash_string(0, name);
    if (find_track(t, key))
        return find_track(t, key);
    uint64_t pid = (uint64_t)fl_get_int(json_array_get(t->timeline->tracks, track), "pid");
    if (!pid || fl_map_get(&t->pids, pid))
        pid = PID_LIMIT + t->track_count;
    fl_map_put(&t->pids, pid, t);
    message process, descriptor;
    put_number(start(&process), PROCESS_PID, pid);
    put_text(&process, PROCESS_NAME, name);
    put_message(start(&descriptor), TRACK_PROCESS, &process);
    return add_track(t, key, &descriptor);
}

/* Consumes `name`. Tracks of one `group` are drawn as one. */
static uint64_t add_child(trace *t, uint64_t key, uint64_t group, uint64_t parent, json_t *name) {
    message descriptor;
    put_text(start(&descriptor), TRACK_NAME, name ? json_string_value(name) : "");
    put_number(&descriptor, TRACK_MERGING, MERGE_BY_KEY);
    put_number(&descriptor, TRACK_MERGE_KEY, group);
    if (parent)
        put_number(&descriptor, TRACK_PARENT, parent);
    json_decref(name);
    return add_track(t, key, &descriptor);
}

static uint64_t lane_track(trace *t, uint64_t process, const fl_placed_span *span) {
    bool frame = span->type == FL_SPAN_FRAME;
    uint64_t group = fl_hash_word(1 + frame, (uint64_t)span->track << 8);
    uint64_t key = fl_hash_word(group, span->lane);
    uint64_t found = find_track(t, key);
    if (found)
        return found;
    const json_t *track = json_array_get(t->timeline->tracks, span->track);
    return add_child(t, key, group, process,
                     fl_textf("%s%s (%s)", frame ? "frames of " : "", fl_get_text(track, "name"),
                              fl_get_text(track, "device")));
}

static uint64_t thread_track(trace *t, uint64_t process, uint32_t thread) {
    uint64_t key = fl_hash_word(fl_hash_word(3, process << 8), thread);
    uint64_t found = find_track(t, key);
    return found ? found
                 : add_child(t, key, key, process,
                             thread ? fl_textf("host thread %u", thread) : fl_text("host"));
}

static message *start_event(message *event, uint32_t type, uint64_t track) {
    put_number(start(event), EVENT_TYPE, type);
    put_number(event, EVENT_TRACK, track);
    return event;
}

static void put_flow(message *event, uint32_t field, uint64_t flow) {
    pb_encode_tag(&event->stream, PB_WT_64BIT, field);
    pb_encode_fixed64(&event->stream, &flow);
}

static void write_call(trace *t, uint64_t process, const fl_placed_span *span) {
    message event;
    put_number(start_event(&event, INSTANT, thread_track(t, process, span->thread)), EVENT_NAME_ID,
               span->name + 1);
    put_flow(&event, EVENT_FLOW, ++t->flow_count);
    write_packet(t, FL_MIN(span->call_ns, span->start_ns), STATE_NEEDED, PACKET_EVENT, &event);
}

/* Perfetto sorts events by time, and keeps the order of the file where times are equal. An end is
 * written right after its beginning: it then comes before whatever begins at that moment, and
 * closes the innermost slice, whichever span it came from. */
static void write_span(trace *t, uint64_t process, const fl_placed_span *span, bool arrow) {
    message event;
    uint64_t track = lane_track(t, process, span);
    if (arrow)
        write_call(t, process, span);
    put_number(start_event(&event, SLICE_BEGIN, track), EVENT_NAME_ID, span->name + 1);
    put_number(&event, EVENT_CATEGORY_ID, span->type + 1U);
    if (arrow)
        put_flow(&event, EVENT_LAST_FLOW, t->flow_count);
    write_packet(t, span->start_ns, STATE_NEEDED, PACKET_EVENT, &event);
    write_packet(t, span->end_ns, 0, PACKET_EVENT, start_event(&event, SLICE_END, track));
}

/* Of the work that one call submitted, only the outermost gets an arrow. */
static void write_spans(trace *t, const fl_layout *layout) {
    const fl_placed_span *pointed = NULL;
    uint64_t process = 0;
    for (size_t i = 0; i < layout->count; i++) {
        const fl_placed_span *span = &layout->spans[i];
        if (!i || span->track != span[-1].track)
            process = process_track(t, span->track), pointed = NULL;
        bool inside =
            pointed && pointed->call_ns == span->call_ns && span->end_ns <= pointed->end_ns;
        bool arrow =
            span->call_ns && !inside && span->type != FL_SPAN_LABEL && span->type != FL_SPAN_FRAME;
        pointed = arrow ? span : pointed;
        write_span(t, process, span, arrow);
    }
}

static void write_findings(trace *t, const json_t *findings, uint64_t first_ns) {
    uint64_t track = json_array_size(findings) ? add_child(t, 1, 1, 0, fl_text("findings")) : 0;
    size_t i;
    json_t *finding;
    json_array_foreach (findings, i, finding) {
        message event;
        json_t *claim = fl_finding_claim(finding);
        uint64_t time_ns = (uint64_t)fl_get_time(finding, "time");
        put_text(start_event(&event, INSTANT, track), EVENT_NAME,
                 claim ? json_string_value(claim) : "");
        json_decref(claim);
        write_packet(t, time_ns ? time_ns : FL_MAX(first_ns, 1), 0, PACKET_EVENT, &event);
    }
}

bool fl_write_perfetto(json_t *report, const fl_timeline *timeline, FILE *out, fl_error *err) {
    static const fl_layout_rules rules = {MOST_SPANS, {[FL_SPAN_FRAME] = 1}, .nest = true};
    trace t = {out, timeline, fl_track_owners(timeline, report)};
    fl_layout layout;
    bool ok = fl_lay_out(timeline, &rules, report, &layout, err);
    if (ok) {
        write_names(&t);
        write_spans(&t, &layout);
        write_findings(&t, json_object_get(report, "findings"), layout.first_ns);
    }
    free(layout.spans);
    fl_map_release(&t.tracks, NULL);
    fl_map_release(&t.pids, NULL);
    json_decref(t.owners);
    return ok;
}
