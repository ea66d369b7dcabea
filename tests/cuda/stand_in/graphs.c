/* graphs.c: the stand-in's capture of a stream, and the graphs that it makes. */
#include <stdlib.h>

#include "streams.h"

struct CUgraph_st {
    command *nodes[MOST];
    size_t count;
};

struct CUgraphExec_st {
    command commands[MOST];
    size_t count;
};

void add_node(CUgraph graph, command c) {
    command *node = graph->nodes[graph->count++] = malloc(sizeof *node);
    *node = c;
    node->parameters[0] = &node->action;
    node->parameters[1] = &node->value;
    node->parameters[2] = &node->target;
}

CUresult cuStreamBeginCapture_v2(CUstream stream, CUstreamCaptureMode mode) {
    resolve(stream)->capture = calloc(1, sizeof(struct CUgraph_st));
    return CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph) {
    *graph = resolve(stream)->capture;
    resolve(stream)->capture = NULL;
    return CUDA_SUCCESS;
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status) {
    *status = resolve(stream)->capture != NULL;
    return CUDA_SUCCESS;
}

CUresult cuStreamGetCaptureInfo_v2(CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id,
                                   CUgraph *graph, const CUgraphNode **last, size_t *count) {
    CUgraph capture = resolve(stream)->capture;
    *last = &capture->nodes[capture->count - 1];
    *count = 1;
    return CUDA_SUCCESS;
}

CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode *nodes, size_t *count) {
    *count = 0;
    for (size_t i = 0; i < graph->count; i++) {
        if (nodes)
            nodes[*count] = graph->nodes[i];
        ++*count;
    }
    return CUDA_SUCCESS;
}

CUresult cuGraphNodeGetType(CUgraphNode node, CUgraphNodeType *type) {
    *type = node->function ? CU_GRAPH_NODE_TYPE_KERNEL : CU_GRAPH_NODE_TYPE_MEMCPY;
    return CUDA_SUCCESS;
}

CUresult cuGraphKernelNodeGetParams(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS_v1 *out) {
    *out = (CUDA_KERNEL_NODE_PARAMS_v1){node->function,  node->grid, 1, 1, node->block, 1, 1, 0,
                                        node->parameters};
    return CUDA_SUCCESS;
}

/* A captured graph is a chain. */
CUresult cuGraphInstantiateWithFlags(CUgraphExec *out, CUgraph graph, unsigned long long flags) {
    CUgraphExec e = *out = calloc(1, sizeof *e);
    for (; e->count < graph->count; e->count++)
        e->commands[e->count] = *graph->nodes[e->count];
    return CUDA_SUCCESS;
}

CUresult cuGraphLaunch(CUgraphExec graph, CUstream stream) {
    return queue_traced(stream, graph->commands, graph->count, true);
}
