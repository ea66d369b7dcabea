#include "cli/attached.h"

#include <errno.h>
#include <fnmatch.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/directories.h"
#include "base/words.h"
#include "cli/install.h"
#include "platform/platform.h"

static bool split(char *text, char **words, int *count, fl_error *err) {
    char unclosed = 0;
    while (!unclosed && (words[*count] = fl_next_word(&text, &unclosed)))
        ++*count;
    return !unclosed || fl_fail(err, "a %c is not closed", unclosed);
}

void fl_attached_let_go(void) {
    sigset_t kept_out;
    setsid();
    closefrom(STDERR_FILENO + 1);
    /* A signal to the whole service ends the program, and the report follows. */
    sigemptyset(&kept_out);
    sigaddset(&kept_out, SIGTERM);
    sigaddset(&kept_out, SIGPIPE);
    sigprocmask(SIG_SETMASK, &kept_out, NULL);
}

/* A run that may leave a crash file records beside it, where that outlasts a restart. */
static bool prepare_for_library(const char *crashes, fl_error *err) {
    if (*crashes && (!fl_make_directories(crashes, 0777) || access(crashes, W_OK) ||
                     setenv("TMPDIR", crashes, 1)))
        return fl_fail(err, "cannot leave crash files in %s: %s", crashes, strerror(errno));
    return true;
}

/* For the process's later instances, and its children. A shipped copy may have no layer. */
static bool offer_layer(fl_error *err) {
    char manifests[PATH_MAX];
    return !fl_installed_path("share/faultline/vulkan", manifests, err) || fl_inject_vulkan(err);
}

static const char *variable(const char *name, const char *unset) {
    const char *value = getenv(name);
    return value && *value ? value : unset;
}

bool fl_attached_start(char *const *given, fl_arena *arena, fl_options *options, fl_error *err) {
    fl_attached_let_go();
    if ((*given && !prepare_for_library(given[0], err)) || !offer_layer(err))
        return false;
    const char *name = variable("FAULTLINE", fl_mode_name(FL_MODE_RUN));
    const char *first = *given ? given[1] : "";
    const char *second = variable("FAULTLINE_OPTIONS", "");
    fl_mode mode = fl_mode_from_name(name);
    if (!mode)
        return fl_fail(err, "FAULTLINE=%s is no mode of this version", name);
    size_t size = strlen(first) + strlen(second) + 2;
    char *text = FL_NEW(arena, char, size);
    char **words = text ? FL_NEW(arena, char *, size + 1) : NULL;
    int count = 0;
    if (!words)
        return fl_fail(err, "out of memory");
    snprintf(text, size, "%s %s", first, second);
    words[count++] = "faultline";
    fl_error cause;
    if (!split(text, words, &count, &cause) ||
        !fl_parse_options(count, words, arena, options, &cause) ||
        (*options->program &&
         !fl_fail(&cause, "it has `%s`, which is no option", *options->program)))
        return fl_fail(err, "%s%s%s: %s", *first ? "fl_start" : "", *first && *second ? " or " : "",
                       *second ? "FAULTLINE_OPTIONS" : "", cause.text);
    options->settings.mode = mode;
    return true;
}

void fl_attached_answer(void) {
    bool sent = true;
    for (char **entry = environ; sent && *entry; entry++)
        if (!fnmatch("@(FAULTLINE_PROBE*|XDG_DATA_DIRS|VK_IMPLICIT_LAYER_PATH)=*", *entry,
                     FNM_EXTMATCH))
            sent = dprintf(STDIN_FILENO, "%s%c", *entry, 0) > 0;
    dprintf(STDIN_FILENO, "%c", 0);
}

bool fl_attached_wait(const char *pid, int milliseconds, int *status) {
    static bool closed; /* by an exec, or by the program itself */
    unsigned char byte;
    *status = -1;
    if (poll(&(struct pollfd){closed ? -1 : STDIN_FILENO, POLLIN}, 1, milliseconds) > 0) {
        closed = read(STDIN_FILENO, &byte, 1) != 1;
        *status = closed ? -1 : byte;
    }
    /* Its parent may wait for standard error to close before it reaps the program. */
    return *status < 0 && fl_process_lives((pid_t)strtol(pid, NULL, 10));
}
