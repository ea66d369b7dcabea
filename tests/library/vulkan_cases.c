/* vulkan_cases.c: the library on a Vulkan device: vulkan_cases CASE. */
#include <dlfcn.h>
#include <faultline.h>
#include <stdio.h>
#include <stdlib.h>

#include "../vulkan/programs/stage.h"
#include "show_times.h"

#define CASE(name)                                              \
    __attribute__((visibility("default"))) void name(stage *s); \
    void name(stage *s)

static fl_timer *timer;

static void open_timer(const stage *s, bool host_reset, uint32_t views) {
    timer = fl_vk_timer_create(
        &(fl_vk_timer_info){s->g.physical, s->g.device, s->g.family, views, host_reset});
}

static void work(const stage *s, VkCommandBuffer commands, int count) {
    for (int i = 0; i < count; i++) {
        vkCmdFillBuffer(commands, s->buffer, 4, 65532, 0);
        VkMemoryBarrier barrier = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL,
                                   VK_ACCESS_TRANSFER_WRITE_BIT, VK_ACCESS_TRANSFER_WRITE_BIT};
        vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_TRANSFER_BIT,
                             VK_PIPELINE_STAGE_TRANSFER_BIT, 0, 1, &barrier, 0, NULL, 0, NULL);
    }
}

static VkCommandBuffer frame(const stage *s, const char *name) {
    VkCommandBuffer commands = gpu_begin(&s->g, NULL);
    {
        FL_VK_TIME(timer, commands, 0, name);
        FL_VK_TIME(timer, commands, VK_PIPELINE_STAGE_TRANSFER_BIT, "inner");
        work(s, commands, 1);
    }
    FL_CHECK(vkEndCommandBuffer(commands));
    return commands;
}

/* The second frame uses the queries of the first, and is held back by a semaphore. */
CASE(late) {
    open_timer(s, false, 0);
    VkCommandBuffer commands = frame(s, "first");
    show(timer, "recorded", 1);
    gpu_submit(&s->g, commands);
    show(timer, "waited", FL_WAIT);
    fl_timer_clear(timer);

    commands = frame(s, "second");
    VkSemaphore gate = submit_behind_gate(&s->g, commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT);
    show(timer, "held", FL_NO_WAIT);
    fl_timer_clear(timer);
    open_gate(&s->g, gate);
    show(timer, "released", FL_WAIT);
    FL_CHECK(vkQueueWaitIdle(s->g.queue));
    gpu_submit(&s->g, commands);
    FL_CHECK(vkQueueWaitIdle(s->g.queue));
    show(timer, "again", FL_NO_WAIT);
    vkDestroySemaphore(s->g.device, gate, NULL);
}

static void in_passes(const stage *s, uint32_t view_mask) {
    for (int round = 0; round < 2; round++) {
        VkCommandBuffer commands = gpu_begin(&s->g, NULL);
        fl_vk_timer_reserve(timer, commands, 3);
        vkCmdBeginRendering(commands, &(VkRenderingInfo){VK_STRUCTURE_TYPE_RENDERING_INFO,
                                                         .renderArea = {{0, 0}, {8, 8}},
                                                         .layerCount = 1, .viewMask = view_mask});
        for (int i = 0; i <= round; i++) {
            FL_VK_TIME(timer, commands, VK_PIPELINE_STAGE_FRAGMENT_SHADER_BIT, "draws");
        }
        vkCmdEndRendering(commands);
        gpu_run(&s->g, commands);
        show(timer, "pass", FL_WAIT);
        fl_timer_clear(timer);
    }
}

CASE(reserved) {
    open_timer(s, false, 2);
    in_passes(s, 3);
}

CASE(host_reset) {
    stage own = {s->g};
    VkPhysicalDeviceVulkan13Features v13 = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES,
                                            .dynamicRendering = VK_TRUE};
    VkPhysicalDeviceVulkan12Features v12 = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
                                            &v13, .hostQueryReset = VK_TRUE};
    gpu_open(&own.g, (VkDeviceCreateInfo){.pNext = &v12});
    open_timer(&own, true, 0);
    in_passes(&own, 0);
    fl_timer_destroy(&timer);
    vkDestroyCommandPool(own.g.device, own.g.pool, NULL);
    vkDestroyDevice(own.g.device, NULL);
}

CASE(many) {
    fl_times times;
    open_timer(s, false, 0);
    VkCommandBuffer commands = gpu_begin(&s->g, NULL);
    fl_vk_timer_end(timer, commands, 0);
    for (int i = 0; i < 500; i++) {
        FL_VK_TIME(timer, commands, 0, NULL);
    }
    gpu_run(&s->g, commands);
    fl_timer_read(timer, FL_NO_WAIT, &times);
    printf("%zu intervals\n", times.count);
    fl_timer *bad = fl_vk_timer_create(&(fl_vk_timer_info){s->g.physical, s->g.device, 99});
    printf("%d %s\n", bad != NULL, fl_error_name(FL_DOMAIN_VULKAN, fl_get_last_error().code));
}

/* The program's own timestamps lie just inside the timer's, and just outside. */
CASE(agrees) {
    const VkPipelineStageFlagBits bottom = VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT;
    VkQueryPool pool = make_timestamps(&s->g, 4);
    uint64_t ticks[4];
    fl_times times;
    open_timer(s, false, 0);
    VkCommandBuffer commands = gpu_begin(&s->g, NULL);
    vkCmdResetQueryPool(commands, pool, 0, 4);
    vkCmdWriteTimestamp(commands, bottom, pool, 0);
    fl_vk_timer_begin(timer, commands, 0, "fills");
    vkCmdWriteTimestamp(commands, bottom, pool, 1);
    work(s, commands, 4000);
    vkCmdWriteTimestamp(commands, bottom, pool, 2);
    fl_vk_timer_end(timer, commands, 0);
    vkCmdWriteTimestamp(commands, bottom, pool, 3);
    gpu_run(&s->g, commands);
    FL_CHECK(vkGetQueryPoolResults(s->g.device, pool, 0, 4, sizeof ticks, ticks, sizeof *ticks,
                                   VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT));
    fl_timer_read(timer, FL_WAIT, &times);
    double ms_a_tick = s->g.properties.limits.timestampPeriod / 1e6;
    printf("%f %f %f\n", (double)(ticks[2] - ticks[1]) * ms_a_tick, times.total_ms,
           (double)(ticks[3] - ticks[0]) * ms_a_tick);
    vkDestroyQueryPool(s->g.device, pool, NULL);
}

int main(int argc, char **argv) {
    stage s = open_stage();
    void (*play)(stage *) = (void (*)(stage *))dlsym(RTLD_DEFAULT, argv[argc - 1]);
    play(&s);
    fl_timer_destroy(&timer);
    close_stage(&s);
    return 0;
}
