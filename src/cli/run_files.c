#include "cli/run_files.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <ftw.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/directories.h"
#include "base/hash.h"
#include "base/host.h"
#include "record/rank.h"
#include "report/report.h"

#define DATE_FORMAT "%Y%m%dT%H%M%S"

static bool use_directory(fl_run *run, const char *path, fl_error *err) {
    char inside[PATH_MAX + 2];
    snprintf(inside, sizeof inside, "%s/.", path);
    if (fl_make_directories(path, 0777) && !access(inside, W_OK) && realpath(path, run->directory))
        return true;
    return fl_fail(err, "cannot keep the recording in %s: %s", path, strerror(errno));
}

/* Ranks start together, and in containers they may all have the same process id. */
static void choose_name(fl_run *run) {
    struct timespec now;
    struct tm parts;
    char rank[FL_RANK_TAG_SIZE];
    clock_gettime(CLOCK_REALTIME, &now);
    fl_rank_tag(run->rank, rank);
    uint64_t unique =
        fl_hash_string(fl_hash_string((uint64_t)now.tv_nsec, fl_host_name().text), rank);
    size_t used = strftime(run->name, sizeof run->name, DATE_FORMAT, gmtime_r(&now.tv_sec, &parts));
    snprintf(run->name + used, sizeof run->name - used, "%06ldZ-%d-%08x%s", now.tv_nsec / 1000,
             (int)getpid(), (uint32_t)unique, rank);
}

bool fl_run_start(fl_run *run, const char *keep, fl_error *err) {
    *run = (fl_run){.rank = fl_rank_from_environment()};
    choose_name(run);
    if (keep)
        return use_directory(run, keep, err);

    const char *parent = getenv("TMPDIR");
    parent = parent && *parent ? parent : "/tmp";
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/faultline-XXXXXX", parent);
    if (!mkdtemp(path))
        return fl_fail(err, "cannot make a directory in %s: %s; set TMPDIR or use -o", parent,
                       strerror(errno));
    run->temporary = use_directory(run, path, err);
    return run->temporary;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk) {
    (void)status, (void)type, (void)walk;
    remove(path);
    return 0;
}

static bool path_of(const fl_run *run, const char *suffix, char path[PATH_MAX], fl_error *err) {
    return snprintf(path, PATH_MAX, "%s/%s%s", run->directory, run->name, suffix) < PATH_MAX ||
           fl_fail(err, "%s: %s", run->directory, strerror(ENAMETOOLONG));
}

void fl_run_finish(const fl_run *run) {
    char rules[PATH_MAX];
    if (*run->directory && path_of(run, FL_RULES_SUFFIX, rules, &(fl_error){0}))
        remove(rules);
    if (run->temporary)
        nftw(run->directory, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

double fl_run_started(const char *file) {
    struct tm parts = {0};
    const char *rest = strptime(file, DATE_FORMAT, &parts);
    if (!rest || fnmatch("[0-9]*Z-[0-9]*", rest, 0))
        return 0;
    return (double)timegm(&parts) + (double)strtol(rest, NULL, 10) / 1e6;
}

bool fl_run_report_path(const fl_run *run, char path[PATH_MAX], fl_error *err) {
    return path_of(run, FL_REPORT_SUFFIX, path, err);
}

bool fl_run_save_rules(const fl_run *run, const json_t *rules, fl_error *err) {
    char path[PATH_MAX];
    return !rules || (path_of(run, FL_RULES_SUFFIX, path, err) &&
                      (!json_dump_file(rules, path, JSON_COMPACT) ||
                       fl_fail(err, "%s: %s", path, strerror(errno))));
}

json_t *fl_run_load_rules(const fl_run *run) {
    char path[PATH_MAX];
    return path_of(run, FL_RULES_SUFFIX, path, &(fl_error){0}) ? json_load_file(path, 0, NULL)
                                                               : NULL;
}

/* A thousand ranks may share the directory over a network, so it is listed only for a while after
 * each change, which covers coarse timestamps, and now and then in case a cache hid one. */
static bool may_have_grown(fl_run *run) {
    enum { EAGER_CALLS = 4, LONGEST_PAUSE = 128 };
    struct stat status = {0};
    if (stat(run->directory, &status) || status.st_mtim.tv_sec != run->changed.tv_sec ||
        status.st_mtim.tv_nsec != run->changed.tv_nsec)
        run->quiet_calls = 0;
    run->changed = status.st_mtim;
    unsigned calls = run->quiet_calls++;
    return calls < EAGER_CALLS || !(calls & (calls - 1)) || calls % LONGEST_PAUSE == 0;
}

void fl_run_gather(fl_run *run, fl_analysis *analysis, json_t *report) {
    char pattern[sizeof run->name + 8];
    snprintf(pattern, sizeof pattern, "%s.*" FL_RECORDING_SUFFIX, run->name);
    struct dirent **entries = NULL;
    int count =
        report || may_have_grown(run) ? scandir(run->directory, &entries, NULL, alphasort) : 0;
    for (int i = 0; i < count; i++) {
        char path[PATH_MAX + NAME_MAX + 1];
        fl_error err;
        snprintf(path, sizeof path, "%s/%s", run->directory, entries[i]->d_name);
        if (!fnmatch(pattern, entries[i]->d_name, 0) && !fl_analysis_add(analysis, path, &err) &&
            report)
            fl_report_problem(report, err.text);
        free(entries[i]);
    }
    free(entries);
}
