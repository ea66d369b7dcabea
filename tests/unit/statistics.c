/* statistics.c: percentiles and busy time, against brute force. */
#include <stdlib.h>

#include "analysis/busy.h"
#include "analysis/durations.h"
#include "unit.h"

enum { MOST = 300000 };
static jmp_buf exhausted;
static uint64_t values[MOST];
static fl_interval intervals[MOST];

static int ascending(const void *a, const void *b) {
    return FL_COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

TEST(percentiles_are_within_their_bound) {
    for (uint64_t round = 1, seed = 0; round < 60; round++) {
        fl_arena arena = {.exhausted = &exhausted};
        fl_durations durations = {0};
        uint32_t count = 1 + random_below(&seed, round % 2 ? 5 : 5000);
        for (uint32_t i = 0; i < count; i++) {
            values[i] = (uint64_t)random_below(&seed, 1 << 20) << 20;
            values[i] >>= random_below(&seed, 40);
            fl_durations_add(&arena, &durations, values[i], 1);
        }
        qsort(values, count, sizeof *values, ascending);
        assert_int_equal(durations.least, values[0]);
        assert_int_equal(durations.most, values[count - 1]);
        for (unsigned percent = 1; percent <= 100; percent++) {
            uint64_t exact = values[(count * percent + 99) / 100 - 1];
            assert_in_range(fl_durations_percentile(&durations, percent), exact - exact / 256,
                            exact + exact / 256);
        }
        fl_arena_release(&arena);
    }
}

static uint64_t union_of(uint32_t count) {
    uint64_t total = 0;
    uint64_t reached = 0;
    qsort(intervals, count, sizeof *intervals, ascending);
    for (const fl_interval *next = intervals; next < intervals + count; next++) {
        if (next->end > reached)
            total += next->end - FL_MAX(next->start, reached);
        reached = FL_MAX(reached, next->end);
    }
    return total;
}

/* Nearly in order, as from several streams. */
static void add_many(fl_arena *arena, fl_busy *busy, uint32_t count) {
    uint64_t seed = count;
    for (uint32_t i = 0; i < count; i++) {
        uint64_t start = UINT64_C(5000000000) + UINT64_C(1000) * i + random_below(&seed, 50000);
        intervals[i] = (fl_interval){start, start + random_below(&seed, 900)};
        fl_busy_add(arena, busy, intervals[i]);
    }
}

TEST(busy_time_is_exact_and_its_memory_flat) {
    for (uint32_t count = 3; count <= MOST; count *= 10) {
        fl_arena arena = {.exhausted = &exhausted};
        fl_busy busy = {0};
        add_many(&arena, &busy, count);
        assert_int_equal(fl_busy_total(&busy), union_of(count));
        assert_in_range(arena.total, 0, 2 << 20);
        fl_arena_release(&arena);
    }
}

TEST(a_long_interval_may_come_last) {
    fl_arena arena = {.exhausted = &exhausted};
    fl_busy busy = {0};
    add_many(&arena, &busy, MOST - 1);
    intervals[MOST - 1] = (fl_interval){4900000000, 5200000000};
    fl_busy_add(&arena, &busy, intervals[MOST - 1]);
    uint64_t exact = union_of(MOST);
    assert_in_range(fl_busy_total(&busy), exact, exact + exact / 2000);
    fl_arena_release(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(percentiles_are_within_their_bound),
        cmocka_unit_test(busy_time_is_exact_and_its_memory_flat),
        cmocka_unit_test(a_long_interval_may_come_last),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
