/* timed.c: work for `faultline time`. Some acts print what the program's own timestamps say. */
#include "stage.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "../../resident.h"
#include "busy_comp.h"
#include "point_vert.h"

enum { ROUNDS = 60000 }; /* Debian's lavapipe ends a loop after 65,535 */

static const VkCommandBufferUsageFlags SIMULTANEOUS = VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT;

static void dispatch(const stage *s, VkCommandBuffer commands, uint32_t rounds) {
    bind_stage(s, commands, rounds);
    vkCmdDispatch(commands, 1, 1, 1);
}

static void labelled(const stage *s, VkCommandBuffer commands, const char *name, uint32_t rounds) {
    gpu_begin_label(&s->g, commands, name);
    dispatch(s, commands, rounds);
    gpu_end_label(&s->g, commands);
}

static void use_busy_shader(stage *s) {
    vkDestroyPipeline(s->g.device, s->pipeline, NULL);
    s->pipeline = stage_pipeline(s, busy_comp, sizeof busy_comp);
}

static void print_own_times(const stage *s, VkQueryPool queries, const char *const *names,
                            uint32_t count) {
    VkQueueFamilyProperties family;
    vkGetPhysicalDeviceQueueFamilyProperties(s->g.physical, &(uint32_t){1}, &family);
    for (uint32_t i = 0; i < count; i++) {
        uint64_t ticks[2];
        MUST(vkGetQueryPoolResults(s->g.device, queries, 2 * i, 2, sizeof ticks, ticks,
                                   sizeof *ticks,
                                   VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT));
        uint64_t elapsed = (ticks[1] - ticks[0]) & UINT64_MAX >> (64 - family.timestampValidBits);
        printf("%s %.0f\n", names[i], (double)elapsed * s->g.properties.limits.timestampPeriod);
    }
}

/* The program times a label of one dispatch, and one of four. */
static void own(stage *s) {
    static const char *const names[] = {"short", "long"};
    VkQueryPool queries = make_timestamps(&s->g, 4);
    use_busy_shader(s);
    VkCommandBuffer commands =
        gpu_begin_for(&s->g, setting("SIMULTANEOUS", 0) ? SIMULTANEOUS : 0, NULL);
    vkCmdResetQueryPool(commands, queries, 0, 4);
    for (uint32_t i = 0; i < 2; i++) {
        full_barrier(commands);
        bind_stage(s, commands, ROUNDS);
        vkCmdWriteTimestamp(commands, VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT, queries, 2 * i);
        gpu_begin_label(&s->g, commands, names[i]);
        for (uint32_t n = 0; n < (i ? 4 : 1); n++) {
            if (n)
                full_barrier(commands);
            vkCmdDispatch(commands, (uint32_t)setting("GROUPS_EACH", 1), 1, 1);
        }
        gpu_end_label(&s->g, commands);
        vkCmdWriteTimestamp(commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, queries, 2 * i + 1);
    }
    MUST(vkEndCommandBuffer(commands));
    for (long left = setting("FRAMES", 21); left; left--) {
        gpu_submit(&s->g, commands);
        MUST(vkQueueWaitIdle(s->g.queue));
        print_own_times(s, queries, names, 2);
        usleep((useconds_t)setting("PAUSE_US", 0));
    }
    vkDestroyQueryPool(s->g.device, queries, NULL);
}

static void groups(stage *s) {
    VkCommandBuffer commands = gpu_begin(&s->g, NULL);
    dispatch(s, commands, 1);
    full_barrier(commands);
    dispatch(s, commands, 1);
    dispatch(s, commands, 1);
    full_barrier(commands);
    vkCmdFillBuffer(commands, s->buffer, 64, 64, 0);
    full_barrier(commands);
    dispatch(s, commands, 1);
    vkCmdFillBuffer(commands, s->buffer, 64, 64, 0);
    gpu_run(&s->g, commands);
}

static void queue_label(const stage *s, const char *name) {
    VkDebugUtilsLabelEXT label = {VK_STRUCTURE_TYPE_DEBUG_UTILS_LABEL_EXT, .pLabelName = name};
    if (name)
        PROC(&s->g, vkQueueBeginDebugUtilsLabelEXT)(s->g.queue, &label);
    else
        PROC(&s->g, vkQueueEndDebugUtilsLabelEXT)(s->g.queue);
}

/* "across" begins in one submission and ends in the next. */
static void nested(stage *s) {
    queue_label(s, "queue");
    VkCommandBuffer commands = gpu_begin(&s->g, NULL);
    gpu_begin_label(&s->g, commands, "across");
    labelled(s, commands, "first", 1);
    gpu_begin_label(&s->g, commands, "empty");
    gpu_end_label(&s->g, commands);
    gpu_run(&s->g, commands);
    commands = gpu_begin(&s->g, NULL);
    labelled(s, commands, "second", 1);
    gpu_end_label(&s->g, commands);
    gpu_run(&s->g, commands);
    commands = gpu_begin(&s->g, NULL);
    labelled(s, commands, "third", 1);
    gpu_run(&s->g, commands);
    queue_label(s, NULL);
}

static void deep(stage *s) {
    VkCommandBuffer commands = gpu_begin(&s->g, NULL);
    for (int i = 0; i < 70; i++)
        gpu_begin_label(&s->g, commands, "level");
    dispatch(s, commands, 1);
    for (int i = 0; i < 70; i++)
        gpu_end_label(&s->g, commands);
    gpu_run(&s->g, commands);
}

/* One secondary runs three times in a primary that is submitted twice in one batch, and once more.
 */
static void repeated(stage *s) {
    VkCommandBuffer inner = gpu_begin_for(&s->g, SIMULTANEOUS, &NO_PASS);
    for (int i = 0; i < 20; i++) {
        labelled(s, inner, "inner", 1);
        full_barrier(inner);
    }
    MUST(vkEndCommandBuffer(inner));
    VkCommandBuffer commands = gpu_begin_for(&s->g, SIMULTANEOUS, NULL);
    gpu_begin_label(&s->g, commands, "outer");
    vkCmdExecuteCommands(commands, 3, (VkCommandBuffer[]){inner, inner, inner});
    gpu_end_label(&s->g, commands);
    MUST(vkEndCommandBuffer(commands));
    submit_all(&s->g, 2, (VkCommandBuffer[]){commands, commands});
    VkCommandBufferSubmitInfo again = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_SUBMIT_INFO,
                                       .commandBuffer = commands};
    VkSubmitInfo2 info = {VK_STRUCTURE_TYPE_SUBMIT_INFO_2, .commandBufferInfoCount = 1,
                          .pCommandBufferInfos = &again};
    MUST(vkQueueSubmit2(s->g.queue, 1, &info, VK_NULL_HANDLE));
    MUST(vkQueueWaitIdle(s->g.queue));
}

/* One command buffer goes to two queues in turn, and then to both at once. */
static void two_queues(stage *s) {
    gpu other = s->g;
    other.queue = s->g.spare_queue;
    if (!other.queue)
        exit(77);
    use_busy_shader(s);
    VkCommandBuffer commands = gpu_begin_for(&s->g, SIMULTANEOUS, NULL);
    labelled(s, commands, "shared", 20 * ROUNDS);
    MUST(vkEndCommandBuffer(commands));
    for (int i = 0; i < 8; i++) {
        gpu_submit(i % 2 ? &other : &s->g, commands);
        if (i < 4)
            MUST(vkQueueWaitIdle(i % 2 ? other.queue : s->g.queue));
    }
    MUST(vkDeviceWaitIdle(s->g.device));
}

/* One secondary is kept while its primary is recorded anew, and another is recorded anew too. */
static void rerecorded(stage *s) {
    VkCommandBuffer kept = gpu_begin(&s->g, &NO_PASS);
    labelled(s, kept, "kept", 1);
    MUST(vkEndCommandBuffer(kept));
    for (int frame = 0; frame < 50; frame++) {
        VkCommandBuffer fresh = gpu_begin(&s->g, &NO_PASS);
        labelled(s, fresh, "fresh", 1);
        MUST(vkEndCommandBuffer(fresh));
        VkCommandBuffer commands = gpu_begin(&s->g, NULL);
        vkCmdExecuteCommands(commands, 2, (VkCommandBuffer[]){kept, fresh});
        gpu_run(&s->g, commands);
        vkFreeCommandBuffers(s->g.device, s->g.pool, 2, (VkCommandBuffer[]){commands, fresh});
    }
}

/* Two subpasses, of two views and of three. */
static VkRenderPass make_multiview_pass(const stage *s) {
    VkRenderPass pass;
    VkRenderPassMultiviewCreateInfo views = {VK_STRUCTURE_TYPE_RENDER_PASS_MULTIVIEW_CREATE_INFO,
                                             NULL, 2, (uint32_t[]){3, 7}};
    VkRenderPassCreateInfo info = {VK_STRUCTURE_TYPE_RENDER_PASS_CREATE_INFO, &views,
                                   .subpassCount = 2, .pSubpasses = (VkSubpassDescription[2]){{0}}};
    MUST(vkCreateRenderPass(s->g.device, &info, NULL, &pass));
    gpu_name(&s->g, VK_OBJECT_TYPE_RENDER_PASS, (uint64_t)pass, "stereo");
    return pass;
}

/* The pipeline draws nothing. */
static void draw_labels(const stage *s, VkCommandBuffer commands, VkPipeline pipeline,
                        const char *name) {
    vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_GRAPHICS, pipeline);
    for (int i = 0; i < 20; i++) {
        gpu_begin_label(&s->g, commands, name);
        vkCmdDraw(commands, 3, 1, 0, 0);
        gpu_end_label(&s->g, commands);
    }
}

static VkPipeline make_drawing(const stage *s, VkRenderPass pass, uint32_t subpass) {
    VkPipelineShaderStageCreateInfo vertex = {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                                              .stage = VK_SHADER_STAGE_VERTEX_BIT, .pName = "main"};
    VkShaderModuleCreateInfo code = {VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, NULL, 0,
                                     sizeof point_vert, point_vert};
    MUST(vkCreateShaderModule(s->g.device, &code, NULL, &vertex.module));
    VkGraphicsPipelineCreateInfo info = {
        VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_CREATE_INFO,
        .stageCount = 1,
        .pStages = &vertex,
        .pVertexInputState =
            &(VkPipelineVertexInputStateCreateInfo){
                VK_STRUCTURE_TYPE_PIPELINE_VERTEX_INPUT_STATE_CREATE_INFO},
        .pInputAssemblyState =
            &(VkPipelineInputAssemblyStateCreateInfo){
                VK_STRUCTURE_TYPE_PIPELINE_INPUT_ASSEMBLY_STATE_CREATE_INFO,
                .topology = VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST},
        .pRasterizationState =
            &(VkPipelineRasterizationStateCreateInfo){
                VK_STRUCTURE_TYPE_PIPELINE_RASTERIZATION_STATE_CREATE_INFO,
                .rasterizerDiscardEnable = VK_TRUE, .lineWidth = 1},
        .layout = s->layout,
        .renderPass = pass,
        .subpass = subpass};
    VkPipeline pipeline;
    MUST(vkCreateGraphicsPipelines(s->g.device, VK_NULL_HANDLE, 1, &info, NULL, &pipeline));
    vkDestroyShaderModule(s->g.device, vertex.module, NULL);
    return pipeline;
}

/* The second subpass is a secondary's. */
static void multiview(stage *s) {
    VkRenderPass pass = make_multiview_pass(s);
    VkPipeline pipelines[] = {make_drawing(s, pass, 0), make_drawing(s, pass, 1)};
    VkFramebuffer target;
    VkFramebufferCreateInfo size = {VK_STRUCTURE_TYPE_FRAMEBUFFER_CREATE_INFO, .renderPass = pass,
                                    .width = 8, .height = 8, .layers = 1};
    MUST(vkCreateFramebuffer(s->g.device, &size, NULL, &target));
    VkCommandBuffer inner =
        gpu_begin_for(&s->g, VK_COMMAND_BUFFER_USAGE_RENDER_PASS_CONTINUE_BIT,
                      &(VkCommandBufferInheritanceInfo){NO_PASS.sType, NULL, pass, 1});
    draw_labels(s, inner, pipelines[1], "three views");
    MUST(vkEndCommandBuffer(inner));

    VkCommandBuffer commands = gpu_begin(&s->g, NULL);
    VkRenderPassBeginInfo info = {
        VK_STRUCTURE_TYPE_RENDER_PASS_BEGIN_INFO, NULL, pass, target, {.extent = {8, 8}}};
    vkCmdBeginRenderPass(commands, &info, VK_SUBPASS_CONTENTS_INLINE);
    draw_labels(s, commands, pipelines[0], "two views");
    vkCmdNextSubpass(commands, VK_SUBPASS_CONTENTS_SECONDARY_COMMAND_BUFFERS);
    vkCmdExecuteCommands(commands, 1, &inner);
    vkCmdEndRenderPass(commands);
    gpu_run(&s->g, commands);
    gpu_submit(&s->g, commands);
    MUST(vkQueueWaitIdle(s->g.queue));
    for (int i = 0; i < 2; i++)
        vkDestroyPipeline(s->g.device, pipelines[i], NULL);
    vkDestroyFramebuffer(s->g.device, target, NULL);
    vkDestroyRenderPass(s->g.device, pass, NULL);
}

/* A long dispatch and a short one, with nothing to keep them apart. */
static void side_by_side(stage *s) {
    static const char *const names[] = {"long", "short"};
    VkCommandBuffer both[2];
    use_busy_shader(s);
    for (int i = 0; i < 2; i++) {
        both[i] = gpu_begin(&s->g, NULL);
        gpu_name(&s->g, VK_OBJECT_TYPE_COMMAND_BUFFER, (uint64_t)both[i], names[i]);
        dispatch(s, both[i], ROUNDS / (i ? 4 : 1));
        MUST(vkEndCommandBuffer(both[i]));
    }
    submit_all(&s->g, 2, both);
    MUST(vkQueueWaitIdle(s->g.queue));
}

/* On a device of its own, with the last queue family that only transfers. */
static void transfers(stage *s) {
    VkQueueFamilyProperties families[16];
    uint32_t family = 16;
    vkGetPhysicalDeviceQueueFamilyProperties(s->g.physical, &family, families);
    family--;
    while (family &&
           (families[family].queueFlags & ~VK_QUEUE_SPARSE_BINDING_BIT) != VK_QUEUE_TRANSFER_BIT)
        family--;
    gpu g = s->g;
    VkDeviceQueueCreateInfo queue = {
        VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, NULL, 0, family, 1, &(float){1}};
    MUST(vkCreateDevice(
        g.physical, &(VkDeviceCreateInfo){VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, NULL, 0, 1, &queue},
        NULL, &g.device));
    vkGetDeviceQueue(g.device, family, 0, &g.queue);
    MUST(vkCreateCommandPool(
        g.device,
        &(VkCommandPoolCreateInfo){VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, NULL, 0, family},
        NULL, &g.pool));
    VkBuffer buffer = gpu_buffer(
        &g, 16 << 20, VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT);
    VkDeviceMemory memory = back(&g, buffer, VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT, false);
    VkCommandBuffer commands = gpu_begin(&g, NULL);
    vkCmdCopyBuffer(commands, buffer, buffer, 1, &(VkBufferCopy){0, 8 << 20, 8 << 20});
    MUST(vkEndCommandBuffer(commands));
    printf("family %u, %u bits\n", family, families[family].timestampValidBits);
    for (long left = setting("FRAMES", 5); left; left--) {
        gpu_submit(&g, commands);
        MUST(vkQueueWaitIdle(g.queue));
        usleep((useconds_t)setting("PAUSE_US", 0));
    }
    vkDestroyBuffer(g.device, buffer, NULL);
    vkFreeMemory(g.device, memory, NULL);
    vkDestroyCommandPool(g.device, g.pool, NULL);
    vkDestroyDevice(g.device, NULL);
}

/* Nothing that faultline does may wait for the second submission, which the host releases late. */
static void held(stage *s) {
    VkCommandBuffer commands = gpu_begin(&s->g, NULL);
    labelled(s, commands, "again", 1);
    gpu_run(&s->g, commands);
    VkSemaphore gate = submit_behind_gate(&s->g, commands, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT);
    usleep(100000);
    if (setting("ABANDON", 0))
        _exit(0);
    open_gate(&s->g, gate);
    MUST(vkQueueWaitIdle(s->g.queue));
    vkDestroySemaphore(s->g.device, gate, NULL);
}

static void undestroyed(stage *s) {
    groups(s);
    exit(0);
}

/* Many small commands, and two rare ones. All are recorded first, which is quick on any machine. */
static void rapid(stage *s) {
    enum { FRAMES = 200 };
    VkCommandBuffer all[FRAMES];
    for (int frame = 0; frame < FRAMES; frame++) {
        all[frame] = gpu_begin_for(&s->g, VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT, NULL);
        for (int i = 0; i < 350; i++) {
            vkCmdFillBuffer(all[frame], s->buffer, 64, 64, 0);
            full_barrier(all[frame]);
        }
        if (frame % 20 == 0)
            dispatch(s, all[frame], 1);
        if (frame % 20 == 1)
            vkCmdUpdateBuffer(all[frame], s->buffer, 64, sizeof frame, &frame);
        MUST(vkEndCommandBuffer(all[frame]));
    }
    submit_all(&s->g, FRAMES, all);
    MUST(vkQueueWaitIdle(s->g.queue));
}

static void print_resident(void) {
    printf("resident %ld\n", resident_pages() * sysconf(_SC_PAGESIZE) / 1024);
}

/* Each frame is recorded anew, and gives 1,001 spans. Prints KiB after a tenth, and at the end. */
static void many(stage *s) {
    long frames = setting("FRAMES", 100);
    VkCommandBuffer commands = gpu_begin(&s->g, NULL);
    for (long frame = 1; frame <= frames; frame++) {
        for (int i = 0; i < 100; i++) {
            for (int depth = 0; depth < 9; depth++)
                gpu_begin_label(&s->g, commands, "level");
            vkCmdFillBuffer(commands, s->buffer, 64, 64, 0);
            for (int depth = 0; depth < 9; depth++)
                gpu_end_label(&s->g, commands);
        }
        gpu_run(&s->g, commands);
        MUST(vkBeginCommandBuffer(
            commands, &(VkCommandBufferBeginInfo){VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO}));
        if (frame == frames / 10 || frame == frames)
            print_resident();
    }
}

int main(int argc, char **argv) {
    static const act acts[] = {{"own", own},
                               {"groups", groups},
                               {"nested", nested},
                               {"deep", deep},
                               {"repeated", repeated},
                               {"rerecorded", rerecorded},
                               {"multiview", multiview},
                               {"side-by-side", side_by_side},
                               {"transfers", transfers},
                               {"held", held},
                               {"undestroyed", undestroyed},
                               {"many", many},
                               {"two-queues", two_queues},
                               {"rapid", rapid},
                               {0}};
    return play_act(acts, argc, argv);
}
