/* hash.h: 64-bit hashes that name content and spread keys. They are not cryptographic. */
#ifndef FL_BASE_HASH_H
#define FL_BASE_HASH_H

#include <stdint.h>
#include <string.h>

static inline uint64_t fl_hash_word(uint64_t seed, uint64_t word) {
    __extension__ unsigned __int128 product = seed ^ word ^ 0x2d358dccaa6c78a5;
    product *= 0x9e3779b97f4a7c15;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static inline uint64_t fl_hash(uint64_t seed, const void *data, size_t size) {
    const char *bytes = data;
    uint64_t word;
    seed = fl_hash_word(seed, size);
    for (; size >= sizeof word; size -= sizeof word, bytes += sizeof word) {
        memcpy(&word, bytes, sizeof word);
        seed = fl_hash_word(seed, word);
    }
    word = 0;
    if (size)
        memcpy(&word, bytes, size);
    return fl_hash_word(seed, word);
}

static inline uint64_t fl_hash_string(uint64_t seed, const char *text) {
    return fl_hash(seed, text, text ? strlen(text) : 0);
}

#endif
