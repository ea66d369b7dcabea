/* absent.c: takes the place of ../cupti in a build without CUPTI's headers. */
#include "probe/cuda/lookup.h"
#include "probe/cuda/time/handover.h"
#include "probe/cuda/time/tracer.h"

const char *fl_tracer_start(void) {
    return "faultline was built without CUPTI's headers";
}

void fl_tracer_expect(fl_time_entry *entry) {
    (void)entry;
}

void fl_tracer_read(void) {}

void fl_tracer_flush(bool forced) {
    (void)forced;
}

void fl_tracer_pause(void) {}

void fl_tracer_stop(const void *their_function) {
    (void)their_function;
}

bool fl_cupti_begins_with(const char *name) {
    (void)name;
    return false;
}

void *fl_cupti_look_up(void *handle, const char *name) {
    return fl_real_dlsym(handle, name);
}
