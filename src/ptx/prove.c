/* prove.c: removes the checks that cannot fail in one launch. The grid, the scalar arguments and
 * the sizes are known; whatever is loaded from memory may be anything. */
#include "ptx/prover.h"

enum { FUEL = 50000, FUEL_PER_INSTRUCTION = 200, MOST_MEMORY = 256 << 20 };

static uint64_t size_of(const fl_prover *p, const fl_origin *variable) {
    return variable->symbol->size ? variable->size : p->launch->dynamic_shared;
}

static bool stays_in_variable(fl_prover *p, const fl_access *access, const fl_form *address,
                              fl_point at) {
    const fl_origin *origin = access->origin;
    const fl_symbol *variable = origin->symbol;
    bool generic = access->space == FL_IN_GENERIC;
    if (!generic && access->space != variable->space)
        return false;
    const fl_form *start =
        fl_form_wrapping(p->arena, 1, fl_address_of(p, variable), generic,
                         fl_window_of(p, variable->space), (int64_t)origin->offset);
    const fl_form *offset = fl_form_wrapping(p->arena, 1, address, -1, start, 0);
    const fl_value *value = fl_operand_value(access->address);
    return offset && fl_fits(p, fl_form_reduce(p->arena, offset, value ? value->reg->bits : 64),
                             (fl_interval){0, (fl_wide)size_of(p, origin) - access->width}, at);
}

static bool stays_in_argument(fl_prover *p, const fl_access *access, const fl_form *address,
                              fl_point at, fl_ptx_proof *proof) {
    uint32_t pointer = access->origin->pointer;
    fl_bounds bounds = p->launch->bounds[pointer];
    if (fl_fits(p, address, (fl_interval){bounds.start, (fl_wide)bounds.end - access->width}, at))
        return true;
    fl_wide lowest = fl_range_at(p, address, at).low;
    if (lowest > 0 && lowest < proof->lowest[pointer])
        proof->lowest[pointer] = (uint64_t)lowest;
    return false;
}

static uint8_t needs_of(fl_prover *p, const fl_access *access, fl_ptx_proof *proof) {
    const fl_inst *inst = access->inst;
    fl_path path = *fl_path_at(p, (fl_point){inst->block});
    if (inst->guard.count)
        path = fl_assume(p, path, &inst->guard, true, inst->block, NULL);
    if (path.dead)
        return 0;
    fl_point at = {inst->block, &path};
    const fl_form *address = fl_form_of_operand(p, access->address, inst->block);
    if (access->stride)
        address = fl_form_wrapping(p->arena, 1, address, access->steps,
                                   fl_number_of(p, access->stride, (fl_type){32, 's'}, at), 0);
    if (!address)
        return FL_NEED_BOTH;
    const fl_origin *origin = access->origin;
    bool inside = false;
    if (origin && origin->kind == FL_ORIGIN_VARIABLE)
        inside = stays_in_variable(p, access, address, at);
    else if (origin && origin->kind == FL_ORIGIN_PARAMETER)
        inside = stays_in_argument(p, access, address, at, proof);
    /* Where not even offset 0 fits, the farthest offset cannot tell whether there was an access. */
    if (origin && origin->kind == FL_ORIGIN_VARIABLE && size_of(p, origin) < access->width)
        return FL_NEED_BOTH;
    return (inside ? 0 : FL_NEED_BOUNDS) |
           (fl_form_alignment(address) >= access->align ? 0 : FL_NEED_ALIGNMENT);
}

/* A loop is small if its rounds, times those of the unwatched loops inside it, are few. */
static void prove_loops(fl_prover *p, fl_ptx_proof *proof) {
    uint64_t *inner = FL_NEW(p->arena, uint64_t, p->f->loops.count);
    FL_EACH (each, p->f->loops) {
        const fl_loop *loop = *each;
        bool dead = fl_path_at(p, (fl_point){loop->header})->dead;
        uint64_t trips = dead ? 0 : fl_solve_loop(p, loop)->trips;
        uint64_t total = (FL_MIN(trips, FL_PTX_SMALL_LOOP) + 1) * FL_MAX(inner[loop->index], 1);
        bool small = total < FL_PTX_SMALL_LOOP;
        proof->needs[loop->site] = small ? 0 : FL_NEED_BOUNDS;
        if (trips != FL_UNBOUNDED)
            proof->iterations = FL_MAX(proof->iterations, total);
        if (small && loop->parent)
            inner[loop->parent->index] = FL_MAX(inner[loop->parent->index], total);
    }
}

typedef struct {
    fl_prover *p;
    const fl_loop *loop;
    fl_ptx_proof *proof;
    const uint8_t *known; /* by access: what it is known to need at most */
    uint8_t *found;       /* what it needed in the rounds so far */
} replay;

static void refine(fl_prover *p, const fl_loop *outer, fl_ptx_proof *proof, uint8_t *needs);

static void prove_round(void *context) {
    const replay *r = context;
    const fl_function *f = r->p->f;
    uint8_t *needs = FL_NEW(r->p->arena, uint8_t, f->accesses.count);
    for (uint32_t i = 0; i < f->accesses.count; i++)
        if ((r->known[i] & ~r->found[i]) &&
            fl_ptx_in_loop(f, f->accesses.items[i].inst->block, r->loop))
            needs[i] = r->known[i] & needs_of(r->p, &f->accesses.items[i], r->proof);
    refine(r->p, r->loop, r->proof, needs);
    for (uint32_t i = 0; i < f->accesses.count; i++)
        r->found[i] |= needs[i];
}

/* A stride that doubles or halves is a constant in each round, which proves more than its range
 * does. Lowers `needs`, by access, for the loops right inside `outer`. */
static void refine(fl_prover *p, const fl_loop *outer, fl_ptx_proof *proof, uint8_t *needs) {
    const fl_function *f = p->f;
    FL_EACH (loop, f->loops) {
        bool wanted = false;
        for (uint32_t i = 0;
             (*loop)->parent == outer && p->fuel > 0 && !wanted && i < f->accesses.count; i++)
            wanted = needs[i] && fl_ptx_in_loop(f, f->accesses.items[i].inst->block, *loop);
        if (!wanted)
            continue;
        if (!fl_solve_loop(p, *loop)->simulated) {
            refine(p, *loop, proof, needs);
            continue;
        }
        replay r = {p, *loop, proof, needs, FL_NEW(p->arena, uint8_t, f->accesses.count)};
        if (fl_visit_rounds(p, *loop, prove_round, &r))
            for (uint32_t i = 0; i < f->accesses.count; i++)
                if (fl_ptx_in_loop(f, f->accesses.items[i].inst->block, *loop))
                    needs[i] = r.found[i];
    }
}

static void prove_function(fl_arena *arena, const fl_function *f, const fl_ptx_launch *launch,
                           fl_ptx_proof *proof) {
    fl_prover p = {arena,
                   f,
                   launch,
                   FL_NEW(arena, const void *, f->values.count),
                   FL_NEW(arena, const void *, 2 * (size_t)f->values.count),
                   FL_NEW(arena, const void *, f->block_count),
                   FL_NEW(arena, const void *, f->loops.count),
                   .fuel = FUEL + (int64_t)FUEL_PER_INSTRUCTION * f->insts.count};
    /* In this order, most of what a block needs is known already, so recursion stays shallow. */
    FL_EACH (block, f->order) {
        fl_path_at(&p, (fl_point){*block});
        FL_EACH_INST (inst, f, *block) {
            for (uint32_t j = 0; j < inst->access_count; j++) {
                const fl_access *access = &f->accesses.items[inst->first_access + j];
                proof->needs[access->site] = needs_of(&p, access, proof);
            }
        }
    }
    prove_loops(&p, proof);
    uint8_t *needs = FL_NEW(arena, uint8_t, f->accesses.count);
    for (uint32_t i = 0; i < f->accesses.count; i++)
        needs[i] = proof->needs[f->accesses.items[i].site];
    refine(&p, NULL, proof, needs);
    for (uint32_t i = 0; i < f->accesses.count; i++)
        proof->needs[f->accesses.items[i].site] = needs[i];
}

static void prove_all(fl_arena *arena, const fl_ptx_kernel *kernel, const fl_ptx_launch *launch,
                      fl_ptx_proof *proof) {
    jmp_buf exhausted;
    arena->exhausted = &exhausted;
    if (!setjmp(exhausted))
        FL_EACH (f, kernel->functions)
            prove_function(arena, *f, launch, proof);
    arena->exhausted = NULL;
}

void fl_ptx_prove(const fl_ptx_kernel *kernel, const fl_ptx_launch *launch, fl_ptx_proof *proof) {
    const fl_ptx_info *info = &kernel->info;
    for (uint32_t i = 0; i < info->sites.count; i++)
        proof->needs[i] = info->sites.items[i].loop ? FL_NEED_BOUNDS : FL_NEED_BOTH;
    for (uint32_t i = 0; i < info->pointers.count; i++)
        proof->lowest[i] = UINT64_MAX;
    proof->iterations = 1;
    fl_arena arena = {.limit = MOST_MEMORY};
    prove_all(&arena, kernel, launch, proof);
    fl_arena_release(&arena);
}
