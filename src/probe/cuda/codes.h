/* codes.h: error codes. The runtime and the driver give one meaning one number. */
#ifndef FL_CUDA_CODES_H
#define FL_CUDA_CODES_H

#include "probe/cuda/call.h"

/* Any of them may be NULL. */
typedef struct {
    const char *driver, *runtime, *text;
} fl_cuda_code_names;

fl_cuda_code_names fl_cuda_name_code(int code);

/* For a code that is not a loss. `call` has no version suffix. */
fl_error_class fl_cuda_classify(int code, const char *call, const fl_stack *stack);

#endif
