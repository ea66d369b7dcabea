/* headers.h: the driver's functions under their exported names, old versions included. */
#ifndef FL_CUDA_HEADERS_H
#define FL_CUDA_HEADERS_H

#define __CUDA_API_VERSION_INTERNAL /* NOLINT(bugprone-reserved-identifier) */
#pragma GCC visibility push(default)
#include <cuda.h>
#include <driver_types.h>
#pragma GCC visibility pop

#endif
