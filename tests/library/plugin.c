/* plugin.c: a library for late.c to open. It finds the driver as a static CUDA runtime does. */
#include <cuda.h>
#include <dlfcn.h>

int plugin(void);
int plugin(void) {
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
    __typeof__(cuDeviceGet) *get = dlsym(driver, "cuDeviceGet");
    return (int)get(&(CUdevice){0}, 9); /* in the plugin */
}
