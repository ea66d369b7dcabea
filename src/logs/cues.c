#include "logs/cues.h"

#include "logs/window.h"

enum { LONG_CUE = 8, LONGEST_CUE = 16, HEAD = 4, CHUNK = 64 };
_Static_assert(CHUNK + HEAD <= FL_WINDOW_SLACK, "the last chunk is read whole");

/* By the highest `count` of eight bytes. */
static size_t bucket_of(uint64_t bytes, unsigned count) {
    return ((bytes >> 8 * (LONG_CUE - count)) * 0x9e3779b97f4a7c15 >> 48) % FL_CUE_BUCKETS;
}

/* Of the first HEAD bytes as they stand in a text, blanks and all. */
static uint32_t head_of(const char *at) {
    uint32_t head;
    memcpy(&head, at, HEAD);
    return (head | 0x20202020) * 0x9e3779b1 >> 16;
}

/* Completes the head in each way that blanks can come between the cue's remaining bytes. */
static void mark_heads(fl_cues *cues, char head[HEAD], unsigned filled, uint64_t bytes) {
    if (filled == HEAD) {
        cues->heads[head_of(head)] = true;
        return;
    }
    for (const char *blank = " \n"; filled && *blank; blank++) {
        head[filled] = *blank;
        mark_heads(cues, head, filled + 1, bytes);
    }
    head[filled] = (char)(bytes >> 56);
    mark_heads(cues, head, filled + 1, bytes << 8);
}

/* Only letters need to fold; a false candidate fails its match. */
static unsigned char fold(char c) {
    return (unsigned char)c | 0x20;
}

static bool insert(fl_cues *cues, fl_arena *arena, fl_cue cue, unsigned length) {
    if (length < FL_SHORTEST_CUE || fl_is_digit((char)(cue.bytes >> 8 * (length - 1))))
        return false;
    cue.bytes <<= 8 * (LONGEST_CUE - length);
    cue.mask = ~(fl_cue_bytes)0 << 8 * (LONGEST_CUE - length);
    cue.rank -= cues->count++;
    uint64_t first = (uint64_t)(cue.bytes >> 64);
    fl_cue **link = length < LONG_CUE ? &cues->short_ones[bucket_of(first, FL_SHORTEST_CUE)]
                                      : &cues->long_ones[bucket_of(first, LONG_CUE)];
    if (!*link || (*link)->bytes >> 64 != first)
        mark_heads(cues, (char[HEAD]){0}, 0, first);
    for (; *link && (*link)->rank > cue.rank; link = &(*link)->next)
        if ((*link)->pattern == cue.pattern && (*link)->bytes == cue.bytes)
            return true;
    cue.next = *link;
    fl_cue *kept = fl_arena_copy(arena, &cue, 1, sizeof cue);
    *link = kept ? kept : *link;
    return kept;
}

/* Follows each way through the start of the pattern. */
static bool expand(fl_cues *cues, fl_arena *arena, fl_cue cue, unsigned length, const char *rest) {
    for (; length < LONGEST_CUE && *rest && !fl_is_one_of(*rest, "%@$"); rest++) {
        if (*rest == '{') {
            bool is_first = rest == cue.pattern;
            for (; *rest != '}'; rest += 1 + strcspn(rest + 1, "|}")) {
                cue.pattern = is_first ? rest + 1 : cue.pattern;
                if (!expand(cues, arena, cue, length, rest + 1))
                    return false;
            }
            return true;
        }
        if (*rest == '|') {
            rest += strcspn(rest, "}");
        } else if (*rest != ' ' && *rest != '}') {
            rest += *rest == '\\';
            cue.bytes = cue.bytes << 8 | fold(*rest);
            length++;
        }
    }
    return insert(cues, arena, cue, length);
}

bool fl_cues_add(fl_cues *cues, fl_arena *arena, const char *pattern, const void *owner) {
    fl_cue cue = {.pattern = pattern, .owner = owner, .rank = (uint64_t)strlen(pattern) << 32};
    return expand(cues, arena, cue, 0, pattern);
}

typedef unsigned char lanes __attribute__((vector_size(16)));

/* These two give all ones in the lanes that have such a byte. */
static lanes digits(lanes c) {
    return (lanes)(c - '0' < 10);
}

static lanes letters(lanes c) {
    return (lanes)((c | 0x20) - 'a' < 26);
}

/* A bit for each byte of a chunk. It is clear for blanks, digits, and letters after letters. */
static uint64_t possible_starts(const char *chunk) {
    uint64_t starts = 0;
#pragma GCC unroll 4
    for (unsigned i = 0; i < CHUNK; i += sizeof(lanes)) {
        lanes here;
        lanes before;
        uint64_t halves[2];
        memcpy(&here, chunk + i, sizeof here);
        memcpy(&before, chunk + i - 1, sizeof before);
        lanes may_start =
            (lanes)(here > ' ') & ~digits(here) & ~(letters(here) & letters(before)) & 1;
        memcpy(halves, &may_start, sizeof halves);
        /* The product gathers the low bits of eight bytes in its top byte. */
        starts |= (halves[0] * 0x0102040810204080 >> 56) << i;
        starts |= (halves[1] * 0x0102040810204080 >> 56) << (i + 8);
    }
    return starts;
}

static const fl_cue *first_fitting(const fl_cue *cue, fl_cue_bytes bytes) {
    while (cue && (bytes & cue->mask) != cue->bytes)
        cue = cue->next;
    return cue;
}

/* The next eight bytes that are not blanks. The zero byte is not passed. */
static uint64_t take_eight(const char **from) {
    const char *at = *from;
    const uint64_t ones = 0x0101010101010101;
    uint64_t bytes;
    memcpy(&bytes, at, sizeof bytes);
    if (!((bytes - (' ' + 1) * ones) & ~bytes & 0x80 * ones)) { /* none is a blank or zero */
        *from += sizeof bytes;
        return __builtin_bswap64(bytes | 0x20 * ones);
    }
    bytes = 0;
#pragma GCC unroll 8
    for (int count = 0; count < LONG_CUE; count++, at++) {
        while ((unsigned char)*at <= ' ' && *at)
            at++;
        if (!*at)
            break;
        bytes |= (uint64_t)fold(*at) << 8 * (LONG_CUE - 1 - count);
    }
    *from = at;
    return bytes;
}

static bool has_candidates(const fl_cues *cues, const char *at, fl_cue_place *place) {
    if (fl_is_word(*at) && fl_is_word(at[-1]))
        return false;
    const char *rest = at;
    uint64_t first = take_eight(&rest);
    const fl_cue *short_one = cues->short_ones[bucket_of(first, FL_SHORTEST_CUE)];
    const fl_cue *long_one = cues->long_ones[bucket_of(first, LONG_CUE)];
    fl_cue_bytes bytes = (fl_cue_bytes)first << 64 | (long_one ? take_eight(&rest) : 0);
    short_one = first_fitting(short_one, bytes);
    long_one = first_fitting(long_one, bytes);
    if (short_one || long_one)
        *place = (fl_cue_place){at, bytes, short_one, long_one};
    return short_one || long_one;
}

bool fl_cues_find(const fl_cues *cues, fl_slice text, fl_cue_place *place) {
    for (const char *chunk = text.at; chunk < text.end; chunk += CHUNK) {
        uint64_t starts = possible_starts(chunk);
        if (text.end - chunk < CHUNK)
            starts &= (UINT64_C(1) << (text.end - chunk)) - 1;
        for (; starts; starts &= starts - 1) {
            const char *at = chunk + __builtin_ctzll(starts);
            if (__builtin_expect(cues->heads[head_of(at)], 0) && has_candidates(cues, at, place))
                return true;
        }
    }
    return false;
}

const fl_cue *fl_cues_next(fl_cue_place *place) {
    bool is_long =
        place->long_one && (!place->short_one || place->long_one->rank > place->short_one->rank);
    const fl_cue **next = is_long ? &place->long_one : &place->short_one;
    const fl_cue *cue = *next;
    *next = cue ? first_fitting(cue->next, place->bytes) : NULL;
    return cue;
}
