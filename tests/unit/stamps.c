/* The timestamp pools and the clock, on stand-ins for the drivers. */
#include "codes/cuda_numbers.h"
#include "timer/cuda_stamps.h"
#include "timer/vulkan_stamps.h"
#include "unit.h"

#include <stdlib.h>

typedef struct {
    uint32_t size;
    struct {
        bool reset;
        fl_vk_stamp stamp;
    } queries[];
} pool;

static int live_objects;
static uint64_t now;

static VkResult create_pool(VkDevice device, const VkQueryPoolCreateInfo *info,
                            const VkAllocationCallbacks *allocator, VkQueryPool *out) {
    (void)device, (void)allocator;
    pool *made = calloc(1, sizeof *made + info->queryCount * sizeof *made->queries);
    made->size = info->queryCount;
    *out = (VkQueryPool)made;
    live_objects++;
    return VK_SUCCESS;
}

static void destroy_pool(VkDevice device, VkQueryPool handle,
                         const VkAllocationCallbacks *allocator) {
    (void)device, (void)allocator;
    free(handle);
    live_objects--;
}

static void reset_pool(VkDevice device, VkQueryPool handle, uint32_t first, uint32_t count) {
    (void)device;
    pool *p = (pool *)handle;
    assert_true(first + count <= p->size);
    for (uint32_t i = first; i < first + count; i++)
        p->queries[i] = (__typeof__(p->queries[i])){.reset = true};
}

static void write_stamp(VkCommandBuffer commands, VkPipelineStageFlagBits stage, VkQueryPool handle,
                        uint32_t query) {
    (void)commands, (void)stage;
    pool *p = (pool *)handle;
    assert_true(query < p->size && p->queries[query].reset);
    p->queries[query] = (__typeof__(p->queries[query])){.stamp = {now, 1}};
}

static VkResult get_results(VkDevice device, VkQueryPool handle, uint32_t first, uint32_t count,
                            size_t size, void *data, VkDeviceSize stride,
                            VkQueryResultFlags flags) {
    (void)device;
    const pool *p = (pool *)handle;
    assert_true(first + count <= p->size && size == count * stride);
    assert_false(flags & VK_QUERY_RESULT_WAIT_BIT);
    for (uint32_t i = 0; i < count; i++)
        ((fl_vk_stamp *)data)[i] = p->queries[first + i].stamp;
    return VK_SUCCESS;
}

TEST(pools_grow_and_are_reused) {
    const fl_vk_stamp_api api = {NULL,        create_pool, destroy_pool, get_results,
                                 write_stamp, NULL,        reset_pool};
    fl_vk_stamps stamps = {&api};
    static fl_vk_stamp read[4096];
    for (uint32_t views = 5; views; views--) {
        uint32_t firsts[700];
        for (now = 0; now < 700; now++) {
            assert_true(fl_vk_stamps_take(&stamps, views, &firsts[now]));
            assert_int_equal(fl_vk_stamps_run(&stamps, firsts[now], views).count, views);
            fl_vk_stamps_write(&stamps, NULL, VK_PIPELINE_STAGE_TRANSFER_BIT, firsts[now]);
        }
        assert_int_equal(fl_vk_stamps_read(&stamps, 0, stamps.used, read),
                         views > 1 ? VK_NOT_READY : VK_SUCCESS);
        for (int i = 0; i < 700; i++)
            assert_int_equal(read[firsts[i]].ticks, i);
        assert_int_equal(live_objects, 6);
        fl_vk_stamps_reset(&stamps, NULL, 0, stamps.used);
        stamps.used = 0;
    }
    assert_false(fl_vk_stamps_take(&stamps, UINT32_MAX, &(uint32_t){0}));
    fl_vk_stamps_release(&stamps);
    assert_int_equal(live_objects, 0);
}

TEST(the_clock_wraps_and_scales) {
    const fl_vk_clock narrow = {52.083, 32};
    const fl_vk_clock wide = {1, 64};
    assert_int_equal(fl_vk_clock_elapsed(&narrow, 0xabfffffe0c, 500), 52083);
    assert_int_equal(fl_vk_clock_offset(&narrow, 500, 0xfffffe0c), -52083);
    assert_int_equal(fl_vk_clock_offset(&narrow, 0xfffffe0c, 500), 52083);
    assert_int_equal(fl_vk_clock_elapsed(&wide, UINT64_MAX, 1ULL << 40), (1ULL << 40) + 1);
    assert_int_equal(fl_vk_clock_offset(&wide, 7, 4), -3);
}

struct CUevent_st {
    uint64_t at;
};

static unsigned create_event(fl_cuda_stamp *event, unsigned flags) {
    *event = malloc(sizeof **event);
    live_objects++;
    return flags;
}

static unsigned destroy_event(fl_cuda_stamp event) {
    free(event);
    live_objects--;
    return 0;
}

/* The stream is how far ahead the event lies. */
static unsigned record_event(fl_cuda_stamp event, struct CUstream_st *stream) {
    event->at = now + (uintptr_t)stream;
    return 0;
}

static unsigned query_event(fl_cuda_stamp event) {
    return event->at > now ? FL_CU_NOT_READY : 0;
}

static unsigned elapsed(float *milliseconds, fl_cuda_stamp from, fl_cuda_stamp to) {
    *milliseconds = (float)(to->at - from->at) / 1e6F;
    return 0;
}

TEST(events_are_read_late_and_reused) {
    const fl_cuda_stamp_api api = {create_event, destroy_event, record_event, query_event, elapsed};
    fl_cuda_stamps stamps = {&api};
    for (int round = 0; round < 100; round++) {
        fl_cuda_stamp from;
        fl_cuda_stamp to;
        int64_t ns;
        assert_false(fl_cuda_stamps_write(&stamps, NULL, &from));
        assert_false(fl_cuda_stamps_write(&stamps, (void *)1234, &to));
        assert_int_equal(fl_cuda_stamps_read(&stamps, from, to, &ns), FL_CU_NOT_READY);
        now += 1234;
        assert_false(fl_cuda_stamps_read(&stamps, from, to, &ns));
        assert_int_equal(ns, 1234);
        fl_cuda_stamps_give_back(&stamps, from);
        fl_cuda_stamps_give_back(&stamps, to);
    }
    assert_int_equal(live_objects, 2);
    fl_cuda_stamps_release(&stamps, true);
    assert_int_equal(live_objects, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(pools_grow_and_are_reused),
                                       cmocka_unit_test(the_clock_wraps_and_scales),
                                       cmocka_unit_test(events_are_read_late_and_reused)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
