/* dominators.h: the dominator tree of a control-flow graph, for the rewriters. */
#ifndef FL_BASE_DOMINATORS_H
#define FL_BASE_DOMINATORS_H

#include <stdbool.h>

#include "base/arena.h"

#define FL_NO_NODE UINT32_MAX

typedef FL_ARRAY(uint32_t) fl_nodes;

/* Node 0 is the entry. The caller adds the edges, and fl_find_dominators fills in the rest. */
typedef struct {
    fl_nodes successors, predecessors;
    uint32_t parent;       /* the immediate dominator; FL_NO_NODE for the entry and dead nodes */
    uint32_t enter, leave; /* its span in a walk of the tree; empty for a dead node */
} fl_flow_node;

/* The arena needs `exhausted` set. */
void fl_add_edge(fl_arena *arena, fl_flow_node *nodes, uint32_t from, uint32_t to);
/* Returns the nodes that the entry reaches, in reverse postorder. */
fl_nodes fl_find_dominators(fl_arena *arena, fl_flow_node *nodes, uint32_t count);

static inline bool fl_reachable(const fl_flow_node *node) {
    return node->enter < node->leave;
}

/* A node dominates itself. A dead node neither dominates nor is dominated. */
static inline bool fl_dominates(const fl_flow_node *a, const fl_flow_node *b) {
    return fl_reachable(b) && a->enter <= b->enter && b->leave <= a->leave;
}

#endif
