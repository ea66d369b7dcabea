/* A block for each canary, and a thread for each byte. The paint depends on the address, so that a
 * copy from one canary to another shows, and it is never 0 or 0xff. */
#include "probe/cuda/check/canary_kernel.h"

#include <stdio.h>

/* A launch copies all of its parameters, so short lists have a kernel of their own. */
static const uint32_t capacities[] = {8, FL_MOST_CANARIES};

#define PAINT_AT(address)                        \
    "cvt.u32.u64 %%paint, " address ";\n"        \
    "mul.lo.u32 %%paint, %%paint, 0x9e3779b1;\n" \
    "shr.u32 %%paint, %%paint, 26;\n"            \
    "or.b32 %%paint, %%paint, 0x81;\n"
#define IS_PAINTED(address)                 \
    PAINT_AT(address)                       \
    "ld.global.u8 %%byte, [" address "];\n" \
    "setp.eq.u32 %%p, %%byte, %%paint;\n"
#define PAINT_HERE PAINT_AT("%%at")
#define HERE_IS_PAINTED IS_PAINTED("%%at")
#define OTHER_IS_PAINTED IS_PAINTED("%%other")
#define LAST_IS_PAINTED IS_PAINTED("%%last")

/* Only the thread of the first damaged byte gets past `find_first`. */
static const char template[] =
    ".version 6.0\n"
    ".target sm_50\n"
    ".address_size 64\n"
    ".visible .entry faultline_canaries(.param .u64 launch, .param .u64 taken,\n"
    "    .param .u64 samples, .param .align 8 .b8 canaries[%zu]) {\n"
    ".reg .pred %%p;\n"
    ".reg .b32 %%index, %%size, %%paint, %%byte;\n"
    ".reg .b64 %%canary, %%end, %%at, %%last, %%other, %%launch, %%sample, %%word;\n"
    "mov.u32 %%index, %%ctaid.x;\n"
    "mov.u64 %%canary, canaries;\n"
    "mad.wide.u32 %%canary, %%index, %zu, %%canary;\n"
    "ld.param.u64 %%end, [%%canary+8];\n"
    "ld.param.u32 %%size, [%%canary+16];\n"
    "mov.u32 %%index, %%tid.x;\n"
    "setp.ge.u32 %%p, %%index, %%size;\n"
    "@%%p bra done;\n"
    "mad.wide.u32 %%at, %%index, 1, %%end;\n"
    "ld.param.u64 %%launch, [launch];\n"
    "setp.ne.u64 %%p, %%launch, 0;\n"
    "@%%p bra inspect;\n" PAINT_HERE "st.global.u8 [%%at], %%paint;\n"
    "bra done;\n"
    "inspect:\n" HERE_IS_PAINTED "@%%p bra done;\n"
    "mov.u64 %%other, %%at;\n"
    "find_first:\n"
    "setp.eq.u64 %%p, %%other, %%end;\n"
    "@%%p bra is_first;\n"
    "sub.u64 %%other, %%other, 1;\n" OTHER_IS_PAINTED "@%%p bra find_first;\n"
    "bra done;\n"
    "is_first:\n"
    "mad.wide.u32 %%last, %%size, 1, %%end;\n"
    "find_last:\n"
    "sub.u64 %%last, %%last, 1;\n" LAST_IS_PAINTED "setp.ne.and.u64 %%p, %%last, %%at, %%p;\n"
    "@%%p bra find_last;\n"
    "ld.param.u64 %%word, [taken];\n"
    "atom.global.add.u32 %%index, [%%word], 1;\n"
    "and.b32 %%index, %%index, %d;\n"
    "ld.param.u64 %%sample, [samples];\n"
    "mad.wide.u32 %%sample, %%index, %zu, %%sample;\n"
    "ld.param.u64 %%word, [%%canary];\n"
    "ld.param.u32 %%index, [%%canary+20];\n"
    "st.volatile.global.u64 [%%sample+%zu], %%at;\n"
    "st.volatile.global.u64 [%%sample+%zu], %%last;\n"
    "st.volatile.global.u64 [%%sample+%zu], %%word;\n"
    "st.volatile.global.u64 [%%sample+%zu], %%end;\n"
    "st.volatile.global.u64 [%%sample+%zu], %%launch;\n"
    "st.volatile.global.u32 [%%sample+%zu], %%index;\n"
    "membar.sys;\n"
    "st.volatile.global.u32 [%%sample+%zu], %u;\n"
    "membar.sys;\n"
    "done:\n"
    "ret;\n"
    "}\n";

#define IN_SAMPLE(field) offsetof(fl_ptx_sample, field)

static CUfunction compile(uint32_t capacity) {
    char text[sizeof template + 64];
    CUmodule module;
    CUfunction function;
    snprintf(text, sizeof text, template, capacity * sizeof(fl_canary), sizeof(fl_canary),
             FL_SAMPLE_COUNT - 1, sizeof(fl_ptx_sample), IN_SAMPLE(address), IN_SAMPLE(pointer),
             IN_SAMPLE(bounds.start), IN_SAMPLE(bounds.end), IN_SAMPLE(launch), IN_SAMPLE(site),
             IN_SAMPLE(variant), FL_CANARY_VARIANT);
    return FL_CU(cuModuleLoadData, &module, text) ||
                   FL_CU(cuModuleGetFunction, &function, module, "faultline_canaries")
               ? NULL
               : function;
}

static void load(fl_check_device *device) {
    static pthread_mutex_t loading = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&loading);
    fl_aside aside = fl_step_into(device->handle);
    if (!device->canaries_tried && aside.entered) {
        bool open = fl_check_open_channel(device);
        for (size_t i = 0; i < FL_COUNT(capacities); i++)
            device->canaries[i] = open ? compile(capacities[i]) : NULL;
    }
    fl_step_back(aside);
    device->canaries_tried = true;
    pthread_mutex_unlock(&loading);
}

bool fl_queue_canaries(fl_check_device *device, CUstream stream,
                       const fl_canary canaries[FL_MOST_CANARIES], uint32_t count,
                       uint64_t launch) {
    if (!device->canaries_tried)
        load(device);
    CUdeviceptr taken = device->channel + offsetof(fl_ptx_channel, samples_taken);
    CUfunction function = device->canaries[count > capacities[0]];
    void *arguments[] = {&launch, &taken, &device->samples_address, (void *)canaries};
    return function && !FL_CU(cuLaunchKernel, function, count, 1, 1, FL_PADDING, 1, 1, 0, stream,
                              arguments, NULL);
}

bool fl_is_canary_kernel(CUfunction function) {
    const fl_check_device *device = fl_check_devices;
    while (device && !(device->canaries_tried &&
                       (device->canaries[0] == function || device->canaries[1] == function)))
        device = device->next;
    return function && device;
}
