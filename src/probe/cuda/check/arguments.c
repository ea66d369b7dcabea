#include "probe/cuda/check/arguments.h"

const void *fl_packed_arguments(const fl_cuda_launch *launch, size_t *size) {
    const void *buffer = NULL;
    const size_t *given = NULL;
    for (void **extra = launch->extra; extra && extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
        if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER)
            buffer = extra[1];
        else if (extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE)
            given = extra[1];
        else
            return NULL;
    }
    *size = given ? *given : 0;
    return buffer;
}

FL_HOT bool fl_flatten_arguments(const fl_ptx_info *info, const fl_cuda_launch *launch,
                                 char *flat) {
    if (launch->parameters) {
        for (uint32_t i = 0; i < info->parameters.count; i++) {
            if (!launch->parameters[i])
                return false;
            memcpy(flat + info->parameters.items[i].offset, launch->parameters[i],
                   info->parameters.items[i].size);
        }
        return !launch->extra;
    }
    size_t size = 0;
    const void *buffer = fl_packed_arguments(launch, &size);
    if (!buffer || size < info->parameter_size)
        return !info->parameter_size;
    memcpy(flat, buffer, info->parameter_size);
    return true;
}

FL_HOT void fl_list_arguments(const fl_ptx_info *info, char *flat, fl_ptx_context *context,
                              void **list) {
    FL_EACH (parameter, info->parameters)
        *list++ = flat + parameter->offset;
    *list = context;
}
