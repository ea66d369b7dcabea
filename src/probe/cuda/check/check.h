/* check.h: what all parts of `check` for CUDA share. See docs/cuda-check.md. */
#ifndef FL_CHECK_CHECK_H
#define FL_CHECK_CHECK_H

#include "probe/common/guest.h"
#include "probe/cuda/failure.h"
#include "record/settings.h"

/* Hooks need not ask: those of the `check` layers run in no other mode. */
static inline bool fl_checking(void) {
    return fl_settings_get()->mode == FL_MODE_CHECK;
}

/* Records a weakness that is not one kernel's. */
static inline void fl_note_gap(const char *reason) {
    fl_record_unchecked(&(fl_unchecked){{.api = FL_API_CUDA}, .reason = reason});
}

/* Until fl_step_back, the thread's calls are the probe's own: they may fail, and they disturb no
 * stream capture. */
typedef struct {
    CUstreamCaptureMode mode;
    bool was_asking;
    bool entered; /* the context that fl_step_into was given */
} fl_aside;

static inline fl_aside fl_step_aside(void) {
    fl_aside aside = {CU_STREAM_CAPTURE_MODE_RELAXED, fl_cuda_is_asking};
    fl_cuda_is_asking = true;
    FL_CU(cuThreadExchangeStreamCaptureMode, &aside.mode);
    return aside;
}

/* The same, with a context made current. */
static inline fl_aside fl_step_into(CUcontext context) {
    fl_aside aside = fl_step_aside();
    aside.entered = !FL_CU(cuCtxPushCurrent_v2, context);
    return aside;
}

static inline void fl_step_back(fl_aside aside) {
    if (aside.entered)
        FL_CU(cuCtxPopCurrent_v2, &(CUcontext){0});
    FL_CU(cuThreadExchangeStreamCaptureMode, &aside.mode);
    fl_cuda_is_asking = aside.was_asking;
}

/* Leaves `device` as it is on failure. */
static inline void fl_ask_device_of(CUcontext context, CUdevice *device) {
    if (FL_CU(cuCtxPushCurrent_v2, context))
        return;
    FL_CU(cuCtxGetDevice, device);
    FL_CU(cuCtxPopCurrent_v2, &(CUcontext){0});
}

#endif
