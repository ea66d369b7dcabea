#include "probe/vulkan/brevity.h"

#include "base/clock.h"
#include "probe/common/stall.h"

enum {
    MOST_COMMANDS = 16,
    MOST_POLLED = 256, /* each costs time when a fence is reset or a semaphore destroyed */
    LEAST_RATE = 80,   /* calls a second */
    LEAST_STREAK = 64, /* calls beyond that rate */
    LONGEST_STREAK = 2 * LEAST_STREAK,
};

static bool takes_part(const fl_vk_commands *commands) {
    return commands->primary && commands->slot && commands->device->allows_brevity;
}

bool fl_vk_expects_brevity(const fl_vk_commands *commands) {
    return takes_part(commands) && commands->device->streaks[commands->family] >= LEAST_STREAK;
}

bool fl_vk_follows_brevity(const fl_vk_commands *commands) {
    return takes_part(commands) && commands->device->brief_families >> commands->family & 1;
}

bool fl_vk_is_short(const fl_vk_trail *trail) {
    return trail->once && trail->count <= MOST_COMMANDS && !trail->has_secondaries &&
           !trail->resumes;
}

static void set_streak(fl_vk_device *device, uint32_t family, int streak) {
    atomic_store_explicit(&device->streaks[family], FL_MAX(0, FL_MIN(streak, LONGEST_STREAK)),
                          memory_order_relaxed);
}

void fl_vk_note_brevity(fl_vk_device *device, uint32_t family, bool fits, bool has_brief) {
    if (family >= FL_VK_MOST_FAMILIES)
        return;
    set_streak(device, family,
               fits && device->polled_count < MOST_POLLED ? device->streaks[family] + 1 : 0);
    if ((device->brief_families >> family & 1) != has_brief)
        device->brief_families ^= 1u << family;
}

void fl_vk_ease_brevity(fl_vk_device *device) {
    int due = LEAST_RATE / (FL_NS_A_SECOND / FL_WATCH_TICK_NS);
    for (uint32_t family = 0; family < FL_VK_MOST_FAMILIES; family++)
        set_streak(device, family, device->streaks[family] - due);
}
