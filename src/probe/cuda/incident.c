#include "probe/cuda/incident.h"

#include "codes/codes.h"
#include "probe/cuda/arming.h"
#include "probe/cuda/codes.h"
#include "probe/cuda/graph.h"

static _Atomic(fl_outcome_event *) last_loss;

static fl_kind kind_of(CUresult code) {
    const fl_code *known = fl_code_numbered(&fl_cuda_codes, code);
    bool is_lost =
        known && (known->aftermath == FL_CONTEXT_LOST || known->aftermath == FL_GPU_LOST);
    return is_lost ? known->kind : FL_KIND_API_ERROR;
}

bool fl_cuda_is_loss(CUresult code) {
    return kind_of(code) != FL_KIND_API_ERROR;
}

static void record_lane(fl_lane *lane, uint64_t incident) {
    uint64_t completed = fl_lane_completed(lane);
    uint64_t frontier = fl_lane_frontier(lane, completed);
    for (uint64_t n = completed + 1; n <= frontier && n <= completed + FL_LANE_ITEMS; n++)
        if (fl_lane_item(lane, n)->type == FL_WORK_GRAPH)
            fl_cuda_record_graph(fl_lane_item(lane, n)->detail);
    fl_lane_record(lane, incident, completed);
}

uint64_t fl_cuda_record_incident(fl_incident_event *incident, const fl_cuda_context *only,
                                 const char *dump) {
    static _Atomic uint64_t count;
    incident->id = ++count;
    incident->api = FL_API_CUDA;
    for (const fl_cuda_context *context = fl_cuda_contexts; context; context = context->next)
        if (context->handle && !context->loss && (!only || context == only))
            for (fl_cuda_lane *lane = context->lanes; lane; lane = lane->next)
                if (lane->lane.context == (uintptr_t)context->handle)
                    record_lane(&lane->lane, incident->id);
    fl_record(&(fl_new_event){
        FL_EVENT_INCIDENT, .finding = true, FL_BODY(*incident),
        .parts = {[FL_INCIDENT_DUMP] = fl_text_part(dump ? basename(dump) : NULL),
                  [FL_INCIDENT_NO_DUMP] = fl_text_part(dump ? NULL : fl_cuda_no_dump)}});
    return incident->id;
}

void fl_cuda_record_outcome(uint64_t incident, fl_cuda_context *lost, CUresult code) {
    fl_cuda_code_names names = code ? fl_cuda_name_code(code) : (fl_cuda_code_names){0};
    fl_outcome_event body = {.incident = incident,
                             .context = lost ? (uintptr_t)lost->handle : 0,
                             .code = (int32_t)code,
                             .kind = fl_cuda_is_loss(code) ? kind_of(code) : FL_KIND_DEVICE_LOST};
    fl_outcome_event *outcome = fl_record(
        &(fl_new_event){FL_EVENT_OUTCOME, .finding = true, FL_BODY(body),
                        .parts = {[FL_OUTCOME_CODE_NAME] = fl_text_part(names.driver),
                                  [FL_OUTCOME_CODE_TEXT] = fl_text_part(names.text),
                                  [FL_OUTCOME_RUNTIME_NAME] = fl_text_part(names.runtime)}});
    if (code)
        last_loss = outcome;
    if (lost) {
        lost->outcome = outcome;
        lost->loss = code;
    }
}

/* A loss can also reach a thread through another context's stream, or after a reset. */
static bool is_known(const fl_cuda_context *context, CUresult code) {
    if (context && context->loss)
        return true;
    if (!last_loss || last_loss->code != (int32_t)code)
        return false;
    return !context || !context->own_stream || !FL_CU(cuStreamQuery, context->own_stream);
}

fl_outcome_event *fl_cuda_note_loss(fl_cuda_context *context, CUresult code) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    if (!is_known(context, code)) {
        fl_incident_event incident = {.type = FL_INCIDENT_FAULT};
        fl_cuda_record_outcome(fl_cuda_record_incident(&incident, context, NULL), context, code);
    }
    pthread_mutex_unlock(&lock);
    return context && context->loss ? context->outcome : last_loss;
}

fl_outcome_event *fl_cuda_last_loss(void) {
    return last_loss;
}
