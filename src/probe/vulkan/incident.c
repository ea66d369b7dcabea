#include "probe/vulkan/incident.h"

#include <stdlib.h>

#include "probe/common/stall.h"
#include "probe/vulkan/census.h"
#include "probe/vulkan/survey.h"

/* For each queue and state. Of what is completed the last are listed, of the rest the first. */
enum { MOST_ITEMS = 32, MOST_IN_FLIGHT = 256 };

typedef struct {
    fl_vk_device *device;
    const fl_vk_queue *queue;
    uint64_t incident;
    uint64_t front; /* the order of the first pass in flight */
    fl_label queue_name;
} report;

/* Entries that are reported as one. */
typedef struct item {
    struct item *next;
    const fl_vk_entry *first;
    uint32_t last; /* the number of its last command */
    fl_state state;
    bool one_site, one_pipeline;
} item;

static uint64_t order_of(const fl_vk_entry *entry) {
    return entry->run->order << FL_RUN_ORDER_SHIFT |
           fl_hash_word(0, (uintptr_t)entry->step) >> (64 - FL_RUN_ORDER_SHIFT);
}

static bool same_site(const fl_vk_step *a, const fl_vk_step *b) {
    return a->name == b->name && a->site == b->site && a->stack == b->stack;
}

/* A labelled pass is one item. So is a stretch without a label, unless it was in flight. */
static bool extends_pass(item *it, const fl_vk_entry *entry) {
    const fl_vk_entry *first = it->first;
    bool site = same_site(first->step, entry->step);
    bool pipeline = first->step->subject == entry->step->subject;
    if (entry->run != first->run || entry->owner != first->owner || entry->state != it->state ||
        entry->opening != first->opening || !entry->label != !first->label ||
        (!entry->label && entry->state == FL_STATE_AFFECTED && !(site && pipeline)))
        return false;
    it->one_site &= site;
    it->one_pipeline &= pipeline;
    return true;
}

/* One that is partly done is in flight. */
static bool extends_batch(item *it, const fl_vk_entry *entry) {
    if (entry->run != it->first->run)
        return false;
    if (entry->state != it->state && it->state != FL_STATE_AFFECTED)
        it->state = it->state == FL_STATE_UNKNOWN || entry->state == FL_STATE_UNKNOWN
                        ? FL_STATE_UNKNOWN
                        : FL_STATE_AFFECTED;
    return true;
}

static item *gather(fl_arena *arena, const fl_vk_entry *entries, fl_event_type type) {
    item head = {0};
    item *last = &head;
    for (const fl_vk_entry *entry = entries; entry; entry = entry->next) {
        if (type == FL_EVENT_SIGNPOST ? entry->step->type != FL_VK_STEP_SIGNPOST : !entry->count)
            continue;
        if (last == &head || type == FL_EVENT_SIGNPOST ||
            !(type == FL_EVENT_WORK ? extends_pass : extends_batch)(last, entry)) {
            item fresh = {NULL, entry, 0, entry->state, true, true};
            if (!(last = last->next = fl_arena_copy(arena, &fresh, 1, sizeof fresh)))
                break;
        }
        last->last = entry->step->first + entry->count;
    }
    return head.next;
}

/* No one line stands for a pass in flight whose commands came from several, but its submission. */
static const fl_stack *origin(const item *it, fl_event_type type) {
    const fl_vk_step *step = it->first->step;
    if (type == FL_EVENT_BATCH || (it->state == FL_STATE_AFFECTED && !it->one_site))
        return it->first->run->stack;
    return step->stack || !step->site ? step->stack
                                      : fl_stack_keep(&(fl_stack){1, {(uintptr_t)step->site}});
}

static fl_work_event describe(const report *r, fl_state state) {
    return (fl_work_event){.incident = r->incident,
                           .context = (uintptr_t)r->device,
                           .lane = (uintptr_t)r->queue,
                           .queue = (uint64_t)r->queue->family << 32 | r->queue->index,
                           .count = 1,
                           .type = FL_WORK_PASS,
                           .state = state};
}

static void record_item(report *r, const item *it, fl_event_type type) {
    const fl_vk_entry *first = it->first;
    const fl_vk_run *run = first->run;
    fl_work_event body = describe(r, it->state);
    body.order = order_of(first);
    body.detail = run->submit;
    if (type == FL_EVENT_WORK) {
        body.nth = first->step->first + 1;
        body.last = it->last;
        r->front = r->front || it->state != FL_STATE_AFFECTED ? r->front : body.order;
    } else if (type == FL_EVENT_BATCH) {
        body.count += run->earlier;
        if (run->started_ns && it->state != FL_STATE_COMPLETED && r->queue->place) {
            body.running_ns = fl_now_ns() - run->started_ns;
            body.still_ns = fl_now_ns() - r->queue->since_ns;
        }
    }
    /* The pipeline of completed work may be gone, and its handle another's. */
    fl_label pipeline = {""};
    if (type == FL_EVENT_WORK && it->one_pipeline && it->state != FL_STATE_COMPLETED)
        pipeline = fl_vk_census_name_of(r->device, VK_OBJECT_TYPE_PIPELINE, first->step->subject);
    const char *batch = type == FL_EVENT_WORK ? fl_vk_name(first->owner) : NULL;
    fl_record(&(fl_new_event){
        type, .finding = true, FL_BODY(body),
        .parts = {[FL_WORK_NAME] = fl_text_part(
                      it->one_site && type != FL_EVENT_BATCH ? first->step->name : NULL),
                  [FL_WORK_STACK] = fl_stack_part(origin(it, type)),
                  [FL_WORK_LABEL] = fl_text_part(type == FL_EVENT_BATCH ? NULL : first->label),
                  [FL_WORK_BATCH] = fl_text_part(batch ? batch : fl_vk_name(run->commands)),
                  [FL_WORK_PIPELINE] = fl_text_part(pipeline.text),
                  [FL_WORK_QUEUE] = fl_text_part(r->queue_name.text)}});
}

static void record_items(report *r, const item *items, fl_event_type type) {
    uint64_t total[FL_STATE_COUNT] = {0};
    uint64_t seen[FL_STATE_COUNT] = {0};
    for (const item *it = items; it; it = it->next)
        total[it->state]++;
    for (const item *it = items; it; it = it->next) {
        uint64_t most = it->state == FL_STATE_AFFECTED ? MOST_IN_FLIGHT : MOST_ITEMS;
        uint64_t left_out = total[it->state] - FL_MIN(total[it->state], most);
        uint64_t first_left_out = it->state == FL_STATE_COMPLETED ? 0 : most;
        uint64_t place = seen[it->state]++ - first_left_out;
        if (place >= left_out) {
            record_item(r, it, type);
        } else if (!place && type == FL_EVENT_WORK) {
            fl_work_event more = describe(r, it->state);
            more.type = FL_WORK_MORE;
            more.count = left_out;
            fl_record(&(fl_new_event){type, .finding = true, FL_BODY(more)});
        }
    }
}

static uint64_t new_id(void) {
    static _Atomic uint64_t count;
    return ++count;
}

/* `stalled` is NULL for a loss. */
static void record(fl_vk_device *device, const fl_vk_queue *stalled, fl_incident_event *incident,
                   const char *log) {
    static const fl_event_type types[] = {FL_EVENT_WORK, FL_EVENT_BATCH, FL_EVENT_SIGNPOST};
    const char *evidence =
        device->buffer_markers ? "buffer markers" : "markers written between barriers";
    incident->api = FL_API_VULKAN;
    for (const fl_vk_queue *queue = device->queues; queue; queue = queue->next) {
        fl_arena arena = {0};
        report r = {device, queue, incident->id, 0,
                    fl_vk_census_name_of(device, VK_OBJECT_TYPE_QUEUE, (uintptr_t)queue->handle)};
        fl_vk_survey survey =
            fl_vk_take_survey(&arena, queue, NULL, stalled ? NULL : &queue->checkpoints);
        for (size_t i = 0; i < FL_COUNT(types); i++)
            record_items(&r, gather(&arena, survey.first, types[i]), types[i]);
        if (survey.damaged)
            evidence = survey.from_checkpoints
                           ? "checkpoints, as the markers' memory was damaged"
                           : "what was seen earlier, as the markers' memory was damaged";
        incident->front = queue == stalled ? r.front : incident->front;
        fl_arena_release(&arena);
    }
    fl_record(&(fl_new_event){FL_EVENT_INCIDENT, .finding = true, FL_BODY(*incident),
                              .parts = {[FL_INCIDENT_EVIDENCE] = fl_text_part(evidence),
                                        [FL_INCIDENT_LOG] = fl_text_part(log)}});
}

void fl_vk_record_stall(fl_vk_device *device, const fl_vk_queue *queue,
                        fl_incident_event *incident) {
    incident->id = new_id();
    record(device, queue, incident, NULL);
    fl_outcome_event outcome = {incident->id};
    fl_record(&(fl_new_event){FL_EVENT_OUTCOME, .finding = true, FL_BODY(outcome)});
}

static void record_address(fl_vk_device *device, uint64_t incident,
                           const VkDeviceFaultAddressInfoEXT *info) {
    /* The other types give where shaders were, which is no fault. */
    if (info->addressType < VK_DEVICE_FAULT_ADDRESS_TYPE_READ_INVALID_EXT ||
        info->addressType > VK_DEVICE_FAULT_ADDRESS_TYPE_EXECUTE_INVALID_EXT)
        return;
    fl_fault_address_event event = {
        new_id() | 1ull << 62, incident, info->reportedAddress, FL_MAX(info->addressPrecision, 1),
        FL_FAULT_READ + info->addressType - VK_DEVICE_FAULT_ADDRESS_TYPE_READ_INVALID_EXT};
    fl_record(&(fl_new_event){FL_EVENT_FAULT_ADDRESS, .finding = true, FL_BODY(event)});
    fl_vk_record_regions_at(device, event.id, event.address & ~(event.precision - 1),
                            event.precision);
}

static void ask_for_fault(fl_vk_device *device, uint64_t incident, VkDeviceFaultInfoEXT *info) {
    VkDeviceFaultCountsEXT counts = {VK_STRUCTURE_TYPE_DEVICE_FAULT_COUNTS_EXT};
    if (!device->fault_info ||
        device->next.GetDeviceFaultInfoEXT(device->handle, &counts, NULL) < 0)
        return;
    counts.vendorInfoCount = 0;
    counts.vendorBinarySize = 0;
    info->pAddressInfos = calloc((size_t)counts.addressInfoCount + 1, sizeof *info->pAddressInfos);
    if (info->pAddressInfos &&
        device->next.GetDeviceFaultInfoEXT(device->handle, &counts, info) >= 0)
        for (uint32_t i = 0; i < counts.addressInfoCount; i++)
            record_address(device, incident, &info->pAddressInfos[i]);
    info->description[sizeof info->description - 1] = 0;
    free(info->pAddressInfos);
}

fl_outcome_event *fl_vk_note_loss(fl_vk_device *device) {
    pthread_mutex_lock(&device->lock);
    if (!device->lost) {
        device->lost = true;
        device->instance->has_lost_device = true;
        fl_incident_event incident = {new_id(), .type = FL_INCIDENT_FAULT};
        VkDeviceFaultInfoEXT info = {VK_STRUCTURE_TYPE_DEVICE_FAULT_INFO_EXT};
        ask_for_fault(device, incident.id, &info);
        for (fl_vk_queue *queue = device->queues; queue; queue = queue->next)
            queue->checkpoints = fl_vk_get_checkpoints(device, queue->handle);
        record(device, NULL, &incident, info.description);
        fl_outcome_event outcome = {incident.id, (uintptr_t)device, .code = VK_ERROR_DEVICE_LOST,
                                    .kind = FL_KIND_DEVICE_LOST};
        device->outcome = fl_record(&(fl_new_event){
            FL_EVENT_OUTCOME, .finding = true, FL_BODY(outcome),
            .parts = {[FL_OUTCOME_CODE_NAME] = fl_text_part("VK_ERROR_DEVICE_LOST")}});
    }
    pthread_mutex_unlock(&device->lock);
    return device->outcome;
}
