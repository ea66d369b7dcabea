#include "probe/common/repeats.h"

#include "base/map.h"

enum { ECHOES_SHOWN = 8 };

static fl_map counts; /* by site: the count in the recording, or `silent` */
static _Atomic uint64_t silent;

static void forget_in_child(void) {
    counts = (fl_map){0};
}

static void watch_forks(void) {
    pthread_atfork(NULL, NULL, forget_in_child);
}

bool fl_count_failure(uint64_t site, fl_outcome_event *loss) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    _Atomic uint64_t *count = fl_map_get(&counts, site);
    bool shown = !loss || ++loss->echoes <= ECHOES_SHOWN;
    if (count)
        ++*count;
    return shown && !count;
}

void fl_count_repeats_in(uint64_t site, fl_failure_event *event) {
    fl_map_put(&counts, site, event ? &event->count : &silent);
}
