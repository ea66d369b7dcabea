/* glibc.h: what the code takes from glibc and macOS lacks, or has in another form. The build puts
 * this header before every file. The system's headers come first, so that the macros spare them. */
#ifndef FL_PLATFORM_MACOS_GLIBC_H
#define FL_PLATFORM_MACOS_GLIBC_H

#include <crt_externs.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <libgen.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "platform/macos/extended_glob.h"
#include "platform/signal_names.h"

#define HOST_NAME_MAX _POSIX_HOST_NAME_MAX
#define O_PATH O_RDONLY
#define FNM_EXTMATCH (1 << 16)
#define environ (*_NSGetEnviron())
#define program_invocation_name (**_NSGetArgv())
#define st_mtim st_mtimespec
typedef sig_t sighandler_t;

#define secure_getenv(name) (issetugid() ? NULL : getenv(name))
#define fnmatch(glob, text, flags)                                           \
    ((flags) & FNM_EXTMATCH ? fl_extended_glob(glob, text) ? 0 : FNM_NOMATCH \
                            : fnmatch(glob, text, flags))

/* A thread can only name itself. */
#define pthread_setname_np(thread, name) ((void)(thread), (void)(name))

#define basename fl_basename
#define closefrom fl_closefrom
#define mempcpy fl_mempcpy
#define memrchr fl_memrchr
#define on_exit fl_on_exit
#define pipe2 fl_pipe2
#define posix_fallocate fl_posix_fallocate
#define reallocarray fl_reallocarray
#define strchrnul fl_strchrnul

char *basename(const char *path);
void closefrom(int lowest);
void *mempcpy(void *to, const void *from, size_t size);
void *memrchr(const void *data, int byte, size_t size);
/* For one handler, in a library that is inserted into a program or linked to it. */
int on_exit(void (*handler)(int status, void *argument), void *argument);
int pipe2(int ends[2], int flags);
/* Only for growing a file. */
int posix_fallocate(int fd, off_t offset, off_t size);
void *reallocarray(void *items, size_t count, size_t size);
char *strchrnul(const char *text, int byte);

#endif
