#include "analysis/spans.h"

#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

#include "analysis/kernel_source.h"
#include "base/text.h"
#include "report/value.h"

static void path_of(const fl_process *process, uint32_t file, char path[PATH_MAX]) {
    fl_process_file(process, process->events[FL_EVENT_SPANS].items[file].parts[FL_SPANS_FILE],
                    path);
}

static bool makes_sense(const fl_span *span, uint64_t epoch) {
    return span->type < FL_SPAN_TYPE_COUNT && span->start_ns <= span->end_ns &&
           span->end_ns < UINT64_C(1) << 62 && span->start_ns + epoch <= span->end_ns + epoch &&
           span->end_ns + epoch <= INT64_MAX;
}

/* False if the file holds what is no span. */
static bool read_file(int fd, uint64_t epoch, fl_span_cursor *cursor, fl_span_taker *take,
                      void *context) {
    fl_span spans[1024];
    while (cursor->span < FL_SPANS_A_FILE) {
        ssize_t size = pread(fd, spans, sizeof spans, (off_t)(cursor->span * sizeof *spans));
        if (size < (ssize_t)sizeof *spans)
            break;
        for (size_t i = 0; i < (size_t)size / sizeof *spans; i++, cursor->span++) {
            if (!makes_sense(&spans[i], epoch))
                return false;
            cursor->waiting = !take(&spans[i], context);
            if (cursor->waiting)
                return true;
        }
    }
    return true;
}

void fl_spans_read(const fl_process *process, fl_span_cursor *cursor, fl_span_taker *take,
                   void *context) {
    uint32_t files = process->events[FL_EVENT_SPANS].count;
    for (; cursor->file < files; cursor->file++, cursor->span = 0, cursor->waiting = false) {
        char path[PATH_MAX];
        path_of(process, cursor->file, path);
        int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
        bool sound = fd >= 0 && read_file(fd, fl_spans_epoch(process), cursor, take, context);
        if (fd >= 0)
            close(fd);
        if (sound && cursor->file + 1 == files)
            return;
        cursor->missing += cursor->span < FL_SPANS_A_FILE;
    }
}

void fl_spans_remove_file(const fl_process *process, uint32_t file) {
    char path[PATH_MAX];
    path_of(process, file, path);
    unlink(path);
}

uint64_t fl_spans_epoch(const fl_process *process) {
    const fl_event *first = process->events[FL_EVENT_SPANS].items;
    fl_spans_event body;
    if (!first)
        return 0;
    fl_event_body(first, &body, sizeof body);
    return first->time_ns - body.monotonic_ns;
}

uint64_t fl_span_name_id(const fl_event *event) {
    fl_span_name_event body;
    fl_event_body(event, &body, sizeof body);
    return body.id;
}

json_t *fl_span_name(const fl_event *event) {
    const char *text = event->parts[FL_SPAN_NAME_TEXT];
    return fl_has_prefix(text, "_Z") ? fl_kernel_name(text) : fl_text(text);
}
