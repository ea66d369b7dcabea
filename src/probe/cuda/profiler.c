/* With driver 580, once CUPTI has attached to a context whose dump is armed, a fault stops the GPU
 * for good and the program hangs. That ends when CUPTI detaches, as JAX has it do after each trace.
 * PyTorch never does, so there the context's dump is switched off. A fault then returns, though
 * always as a plain launch failure. CUPTI cannot attach after that, so it is done only once a
 * profiler is plainly at work, and has not been told to detach. */
#include "probe/cuda/profiler.h"

#include <stdlib.h>

#include "probe/cuda/dump.h"
#include "probe/cuda/runtime.h"

static atomic_bool arrived, stays;

void fl_cuda_profiler_arrives(void) {
    if (atomic_exchange(&arrived, true))
        return;
    fl_cuda_runtime_show_launches(true);
    fl_cuda_no_dump = "a profiler uses CUPTI, and the driver then writes no dump";
}

void fl_cuda_profiler_listens(void) {
    static atomic_bool known;
    if (known || atomic_exchange(&known, true))
        return;
    const char *teardown = getenv("TEARDOWN_CUPTI");
    fl_cuda_profiler_arrives();
    stays = !teardown || *teardown != '1';
}

void fl_cuda_yield_to_profiler(fl_cuda_context *context) {
    bool on = false;
    size_t size = sizeof on;
    if (stays && context->armed && !fl_cuda_captures && fl_cuda_find_context(NULL) == context &&
        atomic_exchange(&context->armed, false))
        FL_CU(cuCoredumpSetAttribute, CU_COREDUMP_ENABLE_ON_EXCEPTION, &on, &size);
}

bool fl_cuda_faults_would_hang(const fl_cuda_context *context) {
    return arrived && context->armed;
}
