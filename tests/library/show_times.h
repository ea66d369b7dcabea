/* show_times.h: prints what a timer has, for C and CUDA. */
#ifndef SHOW_TIMES_H
#define SHOW_TIMES_H

#include <faultline.h>
#include <stdio.h>

static inline void show(fl_timer *timer, const char *title, double wait_ms) {
    fl_times times;
    bool sound = fl_timer_read(timer, wait_ms, &times);
    printf("%s: %d, %zu pending,", title, sound, times.pending);
    double outer = 0;
    for (const fl_interval *i = times.intervals; i < times.intervals + times.count; i++) {
        printf(" %s/%u%s", i->name, i->depth, i->ms >= 0 && i->ms < 5000 ? "" : " absurd");
        outer += i->depth ? 0 : i->ms;
    }
    puts(outer == times.total_ms ? "" : " wrong total");
}

#endif
