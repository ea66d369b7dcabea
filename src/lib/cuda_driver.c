#include "lib/cuda_driver.h"

#include <pthread.h>

#include "codes/cuda_numbers.h"
#include "lib/import.h"

enum { RECORD_EXTERNAL = 1 };

static fl_lib_cuda driver;
static bool found;

bool fl_lib_cuda_is_capturing(struct CUstream_st *stream) {
    int status = 0;
    return driver.StreamIsCapturing(stream, &status) == FL_CU_CAPTURE_IMPLICIT || status;
}

/* In a capture, a plain event only orders the graph's nodes, and takes no time. */
static unsigned record(fl_cuda_stamp event, struct CUstream_st *stream) {
    return driver.EventRecordWithFlags(event, stream,
                                       fl_lib_cuda_is_capturing(stream) ? RECORD_EXTERNAL : 0);
}

static void load(void) {
    const fl_import imports[] = {{"cuInit", &driver.Init},
                                 {"cuCtxSynchronize", &driver.CtxSynchronize},
                                 {"cuCtxPushCurrent_v2", &driver.CtxPushCurrent},
                                 {"cuCtxPopCurrent_v2", &driver.CtxPopCurrent},
                                 {"cuCtxGetCurrent", &driver.CtxGetCurrent},
                                 {"cuDevicePrimaryCtxRetain", &driver.DevicePrimaryCtxRetain},
                                 {"cuDevicePrimaryCtxRelease_v2", &driver.DevicePrimaryCtxRelease},
                                 {"cuStreamGetCtx", &driver.StreamGetCtx},
                                 {"cuStreamSynchronize", &driver.StreamSynchronize},
                                 {"cuStreamIsCapturing", &driver.StreamIsCapturing},
                                 {"cuEventRecordWithFlags", &driver.EventRecordWithFlags},
                                 {"cuEventCreate", &driver.stamps.EventCreate},
                                 {"cuEventDestroy_v2", &driver.stamps.EventDestroy},
                                 {"cuEventQuery", &driver.stamps.EventQuery},
                                 {"cuEventElapsedTime", &driver.stamps.EventElapsedTime},
                                 {0}};
    driver.stamps.EventRecord = record;
    found = fl_import_all("libcuda.so.1", imports);
}

const fl_lib_cuda *fl_lib_cuda_driver(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return found ? &driver : NULL;
}
