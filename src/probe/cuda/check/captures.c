#include "probe/cuda/check/captures.h"

#include <stdlib.h>

#include "base/hash.h"
#include "probe/cuda/check/arguments.h"
#include "probe/cuda/check/pools.h"
#include "probe/cuda/graph.h"

typedef struct {
    uint64_t arguments; /* a hash, since the driver reuses the handles of nodes */
    fl_captured_pieces *pieces;
} capture;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static fl_map by_node;

static size_t size_for(const fl_ptx_info *info) {
    return sizeof(fl_captured_pieces) + info->pointers.count * sizeof(fl_region);
}

static uint64_t hash_pointers(const fl_ptx_info *info, const char *flat) {
    uint64_t hash = info->pointers.count;
    FL_EACH (pointer, info->pointers)
        hash = fl_hash_word(hash, fl_pointer_in(flat, pointer));
    return hash;
}

static capture *take_capture(const fl_ptx_info *info, const fl_cuda_launch *launch) {
    char flat[info->parameter_size + 1];
    capture *c =
        fl_flatten_arguments(info, launch, flat) ? calloc(1, sizeof *c + size_for(info)) : NULL;
    if (!c)
        return NULL;
    *c = (capture){hash_pointers(info, flat), (fl_captured_pieces *)(c + 1)};
    for (uint32_t i = 0; i < info->pointers.count; i++)
        fl_find_piece(fl_pointer_in(flat, &info->pointers.items[i]), FL_FOR_CAPTURE,
                      &c->pieces->items[i]);
    return c;
}

void fl_note_captured_pieces(CUstream stream, const fl_ptx_info *info,
                             const fl_cuda_launch *launch) {
    CUgraphNode node = fl_cuda_last_captured(stream);
    capture *c = node ? take_capture(info, launch) : NULL;
    pthread_mutex_lock(&lock);
    free(fl_map_take(&by_node, (uintptr_t)node));
    if (c && !fl_map_put(&by_node, (uintptr_t)node, c))
        free(c);
    pthread_mutex_unlock(&lock);
}

fl_captured_pieces *fl_captured_pieces_of(CUgraphNode node, const fl_ptx_info *info,
                                          const char *flat) {
    fl_captured_pieces *pieces = calloc(1, size_for(info));
    if (!pieces)
        return NULL;
    pthread_mutex_lock(&lock);
    const capture *c = fl_map_get(&by_node, (uintptr_t)node);
    if (c && c->arguments == hash_pointers(info, flat))
        memcpy(pieces, c->pieces, size_for(info));
    pthread_mutex_unlock(&lock);
    pieces->count = info->pointers.count;
    return pieces;
}

const fl_region *fl_captured_piece_at(const fl_captured_pieces *pieces, uint64_t address) {
    for (uint32_t i = 0; pieces && i < pieces->count; i++)
        if (address - pieces->items[i].allocation.address < pieces->items[i].allocation.size)
            return &pieces->items[i];
    return NULL;
}
