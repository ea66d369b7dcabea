/* handles.c: follows texture and surface objects, each as a region of one byte. */
#include "probe/cuda/check/findings.h"
#include "probe/cuda/thread.h"

static void add(const fl_cuda_call *call, fl_state_space space, uint64_t handle) {
    fl_regions_add_object(fl_handle_object(space), fl_handle_address(space, handle), 1,
                          fl_cuda_stack(call->id));
}

static void retire(const fl_cuda_call *call, fl_state_space space, uint64_t handle) {
    fl_region region;
    if (!fl_find_live(fl_handle_address(space, handle), &region))
        return;
    fl_check_collect();
    fl_regions_retire(&region, fl_cuda_stack(call->id));
}

FL_CUDA_AFTER_HOOK(check_handles, cuTexObjectCreate, !result, add(call, FL_IN_TEXTURE, *pTexObject))
FL_CUDA_AFTER_HOOK(check_handles, cuSurfObjectCreate, !result,
                   add(call, FL_IN_SURFACE, *pSurfObject))
FL_CUDA_AFTER_HOOK(check_handles, cuTexObjectDestroy, !result,
                   retire(call, FL_IN_TEXTURE, texObject))
FL_CUDA_AFTER_HOOK(check_handles, cuSurfObjectDestroy, !result,
                   retire(call, FL_IN_SURFACE, surfObject))
