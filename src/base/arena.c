#include "base/arena.h"

#include <stdlib.h>
#include <string.h>

enum { FIRST_CHUNK = 4096, LARGEST_CHUNK = 1 << 20 };

struct fl_arena_chunk {
    struct fl_arena_chunk *next;
    max_align_t data[];
};

static void *exhausted(const fl_arena *arena) {
    if (arena->exhausted)
        longjmp(*arena->exhausted, 1);
    return NULL;
}

void *fl_arena_alloc(fl_arena *arena, size_t count, size_t size) {
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 2)
        return exhausted(arena);
    bytes = FL_ALIGN(FL_MAX(bytes, 1), _Alignof(max_align_t));
    if (bytes > arena->left) {
        size_t room = FL_MAX(bytes, FL_MIN(arena->total + FIRST_CHUNK, LARGEST_CHUNK));
        if (arena->limit && arena->total + room > arena->limit)
            return exhausted(arena);
        struct fl_arena_chunk *chunk = calloc(1, sizeof *chunk + room);
        if (!chunk)
            return exhausted(arena);
        chunk->next = arena->chunks;
        arena->chunks = chunk;
        arena->free = (char *)chunk->data;
        arena->left = room;
        arena->total += room;
    }
    void *memory = arena->free;
    arena->free += bytes;
    arena->left -= bytes;
    return memory;
}

void *fl_arena_copy(fl_arena *arena, const void *data, size_t count, size_t size) {
    void *copy = fl_arena_alloc(arena, count, size);
    return copy && count ? memcpy(copy, data, count * size) : copy;
}

char *fl_arena_string(fl_arena *arena, const char *text) {
    return text ? fl_arena_copy(arena, text, strlen(text) + 1, 1) : NULL;
}

void *fl_arena_grow(fl_arena *arena, void *items, uint32_t count, uint32_t *capacity, size_t size) {
    if (count < *capacity)
        return items;
    if (count > UINT32_MAX / 4)
        return exhausted(arena);
    uint32_t larger = FL_MAX(2 * count, 4);
    void *grown = fl_arena_alloc(arena, larger, size);
    if (!grown)
        return NULL;
    if (items)
        memcpy(grown, items, *capacity * size);
    *capacity = larger;
    return grown;
}

void fl_arena_release(fl_arena *arena) {
    while (arena->chunks) {
        struct fl_arena_chunk *next = arena->chunks->next;
        free(arena->chunks);
        arena->chunks = next;
    }
    *arena = (fl_arena){.limit = arena->limit, .exhausted = arena->exhausted};
}

void fl_arena_reuse(fl_arena *arena) {
    size_t used = arena->total - arena->left;
    if (arena->chunks && !arena->chunks->next) {
        memset(arena->chunks->data, 0, used);
    } else {
        fl_arena_release(arena);
        if (!used || !fl_arena_alloc(arena, used, 1))
            return;
    }
    arena->free = (char *)arena->chunks->data;
    arena->left = arena->total;
}
