/* A proof takes microseconds, so its result is kept for each set of inputs. A short kernel whose
 * inputs keep changing runs with every check instead, which then costs less than proving it. */
#include "probe/cuda/check/plan.h"

#include <stdlib.h>

#include "base/hash.h"
#include "probe/common/stall.h"
#include "probe/cuda/check/arguments.h"
#include "probe/cuda/check/attributes.h"
#include "probe/cuda/check/pointers.h"
#include "probe/cuda/check/pools.h"
#include "probe/cuda/check/stack.h"
#include "probe/cuda/check/variants.h"

enum {
    PLAN_SLOTS = 256,
    FREE_PROOFS = 64,
    CREDIT_NS = 300,        /* that each launch may spend on proofs */
    INSTRUCTIONS_A_NS = 25, /* that one multiprocessor runs, roughly */
    ROUND_NS = 200,         /* that a round of a loop takes, with its loads */
};

typedef struct {
    uint64_t key;
    uint64_t version; /* of the regions */
    fl_variant *variant;
    bool proved;  /* or else it has every check */
    bool rebound; /* its arguments are not what the pointers alone give */
    fl_ptx_argument arguments[];
} plan;

typedef struct {
    uint64_t pointer, version;
    fl_pointer_facts facts;
} judged;

typedef struct fl_plans {
    fl_arena arena;
    plan *slots[PLAN_SLOTS];
    judged *pointers;
    fl_bounds *bounds;
    fl_ptx_proof proof;
    uint64_t proofs, proof_ns;
    int64_t credit_ns;
    fl_variant *full; /* with every check, for launches of the shape and binding in `full_shape` */
    uint64_t full_shape;
    uint64_t node_version;
} plans;

plans *fl_new_plans(const fl_ptx_info *info) {
    plans *p = calloc(1, sizeof *p);
    if (p && (p->pointers = FL_NEW(&p->arena, judged, info->pointers.count)) &&
        (p->bounds = FL_NEW(&p->arena, fl_bounds, info->pointers.count)) &&
        (p->proof.needs = FL_NEW(&p->arena, uint8_t, info->sites.count)) &&
        (p->proof.lowest = FL_NEW(&p->arena, uint64_t, info->pointers.count)))
        return p;
    fl_free_plans(p);
    return NULL;
}

void fl_free_plans(plans *p) {
    if (p)
        fl_arena_release(&p->arena);
    free(p);
}

typedef struct {
    fl_check_kernel *kernel;
    const fl_cuda_launch *launch;
    const char *flat;
    const fl_region *captured;
    plan *plan;
} planner;

static fl_pointer_facts judge_handle(fl_state_space space, uint64_t handle) {
    fl_region region;
    bool live = fl_find_live(fl_handle_address(space, handle), &region) &&
                region.object != FL_OBJECT_ALLOCATION;
    return (fl_pointer_facts){{live ? (fl_bounds){handle, handle + 1} : FL_NO_BOUNDS}};
}

static bool find_piece(const planner *pl, uint32_t index, uint64_t address, fl_region *piece) {
    const fl_allocation *then = pl->captured ? &pl->captured[index].allocation : NULL;
    if (!then || address - then->address >= then->size)
        return fl_find_piece(address, then ? FL_FOR_REPLAY : FL_FOR_LAUNCH, piece);
    bool lives = fl_find_live(address, piece);
    *piece = pl->captured[index];
    return lives;
}

/* A framework hands its own kernels views, and never a pointer that was moved out of its array. */
static FL_HOT fl_pointer_facts judge_address(const planner *pl, uint32_t index, uint64_t address) {
    fl_region piece;
    if (!find_piece(pl, index, address, &piece))
        return fl_judge_pointer(pl->kernel->device, address);
    fl_pointer_facts facts = fl_judge_in_piece(pl->kernel->device, address, &piece);
    if (piece.object != FL_OBJECT_PIECE && !fl_source_is_built_in(pl->kernel->source) &&
        address - piece.allocation.address < piece.allocation.size)
        facts.argument.flags = FL_RANGE_BINDS_UP | FL_RANGE_BINDS_DOWN;
    return facts;
}

static FL_HOT const fl_pointer_facts *facts_of(const planner *pl, uint32_t index) {
    const fl_ptx_pointer *pointer = &pl->kernel->info->pointers.items[index];
    judged *known = &pl->kernel->plans->pointers[index];
    uint64_t value = fl_pointer_in(pl->flat, pointer);
    if (known->pointer != value || known->version != pl->plan->version)
        *known = (judged){value, pl->plan->version,
                          pointer->space == FL_IN_GLOBAL ? judge_address(pl, index, value)
                                                         : judge_handle(pointer->space, value)};
    known->facts.argument.pointer = value;
    return &known->facts;
}

/* Returns whether any differ from what the plan had. */
static bool find_arguments(const planner *pl) {
    bool changed = false;
    for (uint32_t i = 0; i < pl->kernel->info->pointers.count; i++) {
        const fl_ptx_argument *argument = &facts_of(pl, i)->argument;
        changed |= memcmp(&pl->plan->arguments[i], argument, sizeof *argument) != 0;
        pl->plan->arguments[i] = *argument;
    }
    return changed;
}

/* An unknown pointer gets no bounds here, so that the proof tells where it leads. */
static void prove(const planner *pl, bool probing) {
    const fl_cuda_launch *launch = pl->launch;
    plans *p = pl->kernel->plans;
    fl_ptx_launch known = {.dynamic_shared = (uint32_t)launch->shared_bytes, pl->flat, p->bounds};
    memcpy(known.grid, launch->grid, sizeof known.grid);
    memcpy(known.block, launch->block, sizeof known.block);
    for (uint32_t i = 0; i < pl->kernel->info->pointers.count; i++)
        p->bounds[i] =
            probing && facts_of(pl, i)->unknown ? FL_NO_BOUNDS : pl->plan->arguments[i].bounds;
    fl_ptx_prove(pl->kernel->analysis, &known, &p->proof);
}

/* A pointer that was moved far outside its allocation is given the one that its accesses reach. */
static bool rebind(const planner *pl) {
    const fl_ptx_info *info = pl->kernel->info;
    bool again = false;
    for (uint32_t i = 0; i < info->pointers.count; i++) {
        fl_ptx_argument *argument = &pl->plan->arguments[i];
        uint64_t lowest = pl->kernel->plans->proof.lowest[i];
        bool unknown = facts_of(pl, i)->unknown;
        again |= unknown;
        if (argument->flags || lowest == UINT64_MAX ||
            info->pointers.items[i].space != FL_IN_GLOBAL ||
            (!unknown && lowest >= argument->bounds.start && lowest < argument->bounds.end))
            continue;
        fl_region region;
        if (!fl_find_live(lowest, &region))
            continue;
        fl_pointer_facts reached = judge_address(pl, i, lowest);
        if (reached.placed) {
            argument->bounds = reached.argument.bounds;
            again = pl->plan->rebound = true;
        }
    }
    return again;
}

static void find_needs(const planner *pl) {
    plans *p = pl->kernel->plans;
    uint64_t start = fl_now_ns();
    prove(pl, true);
    if (rebind(pl))
        prove(pl, false);
    uint64_t took = fl_now_ns() - start;
    p->proof_ns = p->proofs++ ? FL_MIN(took, 2 * p->proof_ns) : took;
    p->credit_ns -= p->proofs > FREE_PROOFS ? (int64_t)p->proof_ns : 0;
}

/* A proof is free if the device will be busy for longer. */
static bool can_afford_proof(const planner *pl) {
    const plans *p = pl->kernel->plans;
    const fl_cuda_launch *launch = pl->launch;
    if (p->proofs < FREE_PROOFS || p->credit_ns >= 0)
        return true;
    double threads = 1;
    for (int i = 0; i < 3; i++)
        threads *= (double)launch->grid[i] * launch->block[i];
    double rounds = (double)p->proof.iterations;
    double work = threads * rounds * pl->kernel->info->instructions / INSTRUCTIONS_A_NS /
                  FL_MAX(pl->kernel->device->processors, 1);
    return work + rounds * ROUND_NS > (double)p->proof_ns;
}

/* Work that waits on the host is not hung. Returns whether any check is left. */
static bool settle_needs(const planner *pl, uint8_t *needs) {
    const fl_ptx_info *info = pl->kernel->info;
    bool any = false;
    uint64_t unbound = 0;
    for (uint32_t i = 0; i < info->pointers.count; i++)
        if (pl->plan->arguments[i].flags != (FL_RANGE_BINDS_UP | FL_RANGE_BINDS_DOWN))
            unbound |= fl_pointer_bit(i);
    for (uint32_t i = 0; i < info->sites.count; i++) {
        const fl_ptx_site *site = &info->sites.items[i];
        if (site->loop && site->pointer != FL_PTX_NONE && facts_of(pl, site->pointer)->host_side)
            needs[i] = 0;
        if ((site->arguments & unbound) && (needs[i] & FL_NEED_BOUNDS))
            needs[i] |= FL_NEED_SEARCH;
        any |= needs[i];
    }
    return any;
}

static uint64_t shape_of(const fl_cuda_launch *launch, bool with_grid) {
    uint64_t key = fl_hash(launch->shared_bytes << 1 | launch->cooperative, launch->block,
                           sizeof launch->block);
    return with_grid ? fl_hash(key, launch->grid, sizeof launch->grid) : key;
}

static fl_variant *find_variant(const planner *pl) {
    fl_check_kernel *kernel = pl->kernel;
    plans *p = kernel->plans;
    bool full = !pl->plan->proved;
    uint64_t shape = shape_of(pl->launch, pl->launch->cooperative || kernel->info->polls);
    for (uint32_t i = 0; i < kernel->info->pointers.count; i++)
        shape = fl_hash_word(shape, pl->plan->arguments[i].flags);
    if (full && p->full && p->full_shape == shape && !kernel->info->polls)
        return p->full;
    if (full)
        memset(p->proof.needs, FL_NEED_BOTH, kernel->info->sites.count);
    if (!settle_needs(pl, p->proof.needs))
        return NULL;
    fl_note_needs(kernel, p->proof.needs);
    fl_variant *variant = fl_variant_for(kernel, p->proof.needs, pl->launch);
    if (full) {
        p->full = variant;
        p->full_shape = shape;
    }
    return variant;
}

static void make_plan(const planner *pl) {
    const fl_ptx_info *info = pl->kernel->info;
    plan *made = pl->plan;
    made->rebound = false;
    made->proved = pl->captured || can_afford_proof(pl);
    if (made->proved)
        find_needs(pl);
    made->variant = find_variant(pl);
    for (uint32_t i = 0; i < info->pointers.count; i++) {
        const fl_ptx_argument *argument = &made->arguments[i];
        if (!argument->bounds.start && info->pointers.items[i].direct &&
            info->pointers.items[i].space == FL_IN_GLOBAL)
            fl_note_weakness(pl->kernel,
                             "an argument points to memory that was not seen being allocated");
    }
}

/* The driver refuses these, and must refuse the original. */
static bool is_bad_shape(const fl_check_kernel *kernel, const fl_cuda_launch *launch) {
    uint64_t threads = 1;
    for (int i = 0; i < 3; i++) {
        if (!launch->grid[i] || !launch->block[i] || launch->block[i] > kernel->most_threads)
            return true;
        threads *= launch->block[i];
    }
    return threads > kernel->most_threads;
}

static const plan *find_plan(planner *pl) {
    const fl_ptx_info *info = pl->kernel->info;
    plans *p = pl->kernel->plans;
    uint64_t key = shape_of(pl->launch, true);
    FL_EACH (input, info->inputs)
        key = fl_hash(key, pl->flat + input->offset, input->size);
    plan **slot = &p->slots[key % PLAN_SLOTS];
    if (!*slot &&
        !(*slot = fl_arena_alloc(&p->arena, 1,
                                 sizeof(plan) + info->pointers.count * sizeof(fl_ptx_argument))))
        return NULL;
    plan *known = pl->plan = *slot;
    p->credit_ns = FL_MIN(p->credit_ns + CREDIT_NS, 1000000);
    /* What a node was given holds for that node alone. */
    uint64_t version =
        pl->captured ? --p->node_version : fl_regions_version() + fl_pools_version() + 1;
    bool usable = known->key == key && (known->proved || !(pl->captured || p->credit_ns >= 0));
    if (usable && known->version == version)
        return known;
    if (is_bad_shape(pl->kernel, pl->launch))
        return NULL;
    known->key = key;
    known->version = version;
    if (find_arguments(pl) || !usable || known->rebound)
        make_plan(pl);
    return known;
}

FL_HOT fl_variant *fl_plan_launch(fl_check_kernel *kernel, const fl_cuda_launch *launch,
                                  const char *flat, const fl_region *captured,
                                  fl_ptx_context *context) {
    pthread_mutex_lock(&kernel->lock);
    const plan *chosen = find_plan(&(planner){kernel, launch, flat, captured});
    fl_variant *variant =
        chosen && chosen->variant && fl_stack_suffices(kernel) ? chosen->variant : NULL;
    if (variant) {
        fl_copy_attributes(variant);
        *context = (fl_ptx_context){0};
        memcpy(context->arguments, chosen->arguments,
               kernel->info->pointers.count * sizeof(fl_ptx_argument));
    }
    pthread_mutex_unlock(&kernel->lock);
    return variant;
}
