/* named_cases.h: lets a program for the stand-in driver run the case that an argument names. */
#ifndef NAMED_CASES_H
#define NAMED_CASES_H

#include <dlfcn.h>

#define CASE(name)                                          \
    __attribute__((visibility("default"))) void name(void); \
    void name(void)

static inline void run_case(const char *name) {
    ((void (*)(void))dlsym(RTLD_DEFAULT, name))();
}

#endif
