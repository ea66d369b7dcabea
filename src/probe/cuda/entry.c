/* entry.c: what the C library calls. */
#include "record/entry.h"

#include "probe/cuda/check/pools.h"
#include "probe/cuda/late.h"
#include "probe/cuda/nvtx.h"
#include "probe/cuda/queue.h"
#include "record/settings.h"

static bool join(void) {
    fl_cuda_offer_to_nvtx();
    return fl_cuda_join_late();
}

static void push_label(void *on, const char *text) {
    (void)on;
    fl_cuda_push_range(text);
}

static void pop_label(void *on) {
    (void)on;
    fl_cuda_pop_range();
}

/* An item that is nothing but its marker. Its text is kept as a label is. */
static void signpost(void *stream, const char *text) {
    fl_cuda_item item = {.work = {"signpost", .type = FL_WORK_SIGNPOST},
                         .stream = stream ? stream : CU_STREAM_LEGACY};
    if (!fl_cuda_load_driver())
        return;
    fl_cuda_push_range(text);
    fl_cuda_queue_begin(&item);
    item.alone = true;
    fl_cuda_queue_end(&item, CUDA_SUCCESS);
    fl_cuda_pop_range();
}

static void name(const fl_memory_place *place, const char *text) {
    fl_name_memory(place->offset, text ? text : "");
}

static void suballocate(const fl_memory_place *place, uint64_t size, const char *text) {
    if (fl_checking())
        fl_pool_declare(&(fl_new_piece){place->offset, size, text, fl_cuda_stack(0)});
}

static void release(const fl_memory_place *place) {
    if (fl_checking())
        fl_pool_retire(place->offset, 0, fl_cuda_stack(0));
}

const fl_probe_entry *faultline_probe_entry(void) {
    static const fl_probe_entry entry = {sizeof entry, join, push_label,  pop_label,
                                         signpost,     name, suballocate, release};
    return fl_settings_get()->mode ? &entry : NULL;
}
