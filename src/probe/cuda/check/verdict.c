/* verdict.c: says what kind of bug a blocked access is, from what lies at its addresses. */
#include "base/hash.h"
#include "probe/cuda/check/findings.h"
#include "probe/cuda/check/launch_notes.h"
#include "probe/cuda/check/pointers.h"
#include "probe/cuda/check/pools.h"
#include "record/writer.h"

enum { MOST_FRAMES = 32, NAMES_SIZE = 16384, WHOLE_WINDOW = 1 << 24 };

typedef struct {
    const fl_check_device *device;
    const fl_ptx_site *site;
    const fl_ptx_sample *sample;
    fl_access_event event;
    fl_region region;
} verdict;

static void set_bounds(verdict *v, fl_object object, fl_bounds bounds) {
    v->event.object = object;
    v->event.offset = (int64_t)(v->sample->address - bounds.start);
    v->event.size = bounds.end - bounds.start;
    v->event.known |= FL_KNOWN_OFFSET;
}

/* Bounds that are not the piece's show that the launch went by its whole allocation. */
static bool find_piece(const fl_ptx_sample *sample, uint64_t address, fl_region *found) {
    return (fl_find_captured_piece(sample->launch, address, found) ||
            fl_find_past_piece(address, sample->launch, found)) &&
           (address != sample->bounds.start ||
            sample->bounds.end <= address + found->allocation.size);
}

/* What was freed after the launch was live for it. */
static bool find_region(verdict *v, uint64_t address) {
    if (!find_piece(v->sample, address, &v->region) && !fl_find_live(address, &v->region) &&
        !fl_find_freed(address, &v->region))
        return false;
    if (v->region.allocation.freed && v->region.freed_after >= v->sample->launch) {
        v->region.allocation.freed = false;
        v->region.allocation.freed_at = NULL;
    }
    return true;
}

static bool is_inside(const fl_access_event *e) {
    return e->offset >= 0 && (uint64_t)e->offset + e->width <= e->size;
}

static fl_kind outside_or_misaligned(const verdict *v, fl_kind outside) {
    return is_inside(&v->event) && v->sample->address % v->site->align ? FL_KIND_MISALIGNED
                                                                       : outside;
}

/* Access may have been granted since the launch. Then nothing else explains why it was blocked. */
static bool was_out_of_reach(const verdict *v) {
    const fl_allocation *a = &v->region.allocation;
    return (a->space == FL_SPACE_MAPPED || (a->device >= 0 && a->device != v->device->ordinal)) &&
           is_inside(&v->event) && v->sample->address % v->site->align == 0;
}

static fl_kind judge_region(verdict *v) {
    const fl_ptx_sample *sample = v->sample;
    const fl_allocation *a = &v->region.allocation;
    fl_bounds bounds = {a->address, a->address + a->size};
    fl_region other;
    bool piece = fl_is_piece(&v->region);
    if (a->space == FL_SPACE_MAPPED && !piece && !a->freed &&
        sample->bounds.start <= bounds.start && bounds.end <= sample->bounds.end)
        bounds = sample->bounds;
    set_bounds(v, v->region.object, bounds);
    v->event.memory = a->space;
    if (a->freed)
        return FL_KIND_USE_AFTER_FREE;
    if (!fl_can_reach(v->device, &v->region) || was_out_of_reach(v))
        return FL_KIND_NON_RESIDENT;
    if (!is_inside(&v->event) &&
        (piece ? find_piece(sample, sample->address, &other) && !other.allocation.freed
               : fl_find_live(sample->address, &other)) &&
        other.allocation.address != a->address) {
        if (!fl_can_reach(v->device, &other))
            return FL_KIND_NON_RESIDENT;
        v->event.known |= FL_KNOWN_NEIGHBOUR;
    }
    return outside_or_misaligned(v, FL_KIND_OOB_GLOBAL);
}

static fl_kind judge_global(verdict *v) {
    const fl_ptx_sample *sample = v->sample;
    bool hinted = v->site->pointer != FL_PTX_NONE && sample->bounds.start &&
                  sample->bounds.start < sample->bounds.end;
    if ((hinted && find_region(v, sample->bounds.start)) || find_region(v, sample->pointer) ||
        (sample->pointer >= FL_NULL_PAGE &&
         (find_region(v, sample->address) || fl_find_near(sample->pointer, &v->region) ||
          fl_find_near(sample->address, &v->region))))
        return judge_region(v);
    v->region = (fl_region){0};
    v->event.object = FL_OBJECT_NONE;
    if (sample->pointer < FL_NULL_PAGE || sample->address < FL_NULL_PAGE)
        return FL_KIND_NULL_RESOURCE;
    if (fl_is_plain_host(v->device, sample->pointer) ||
        fl_is_plain_host(v->device, sample->address)) {
        v->event.object = FL_OBJECT_HOST;
        return FL_KIND_NON_RESIDENT;
    }
    return sample->address % v->site->align && sample->address < FL_TEXTURE_BASE
               ? FL_KIND_MISALIGNED
               : FL_KIND_OOB_GLOBAL;
}

static fl_kind judge_array(verdict *v, bool shared) {
    fl_bounds bounds = v->sample->bounds;
    if (v->site->size)
        bounds.end = bounds.start + v->site->size;
    set_bounds(v, shared ? FL_OBJECT_SHARED : FL_OBJECT_LOCAL, bounds);
    fl_kind kind = is_inside(&v->event) ? FL_KIND_MISALIGNED
                   : shared             ? FL_KIND_OOB_SHARED
                                        : FL_KIND_OOB_LOCAL;
    if (v->site->weak || v->event.size >= WHOLE_WINDOW) {
        v->event.known &= ~(uint32_t)FL_KNOWN_OFFSET;
        v->event.size = 0;
    }
    return kind;
}

static fl_kind judge_loop(verdict *v) {
    const fl_settings *settings = fl_settings_get();
    bool ended = v->sample->address == FL_WATCH_ENDED;
    v->event.subject = FL_SUBJECT_LOOP;
    v->event.order = ended ? FL_LOOP_ENDED : FL_LOOP_OVERDUE;
    v->event.elapsed_ns = ended ? settings->timeout_ns : settings->hang_after_ns;
    return FL_KIND_RUNAWAY_LOOP;
}

static fl_kind judge(verdict *v) {
    fl_state_space space = v->sample->space ? v->sample->space : v->site->space;
    if (v->site->loop)
        return judge_loop(v);
    if (fl_is_window(space))
        return judge_array(v, space == FL_IN_SHARED);
    v->event.address = v->sample->address;
    v->event.known |= FL_KNOWN_ADDRESS;
    if (fl_is_handle(space)) {
        find_region(v, fl_handle_address(space, v->sample->address));
        v->event.object = fl_handle_object(space);
        return FL_KIND_NULL_RESOURCE;
    }
    if (!v->site->exact && !v->site->variable)
        return judge_global(v);
    set_bounds(v, v->site->space == FL_IN_CONST ? FL_OBJECT_CONSTANT : FL_OBJECT_VARIABLE,
               v->sample->bounds);
    return outside_or_misaligned(v, FL_KIND_OOB_GLOBAL);
}

typedef struct {
    uint32_t positions[MOST_FRAMES][2];
    char names[NAMES_SIZE + 2 * MOST_FRAMES];
    size_t count, names_size;
} frames;

/* A name that is too long is left empty. Room is kept for the zero that ends each. */
static void add_name(frames *f, const char *name) {
    size_t room = NAMES_SIZE - FL_MIN(f->names_size, NAMES_SIZE);
    size_t size = name ? strlen(name) : 0;
    size = size < room / 4 ? size : 0;
    if (size)
        memcpy(f->names + f->names_size, name, size);
    f->names_size += size;
    f->names[f->names_size++] = 0;
}

static void list_frames(frames *f, const fl_ptx_site *site) {
    f->count = f->names_size = 0;
    for (const fl_ptx_place *place = site->place; place && f->count < MOST_FRAMES;
         place = place->caller) {
        f->positions[f->count][0] = place->line;
        f->positions[f->count++][1] = place->column;
        add_name(f, place->caller ? place->function : site->function);
        add_name(f, place->file);
    }
}

static void describe_launch(fl_access_event *e, const fl_launch_note *launch,
                            const fl_ptx_sample *sample) {
    memcpy(e->block, sample->block, sizeof e->block);
    memcpy(e->thread, sample->thread, sizeof e->thread);
    memcpy(e->grid, launch->grid, sizeof e->grid);
    memcpy(e->block_size, launch->block, sizeof e->block_size);
    for (int i = 0; i < 3; i++)
        e->invocation[i] = e->block[i] * e->block_size[i] + e->thread[i];
    e->known |= FL_KNOWN_THREAD | (launch->grid[0] ? FL_KNOWN_GRID | FL_KNOWN_INVOCATION : 0);
    e->launch = launch->nth;
    e->command_index = launch->node;
}

uint64_t fl_record_sample(const fl_variant *variant, const fl_ptx_sample *sample) {
    const fl_check_kernel *kernel = variant->kernel;
    const fl_ptx_site *site = &kernel->info->sites.items[sample->site];
    verdict v = {kernel->device,
                 site,
                 sample,
                 {.shader = kernel->identity,
                  .order = sample->launch,
                  .api = FL_API_CUDA,
                  .access = site->access,
                  .stage = FL_STAGE_KERNEL,
                  .width = site->width,
                  .instruction = site->instruction,
                  .alignment = site->align}};
    fl_aside aside = fl_step_into(kernel->device->handle);
    v.event.kind = judge(&v);
    fl_step_back(aside);
    if (site->pointer != FL_PTX_NONE && !site->loop) {
        v.event.argument = kernel->info->pointers.items[site->pointer].parameter;
        v.event.known |= FL_KNOWN_ARGUMENT;
    }
    fl_launch_note launch;
    fl_find_launch(sample->launch, &launch);
    describe_launch(&v.event, &launch, sample);
    frames f;
    list_frames(&f, site);
    /* Unrolled copies of one access share their samples. */
    uint32_t what[] = {v.event.kind, site->access, site->pointer, f.count ? 0 : sample->site};
    v.event.site = fl_hash(fl_hash(kernel->identity, what, sizeof what), f.positions,
                           f.count * sizeof *f.positions);
    v.event.site = fl_hash(v.event.site, f.names, f.names_size);
    fl_record(
        &(fl_new_event){FL_EVENT_ACCESS, .finding = true, FL_BODY(v.event),
                        .parts = {[FL_ACCESS_FUNCTION] = fl_text_part(kernel->name),
                                  [FL_ACCESS_VARIABLE] = fl_text_part(site->variable),
                                  [FL_ACCESS_BUFFER_NAME] = fl_text_part(v.region.allocation.name),
                                  [FL_ACCESS_LABEL] = fl_text_part(launch.label.text),
                                  [FL_ACCESS_STACK] = fl_stack_part(launch.stack),
                                  [FL_ACCESS_MADE] = fl_stack_part(v.region.allocation.made_at),
                                  [FL_ACCESS_FREED] = fl_stack_part(v.region.allocation.freed_at),
                                  [FL_ACCESS_CAPTURED] = fl_stack_part(launch.captured),
                                  [FL_ACCESS_FRAMES] = {f.positions, f.count * sizeof *f.positions},
                                  [FL_ACCESS_FRAME_NAMES] = {f.names, f.names_size}}});
    return v.event.site;
}
