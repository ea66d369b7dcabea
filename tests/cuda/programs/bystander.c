/* bystander.c: a program without CUDA, and with WRAPPER a library that wraps puts. */
#include <dlfcn.h>
#include <stdio.h>

#ifdef WRAPPER
__attribute__((visibility("default"))) int puts(const char *text) {
    int (*next)(const char *) = dlsym(RTLD_NEXT, "puts");
    fputs("wrapped: ", stdout);
    return next(text);
}
#else
int main(void) {
    printf("%d", dlsym(RTLD_DEFAULT, "cuInit") != NULL);
    printf("%d ", dlerror() != NULL);
    printf("%d", dlsym(RTLD_NEXT, "printf") != NULL);
    printf("%d\n", dlerror() != NULL);
    return puts("hello") < 0;
}
#endif
