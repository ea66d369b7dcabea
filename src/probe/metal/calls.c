/* Each of these methods takes up to four pointers or integers. They travel in registers, so one
 * replacement serves them all. The selector says whether the last is an error or a handler. */
#include "probe/metal/calls.h"

#include "base/arena.h"
#include "base/hash.h"
#include "probe/common/repeats.h"
#include "probe/metal/hook.h"
#include "probe/metal/limits.h"
#include "probe/metal/sources.h"

enum { MOST_ARGUMENTS = 4 };

typedef enum { OTHER, MEMORY, LIBRARY, SOURCE_LIBRARY } product;

typedef struct {
    fl_hook hook;
    product makes;
    void (*inspect)(id first_argument);
    bool reflects; /* its handler takes a reflection before the error */
} method;

typedef id maker(id self, SEL selector, void *a, void *b, void *c, void *d);
static maker make;

#define ROW(name, ...) {FL_HOOK(name, make), __VA_ARGS__}
#define PIPELINE(name) ROW(name, OTHER, fl_mtl_note_pipeline)
#define REFLECTED(name) ROW(name, OTHER, fl_mtl_note_pipeline, true)

enum { BY_LENGTH, FROM_BYTES };
static method methods[] = {
    [BY_LENGTH] = ROW("newBufferWithLength:options:", MEMORY),
    [FROM_BYTES] = ROW("newBufferWithBytes:length:options:", MEMORY),
    ROW("newTextureWithDescriptor:", MEMORY),
    ROW("newHeapWithDescriptor:", MEMORY, fl_mtl_note_heap),
    ROW("newIndirectCommandBufferWithDescriptor:maxCommandCount:options:", MEMORY,
        fl_mtl_note_indirect_commands),
    ROW("newDefaultLibrary", LIBRARY),
    ROW("newDefaultLibraryWithBundle:error:", LIBRARY),
    ROW("newLibraryWithFile:error:", LIBRARY),
    ROW("newLibraryWithURL:error:", LIBRARY),
    ROW("newLibraryWithData:error:", LIBRARY),
    ROW("newLibraryWithSource:options:error:", SOURCE_LIBRARY),
    ROW("newLibraryWithSource:options:completionHandler:", SOURCE_LIBRARY),
    ROW("newComputePipelineStateWithFunction:error:", OTHER),
    ROW("newComputePipelineStateWithFunction:options:reflection:error:", OTHER),
    ROW("newComputePipelineStateWithFunction:completionHandler:", OTHER),
    ROW("newComputePipelineStateWithFunction:options:completionHandler:", .reflects = true),
    PIPELINE("newComputePipelineStateWithDescriptor:options:reflection:error:"),
    REFLECTED("newComputePipelineStateWithDescriptor:options:completionHandler:"),
    PIPELINE("newRenderPipelineStateWithDescriptor:error:"),
    PIPELINE("newRenderPipelineStateWithDescriptor:options:reflection:error:"),
    PIPELINE("newRenderPipelineStateWithDescriptor:completionHandler:"),
    REFLECTED("newRenderPipelineStateWithDescriptor:options:completionHandler:"),
    PIPELINE("newRenderPipelineStateWithTileDescriptor:options:reflection:error:"),
    REFLECTED("newRenderPipelineStateWithTileDescriptor:options:completionHandler:"),
    PIPELINE("newRenderPipelineStateWithMeshDescriptor:options:reflection:error:"),
    REFLECTED("newRenderPipelineStateWithMeshDescriptor:options:completionHandler:"),
    ROW("newMTL4CommandQueue", OTHER, fl_mtl_note_metal_4_queue),
    ROW("newMTL4CommandQueueWithDescriptor:error:", OTHER, fl_mtl_note_metal_4_queue),
};

/* Of a compiler's output, the line with the first error. */
static fl_part telling_line(const char *text) {
    const char *start = strstr(text, "error: ");
    for (start = start ? start : text; start > text && start[-1] != '\n';)
        start--;
    return (fl_part){start, strcspn(start, "\n")};
}

/* Programs compile shaders to learn what a system supports, and retry with less memory, so each
 * failure is one that they may recover from. */
static void record_failure(const method *m, const fl_stack *stack, id error) {
    fl_failure_event event = {.count = 1,
                              .api = FL_API_METAL,
                              .kind = error ? FL_KIND_API_ERROR : FL_KIND_OUT_OF_MEMORY,
                              .error_class = FL_CLASS_RECOVERABLE,
                              .code = (int32_t)FL_SEND(NSInteger, error, "code")};
    const char *domain = error ? fl_utf8(FL_SEND(id, error, "domain")) : "nil";
    const char *text = error ? fl_utf8(FL_SEND(id, error, "localizedDescription"))
                             : "too little memory is left, or the size is past the device's limit";
    uint64_t site =
        fl_hash_word(fl_hash_word((uintptr_t)m, (uintptr_t)stack), (uint64_t)event.code);
    if (fl_count_failure(site, NULL))
        fl_count_repeats_in(site, fl_record(&(fl_new_event){
                                      FL_EVENT_FAILURE, .finding = true, FL_BODY(event),
                                      .parts = {[FL_FAILURE_CALL] = fl_text_part(m->hook.name),
                                                [FL_FAILURE_CODE_NAME] = fl_text_part(domain),
                                                [FL_FAILURE_STACK] = fl_stack_part(stack),
                                                [FL_FAILURE_LOG] = telling_line(text)}}));
}

/* An error beside a result is only a warning. `stack` is NULL if it is the caller's. */
static void note_result(const method *m, const fl_stack *stack, id made, id error, id source) {
    if (made ? m->makes < LIBRARY : !error && m->makes != MEMORY)
        return;
    void *pool = objc_autoreleasePoolPush();
    if (made)
        fl_mtl_keep_source(made, source);
    else
        record_failure(m, stack ? stack : fl_stack_here(), error);
    objc_autoreleasePoolPop(pool);
}

typedef struct {
    fl_block block;
    const method *method;
    const fl_stack *stack;
    fl_block *theirs; /* these two are released by the one call */
    id source;
} handler;

static void handle(const handler *h, id made, id second, id third) {
    note_result(h->method, h->stack, made, h->method->reflects ? third : second, h->source);
    fl_release(h->source);
    ((void (*)(fl_block *, id, id, id))h->theirs->invoke)(h->theirs, made, second, third);
    _Block_release(h->theirs);
}

static void **last_argument(const method *m, void **arguments, const char *name) {
    const char *at = strstr(m->hook.name, name);
    for (const char *c = m->hook.name; at && c < at; c++)
        arguments += *c == ':';
    return at ? arguments : NULL;
}

static void inspect(const method *m, id argument) {
    void *pool = objc_autoreleasePoolPush();
    m->inspect(argument);
    objc_autoreleasePoolPop(pool);
}

static id make(id self, SEL selector, void *a, void *b, void *c, void *d) {
    method *m = FL_HOOK_ROW(methods, selector);
    FL_ENTER(call, &m->hook, self);
    maker *original = (maker *)call.original;
    if (call.outer)
        return original(self, selector, a, b, c, d);
    if (m->inspect)
        inspect(m, a);
    void *with[MOST_ARGUMENTS] = {a, b, c, d};
    void **block = last_argument(m, with, "completionHandler:");
    void **error = last_argument(m, with, "error:");
    id source = m->makes == SOURCE_LIBRARY ? a : nil;
    id own_error = nil;
    handler own_handler;
    if (block && *block) {
        own_handler = (handler){FL_BLOCK(handler, handle), m, fl_stack_here(), _Block_copy(*block),
                                FL_SEND(id, source, "copy")};
        *block = &own_handler;
    }
    if (error && !*error)
        *error = &own_error;
    id made = original(self, selector, with[0], with[1], with[2], with[3]);
    /* A buffer of no bytes is nil. */
    bool empty = (m == &methods[BY_LENGTH] && !a) || (m == &methods[FROM_BYTES] && !b);
    if (!block && !empty)
        note_result(m, NULL, made, error && !made ? *(id *)*error : nil, source);
    return made;
}

void fl_mtl_follow_calls_of(id device) {
    for (size_t i = 0; i < FL_COUNT(methods); i++)
        fl_hook_method(object_getClass(device), &methods[i].hook);
}
