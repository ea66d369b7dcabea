/* bystander.c: a program without CUDA. */
#include <dlfcn.h>
#include <stdio.h>

int main(void) {
    printf("%d", dlsym(RTLD_DEFAULT, "cuInit") != NULL);
    printf("%d ", dlerror() != NULL);
    printf("%d", dlsym(RTLD_NEXT, "printf") != NULL);
    printf("%d\n", dlerror() != NULL);
    return puts("hello") < 0;
}
