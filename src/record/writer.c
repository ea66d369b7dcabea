#include "record/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/clock.h"
#include "base/descriptors.h"
#include "base/host.h"
#include "base/hot.h"
#include "base/map.h"
#include "base/text.h"
#include "record/rank.h"
#include "record/settings.h"

enum { RESERVED_FOR_FINDINGS = 256 << 10, GROWTH = 256 << 10, MOST_FILES_A_PROCESS = 10000 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
    _Atomic(fl_recording_header *) header;
    _Atomic(fl_process_event *) ranked; /* its first event, if the process has a rank */
    bool tried;
    uint64_t allocated;
    char path[PATH_MAX];
    fl_map seen;
} file;

bool fl_record_may_grow_to(uint64_t size) {
    struct rlimit limit;
    return !getrlimit(RLIMIT_FSIZE, &limit) && size <= limit.rlim_cur;
}

/* Blocks are allocated before they are touched: a hole in a mapping on a full disk is a SIGBUS.
 * No descriptor is kept, as the program may close or reuse any of them. */
static bool allocate(uint64_t size) {
    if (size <= file.allocated)
        return true;
    size = FL_ALIGN(size, GROWTH);
    if (size > FL_RECORDING_LIMIT || !fl_record_may_grow_to(size))
        return false;
    int fd = fl_above_streams(open(file.path, O_RDWR | O_CLOEXEC | O_NOFOLLOW));
    if (fd < 0)
        return false;
    if (!posix_fallocate(fd, (off_t)file.allocated, (off_t)(size - file.allocated)))
        file.allocated = size;
    close(fd);
    return file.allocated == size;
}

static size_t padded_part(size_t size) {
    return sizeof(uint64_t) + FL_ALIGN(size + 1, 8);
}

static void *append(fl_recording_header *header, const fl_new_event *event) {
    uint16_t part_count = FL_MAX_PARTS;
    while (part_count && !event->parts[part_count - 1].size)
        part_count--;
    uint64_t size = sizeof(fl_event_header) + FL_ALIGN(event->body_size, 8);
    for (int i = 0; i < part_count; i++)
        size += padded_part(event->parts[i].size);
    uint64_t end = header->end + size;
    if (!allocate(end + RESERVED_FOR_FINDINGS) && !(event->finding && end <= file.allocated)) {
        header->lost++;
        return NULL;
    }

    fl_event_header *head = (fl_event_header *)((char *)header + header->end);
    *head = (fl_event_header){.size = (uint32_t)size,
                              .type = (uint16_t)event->type,
                              .part_count = part_count,
                              .body_size = event->body_size,
                              .time_ns = fl_clock_ns(CLOCK_REALTIME)};
    char *body = (char *)(head + 1);
    if (event->body)
        memcpy(body, event->body, event->body_size);
    char *at = body + FL_ALIGN(event->body_size, 8);
    for (int i = 0; i < part_count; i++) {
        uint64_t part_size = event->parts[i].size;
        memcpy(at, &part_size, sizeof part_size);
        if (part_size)
            memcpy(at + sizeof part_size, event->parts[i].data, part_size);
        at += padded_part(part_size);
    }
    /* The process may be killed at any point. The end moves last, so an event is whole or absent.
     */
    atomic_store_explicit(&header->end, end, memory_order_release);
    return body;
}

static void before_fork(void) {
    pthread_mutex_lock(&lock);
}

static void after_fork(void) {
    pthread_mutex_unlock(&lock);
}

/* The parent's mapping stays, since the child may hold pointers into it. */
static void after_fork_in_child(void) {
    file.header = NULL;
    file.ranked = NULL;
    file.tried = false;
    file.allocated = 0;
    fl_map_release(&file.seen, NULL);
    after_fork();
}

void fl_record_alive(void) {
    fl_process_event *process = file.ranked;
    if (process)
        process->alive_ns = fl_clock_ns(CLOCK_REALTIME);
}

static void note_exit(int status, void *unused) {
    (void)unused;
    fl_process_event *process = file.ranked;
    if (!process)
        return;
    fl_record_alive();
    process->exit_status = (uint8_t)status;
    process->exited = true;
}

static void watch_process(void) {
    on_exit(note_exit, NULL);
    pthread_atfork(before_fork, after_fork, after_fork_in_child);
}

/* A process has several files if it execs, or holds more than one probe. */
int fl_record_create_file(const char *suffix, char path[PATH_MAX]) {
    const fl_settings *settings = fl_settings_get();
    fl_host_text host = fl_host_name();
    char rank[FL_RANK_TAG_SIZE];
    fl_rank_tag(fl_rank_from_environment(), rank);
    if (fl_has_suffix(settings->run, rank))
        *rank = 0;
    for (int n = 0; settings->mode && n < MOST_FILES_A_PROCESS; n++) {
        if (snprintf(path, PATH_MAX, "%s/%s%s.%s.%d.%d%s", settings->directory, settings->run, rank,
                     host.text, (int)getpid(), n, suffix) >= PATH_MAX)
            break;
        int fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
        if (fd >= 0 || errno != EEXIST)
            return fl_above_streams(fd);
    }
    return -1;
}

static void record_process(fl_recording_header *header) {
    const fl_settings *settings = fl_settings_get();
    fl_host_text host = fl_host_name();
    char directory[PATH_MAX];
    fl_process_event process = {.pid = (uint32_t)getpid(), .rank = fl_rank_from_environment()};
    fl_process_event *recorded = append(
        header,
        &(fl_new_event){
            FL_EVENT_PROCESS, FL_BODY(process),
            .parts = {[FL_PROCESS_RUN] = fl_text_part(settings->run),
                      [FL_PROCESS_MODE] = fl_text_part(fl_mode_name(settings->mode)),
                      [FL_PROCESS_HOST] = fl_text_part(host.text),
                      [FL_PROCESS_PROGRAM] = fl_text_part(program_invocation_name),
                      [FL_PROCESS_DIRECTORY] = fl_text_part(getcwd(directory, sizeof directory))}});
    file.ranked = process.rank.job ? recorded : NULL;
    fl_record_alive();
}

static void open_file(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_process);
    int fd = fl_record_create_file(FL_RECORDING_SUFFIX, file.path);
    if (fd < 0)
        return;
    /* The mapping keeps this lock, which tells a reader that the file may still grow. */
    flock(fd, LOCK_SH | LOCK_NB);
    /* The whole limit is mapped now, so that growth never moves an event. */
    fl_recording_header *header =
        allocate(GROWTH + RESERVED_FOR_FINDINGS)
            ? mmap(NULL, FL_RECORDING_LIMIT, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0)
            : MAP_FAILED;
    close(fd);
    if (header == MAP_FAILED)
        return;
    header->version = FL_RECORDING_VERSION;
    header->end = header->first_event = sizeof *header;
    record_process(header);
    atomic_signal_fence(memory_order_release);
    memcpy(header->magic, FL_RECORDING_MAGIC, sizeof header->magic);
    file.header = header;
}

static fl_recording_header *current(void) {
    fl_recording_header *header = file.header;
    if (header)
        return header;
    int saved = errno;
    pthread_mutex_lock(&lock);
    if (!file.tried)
        open_file();
    file.tried = true;
    pthread_mutex_unlock(&lock);
    errno = saved;
    return file.header;
}

void *fl_record(const fl_new_event *event) {
    fl_recording_header *header = current();
    if (!header)
        return NULL;
    int saved = errno;
    pthread_mutex_lock(&lock);
    void *body = append(header, event);
    pthread_mutex_unlock(&lock);
    errno = saved;
    return body;
}

bool fl_record_has_seen(uint64_t key) {
    return fl_map_get(&file.seen, key);
}

bool fl_record_first_time(uint64_t key) {
    if (!current() || fl_record_has_seen(key))
        return false;
    pthread_mutex_lock(&lock);
    bool first = !fl_map_get(&file.seen, key);
    fl_map_put(&file.seen, key, &file);
    pthread_mutex_unlock(&lock);
    return first;
}

FL_HOT uint64_t fl_record_work(uint64_t count) {
    static _Atomic uint64_t unrecorded;
    fl_recording_header *header = current();
    return count + atomic_fetch_add_explicit(header ? &header->work : &unrecorded, count,
                                             memory_order_relaxed);
}

void fl_record_lost(uint64_t count) {
    fl_recording_header *header = current();
    if (header)
        header->lost += count;
}
