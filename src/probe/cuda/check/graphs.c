/* graphs.c: checks the kernels of a graph as it is launched, since memory may have been freed
 * since it was built. The program's graph is never changed: only the executable one gets variants,
 * anew whenever the regions have changed. */
#include <stdlib.h>
#include <utlist.h>

#include "probe/cuda/check/arguments.h"
#include "probe/cuda/check/findings.h"
#include "probe/cuda/check/graph_nodes.h"
#include "probe/cuda/check/launch_notes.h"
#include "probe/cuda/check/plan.h"
#include "probe/cuda/check/tables.h"

typedef struct executable {
    struct executable *prev, *next;
    CUgraphExec handle;
    CUgraph graph;
    bool graph_destroyed; /* by the program: its nodes are needed, so that has been put off */
    fl_survey survey;
    uint64_t version;      /* of the regions, plus one, when it was last planned */
    fl_ptx_context *table; /* that its nodes were given */
    bool searches;
    bool planned; /* all of its nodes */
    fl_launch_note last_launch;
} executable;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static executable *executables;
static fl_map by_handle;

static void forget(executable *e) {
    bool shared = false;
    DL_DELETE(executables, e);
    fl_map_take(&by_handle, (uintptr_t)e->handle);
    for (const executable *other = executables; other; other = other->next)
        shared |= other->graph == e->graph;
    if (e->graph_destroyed && !shared)
        FL_CU(cuGraphDestroy, e->graph);
    fl_survey_release(&e->survey);
    free(e->table);
    free(e);
}

static void follow(CUgraphExec handle, CUgraph graph, unsigned long long flags) {
    if (flags & CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH) {
        fl_note_gap("a graph that can be launched from the device is not checked");
        return;
    }
    executable *e = calloc(1, sizeof *e);
    if (!e || !(e->table = calloc(1, sizeof *e->table))) {
        free(e);
        return;
    }
    e->handle = handle;
    e->graph = graph;
    fl_survey_graph(&e->survey, graph);
    pthread_mutex_lock(&lock);
    executable *stale = fl_map_get(&by_handle, (uintptr_t)handle);
    if (stale) {
        stale->graph_destroyed = false;
        forget(stale);
    }
    DL_APPEND(executables, e);
    fl_map_put(&by_handle, (uintptr_t)handle, e);
    pthread_mutex_unlock(&lock);
}

#define INSTANTIATE_HOOK(layer, name, flags) \
    FL_CUDA_AFTER_HOOK(layer, name, !result, follow(*phGraphExec, hGraph, flags))
INSTANTIATE_HOOK(check_graphs, cuGraphInstantiate, 0)
INSTANTIATE_HOOK(check_graphs, cuGraphInstantiate_v2, 0)
INSTANTIATE_HOOK(check_graphs, cuGraphInstantiateWithFlags, flags)
INSTANTIATE_HOOK(check_graphs, cuGraphInstantiateWithParams, instantiateParams->flags)

/* Gives a node a variant with its context, or else the original. */
static bool update_node(const executable *e, const fl_node *n, const fl_ptx_info *info,
                        const fl_variant *variant, fl_ptx_context *context) {
    void *list[info->parameters.count + 1];
    CUDA_KERNEL_NODE_PARAMS params = n->params;
    fl_list_arguments(info, n->flat, context, list);
    params.kernelParams = list;
    if (variant) {
        params.func = variant->function;
        params.kern = NULL;
    }
    return !(fl_cuda_driver.cuGraphExecKernelNodeSetParams_v2
                 ? FL_CU(cuGraphExecKernelNodeSetParams_v2, e->handle, n->handle, &params)
                 : FL_CU(cuGraphExecKernelNodeSetParams, e->handle, n->handle,
                         (CUDA_KERNEL_NODE_PARAMS_v1 *)&params));
}

static void abandon_node(const executable *e, fl_node *n, const char *reason) {
    const fl_check_kernel *kernel = n->flat ? fl_node_kernel(n) : NULL;
    if (kernel && n->id)
        update_node(e, n, kernel->info, NULL, NULL);
    if (kernel)
        fl_note_weakness(kernel, reason);
    fl_node_drop_arguments(n);
    n->id = 0;
}

static void plan_node(executable *e, fl_node *n, fl_check_device *device, CUstream stream,
                      fl_cuda_lane *lane) {
    fl_check_kernel *kernel = n->flat ? fl_node_kernel(n) : NULL;
    if (!kernel)
        return;
    uint64_t room[fl_context_size(kernel->info) / sizeof(uint64_t)];
    fl_ptx_context *context = (fl_ptx_context *)room;
    fl_cuda_launch launch = fl_node_launch(&n->params, n->cooperative);
    const fl_variant *variant = fl_plan_launch(kernel, &launch, n->flat, n->pieces->items, context);
    n->searches = variant && variant->searches;
    if (!variant && !n->id)
        return;
    bool ready = true;
    if (n->searches) {
        ready = kernel->device == device &&
                (e->searches || fl_use_table(device, stream, lane, e->table));
        e->searches |= ready;
        *context = *e->table;
    }
    context->launch = variant ? fl_new_launch_id() : 0;
    if (ready && update_node(e, n, kernel->info, variant, context))
        n->id = context->launch;
    else
        abandon_node(e, n, "the driver cannot put its checked code into a graph");
}

static void prepare(executable *e, CUstream stream) {
    fl_cuda_lane *lane;
    fl_check_device *device = fl_device_for_stream(stream, &lane);
    if (!device)
        return;
    uint64_t version = fl_regions_version() + 1;
    uint64_t table = e->table->ranges;
    uint64_t half_count = e->table->half_count;
    fl_describe_launch(&e->last_launch, lane);
    bool same_regions = e->version == version;
    bool same_table =
        !e->searches || (fl_use_table(device, stream, lane, e->table) &&
                         e->table->ranges == table && e->table->half_count == half_count);
    if (same_regions && same_table && e->planned)
        return;
    fl_aside aside = fl_step_aside();
    e->version = version;
    e->searches &= same_regions && same_table;
    e->planned = true;
    FL_EACH (n, e->survey.nodes) {
        if (!same_regions || !n->planned || (n->searches && !same_table))
            plan_node(e, n, device, stream, lane);
        n->planned = true;
    }
    fl_step_back(aside);
}

/* Takes the lock, and returns what is known of an executable graph, or NULL. */
static executable *enter(CUgraphExec handle) {
    pthread_mutex_lock(&lock);
    return fl_map_get(&by_handle, (uintptr_t)handle);
}

static CUresult leave(CUresult result) {
    pthread_mutex_unlock(&lock);
    return result;
}

FL_CUDA_HOOK(check_graphs, cuGraphLaunch) {
    executable *e = enter(hGraph);
    if (e)
        prepare(e, fl_cuda_stream(call, hStream));
    leave(CUDA_SUCCESS);
    return FL_CUDA_PASS(check_graphs, cuGraphLaunch);
}

static const fl_node *find_node(uint64_t id, const executable **owner) {
    for (*owner = executables; *owner; *owner = (*owner)->next)
        FL_EACH (n, (*owner)->survey.nodes)
            if (n->id == id)
                return n;
    return NULL;
}

bool fl_find_graph_launch(uint64_t id, fl_launch_note *note) {
    const executable *e;
    pthread_mutex_lock(&lock);
    const fl_node *n = find_node(id, &e);
    if (n) {
        fl_cuda_launch launch = fl_node_launch(&n->params, false);
        memcpy(note, &e->last_launch, sizeof *note);
        memcpy(note->grid, launch.grid, sizeof note->grid);
        memcpy(note->block, launch.block, sizeof note->block);
        note->captured = n->captured;
        note->node = (uint32_t)(n - e->survey.nodes.items) + 1;
    }
    pthread_mutex_unlock(&lock);
    return n;
}

bool fl_find_captured_piece(uint64_t id, uint64_t address, fl_region *found) {
    const executable *e;
    pthread_mutex_lock(&lock);
    const fl_node *n = find_node(id, &e);
    const fl_region *piece = n ? fl_captured_piece_at(n->pieces, address) : NULL;
    if (piece)
        *found = *piece;
    pthread_mutex_unlock(&lock);
    return piece;
}

static CUresult node_was_set(CUresult result, CUgraphExec executable_handle, CUgraphNode handle,
                             const void *params, size_t size) {
    if (result || !params)
        return result;
    executable *e = enter(executable_handle);
    CUDA_KERNEL_NODE_PARAMS whole = {0};
    memcpy(&whole, params, size);
    for (uint32_t i = 0; e && i < e->survey.nodes.count; i++) {
        if (e->survey.nodes.items[i].handle == handle) {
            fl_node_set_params(&e->survey.nodes.items[i], &whole);
            e->planned = false;
        }
    }
    return leave(result);
}

#define SET_HOOK(layer, name)                                                         \
    FL_CUDA_HOOK(layer, name) {                                                       \
        return node_was_set(FL_CUDA_PASS(layer, name), hGraphExec, hNode, nodeParams, \
                            sizeof *nodeParams);                                      \
    }
SET_HOOK(check_graphs, cuGraphExecKernelNodeSetParams)
SET_HOOK(check_graphs, cuGraphExecKernelNodeSetParams_v2)

/* They now run originals. They can be matched to those of `newer` only if it was built alike. */
static void replace_nodes(executable *e, fl_node *first, uint32_t count, uint64_t shape,
                          fl_survey *newer) {
    bool same = shape == newer->shape && count == newer->nodes.count;
    e->planned = false;
    for (uint32_t i = 0; i < count; i++) {
        fl_node *n = &first[i];
        n->id = 0;
        if (!same || !n->handle) {
            abandon_node(e, n, "its graph was updated from one that was built differently");
            continue;
        }
        fl_node old = *n;
        *n = newer->nodes.items[i];
        n->handle = old.handle;
        n->child = old.child;
        n->child_shape = old.child_shape;
        newer->nodes.items[i] = old;
    }
}

static void replace_child(executable *e, CUgraphNode child, fl_survey *newer) {
    fl_node *first = NULL;
    uint32_t count = 0;
    FL_EACH (n, e->survey.nodes)
        if (n->child == child && !count++)
            first = n;
    if (first)
        replace_nodes(e, first, count, first->child_shape, newer);
    /* It is inside another child, and which nodes it held is not known. */
    for (uint32_t i = 0; !first && newer->nodes.count && i < e->survey.nodes.count; i++) {
        fl_node *n = &e->survey.nodes.items[i];
        if (n->child) {
            n->id = 0;
            abandon_node(e, n, "a child of its graph's child was replaced");
        }
    }
}

/* `child` is the node that `graph` now stands in for, or NULL for the whole. */
static CUresult was_replaced(CUresult result, CUgraphExec handle, CUgraphNode child,
                             CUgraph graph) {
    if (result)
        return result;
    fl_survey newer = {0};
    fl_survey_graph(&newer, graph);
    executable *e = enter(handle);
    if (e && child)
        replace_child(e, child, &newer);
    else if (e)
        replace_nodes(e, e->survey.nodes.items, e->survey.nodes.count, e->survey.shape, &newer);
    fl_survey_release(&newer);
    return leave(result);
}

FL_CUDA_HOOK(check_graphs, cuGraphExecChildGraphNodeSetParams) {
    return was_replaced(FL_CUDA_PASS(check_graphs, cuGraphExecChildGraphNodeSetParams), hGraphExec,
                        hNode, childGraph);
}

FL_CUDA_HOOK(check_graphs, cuGraphExecNodeSetParams) {
    CUresult result = FL_CUDA_PASS(check_graphs, cuGraphExecNodeSetParams);
    if (!result && nodeParams->type == CU_GRAPH_NODE_TYPE_GRAPH)
        return was_replaced(result, hGraphExec, hNode, nodeParams->graph.graph);
    bool kernel = !result && nodeParams->type == CU_GRAPH_NODE_TYPE_KERNEL;
    return node_was_set(result, hGraphExec, hNode, kernel ? &nodeParams->kernel : NULL,
                        sizeof(CUDA_KERNEL_NODE_PARAMS));
}

FL_CUDA_HOOK(check_graphs, cuGraphExecUpdate) {
    return was_replaced(FL_CUDA_PASS(check_graphs, cuGraphExecUpdate), hGraphExec, NULL, hGraph);
}

FL_CUDA_HOOK(check_graphs, cuGraphExecUpdate_v2) {
    return was_replaced(FL_CUDA_PASS(check_graphs, cuGraphExecUpdate_v2), hGraphExec, NULL, hGraph);
}

/* Nodes that go, also with a child graph, can no longer be named in an update. */
static void abandon_all_with(CUgraphNode handle) {
    CUgraphNodeType type = CU_GRAPH_NODE_TYPE_EMPTY;
    pthread_mutex_lock(&lock);
    if (executables && handle)
        FL_CU(cuGraphNodeGetType, handle, &type);
    for (executable *e = executables; e; e = e->next) {
        FL_EACH (n, e->survey.nodes) {
            if (n->handle == handle || type == CU_GRAPH_NODE_TYPE_GRAPH) {
                abandon_node(e, n, "a node was removed from its graph");
                n->handle = NULL;
            }
        }
    }
    pthread_mutex_unlock(&lock);
}

FL_CUDA_HOOK(check_graphs, cuGraphDestroyNode) {
    abandon_all_with(hNode);
    return FL_CUDA_PASS(check_graphs, cuGraphDestroyNode);
}

FL_CUDA_HOOK(check_graphs, cuGraphDestroy) {
    bool needed = false;
    pthread_mutex_lock(&lock);
    for (executable *e = executables; e; e = e->next) {
        if (e->graph == hGraph && e->survey.nodes.count)
            needed = e->graph_destroyed = true;
        else if (e->graph == hGraph)
            e->graph = NULL;
    }
    leave(CUDA_SUCCESS);
    return needed ? CUDA_SUCCESS : FL_CUDA_PASS(check_graphs, cuGraphDestroy);
}

FL_CUDA_HOOK(check_graphs, cuGraphExecDestroy) {
    fl_check_collect();
    executable *e = enter(hGraphExec);
    CUresult result = FL_CUDA_PASS(check_graphs, cuGraphExecDestroy);
    if (e && !result)
        forget(e);
    return leave(result);
}
