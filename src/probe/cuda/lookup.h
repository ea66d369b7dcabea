/* lookup.h: hands the wrappers to programs that look the driver's functions up at run time. */
#ifndef FL_CUDA_LOOKUP_H
#define FL_CUDA_LOOKUP_H

/* The C library's dlsym. RTLD_NEXT means after the probe. */
void *fl_real_dlsym(void *handle, const char *name);

#endif
