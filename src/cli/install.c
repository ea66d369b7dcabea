#include "cli/install.h"

#include <errno.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool fl_installed_path(const char *part, char path[PATH_MAX], fl_error *err) {
    char self[PATH_MAX];
    if (!realpath("/proc/self/exe", self))
        return fl_fail(err, "cannot find its own program: %s", strerror(errno));
    snprintf(path, PATH_MAX, "%s/%s", dirname(dirname(self)), part);
    return !access(path, R_OK) ||
           fl_fail(err, "a part of faultline is missing: %s: %s", path, strerror(errno));
}

/* Puts a part first in a list of paths. `unset` is what the list means when it has no value. */
static bool prepend(const char *variable, const char *part, const char *unset, fl_error *err) {
    char path[PATH_MAX];
    if (!fl_installed_path(part, path, err))
        return false;
    if (strchr(path, ':'))
        return fl_fail(err, "cannot be run from a path with a colon in it: %s", path);
    const char *rest = getenv(variable);
    rest = rest && *rest ? rest : unset;
    char *list;
    if (asprintf(&list, "%s%s%s", path, *rest ? ":" : "", rest) < 0)
        return fl_fail(err, "out of memory");
    bool done = !setenv(variable, list, 1);
    free(list);
    return done || fl_fail(err, "cannot set %s: %s", variable, strerror(errno));
}

/* The layer is an implicit one, which leaves the user's own lists of layers as they are. */
static bool inject_vulkan(fl_error *err) {
    if (getenv("VK_IMPLICIT_LAYER_PATH"))
        return prepend("VK_IMPLICIT_LAYER_PATH", "share/faultline/vulkan/implicit_layer.d", "",
                       err);
    return prepend("XDG_DATA_DIRS", "share/faultline", "/usr/local/share:/usr/share", err);
}

bool fl_inject_probes(fl_error *err) {
    return inject_vulkan(err);
}
