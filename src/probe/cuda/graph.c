/* graph.c: lists a graph's kernels as it is instantiated, and follows its launches. */
#include "probe/cuda/graph.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/arena.h"
#include "base/hash.h"
#include "base/map.h"
#include "probe/cuda/kernel.h"
#include "probe/cuda/queue.h"

enum { DEEPEST_CHILD = 16 };

typedef struct {
    const char *name;
    const fl_stack *stack;
    uint32_t grid[3], block[3];
} kernel_node;

/* Graphs with the same kernels share one, so rebuilding a graph again and again takes no memory. */
typedef struct {
    uint64_t identity;
    _Atomic uint64_t launches;
    bool waits;
    uint32_t count;
    char title[40];
    kernel_node kernels[];
} contents;

typedef struct {
    fl_arena arena;
    jmp_buf exhausted;
    FL_ARRAY(kernel_node) kernels;
    bool waits;
} survey;

static fl_map capture_sites; /* by node */
static fl_map by_executable, by_identity;

CUgraphNode fl_cuda_last_captured(CUstream stream) {
    CUstreamCaptureStatus status;
    const CUgraphNode *last = NULL;
    const CUgraphEdgeData *edges;
    size_t count = 0;
    if (FL_CU(cuStreamGetCaptureInfo_v3, stream, &status, NULL, NULL, &last, &edges, &count))
        FL_CU(cuStreamGetCaptureInfo_v2, stream, &status, NULL, NULL, &last, &count);
    return count == 1 ? *last : NULL;
}

void fl_cuda_note_capture(CUstream stream, const fl_stack *stack) {
    CUgraphNode node = fl_cuda_last_captured(stream);
    if (node)
        fl_map_put(&capture_sites, (uintptr_t)node, (void *)stack);
}

const fl_stack *fl_cuda_capture_site(CUgraphNode node) {
    return fl_map_get(&capture_sites, (uintptr_t)node);
}

static CUgraphNode *list_nodes(fl_arena *arena, CUgraph graph, size_t *count) {
    *count = 0;
    FL_CU(cuGraphGetNodes, graph, NULL, count);
    CUgraphNode *nodes = *count ? FL_NEW(arena, CUgraphNode, *count) : NULL;
    if (!nodes || FL_CU(cuGraphGetNodes, graph, nodes, count))
        *count = 0;
    return nodes;
}

static void read_nodes(fl_arena *arena, CUgraph graph, int depth, fl_cuda_nodes *nodes) {
    size_t count;
    const CUgraphNode *handles = list_nodes(arena, graph, &count);
    for (size_t i = 0; i < count; i++) {
        fl_cuda_node n = {handles[i], CU_GRAPH_NODE_TYPE_EMPTY};
        FL_CU(cuGraphNodeGetType, n.handle, &n.type);
        n.has_params =
            n.type == CU_GRAPH_NODE_TYPE_KERNEL &&
            (!FL_CU(cuGraphKernelNodeGetParams_v2, n.handle, &n.params) ||
             !FL_CU(cuGraphKernelNodeGetParams, n.handle, (CUDA_KERNEL_NODE_PARAMS_v1 *)&n.params));
        if (n.type != CU_GRAPH_NODE_TYPE_GRAPH || depth == DEEPEST_CHILD ||
            FL_CU(cuGraphChildGraphNodeGetGraph, n.handle, &n.child))
            n.child = NULL;
        uint32_t place = nodes->count;
        FL_PUSH(arena, *nodes, n);
        if (n.child)
            read_nodes(arena, n.child, depth + 1, nodes);
        nodes->items[place].inside = nodes->count - place - 1;
    }
}

fl_cuda_nodes fl_cuda_read_graph(fl_arena *arena, CUgraph graph) {
    fl_cuda_nodes nodes = {0};
    read_nodes(arena, graph, 0, &nodes);
    return nodes;
}

static void survey_kernel(survey *s, const fl_cuda_node *node) {
    const CUDA_KERNEL_NODE_PARAMS *p = &node->params;
    const fl_cuda_kernel *kernel = fl_cuda_kernel_of(p->func ? p->func : (CUfunction)p->kern);
    FL_PUSH(&s->arena, s->kernels,
            (kernel_node){kernel ? kernel->name : "",
                          fl_cuda_capture_site(node->handle),
                          {p->gridDimX, p->gridDimY, p->gridDimZ},
                          {p->blockDimX, p->blockDimY, p->blockDimZ}});
}

static void survey_graph(survey *s, CUgraph graph) {
    fl_cuda_nodes nodes = fl_cuda_read_graph(&s->arena, graph);
    FL_EACH (n, nodes) {
        if (n->has_params)
            survey_kernel(s, n);
        s->waits |= n->type == CU_GRAPH_NODE_TYPE_HOST ||
                    n->type == CU_GRAPH_NODE_TYPE_BATCH_MEM_OP ||
                    n->type == CU_GRAPH_NODE_TYPE_EXT_SEMAS_WAIT ||
                    n->type == CU_GRAPH_NODE_TYPE_WAIT_EVENT;
    }
}

static contents *keep(const survey *s) {
    static pthread_mutex_t adding = PTHREAD_MUTEX_INITIALIZER;
    static unsigned kept;
    size_t size = s->kernels.count * sizeof(kernel_node);
    uint64_t identity = fl_hash(s->waits, s->kernels.items, size);
    pthread_mutex_lock(&adding);
    contents *c = fl_map_get(&by_identity, identity);
    if (!c && (c = malloc(sizeof *c + size))) {
        *c = (contents){identity, 0, s->waits, s->kernels.count};
        snprintf(c->title, sizeof c->title, "graph %u, of %u kernel%s", ++kept, c->count,
                 c->count == 1 ? "" : "s");
        if (size)
            memcpy(c->kernels, s->kernels.items, size);
        fl_map_put(&by_identity, identity, c);
    }
    pthread_mutex_unlock(&adding);
    return c;
}

static void survey_all(survey *s, CUgraph graph) {
    s->arena.exhausted = &s->exhausted;
    if (!setjmp(s->exhausted))
        survey_graph(s, graph);
}

static void learn(CUgraphExec executable, CUgraph graph) {
    survey s = {0};
    survey_all(&s, graph);
    fl_map_put(&by_executable, (uintptr_t)executable, keep(&s));
    fl_arena_release(&s.arena);
}

#define LEARN_HOOK(layer, name, executable) \
    FL_CUDA_AFTER_HOOK(layer, name, !result, learn(executable, hGraph))
LEARN_HOOK(graph, cuGraphInstantiate, *phGraphExec)
LEARN_HOOK(graph, cuGraphInstantiate_v2, *phGraphExec)
LEARN_HOOK(graph, cuGraphInstantiateWithFlags, *phGraphExec)
LEARN_HOOK(graph, cuGraphInstantiateWithParams, *phGraphExec)
LEARN_HOOK(graph, cuGraphExecUpdate, hGraphExec)
LEARN_HOOK(graph, cuGraphExecUpdate_v2, hGraphExec)

FL_CUDA_HOOK(graph, cuGraphExecDestroy) {
    fl_map_take(&by_executable, (uintptr_t)hGraphExec);
    return FL_CUDA_PASS(graph, cuGraphExecDestroy);
}

FL_CUDA_HOOK(graph, cuGraphDestroy) {
    fl_arena scratch = {0};
    size_t count = 0;
    const CUgraphNode *nodes = hGraph ? list_nodes(&scratch, hGraph, &count) : NULL;
    for (size_t i = 0; i < count; i++)
        fl_map_take(&capture_sites, (uintptr_t)nodes[i]);
    fl_arena_release(&scratch);
    return FL_CUDA_PASS(graph, cuGraphDestroy);
}

FL_CUDA_HOOK(graph, cuGraphLaunch) {
    contents *c = fl_map_get(&by_executable, (uintptr_t)hGraph);
    fl_cuda_item item = {.work = {"graph", .type = FL_WORK_GRAPH},
                         .stream = fl_cuda_stream(call, hStream)};
    if (c) {
        item.work.detail = c->identity;
        item.work.nth = ++c->launches;
        item.work.may_wait = item.alone = c->waits;
    }
    fl_cuda_queue_begin(&item);
    return fl_cuda_queue_end(&item, FL_CUDA_PASS(graph, cuGraphLaunch));
}

const char *fl_cuda_graph_title(uint64_t identity) {
    const contents *c = fl_map_get(&by_identity, identity);
    return c ? c->title : "graph";
}

void fl_cuda_record_graph(uint64_t identity) {
    const contents *c = fl_map_get(&by_identity, identity);
    for (uint32_t i = 0, count = c && fl_record_first_time(identity) ? c->count : 0; i < count;
         i++) {
        const kernel_node *kernel = &c->kernels[i];
        fl_graph_node_event node = {.graph = identity};
        memcpy(node.grid, kernel->grid, sizeof node.grid);
        memcpy(node.block, kernel->block, sizeof node.block);
        fl_record(&(fl_new_event){FL_EVENT_GRAPH_NODE, FL_BODY(node),
                                  .parts = {[FL_WORK_NAME] = fl_text_part(kernel->name),
                                            [FL_WORK_STACK] = fl_stack_part(kernel->stack)}});
    }
}
