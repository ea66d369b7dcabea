#include "probe/cuda/check/progress.h"

#include <pthread.h>

#include "probe/common/stall.h"
#include "record/writer.h"

#define FIRST_NEWS_NS 1000000000ULL
#define LATER_NEWS_NS 10000000000ULL

static struct {
    pthread_mutex_t lock;
    const char *kernel;
    uint64_t spent_ns, since_ns, told_ns;
    uint32_t running, finished;
} progress = {PTHREAD_MUTEX_INITIALIZER};

/* `change` is 1 as a compilation starts, and -1 as it ends. */
static void update_progress(int change, const char *kernel) {
    pthread_mutex_lock(&progress.lock);
    uint64_t now = fl_now_ns();
    if (progress.running)
        progress.spent_ns += now - progress.since_ns;
    progress.since_ns = now;
    progress.kernel = kernel ? kernel : progress.kernel;
    if (progress.spent_ns >=
        (progress.told_ns ? progress.told_ns + LATER_NEWS_NS : FIRST_NEWS_NS)) {
        fl_progress_event event = {progress.finished};
        progress.told_ns = progress.spent_ns;
        fl_record(&(fl_new_event){FL_EVENT_PROGRESS, FL_BODY(event),
                                  .parts = {[FL_PROGRESS_KERNEL] = fl_text_part(progress.kernel)}});
    }
    progress.running += (uint32_t)change;
    progress.finished += change < 0;
    pthread_mutex_unlock(&progress.lock);
}

void fl_compiling_begins(const char *kernel) {
    update_progress(1, kernel);
}

void fl_compiling_ends(const char *kernel) {
    update_progress(-1, kernel);
}

void fl_report_progress(void) {
    update_progress(0, NULL);
}
