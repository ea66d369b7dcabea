/* directories.h: makes a directory along with those that lead to it. */
#ifndef FL_BASE_DIRECTORIES_H
#define FL_BASE_DIRECTORIES_H

#include <stdbool.h>
#include <sys/types.h>

/* A new `path` is its owner's alone. True if it is there afterwards; otherwise errno says why. */
bool fl_make_directories(const char *path, mode_t parents_mode);

#endif
