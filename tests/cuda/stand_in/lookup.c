/* lookup.c: the functions and tables that the stand-in hands out. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#include "stand_in.h"

/* The newest version of the function that this driver has. */
CUresult cuGetProcAddress(const char *symbol, void **function, int version, cuuint64_t flags) {
    void *self = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    char name[128];
    snprintf(name, sizeof name, "%s_v2", symbol);
    *function = dlsym(self, name);
    if (!*function)
        *function = dlsym(self, symbol);
    dlclose(self);
    return *function ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

/* The table for tools. A profiler that sets a switch is shown that call of the runtime. */
static uint32_t switches[1024];

static void show_profiler(uint32_t id, void *call) {
    printf("profiler saw %u\n", id);
}

static void get_switches(uint32_t **out, size_t *count) {
    const char *wanted = getenv("STAND_IN_PROFILED_CALL");
    if (wanted)
        switches[strtoul(wanted, NULL, 10)] = 1;
    *out = switches;
    *count = sizeof switches / sizeof *switches;
}

CUresult cuGetExportTable(const void **table, const CUuuid *id) {
    static const void *const tools[7] = {(void *)sizeof tools, show_profiler, get_switches};
    *table = tools;
    return id->bytes[0] == '\xa0' ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

#ifndef OLD_DRIVER
CUresult cuGetProcAddress_v2(const char *symbol, void **function, int version, cuuint64_t flags,
                             CUdriverProcAddressQueryResult *status) {
    return cuGetProcAddress(symbol, function, version, flags);
}
#endif
