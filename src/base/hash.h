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

/* Fewer than eight bytes as a number, lowest first. Its loads overlap, since a load of what memcpy
 * has just stored in pieces would stall. */
static inline uint64_t fl_short_word(const unsigned char *bytes, size_t size) {
    uint32_t low;
    uint32_t high;
    if (!size)
        return 0;
    if (size < sizeof low)
        return bytes[0] | bytes[size / 2] << size / 2 * 8 | bytes[size - 1] << (size - 1) * 8;
    memcpy(&low, bytes, sizeof low);
    memcpy(&high, bytes + size - sizeof high, sizeof high);
    return low | (uint64_t)high << (size - sizeof high) * 8;
}

static inline uint64_t fl_hash(uint64_t seed, const void *data, size_t size) {
    const unsigned char *bytes = data;
    uint64_t word;
    seed = fl_hash_word(seed, size);
    for (; size >= sizeof word; size -= sizeof word, bytes += sizeof word) {
        memcpy(&word, bytes, sizeof word);
        seed = fl_hash_word(seed, word);
    }
    return fl_hash_word(seed, fl_short_word(bytes, size));
}

static inline uint64_t fl_hash_string(uint64_t seed, const char *text) {
    return fl_hash(seed, text, text ? strlen(text) : 0);
}

#endif
