/* exposure.h: keeps what the GPU computes after a fault from the host and from peers.
 *
 * After a dump the driver lets the GPU run on for up to half a second before it kills the context.
 * So each item whose effects others can see is put behind a gate, which closes when a dump begins.
 */
#ifndef FL_CUDA_EXPOSURE_H
#define FL_CUDA_EXPOSURE_H

#include "probe/cuda/context.h"
#include "probe/cuda/kernel.h"

/* Queues a gate, if there may be a dump. Accepts a NULL context. */
void fl_cuda_gate(const fl_cuda_context *context, CUstream stream);

/* Memory that both the host and the device reach. */
void fl_cuda_note_host_range(uint64_t address, uint64_t size);
void fl_cuda_expose_to_peers(void);
/* Whether another process, context or API may see this one's memory or events. */
bool fl_cuda_has_peers(void);

/* A kernel can keep a pointer or be handed one in memory. So once the device has been given any
 * pointer to what others see, by a launch or by a copy, every kernel counts as visible. */
bool fl_cuda_launch_is_visible(const fl_cuda_launch *launch, fl_cuda_kernel *kernel);
bool fl_cuda_kernels_are_visible(void);
void fl_cuda_scan_upload(const void *data, size_t size);
void fl_cuda_scan_copy(CUdeviceptr source, size_t size);

/* For what the program says is a device address, or 0 for an array. */
bool fl_cuda_target_is_visible(CUdeviceptr address);
/* For an address that may also be plain host memory. */
bool fl_cuda_is_private(CUdeviceptr address);
bool fl_cuda_box_is_visible(CUmemorytype type, CUdeviceptr address);

/* No gate can stop the guilty kernel itself. This moves the host to its own copy of the pinned
 * memory that kernels were given. Call it while the GPU stands still, and only if the process has
 * no other context. */
void fl_cuda_cut_off_host(void);

#endif
