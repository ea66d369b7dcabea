/* quarantine.h: keeps freed addresses from being reused for a while.
 *
 * A free is never held back, so the program sees what it always saw. Instead, an allocation that
 * lands on freed memory is kept, and the program is given the next one. */
#ifndef FL_CHECK_QUARANTINE_H
#define FL_CHECK_QUARANTINE_H

#include "probe/cuda/call.h"

/* Keeps an allocation if it lands on freed memory and there is room. `stream` is that of a pool. */
bool fl_quarantine_hold(uint64_t address, uint64_t size, fl_space space, CUstream stream);
/* Lets go of the oldest until there is room for `size` more, or of all for UINT64_MAX. That may
 * wait for the device, as a free does, unless `pools_only`. Returns whether it let go of any. */
bool fl_quarantine_release(uint64_t size, bool pools_only);
bool fl_quarantine_has(uint64_t address);
/* The bytes of device memory that it keeps. */
uint64_t fl_quarantine_size(void);
void fl_quarantine_drop_owned(CUcontext owner);

#endif
