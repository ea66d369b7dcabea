/* arguments.h: a launch's arguments, as the program gives them and as a variant takes them. */
#ifndef FL_CHECK_ARGUMENTS_H
#define FL_CHECK_ARGUMENTS_H

#include <string.h>

#include "probe/cuda/launch.h"
#include "ptx/ptx.h"

/* The arguments of a launch that gives them in one buffer; else NULL. */
const void *fl_packed_arguments(const fl_cuda_launch *launch, size_t *size);
/* Copies a launch's arguments into `parameter_size` bytes. False if they are malformed. */
bool fl_flatten_arguments(const fl_ptx_info *info, const fl_cuda_launch *launch, char *flat);
/* Fills `list` for a variant: a pointer to each argument, then to the context. */
void fl_list_arguments(const fl_ptx_info *info, char *flat, fl_ptx_context *context, void **list);

static inline size_t fl_context_size(const fl_ptx_info *info) {
    return sizeof(fl_ptx_context) + info->pointers.count * sizeof(fl_ptx_argument);
}

static inline uint64_t fl_pointer_in(const char *flat, const fl_ptx_pointer *pointer) {
    uint64_t value;
    memcpy(&value, flat + pointer->offset, sizeof value);
    return value;
}

#endif
