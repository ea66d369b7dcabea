/* choices.c: describes the origins that are one of several. Needs origins. */
#include "base/hash.h"
#include "ptx/ir.h"

static fl_origin *merged(fl_origin **same, fl_origin *origin) {
    return origin && same[origin->index] ? same[origin->index] : origin;
}

/* Choices with the same key always take the same option. 0 if that cannot be said. */
static uint64_t list_options(fl_ptx_kernel *kernel, const fl_function *f, fl_origin *choice,
                             fl_origin **same) {
    const fl_value *value = choice->value;
    const fl_inst *selp = value->inst;
    uint32_t count = selp ? 2 : f->nodes[value->block].predecessors.count;
    uint64_t key = fl_hash_word(fl_hash_word(0, (uintptr_t)&f->blocks[value->block]),
                                selp ? (uintptr_t)fl_operand_value(&selp->operands[3]) : 0);
    bool known = !selp || (fl_operand_value(&selp->operands[3]) && !selp->operands[3].negated);
    for (uint32_t i = 0; i < count; i++) {
        fl_origin *option = selp                 ? fl_ptx_origin_of(f, &selp->operands[i + 1])
                            : value->incoming[i] ? value->incoming[i]->origin
                                                 : NULL;
        if (selp || value->incoming[i])
            FL_PUSH(&kernel->arena, choice->options, option);
        known &= option != NULL;
        key = fl_hash_word(key, (uintptr_t)merged(same, option));
    }
    return known ? key : 0;
}

static void note_value(fl_ptx_kernel *kernel, const fl_function *f, const fl_value *value,
                       fl_origin **same) {
    fl_origin *choice = value->origin;
    if (!choice || choice->kind != FL_ORIGIN_CHOICE || choice->value != value)
        return;
    uint64_t key = list_options(kernel, f, choice, same);
    same[choice->index] = fl_map_get(&kernel->names, key);
    if (key && !same[choice->index])
        fl_ptx_set_name(kernel, key, choice);
}

/* An unrolled loop over one of two buffers makes the same choice for each of its addresses, and
 * each would take six registers. */
static void merge_choices(fl_ptx_kernel *kernel, fl_function *f) {
    fl_origin **same = FL_NEW(&kernel->arena, fl_origin *, f->origins.count);
    FL_EACH (value, f->ordered)
        note_value(kernel, f, *value, same);
    FL_EACH (value, f->values)
        (*value)->origin = merged(same, (*value)->origin);
    FL_EACH (origin, f->origins)
        FL_EACH (option, (*origin)->options)
            *option = merged(same, *option);
}

void fl_ptx_inherit_from_options(const fl_function *f) {
    for (bool changed = true; changed;) {
        changed = false;
        FL_EACH (each, f->origins) {
            fl_origin *origin = *each;
            FL_EACH (option, origin->options) {
                static const fl_origin number = {.open = true};
                const fl_origin *from = *option ? *option : &number;
                changed |= (from->open && !origin->open) ||
                           (from->arguments & ~origin->arguments) ||
                           (origin->only_variables && !from->only_variables) ||
                           (origin->only_parameters && !from->only_parameters);
                origin->open |= from->open;
                origin->arguments |= from->arguments;
                origin->only_variables &= from->only_variables;
                origin->only_parameters &= from->only_parameters;
            }
        }
    }
}

/* In a walk along links, each pointer is loaded through the one before, and they mostly lie in one
 * allocation. Marks the origins on the way from `origin` back to `head`. */
static bool leads_back(const fl_function *f, fl_origin *origin, const fl_origin *head,
                       int *budget) {
    if (!origin || origin == head || origin->walk || !origin->open || !origin->value ||
        --*budget < 0)
        return origin && (origin == head || origin->walk == head);
    const fl_inst *load = origin->kind == FL_ORIGIN_OPAQUE ? origin->value->inst : NULL;
    bool linked = load && load->access_count &&
                  leads_back(f, fl_ptx_origin_of(f, f->accesses.items[load->first_access].address),
                             head, budget);
    FL_EACH (option, origin->options)
        linked |= leads_back(f, *option, head, budget);
    if (linked)
        origin->walk = head;
    return linked;
}

static void find_walks(const fl_function *f) {
    FL_EACH (head, f->origins) {
        int budget = 64;
        FL_EACH (option, (*head)->options)
            if (!(*head)->walk && (*head)->open && !(*head)->value->inst)
                leads_back(f, *option, *head, &budget);
    }
}

fl_origins fl_ptx_mark_options(fl_arena *arena, fl_origin *root, bool *seen) {
    fl_origins work = {0};
    fl_origins marked = {0};
    for (fl_origin *origin = root; origin; origin = work.count ? work.items[--work.count] : NULL) {
        if (seen[origin->index])
            continue;
        seen[origin->index] = true;
        FL_PUSH(arena, marked, origin);
        FL_EACH (option, origin->options)
            if (*option)
                FL_PUSH(arena, work, *option);
    }
    return marked;
}

void fl_ptx_find_choices(fl_ptx_kernel *kernel, fl_function *f) {
    merge_choices(kernel, f);
    fl_ptx_inherit_from_options(f);
    find_walks(f);
}
