/* cuda_dump.h: what a CUDA core dump says of the thread that faulted or was stuck.
 *
 * The probe needs the exception, to give the program its true error code, so this uses only libc.
 * Nothing in the dump is trusted. The layout is that of the toolkit's cudacoredump.h. */
#ifndef FL_RECORD_CUDA_DUMP_H
#define FL_RECORD_CUDA_DUMP_H

#include "base/bytes.h"

#define FL_CUDA_DUMP_SUFFIX ".nvcudmp"

/* Values of the toolkit's CUDBGException_t. */
enum {
    FL_CUDA_ILLEGAL_INSTRUCTION = 4,
    FL_CUDA_OUT_OF_RANGE = 5,
    FL_CUDA_MISALIGNED = 6,
    FL_CUDA_WRONG_SPACE = 7,
    FL_CUDA_INVALID_PC = 8,
    FL_CUDA_HARDWARE_STACK_OVERFLOW = 9,
    FL_CUDA_DEVICE_ILLEGAL_ADDRESS = 10,
    FL_CUDA_ASSERT = 12,
    FL_CUDA_ILLEGAL_ADDRESS = 14,
    FL_CUDA_CLUSTER_OUT_OF_RANGE = 17,
    FL_CUDA_CLUSTER_BLOCK_ABSENT = 18,
    FL_CUDA_STACK_CANARY = 19,
    FL_CUDA_MISALIGNED_PC = 23,
    FL_CUDA_MMU_FAULT = 30,
    FL_CUDA_STACK_OVERFLOW = 35,
};

enum { FL_CUDA_DUMP_CALLERS = 16 };

typedef struct {
    uint32_t exception; /* 0 for a trap, or a thread that was only running */
    bool trap;
    bool has_thread, has_grid;
    uint64_t pc;         /* 0 if it is not known */
    bool pc_is_next;     /* the guilty instruction is the one before it */
    uint64_t entry;      /* of the kernel */
    uint32_t threads;    /* of its warp, that are at the same place */
    uint32_t call_depth; /* of the thread; `callers` has the innermost return addresses */
    uint64_t callers[FL_CUDA_DUMP_CALLERS];
    uint32_t thread[3], block_index[3], grid[3], block[3];
} fl_cuda_culprit;

/* Finds a thread that faulted. False if there is none, or this is no whole dump. */
bool fl_cuda_dump_fault(fl_bytes dump, fl_cuda_culprit *culprit);

/* Calls `visit` with one thread for each place that the threads of a warp are at. */
void fl_cuda_dump_threads(fl_bytes dump, void (*visit)(const fl_cuda_culprit *, void *context),
                          void *context);

/* The loaded cubin whose code holds an address. Its size is 0 if there is none. */
fl_bytes fl_cuda_dump_cubin(fl_bytes dump, uint64_t address);
/* Copies the code at an address. False if there is none. */
bool fl_cuda_dump_code(fl_bytes dump, uint64_t address, void *out, size_t size);

#endif
