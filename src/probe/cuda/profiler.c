#include "probe/cuda/profiler.h"

#include "probe/cuda/arming.h"
#include "probe/cuda/runtime.h"
#include "probe/cuda/time/time.h"

static const char reason[] = "a profiler uses CUPTI, and the driver then writes no dump";

/* The driver's table of callbacks, which CUPTI asks for first, even if it is linked statically. */
static const CUuuid callbacks_id = {
    "\x2c\x8e\x0a\xd8\x07\x10\xab\x4e\x90\xdd\x54\x71\x9f\xe5\xf7\x4b"};

void fl_cuda_profiler_arrives(void) {
    static atomic_bool arrived;
    if (arrived || fl_time_by == FL_TIME_BY_CUPTI || atomic_exchange(&arrived, true))
        return;
    fl_cuda_runtime_show_launches(true);
    fl_cuda_rule_dump_out(reason);
}

bool fl_cuda_profiler_rules_dump_out(void) {
    return fl_cuda_no_dump == reason;
}

FL_CUDA_HOOK(profiler, cuGetExportTable) {
    if (pExportTableId && !memcmp(pExportTableId, &callbacks_id, sizeof callbacks_id)) {
        fl_time_give_way(NULL);
        fl_cuda_profiler_arrives();
    }
    return FL_CUDA_PASS(profiler, cuGetExportTable);
}
