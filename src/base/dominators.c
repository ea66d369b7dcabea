/* The iterative algorithm of Cooper, Harvey and Kennedy, without recursion. */
#include "base/dominators.h"

void fl_add_edge(fl_arena *arena, fl_flow_node *nodes, uint32_t from, uint32_t to) {
    const fl_nodes *known = &nodes[to].predecessors;
    if (known->count && known->items[known->count - 1] == from)
        return;
    FL_PUSH(arena, nodes[from].successors, to);
    FL_PUSH(arena, nodes[to].predecessors, from);
}

static fl_nodes reverse_postorder(fl_arena *arena, const fl_flow_node *nodes, uint32_t count) {
    uint32_t *order = FL_NEW(arena, uint32_t, count);
    uint32_t *stack = FL_NEW(arena, uint32_t, count);
    uint32_t *edges_taken = FL_NEW(arena, uint32_t, count);
    bool *seen = FL_NEW(arena, bool, count);
    uint32_t first = count;
    seen[0] = true;
    for (uint32_t depth = 1; depth;) {
        uint32_t node = stack[depth - 1];
        if (edges_taken[node] == nodes[node].successors.count) {
            order[--first] = node;
            depth--;
            continue;
        }
        uint32_t next = nodes[node].successors.items[edges_taken[node]++];
        if (!seen[next]) {
            seen[next] = true;
            stack[depth++] = next;
        }
    }
    return (fl_nodes){order + first, count - first, count - first};
}

static uint32_t common_ancestor(const fl_flow_node *nodes, const uint32_t *rank, uint32_t a,
                                uint32_t b) {
    while (a != b) {
        if (rank[a] > rank[b])
            a = nodes[a].parent;
        else
            b = nodes[b].parent;
    }
    return a;
}

/* Parents come before their children in `order`, so subtree sizes give the spans directly. */
static void number_tree(fl_arena *arena, fl_flow_node *nodes, uint32_t count, fl_nodes order) {
    uint32_t *below = FL_NEW(arena, uint32_t, count);
    uint32_t *next_free = FL_NEW(arena, uint32_t, count);
    for (uint32_t i = order.count; i-- > 1;)
        below[nodes[order.items[i]].parent] += below[order.items[i]] + 1;
    FL_EACH (index, order) {
        fl_flow_node *node = &nodes[*index];
        node->enter = *index ? next_free[node->parent] : 0;
        node->leave = node->enter + below[*index] + 1;
        next_free[*index] = node->enter + 1;
        if (*index)
            next_free[node->parent] = node->leave;
    }
}

fl_nodes fl_find_dominators(fl_arena *arena, fl_flow_node *nodes, uint32_t count) {
    fl_nodes order = reverse_postorder(arena, nodes, count);
    uint32_t *rank = FL_NEW(arena, uint32_t, count);
    for (uint32_t i = 0; i < count; i++) {
        nodes[i].parent = FL_NO_NODE;
        nodes[i].enter = nodes[i].leave = 0;
    }
    for (uint32_t i = 0; i < order.count; i++)
        rank[order.items[i]] = i;
    for (bool changed = true; changed;) {
        changed = false;
        for (uint32_t i = 1; i < order.count; i++) {
            fl_flow_node *node = &nodes[order.items[i]];
            uint32_t parent = FL_NO_NODE;
            FL_EACH (from, node->predecessors)
                if (*from == 0 || nodes[*from].parent != FL_NO_NODE)
                    parent =
                        parent == FL_NO_NODE ? *from : common_ancestor(nodes, rank, parent, *from);
            changed |= node->parent != parent;
            node->parent = parent;
        }
    }
    number_tree(arena, nodes, count, order);
    return order;
}
