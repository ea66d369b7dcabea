#include "base/directories.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

bool fl_make_directories(const char *path, mode_t parents_mode) {
    char partial[PATH_MAX];
    snprintf(partial, sizeof partial, "%s", path);
    for (char *slash = partial; *slash && (slash = strchr(slash + 1, '/'));) {
        *slash = 0;
        mkdir(partial, parents_mode);
        *slash = '/';
    }
    return !mkdir(path, 0700) || errno == EEXIST;
}
