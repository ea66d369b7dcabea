/* work_items.c: records a queue's survey as passes, command buffers and signposts. */
#include "probe/vulkan/census.h"
#include "probe/vulkan/incident.h"
#include "record/timing.h"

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

/* No one line stands for a pass in flight whose commands came from several, but its submission.
 * That also serves in Python, where the bare site of a command lies in the bindings. */
static const fl_stack *origin(const item *it, fl_event_type type) {
    const fl_vk_step *step = it->first->step;
    const fl_stack *submitted = it->first->run->stack;
    if (type == FL_EVENT_BATCH || (it->state == FL_STATE_AFFECTED && !it->one_site) ||
        (!step->stack && fl_stack_has_script(submitted)))
        return submitted;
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

uint64_t fl_vk_record_work(fl_arena *arena, fl_vk_device *device, const fl_vk_queue *queue,
                           uint64_t incident, const fl_vk_entry *entries) {
    static const fl_event_type types[] = {FL_EVENT_WORK, FL_EVENT_BATCH, FL_EVENT_SIGNPOST};
    report r = {device, queue, incident, 0,
                fl_vk_census_name_of(device, VK_OBJECT_TYPE_QUEUE, (uintptr_t)queue->handle)};
    for (size_t i = 0; i < FL_COUNT(types); i++)
        record_items(&r, gather(arena, entries, types[i]), types[i]);
    return r.front;
}
