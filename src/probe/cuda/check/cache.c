#include "probe/cuda/check/cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/directories.h"
#include "base/hash.h"

enum {
    KEPT_SECONDS = 30 * 24 * 3600,
    HOUR = 3600,
    MOST_BYTES = 1 << 30,
    BYTES_BETWEEN_PRUNINGS = 64 << 20
};

static bool find_directory(char *path) {
    static const char *const places[][2] = {{"FAULTLINE_CACHE", "/cuda"},
                                            {"XDG_CACHE_HOME", "/faultline/cuda"},
                                            {"HOME", "/.cache/faultline/cuda"}};
    for (size_t i = 0; i < FL_COUNT(places); i++) {
        const char *root = secure_getenv(places[i][0]);
        if (root && *root)
            return snprintf(path, PATH_MAX, "%s%s", root, places[i][1]) < PATH_MAX - 64;
    }
    return false;
}

static void add_name(char *path, fl_cache_key key, const char *suffix) {
    snprintf(path + strlen(path), 64, "/%016" PRIx64 "%016" PRIx64 ".cubin%s", key.halves[0],
             key.halves[1], suffix);
}

void *fl_cache_get(fl_cache_key key) {
    char path[PATH_MAX];
    if (!find_directory(path))
        return NULL;
    add_name(path, key, "");
    int file = open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    uint64_t hash;
    char *data = NULL;
    if (file >= 0 && !fstat(file, &status) && status.st_size > (off_t)sizeof hash &&
        status.st_size < MOST_BYTES) {
        size_t size = (size_t)status.st_size - sizeof hash;
        data = malloc(size);
        if (data && (readv(file, (struct iovec[]){{data, size}, {&hash, sizeof hash}}, 2) !=
                         status.st_size ||
                     hash != fl_hash(key.halves[0], data, size))) {
            free(data);
            data = NULL;
        }
        if (data && time(NULL) - status.st_mtime > HOUR)
            futimens(file, NULL);
    }
    if (file >= 0)
        close(file);
    return data;
}

typedef struct {
    const char *name;
    time_t used;
    off_t size;
} cached;

static int newest_first(const void *a, const void *b) {
    return FL_COMPARE(((const cached *)b)->used, ((const cached *)a)->used);
}

/* Removes what no run has used for a month, and then the least recently used until the rest fit. */
static void prune_in(fl_arena *arena, DIR *directory, int at) {
    FL_ARRAY(cached) files = {0};
    struct stat status;
    for (const struct dirent *entry; (entry = readdir(directory));)
        if (strstr(entry->d_name, ".cubin") &&
            !fstatat(at, entry->d_name, &status, AT_SYMLINK_NOFOLLOW))
            FL_PUSH(
                arena, files,
                (cached){fl_arena_string(arena, entry->d_name), status.st_mtime, status.st_size});
    if (files.count)
        qsort(files.items, files.count, sizeof *files.items, newest_first);
    off_t total = 0;
    FL_EACH (file, files)
        if ((total += file->size) > MOST_BYTES || time(NULL) - file->used > KEPT_SECONDS)
            unlinkat(at, file->name, 0);
}

static void prune(const char *path) {
    DIR *directory = opendir(path);
    if (!directory)
        return;
    int at = dirfd(directory);
    fl_arena arena = {0};
    jmp_buf exhausted;
    arena.exhausted = &exhausted;
    if (at >= 0 && !setjmp(exhausted))
        prune_in(&arena, directory, at);
    fl_arena_release(&arena);
    closedir(directory);
}

void fl_cache_put(fl_cache_key key, const void *data, size_t size) {
    static atomic_size_t written;
    char path[PATH_MAX];
    char draft[PATH_MAX];
    if (!find_directory(path) || !find_directory(draft))
        return;
    fl_make_directories(path, 0700);
    size_t before = atomic_fetch_add(&written, size);
    if (!before || before / BYTES_BETWEEN_PRUNINGS != (before + size) / BYTES_BETWEEN_PRUNINGS)
        prune(path);
    add_name(path, key, "");
    add_name(draft, key, ".XXXXXX");
    int file = mkostemp(draft, O_CLOEXEC);
    if (file < 0)
        return;
    uint64_t hash = fl_hash(key.halves[0], data, size);
    bool whole = writev(file, (struct iovec[]){{(void *)data, size}, {&hash, sizeof hash}}, 2) ==
                 (ssize_t)(size + sizeof hash);
    if (close(file) || !whole || rename(draft, path))
        unlink(draft);
}
