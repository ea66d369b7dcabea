// now.h: the GPU's own clock, in nanoseconds.
#ifndef NOW_H
#define NOW_H

static __device__ unsigned long long now() {
    unsigned long long ns;
    asm volatile("mov.u64 %0, %globaltimer;" : "=l"(ns));
    return ns;
}

#endif
