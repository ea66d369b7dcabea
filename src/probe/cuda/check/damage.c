#include "probe/cuda/check/damage.h"

#include <stdlib.h>

#include "base/hash.h"
#include "probe/cuda/check/launch_notes.h"
#include "probe/cuda/check/pools.h"

enum { MOST_KEPT = 1 << 16 };

typedef struct {
    fl_launch_note note;
    uint32_t count;
    fl_region arrays[];
} captured_launch;

static fl_map captured; /* by id */

static fl_region find_array(fl_bounds bounds, uint64_t launch) {
    const captured_launch *kept = fl_map_get(&captured, launch);
    fl_region region;
    for (uint32_t i = 0; kept && i < kept->count; i++)
        if (kept->arrays[i].allocation.address == bounds.start)
            return kept->arrays[i];
    if ((fl_find_past_piece(bounds.start, launch, &region) &&
         region.allocation.size == bounds.end - bounds.start) ||
        fl_find_live(bounds.start, &region) || fl_find_freed(bounds.start, &region))
        return region;
    return (fl_region){.object = FL_OBJECT_ALLOCATION};
}

void fl_keep_for_replays(uint64_t launch, const fl_canary *canaries, uint32_t count) {
    captured_launch *kept =
        captured.count < MOST_KEPT ? malloc(sizeof *kept + count * sizeof(fl_region)) : NULL;
    for (uint32_t i = 0; kept && i < count; i++)
        kept->arrays[i] = find_array(canaries[i].array, launch);
    if (kept)
        kept->count = count;
    if (kept && !(fl_find_launch(launch, &kept->note) && fl_map_put(&captured, launch, kept)))
        free(kept);
}

static fl_access_event describe(const fl_ptx_sample *sample, const fl_launch_note *launch,
                                const fl_region *array) {
    uint64_t size = sample->bounds.end - sample->bounds.start;
    /* One byte of an element may happen to equal its paint. */
    uint64_t unit = size % 4 ? 2 - size % 2 : 4;
    uint64_t first = (sample->address - sample->bounds.start) / unit * unit;
    uint64_t end = FL_ALIGN(sample->pointer + 1 - sample->bounds.start, unit);
    fl_access_event e = {.shader = fl_hash_string(0, launch->kernel),
                         .order = sample->launch,
                         .offset = (int64_t)first,
                         .size = size,
                         .api = FL_API_CUDA,
                         .kind = FL_KIND_OOB_GLOBAL,
                         .access = FL_ACCESS_WRITE,
                         .stage = FL_STAGE_KERNEL,
                         .known = FL_KNOWN_CANARY | FL_KNOWN_OFFSET | FL_KNOWN_ADDRESS |
                                  FL_KNOWN_GRID |
                                  (sample->site == FL_PTX_NONE ? 0 : FL_KNOWN_ARGUMENT),
                         .width = (uint32_t)(end - first),
                         .address = sample->bounds.start + first,
                         .launch = launch->nth,
                         .argument = sample->site,
                         .object = array->object,
                         .memory = array->allocation.space};
    memcpy(e.grid, launch->grid, sizeof e.grid);
    memcpy(e.block_size, launch->block, sizeof e.block_size);
    /* A library's kernel serves many callers, and the bug is most often theirs. */
    e.site = fl_hash_word(fl_hash_word(e.shader, (uintptr_t)launch->stack), sample->site);
    return e;
}

void fl_record_damage(const fl_ptx_sample *sample) {
    static fl_map tallies; /* by site */
    fl_launch_note launch;
    const captured_launch *kept = fl_map_get(&captured, sample->launch);
    if (kept)
        memcpy(&launch, &kept->note, sizeof launch);
    else
        fl_find_launch(sample->launch, &launch);
    fl_region array = find_array(sample->bounds, sample->launch);
    fl_access_event event = describe(sample, &launch, &array);
    fl_tally_event *tally = fl_map_get(&tallies, event.site);
    if (!tally) {
        fl_record(
            &(fl_new_event){FL_EVENT_ACCESS, .finding = true, FL_BODY(event),
                            .parts = {[FL_ACCESS_FUNCTION] = fl_text_part(launch.kernel),
                                      [FL_ACCESS_BUFFER_NAME] = fl_text_part(array.allocation.name),
                                      [FL_ACCESS_LABEL] = fl_text_part(launch.label.text),
                                      [FL_ACCESS_STACK] = fl_stack_part(launch.stack),
                                      [FL_ACCESS_MADE] = fl_stack_part(array.allocation.made_at)}});
        tally = fl_record_tally(event.site);
    }
    if (tally && fl_map_put(&tallies, event.site, tally))
        tally->count++;
}
