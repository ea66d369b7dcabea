/* regular_file.h: opens or reads a file, and nothing that could make the caller wait. */
#ifndef FL_BASE_REGULAR_FILE_H
#define FL_BASE_REGULAR_FILE_H

#include <stddef.h>

/* As openat, for reading; -1 also if it is no regular file. */
int fl_open_regular(int directory, const char *path, size_t *size);

/* All of such a file, and then 64 zeros; the caller frees it. NULL also if it is over `most`. */
char *fl_read_regular(int directory, const char *path, size_t most, size_t *size);

#endif
