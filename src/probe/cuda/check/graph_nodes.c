#include "probe/cuda/check/graph_nodes.h"

#include <stdlib.h>

#include "base/hash.h"
#include "probe/cuda/check/arguments.h"
#include "probe/cuda/check/canary_kernel.h"
#include "probe/cuda/check/launch_notes.h"
#include "probe/cuda/graph.h"

fl_cuda_launch fl_node_launch(const CUDA_KERNEL_NODE_PARAMS *p, bool cooperative) {
    return (fl_cuda_launch){p->func ? p->func : (CUfunction)p->kern,
                            {p->gridDimX, p->gridDimY, p->gridDimZ},
                            {p->blockDimX, p->blockDimY, p->blockDimZ},
                            p->sharedMemBytes,
                            .parameters = p->kernelParams,
                            .extra = p->extra,
                            .cooperative = cooperative};
}

fl_check_kernel *fl_node_kernel(const fl_node *n) {
    CUcontext context = n->params.ctx;
    if (!context && fl_cuda_live_contexts() <= 1)
        FL_CU(cuCtxGetCurrent, &context);
    fl_check_device *device = context ? fl_check_device_of(context) : NULL;
    if (!device)
        fl_note_gap("a graph's kernel runs in a context that is not known");
    return device ? fl_check_kernel_of(device, fl_node_launch(&n->params, false).function) : NULL;
}

void fl_node_drop_arguments(fl_node *n) {
    free(n->flat);
    free(n->pieces);
    n->flat = NULL;
    n->pieces = NULL;
}

void fl_node_set_params(fl_node *n, const CUDA_KERNEL_NODE_PARAMS *params) {
    fl_cuda_launch launch = fl_node_launch(params, false);
    CUcontext context = params->ctx && !params->func ? params->ctx : n->params.ctx;
    n->params = *params;
    n->params.ctx = context;
    n->params.kernelParams = n->params.extra = NULL;
    n->id = 0;
    n->planned = false;
    fl_node_drop_arguments(n);
    const fl_check_kernel *kernel = fl_node_kernel(n);
    n->flat = kernel ? malloc(kernel->info->parameter_size + 1) : NULL;
    if (n->flat && !(fl_flatten_arguments(kernel->info, &launch, n->flat) &&
                     (n->pieces = fl_captured_pieces_of(n->handle, kernel->info, n->flat))))
        fl_node_drop_arguments(n);
}

/* `child` is the outermost child graph's node that it is in, or NULL. */
static void add_kernel(fl_survey *s, const fl_cuda_node *node, CUgraphNode child,
                       uint64_t child_shape) {
    CUgraphNode handle = node->handle;
    CUkernelNodeAttrValue cooperative = {0};
    CUkernelNodeAttrValue updatable = {0};
    if (node->has_params && fl_is_canary_kernel(node->params.func))
        return;
    FL_CU(cuGraphKernelNodeGetAttribute, handle, CU_LAUNCH_ATTRIBUTE_COOPERATIVE, &cooperative);
    FL_CU(cuGraphKernelNodeGetAttribute, handle, CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE,
          &updatable);
    fl_node *n =
        FL_PUSH(&s->arena, s->nodes,
                (fl_node){handle, child, child_shape, .captured = fl_cuda_capture_site(handle),
                          .cooperative = cooperative.cooperative});
    if (updatable.deviceUpdatableKernelNode.deviceUpdatable) {
        fl_note_gap("a graph's kernel can be updated from the device");
    } else if (node->has_params) {
        n->params.ctx = node->params.ctx;
        fl_node_set_params(n, &node->params);
    }
}

/* Each edge counts by the places of its ends among the graph's nodes. If the driver does not list
 * the edges, no other graph has the same hash. */
static uint64_t hash_edges(fl_arena *arena, CUgraph graph, const fl_cuda_node *nodes,
                           uint32_t count) {
    size_t edges = 0;
    if (!count || count == nodes->inside + 1)
        return 0;
    FL_CU(cuGraphGetEdges_v2, graph, NULL, NULL, NULL, &edges);
    CUgraphNode *ends = FL_NEW(arena, CUgraphNode, 2 * edges);
    CUgraphEdgeData *data = FL_NEW(arena, CUgraphEdgeData, edges);
    if (FL_CU(cuGraphGetEdges_v2, graph, edges ? ends : NULL, edges ? ends + edges : NULL,
              edges ? data : NULL, &edges))
        return fl_new_launch_id();
    fl_map places = {0};
    uint64_t hash = 0;
    for (size_t i = 0; i < count; i += nodes[i].inside + 1)
        fl_map_put(&places, (uintptr_t)nodes[i].handle, (void *)(i + 1));
    for (size_t i = 0; i < 2 * edges; i++)
        hash = fl_hash_word(hash, (uintptr_t)fl_map_get(&places, (uintptr_t)ends[i]));
    fl_map_release(&places, NULL);
    return hash;
}

/* `nodes` are those of the graph and of its children. */
static uint64_t shape_of(fl_arena *arena, CUgraph graph, const fl_cuda_node *nodes,
                         uint32_t count) {
    uint64_t shape = hash_edges(arena, graph, nodes, count);
    for (uint32_t i = 0; i < count; i++) {
        const fl_cuda_node *n = &nodes[i];
        shape = fl_hash_word(shape, (uint64_t)n->inside << 32 | n->type);
        if (n->child)
            shape = fl_hash_word(shape, hash_edges(arena, n->child, n + 1, n->inside));
    }
    return shape;
}

static void add_graph(fl_survey *s, fl_arena *scratch, CUgraph graph) {
    fl_cuda_nodes nodes = fl_cuda_read_graph(scratch, graph);
    const fl_cuda_node *outer = NULL; /* the last of the graph's own */
    uint64_t child_shape = 0;
    s->shape = shape_of(scratch, graph, nodes.items, nodes.count);
    FL_EACH (n, nodes) {
        if (!outer || n > outer + outer->inside) {
            outer = n;
            child_shape = shape_of(scratch, n->child, n + 1, n->inside);
        }
        if (n->type == CU_GRAPH_NODE_TYPE_KERNEL)
            add_kernel(s, n, n == outer ? NULL : outer->handle, child_shape);
        else if (n->type == CU_GRAPH_NODE_TYPE_CONDITIONAL)
            fl_note_gap("the kernels inside a graph's conditional node are not checked");
        else if (n->type == CU_GRAPH_NODE_TYPE_GRAPH && !n->child)
            fl_note_gap("a child graph lies too deep, or cannot be opened, so it is not checked");
    }
}

void fl_survey_release(fl_survey *s) {
    FL_EACH (n, s->nodes)
        fl_node_drop_arguments(n);
    s->nodes.items = NULL;
    s->nodes.count = s->nodes.capacity = 0;
    fl_arena_release(&s->arena);
}

static void survey_with(fl_survey *s, fl_arena *scratch, CUgraph graph) {
    jmp_buf exhausted;
    s->arena.exhausted = scratch->exhausted = &exhausted;
    if (setjmp(exhausted))
        fl_survey_release(s);
    else
        add_graph(s, scratch, graph);
    s->arena.exhausted = scratch->exhausted = NULL;
}

void fl_survey_graph(fl_survey *s, CUgraph graph) {
    fl_arena scratch = {0};
    fl_aside aside = fl_step_aside();
    survey_with(s, &scratch, graph);
    fl_step_back(aside);
    fl_arena_release(&scratch);
}
