#include "unit.h"

#include "base/dominators.h"
#include "base/hash.h"
#include "base/map.h"

TEST(map_agrees_with_an_array) {
    enum { KEYS = 300 };
    static char values[KEYS];
    bool present[KEYS] = {0};
    fl_map map = {0};
    uint64_t seed = 1;
    for (int round = 0; round < 100000; round++) {
        uint32_t key = 1 + random_below(&seed, KEYS - 1);
        void *expected = present[key] ? &values[key] : NULL;
        assert_ptr_equal(fl_map_get(&map, key), expected);
        present[key] = random_below(&seed, 2);
        if (present[key])
            assert_true(fl_map_put(&map, key, &values[key]));
        else
            assert_ptr_equal(fl_map_take(&map, key), expected);
    }
    fl_map_release(&map, NULL);
}

static void *churn(void *map) {
    for (uint64_t key = 1000; key < 200000; key++) {
        fl_map_put(map, key, map);
        fl_map_take(map, key - 500);
    }
    return NULL;
}

TEST(map_readers_never_miss_a_key_while_others_move) {
    fl_map map = {0};
    pthread_t writer;
    for (uint64_t key = 1; key <= 100; key++)
        fl_map_put(&map, key, (void *)key);
    assert_int_equal(pthread_create(&writer, NULL, churn, &map), 0);
    for (uint64_t i = 0; i < 2000000; i++)
        assert_int_equal((uintptr_t)fl_map_get(&map, 1 + i % 100), 1 + i % 100);
    pthread_join(writer, NULL);
    fl_map_release(&map, NULL);
}

TEST(arena_keeps_to_its_limit) {
    fl_arena arena = {.limit = 1 << 16};
    assert_non_null(fl_arena_alloc(&arena, 1000, 1));
    assert_null(fl_arena_alloc(&arena, 1 << 16, 1));
    assert_null(fl_arena_alloc(&arena, SIZE_MAX / 2, 4));
    fl_arena_release(&arena);
}

static void reach(const fl_flow_node *nodes, uint32_t from, uint32_t avoid, bool *reached) {
    if (from == avoid || reached[from])
        return;
    reached[from] = true;
    FL_EACH (to, nodes[from].successors)
        reach(nodes, *to, avoid, reached);
}

TEST(dominators_agree_with_their_definition) {
    enum { NODES = 12 };
    uint64_t seed = 2;
    for (int round = 0; round < 2000; round++) {
        fl_arena arena = {0};
        fl_flow_node nodes[NODES] = {0};
        bool live[NODES] = {0};
        for (uint32_t from = 0; from < NODES; from++)
            for (uint32_t edges = random_below(&seed, 4); edges; edges--)
                fl_add_edge(&arena, nodes, from, random_below(&seed, NODES));
        fl_find_dominators(&arena, nodes, NODES);
        reach(nodes, 0, FL_NO_NODE, live);
        for (uint32_t a = 0; a < NODES; a++) {
            bool without_a[NODES] = {0};
            reach(nodes, 0, a, without_a);
            for (uint32_t b = 0; b < NODES; b++)
                assert_int_equal(fl_dominates(&nodes[a], &nodes[b]), live[b] && !without_a[b]);
        }
        fl_arena_release(&arena);
    }
}

/* Reports keep hashes as ids, so their values must not change. */
TEST(a_hash_takes_its_last_bytes_as_one_word) {
    static const unsigned char bytes[] = {0x81, 0x92, 0xa3, 0xb4, 0xc5, 0xd6, 0xe7};
    for (size_t size = 0; size <= sizeof bytes; size++) {
        uint64_t word = 0;
        memcpy(&word, bytes, size);
        assert_int_equal(fl_hash(1, bytes, size), fl_hash_word(fl_hash_word(1, size), word));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_hash_takes_its_last_bytes_as_one_word),
        cmocka_unit_test(map_agrees_with_an_array),
        cmocka_unit_test(map_readers_never_miss_a_key_while_others_move),
        cmocka_unit_test(arena_keeps_to_its_limit),
        cmocka_unit_test(dominators_agree_with_their_definition),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
