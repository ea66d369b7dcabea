#include "cli/output.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

static bool cannot_write(const fl_output *output, fl_error *err) {
    return fl_fail(err, "cannot write %s: %s", output->path, strerror(errno));
}

const char *fl_input_path(const char *input) {
    return strcmp(input, "-") ? input : "/dev/stdin";
}

static bool is_same_file(const struct stat *a, const struct stat *b) {
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

bool fl_are_one(const char *path, const char *other, mode_t type) {
    struct stat a;
    struct stat b;
    return !stat(path, &a) && !stat(other, &b) && (a.st_mode & S_IFMT) == type &&
           is_same_file(&a, &b);
}

bool fl_output_spares(const char *output, const char *input, fl_error *err) {
    return !fl_are_one(output, fl_input_path(input), S_IFREG) ||
           fl_fail(err, "the output would overwrite the input %s", input);
}

static bool leads_to(const char *path, FILE *stream) {
    struct stat named;
    struct stat opened;
    return !stat(path, &named) && !fstat(fileno(stream), &opened) && S_ISREG(named.st_mode) &&
           is_same_file(&named, &opened);
}

/* Opened anew, the file that a standard stream goes to would lose what it holds. */
static FILE *stream_named(const char *path) {
    if (!strcmp(path, "-") || !strcmp(path, "/dev/stdout"))
        return stdout;
    if (!strcmp(path, "/dev/stderr") || leads_to(path, stderr))
        return stderr;
    return leads_to(path, stdout) ? stdout : NULL;
}

static bool is_stream(const FILE *file) {
    return file == stdout || file == stderr;
}

bool fl_output_open(fl_output *output, const char *path, mode_t permissions, fl_error *err) {
    *output = (fl_output){.path = path};
    if (!path || (output->file = stream_named(path)))
        return true;
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, permissions);
    output->created = fd >= 0;
    if (fd < 0 && errno == EEXIST)
        fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, permissions);
    output->file = fd < 0 ? NULL : fdopen(fd, "w");
    return output->file || cannot_write(output, err);
}

bool fl_output_begin(fl_output *output, fl_error *err) {
    FILE *file = output->file;
    struct stat status;
    return is_stream(file) || fstat(fileno(file), &status) || !S_ISREG(status.st_mode) ||
           !ftruncate(fileno(file), 0) || cannot_write(output, err);
}

bool fl_output_end(fl_output *output, fl_error *err) {
    if (fflush(output->file) || ferror(output->file))
        return cannot_write(output, err);
    output->created = false;
    return true;
}

bool fl_output_write(fl_output *output, fl_report_writer *writer, const json_t *report,
                     fl_error *err) {
    if (!output->file)
        return true;
    if (!fl_output_begin(output, err))
        return false;
    writer(report, output->file);
    return fl_output_end(output, err);
}

void fl_output_close(fl_output *output) {
    if (output->file && !is_stream(output->file))
        fclose(output->file);
    if (output->created)
        unlink(output->path);
    *output = (fl_output){0};
}
