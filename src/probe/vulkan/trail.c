#include "base/clock.h"
#include "probe/common/stall.h"
#include "probe/vulkan/brevity.h"
#include "probe/vulkan/hot_stack.h"
#include "probe/vulkan/lockstep.h"

/* A command buffer's first marks come at every chance. Its first few passes are marked even on a
 * device so busy that others are spaced out. */
enum { DENSE_MARKS = 128, DENSE_PASSES = 8 };
enum { STEPS_AT_ONCE = 16 };

enum {
    /* Marks a second, beyond which they are spaced out. One costs a GPU under a microsecond, or a
     * few times that without buffer markers. */
    DRAIN_MARKS = 1000,
    PASS_MARKS = 4000,
    PORTABLE_COST = 2,
    LOAD_TICKS = 4, /* that the rate is averaged over */
};

static uint32_t stride_for(const fl_vk_device *device, uint64_t load, uint64_t budget) {
    uint64_t rate = load * (FL_NS_A_SECOND / FL_WATCH_TICK_NS) / LOAD_TICKS;
    return (uint32_t)FL_MIN(1 + rate * (device->buffer_markers ? 1 : PORTABLE_COST) / budget,
                            UINT16_MAX);
}

static void set_load(fl_vk_device *device, uint64_t drains, uint64_t passes) {
    device->drains = drains;
    device->passes = passes;
    atomic_store_explicit(&device->drain_stride, stride_for(device, drains, DRAIN_MARKS),
                          memory_order_relaxed);
    atomic_store_explicit(&device->pass_stride, stride_for(device, passes, PASS_MARKS),
                          memory_order_relaxed);
}

void fl_vk_add_load(fl_vk_device *device, const fl_vk_trail *trail) {
    set_load(device, device->drains + trail->drains.chances,
             device->passes + trail->passes.chances);
}

void fl_vk_ease_load(fl_vk_device *device) {
    set_load(device, device->drains * (LOAD_TICKS - 1) / LOAD_TICKS,
             device->passes * (LOAD_TICKS - 1) / LOAD_TICKS);
}

static void space_out(fl_vk_spacing *spacing, uint32_t stride) {
    uint32_t own = spacing->taken > DENSE_MARKS ? spacing->taken - DENSE_MARKS : 1;
    spacing->due = spacing->chances + FL_MAX(own, stride);
}

static bool only_transfers(const fl_vk_commands *commands) {
    return commands->device->transfer_families >> commands->family & 1;
}

bool fl_vk_may_draw(const fl_vk_commands *commands) {
    return commands->slot && commands->device->drawing_families >> commands->family & 1;
}

/* One slot cannot tell apart the executions of a secondary that may have several at once. */
static bool can_mark(const fl_vk_commands *commands) {
    const fl_vk_trail *trail = &commands->trail;
    return commands->slot && !trail->in_pass && (commands->primary || !trail->simultaneous);
}

void fl_vk_write_first_mark(const fl_vk_commands *commands, VkCommandBuffer handle) {
    fl_vk_write_mark(commands->device, handle, commands->slot, 1,
                     FL_VK_PASSED | (fl_vk_may_draw(commands) ? FL_VK_REACHED : FL_VK_MAY_DRAIN));
}

void fl_vk_open_trail(fl_vk_commands *commands) {
    fl_vk_trail *trail = &commands->trail;
    if (!trail->expects_brevity || !trail->must_mark || trail->count || trail->marks ||
        !can_mark(commands))
        return;
    trail->must_mark = false;
    trail->early = (fl_vk_early_mark){1, .mark = ++trail->marks};
    trail->leads = trail->may_lead;
    if (!trail->leads)
        fl_vk_write_first_mark(commands, commands->handle);
}

void fl_vk_begin_trail(fl_vk_commands *commands, VkCommandBufferUsageFlags usage) {
    fl_vk_trail *trail = &commands->trail;
    trail->is_validated = commands->device->validate;
    trail->simultaneous = usage & VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT;
    trail->once = (usage & VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT) && !trail->simultaneous;
    trail->expects_brevity = trail->once && fl_vk_expects_brevity(commands);
    /* Its first mark vouches for the brief work before, whose signal has drained the queue. */
    trail->must_mark =
        trail->expects_brevity ? !only_transfers(commands) : fl_vk_follows_brevity(commands);
    trail->may_lead = trail->expects_brevity && trail->must_mark && fl_vk_take_lead(commands);
    trail->in_pass = trail->continues_pass =
        !commands->primary && (usage & VK_COMMAND_BUFFER_USAGE_RENDER_PASS_CONTINUE_BIT);
    space_out(&trail->drains, commands->device->drain_stride);
}

static bool is_mark_due(fl_vk_commands *commands, bool new_pass) {
    fl_vk_trail *trail = &commands->trail;
    if (trail->drained_at != trail->count + 1)
        return false;
    if (new_pass && ++trail->passes.chances >= trail->passes.due) {
        bool early = ++trail->passes.taken <= DENSE_PASSES;
        space_out(&trail->passes, early ? 1 : commands->device->pass_stride);
    } else if (trail->drains.chances >= trail->drains.due) {
        trail->drains.taken++;
    } else {
        return false;
    }
    space_out(&trail->drains, commands->device->drain_stride);
    return true;
}

static uint16_t place_mark(fl_vk_commands *commands, bool new_pass) {
    fl_vk_trail *trail = &commands->trail;
    if (!can_mark(commands) || trail->marks + 1 == FL_VK_LAST_MARK)
        return 0;
    if (fl_vk_is_brief(trail) && only_transfers(commands) && !trail->must_mark) {
        trail->starts_unmarked |= !trail->marks;
        return 0;
    }
    bool drained = is_mark_due(commands, new_pass) || trail->must_mark;
    if (!drained && (trail->marks || !commands->primary))
        return 0;
    /* The first mark only says that the command buffer has begun. It must also clear what an
     * earlier execution left, if the host cannot. */
    trail->must_mark = false;
    fl_vk_write_mark(commands->device, commands->handle, commands->slot, ++trail->marks,
                     FL_VK_REACHED | (drained || trail->simultaneous ? FL_VK_PASSED : 0) |
                         (trail->point != FL_VK_GRAPHICS ? FL_VK_MAY_DRAIN : 0));
    return trail->marks;
}

/* An early mark stays the next step's, unless a drain since then calls for a newer one. A brief
 * command buffer's first one vouches for all before it anyway. */
__attribute__((noinline)) static uint16_t take_mark(fl_vk_commands *commands, bool new_pass) {
    const fl_vk_trail *trail = &commands->trail;
    fl_vk_open_trail(commands);
    bool is_early = trail->early.before == trail->count + 1;
    bool is_fresh =
        trail->early.drains == trail->drains.chances || (trail->expects_brevity && !trail->count);
    if (is_early && is_fresh && !trail->must_mark)
        return trail->early.mark;
    uint16_t mark = place_mark(commands, new_pass);
    return mark || !is_early ? mark : trail->early.mark;
}

void fl_vk_mark_early(fl_vk_commands *commands) {
    fl_vk_trail *trail = &commands->trail;
    trail->early =
        (fl_vk_early_mark){trail->count + 1, trail->drains.chances, take_mark(commands, true)};
    trail->key = 0;
}

/* A quick test, which most steps fail. */
static bool may_get_mark(const fl_vk_commands *commands) {
    const fl_vk_trail *trail = &commands->trail;
    return !trail->marks || trail->must_mark || trail->early.before ||
           (trail->drained_at == trail->count + 1 &&
            (commands->label != trail->last_label || trail->drains.chances >= trail->drains.due));
}

fl_vk_step *fl_vk_add_step(fl_vk_commands *commands, fl_vk_step_type type, const char *name,
                           const void *site) {
    fl_vk_trail *trail = &commands->trail;
    uint16_t mark = 0;
    trail->key = 0;
    if (type != FL_VK_STEP_SIGNPOST) {
        mark =
            may_get_mark(commands) ? take_mark(commands, commands->label != trail->last_label) : 0;
        trail->early.before = 0;
        trail->last_label = commands->label;
    }
    fl_vk_step *step = trail->spare_steps
                           ? trail->last + 1
                           : fl_vk_keep(commands, NULL, STEPS_AT_ONCE * sizeof *step);
    if (!step)
        return NULL;
    trail->spare_steps = (trail->spare_steps ? trail->spare_steps : STEPS_AT_ONCE) - 1;
    *step = (fl_vk_step){.name = name,
                         .site = site,
                         .label = commands->label,
                         .first = trail->count,
                         .drains = trail->drains.chances,
                         .mark = mark,
                         .type = (uint8_t)type,
                         .inherits_label = !commands->labels_ended};
    if (trail->is_validated)
        step->stack = fl_vk_hot_stack((uintptr_t)name);
    *(trail->last ? &trail->last->next : &trail->first) = step;
    return trail->last = step;
}

/* A barrier right after a fill takes 2 µs. */
void fl_vk_end_trail(fl_vk_commands *commands) {
    if (commands->primary && commands->trail.count && can_mark(commands) &&
        !fl_vk_is_brief(&commands->trail))
        fl_vk_write_mark(commands->device, commands->handle, commands->slot, FL_VK_LAST_MARK,
                         FL_VK_PASSED |
                             (commands->trail.point == FL_VK_COMPUTE ? FL_VK_MAY_DRAIN : 0));
}
