/* Linear probing. A removal closes its gap, so churn never grows the table, and a reader that
 * overlaps one tries again. Outgrown tables stay allocated, as a reader may still be in one. */
#include "base/map.h"

#include <sched.h>
#include <stdlib.h>

#include "base/hash.h"
#include "base/hot.h"

typedef struct {
    _Atomic uint64_t key;
    _Atomic(void *) value;
} entry;

typedef struct fl_map_table {
    struct fl_map_table *outgrown;
    uint64_t mask;
    entry entries[];
} table;

static uint64_t home(const table *t, uint64_t key) {
    return fl_hash_word(0, key) & t->mask;
}

/* The key's entry, or the empty one where it would go. */
static entry *probe(table *t, uint64_t key) {
    for (uint64_t i = home(t, key);; i = (i + 1) & t->mask) {
        uint64_t found = t->entries[i].key;
        if (found == key || !found)
            return &t->entries[i];
    }
}

static void fill(entry *e, uint64_t key, void *value) {
    atomic_store_explicit(&e->value, value, memory_order_release);
    atomic_store_explicit(&e->key, key, memory_order_release);
}

FL_HOT void *fl_map_get(fl_map *map, uint64_t key) {
    for (;; sched_yield()) {
        unsigned before = map->changes;
        table *t = map->table;
        if (!t || !key)
            return NULL;
        entry *e = probe(t, key);
        void *value = e->key == key ? e->value : NULL;
        if (before % 2 == 0 && map->changes == before)
            return value;
    }
}

static bool make_room(fl_map *map) {
    table *old = map->table;
    if (old && 2 * (uint64_t)map->count <= old->mask)
        return true;
    uint64_t size = old ? 2 * (old->mask + 1) : 16;
    table *t = calloc(1, sizeof *t + size * sizeof(entry));
    if (!t)
        return false;
    t->outgrown = old;
    t->mask = size - 1;
    for (uint64_t i = 0; old && i <= old->mask; i++)
        if (old->entries[i].key)
            fill(probe(t, old->entries[i].key), old->entries[i].key, old->entries[i].value);
    map->table = t;
    return true;
}

bool fl_map_put(fl_map *map, uint64_t key, void *value) {
    fl_lock_take(&map->writer);
    bool room = key && make_room(map);
    if (room) {
        entry *e = probe(map->table, key);
        map->count += !e->key;
        fill(e, key, value);
    }
    fl_lock_release(&map->writer);
    return room;
}

static void close_gap(table *t, uint64_t gap) {
    for (uint64_t i = (gap + 1) & t->mask; t->entries[i].key; i = (i + 1) & t->mask) {
        entry *e = &t->entries[i];
        if (((i - home(t, e->key)) & t->mask) >= ((i - gap) & t->mask)) {
            fill(&t->entries[gap], e->key, e->value);
            gap = i;
        }
    }
    fill(&t->entries[gap], 0, NULL);
}

void *fl_map_take(fl_map *map, uint64_t key) {
    fl_lock_take(&map->writer);
    table *t = map->table;
    entry *e = t && key ? probe(t, key) : NULL;
    void *value = NULL;
    if (e && e->key) {
        value = e->value;
        map->changes++;
        close_gap(t, (uint64_t)(e - t->entries));
        map->changes++;
        map->count--;
    }
    fl_lock_release(&map->writer);
    return value;
}

void fl_map_release(fl_map *map, void (*dispose)(void *value)) {
    table *t = map->table;
    for (uint64_t i = 0; t && dispose && i <= t->mask; i++)
        if (t->entries[i].key)
            dispose(t->entries[i].value);
    while (t) {
        table *outgrown = t->outgrown;
        free(t);
        t = outgrown;
    }
    map->table = NULL;
    map->count = 0;
}
