#include "cli/inputs.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "analysis/symbols.h"
#include "base/hash.h"
#include "base/text.h"
#include "cli/crash_file.h"
#include "cli/output.h"
#include "record/cuda_dump.h"
#include "record/rank.h"
#include "record/reader.h"
#include "report/job.h"
#include "report/report.h"
#include "report/value.h"

struct fl_unpacked {
    fl_unpacked *next;
    fl_run run;
    int status;
};

/* Names the rank too, where the file's name gives it. */
static void note_problem(fl_inputs *in, const char *path, const char *text) {
    fl_rank rank = fl_rank_from_name(basename(path));
    if (rank.job)
        fl_report_problemf(in->report, "rank %u: %s", rank.number, text);
    else
        fl_report_problem(in->report, text);
}

static bool is_reported(fl_inputs *in, const char *path) {
    return fl_map_get(&in->reported, fl_launch_key(path));
}

static bool add_recording(fl_inputs *in, const char *path, fl_error *err) {
    return is_reported(in, path) ||
           (fl_analysis_add(in->unreported, path, err) && fl_analysis_add(in->timed, path, err));
}

/* The report stands for its recordings, so it is only said what they can no longer give. */
static void add_reported_recording(fl_inputs *in, const char *path, bool timed) {
    fl_recording recording;
    fl_error err;
    bool whole = fl_recording_open(&recording, path, &err) &&
                 (recording.header->end <= recording.size ||
                  fl_fail(&err, "%s is cut short; its JSON report was used", path));
    fl_recording_close(&recording);
    if (!whole || (timed && !fl_analysis_add(in->timed, path, &err))) {
        note_problem(in, path, err.text);
        in->times_are_elsewhere = true;
    }
}

/* Whether a report of the same processes, with the same outcome, has been taken: `--json` and `-o`
 * each write one. */
static bool is_copy(fl_inputs *in, const json_t *saved) {
    json_t *findings = json_object_get(saved, "findings");
    json_t *processes = json_object_get(saved, "processes");
    json_t *marks = json_pack("[O*, O*, O*, O*, I]", processes, json_object_get(saved, "summary"),
                              json_array_get(json_object_get(saved, "timings"), 0),
                              json_array_get(findings, 0), (json_int_t)json_array_size(findings));
    char *text = json_array_size(processes) ? json_dumps(marks, JSON_SORT_KEYS) : NULL;
    uint64_t key = fl_hash_string(0, text);
    bool known = text && fl_map_get(&in->reported, key);
    if (text)
        fl_map_put(&in->reported, key, in);
    free(text);
    json_decref(marks);
    return known;
}

/* A launch's own report comes first: its lines were resolved before anything was rebuilt. */
static bool add_saved_report(fl_inputs *in, const fl_launch *launch, fl_error *err) {
    if (is_reported(in, launch->report))
        return true;
    json_t *saved = fl_report_load(launch->report, err);
    bool timed = json_array_size(json_object_get(saved, "timings"));
    if (!saved)
        return false;
    fl_map_put(&in->reported, fl_launch_key(launch->report), in);
    bool copy = is_copy(in, saved);
    in->timed_reports += timed && !copy;
    in->times_are_elsewhere |= timed && !copy && !launch->recordings.count;
    FL_EACH (path, launch->recordings)
        add_reported_recording(in, *path, timed);
    if (copy)
        json_decref(saved);
    else
        fl_report_add(in->report, saved);
    return true;
}

/* False if nothing of it could be read. */
static bool add_launch(fl_inputs *in, const fl_launch *launch, fl_error *err) {
    if (launch->report && add_saved_report(in, launch, err))
        return true;
    if (launch->report)
        note_problem(in, launch->report, err->text);
    bool any = false;
    FL_EACH (path, launch->recordings) {
        if (add_recording(in, *path, err))
            any = true;
        else
            note_problem(in, *path, err->text);
    }
    return any;
}

/* Where the others have theirs, a rank's recording was not removed just to save space. */
static void note_if_gone(fl_inputs *in, const fl_launch *launch, size_t processes_before) {
    fl_error problem;
    if (launch->recordings.count ||
        json_array_size(json_object_get(in->report, "processes")) == processes_before)
        return;
    fl_fail(&problem, "its recording is missing; %s was used", launch->report);
    note_problem(in, launch->report, problem.text);
}

static bool add_directory(fl_inputs *in, fl_arena *arena, const char *directory, fl_error *err) {
    fl_launches run = {0};
    bool any = false;
    bool recorded = false;
    if (!fl_kept_run_find(arena, directory, in->want_previous, &run, err))
        return false;
    FL_EACH (launch, run)
        recorded |= launch->recordings.count > 0;
    FL_EACH (launch, run) {
        size_t processes = json_array_size(json_object_get(in->report, "processes"));
        any |= add_launch(in, launch, err);
        if (recorded)
            note_if_gone(in, launch, processes);
    }
    return any;
}

static bool add_crash_file(fl_inputs *in, fl_arena *arena, const char *path, fl_error *err) {
    fl_unpacked *unpacked = calloc(1, sizeof *unpacked);
    if (!unpacked)
        return fl_fail(err, "out of memory");
    unpacked->next = in->unpacked;
    in->unpacked = unpacked;
    return fl_crash_file_read(path, &unpacked->run, &unpacked->status, err) &&
           add_directory(in, arena, unpacked->run.directory, err);
}

static bool is_recording(const char *path) {
    char start[sizeof FL_RECORDING_MAGIC] = "";
    FILE *in = fopen(path, "rbe");
    bool marked =
        in && fread(start, sizeof start, 1, in) && !memcmp(start, FL_RECORDING_MAGIC, sizeof start);
    if (in)
        fclose(in);
    return marked || fl_has_suffix(path, FL_RECORDING_SUFFIX);
}

/* What a recording names, and finds beside itself. */
static bool is_attachment(const char *path) {
    return fl_has_suffix(path, FL_SPANS_SUFFIX) || fl_has_suffix(path, FL_CUDA_DUMP_SUFFIX);
}

static bool add_path(fl_inputs *in, fl_arena *arena, const char *path, bool alone, fl_error *err) {
    struct stat status = {0};
    path = fl_input_path(path);
    stat(path, &status);
    if (S_ISDIR(status.st_mode))
        return add_directory(in, arena, path, err);
    if (S_ISREG(status.st_mode) && fl_is_crash_file(path))
        return add_crash_file(in, arena, path, err);
    if (S_ISREG(status.st_mode) && is_recording(path))
        return add_recording(in, path, err);
    fl_launch launch =
        in->want_timeline || !alone ? fl_kept_launch(arena, &in->listed, path) : (fl_launch){path};
    return add_saved_report(in, &launch, err);
}

/* As in a directory, one rank's broken file does not hide the others. Recordings come last, since a
 * report may stand for them. */
static bool add_paths(fl_inputs *in, fl_arena *arena, char *const *paths, int count,
                      fl_error *err) {
    bool any = false;
    fl_error_set(err, "%s is only a part of a run; give its directory", *paths);
    for (int recordings = 0; recordings <= 1; recordings++) {
        for (char *const *path = paths; path < paths + count; path++) {
            if (is_attachment(*path) || fl_has_suffix(*path, FL_RECORDING_SUFFIX) != recordings)
                continue;
            if (add_path(in, arena, *path, count == 1, err))
                any = true;
            else if (fl_rank_from_name(basename(*path)).job)
                note_problem(in, *path, err->text);
            else
                return false;
        }
    }
    return any;
}

/* Percentiles cannot be added up, so those of several reports come anew from the spans. If some
 * spans are gone, the rows of each report stay side by side. */
static void merge_timings(fl_inputs *in, bool also_unreported) {
    static const char *const keys[] = {"timings", "gpus", "timing_notes"};
    bool needed = in->timed_reports + also_unreported > 1 && !in->times_are_elsewhere;
    if (needed)
        fl_analysis_read(in->timed);
    json_t *times = needed ? fl_analysis_timings(in->timed) : NULL;
    for (size_t i = 0; times && !json_object_get(times, "problems") && i < FL_COUNT(keys); i++)
        fl_set(in->report, keys[i], fl_get_ref(times, keys[i]));
    json_decref(times);
}

static bool add_all(fl_inputs *in, char *const *paths, int count, fl_arena *arena, fl_error *err) {
    jmp_buf exhausted;
    arena->exhausted = &exhausted;
    bool ok;
    if (setjmp(exhausted))
        ok = fl_fail(err, "out of memory");
    else
        ok = add_paths(in, arena, paths, count, err);
    arena->exhausted = NULL;
    return ok;
}

bool fl_inputs_read(fl_inputs *in, char *const *paths, int count, fl_error *err) {
    fl_arena arena = {0};
    in->report = fl_report_new();
    in->unreported = fl_analysis_new();
    in->timed = fl_analysis_new();
    bool ok = in->report && in->unreported && in->timed ? add_all(in, paths, count, &arena, err)
                                                        : fl_fail(err, "out of memory");
    fl_arena_release(&arena);
    if (!ok)
        return false;
    fl_analysis_read(in->unreported);
    json_t *fresh = fl_analysis_report(in->unreported);
    bool timed = json_array_size(json_object_get(fresh, "timings"));
    for (const fl_unpacked *u = in->unpacked; u; u = u->next)
        if (u->status)
            fl_report_program_failed(fresh);
    fl_report_merge(in->report, fresh);
    if (fl_symbols_advice())
        fl_report_problem(in->report, fl_symbols_advice());
    merge_timings(in, timed);
    fl_job_conclude(in->report);
    return true;
}

void fl_inputs_release(fl_inputs *in) {
    json_decref(in->report);
    fl_map_release(&in->reported, NULL);
    fl_analysis_free(in->unreported);
    fl_analysis_free(in->timed);
    for (fl_unpacked *u = in->unpacked, *next; u; u = next) {
        next = u->next;
        fl_run_finish(&u->run);
        free(u);
    }
}
