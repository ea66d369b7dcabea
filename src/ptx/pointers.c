/* pointers.c: gives each site its origin, and lists the parameters that the host must find bounds
 * for. Needs choices. */
#include "ptx/ir.h"

/* Asks the host for the bounds of each parameter that the origin may be. */
static void enlist(fl_ptx_kernel *kernel, fl_origin *root, fl_state_space space, bool direct,
                   bool *seen) {
    fl_ptx_info *info = &kernel->info;
    fl_origins options = fl_ptx_mark_options(&kernel->arena, root, seen);
    FL_EACH (each, options) {
        fl_origin *origin = *each;
        if (origin->kind != FL_ORIGIN_PARAMETER)
            continue;
        origin->pointer = info->pointers.count;
        origin->arguments = fl_pointer_bit(origin->pointer);
        FL_PUSH(&kernel->arena, info->pointers,
                (fl_ptx_pointer){origin->symbol->offset + (uint32_t)origin->offset,
                                 origin->symbol->position - 1, space, direct});
    }
}

/* A loop that polls memory may be waiting for another block, or for the host. */
static void note_polling(fl_ptx_kernel *kernel, const fl_function *f, const fl_access *access) {
    const fl_inst *inst = access->inst;
    const fl_ptx_site *site = &kernel->info.sites.items[access->site];
    const fl_loop *loop = f->blocks[inst->block].loop;
    const fl_token *result = inst->op == FL_OP_ATOM ? inst->operands[0].base : NULL;
    bool fresh = fl_ptx_has(inst, "volatile acquire relaxed cv cg cas exch ") ||
                 (result && result->value && result->value->used);
    if (!loop || !fresh || fl_is_window(access->space) || site->access == FL_ACCESS_WRITE)
        return;
    kernel->info.polls = true;
    if (site->pointer != FL_PTX_NONE)
        kernel->info.sites.items[loop->site].pointer = site->pointer;
}

static void describe_access(fl_ptx_kernel *kernel, const fl_function *f, fl_access *access,
                            bool *seen) {
    fl_ptx_site *site = &kernel->info.sites.items[access->site];
    const fl_value *address = fl_operand_value(access->address);
    fl_origin *origin = fl_ptx_origin_of(f, access->address);
    access->loose = address && address->loose;
    if (origin && fl_is_window(access->space) &&
        (access->loose || !(origin->only_variables || origin->kind == FL_ORIGIN_ARGUMENT)))
        origin = NULL;
    bool handle = fl_is_handle(access->space);
    access->origin = origin;
    access->exact = origin ? origin->only_variables && !access->loose : fl_is_window(access->space);
    site->exact = access->exact;
    site->align = access->align;
    site->size = origin && origin->kind == FL_ORIGIN_VARIABLE ? origin->size : 0;
    if (origin)
        enlist(kernel, origin, handle ? access->space : FL_IN_GLOBAL, true, seen);
    site->pointer = origin ? origin->pointer : FL_PTX_NONE;
    if (origin && origin->kind == FL_ORIGIN_VARIABLE && origin->symbol->space != FL_IN_LOCAL) {
        site->variable = origin->symbol->name;
        site->space = origin->symbol->space;
    }
    note_polling(kernel, f, access);
    const fl_inst *source = origin && origin->kind == FL_ORIGIN_OPAQUE ? origin->value->inst : NULL;
    site->weak = !handle && (!origin || access->loose ||
                             (source && source->op > FL_OP_MOV && source->op <= FL_OP_SELP));
}

void fl_ptx_find_pointers(fl_ptx_kernel *kernel, fl_function *f) {
    bool *seen = FL_NEW(&kernel->arena, bool, f->origins.count);
    FL_EACH (access, f->accesses)
        describe_access(kernel, f, access, seen);
    fl_ptx_inherit_from_options(f);
    FL_EACH (access, f->accesses)
        if (access->origin && access->origin->only_parameters)
            kernel->info.sites.items[access->site].arguments = access->origin->arguments;
    FL_EACH (argument, f->passed)
        enlist(kernel, fl_ptx_origin_of(f, *argument), FL_IN_GLOBAL, false, seen);
}
