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
#include "report/report.h"

#define RUN_PATTERN "[0-9]*T[0-9]*Z-[0-9]*"

static bool use_directory(fl_run *run, const char *path, fl_error *err) {
    char inside[PATH_MAX + 2];
    snprintf(inside, sizeof inside, "%s/.", path);
    if (fl_make_directories(path, 0777) && !access(inside, W_OK) && realpath(path, run->directory))
        return true;
    return fl_fail(err, "cannot keep the recording in %s: %s", path, strerror(errno));
}

bool fl_run_start(fl_run *run, const char *keep, fl_error *err) {
    struct timespec now;
    struct tm parts;
    clock_gettime(CLOCK_REALTIME, &now);
    *run = (fl_run){0};
    size_t used =
        strftime(run->name, sizeof run->name, "%Y%m%dT%H%M%S", gmtime_r(&now.tv_sec, &parts));
    snprintf(run->name + used, sizeof run->name - used, "%06ldZ-%d", now.tv_nsec / 1000,
             (int)getpid());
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

void fl_run_finish(const fl_run *run) {
    if (run->temporary)
        nftw(run->directory, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

bool fl_run_find(fl_run *run, const char *directory, fl_error *err) {
    *run = (fl_run){0};
    snprintf(run->directory, sizeof run->directory, "%s", directory);
    DIR *listing = opendir(directory);
    if (!listing)
        return fl_fail(err, "%s: %s", directory, strerror(errno));
    for (const struct dirent *entry; (entry = readdir(listing));) {
        const char *file = entry->d_name;
        bool ours = !fnmatch(RUN_PATTERN FL_RECORDING_SUFFIX, file, 0) ||
                    !fnmatch(RUN_PATTERN ".json", file, 0);
        if (ours && strcmp(file, run->name) > 0)
            snprintf(run->name, sizeof run->name, "%.*s", (int)strcspn(file, "."), file);
    }
    closedir(listing);
    return *run->name || fl_fail(err, "%s holds no run; make one with faultline -o", directory);
}

bool fl_run_report_path(const fl_run *run, char path[PATH_MAX], fl_error *err) {
    return snprintf(path, PATH_MAX, "%s/%s.json", run->directory, run->name) < PATH_MAX ||
           fl_fail(err, "%s: %s", run->directory, strerror(ENAMETOOLONG));
}

size_t fl_run_gather(const fl_run *run, fl_analysis *analysis, json_t *report) {
    char pattern[sizeof run->name + 8];
    snprintf(pattern, sizeof pattern, "%s.*" FL_RECORDING_SUFFIX, run->name);
    struct dirent **entries = NULL;
    size_t found = 0;
    int count = scandir(run->directory, &entries, NULL, alphasort);
    for (int i = 0; i < count; i++) {
        char path[PATH_MAX + NAME_MAX + 1];
        fl_error err;
        snprintf(path, sizeof path, "%s/%s", run->directory, entries[i]->d_name);
        bool ours = !fnmatch(pattern, entries[i]->d_name, 0);
        found += ours;
        if (ours && !fl_analysis_add(analysis, path, &err) && report)
            fl_report_problem(report, err.text);
        free(entries[i]);
    }
    free(entries);
    return found;
}
