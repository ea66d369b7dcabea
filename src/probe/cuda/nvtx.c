/* nvtx.c: takes NVTX ranges as labels. NVTX is only headers, which load the library that
 * NVTX_INJECTION64_PATH names and let it fill in their tables of functions. */
#include "probe/cuda/nvtx.h"

#include <dlfcn.h>
#include <stdlib.h>

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

#include "base/arena.h"
#include "base/hash.h"
#include "base/map.h"
#include "probe/common/wide.h"
#include "probe/cuda/thread.h"
#include "probe/cuda/time/started_ranges.h"
#include "record/settings.h"
#include "record/timing.h"

/* What NVTX returns when no tool listens, so that the program sees no change. */
enum { NO_TRACKING = NVTX_NO_PUSH_POP_TRACKING };

int fl_cuda_push_range(const char *text) {
    fl_cuda_thread *thread = fl_cuda_this_thread();
    if (!thread)
        return NO_TRACKING;
    if (fl_settings_get()->mode == FL_MODE_TIME && thread->labels.depth < FL_LABEL_DEPTH)
        thread->pushed_ns[thread->labels.depth] = fl_now_ns();
    fl_labels_push(&thread->labels, text);
    return NO_TRACKING;
}

static const char *text_of_wide(const wchar_t *text, fl_label *room) {
    return fl_narrow(text, room->text, sizeof room->text);
}

static const char *text_of(const nvtxEventAttributes_t *range, fl_label *room) {
    int type = range ? range->messageType : NVTX_MESSAGE_UNKNOWN;
    if (type == NVTX_MESSAGE_TYPE_UNICODE)
        return text_of_wide(range->message.unicode, room);
    if (type == NVTX_MESSAGE_TYPE_REGISTERED)
        return (const char *)range->message.registered;
    return type == NVTX_MESSAGE_TYPE_ASCII ? range->message.ascii : "";
}

static int push_wide(const wchar_t *text) {
    fl_label room;
    return fl_cuda_push_range(text_of_wide(text, &room));
}

static int push(const nvtxEventAttributes_t *range) {
    fl_label room;
    return fl_cuda_push_range(text_of(range, &room));
}

int fl_cuda_pop_range(void) {
    fl_cuda_thread *thread = fl_cuda_this_thread();
    if (thread)
        fl_labels_pop(&thread->labels);
    return NO_TRACKING;
}

static int push_in(nvtxDomainHandle_t domain, const nvtxEventAttributes_t *range) {
    (void)domain;
    return push(range);
}

static int pop_in(nvtxDomainHandle_t domain) {
    (void)domain;
    return fl_cuda_pop_range();
}

static nvtxRangeId_t start_wide(const wchar_t *text) {
    fl_label room;
    return fl_time_start_range(text_of_wide(text, &room));
}

static nvtxRangeId_t start(const nvtxEventAttributes_t *range) {
    fl_label room;
    return fl_time_start_range(text_of(range, &room));
}

static nvtxRangeId_t start_in(nvtxDomainHandle_t domain, const nvtxEventAttributes_t *range) {
    (void)domain;
    return start(range);
}

static void end_in(nvtxDomainHandle_t domain, nvtxRangeId_t id) {
    (void)domain;
    fl_time_end_range(id);
}

/* The handle is the text itself. */
static nvtxStringHandle_t keep_text(nvtxDomainHandle_t domain, const char *text) {
    static fl_map kept;
    (void)domain;
    uint64_t key = fl_hash_string(0, text);
    fl_label *label = fl_map_get(&kept, key);
    if (!label && (label = malloc(sizeof *label))) {
        fl_label_set(label, text);
        fl_map_put(&kept, key, label);
    }
    return (nvtxStringHandle_t)label;
}

static nvtxStringHandle_t keep_wide(nvtxDomainHandle_t domain, const wchar_t *text) {
    fl_label room;
    return keep_text(domain, text_of_wide(text, &room));
}

void fl_cuda_offer_to_nvtx(void) {
    Dl_info probe;
    if (dladdr((void *)push, &probe))
        setenv("NVTX_INJECTION64_PATH", probe.dli_fname, 0);
}

/* A range may be opened before the driver is loaded. The launcher sets the variable itself. */
static __attribute__((constructor)) void offer_without_launcher(void) {
    if (fl_settings_ask_to_attach())
        fl_cuda_offer_to_nvtx();
}

__attribute__((visibility("default"))) int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get);

int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get) {
    static const struct {
        NvtxCallbackModule module;
        unsigned id;
        void *function;
    } handlers[] = {
        {NVTX_CB_MODULE_CORE, NVTX_CBID_CORE_RangePushA, (void *)fl_cuda_push_range},
        {NVTX_CB_MODULE_CORE, NVTX_CBID_CORE_RangePushW, (void *)push_wide},
        {NVTX_CB_MODULE_CORE, NVTX_CBID_CORE_RangePushEx, (void *)push},
        {NVTX_CB_MODULE_CORE, NVTX_CBID_CORE_RangePop, (void *)fl_cuda_pop_range},
        {NVTX_CB_MODULE_CORE, NVTX_CBID_CORE_RangeStartA, (void *)fl_time_start_range},
        {NVTX_CB_MODULE_CORE, NVTX_CBID_CORE_RangeStartW, (void *)start_wide},
        {NVTX_CB_MODULE_CORE, NVTX_CBID_CORE_RangeStartEx, (void *)start},
        {NVTX_CB_MODULE_CORE, NVTX_CBID_CORE_RangeEnd, (void *)fl_time_end_range},
        {NVTX_CB_MODULE_CORE2, NVTX_CBID_CORE2_DomainRangeStartEx, (void *)start_in},
        {NVTX_CB_MODULE_CORE2, NVTX_CBID_CORE2_DomainRangeEnd, (void *)end_in},
        {NVTX_CB_MODULE_CORE2, NVTX_CBID_CORE2_DomainRangePushEx, (void *)push_in},
        {NVTX_CB_MODULE_CORE2, NVTX_CBID_CORE2_DomainRangePop, (void *)pop_in},
        {NVTX_CB_MODULE_CORE2, NVTX_CBID_CORE2_DomainRegisterStringA, (void *)keep_text},
        {NVTX_CB_MODULE_CORE2, NVTX_CBID_CORE2_DomainRegisterStringW, (void *)keep_wide},
    };
    const NvtxExportTableCallbacks *callbacks = get(NVTX_ETID_CALLBACKS);
    for (size_t i = 0; callbacks && i < FL_COUNT(handlers); i++) {
        NvtxFunctionTable table;
        unsigned size;
        if (callbacks->GetModuleFunctionTable(handlers[i].module, &table, &size) &&
            handlers[i].id < size && table[handlers[i].id])
            *table[handlers[i].id] = (NvtxFunctionPointer)handlers[i].function;
    }
    return callbacks != NULL;
}
