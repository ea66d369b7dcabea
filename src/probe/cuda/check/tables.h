/* tables.h: the copies of the table of ranges that kernels search.
 *
 * A launch gets the table as it stood when the launch was made, so a later free cannot make its
 * accesses look bad. Each copy goes up in the stream that uses it, and is reused once that stream
 * has moved on. */
#ifndef FL_CHECK_TABLES_H
#define FL_CHECK_TABLES_H

#include "probe/cuda/check/device.h"

/* Puts the table into `context`, for the item that the lane has just begun. `lane` may be NULL. */
bool fl_use_table(fl_check_device *device, CUstream stream, fl_cuda_lane *lane,
                  fl_ptx_context *context);

/* Device memory that lasts as long as the context; 0 on failure. Needs `tables_lock`. */
CUdeviceptr fl_reserve_for_tables(fl_check_device *device, size_t size);
/* For a context that has ended. */
void fl_drop_tables(fl_check_device *device);

#endif
