/* cuBLAS sets attributes before each launch, which must not make other kernels read theirs again.
 * A kernel has several handles, so changes are counted by its name. */
#include "probe/cuda/check/attributes.h"

static atomic_uint changes[1024];

static atomic_uint *changes_of(const fl_cuda_kernel *kernel) {
    return &changes[kernel->name_hash % FL_COUNT(changes)];
}

const atomic_uint *fl_attribute_changes_of(const fl_cuda_kernel *kernel) {
    return changes_of(kernel);
}

static void note_change(CUfunction handle) {
    const fl_cuda_kernel *kernel = fl_cuda_kernel_of(handle);
    if (kernel && *kernel->name)
        ++*changes_of(kernel);
    else
        for (size_t i = 0; i < FL_COUNT(changes); i++)
            changes[i]++;
}

FL_CUDA_AFTER_HOOK(check_attributes, cuFuncSetAttribute, !result, note_change(hfunc))
FL_CUDA_AFTER_HOOK(check_attributes, cuKernelSetAttribute, !result, note_change((CUfunction)kernel))

void fl_copy_attributes(fl_variant *variant) {
    static const CUfunction_attribute settable[] = {
        CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
        CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT,
        CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH,
        CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT,
        CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH,
        CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED,
        CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE};
    unsigned count = *variant->kernel->attribute_changes;
    if (variant->attributes == count)
        return;
    fl_aside aside = fl_step_aside();
    for (size_t i = 0; i < FL_COUNT(settable); i++) {
        int theirs;
        int ours;
        if (!FL_CU(cuFuncGetAttribute, &theirs, settable[i], variant->kernel->function) &&
            !FL_CU(cuFuncGetAttribute, &ours, settable[i], variant->function) && ours != theirs)
            FL_CU(cuFuncSetAttribute, variant->function, settable[i], theirs);
    }
    fl_step_back(aside);
    variant->attributes = count;
}
