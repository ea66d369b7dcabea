/* vulkan_load.c: `vulkan_load THREADS COUNT` has each thread record and submit that many labelled
 * dispatches, each with a buffer made and destroyed. It prints `done`. */
#include <stdio.h>
#include <stdlib.h>

#include "../vulkan/programs/stage.h"

static stage shared;
static long count;

static void *work(void *unused) {
    worker w = open_worker(&shared.g);
    for (long i = 0; i < count; i++) {
        VkBuffer buffer = gpu_buffer(&w.g, 256, VK_BUFFER_USAGE_STORAGE_BUFFER_BIT);
        VkCommandBuffer commands = gpu_begin(&w.g, NULL);
        gpu_name(&w.g, VK_OBJECT_TYPE_BUFFER, (uint64_t)buffer, "spare");
        gpu_begin_label(&w.g, commands, "step");
        bind_stage(&shared, commands, 1);
        vkCmdDispatch(commands, 1, 1, 1);
        gpu_end_label(&w.g, commands);
        run_as_worker(&w, commands);
        vkDestroyBuffer(w.g.device, buffer, NULL);
    }
    close_worker(&w);
    return unused;
}

int main(int argc, char **argv) {
    long threads = argc == 3 ? strtol(argv[1], NULL, 10) : 0;
    if (threads < 1 || threads > MOST_THREADS)
        return 2;
    count = strtol(argv[2], NULL, 10);
    shared = open_stage();
    run_threads(&shared, threads, work);
    close_stage(&shared);
    puts("done");
    return 0;
}
