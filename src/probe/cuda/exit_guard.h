/* exit_guard.h: keeps a crash in the driver from changing how the program exits. */
#ifndef FL_CUDA_EXIT_GUARD_H
#define FL_CUDA_EXIT_GUARD_H

/* Call once a fault has been dumped. */
void fl_cuda_guard_exit(void);

#endif
