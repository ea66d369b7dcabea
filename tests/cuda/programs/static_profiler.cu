// static_profiler.cu: has CUPTI linked in, and prints how many of its five launches that saw.
#include <cupti.h>
#include <stdio.h>
#include <stdlib.h>

static int seen;

__global__ void profiled() {}

static void lend(uint8_t **buffer, size_t *size, size_t *most) {
    *buffer = (uint8_t *)malloc(*size = 1 << 20);
    *most = 0;
}

static void take(CUcontext, uint32_t, uint8_t *buffer, size_t, size_t filled) {
    for (CUpti_Activity *record = NULL; !cuptiActivityGetNextRecord(buffer, filled, &record);)
        seen++;
    free(buffer);
}

int main() {
    profiled<<<1, 1>>>();
    if (cudaDeviceSynchronize() || cuptiActivityRegisterCallbacks(lend, take) ||
        cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL))
        return 1;
    for (int i = 0; i < 5; i++)
        profiled<<<1, 1>>>();
    if (cudaDeviceSynchronize() || cuptiActivityFlushAll(0))
        return 1;
    printf("%d\n", seen);
}
