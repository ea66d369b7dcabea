#include "probe/cuda/true_code.h"

static atomic_bool asserted, memory_faulted;

CUresult fl_cuda_true_code(CUresult code) {
    if (code == CUDA_ERROR_LAUNCH_FAILED && asserted)
        return CUDA_ERROR_ASSERT;
    return code == CUDA_ERROR_ILLEGAL_INSTRUCTION && memory_faulted ? CUDA_ERROR_ILLEGAL_ADDRESS
                                                                    : code;
}

void fl_cuda_note_assertion(void) {
    asserted = true;
}

void fl_cuda_note_memory_fault(void) {
    memory_faulted = true;
}

/* A dumped assert ends as a plain launch failure, and a jump to nowhere as a bad instruction. */
void fl_cuda_learn_true_code(fl_bytes dump) {
    fl_cuda_culprit culprit;
    if (!fl_cuda_dump_fault(dump, &culprit))
        return;
    if (culprit.exception == FL_CUDA_ASSERT) {
        fl_cuda_note_assertion();
    } else if (culprit.exception == FL_CUDA_ILLEGAL_INSTRUCTION && culprit.pc &&
               !fl_cuda_dump_cubin(dump, culprit.pc).size) {
        fl_cuda_note_memory_fault();
    }
}

void fl_cuda_forget_fault(void) {
    asserted = memory_faulted = false;
}
