#include "record/timing.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <time.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/clock.h"
#include "base/descriptors.h"
#include "base/hash.h"
#include "record/writer.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
    char path[PATH_MAX]; /* empty before the first span */
    size_t count;        /* of spans in that file */
} stream;
static atomic_uint name_count;

uint64_t fl_now_ns(void) {
    return fl_clock_ns(CLOCK_MONOTONIC);
}

uint64_t fl_timing_name(const char *text) {
    if (name_count >= FL_MOST_SPAN_NAMES &&
        !fl_record_has_seen(fl_hash_string(FL_EVENT_SPAN_NAME, text)))
        text = "(other names)";
    fl_span_name_event name = {fl_hash_string(FL_EVENT_SPAN_NAME, text)};
    if (fl_record_first_time(name.id)) {
        name_count++;
        fl_record(&(fl_new_event){FL_EVENT_SPAN_NAME, FL_BODY(name),
                                  .parts = {[FL_SPAN_NAME_TEXT] = fl_text_part(text)}});
    }
    return name.id;
}

uint64_t fl_timing_track(uint32_t api, uint32_t device, const char *device_name, const char *name) {
    uint64_t owner = fl_hash_word(FL_EVENT_TRACK, (uint64_t)api << 32 | device);
    fl_track_event track = {fl_hash_string(owner, name), api, device};
    if (fl_record_first_time(track.id))
        fl_record(&(fl_new_event){FL_EVENT_TRACK, FL_BODY(track),
                                  .parts = {[FL_TRACK_NAME] = fl_text_part(name),
                                            [FL_TRACK_DEVICE_NAME] = fl_text_part(device_name)}});
    return track.id;
}

void fl_timing_note(const char *text) {
    if (fl_record_first_time(fl_hash_string(FL_EVENT_TIMING_NOTE, text)))
        fl_record(&(fl_new_event){FL_EVENT_TIMING_NOTE,
                                  .parts = {[FL_TIMING_NOTE_TEXT] = fl_text_part(text)}});
}

fl_missing_times_event *fl_timing_missing(const char *reason) {
    fl_missing_times_event missing = {.counts = 1};
    return fl_record(&(fl_new_event){FL_EVENT_TIMING_NOTE, FL_BODY(missing),
                                     .parts = {[FL_TIMING_NOTE_TEXT] = fl_text_part(reason)}});
}

static void start_afresh(void) {
    pthread_mutex_init(&lock, NULL);
    *stream.path = 0;
    name_count = 0;
}

static void watch_forks(void) {
    pthread_atfork(NULL, NULL, start_afresh);
}

/* No descriptor is kept, as the program may close or reuse any of them. */
static int open_file(void) {
    if (*stream.path && stream.count < FL_SPANS_A_FILE)
        return fl_above_streams(open(stream.path, O_WRONLY | O_CLOEXEC | O_NOFOLLOW));
    stream.count = 0;
    int fd = fl_record_create_file(FL_SPANS_SUFFIX, stream.path);
    fl_spans_event file = {fl_now_ns()};
    if (fd >= 0 && fl_record(&(fl_new_event){
                       FL_EVENT_SPANS, FL_BODY(file),
                       .parts = {[FL_SPANS_FILE] = fl_text_part(strrchr(stream.path, '/') + 1)}}))
        return fd;
    if (fd >= 0) {
        close(fd);
        unlink(stream.path);
    }
    *stream.path = 0;
    return -1;
}

/* Returns how many were written. A span that is cut short is overwritten by the next one. */
static size_t write_some(const fl_span *spans, size_t count) {
    int fd = open_file();
    if (fd < 0)
        return 0;
    size_t offset = stream.count * sizeof *spans;
    size_t size = FL_MIN(count, FL_SPANS_A_FILE - stream.count) * sizeof *spans;
    ssize_t written =
        fl_record_may_grow_to(offset + size) ? pwrite(fd, spans, size, (off_t)offset) : 0;
    close(fd);
    count = written > 0 ? (size_t)written / sizeof *spans : 0;
    stream.count += count;
    return count;
}

void fl_timing_add(const fl_span *spans, size_t count) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    int saved = errno;
    pthread_once(&once, watch_forks);
    pthread_mutex_lock(&lock);
    for (size_t done; count && (done = write_some(spans, count)); count -= done)
        spans += done;
    pthread_mutex_unlock(&lock);
    if (count)
        fl_record_lost(count);
    errno = saved;
}
