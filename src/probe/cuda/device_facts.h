/* device_facts.h: asks the driver for the limits that a failed call may have run into. */
#ifndef FL_CUDA_DEVICE_FACTS_H
#define FL_CUDA_DEVICE_FACTS_H

#include "probe/cuda/call.h"

void fl_cuda_note_launch(const fl_cuda_launch *launch, int code);
void fl_cuda_note_device(int code);

#endif
