/* What the probes share: the allocation map, lanes, labels and cached stacks. */
#include "unit.h"

#include <stdlib.h>

#include "probe/common/allocations.h"
#include "probe/common/lane.h"
#include "probe/common/stack_cache.h"

TEST(allocations_agree_with_an_array) {
    enum { SPAN = 256, BASE = 4096 };
    uint64_t serials[SPAN] = {0};
    uint64_t seed = 1;
    for (int round = 0; round < 5000; round++) {
        uint32_t size = 1 + random_below(&seed, 16);
        uint32_t start = random_below(&seed, SPAN - size);
        bool adds = random_below(&seed, 2);
        for (uint32_t at = start; at < start + size; at++) {
            uint64_t hit = serials[at];
            for (int i = 0; i < SPAN; i++)
                serials[i] = serials[i] == hit ? 0 : serials[i];
        }
        if (adds)
            fl_allocations_add(&(fl_allocation){.address = BASE + start, .size = size});
        else
            fl_allocations_free(BASE + start, size, UINT64_MAX, NULL);
        for (uint32_t at = start; adds && at < start + size; at++)
            serials[at] = fl_allocations_made();
        for (int at = 0; at < SPAN; at++) {
            fl_allocation found = {0};
            fl_allocations_find(BASE + at, &found);
            assert_int_equal(found.serial, serials[at]);
        }
    }
}

TEST(a_late_free_spares_the_next_owner_of_the_address) {
    static const char context;
    fl_allocation found;
    uint64_t before = fl_allocations_made();
    fl_allocations_add(&(fl_allocation){.address = 1 << 20, .size = 8, .owner = &context});
    fl_allocations_free(1 << 20, 1, before, NULL);
    assert_true(fl_allocations_find(1 << 20, &found));
    fl_allocations_free_owned(&context, NULL);
    assert_false(fl_allocations_find(1 << 20, &found));
    assert_true(fl_allocations_find_freed((1 << 20) + 7, &found) && found.freed);
}

TEST(a_lane_counts_past_32_bits) {
    static fl_lane lane;
    uint64_t start = UINT32_MAX - 2ULL;
    uint32_t marker = (uint32_t)start;
    lane.marker = &marker;
    lane.begun = lane.queued = start;
    for (int i = 1; i <= 10; i++) {
        fl_lane_begin(&lane, &(fl_work){0}, NULL);
        fl_lane_end(&lane, true);
        if (i % 4 == 0)
            fl_lane_mark(&lane);
    }
    assert_int_equal(fl_lane_completed(&lane), start);
    marker += 4;
    assert_int_equal(fl_lane_completed(&lane), start + 4);
    assert_int_equal(fl_lane_frontier(&lane, start + 4), start + 8);
    fl_lane_confirm(&lane, start + 9);
    assert_int_equal(fl_lane_completed(&lane), start + 9);
    assert_int_equal(fl_lane_frontier(&lane, start + 9), start + 10);
}

TEST(a_long_label_is_cut_between_characters) {
    char text[FL_LABEL_SIZE + 8] = "";
    fl_label label;
    memset(text, 'a', FL_LABEL_SIZE - 2);
    memcpy(text + FL_LABEL_SIZE - 2, "\xc3\xbc", 3);
    fl_label_set(&label, text);
    assert_int_equal(strlen(label.text), FL_LABEL_SIZE - 2);
}

static fl_stack_cache cache;
static volatile int sink;

/* Each bit of `path` picks one of two calls, in frames of the same size. */
static __attribute__((noinline)) void descend(uint32_t path, int depth) {
    if (!depth) {
        const fl_stack *cached = fl_stack_cached(&cache, 0);
        const fl_stack *unwound = fl_stack_here();
        /* They differ only inside this call. */
        const uint64_t *outer = memmem(unwound->frames, sizeof unwound->frames,
                                       &(void *){__builtin_return_address(0)}, sizeof(void *));
        size_t count = (size_t)(unwound->frames + unwound->depth - outer);
        assert_in_range(count, 7, cached->depth);
        assert_memory_equal(cached->frames + cached->depth - count, outer, count * sizeof *outer);
    } else if (path & 1) {
        descend(path >> 1, depth - 1);
        sink += 3;
    } else {
        descend(path >> 1, depth - 1);
        sink ^= 5;
    }
}

TEST(cached_stacks_are_the_true_ones) {
    uint64_t seed = 2;
    for (int round = 0; round < 3000; round++)
        descend(random_below(&seed, round < 1000 ? 4 : 64), 6);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(allocations_agree_with_an_array),
        cmocka_unit_test(a_late_free_spares_the_next_owner_of_the_address),
        cmocka_unit_test(a_lane_counts_past_32_bits),
        cmocka_unit_test(a_long_label_is_cut_between_characters),
        cmocka_unit_test(cached_stacks_are_the_true_ones),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
