/* frames.c: a frame of five passes, recorded in several ways, and other work to stop half way. */
#include "stage.h"

#include <stdio.h>
#include <unistd.h>

enum { PASSES = 5 };
static const char *const names[PASSES] = {"shadow", "geometry", "lighting", "bloom", "tonemap"};

/* The pass that ENDLESS names really does not end. */
static void dispatch(const stage *s, VkCommandBuffer commands, int pass) {
    bind_stage(s, commands, setting("ENDLESS", 0) != pass + 1);
    vkCmdDispatch(commands, 1, 1, 1); /* a pass */
}

static void record_pass(const stage *s, VkCommandBuffer commands, int pass) {
    char text[32];
    snprintf(text, sizeof text, "in %s", names[pass]);
    gpu_begin_label(&s->g, commands, names[pass]);
    dispatch(s, commands, pass);
    PROC(&s->g, vkCmdInsertDebugUtilsLabelEXT)(
        commands, &(VkDebugUtilsLabelEXT){VK_STRUCTURE_TYPE_DEBUG_UTILS_LABEL_EXT, NULL, text});
    gpu_end_label(&s->g, commands);
}

static VkCommandBuffer begin(const stage *s, const char *name) {
    VkCommandBuffer commands = gpu_begin(&s->g, NULL);
    gpu_name(&s->g, VK_OBJECT_TYPE_COMMAND_BUFFER, (uint64_t)commands, name);
    return commands;
}

/* It takes no notice of a loss. */
static void wait(const stage *s) {
    vkQueueWaitIdle(s->g.queue); /* first wait */
    vkQueueWaitIdle(s->g.queue);
}

static void submit(const stage *s, VkCommandBuffer commands) {
    MUST(vkEndCommandBuffer(commands));
    gpu_submit(&s->g, commands);
}

static VkCommandBuffer record_frame(const stage *s, VkCommandBuffer commands, bool barriers) {
    for (int pass = 0; pass < PASSES; pass++) {
        record_pass(s, commands, pass);
        if (barriers)
            full_barrier(commands);
    }
    return commands;
}

static void one(stage *s) {
    submit(s, record_frame(s, begin(s, "frame"), true));
    wait(s);
}

/* Destroying the device would wait for its work. */
static void abandoned(stage *s) {
    one(s);
    _exit(0);
}

static void overlapping(stage *s) {
    submit(s, record_frame(s, begin(s, "frame"), false));
    wait(s);
}

/* The program times each pass, and the whole frame from before its first barrier. */
static void stamped(stage *s) {
    VkQueryPool queries = make_timestamps(&s->g, 2 * PASSES + 1);
    VkCommandBuffer commands = begin(s, "frame");
    vkCmdResetQueryPool(commands, queries, 0, 2 * PASSES + 1);
    vkCmdWriteTimestamp(commands, VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT, queries, 2 * PASSES);
    for (int pass = 0; pass < PASSES; pass++) {
        full_barrier(commands);
        vkCmdWriteTimestamp(commands, VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT, queries, 2 * pass);
        record_pass(s, commands, pass);
        vkCmdWriteTimestamp(commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, queries, 2 * pass + 1);
    }
    submit(s, commands);
    wait(s);
    vkDestroyQueryPool(s->g.device, queries, NULL);
}

static void submit_each_pass(const stage *s, bool barriers) {
    for (int pass = 0; pass < PASSES; pass++) {
        VkCommandBuffer commands = begin(s, names[pass]);
        if (barriers)
            full_barrier(commands);
        record_pass(s, commands, pass);
        submit(s, commands);
    }
    wait(s);
}

static void five(stage *s) {
    submit_each_pass(s, true);
}

static void apart(stage *s) {
    submit_each_pass(s, false);
}

/* Only the fault-injecting layer has the second queue. */
static void two_queues(stage *s) {
    stage other = *s;
    vkGetDeviceQueue(s->g.device, 0, 1, &other.g.queue);
    submit(s, record_frame(s, begin(s, "frame"), true));
    VkCommandBuffer commands = begin(s, "physics");
    bind_stage(s, commands, 1);
    vkCmdDispatch(commands, 1, 1, 1);
    submit(&other, commands);
    wait(s);
}

static void secondaries(stage *s) {
    VkCommandBuffer inner[2];
    for (int i = 0, pass = 0; i < 2; i++) {
        inner[i] = gpu_begin(&s->g, &NO_PASS);
        for (; pass < (i ? PASSES : 2); pass++) {
            record_pass(s, inner[i], pass);
            full_barrier(inner[i]);
        }
        MUST(vkEndCommandBuffer(inner[i]));
    }
    VkCommandBuffer commands = begin(s, "frame");
    vkCmdExecuteCommands(commands, 2, inner);
    submit(s, commands);
    wait(s);
}

static void rendered(stage *s) {
    VkCommandBuffer commands = begin(s, "frame");
    for (int pass = 0; pass < PASSES; pass++) {
        gpu_begin_label(&s->g, commands, names[pass]);
        full_barrier(commands);
        render(commands, 0);
        gpu_end_label(&s->g, commands);
    }
    submit(s, commands);
    wait(s);
}

static void suspended(stage *s) {
    VkCommandBuffer parts[] = {begin(s, "first"), begin(s, "second")};
    record_pass(s, parts[0], 0);
    render(parts[0], VK_RENDERING_SUSPENDING_BIT);
    render(parts[1], VK_RENDERING_RESUMING_BIT | VK_RENDERING_SUSPENDING_BIT);
    render(parts[1], VK_RENDERING_RESUMING_BIT);
    record_pass(s, parts[1], 1);
    MUST(vkEndCommandBuffer(parts[0]));
    MUST(vkEndCommandBuffer(parts[1]));
    submit_all(&s->g, 2, parts);
    wait(s);
}

/* After a pass, two secondaries share a render pass. Another submission follows, with no barrier.
 */
static void suspended_in_secondaries(stage *s) {
    VkCommandBuffer parts[2];
    for (int i = 0; i < 2; i++) {
        parts[i] = gpu_begin(&s->g, &NO_PASS);
        render(parts[i], i ? VK_RENDERING_RESUMING_BIT : VK_RENDERING_SUSPENDING_BIT);
        MUST(vkEndCommandBuffer(parts[i]));
    }
    for (int pass = 0; pass < 2; pass++) {
        VkCommandBuffer commands = begin(s, NULL);
        record_pass(s, commands, pass);
        if (!pass)
            vkCmdExecuteCommands(commands, 2, parts);
        submit(s, commands);
    }
    wait(s);
}

static void repeat(const stage *s, VkCommandBufferUsageFlags usage) {
    VkCommandBuffer commands = gpu_begin_for(&s->g, usage, NULL);
    gpu_name(&s->g, VK_OBJECT_TYPE_COMMAND_BUFFER, (uint64_t)commands, "frame");
    MUST(vkEndCommandBuffer(record_frame(s, commands, true)));
    for (int frame = 0; frame < 3; frame++) {
        gpu_submit(&s->g, commands);
        if (!usage && vkQueueWaitIdle(s->g.queue))
            return;
    }
    wait(s);
}

static void again(stage *s) {
    repeat(s, 0);
}

static void at_once(stage *s) {
    repeat(s, VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT);
}

static void freed(stage *s) {
    submit(s, record_frame(s, begin(s, "frame"), true));
    vkDestroyBuffer(s->g.device, s->buffer, NULL); /* too early */
    s->buffer = VK_NULL_HANDLE;
    wait(s);
}

static void unlabelled(stage *s) {
    VkCommandBuffer commands = begin(s, NULL);
    bind_stage(s, commands, 1);
    for (long left = setting("DISPATCHES", 100); left; left--) {
        vkCmdDispatch(commands, 1, 1, 1); /* one of many */
        full_barrier(commands);
    }
    submit(s, commands);
    wait(s);
}

/* One submission opens 72 labels, the next ends some, and the third has the work. */
static void left_open(stage *s) {
    VkCommandBuffer commands = begin(s, NULL);
    for (int depth = 1; depth <= 72; depth++) {
        char name[256];
        snprintf(name, sizeof name, "depth %200d", depth);
        gpu_begin_label(&s->g, commands, name);
    }
    submit(s, commands);
    commands = begin(s, NULL);
    for (long left = setting("ENDED", 0); left; left--)
        gpu_end_label(&s->g, commands);
    submit(s, commands);
    commands = begin(s, NULL);
    dispatch(s, commands, 0);
    submit(s, commands);
    wait(s);
}

static void held_by_semaphore(stage *s) {
    VkCommandBuffer commands = record_frame(s, begin(s, "frame"), true);
    MUST(vkEndCommandBuffer(commands));
    VkSemaphore gate = submit_behind_gate(&s->g, commands, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT);
    usleep(1300000);
    open_gate(&s->g, gate);
    wait(s);
    vkDestroySemaphore(s->g.device, gate, NULL);
}

static void held_by_event(stage *s) {
    VkEvent gate = make_event(&s->g);
    VkCommandBuffer commands = begin(s, "frame");
    record_pass(s, commands, 0);
    wait_for_host(commands, gate);
    record_pass(s, commands, 1);
    submit(s, commands);
    usleep(1300000);
    MUST(vkSetEvent(s->g.device, gate));
    wait(s);
    vkDestroyEvent(s->g.device, gate, NULL);
}

/* The marks alone must show that it has finished. */
static void unwaited(stage *s) {
    submit(s, record_frame(s, begin(s, "frame"), true));
    usleep(1300000);
    wait(s);
}

static void *record_frames(void *shared) {
    stage own = *(const stage *)shared;
    worker w = open_worker(&own.g);
    own.g = w.g;
    for (int frame = 0; frame < 100; frame++)
        run_as_worker(&w, record_frame(&own, begin(&own, "frame"), true));
    close_worker(&w);
    return NULL;
}

static void threads(stage *s) {
    run_threads(s, 4, record_frames);
}

int main(int argc, char **argv) {
    static const act acts[] = {{"one", one},
                               {"queues", two_queues},
                               {"threads", threads},
                               {"abandoned", abandoned},
                               {"overlapping", overlapping},
                               {"five", five},
                               {"apart", apart},
                               {"stamped", stamped},
                               {"secondaries", secondaries},
                               {"rendered", rendered},
                               {"suspended", suspended},
                               {"suspended-in-secondaries", suspended_in_secondaries},
                               {"again", again},
                               {"at-once", at_once},
                               {"freed", freed},
                               {"unlabelled", unlabelled},
                               {"left-open", left_open},
                               {"semaphore", held_by_semaphore},
                               {"event", held_by_event},
                               {"unwaited", unwaited},
                               {0}};
    return play_act(acts, argc, argv);
}
