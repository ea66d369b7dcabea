/* graph.h: what is inside the graphs that the program launches. */
#ifndef FL_CUDA_GRAPH_H
#define FL_CUDA_GRAPH_H

#include "base/arena.h"
#include "probe/cuda/call.h"

/* The node that a stream has just captured, or NULL. */
CUgraphNode fl_cuda_last_captured(CUstream stream);
/* Notes where the launch that the stream has just captured came from. */
void fl_cuda_note_capture(CUstream stream, const fl_stack *stack);

/* NULL for a node that was not captured. */
const fl_stack *fl_cuda_capture_site(CUgraphNode node);

typedef struct {
    CUgraphNode handle;
    CUgraphNodeType type;
    CUgraph child;   /* of a child graph's node; NULL if that could not be opened */
    uint32_t inside; /* how many of the nodes after it lie within it */
    bool has_params; /* it is a kernel, and the driver gave them */
    CUDA_KERNEL_NODE_PARAMS params;
} fl_cuda_node;
typedef FL_ARRAY(fl_cuda_node) fl_cuda_nodes;

/* The nodes of a graph, each child graph's after its own. The arena needs `exhausted`. */
fl_cuda_nodes fl_cuda_read_graph(fl_arena *arena, CUgraph graph);

/* What timings call a graph. It lasts as long as the process. */
const char *fl_cuda_graph_title(uint64_t identity);
/* Records the kernels of a graph, which is the `detail` of its launches. */
void fl_cuda_record_graph(uint64_t identity);

#endif
