#include "probe/metal/reports.h"

#include "base/arena.h"
#include "base/hash.h"
#include "probe/common/guest.h"
#include "probe/common/repeats.h"
#include "probe/metal/hook.h"
#include "probe/metal/limits.h"
#include "probe/metal/metal.h"
#include "probe/metal/sources.h"
#include "record/metal_report.h"

/* Encoders and signposts are listed this far around those that were running. */
enum { NEIGHBOURS = 32, MOST_LISTED = 256 };

static _Atomic uint64_t ids;

static void record_work(fl_event_type type, fl_work_event work, const char *name,
                        const char *label) {
    fl_record(&(fl_new_event){
        type, .finding = true, FL_BODY(work),
        .parts = {[FL_WORK_NAME] = fl_text_part(name), [FL_WORK_LABEL] = fl_text_part(label)}});
}

static void record_more(fl_work_event work, uint64_t count) {
    work.type = FL_WORK_MORE;
    work.count = count;
    if (count)
        record_work(FL_EVENT_WORK, work, NULL, NULL);
}

static void record_buffer(const fl_mtl_buffer *buffer, uint64_t incident, fl_state state) {
    fl_work_event work = {incident,
                          .order = buffer->order,
                          .count = 1,
                          .detail = buffer->number,
                          .type = FL_WORK_PASS,
                          .state = state};
    const char *queue = fl_label_of(buffer->queue);
    fl_record(&(fl_new_event){FL_EVENT_WORK, .finding = true, FL_BODY(work),
                              .parts = {[FL_WORK_NAME] = fl_text_part("command buffer"),
                                        [FL_WORK_STACK] = fl_stack_part(buffer->stack),
                                        [FL_WORK_LABEL] = fl_text_part(fl_label_of(buffer->object)),
                                        [FL_WORK_QUEUE] = fl_text_part(queue)}});
}

static void record_incident(fl_incident_event *incident) {
    fl_outcome_event outcome = {incident->id};
    incident->api = FL_API_METAL;
    fl_record(&(fl_new_event){FL_EVENT_INCIDENT, .finding = true, FL_BODY(*incident)});
    fl_record(&(fl_new_event){FL_EVENT_OUTCOME, .finding = true, FL_BODY(outcome)});
}

void fl_mtl_record_stall(fl_mtl_flight queue, fl_incident_event *incident) {
    incident->id = ++ids;
    incident->front = (*queue.items)->order;
    record_buffer(*queue.items, incident->id, FL_STATE_AFFECTED);
    size_t listed = FL_MIN(queue.count, NEIGHBOURS);
    /* One that is scheduled may overlap the first, or wait behind it. */
    for (size_t i = 1; i < listed; i++) {
        NSUInteger status = fl_mtl_status(queue.items[i]->object);
        record_buffer(queue.items[i], incident->id,
                      status < MTLCommandBufferStatusScheduled    ? FL_STATE_PENDING
                      : status == MTLCommandBufferStatusCompleted ? FL_STATE_COMPLETED
                                                                  : FL_STATE_UNKNOWN);
    }
    record_more((fl_work_event){incident->id}, queue.count - listed);
    record_incident(incident);
}

/* This turns the warning of a hang into an error. */
static void record_end_of_stall(const fl_mtl_buffer *buffer) {
    fl_incident_event incident = {++ids, .type = FL_INCIDENT_FAULT};
    record_buffer(buffer, incident.id, FL_STATE_AFFECTED);
    record_incident(&incident);
}

static fl_state state_of(id encoder) {
    static const fl_state states[] = {[MTLCommandEncoderErrorStateUnknown] = FL_STATE_UNKNOWN,
                                      [MTLCommandEncoderErrorStateCompleted] = FL_STATE_COMPLETED,
                                      [MTLCommandEncoderErrorStateAffected] = FL_STATE_AFFECTED,
                                      [MTLCommandEncoderErrorStatePending] = FL_STATE_PENDING,
                                      [MTLCommandEncoderErrorStateFaulted] = FL_STATE_FAULTED};
    NSUInteger state = (NSUInteger)FL_SEND(NSInteger, encoder, "errorState");
    return state < FL_COUNT(states) ? states[state] : FL_STATE_UNKNOWN;
}

static void record_encoder(id encoder, fl_work_event work) {
    record_work(FL_EVENT_WORK, work, "unlabelled encoder", fl_label_of(encoder));
    id signposts = FL_SEND(id, encoder, "debugSignposts");
    NSUInteger count = fl_count(signposts);
    for (NSUInteger i = count - FL_MIN(count, NEIGHBOURS); i < count; i++)
        record_work(FL_EVENT_SIGNPOST, work, fl_utf8(fl_item(signposts, i)), NULL);
}

/* Each stretch that is left out has one state. */
static void record_encoders(id encoders, uint64_t incident) {
    NSUInteger count = fl_count(encoders);
    NSUInteger front = 0;
    while (front < count && state_of(fl_item(encoders, front)) == FL_STATE_COMPLETED)
        front++;
    fl_work_event left_out = {incident};
    for (NSUInteger i = 0, listed = 0; i < count; i++) {
        id encoder = fl_item(encoders, i);
        fl_work_event work = {incident, .order = i + 1, .count = 1, .type = FL_WORK_PASS,
                              .state = state_of(encoder)};
        bool near = i + NEIGHBOURS >= front && i <= front + NEIGHBOURS;
        bool shown = (near || work.state == FL_STATE_FAULTED) && listed++ < MOST_LISTED;
        if (shown || work.state != left_out.state) {
            record_more(left_out, left_out.count);
            left_out = (fl_work_event){incident, .state = work.state};
        }
        if (shown)
            record_encoder(encoder, work);
        else
            left_out.count++;
    }
    record_more(left_out, left_out.count);
}

static void record_report(uint64_t site, fl_failure_event body, const fl_mtl_buffer *buffer,
                          fl_new_event *event) {
    body.api = FL_API_METAL;
    body.count = 1;
    event->type = FL_EVENT_METAL_REPORT;
    event->finding = true;
    event->body = &body;
    event->body_size = sizeof body;
    event->parts[FL_METAL_STACK] = fl_stack_part(buffer ? buffer->stack : fl_stack_here());
    if (buffer) {
        event->parts[FL_METAL_BUFFER] = fl_text_part(fl_label_of(buffer->object));
        event->parts[FL_METAL_QUEUE] = fl_text_part(fl_label_of(buffer->queue));
    }
    fl_count_repeats_in(site, fl_record(event));
    fl_break_on_error();
}

static uint64_t hash_faulted(uint64_t site, id encoders) {
    for (NSUInteger i = 0; i < fl_count(encoders); i++)
        if (state_of(fl_item(encoders, i)) == FL_STATE_FAULTED)
            return fl_hash_string(site, fl_label_of(fl_item(encoders, i)));
    return site;
}

static void record_error(const fl_mtl_buffer *buffer) {
    id error = FL_SEND(id, buffer->object, "error");
    id details = FL_SEND(id, error, "userInfo");
    id encoders = FL_SEND(id, details, "objectForKey:", (id)MTLCommandBufferEncoderInfoErrorKey);
    const char *text = fl_utf8(FL_SEND(id, error, "localizedDescription"));
    const char *domain = fl_utf8(FL_SEND(id, error, "domain"));
    uint64_t site = hash_faulted(fl_hash_string((uintptr_t)buffer->stack, text), encoders);
    if (buffer->warned)
        record_end_of_stall(buffer);
    if (!fl_count_failure(site, NULL))
        return;
    fl_failure_event body = {.incident = ++ids, .code = (int32_t)FL_SEND(NSInteger, error, "code")};
    record_encoders(encoders, body.incident);
    record_report(
        site, body, buffer,
        &(fl_new_event){
            .parts = {
                [FL_METAL_TEXT] = fl_text_part(text), [FL_METAL_DOMAIN] = fl_text_part(domain)}});
}

/* Offsets and labels differ between the repeats of one bug, and come after these words. */
static uint64_t hash_first_words(uint64_t site, const char *text) {
    return fl_hash(site, text, strcspn(text, "0123456789,\n"));
}

static void record_log(const fl_mtl_buffer *buffer, id log) {
    id location = FL_SEND(id, log, "debugLocation");
    id shader = FL_SEND(id, log, "function");
    const char *text = fl_utf8(FL_SEND(id, log, "description"));
    const char *encoder = fl_utf8(FL_SEND(id, log, "encoderLabel"));
    const char *function = fl_utf8(FL_SEND(id, shader, "name"));
    const char *inner = fl_utf8(FL_SEND(id, location, "functionName"));
    id url = FL_SEND(id, location, "URL");
    const char *file = fl_utf8(FL_SEND(id, url, "path"));
    fl_metal_position position = {(uint32_t)FL_SEND(NSUInteger, location, "line"),
                                  (uint32_t)FL_SEND(NSUInteger, location, "column")};
    if (!fl_mtl_is_selected(function, inner, file))
        return;
    uint64_t site = fl_hash_string(fl_hash_string(0, function), file);
    site = hash_first_words(fl_hash(site, &position, sizeof position), text);
    if (fl_count_failure(site, NULL))
        record_report(
            site, (fl_failure_event){.id = fl_mtl_record_source(function)}, buffer,
            &(fl_new_event){.parts = {[FL_METAL_TEXT] = fl_text_part(text),
                                      [FL_METAL_ENCODER] = fl_text_part(encoder),
                                      [FL_METAL_FUNCTION] = fl_text_part(function),
                                      [FL_METAL_FILE] = fl_text_part(file),
                                      [FL_METAL_POSITION] = {&position, sizeof position}}});
}

/* A buffer with logs still completes without an error. */
static void record_logs(const fl_mtl_buffer *buffer) {
    id logs = FL_SEND(id, buffer->object, "logs");
    NSFastEnumerationState state = {0};
    id room[16];
    for (NSUInteger count;
         (count = FL_SEND(NSUInteger, logs, "countByEnumeratingWithState:objects:count:", &state,
                          &room[0], (NSUInteger)FL_COUNT(room)));)
        for (NSUInteger i = 0; i < count; i++)
            record_log(buffer, state.items[i]);
}

void fl_mtl_record_outcome(const fl_mtl_buffer *buffer) {
    record_logs(buffer);
    if (fl_mtl_status(buffer->object) == MTLCommandBufferStatusError)
        record_error(buffer);
}

void fl_mtl_record_assertion(const char *place, int line, const char *message) {
    fl_metal_position position = {(uint32_t)line};
    record_report(++ids, (fl_failure_event){0}, NULL,
                  &(fl_new_event){.parts = {[FL_METAL_TEXT] = fl_text_part(message),
                                            [FL_METAL_ASSERTED_IN] = fl_text_part(place),
                                            [FL_METAL_POSITION] = {&position, sizeof position}}});
}
