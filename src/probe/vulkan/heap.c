#include "probe/vulkan/heap.h"

#include <stdlib.h>

#include "probe/vulkan/mapped.h"

enum {
    SMALLEST_CHUNK = 4096,
    SIZE_CLASSES = 18,
    PIECE_CLASSES = 64,
    FIRST_BLOCK = 2 << 20,
    LARGEST_BLOCK = 32 << 20,
};

typedef struct block {
    struct block *next;
    fl_vk_mapped mapped;
    fl_vk_span start;
    VkDeviceSize size, used;
    fl_vk_chunk *chunks[]; /* by offset, in units of the smallest chunk */
} block;

typedef struct spare {
    struct spare *next;
    fl_vk_span piece;
} spare;

typedef struct fl_vk_heap {
    pthread_mutex_t lock;
    fl_arena arena;
    block *blocks;
    fl_vk_chunk *free[SIZE_CLASSES];
    pthread_mutex_t piece_lock;
    fl_arena piece_arena;
    fl_vk_chunk *piece_chunks;
    spare *spares[PIECE_CLASSES], *unused_spares;
    fl_vk_families families;
} heap;

bool fl_vk_open_heap(fl_vk_device *device, const VkDeviceCreateInfo *info) {
    heap *h = device->heap = calloc(1, sizeof *h);
    if (!h)
        return false;
    pthread_mutex_init(&h->lock, NULL);
    pthread_mutex_init(&h->piece_lock, NULL);
    h->families = fl_vk_used_families(info);
    return true;
}

void fl_vk_release_heap(fl_vk_device *device) {
    heap *h = device->heap;
    if (!h)
        return;
    for (block *b = h->blocks, *next; b; b = next) {
        next = b->next;
        fl_vk_close_mapped(device, &b->mapped);
        free(b);
    }
    fl_arena_release(&h->arena);
    fl_arena_release(&h->piece_arena);
    free(h);
    device->heap = NULL;
}

static VkDeviceMemory allocate_in(const fl_vk_device *device, const VkMemoryRequirements *needs,
                                  VkMemoryPropertyFlags place) {
    VkMemoryPropertyFlags wanted =
        place | VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    VkMemoryPropertyFlags allowed = wanted | VK_MEMORY_PROPERTY_HOST_CACHED_BIT;
    VkMemoryAllocateFlagsInfo flags = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                       .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
    for (uint32_t type = 0; type < device->memory.memoryTypeCount; type++) {
        VkMemoryPropertyFlags has = device->memory.memoryTypes[type].propertyFlags;
        VkMemoryAllocateInfo info = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, &flags, needs->size,
                                     type};
        VkDeviceMemory memory;
        if ((needs->memoryTypeBits >> type & 1) && (has & wanted) == wanted && !(has & ~allowed) &&
            device->next.AllocateMemory(device->handle, &info, NULL, &memory) == VK_SUCCESS)
            return memory;
    }
    return VK_NULL_HANDLE;
}

/* The device's own memory comes first: shaders read records, and count with atomics. */
static VkDeviceMemory allocate(const fl_vk_device *device, const VkMemoryRequirements *needs) {
    VkDeviceMemory memory = allocate_in(device, needs, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT);
    return memory ? memory : allocate_in(device, needs, 0);
}

static block *new_block(fl_vk_device *device, VkDeviceSize size) {
    block *b = calloc(1, sizeof *b + size / SMALLEST_CHUNK * sizeof *b->chunks);
    fl_vk_mapped_info info = {
        size, VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT,
        &device->heap->families, allocate};
    if (!b || !fl_vk_open_mapped(device, &info, &b->mapped)) {
        free(b);
        return NULL;
    }
    VkBufferDeviceAddressInfo address = {VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO,
                                         .buffer = b->mapped.buffer};
    b->start =
        (fl_vk_span){b->mapped.host, device->next.GetBufferDeviceAddress(device->handle, &address)};
    b->size = size;
    return b;
}

static fl_vk_span advance(fl_vk_span span, VkDeviceSize bytes) {
    return (fl_vk_span){(char *)span.host + bytes, span.address + bytes};
}

static fl_vk_chunk *carve(fl_vk_device *device, uint32_t size) {
    heap *h = device->heap;
    block *b = h->blocks;
    while (b && b->size - b->used < size)
        b = b->next;
    if (!b) {
        VkDeviceSize usual = h->blocks ? FL_MIN(2 * h->blocks->size, LARGEST_BLOCK) : FIRST_BLOCK;
        if (!(b = new_block(device, FL_MAX(usual, size))))
            return NULL;
        b->next = h->blocks;
        h->blocks = b;
    }
    fl_vk_chunk *chunk = FL_NEW(&h->arena, fl_vk_chunk, 1);
    if (!chunk)
        return NULL;
    *chunk = (fl_vk_chunk){.start = advance(b->start, b->used), .size = size};
    for (uint32_t at = 0; at < size; at += SMALLEST_CHUNK)
        b->chunks[(b->used + at) / SMALLEST_CHUNK] = chunk;
    b->used += size;
    return chunk;
}

static int class_of(size_t size) {
    int size_class = 0;
    while (size_class < SIZE_CLASSES && (size_t)SMALLEST_CHUNK << size_class < size)
        size_class++;
    return size_class;
}

static fl_vk_chunk *new_chunk(fl_vk_device *device, size_t size) {
    heap *h = device->heap;
    int size_class = class_of(size);
    if (size_class == SIZE_CLASSES)
        return NULL;
    pthread_mutex_lock(&h->lock);
    fl_vk_chunk *chunk = h->free[size_class];
    if (chunk)
        h->free[size_class] = chunk->next;
    else
        chunk = carve(device, SMALLEST_CHUNK << size_class);
    pthread_mutex_unlock(&h->lock);
    return chunk;
}

fl_vk_span fl_vk_take(fl_vk_device *device, fl_vk_chunk **list, size_t size) {
    size = FL_ALIGN(size, 16);
    fl_vk_chunk *chunk = *list;
    if (!chunk || chunk->size - chunk->used < size) {
        if (!(chunk = new_chunk(device, size)))
            return (fl_vk_span){0};
        chunk->next = *list;
        *list = chunk;
    }
    chunk->used += (uint32_t)size;
    return advance(chunk->start, chunk->used - size);
}

void fl_vk_give_back(fl_vk_device *device, fl_vk_chunk **list) {
    heap *h = device->heap;
    pthread_mutex_lock(&h->lock);
    for (fl_vk_chunk *chunk; (chunk = *list);) {
        fl_vk_chunk **free_list = &h->free[FL_MIN(class_of(chunk->size), SIZE_CLASSES - 1)];
        *list = chunk->next;
        chunk->used = 0;
        chunk->commands = NULL;
        chunk->next = *free_list;
        *free_list = chunk;
    }
    pthread_mutex_unlock(&h->lock);
}

/* A piece of this class has 2^class bytes. */
static int piece_class(size_t size) {
    return PIECE_CLASSES - __builtin_clzll(FL_MAX(size, 16) - 1);
}

static void move_spare(spare **from, spare **to) {
    spare *moved = *from;
    *from = moved->next;
    moved->next = *to;
    *to = moved;
}

fl_vk_span fl_vk_take_piece(fl_vk_device *device, size_t size) {
    heap *h = device->heap;
    spare **spares = &h->spares[piece_class(size)];
    pthread_mutex_lock(&h->piece_lock);
    fl_vk_span piece = *spares
                           ? (*spares)->piece
                           : fl_vk_take(device, &h->piece_chunks, (size_t)1 << piece_class(size));
    if (*spares)
        move_spare(spares, &h->unused_spares);
    pthread_mutex_unlock(&h->piece_lock);
    return piece;
}

void fl_vk_return_piece(fl_vk_device *device, fl_vk_span piece, size_t size) {
    heap *h = device->heap;
    pthread_mutex_lock(&h->piece_lock);
    if (h->unused_spares || (h->unused_spares = FL_NEW(&h->piece_arena, spare, 1))) {
        h->unused_spares->piece = piece;
        move_spare(&h->unused_spares, &h->spares[piece_class(size)]);
    }
    pthread_mutex_unlock(&h->piece_lock);
}

const fl_vk_chunk *fl_vk_chunk_at(fl_vk_device *device, VkDeviceAddress address) {
    heap *h = device->heap;
    const fl_vk_chunk *chunk = NULL;
    pthread_mutex_lock(&h->lock);
    for (const block *b = h->blocks; b; b = b->next)
        if (address - b->start.address < b->size)
            chunk = b->chunks[(address - b->start.address) / SMALLEST_CHUNK];
    pthread_mutex_unlock(&h->lock);
    return chunk;
}
