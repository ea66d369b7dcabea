/* rapid.c: many short submissions that each signal their end, as a video filter's do, and then five
 * more. They signal a fence, or with TIMELINE=1 a semaphore. With TIMELINE=2 that is by
 * vkQueueSubmit2, after the stages that SIGNAL_STAGES gives. */
#include "stage.h"

#include <unistd.h>

enum { PASSES = 5 };
static const char *const names[PASSES] = {"upload", "scale", "denoise", "sharpen", "download"};
enum { SIGNALS = PASSES + 1, NO_SIGNAL = -1 };
static VkFence fences[SIGNALS];
static VkSemaphore timelines[SIGNALS];
static uint64_t values[SIGNALS];
static VkSemaphore awaited; /* the next submission waits for this to be 1 */
static const uint64_t OPEN = 1;
static const VkPipelineStageFlags ALL_STAGES = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;

static VkCommandBuffer begin(const stage *s) {
    return gpu_begin_for(&s->g, VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT, NULL);
}

/* THIRD_SIDE gives the third pass a square of that many groups. */
static VkCommandBuffer record(const stage *s, const char *name, long dispatches) {
    VkCommandBuffer commands = begin(s);
    gpu_begin_label(&s->g, commands, name);
    bind_stage(s, commands, 1);
    uint32_t side = name == names[2] ? (uint32_t)setting("THIRD_SIDE", 1) : 1;
    while (dispatches--)
        vkCmdDispatch(commands, side, side, 1); /* a pass */
    gpu_end_label(&s->g, commands);
    MUST(vkEndCommandBuffer(commands));
    return commands;
}

/* LAST_LENGTH is in dispatches. */
static VkCommandBuffer record_pass(const stage *s, int pass) {
    return record(s, names[pass - 1], pass == PASSES ? setting("LAST_LENGTH", 1) : 1);
}

static VkSubmitInfo batch_of(const VkCommandBuffer *commands) {
    return (VkSubmitInfo){VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1,
                          .pCommandBuffers = commands};
}

static void submit_by_2(VkQueue queue, VkCommandBuffer commands, int signal) {
    VkCommandBufferSubmitInfo work = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_SUBMIT_INFO, NULL, commands};
    VkSemaphoreSubmitInfo end = {
        VK_STRUCTURE_TYPE_SEMAPHORE_SUBMIT_INFO, NULL, timelines[signal], values[signal],
        (VkPipelineStageFlags2)setting("SIGNAL_STAGES", VK_PIPELINE_STAGE_ALL_COMMANDS_BIT)};
    VkSemaphoreSubmitInfo start = {end.sType, NULL, awaited, OPEN, ALL_STAGES};
    VkSubmitInfo2 batch = {
        VK_STRUCTURE_TYPE_SUBMIT_INFO_2, NULL, 0, !!awaited, &start, 1, &work, 1, &end};
    MUST(vkQueueSubmit2(queue, 1, &batch, VK_NULL_HANDLE));
}

static void submit(VkQueue queue, VkCommandBuffer commands, int signal) {
    bool by_semaphore = signal != NO_SIGNAL && setting("TIMELINE", 0);
    int at = by_semaphore ? signal : 0;
    VkTimelineSemaphoreSubmitInfo ends = {VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
                                          .waitSemaphoreValueCount = !!awaited, &OPEN, by_semaphore,
                                          &values[at]};
    VkSubmitInfo batch = {VK_STRUCTURE_TYPE_SUBMIT_INFO,
                          .waitSemaphoreCount = !!awaited,
                          &awaited,
                          &ALL_STAGES,
                          !!commands,
                          &commands,
                          by_semaphore,
                          &timelines[at]};
    batch.pNext = awaited || by_semaphore ? &ends : NULL;
    values[at] += by_semaphore;
    if (by_semaphore && setting("TIMELINE", 0) == 2)
        submit_by_2(queue, commands, signal);
    else
        MUST(vkQueueSubmit(queue, 1, &batch,
                           signal == NO_SIGNAL || by_semaphore ? VK_NULL_HANDLE : fences[signal]));
    awaited = VK_NULL_HANDLE;
}

static VkResult wait_for(const stage *s, int signal) {
    VkSemaphoreWaitInfo timeline = {
        VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO, NULL, 0, 1, &timelines[signal], &values[signal]};
    return setting("TIMELINE", 0)
               ? vkWaitSemaphores(s->g.device, &timeline, UINT64_MAX)
               : vkWaitForFences(s->g.device, 1, &fences[signal], VK_TRUE, UINT64_MAX);
}

/* STREAK submissions, of which DEPTH are in flight at once. */
static void warm_up(const stage *s) {
    VkFenceCreateInfo info = {VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
    for (int i = 0; i < SIGNALS; i++) {
        MUST(vkCreateFence(s->g.device, &info, NULL, &fences[i]));
        timelines[i] = make_gate(&s->g);
    }
    VkCommandBuffer flying[SIGNALS];
    long depth = setting("DEPTH", 1);
    long streak = setting("STREAK", 200);
    for (long i = 0; i < streak + depth - 1; i++) {
        int newest = (int)(i % depth);
        int oldest = (int)((i + 1) % depth);
        if (i < streak)
            submit(s->g.queue, flying[newest] = record(s, "earlier", 1), newest);
        if (i + 1 < depth)
            continue;
        MUST(wait_for(s, oldest));
        MUST(vkResetFences(s->g.device, 1, &fences[oldest]));
        vkFreeCommandBuffers(s->g.device, s->g.pool, 1, &flying[oldest]);
        if (setting("PAUSE_MS", 0))
            usleep((useconds_t)setting("PAUSE_MS", 0) * 1000);
    }
}

/* With SILENT, the pass of that number signals nothing. */
static void submit_passes(const stage *s, VkQueue queue) {
    for (int pass = 1; pass <= PASSES; pass++)
        submit(queue, record_pass(s, pass), pass == setting("SILENT", 0) ? NO_SIGNAL : pass);
}

static void discard(const stage *s, int signal) {
    vkDestroyFence(s->g.device, fences[signal], NULL);
    vkDestroySemaphore(s->g.device, timelines[signal], NULL);
    fences[signal] = VK_NULL_HANDLE;
    timelines[signal] = VK_NULL_HANDLE;
}

/* It takes no notice of a loss. */
static void finish(const stage *s) {
    usleep((useconds_t)setting("IDLE_MS", 0) * 1000);
    vkQueueWaitIdle(s->g.queue);
    for (int i = 0; i < SIGNALS; i++)
        discard(s, i);
}

static void five(stage *s) {
    warm_up(s);
    submit_passes(s, s->g.queue);
    finish(s);
}

/* Each pass from that one on is waited for, until the device is lost. */
static void step_from(const stage *s, int pass) {
    for (; pass <= PASSES && !wait_for(s, pass - 1); pass++)
        submit(s->g.queue, record_pass(s, pass), pass);
    finish(s);
}

static void stream(stage *s) {
    warm_up(s);
    finish(s);
}

static void steps(stage *s) {
    warm_up(s);
    submit(s->g.queue, record_pass(s, 1), 1);
    step_from(s, 2);
}

/* The first pass waits for the host, for SHUT_MS if that is given. So does, with BEFORE=1, an empty
 * batch before it, or with BEFORE=2 a sparse binding. With PRESENTS, a presentation that only the
 * fault-injecting layer accepts comes first. */
static void gated(stage *s) {
    VkSemaphore gate = make_gate(&s->g);
    warm_up(s);
    VkCommandBuffer commands = record_pass(s, 1);
    if (!setting("SHUT_MS", 0))
        open_gate(&s->g, gate);
    awaited = setting("BEFORE", 0) == 2 ? VK_NULL_HANDLE : gate;
    if (setting("BEFORE", 0) == 1)
        submit(s->g.queue, NULL, NO_SIGNAL);
    if (setting("BEFORE", 0) == 2)
        MUST(vkQueueBindSparse(s->g.queue, 0, NULL, VK_NULL_HANDLE));
    if (setting("PRESENTS", 0))
        MUST(
            vkQueuePresentKHR(s->g.queue, &(VkPresentInfoKHR){VK_STRUCTURE_TYPE_PRESENT_INFO_KHR}));
    submit(s->g.queue, commands, 1);
    usleep((useconds_t)setting("SHUT_MS", 0) * 1000);
    if (setting("SHUT_MS", 0))
        open_gate(&s->g, gate);
    step_from(s, 2);
    vkDestroySemaphore(s->g.device, gate, NULL);
}

/* Only the fault-injecting layer lets it wait for a binary semaphore that nothing signals. */
static void binary(stage *s) {
    VkSemaphore image;
    VkSemaphoreCreateInfo info = {VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO};
    MUST(vkCreateSemaphore(s->g.device, &info, NULL, &image));
    warm_up(s);
    awaited = image;
    submit(s->g.queue, record_pass(s, 1), 1);
    step_from(s, 2);
    vkDestroySemaphore(s->g.device, image, NULL);
}

/* The first two passes are recorded in the other order. */
static void swapped(stage *s) {
    warm_up(s);
    VkCommandBuffer second = record_pass(s, 2);
    submit(s->g.queue, record_pass(s, 1), 1);
    submit(s->g.queue, second, 2);
    step_from(s, 3);
}

/* The first two passes share a batch, with a mask for each. With LENGTH they have that many
 * dispatches, and without it they are recorded in the other order. */
static void paired(stage *s) {
    static const uint32_t masks[] = {1, 1};
    warm_up(s);
    VkCommandBuffer both[2];
    for (int i = 0; i < 2; i++) {
        int at = setting("LENGTH", 0) ? i : 1 - i;
        both[at] = record(s, names[at], setting("LENGTH", 1));
    }
    VkDeviceGroupSubmitInfo group = {VK_STRUCTURE_TYPE_DEVICE_GROUP_SUBMIT_INFO,
                                     .commandBufferCount = 2, masks};
    VkSubmitInfo batch = batch_of(both);
    batch.pNext = &group;
    batch.commandBufferCount = 2;
    MUST(vkQueueSubmit(s->g.queue, 1, &batch, fences[1]));
    finish(s);
}

/* The first pass, which has all its marks and signals nothing, goes just before the second. */
static void behind(stage *s) {
    VkCommandBuffer first = record_pass(s, 1);
    warm_up(s);
    VkCommandBuffer second = record_pass(s, 2);
    submit(s->g.queue, first, NO_SIGNAL);
    submit(s->g.queue, second, 2);
    step_from(s, 3);
}

/* A call's work has ended and half of it is freed, but its last batch still waits for the host. */
static void half_freed(stage *s) {
    VkSemaphore gate = make_gate(&s->g);
    VkCommandBuffer both[] = {record_pass(s, 1), record_pass(s, 2)};
    warm_up(s);
    VkFence signalled;
    VkFenceCreateInfo info = {VK_STRUCTURE_TYPE_FENCE_CREATE_INFO, NULL,
                              VK_FENCE_CREATE_SIGNALED_BIT};
    MUST(vkCreateFence(s->g.device, &info, NULL, &signalled));
    VkCommandBuffer third = record_pass(s, 3);
    VkTimelineSemaphoreSubmitInfo ends = {VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
                                          .signalSemaphoreValueCount = 1, &OPEN};
    VkTimelineSemaphoreSubmitInfo opened = {ends.sType, NULL, 1, &OPEN};
    VkSubmitInfo batches[] = {
        {VK_STRUCTURE_TYPE_SUBMIT_INFO, &ends, .commandBufferCount = 2, both, 1, &timelines[1]},
        {VK_STRUCTURE_TYPE_SUBMIT_INFO, &opened, 1, &gate, &ALL_STAGES}};
    MUST(vkQueueSubmit(s->g.queue, 2, batches, VK_NULL_HANDLE));
    VkSemaphoreWaitInfo ended = {
        VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO, NULL, 0, 1, &timelines[1], &OPEN};
    MUST(vkWaitSemaphores(s->g.device, &ended, UINT64_MAX));
    vkFreeCommandBuffers(s->g.device, s->g.pool, 1, &both[1]);
    MUST(vkGetFenceStatus(s->g.device, signalled));
    submit(s->g.queue, third, 3);
    usleep(1300000);
    open_gate(&s->g, gate);
    finish(s);
    vkDestroyFence(s->g.device, signalled, NULL);
    vkDestroySemaphore(s->g.device, gate, NULL);
}

/* Only the fault-injecting layer has it. */
static VkQueue second_queue(const stage *s) {
    VkQueue queue;
    vkGetDeviceQueue(s->g.device, 0, 1, &queue);
    return queue;
}

/* With MARKED, the other work is recorded before the streak. */
static void beside(stage *s) {
    VkCommandBuffer other = setting("MARKED", 0) ? record(s, "physics", 1) : NULL;
    warm_up(s);
    submit(s->g.queue, other ? other : record(s, "physics", 1), 0);
    submit_passes(s, second_queue(s));
    finish(s);
}

/* The other work comes between the first pass's recording and its submission. */
static void overtaken(stage *s) {
    VkCommandBuffer other = record(s, "physics", 1);
    warm_up(s);
    VkCommandBuffer first = record_pass(s, 1);
    submit(second_queue(s), other, 0);
    submit(s->g.queue, first, 1);
    finish(s);
}

static void before(stage *s) {
    VkCommandBuffer other = record(s, "physics", 1);
    warm_up(s);
    submit_passes(s, second_queue(s));
    MUST(wait_for(s, PASSES));
    submit(s->g.queue, other, 0);
    finish(s);
}

/* The signals are done with, though the program never asked them. */
static void discarded(stage *s) {
    warm_up(s);
    submit_passes(s, s->g.queue);
    MUST(vkResetFences(s->g.device, 1, &fences[2]));
    discard(s, PASSES);
    finish(s);
}

/* A pass shares its fence with a batch that waits for the host. */
static void held(stage *s) {
    VkSemaphore gate = make_gate(&s->g);
    VkTimelineSemaphoreSubmitInfo opened = {VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO, NULL,
                                            1, &OPEN};
    warm_up(s);
    VkCommandBuffer commands = record_pass(s, 1);
    VkSubmitInfo both[] = {batch_of(&commands),
                           {VK_STRUCTURE_TYPE_SUBMIT_INFO, &opened, 1, &gate, &ALL_STAGES}};
    MUST(vkQueueSubmit(s->g.queue, 2, both, fences[0]));
    usleep(1300000);
    open_gate(&s->g, gate);
    finish(s);
    vkDestroySemaphore(s->g.device, gate, NULL);
}

/* It shares its fence with work whose marks vouch for nothing, and which waits for the host. */
static void shared(stage *s) {
    VkEvent gate = make_event(&s->g);
    warm_up(s);
    VkCommandBuffer twice =
        gpu_begin_for(&s->g, VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT, NULL);
    wait_for_host(twice, gate);
    bind_stage(s, twice, 1);
    vkCmdDispatch(twice, 1, 1, 1);
    full_barrier(twice);
    MUST(vkEndCommandBuffer(twice));
    VkCommandBuffer all[] = {record_pass(s, 1), twice, twice};
    VkSubmitInfo batch = batch_of(all);
    batch.commandBufferCount = 3;
    MUST(vkQueueSubmit(s->g.queue, 1, &batch, fences[0]));
    usleep(1300000);
    MUST(vkSetEvent(s->g.device, gate));
    finish(s);
    vkDestroyEvent(s->g.device, gate, NULL);
}

/* The second pass is a wait for the host. */
static void waiting(stage *s) {
    VkEvent gate = make_event(&s->g);
    warm_up(s);
    submit(s->g.queue, record_pass(s, 1), 1);
    VkCommandBuffer commands = begin(s);
    gpu_begin_label(&s->g, commands, names[1]);
    wait_for_host(commands, gate);
    gpu_end_label(&s->g, commands);
    MUST(vkEndCommandBuffer(commands));
    submit(s->g.queue, commands, 2);
    finish(s);
    vkDestroyEvent(s->g.device, gate, NULL);
}

/* Its command buffers begin with a pipeline, with a barrier, and have nothing at all. One before
 * them keeps the queue busy. */
static void openings(stage *s) {
    warm_up(s);
    submit(s->g.queue, record(s, "earlier", 1), 0);
    submit(s->g.queue, record_pass(s, 1), 1);
    VkCommandBuffer commands = begin(s);
    gpu_begin_label(&s->g, commands, names[1]);
    full_barrier(commands);
    bind_stage(s, commands, 1);
    vkCmdDispatch(commands, 1, 1, 1);
    gpu_end_label(&s->g, commands);
    MUST(vkEndCommandBuffer(commands));
    submit(s->g.queue, commands, 2);
    commands = begin(s);
    MUST(vkEndCommandBuffer(commands));
    submit(s->g.queue, commands, 3);
    finish(s);
}

/* Two command buffers share a render pass, and a dispatch follows. */
static void resumed(stage *s) {
    warm_up(s);
    VkCommandBuffer parts[] = {begin(s), begin(s)};
    render(parts[0], VK_RENDERING_SUSPENDING_BIT);
    bind_stage(s, parts[1], 1);
    render(parts[1], VK_RENDERING_RESUMING_BIT);
    VkSubmitInfo batch = batch_of(parts);
    batch.commandBufferCount = 2;
    MUST(vkEndCommandBuffer(parts[0]));
    MUST(vkEndCommandBuffer(parts[1]));
    MUST(vkQueueSubmit(s->g.queue, 1, &batch, fences[1]));
    submit(s->g.queue, record_pass(s, 1), 2);
    finish(s);
}

int main(int argc, char **argv) {
    static const act acts[] = {{"five", five},
                               {"beside", beside},
                               {"before", before},
                               {"discarded", discarded},
                               {"held", held},
                               {"shared", shared},
                               {"openings", openings},
                               {"resumed", resumed},
                               {"stream", stream},
                               {"steps", steps},
                               {"gated", gated},
                               {"binary", binary},
                               {"swapped", swapped},
                               {"paired", paired},
                               {"overtaken", overtaken},
                               {"waiting", waiting},
                               {"behind", behind},
                               {"half-freed", half_freed},
                               {0}};
    return play_act(acts, argc, argv);
}
