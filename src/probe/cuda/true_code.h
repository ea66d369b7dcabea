/* true_code.h: the driver ends some faults of an armed context with another error than it would
 * have. This gives the program the one that it would have seen. */
#ifndef FL_CUDA_TRUE_CODE_H
#define FL_CUDA_TRUE_CODE_H

#include "probe/cuda/call.h"
#include "record/cuda_dump.h"

CUresult fl_cuda_true_code(CUresult code);

/* What the fault that is about to end a context was. */
void fl_cuda_note_assertion(void);
void fl_cuda_note_memory_fault(void);
void fl_cuda_learn_true_code(fl_bytes dump);
/* Call once no context is left that had it. */
void fl_cuda_forget_fault(void);

#endif
