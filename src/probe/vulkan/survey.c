/* A queue starts its commands in order, and a mark that is passed vouches for all before it. So the
 * steps before the last mark that was passed are completed, those after the next mark that was not
 * reached are pending, and those between may have been running. */
#include "probe/vulkan/survey.h"

#include "probe/common/stall.h"
#include "probe/vulkan/brevity.h"

typedef struct {
    fl_arena *arena;
    const fl_vk_checkpoints *checkpoints;
    fl_vk_survey survey;
    fl_vk_entry **end;
    fl_vk_entry **unsettled; /* the first entry that no mark has vouched for */
    bool stopped;
} walk;

fl_vk_reading fl_vk_read_run(const fl_vk_run *run) {
    fl_vk_reading reading = fl_vk_read_slot(run->commands->slot);
    reading.reached = FL_MAX(reading.reached, run->start == FL_VK_START_INFERRED);
    reading.valid &=
        run->start != FL_VK_START_UNKNOWN && (run->earlier || reading.passed >= run->passed) &&
        (reading.reached <= run->commands->trail.marks || reading.reached == FL_VK_LAST_MARK);
    return reading;
}

static fl_vk_reading mend(walk *w, const fl_vk_commands *commands, fl_vk_reading reading,
                          uint16_t passed_before) {
    if (reading.valid)
        return reading;
    w->survey.damaged |= commands->slot != NULL;
    if (w->checkpoints)
        reading = fl_vk_read_checkpoints(w->checkpoints, commands->slot);
    reading.valid &= reading.passed >= passed_before;
    w->survey.from_checkpoints |= reading.valid;
    return reading.valid ? reading : (fl_vk_reading){.passed = passed_before};
}

static void settle(walk *w) {
    for (; *w->unsettled; w->unsettled = &(*w->unsettled)->next)
        (*w->unsettled)->state = FL_STATE_COMPLETED;
    w->stopped = false;
}

static uint32_t count_of(const fl_vk_trail *trail, const fl_vk_step *step) {
    if (step->type != FL_VK_STEP_WORK)
        return 0;
    const fl_vk_step *next = step->next;
    while (next && next->type == FL_VK_STEP_SIGNPOST)
        next = next->next;
    return (next ? next->first : trail->count) - step->first;
}

/* `around` gives the run, the owner, and the label and state that its steps have by default. */
static void add_steps(walk *w, const fl_vk_entry *around, fl_vk_reading reading) {
    const fl_vk_trail *trail = &around->owner->trail;
    for (const fl_vk_step *step = trail->first; step; step = step->next) {
        if (step->mark && step->mark <= reading.passed)
            settle(w);
        w->stopped |= step->mark > reading.reached && reading.valid;
        fl_vk_entry entry = *around;
        entry.step = step;
        entry.count = count_of(trail, step);
        entry.drains += step->drains;
        if (step->label || !step->inherits_label) {
            entry.label = step->label ? step->label->name : NULL;
            entry.opening = step->label;
        }
        const fl_vk_commands *secondary = fl_vk_secondary_of(around->owner, step);
        if (secondary) {
            fl_vk_reading inner = {0};
            if (secondary->trail.marks)
                inner = mend(w, secondary, fl_vk_read_slot(secondary->slot), 0);
            entry.owner = secondary;
            if (secondary->trail.marks)
                entry.state = inner.valid ? FL_STATE_AFFECTED : FL_STATE_UNKNOWN;
            add_steps(w, &entry, inner);
            continue;
        }
        entry.state = w->stopped ? FL_STATE_PENDING : around->state;
        if ((*w->end = fl_arena_copy(w->arena, &entry, 1, sizeof entry)))
            w->end = &(*w->end)->next;
    }
}

/* On a lost device a wait may succeed though its work never ended. */
static bool has_ended(const walk *w, const fl_vk_run *run, fl_vk_reading reading) {
    const fl_vk_commands *commands = run->commands;
    bool doubtful = fl_vk_is_brief(&commands->trail)
                        ? run->confirmed_at > commands->device->sound_at
                        : reading.valid;
    return reading.passed == FL_VK_LAST_MARK || (run->confirmed && !(w->checkpoints && doubtful));
}

/* A copy without a first mark that takes long is likelier to wait for a semaphore than to run. */
static bool may_wait(const fl_vk_run *run) {
    return run->commands->trail.starts_unmarked && run->polls > FL_SUSPECT_NS / FL_WATCH_TICK_NS;
}

static void add_run(walk *w, const fl_vk_run *run) {
    const fl_vk_commands *commands = run->commands;
    fl_vk_reading own = fl_vk_read_run(run);
    fl_vk_reading reading = mend(w, commands, own, run->earlier ? 0 : run->passed);
    add_steps(w,
              &(fl_vk_entry){.run = run,
                             .owner = commands,
                             .label = commands->inherited_label,
                             .state = reading.valid && !may_wait(run) ? FL_STATE_AFFECTED
                                                                      : FL_STATE_UNKNOWN},
              reading);
    if (has_ended(w, run, reading))
        settle(w);
}

/* Its slot shows where one of its executions is, but not which, so it says nothing of the rest. */
static void add_overlapping_run(walk *w, const fl_vk_run *run) {
    walk alone = *w;
    alone.unsettled = w->end;
    alone.stopped = false;
    add_run(&alone, run);
    for (fl_vk_entry *entry = *w->end; entry; entry = entry->next)
        if (entry->state != FL_STATE_AFFECTED)
            entry->state = FL_STATE_UNKNOWN;
    w->end = alone.end;
    w->survey.damaged = alone.survey.damaged;
    if (run->confirmed)
        settle(w);
}

fl_vk_survey fl_vk_take_survey(fl_arena *arena, const fl_vk_queue *queue, const fl_vk_run *only,
                               const fl_vk_checkpoints *checkpoints) {
    walk w = {arena, checkpoints};
    w.end = w.unsettled = &w.survey.first;
    for (const fl_vk_run *run = only ? only : queue->runs; run; run = only ? NULL : run->next)
        (run->earlier ? add_overlapping_run : add_run)(&w, run);
    return w.survey;
}
