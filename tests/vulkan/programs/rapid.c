/* rapid.c: many short submissions that each signal their end, as a video filter's do, and then five
 * more. They signal a fence, or with TIMELINE=1 a semaphore. With TIMELINE=2 that is by
 * vkQueueSubmit2, after the stages that SIGNAL_STAGES gives. */
#include "stage.h"

#include <unistd.h>

enum { STREAK = 200, PASSES = 5 };
static const char *const names[PASSES] = {"upload", "scale", "denoise", "sharpen", "download"};
enum { SIGNALS = PASSES + 1, NO_SIGNAL = -1 };
static VkFence fences[SIGNALS];
static VkSemaphore timelines[SIGNALS];
static uint64_t values[SIGNALS];

static VkCommandBuffer begin(const stage *s) {
    return begin_for(&s->g, VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT, NULL);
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

static VkSubmitInfo batch_of(const VkCommandBuffer *commands) {
    return (VkSubmitInfo){VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1,
                          .pCommandBuffers = commands};
}

static void submit_by_2(VkQueue queue, VkCommandBuffer commands, int signal) {
    VkCommandBufferSubmitInfo work = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_SUBMIT_INFO, NULL, commands};
    VkSemaphoreSubmitInfo end = {
        VK_STRUCTURE_TYPE_SEMAPHORE_SUBMIT_INFO, NULL, timelines[signal], ++values[signal],
        (VkPipelineStageFlags2)setting("SIGNAL_STAGES", VK_PIPELINE_STAGE_ALL_COMMANDS_BIT)};
    VkSubmitInfo2 batch = {VK_STRUCTURE_TYPE_SUBMIT_INFO_2, .commandBufferInfoCount = 1, &work, 1,
                           &end};
    MUST(vkQueueSubmit2(queue, 1, &batch, VK_NULL_HANDLE));
}

static void submit(VkQueue queue, VkCommandBuffer commands, int signal) {
    VkSubmitInfo batch = batch_of(&commands);
    if (signal == NO_SIGNAL || !setting("TIMELINE", 0)) {
        MUST(
            vkQueueSubmit(queue, 1, &batch, signal == NO_SIGNAL ? VK_NULL_HANDLE : fences[signal]));
    } else if (setting("TIMELINE", 0) == 2) {
        submit_by_2(queue, commands, signal);
    } else {
        values[signal]++;
        batch.pNext =
            &(VkTimelineSemaphoreSubmitInfo){VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
                                             .signalSemaphoreValueCount = 1, &values[signal]};
        batch.signalSemaphoreCount = 1;
        batch.pSignalSemaphores = &timelines[signal];
        MUST(vkQueueSubmit(queue, 1, &batch, VK_NULL_HANDLE));
    }
}

static void wait_for(const stage *s, int signal) {
    VkSemaphoreWaitInfo timeline = {
        VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO, NULL, 0, 1, &timelines[signal], &values[signal]};
    MUST(setting("TIMELINE", 0)
             ? vkWaitSemaphores(s->g.device, &timeline, UINT64_MAX)
             : vkWaitForFences(s->g.device, 1, &fences[signal], VK_TRUE, UINT64_MAX));
}

static void warm_up(const stage *s) {
    VkFenceCreateInfo info = {VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
    for (int i = 0; i < SIGNALS; i++) {
        MUST(vkCreateFence(s->g.device, &info, NULL, &fences[i]));
        timelines[i] = make_gate(&s->g);
    }
    for (int i = 0; i < STREAK; i++) {
        VkCommandBuffer commands = record(s, "earlier", 1);
        submit(s->g.queue, commands, 0);
        wait_for(s, 0);
        MUST(vkResetFences(s->g.device, 1, fences));
        vkFreeCommandBuffers(s->g.device, s->g.pool, 1, &commands);
        if (setting("PAUSE_MS", 0))
            usleep((useconds_t)setting("PAUSE_MS", 0) * 1000);
    }
}

/* With SILENT, the pass of that number signals nothing. LAST_LENGTH is in dispatches. */
static void submit_passes(const stage *s, VkQueue queue) {
    for (int pass = 1; pass <= PASSES; pass++)
        submit(queue, record(s, names[pass - 1], pass == PASSES ? setting("LAST_LENGTH", 1) : 1),
               pass == setting("SILENT", 0) ? NO_SIGNAL : pass);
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

static void before(stage *s) {
    VkCommandBuffer other = record(s, "physics", 1);
    warm_up(s);
    submit_passes(s, second_queue(s));
    wait_for(s, PASSES);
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
                                            1, &(uint64_t){1}};
    warm_up(s);
    VkCommandBuffer commands = record(s, names[0], 1);
    VkSubmitInfo both[] = {batch_of(&commands),
                           {VK_STRUCTURE_TYPE_SUBMIT_INFO, &opened, 1, &gate,
                            &(VkPipelineStageFlags){VK_PIPELINE_STAGE_ALL_COMMANDS_BIT}}};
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
    VkCommandBuffer twice = begin_for(&s->g, VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT, NULL);
    wait_for_host(twice, gate);
    bind_stage(s, twice, 1);
    vkCmdDispatch(twice, 1, 1, 1);
    full_barrier(twice);
    MUST(vkEndCommandBuffer(twice));
    VkCommandBuffer all[] = {record(s, names[0], 1), twice, twice};
    VkSubmitInfo batch = batch_of(all);
    batch.commandBufferCount = 3;
    MUST(vkQueueSubmit(s->g.queue, 1, &batch, fences[0]));
    usleep(1300000);
    MUST(vkSetEvent(s->g.device, gate));
    finish(s);
    vkDestroyEvent(s->g.device, gate, NULL);
}

/* Its command buffers begin with a pipeline, with a barrier, and have nothing at all. */
static void openings(stage *s) {
    warm_up(s);
    submit(s->g.queue, record(s, names[0], 1), 1);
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
    submit(s->g.queue, record(s, names[0], 1), 2);
    finish(s);
}

int main(int argc, char **argv) {
    static const act acts[] = {{"five", five},           {"beside", beside},   {"before", before},
                               {"discarded", discarded}, {"held", held},       {"shared", shared},
                               {"openings", openings},   {"resumed", resumed}, {0}};
    return play_act(acts, argc, argv);
}
