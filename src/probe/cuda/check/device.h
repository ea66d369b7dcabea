/* device.h: what `check` keeps for each context. */
#ifndef FL_CHECK_DEVICE_H
#define FL_CHECK_DEVICE_H

#include "base/map.h"
#include "probe/cuda/check/check.h"
#include "probe/cuda/context.h"
#include "ptx/ptx.h"

/* It is never freed, but a later context takes over one that has ended. */
typedef struct fl_check_device {
    _Atomic(CUcontext) handle; /* NULL once it has ended */
    _Atomic(struct fl_check_device *) next;
    CUdevice ordinal;
    uint32_t architecture, processors;
    bool reaches_host; /* all of the host's memory */
    fl_map kernels;    /* by the program's handle */

    /* From fl_check_open_channel on. */
    CUstream stream;
    CUdeviceptr channel, samples_address;
    _Atomic(fl_ptx_sample *) samples; /* never unmapped: any thread may look without a lock */
    _Atomic uint64_t samples_read;
    atomic_bool counting;      /* a site has failed, so its tally is read at each chance */
    _Atomic size_t stack_size; /* the program's limit, once the real one is larger; else 0 */

    CUfunction canaries[2]; /* see canary_kernel.c; NULL if it did not compile */
    atomic_bool canaries_tried;

    pthread_mutex_t tables_lock;
    struct fl_table *tables;
    fl_ptx_range *ranges; /* from fl_regions_table */
    size_t range_count;
    uint64_t ranges_version;
} fl_check_device;

extern _Atomic(fl_check_device *) fl_check_devices;

/* Guards the lists of devices, kernels and variants. Nothing slow is done under it, except to
 * read tallies. */
extern pthread_mutex_t fl_check_lock;

/* NULL if memory ran out. */
fl_check_device *fl_check_device_of(CUcontext handle);
/* NULL if the thread has no context. */
fl_check_device *fl_current_device(void);
/* The calling thread's lane for a stream that is not capturing, and that stream's device. */
fl_check_device *fl_device_for_stream(CUstream stream, fl_cuda_lane **lane);
/* Makes what checked kernels report through. The context must be current. */
bool fl_check_open_channel(fl_check_device *device);
/* Host memory that the device can reach, and that stays readable whatever befalls the context. */
void *fl_check_pin(size_t size);

/* Call around what may end a context, with fl_cuda_lifetimes held. They accept NULL. */
void fl_check_before_end(CUcontext handle);
void fl_check_after_end(CUcontext handle);

#endif
