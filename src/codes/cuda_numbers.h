/* cuda_numbers.h: those of CUDA's numbers that code without its headers needs. */
#ifndef FL_CODES_CUDA_NUMBERS_H
#define FL_CODES_CUDA_NUMBERS_H

/* The runtime and the driver share these. */
enum {
    FL_CU_INVALID_VALUE = 1,
    FL_CU_OUT_OF_MEMORY = 2,
    FL_CU_INVALID_CONFIGURATION = 9,
    FL_CU_INVALID_PITCH = 12,
    FL_CU_INVALID_DIRECTION = 21,
    FL_CU_INSUFFICIENT_DRIVER = 35,
    FL_CU_NO_DEVICE = 100,
    FL_CU_INVALID_DEVICE = 101,
    FL_CU_NO_BINARY = 209,
    FL_CU_UNSUPPORTED_PTX = 222,
    FL_CU_INVALID_HANDLE = 400,
    FL_CU_NOT_FOUND = 500,
    FL_CU_NOT_READY = 600,
    FL_CU_OUT_OF_RESOURCES = 701,
    FL_CU_ASSERT = 710,
    FL_CU_COOPERATIVE_TOO_LARGE = 720,
    FL_CU_CAPTURE_IMPLICIT = 906,
};

/* The handles of the default streams. */
enum { FL_CU_LEGACY_STREAM = 1, FL_CU_PER_THREAD_STREAM = 2 };

#endif
