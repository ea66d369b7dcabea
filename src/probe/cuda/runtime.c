/* Every copy of the runtime asks the driver for a table of functions for tools, and calls one of
 * them before and after each of its own calls that a tool has switched on. The probe stands in that
 * table, and passes on what a profiler asked for. Unlike CUPTI, this leaves core dumps on and takes
 * no subscriber's place.
 *
 * NVIDIA does not document the table. Its layout is the same in the runtimes of CUDA 11.7, 12.0 and
 * 13.0, and the table and each record state their size. If those are not as expected, failures are
 * still seen at the driver. */
#include "probe/cuda/runtime.h"

#include <pthread.h>

#include "base/arena.h"
#include "probe/cuda/failure.h"
#include "probe/cuda/profiler.h"
#include "probe/cuda/runtime_call.h"

enum { MOST_CALLS = 4096, MOST_ENTRIES = 64, TRUSTED_RUN = 1000 };

typedef union {
    struct {
        size_t size;
        void (*report)(uint32_t id, fl_runtime_call *call);
        void (*get_switches)(const volatile uint32_t **switches, size_t *count);
    };
    void *entries[MOST_ENTRIES];
} tools_table;

static const CUuuid tools_id = {"\xa0\x94\x79\x8c\x2e\x74\x2e\x74\x93\xf2\x08\x00\x20\x0c\x0a\x66"};

/* As cupti_runtime_cbid.h numbers them: calls that cannot fail, only repeat an error, or are asked
 * many times for each launch. They are on only while a profiler wants them. */
static const uint32_t quiet[] = {
    10,  /* cudaGetLastError */
    11,  /* cudaPeekAtLastError */
    12,  /* cudaGetErrorString */
    17,  /* cudaGetDevice */
    317, /* cudaStreamIsCapturing */
    502, /* __cudaPushCallConfiguration */
    503, /* __cudaPopCallConfiguration */
};

/* To report a launch takes the runtime 0.1 µs. From CUDA 13 on it leaves a launch's checks to the
 * driver, so after a run of launches with no failure, its launches are seen only there. */
static const uint32_t launches[] = {211, 214, 430, 431};

static const tools_table *theirs;
static tools_table ours;
static const volatile uint32_t *their_switches;
static volatile uint32_t our_switches[2][MOST_CALLS]; /* for older runtimes, and for CUDA 13 on */
static size_t switch_count;
static atomic_uint good_launches;
static atomic_bool profiled;
static FL_THREAD_LOCAL int newest_asked, runtime_version;
static FL_THREAD_LOCAL unsigned depth;
static FL_THREAD_LOCAL uint64_t passed_on; /* a bit for each depth */

bool fl_cuda_in_runtime(void) {
    return depth;
}

static void set_switch(volatile uint32_t *switches, uint32_t id, bool wanted) {
    uint32_t on = id < switch_count && (wanted || their_switches[id]);
    if (switches[id] != on)
        switches[id] = on;
}

static void follow_profiler(void) {
    for (size_t i = 0; i < FL_COUNT(quiet); i++) {
        set_switch(our_switches[0], quiet[i], false);
        set_switch(our_switches[1], quiet[i], false);
    }
}

static void switch_launches(bool wanted) {
    for (size_t i = 0; i < FL_COUNT(launches); i++)
        set_switch(our_switches[1], launches[i], wanted);
}

FL_HOT void fl_cuda_runtime_launched(void) {
    unsigned count = atomic_load_explicit(&good_launches, memory_order_relaxed);
    if (count <= TRUSTED_RUN && good_launches++ == TRUSTED_RUN && !profiled)
        switch_launches(false);
}

void fl_cuda_runtime_show_launches(bool for_good) {
    if (for_good)
        profiled = true;
    good_launches = 0;
    switch_launches(true);
}

bool fl_cuda_runtime_may_retry(int code) {
    return theirs && !our_switches[1][launches[0]] &&
           (code == CUDA_ERROR_INVALID_CONTEXT || code == CUDA_ERROR_CONTEXT_IS_DESTROYED);
}

static FL_HOT void report(uint32_t id, fl_runtime_call *call) {
    if (call->size < sizeof *call || call->id != id) {
        if (id < switch_count && their_switches[id])
            theirs->report(id, call);
        return;
    }
    if (!call->leaving) {
        if (!depth++)
            fl_cuda_forget_evidence();
        if (profiled)
            follow_profiler();
        passed_on = passed_on << 1 | (id < switch_count && their_switches[id]);
        if (passed_on & 1) {
            fl_cuda_profiler_arrives();
            theirs->report(id, call);
        }
        return;
    }
    if (passed_on & 1)
        theirs->report(id, call);
    passed_on >>= 1;
    depth -= depth > 0;
    if (!depth && call->result && *call->result)
        fl_runtime_note_failure(call);
}

static void get_switches(const volatile uint32_t **switches, size_t *count) {
    *switches = our_switches[runtime_version >= 13000];
    *count = switch_count;
}

static bool stand_in(const tools_table *table) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    if (!theirs && table->size >= 3 * sizeof(void *) && table->size <= sizeof ours &&
        table->report && table->get_switches) {
        table->get_switches(&their_switches, &switch_count);
        if (their_switches && switch_count <= MOST_CALLS) {
            memcpy(&ours, table, table->size);
            ours.report = report;
            ours.get_switches = get_switches;
            for (size_t i = 0; i < switch_count; i++)
                our_switches[0][i] = our_switches[1][i] = 1;
            follow_profiler();
            theirs = table;
        }
    }
    pthread_mutex_unlock(&lock);
    return theirs == table;
}

FL_CUDA_HOOK(runtime, cuGetExportTable) {
    CUresult result = FL_CUDA_PASS(runtime, cuGetExportTable);
    if (!result && !memcmp(pExportTableId, &tools_id, sizeof tools_id) && stand_in(*ppExportTable))
        *ppExportTable = &ours;
    return result;
}

void fl_cuda_runtime_asks_for(int version) {
    newest_asked = FL_MAX(newest_asked, version);
}

FL_CUDA_HOOK(runtime, cuInit) {
    newest_asked = 0;
    return FL_CUDA_PASS(runtime, cuInit);
}

/* A runtime that finds the driver too old gives up before it asks for the table. Others also look
 * for new functions, so the analysis keeps this failure only if the stack shows a runtime. */
FL_CUDA_HOOK(runtime, cuDriverGetVersion) {
    CUresult result = FL_CUDA_PASS(runtime, cuDriverGetVersion);
    if (!result && newest_asked / 1000 > *driverVersion / 1000) {
        fl_cuda_note_fact("runtime_version", (uint64_t)newest_asked);
        fl_cuda_runtime_failed("cuDriverGetVersion", cudaErrorInsufficientDriver, NULL, 0);
    }
    runtime_version = newest_asked ? newest_asked : runtime_version;
    newest_asked = 0;
    return result;
}
