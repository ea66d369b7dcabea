#include "platform/old_glibc.h"

#include <dirent.h>
#include <stdlib.h>

#include "base/clock.h"

void closefrom(int lowest) {
    DIR *listing = opendir("/proc/self/fd");
    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        if (*entry->d_name != '.' && fd >= lowest && fd != dirfd(listing))
            close(fd);
    }
    closedir(listing);
}

int pthread_cond_clockwait(pthread_cond_t *condition, pthread_mutex_t *mutex, clockid_t clock,
                           const struct timespec *until) {
    struct timespec end =
        fl_timespec_of(fl_clock_ns(CLOCK_REALTIME) + fl_timespec_ns(*until) - fl_clock_ns(clock));
    return pthread_cond_timedwait(condition, mutex, &end);
}

typedef struct {
    void (*visit)(const void *node, VISIT when, void *context);
    void *context;
} walk;

static _Thread_local walk current;

static void step(const void *node, VISIT when, int depth) {
    (void)depth;
    current.visit(node, when, current.context);
}

void twalk_r(const void *root, void (*visit)(const void *node, VISIT when, void *context),
             void *context) {
    walk outer = current;
    current = (walk){visit, context};
    twalk(root, step);
    current = outer;
}
