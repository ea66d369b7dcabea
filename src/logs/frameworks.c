/* frameworks.c: failures that frameworks and engines put in their own words, without an API's code.
 */
#include "logs/host_stack.h"
#include "logs/shapes.h"

bool fl_finish_in_own_words(fl_message *m, const fl_window *window) {
    if (!fl_has(&m->fields, FL_WORDS))
        fl_put(&m->fields, FL_WORDS, m->sentences[0]);
    fl_add_host_stack(m, window);
    return true;
}

static bool accept_name(fl_hit *hit) {
    fl_put(&hit->fields, FL_CODE_NAME, hit->text);
    return true;
}

static bool is_not_the_host(fl_hit *hit) {
    return !fl_mentions(fl_sentence(hit), "{allocator cpu|device:CPU|TPU|mklcpu|hbm}");
}

/* XLA warns of each allocation that fails, also of those that it can do without. */
static bool accept_allocator(fl_hit *hit) {
    hit->verdict.warning = fl_mentions(fl_sentence(hit), "not a failure");
    return true;
}

static bool accept_own(fl_hit *hit) {
    fl_slice name = fl_word_at(hit->text.at + strlen("error["));
    const fl_code *code = fl_code_named(&fl_own_codes, name.at, fl_length(name));
    hit->verdict.kind = code ? code->kind : FL_KIND_OTHER;
    return true;
}

static const fl_topic cuda = {"cuda", .reach = 1, .finish = fl_finish_in_own_words};
static const fl_topic layered = {"cuda", .reach = 1, .is_retold = true,
                                 .finish = fl_finish_in_own_words};
static const fl_topic vulkan = {"vulkan", .reach = 1, .finish = fl_finish_in_own_words};
static const fl_topic metal = {"metal", .reach = 1, .finish = fl_finish_in_own_words};
static const fl_topic any = {.reach = 3, .finish = fl_finish_in_own_words};
static const fl_topic own = {.reach = 1};

#define NO_MEMORY FL_STARTS, 0, MEMORY_RAN_OUT
#define LOST FL_STARTS, 0, DEVICE_IS_LOST
#define NO_GPU FL_STARTS, 0, IS(API_ERROR, "there is no GPU that the program can use")

static const fl_shape table[] = {
    {"OOM when allocating tensor", &layered, NO_MEMORY, is_not_the_host},
    {"RESOURCE{_| }EXHAUSTED: {Out of memory|Failed to allocate}", &layered, NO_MEMORY,
     is_not_the_host},
    {"Allocator (GPU_%w_) ran out of memory", &layered, NO_MEMORY, accept_allocator},
    {"Out of memory allocating %s_ bytes (allocated so far", &cuda, NO_MEMORY},
    {"Allocation on device {%d_ |}would exceed allowed memory", &cuda, NO_MEMORY},
    {"OutOfMemoryError: Allocation on device@", &cuda, NO_MEMORY},
    {"Out of memory error on GPU", &cuda, NO_MEMORY},
    {"Out of GPU memory trying to allocate", &cuda, NO_MEMORY},
    {"{No CUDA GPUs are available|Found no NVIDIA driver on your system}", &cuda, NO_GPU},
    {"NVIDIA driver on your system is too old", &cuda, NO_GPU},
    {"Cannot re-initialize CUDA in forked subprocess", &cuda, FL_STARTS, 0,
     IS(API_MISUSE, "CUDA was used in a child after fork")},
    {"out of resource: %l_, Required: %d_", &cuda, FL_STARTS, 0,
     IS(API_ERROR, "the kernel needs more than this GPU has")},
    {"Watchdog caught collective operation timeout{: %l_OpType=%wE|}", &layered, FL_STARTS, 0,
     IS(TIMEOUT, "a collective did not finish in time; another rank may have stopped or taken "
                 "another path")},

    {"Device memory allocation of size %dS failed{. ggml_vulkan: %sN: %wK$|. ggml_vulkan: %l_: "
     "%wK$|}",
     &vulkan, NO_MEMORY},
    {"Vulkan - Out of memory", &vulkan, NO_MEMORY},
    {"Out of {Local |}Memory, Requested%l_MemTypeIndex", &vulkan, NO_MEMORY},
    {"DxvkMemoryAllocator: Memory allocation failed", &vulkan, NO_MEMORY},

    {"MPS backend out of memory", &metal, NO_MEMORY},
    {"{metal::malloc|malloc_or_wait}] {Attempting to allocate|Resource limit|Unable to allocate}",
     &metal, NO_MEMORY},

    {"Out of video memory trying to allocate", &any, NO_MEMORY},
    {"{Err(|value: }DeviceLost@", &any, LOST},
    {"GPU Crashed or D3D Device Removed", &any, LOST},
    {"DXGI_ERROR_DEVICE_{REMOVED|RESET}", &any, FL_JOINS, 1,
     IS(DEVICE_LOST, "the device was lost", FL_VAGUE, .fatal = true, .follows = true), accept_name},
    {"DXGI_ERROR_DEVICE_HUNG", &any, FL_JOINS, 2,
     IS(TIMEOUT, "GPU work did not finish in time", .fatal = true, .follows = true), accept_name},

    {"error[FL%d_]: %lM${ --> %lP:%dL@|}", &own, FL_STARTS, 0,
     IS(OTHER, "faultline reported an error"), accept_own},
};

void fl_add_framework_shapes(fl_shapes *shapes) {
    fl_add_shapes(shapes, table, FL_COUNT(table));
}
