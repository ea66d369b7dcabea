/* process.h: the events of one recording, and the look-ups that every kind of finding needs. */
#ifndef FL_ANALYSIS_PROCESS_H
#define FL_ANALYSIS_PROCESS_H

#include <limits.h>

#include "analysis/symbols.h"
#include "base/arena.h"
#include "record/reader.h"

enum { FL_MOST_EVENT_TYPES = 64 };

typedef FL_ARRAY(fl_event) fl_events;

typedef struct {
    fl_recording recording;
    fl_arena arena;
    fl_events events[FL_MOST_EVENT_TYPES]; /* by type, oldest first */
    fl_symbols *symbols;
    fl_map *frames; /* of addresses in binaries; like `symbols`, shared with other processes */
    fl_map cache;   /* of JSON values that are dear to work out */
} fl_process;

/* Takes in the events that were written since the last call. True if there were any. */
bool fl_process_read(fl_process *process);
void fl_process_close(fl_process *process);
/* A part of its FL_EVENT_PROCESS, or "". */
const char *fl_process_text(const fl_process *process, int part);
fl_process_event fl_process_facts(const fl_process *process);
uint32_t fl_process_id(const fl_process *process);

/* The path of a file that the recording names, which lies beside it. */
void fl_process_file(const fl_process *process, const char *name, char path[PATH_MAX]);

/* Adds `source` to a place that has `file` and `line`: from the text that the shader carries, or
 * else from disk. `shader` may be 0. */
void fl_process_add_source(fl_process *process, uint64_t shader, json_t *place);

/* Consumes `stack`. The call gets its source, unless the finding has a line of a shader to show. */
void fl_process_set_host_stack(fl_process *process, json_t *finding, json_t *stack);

/* Gives a finding its identity, time and process, and adds it to `findings`, which consumes it.
 * Findings with the same `key` are one bug, in whatever process they turn up. */
void fl_process_add_finding(const fl_process *process, json_t *findings, json_t *finding,
                            uint64_t key, uint64_t time_ns);

#endif
