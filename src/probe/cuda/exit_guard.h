/* exit_guard.h: keeps a crash in the driver from changing how the program exits. */
#ifndef FL_CUDA_EXIT_GUARD_H
#define FL_CUDA_EXIT_GUARD_H

/* Call from an exit handler, if a fault was dumped. */
void fl_cuda_guard_exit(int status);

#endif
