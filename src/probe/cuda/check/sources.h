/* sources.h: the code that the program has loaded, and which kernel each handle means. */
#ifndef FL_CHECK_SOURCES_H
#define FL_CHECK_SOURCES_H

#include "probe/cuda/check/device.h"

typedef struct fl_source fl_source;

/* NULL if its module was not seen being loaded. */
fl_source *fl_source_of(CUfunction handle, const char *name, bool in_library);
/* Whether it is part of the program or of a library, rather than compiled as that runs. */
bool fl_source_is_built_in(const fl_source *source);
/* The module as an architecture runs it, and a hash of its text. NULL if it has no PTX. */
const fl_ptx_module *fl_source_module(fl_source *source, const char *kernel, uint32_t architecture,
                                      uint64_t *hash, fl_error *err);
/* Where the current context's copy of the module keeps a variable; 0 if it is not found. */
CUdeviceptr fl_source_variable(fl_source *source, const char *name);

/* Forgets the modules of a context that has ended, once its kernels are dropped. */
void fl_drop_sources_of(CUcontext context);

#endif
