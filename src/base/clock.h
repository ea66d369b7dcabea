/* clock.h: the system's clocks in nanoseconds. */
#ifndef FL_BASE_CLOCK_H
#define FL_BASE_CLOCK_H

#include <stdint.h>
#include <time.h>

enum { FL_NS_A_SECOND = 1000000000 };

static inline uint64_t fl_timespec_ns(struct timespec time) {
    return (uint64_t)time.tv_sec * FL_NS_A_SECOND + (uint64_t)time.tv_nsec;
}

static inline struct timespec fl_timespec_of(uint64_t ns) {
    return (struct timespec){(time_t)(ns / FL_NS_A_SECOND), (long)(ns % FL_NS_A_SECOND)};
}

static inline uint64_t fl_clock_ns(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return fl_timespec_ns(now);
}

#endif
