/* wrapper.c: a library that wraps puts. */
#include <dlfcn.h>
#include <stdio.h>

__attribute__((visibility("default"))) int puts(const char *text) {
    int (*next)(const char *) = dlsym(RTLD_NEXT, "puts");
    fputs("wrapped: ", stdout);
    return next(text);
}
