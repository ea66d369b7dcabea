#include "base/regular_file.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PADDING = 64 };

int fl_open_regular(int directory, const char *path, size_t *size) {
    struct stat status;
    if (fstatat(directory, path, &status, 0) || !S_ISREG(status.st_mode))
        return -1;
    *size = (size_t)status.st_size;
    return openat(directory, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

char *fl_read_regular(int directory, const char *path, size_t most, size_t *size) {
    int fd = fl_open_regular(directory, path, size);
    if (fd < 0)
        return NULL;
    char *bytes = *size <= most ? calloc(*size + PADDING, 1) : NULL;
    if (bytes && read(fd, bytes, *size) != (ssize_t)*size) {
        free(bytes);
        bytes = NULL;
    }
    close(fd);
    return bytes;
}
