/* entry_point.c: keeps one entry point, with its execution modes and the functions that it calls.
 */
#include <string.h>

#include "spirv/passes.h"

static void keep_function(fl_spv_module *m, fl_spv_function *function, unsigned depth);

static void follow_call(fl_spv_module *m, fl_spv_inst *inst, void *context) {
    const unsigned *depth = context;
    /* A function is also named by the callbacks of cooperative matrix instructions. */
    FL_SPV_EACH_ID (id, inst) {
        if (*id < m->ids.count && m->ids.items[*id] && m->ids.items[*id]->function &&
            !fl_spv_is_extended(m, inst, ""))
            keep_function(m, fl_spv_function_of(m, *id), *depth + 1);
    }
}

/* An odd stamp marks a function that is being walked, so meeting one is recursion. */
static void keep_function(fl_spv_module *m, fl_spv_function *function, unsigned depth) {
    fl_spv_check_depth(m, depth);
    if (function->stamp == 2 * m->stamp + 1)
        fl_spv_damaged(m);
    if (function->stamp == 2 * m->stamp)
        return;
    function->stamp = 2 * m->stamp + 1;
    fl_spv_visit_function(m, function, follow_call, &depth);
    function->stamp = 2 * m->stamp;
    fl_spv_append_function(m, function);
}

void fl_spv_drop_dead_functions(fl_spv_module *m) {
    m->stamp++;
    m->functions = m->last_function = NULL;
    keep_function(m, m->entry, 0);
}

void fl_spv_keep_entry_point(fl_spv_module *m) {
    const fl_spv_inst *entry = m->entry_points.first;
    while (entry && (entry->args[0] != m->options->model ||
                     strcmp(fl_spv_string(m, entry, 2), m->options->entry_point) != 0))
        entry = entry->next;
    if (!entry)
        fl_spv_fail(m, "the SPIR-V has no such entry point");
    m->entry = fl_spv_function_of(m, entry->args[1]);
    for (uint32_t i = 3; i < entry->count; i++)
        if (entry->is_id[i])
            FL_PUSH(m->arena, m->interface, entry->args[i]);
    FL_SPV_EACH_INST (mode, &m->modes)
        if (mode->args[0] != entry->args[1])
            fl_spv_remove(mode);
    fl_spv_drop_dead_functions(m);
}
