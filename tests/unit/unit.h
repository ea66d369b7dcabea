/* unit.h: cmocka, and a seeded generator for property tests. */
#ifndef FL_TESTS_UNIT_H
#define FL_TESTS_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/hash.h"

#define TEST(name) static void name(__attribute__((unused)) void **state)

/* A number below `limit`; the same seed gives the same sequence. */
static inline uint32_t random_below(uint64_t *seed, uint32_t limit) {
    return (uint32_t)(fl_hash_word(fl_hash_word(0, ++*seed), 1) % limit);
}

#endif
